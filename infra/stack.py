"""The CDK stack that contains the whole service."""

import json

import msgspec
from aws_cdk import CfnOutput, Stack
from constructs import Construct

from infra.alarms import MonitoringConstruct
from infra.api import ReadApiConstruct
from infra.bundle import BundleBuilder
from infra.functions import LambdaFactory
from infra.publishing import PublishingConstruct
from infra.review import ReviewApiConstruct
from infra.storage import StorageConstruct
from infra.workers import WorkersConstruct
from infra.workflow import WorkflowConstruct
from termgate.aws import deployment
from termgate.aws.probes import PROBES_METADATA_KEY
from termgate.settings import Settings
from termgate.settings.stack import StackSettings
from termgate.storage import FORMAT


class TermgateStack(Stack):
    def __init__(self, scope: Construct, *, settings: Settings, builder: BundleBuilder) -> None:
        stack = settings.stack
        super().__init__(scope, stack.name, description="termgate: a gated multilingual glossary")
        tables = StorageConstruct(self, "Store", existing_table_name=stack.table)
        functions = LambdaFactory(tables, builder, log_days=stack.log_days)
        workers = WorkersConstruct(self, "Workers", functions=functions, tables=tables, settings=settings)
        workflow = WorkflowConstruct(self, "Fill", workers=workers)
        if stack.nightly != "off":
            workflow.add_nightly_schedule(stack.nightly, tables)
            if settings.nightly_publish_settings:
                PublishingConstruct(
                    self, "Publishing", workers=workers, tables=tables, machine=workflow.machine, settings=settings
                )
        api = ReadApiConstruct(
            self, "Api", functions=functions, tables=tables, glossary=settings.glossary.name, rate=stack.api_rate
        )
        alarms = MonitoringConstruct(
            self, "Alarms", machine=workflow.machine, api=api.rest_api, workers=workers, stack=stack
        )

        outputs = {
            deployment.TABLE: tables.table.table_name,
            deployment.BUCKET: tables.bucket.bucket_name,
            deployment.STATE_MACHINE: workflow.machine.state_machine_arn,
            "Format": str(FORMAT),
            "ApiUrl": api.rest_api.url,
            "ApiCallerPolicy": api.caller_policy.managed_policy_arn,
            "AlarmTopic": alarms.topic.topic_arn,
            "SecretsNeeded": " ".join(sorted(workers.secrets)) or "none",
        }
        outputs |= {
            target.output_name: functions.functions_by_name[target.title].function_name
            for target in workers.probe_targets
        }
        if stack.review:
            outputs[deployment.REVIEW_URL] = ReviewApiConstruct(
                self, "Reviewers", functions=functions, tables=tables, nightly_time=stack.nightly
            ).rest_api.url
        for name, value in outputs.items():
            CfnOutput(self, name, value=value)
        public_settings = msgspec.structs.replace(settings, stack=StackSettings())
        self.add_metadata(deployment.SETTINGS_METADATA_KEY, json.dumps(msgspec.to_builtins(public_settings)))
        self.add_metadata(PROBES_METADATA_KEY, msgspec.json.encode(workers.probe_targets).decode())
