"""Nightly term extraction. It uses the run's budget, and its failure does not stop the fill."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from functions import metrics
from functions.environment import logger
from functions.worker import Event, create_context, get_providers, log_invocation
from termgate.extraction.scheduled_discovery import run_scheduled_discovery

MAX_PASSES = 12
"""Each pass takes about ten minutes. The fill starts after the last one."""


@log_invocation
def discover(event: Event, invocation: LambdaContext) -> Event:
    context = create_context(event["glossary"], invocation)
    result = run_scheduled_discovery(
        context.termbase, context.settings, get_providers().keys, context.create_dispatcher(event["run"], "discover")
    )
    pass_count = event.get("passes", 0) + 1
    should_continue = result.unfinished and pass_count < MAX_PASSES
    if result.unfinished and not should_continue:
        result.problems.append("Discovery ran out of time: give the sites fewer `pages`.")
    for problem in result.problems:
        logger.warning(problem, glossary=event["glossary"], run=event["run"])
    metrics.publish_metrics({metrics.DISCOVERY_FAILED: len(result.problems)})
    return event | {"action": "discover" if should_continue else "plan", "passes": pass_count, "pages": result.pages}
