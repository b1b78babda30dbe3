"""`termgate doctor`"""

import os
from collections.abc import Iterator

import click
from msgspec.structs import replace

from termgate.cli.options import pass_workspace
from termgate.cli.output import format_usd, print_json, print_stdout
from termgate.errors import InputError
from termgate.languages import language_tags
from termgate.model import Glossary
from termgate.operations.health_checks import HealthCheckResult, list_configured_models, run_health_checks
from termgate.providers.connection import list_secret_variables
from termgate.settings import FILE_NAME, Settings
from termgate.workspace import Workspace


@click.command("doctor")
@click.option(
    "--budget", type=click.FloatRange(0, 1), default=0.01, show_default=True, metavar="USD", help="The most to spend."
)
@pass_workspace
def run_doctor_command(workspace: Workspace, as_json: bool, budget: float) -> None:
    """Send each model in the settings one small request, and say what works and what to change.

    With --stack the deployed functions send the requests, each with its own IAM role, and the account's Lambda quota
    is checked too. Before the first deployment it checks the secrets and sends the requests from this machine. It
    exits with 1 if anything failed.
    """
    results = []
    for result in (
        _check_stack_health(workspace, workspace.stack, budget)
        if workspace.stack
        else _check_local_health(workspace, budget)
    ):
        results.append(result)
        if not as_json:
            print_stdout(
                f"{result.state:<8}{result.subject}{f' ({result.model})' * bool(result.model)}: {result.detail}"
            )
    cost, failed_count = sum(check.cost for check in results), sum(check.state == "failed" for check in results)
    if as_json:
        print_json({"checks": results, "cost": cost})
    else:
        print_stdout(f"{f'{failed_count} failed' if failed_count else 'Nothing failed'}. This cost {format_usd(cost)}.")
    if failed_count:
        raise SystemExit(1)


def _check_local_health(workspace: Workspace, budget: float) -> Iterator[HealthCheckResult]:
    termbase = workspace.find_termbase()
    return run_health_checks(
        workspace.settings,
        os.environ,
        _build_glossary(workspace.settings, termbase.glossary if termbase else None),
        budget,
    )


def _check_stack_health(workspace: Workspace, stack: str, budget: float) -> Iterator[HealthCheckResult]:
    from termgate.aws import StackDeployment
    from termgate.operations.account_checks import check_aws_account, check_lambda_quota
    from termgate.operations.stack_probes import examine_functions

    try:
        deployment = StackDeployment(stack)
        settings = deployment.settings
    except InputError as error:
        deployment, settings = None, workspace.settings
        yield HealthCheckResult(
            f"stack {stack}",
            "warning",
            f"{error} Using {FILE_NAME} and your own credentials: no function role is tested.",
        )
    settings = replace(settings.omit_translator(), compare=None)  # These models are called locally.
    glossary = _build_glossary(settings, None)
    if deployment:
        yield check_lambda_quota(stack, settings)
        yield from examine_functions(deployment, settings, glossary, budget)
        return
    keys: dict[str, str] = {}
    yield from check_aws_account(stack, settings, keys)
    roles_without_secret = {
        role
        for role, model in list_configured_models(settings).items()
        if not keys.keys() >= set(list_secret_variables(model))
    }
    for result in run_health_checks(settings, keys, glossary, budget):
        if result.subject in roles_without_secret and "needs a key" in result.detail:
            result.state, result.detail = "warning", "Not tried, for want of its secret."
        yield result


def _build_glossary(settings: Settings, stored_glossary: Glossary | None) -> Glossary:
    if not settings.models:
        raise InputError(f"No models are set: name them in {FILE_NAME}. `termgate init` writes one.")
    glossary_settings, stored_glossary = settings.glossary, stored_glossary or Glossary("", "en")
    targets = dict.fromkeys([*stored_glossary.languages, *language_tags.parse_tag_list(glossary_settings.languages)])
    return Glossary(
        stored_glossary.name,
        language_tags.canonicalize_tag(glossary_settings.source or stored_glossary.source),
        list(targets),
    )
