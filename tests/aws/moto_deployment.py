"""The template, deployed to moto with the real handlers. All use of moto's internals is in this module."""

import contextvars
import importlib
import io
import json
import os
import time
import warnings
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

from aws_lambda_powertools.utilities import parameters
from botocore.client import BaseClient
from moto.dynamodb.models import dynamodb_backends
from moto.stepfunctions.parser.asl.component.state.state import CommonStateField
from moto.stepfunctions.parser.asl.utils.boto_client import boto_client_for
from moto.stepfunctions.parser.models import stepfunctions_parser_backends

from functions import api, environment, review, run, worker
from termgate.aws import StackDeployment
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits
from termgate.settings.discover import DiscoverSettings
from tests.aws.assembly import SynthesizedAssembly
from tests.aws.store import get_aws_client, mock_aws_serialized
from tests.fakes import KEY, FakeVendors

ACCOUNT, REGION = "123456789012", "us-east-1"
_ASL = "moto.stepfunctions.parser.asl.component"
_TASK = f"{_ASL}.state.exec.state_task"

current_handler = contextvars.ContextVar("running", default="")
"""The handler that the current thread is executing."""


class AwsCall(NamedTuple):
    handler: str
    service: str
    operation: str
    parameters: dict[str, Any]


class MotoDeployment:
    def __init__(self, assembly: SynthesizedAssembly) -> None:
        self.assembly = assembly
        self.calls: list[AwsCall] = []
        self.states: list[str] = []
        """Every state entered, in any execution."""
        self.invocation_hook: Callable[[str, Any, Callable[[], Any]], Any] = lambda handler, event, call: call()
        """Wraps each invocation."""

    def deploy_stack(self) -> None:
        bucket = f"cdk-hnb659fds-assets-{ACCOUNT}-{REGION}"
        get_aws_client("s3").create_bucket(Bucket=bucket)
        # Handlers run from the checkout, so the archive can be empty.
        zipfile.ZipFile(archive := io.BytesIO(), "w").close()
        for key in {function["Code"]["S3Key"] for function in self.assembly.lambda_properties.values()}:
            get_aws_client("s3").put_object(Bucket=bucket, Key=key, Body=archive.getvalue())
        get_aws_client("ssm").put_parameter(Name="/cdk-bootstrap/hnb659fds/version", Value="99", Type="String")
        # moto creates no alarms for the dashboard, and requires a decimal point in a percentage.
        template = self.assembly.template
        supported_resources = {
            key: r for key, r in template["Resources"].items() if r["Type"] != "AWS::CloudWatch::Dashboard"
        }
        body = json.dumps(template | {"Resources": supported_resources}).replace(
            'Percentage\\":100', 'Percentage\\":100.0'
        )
        with warnings.catch_warnings(action="ignore"):  # One for each kind of resource that moto skips.
            get_aws_client("cloudformation").create_stack(
                StackName="termgate", TemplateBody=body, Capabilities=["CAPABILITY_IAM"]
            )
            self.deployment = StackDeployment("termgate")
        self.machine = self.deployment.outputs["StateMachine"]
        self.functions = {
            f["Handler"].removeprefix("functions."): f for f in get_aws_client("lambda").list_functions()["Functions"]
        }
        for function in self.functions.values():
            os.environ.update(function["Environment"]["Variables"])
        os.environ["LAMBDA_TASK_ROOT"] = str(self.assembly.get_code_directory("run.plan"))
        for name in self.deployment.outputs["SecretsNeeded"].split():
            get_aws_client("secretsmanager").create_secret(Name=name, SecretString=KEY)
        self.reset_state()

    def reset_state(self) -> None:
        """Empty the store and clear the handlers' caches, as in a cold start."""
        table, bucket = self.deployment.outputs["Table"], self.deployment.outputs["Bucket"]
        dynamodb_backends[ACCOUNT][REGION].get_table(table).items.clear()
        for stored_object in get_aws_client("s3").list_objects_v2(Bucket=bucket).get("Contents", ()):
            get_aws_client("s3").delete_object(Bucket=bucket, Key=stored_object["Key"])
        vars(self.deployment).pop("store", None)
        _clear_handler_caches()
        worker.load_worker_settings().discover = DiscoverSettings()  # Disabled unless a test serves a site.
        self.lambda_quota = 10
        self.calls.clear()
        self.states.clear()
        self.invocation_hook = lambda handler, event, call: call()

    def invoke_handler(self, handler: str, event: Any) -> Any:
        module, _, name = handler.partition(".")
        seconds = self.functions[handler]["Timeout"]
        context = SimpleNamespace(aws_request_id="request", get_remaining_time_in_millis=lambda: seconds * 1000)
        token = current_handler.set(handler)
        try:
            function = getattr(importlib.import_module(f"functions.{module}"), name)
            return self.invocation_hook(handler, event, lambda: function(event, context))
        finally:
            current_handler.reset(token)

    def run_execution(self, execution_input: Any, name: str = "") -> dict[str, Any]:
        """Start an execution as a user would, and return its description once none is running."""
        start = get_aws_client("stepfunctions").start_execution
        arn = start(stateMachineArn=self.machine, name=name or os.urandom(4).hex(), input=json.dumps(execution_input))
        return next(
            execution for execution in self.wait_for_executions() if execution["executionArn"] == arn["executionArn"]
        )

    def wait_for_executions(self) -> list[dict[str, Any]]:
        step_functions = get_aws_client("stepfunctions")
        for _ in range(2_000):
            executions = step_functions.list_executions(stateMachineArn=self.machine)["executions"]
            if all(execution["status"] != "RUNNING" for execution in executions):
                return [step_functions.describe_execution(executionArn=e["executionArn"]) for e in executions]
            time.sleep(0.1)
        raise TimeoutError(self.states[-20:])


def _clear_handler_caches() -> None:
    for cached_function in (
        environment.get_store,
        worker.load_worker_settings,
        worker.get_providers,
        run.get_lambda_quota,
        api._get_resolver,
        review._get_wsgi_handler,
    ):
        cached_function.cache_clear()


@contextmanager
def deploy_to_moto(assembly: SynthesizedAssembly, fake: FakeVendors) -> Iterator[MotoDeployment]:
    stack = MotoDeployment(assembly)
    make_call, submit, evaluate = BaseClient._make_api_call, ThreadPoolExecutor.submit, CommonStateField._eval_body  # type: ignore[attr-defined]
    get_secret = parameters.get_secret

    def invoke_lambda(function: Any, event: Any = None) -> tuple[str, bool, str]:
        try:
            return json.dumps(stack.invoke_handler(function.handler.removeprefix("functions."), event)), False, ""
        except Exception as error:  # noqa: BLE001  Lambda reports any error this way.
            return json.dumps({"errorType": type(error).__name__, "errorMessage": str(error)}), True, ""

    def record_api_call(self: BaseClient, operation: str, request_data: dict[str, Any]) -> Any:
        if handler := current_handler.get():
            stack.calls.append(AwsCall(handler, self.meta.service_model.signing_name, operation, request_data))
        if operation == "GetAccountSettings":  # moto lacks it.
            return {"AccountLimit": {"UnreservedConcurrentExecutions": stack.lambda_quota}}
        return make_call(self, operation, request_data)

    def record_state_entry(state: Any, env: Any) -> None:
        stack.states.append(state.name)
        evaluate(state, env)

    def get_secret_per_handler(name: str, **options: Any) -> Any:
        """The functions share this process's cache, but each must fetch a key with its own role."""
        call = AwsCall(current_handler.get(), "secretsmanager", "GetSecretValue", {"SecretId": name})
        return get_secret(name, force_fetch=call not in stack.calls, **options)

    def convert_parameter_names(_: Any, parameters: dict[str, Any], **__: Any) -> None:
        """Convert StartExecution parameter names, which moto passes in the States Language's PascalCase,
        to camelCase.
        """
        for name in list(parameters):
            parameters[name[0].lower() + name[1:]] = parameters.pop(name)

    clients = cache(lambda region, service: boto_client_for(region, service))
    replacements = {
        "moto.awslambda.models.LambdaFunction._invoke_lambda": invoke_lambda,
        # Otherwise a machine that CloudFormation made cannot be run.
        "moto.stepfunctions.models.stepfunctions_backends": stepfunctions_parser_backends,
        f"{_TASK}.lambda_eval_utils.boto_client_for": lambda region, service, **_: clients(region, service),
        f"{_TASK}.service.state_task_service.StateTaskService._normalise_parameters": convert_parameter_names,
        f"{_ASL}.common.retry.retrier_decl.time": SimpleNamespace(sleep=lambda _: None),
        f"{_ASL}.state.state.CommonStateField._eval_body": record_state_entry,
        "botocore.client.BaseClient._make_api_call": record_api_call,
        "concurrent.futures.ThreadPoolExecutor.submit": lambda pool, *a, **k: submit(
            pool, contextvars.copy_context().run, *a, **k
        ),
        "functions.worker.parameters.get_secret": get_secret_per_handler,
        "functions.worker.ExecutionLimits": partial(ExecutionLimits, time_scale=0.0001),
    }
    # The handlers must find their keys in Secrets Manager, not in the environment.
    endpoint_variables = {name: value for name, value in fake.environment.items() if value != KEY}
    with ExitStack() as exit_stack:
        exit_stack.enter_context(mock.patch.dict(os.environ, endpoint_variables))
        exit_stack.enter_context(mock_aws_serialized(stepfunctions={"execute_state_machine": True}))
        for target, replacement in replacements.items():
            exit_stack.enter_context(mock.patch(target, replacement))
        exit_stack.callback(_clear_handler_caches)
        stack.deploy_stack()
        yield stack
