"""The deployed store's blobs, in S3."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import batched
from typing import Any

import botocore.config
import botocore.session

from termgate.storage.dynamodb_client import AwsError, translate_aws_errors

_DELETE_BATCH_SIZE = 1000
_URL_EXPIRY_SECONDS = 300


class S3BlobStore:
    def __init__(self, name: str, *, region: str | None) -> None:
        self.name, self._resource_name = name, f"S3 bucket {name}"
        # In a bucket's first day the global endpoint redirects, which invalidates a presigned URL.
        config = botocore.config.Config(signature_version="s3v4", s3={"addressing_style": "virtual"})
        with translate_aws_errors(self._resource_name):
            self.client: Any = botocore.session.get_session().create_client("s3", region, config=config)

    def read_object(self, name: str) -> bytes | None:
        with translate_aws_errors(self._resource_name):
            try:
                return bytes(self.client.get_object(Bucket=self.name, Key=name)["Body"].read())
            except self.client.exceptions.NoSuchKey:
                return None

    def write_object(self, name: str, data: bytes) -> None:
        with translate_aws_errors(self._resource_name):
            self.client.put_object(Bucket=self.name, Key=name, Body=data)

    def delete_objects(self, names: Iterable[str]) -> None:
        objects = [{"Key": name} for name in names]
        for batch in batched(objects, _DELETE_BATCH_SIZE, strict=False):
            delete_request = {"Objects": list(batch), "Quiet": True}
            with translate_aws_errors(self._resource_name):
                errors = self.client.delete_objects(Bucket=self.name, Delete=delete_request).get("Errors")
            if errors:
                raise AwsError(f"{self._resource_name}: cannot delete {errors[0]['Key']}: {errors[0]['Message']}")

    def delete_by_prefix(self, prefix: str) -> None:
        with translate_aws_errors(self._resource_name):
            for page in self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix):
                self.delete_objects(s3_object["Key"] for s3_object in page.get("Contents", ()))

    def publish_document(self, name: str, document: bytes) -> str:
        with translate_aws_errors(self._resource_name):
            s3_objects = self.client.list_objects_v2(Bucket=self.name, Prefix=name, MaxKeys=1).get("Contents", ())
            # Rewrite an object older than one day; otherwise it could expire while its URL is valid.
            if not any(
                o["Key"] == name and datetime.now(UTC) - o["LastModified"] < timedelta(days=1) for o in s3_objects
            ):
                self.client.put_object(Bucket=self.name, Key=name, Body=document, ContentType="application/json")
            params = {"Bucket": self.name, "Key": name}
            return str(self.client.generate_presigned_url("get_object", params, ExpiresIn=_URL_EXPIRY_SECONDS))
