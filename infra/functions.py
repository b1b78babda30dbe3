"""The Lambda function factory: each function has its own role and log group, and only the permissions passed to it."""

from collections.abc import Mapping, Sequence

from aws_cdk import Duration, RemovalPolicy, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from constructs import Construct

from functions import environment
from infra.bundle import PYTHON, BundleBuilder, BundleSpec
from infra.nag_suppressions import suppress_nag_rules
from infra.storage import StorageConstruct, build_allow_statement


class LambdaFactory:
    def __init__(self, tables: StorageConstruct, builder: BundleBuilder, *, log_days: int) -> None:
        self._tables, self._builder, self._log_days = tables, builder, log_days
        self._code: dict[str, lambda_.Code] = {}
        self.functions_by_name: dict[str, lambda_.Function] = {}

    def create_function(
        self,
        scope: Construct,
        name: str,
        *,
        handler: str,
        bundle: BundleSpec,
        permissions: Sequence[iam.PolicyStatement],
        memory_mb: int,
        timeout_seconds: int,
        variables: Mapping[str, str],
    ) -> lambda_.Function:
        if bundle.name not in self._code:
            self._code[bundle.name] = lambda_.Code.from_asset(str(self._builder(bundle)))
        function_scope = Construct(scope, name)
        log_group = logs.CfnLogGroup(function_scope, "Logs", retention_in_days=self._log_days)
        log_group.apply_removal_policy(RemovalPolicy.DESTROY)
        statements = [
            *permissions,
            build_allow_statement(["logs:CreateLogStream", "logs:PutLogEvents"], [log_group.attr_arn]),
        ]
        role = iam.Role(
            function_scope,
            "Role",
            assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"),
            inline_policies={"allowed": iam.PolicyDocument(statements=statements)},
        )
        function = self.functions_by_name[name] = lambda_.Function(
            function_scope,
            "Default",
            runtime=lambda_.Runtime(f"python{PYTHON}", lambda_.RuntimeFamily.PYTHON),
            architecture=lambda_.Architecture.ARM_64,
            code=self._code[bundle.name],
            handler=f"functions.{handler}",
            role=role,
            log_group=logs.LogGroup.from_log_group_name(function_scope, "LogsByName", log_group.ref),
            memory_size=memory_mb,
            timeout=Duration.seconds(timeout_seconds),
            environment={
                environment.TABLE: self._tables.table.table_name,
                environment.BUCKET: self._tables.bucket.bucket_name,
                environment.STACK: Stack.of(scope).stack_name,
                **variables,
            },
        )
        suppress_nag_rules(
            function, {"L1": "The runtime is pinned to the one that the wheels and bytecode are built for."}
        )
        return function
