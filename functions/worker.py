"""Shared by the workflow's functions: settings, API keys, logging and the pipeline context."""

import functools
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from aws_lambda_powertools.utilities import parameters
from aws_lambda_powertools.utilities.typing import LambdaContext

from functions.environment import STACK, get_required_variable, get_store, logger
from termgate.aws.probes import PROBE_EVENT_KEY, ProbeRequest
from termgate.aws.secrets import build_secret_name as build_secret_name
from termgate.aws.secrets import validate_plaintext_secret
from termgate.errors import InputError
from termgate.pipeline.stages import PipelineContext
from termgate.providers.connection import ProviderConnection, list_secret_variables
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import Settings
from termgate.termbase import GlossaryRegistry, Termbase

Event = dict[str, Any]
Handler = Callable[[Event, LambdaContext], Any]

SETTINGS_FILE = "settings.json"
"""Stored in the bundle, since environment variables are limited to 4 KB. It contains no model names."""
STORE_MARGIN_SECONDS = 60


def build_model_variable_name(role: str) -> str:
    return f"TERMGATE_MODEL_{role.upper()}"


@functools.cache
def load_worker_settings() -> Settings:
    worker_settings = msgspec.json.decode(
        Path(os.environ["LAMBDA_TASK_ROOT"], SETTINGS_FILE).read_bytes(), type=Settings
    )
    for role, model in worker_settings.models.items():
        model.model = get_required_variable(build_model_variable_name(role))
    return worker_settings


class SecretsManagerMapping(Mapping[str, str]):
    """Each key is fetched on first use and cached for five minutes, so that it can be rotated."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def __getitem__(self, key: str) -> str:
        name = build_secret_name(get_required_variable(STACK), key)
        try:
            with self._lock:
                value = parameters.get_secret(name, max_age=300)
        except parameters.GetParameterError as error:
            # A missing secret has no ARN suffix for the role's policy to match, so IAM may return AccessDenied instead.
            if any(
                error_marker in str(error)
                for error_marker in ("ResourceNotFound", "AccessDenied", "marked for deletion")
            ):
                raise InputError(
                    f"Secrets Manager has no secret {name} that this stack can read: create or restore it in the "
                    "stack's region, with the key as its value and the default encryption key."
                ) from None
            raise
        return validate_plaintext_secret(name, value)

    def __iter__(self) -> Iterator[str]:
        return iter({name for model in load_worker_settings().models.values() for name in list_secret_variables(model)})

    def __len__(self) -> int:
        return len(list(iter(self)))


@functools.cache
def get_providers() -> LiveServiceFactory:
    return LiveServiceFactory(load_worker_settings(), SecretsManagerMapping())


def create_context(glossary: str | Termbase, invocation: LambdaContext) -> PipelineContext:
    """Create a context whose deadline reserves time for the slowest request and for storing its response."""
    max_request_timeout = max(
        ProviderConnection(model, {}).timeout_seconds for model in load_worker_settings().models.values()
    )
    deadline = (
        time.monotonic() + invocation.get_remaining_time_in_millis() / 1000 - max_request_timeout - STORE_MARGIN_SECONDS
    )
    termbase = GlossaryRegistry(get_store()).open_termbase(glossary) if isinstance(glossary, str) else glossary
    return PipelineContext(
        termbase,
        get_providers(),
        load_worker_settings(),
        ExecutionLimits(deadline=deadline),
    )


def log_invocation(handler: Handler) -> Handler:
    """One line an invocation, with ids only: an event may hold users' terms. A probe bypasses `handler`."""

    @functools.wraps(handler)
    def invoke_handler(event: Event, invocation: LambdaContext) -> Any:
        if PROBE_EVENT_KEY in event:
            from functions.probe import run_probe

            request = msgspec.convert(event[PROBE_EVENT_KEY], ProbeRequest)
            return msgspec.to_builtins(run_probe(request, load_worker_settings(), get_providers().keys))
        fields: Event = {name: event[name] for name in ("glossary", "run", "batches", "execution") if name in event}
        fields["request_id"] = invocation.aws_request_id
        try:
            result = msgspec.to_builtins(handler(event, invocation))
        except Exception:
            logger.exception(f"{handler.__name__} failed", extra=fields)
            raise
        logger.info(handler.__name__, result=result if isinstance(result, str) else result.get("action"), **fields)
        return result

    return invoke_handler
