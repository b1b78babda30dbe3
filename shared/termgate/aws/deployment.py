"""A client for a deployed stack's store, settings and state machine."""

import json
import os
from functools import cached_property
from typing import Any

import botocore.session
import msgspec
from botocore.config import Config
from botocore.exceptions import ClientError

from termgate.aws.probes import PROBES_METADATA_KEY, ProbeTarget
from termgate.errors import InputError
from termgate.settings import Settings, parse_settings_table
from termgate.storage import FORMAT
from termgate.storage.dynamodb import DynamoStore
from termgate.storage.dynamodb_client import translate_aws_errors

TABLE, BUCKET, STATE_MACHINE, REVIEW_URL = "Table", "Bucket", "StateMachine", "ReviewUrl"
"""CloudFormation output keys."""
SETTINGS_METADATA_KEY = "TermgateSettings"
"""The key of the settings in the template's metadata."""


class StackDeployment:
    def __init__(self, stack_name: str) -> None:
        self.name, self.resource_name = stack_name, f"Stack {stack_name}"
        self._session = botocore.session.get_session()
        with translate_aws_errors(self.resource_name):
            # The AWS CLI and the CDK read AWS_REGION; botocore does not.
            self.region: str | None = os.environ.get("AWS_REGION") or self._session.get_config_variable("region")
            self._cloudformation_client = self._create_client("cloudformation")
            try:
                stack = self._cloudformation_client.describe_stacks(StackName=stack_name)["Stacks"][0]
            except ClientError as error:
                if error.response["Error"]["Code"] != "ValidationError":
                    raise
                raise InputError(
                    f"There is no stack {stack_name!r} in {self.region}: check the name, AWS_REGION and AWS_PROFILE."
                ) from error
        self.outputs: dict[str, str] = {o["OutputKey"]: o["OutputValue"] for o in stack.get("Outputs", ())}
        if not {TABLE, BUCKET, STATE_MACHINE} <= self.outputs.keys():
            raise InputError(f"{self.resource_name} ({stack['StackStatus']}) is not a deployed termgate stack.")

    @property
    def review_url(self) -> str:
        """Empty if the stack serves no review page."""
        return self.outputs.get(REVIEW_URL, "").rstrip("/")

    @cached_property
    def store(self) -> DynamoStore:
        is_current = int(self.outputs.get("Format", "1")) >= FORMAT
        return DynamoStore(self.outputs[TABLE], self.outputs[BUCKET], region=self.region, may_upgrade=is_current)

    @cached_property
    def settings(self) -> Settings:
        """The settings that the workers were deployed with, excluding the `[stack]` table."""
        return parse_settings_table(json.loads(self._metadata[SETTINGS_METADATA_KEY]), Settings, self.resource_name)

    def get_probe_targets(self) -> list[ProbeTarget]:
        """Empty if the deployed release has no probes."""
        return msgspec.json.decode(self._metadata.get(PROBES_METADATA_KEY, "[]"), type=list[ProbeTarget])

    def invoke_function(self, function_name: str, payload: bytes) -> Any:
        """Invoke synchronously and without retries, since an invocation may send a billed request."""
        return self._lambda_client.invoke(FunctionName=function_name, Payload=payload)

    @cached_property
    def _lambda_client(self) -> Any:
        config = Config(read_timeout=910, retries={"total_max_attempts": 1})
        return self._session.create_client("lambda", self.region, config=config)

    @cached_property
    def _metadata(self) -> Any:
        with translate_aws_errors(self.resource_name):
            return self._cloudformation_client.get_template(StackName=self.name)["TemplateBody"]["Metadata"]

    @cached_property
    def step_functions_client(self) -> Any:
        return self._create_client("stepfunctions")

    def _create_client(self, service: str) -> Any:
        return self._session.create_client(service, self.region)
