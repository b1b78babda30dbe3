"""Publishing to machine translation engines after each nightly run."""

from aws_cdk import Stack
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_stepfunctions as sfn
from constructs import Construct

from infra.nag_suppressions import suppress_nag_rules
from infra.storage import StorageConstruct, build_allow_statement
from infra.workers import WorkersConstruct
from termgate.aws.probes import STORE_SUBJECT
from termgate.pipeline.execution_input import NIGHTLY_RUN_PREFIX
from termgate.publishing.publisher import REMOTE_NAME_PREFIX
from termgate.settings import Settings


class PublishingConstruct(Construct):
    """Runs outside the workflow, so that an engine outage does not fail a run. Lambda retries a failed invocation
    twice.
    """

    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        workers: WorkersConstruct,
        tables: StorageConstruct,
        machine: sfn.StateMachine,
        settings: Settings,
    ) -> None:
        super().__init__(scope, name)
        nightly_engines = settings.nightly_publish_settings
        permissions = [
            *tables.build_edit_statements(),
            *workers.build_secret_statements(
                publish_settings.to_model_settings(engine) for engine, publish_settings in nightly_engines.items()
            ),
        ]
        if "amazon" in nightly_engines:
            stack = Stack.of(self)
            region = nightly_engines["amazon"].region or stack.region
            terminology_arn = stack.format_arn(
                service="translate", region=region, resource="terminology", resource_name=f"{REMOTE_NAME_PREFIX}*"
            )
            permissions += [
                build_allow_statement(["translate:ListTerminologies"], ["*"]),
                build_allow_statement(["translate:ImportTerminology"], [terminology_arn]),
            ]
            arn_prefix = (
                f"arn:<AWS::Partition>:translate:{nightly_engines['amazon'].region or '<AWS::Region>'}:<AWS::AccountId>"
            )
            reasons = {
                "IAM5[Resource::*]": "ListTerminologies has no resource to name.",
                f"IAM5[Resource::{arn_prefix}:terminology/"
                f"{REMOTE_NAME_PREFIX}*]": "Terminologies are named by glossary and language.",
            }
            suppress_nag_rules(workers, reasons)
        subjects = [STORE_SUBJECT, *(f"publish.{engine}" for engine in nightly_engines)]
        workers.publish = workers.create_worker(
            "Publish", "publish.publish", permissions, memory_mb=2048, probe_subjects=subjects
        )
        event_detail = {
            "stateMachineArn": [machine.state_machine_arn],
            "name": events.Match.prefix(NIGHTLY_RUN_PREFIX),
            "status": ["SUCCEEDED", "FAILED", "TIMED_OUT"],
        }
        events.Rule(
            self,
            "AfterNightly",
            event_pattern=events.EventPattern(
                source=["aws.states"], detail_type=["Step Functions Execution Status Change"], detail=event_detail
            ),
            targets=[targets.LambdaFunction(workers.publish)],
        )
