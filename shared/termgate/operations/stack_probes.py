"""Checks of a deployed stack. Each runs in the function that needs the access, not with the operator's credentials."""

from collections.abc import Iterator
from functools import partial

import msgspec
from botocore.exceptions import BotoCoreError, ClientError

from termgate.aws.deployment import StackDeployment
from termgate.aws.probes import PROBE_EVENT_KEY, ProbeRequest, ProbeTarget
from termgate.model import Glossary
from termgate.operations.health_checks import HealthCheckResult, RemoteCheck, list_configured_models, run_health_checks
from termgate.settings import Settings


def examine_functions(
    deployment: StackDeployment, settings: Settings, glossary: Glossary, budget: float
) -> Iterator[HealthCheckResult]:
    """The model requests of all functions together cost at most `budget`."""
    if not (targets := deployment.get_probe_targets()):
        yield HealthCheckResult(
            f"stack {deployment.name}", "failed", "Its functions predate these checks: deploy it again."
        )
        return
    remote_checks: dict[str, list[RemoteCheck]] = {role: [] for role in list_configured_models(settings)}
    for target in targets:
        for subject in target.subjects:
            invoke_probe = partial(_invoke_probe, deployment, target, subject, glossary)
            if subject in remote_checks:
                remote_checks[subject].append(invoke_probe)
            else:
                yield invoke_probe(None)
    yield from run_health_checks(settings, {}, glossary, budget, remote_checks)


def _invoke_probe(
    deployment: StackDeployment, target: ProbeTarget, subject: str, glossary: Glossary, max_tokens: int | None
) -> HealthCheckResult:
    label = f"{subject} in {target.title}"
    event = msgspec.json.encode({PROBE_EVENT_KEY: ProbeRequest(subject, glossary, max_tokens)})
    try:
        response = deployment.invoke_function(deployment.outputs[target.output_name], event)
        payload = response["Payload"].read()
    except (BotoCoreError, ClientError) as error:
        return HealthCheckResult(label, "failed", f"Not checked, because the function could not be invoked: {error}")
    if response.get("FunctionError"):
        return HealthCheckResult(label, "failed", f"The function crashed: {payload.decode(errors='replace')[:400]}")
    return msgspec.structs.replace(msgspec.json.decode(payload, type=HealthCheckResult), subject=label)
