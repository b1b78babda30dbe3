"""The deployed store on moto."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, cast
from unittest import mock

import boto3
from moto import mock_aws
from moto.dynamodb.responses import DynamoHandler

from termgate.storage.dynamodb import DynamoStore
from termgate.storage.dynamodb_layout import build_table_schema


@contextmanager
def mock_aws_serialized(**config: Any) -> Iterator[None]:
    """Start moto with DynamoDB requests serialized: without the lock, two conflicting conditional writes can both
    succeed.
    """
    lock, call_action = threading.RLock(), DynamoHandler.call_action

    def call_action_with_lock(self: DynamoHandler) -> Any:
        with lock:
            return call_action(self)

    with mock_aws(config=cast(Any, config)), mock.patch.object(DynamoHandler, "call_action", call_action_with_lock):
        yield


@cache
def get_aws_client(service: Any) -> Any:
    return boto3.client(service, region_name="us-east-1")


@contextmanager
def create_moto_store() -> Iterator[DynamoStore]:
    with mock_aws_serialized():
        get_aws_client("dynamodb").create_table(**build_table_schema("termgate"))
        get_aws_client("s3").create_bucket(Bucket="termgate")
        with closing(DynamoStore("termgate", "termgate")) as store:
            yield store
