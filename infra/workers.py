"""The workflow's Lambda functions, each with access only to the API keys and services of the models that it calls."""

import copy
import re
from collections.abc import Iterable, Sequence

import msgspec
from aws_cdk import ArnFormat, Aws, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from functions.worker import SETTINGS_FILE, build_model_variable_name, build_secret_name
from infra.bundle import BundleSpec
from infra.functions import LambdaFactory
from infra.nag_suppressions import suppress_nag_rules
from infra.storage import StorageConstruct, build_allow_statement
from termgate.aws.probes import SECRETS_SUBJECT, STORE_SUBJECT, ProbeTarget
from termgate.model import Role
from termgate.providers.connection import list_secret_variables
from termgate.settings import ModelSettings, Settings

# Matches the prefix in us.anthropic.claude-haiku-5-5. A model id has one name before its first dot, and its version may
# contain a dot.
_PROFILE_PREFIX = re.compile(r"^[a-z-]+\.(?=[a-z0-9-]+\.[a-z])")
ONE_VCPU_MEMORY_MB = 1769
"""The memory size at which Lambda allocates one full vCPU. With less, SDK imports slow a cold start."""


class WorkersConstruct(Construct):
    def __init__(
        self, scope: Construct, name: str, *, functions: LambdaFactory, tables: StorageConstruct, settings: Settings
    ) -> None:
        super().__init__(scope, name)
        self._functions, self._settings = functions, settings
        self.secrets: set[str] = set()
        self.probe_targets: list[ProbeTarget] = []
        write_statements = tables.build_write_statements()

        def create_stage_function(
            title: str,
            handler: str,
            roles: Iterable[Role],
            *statements: iam.PolicyStatement,
            memory_mb: int = ONE_VCPU_MEMORY_MB,
        ) -> lambda_.Function:
            roles = [role for role in roles if role in settings.models]
            models = [settings.models[role] for role in roles]
            permissions = [
                *write_statements,
                *self.build_secret_statements(models),
                *self._build_invoke_statements(models),
            ]
            return self.create_worker(
                title, handler, [*permissions, *statements], memory_mb=memory_mb, probe_subjects=[STORE_SUBJECT, *roles]
            )

        # It validates every API key, so that a missing one stops a run before any cost is incurred.
        self.start = self.create_worker(
            "Start",
            "run.start",
            [*write_statements, *self.build_secret_statements(settings.models.values())],
            memory_mb=ONE_VCPU_MEMORY_MB,
            probe_subjects=[STORE_SUBJECT, SECRETS_SUBJECT],
        )
        # Functions with more memory load every source vector or every concept.
        quota_statement = build_allow_statement(["lambda:GetAccountSettings"], ["*"])
        self.plan = create_stage_function("Plan", "run.plan", ["embedder"], quota_statement, memory_mb=2048)
        suppress_nag_rules(self, {"IAM5[Resource::*]": "GetAccountSettings has no resource to name."})
        self.prepare = create_stage_function("Prepare", "batch.prepare", ["embedder"], memory_mb=2048)
        self.generate_a = create_stage_function("GenerateA", "batch.generate_a", ["generator_a"])
        self.generate_b = create_stage_function("GenerateB", "batch.generate_b", ["generator_b"])
        self.agree = create_stage_function("Agree", "batch.agree", ["embedder"])
        self.back_translate = create_stage_function(
            "BackTranslate", "batch.back_translate", ["back_translator", "embedder"]
        )
        self.judge = create_stage_function("Judge", "batch.judge", ["judge"])
        self.commit = create_stage_function("Commit", "batch.commit", [])
        self.report = self.create_worker(
            "Report", "run.report", tables.build_cache_statements(), memory_mb=3008, probe_subjects=[STORE_SUBJECT]
        )
        self.publish: lambda_.Function | None = None
        self.discover: lambda_.Function | None = None
        if (discovery := settings.discover).sites:
            models_by_role = {"discover.model": discovery.model, "embedder": settings.models.get("embedder")}
            models = [model for model in models_by_role.values() if model]
            subjects = [STORE_SUBJECT, *(role for role, model in models_by_role.items() if model)]
            permissions = [
                *write_statements,
                *self.build_secret_statements(models),
                *self._build_invoke_statements(models),
            ]
            self.discover = self.create_worker(
                "Discover",
                "discover.discover",
                permissions,
                memory_mb=2048,
                bundle="discovery",
                probe_subjects=subjects,
            )

    def create_worker(
        self,
        title: str,
        handler: str,
        permissions: Sequence[iam.PolicyStatement],
        *,
        memory_mb: int = 512,
        bundle: str = "workers",
        probe_subjects: Sequence[str] = (),
    ) -> lambda_.Function:
        """`probe_subjects` are what `termgate doctor --stack` checks inside the function."""
        models, bundled_settings = self._settings.models, copy.deepcopy(self._settings)
        for model in bundled_settings.models.values():
            model.model = ""
        if probe_subjects:
            self.probe_targets.append(ProbeTarget(title, list(probe_subjects)))
        return self._functions.create_function(
            self,
            title,
            handler=handler,
            bundle=BundleSpec(bundle, {SETTINGS_FILE: msgspec.json.encode(bundled_settings)}),
            permissions=permissions,
            memory_mb=memory_mb,
            timeout_seconds=900,
            variables={
                build_model_variable_name(role): model.model or model.provider for role, model in models.items()
            },
        )

    def build_secret_statements(self, models: Iterable[ModelSettings]) -> list[iam.PolicyStatement]:
        names = {
            build_secret_name(Stack.of(self).stack_name, key)
            for model in models
            for key in list_secret_variables(model)
        }
        self.secrets |= names
        arns = [
            Stack.of(self).format_arn(
                service="secretsmanager",
                resource="secret",
                resource_name=f"{name}-??????",  # Secrets Manager adds six random characters.
                arn_format=ArnFormat.COLON_RESOURCE_NAME,
            )
            for name in sorted(names)
        ]
        return [build_allow_statement(["secretsmanager:GetSecretValue"], arns)] if arns else []

    def _build_invoke_statements(self, models: Iterable[ModelSettings]) -> list[iam.PolicyStatement]:
        statements = []
        for model in models:
            if model.provider == "amazon-translate":
                statements.append(build_allow_statement(["translate:TranslateText"], ["*"]))
                suppress_nag_rules(self, {"IAM5[Resource::*]": "TranslateText has no resource to name."})
            elif model.provider == "bedrock":
                statements.append(build_allow_statement(["bedrock:InvokeModel"], self._build_bedrock_arns(model)))
        return statements

    def _build_bedrock_arns(self, model: ModelSettings) -> list[str]:
        bedrock, region = f"arn:{Aws.PARTITION}:bedrock", model.region or Aws.REGION
        model_id, profile = parse_bedrock_ids(model)
        # Converse and InvokeModel are authorized against both the model and the account's default project.
        project = f"{bedrock}:{region}:{Aws.ACCOUNT_ID}:project/default"
        if not profile:
            return [f"{bedrock}:{region}::foundation-model/{model_id}", project]
        if not profile.startswith("arn:"):
            profile = f"{bedrock}:{region}:{Aws.ACCOUNT_ID}:inference-profile/{profile}"
        all_regions_suffix = f"*::foundation-model/{model_id}"
        reason = "An inference profile sends requests to this one model in any of its regions."
        suppress_nag_rules(self, {f"IAM5[Resource::arn:<AWS::Partition>:bedrock:{all_regions_suffix}]": reason})
        return [profile, f"{bedrock}:{all_regions_suffix}", project]


def parse_bedrock_ids(model: ModelSettings) -> tuple[str, str]:
    """Return the foundation model id and the inference profile id, or '' if there is no profile."""
    configured_id = model.deployment or model.model
    model_id = _PROFILE_PREFIX.sub("", model.model if configured_id.startswith("arn:") else configured_id)
    return model_id, "" if configured_id == model_id else configured_id
