"""Publish a glossary to the translation engines when its nightly run ends, regardless of the outcome."""

import json

from aws_lambda_powertools.utilities.typing import LambdaContext

from functions.environment import get_store
from functions.worker import Event, get_providers, load_worker_settings, log_invocation
from termgate.publishing import publish_to_nightly_engines
from termgate.termbase import GlossaryRegistry


@log_invocation
def publish(event: Event, _: LambdaContext) -> Event:
    execution_input = json.loads(event["detail"]["input"])
    termbase = GlossaryRegistry(get_store()).open_termbase(
        execution_input.get("resume", execution_input).get("glossary")
    )
    reports = publish_to_nightly_engines(termbase, load_worker_settings(), get_providers().keys)
    return {
        report.engine: {language_report.language: language_report.action for language_report in report.languages}
        for report in reports
    }
