"""Request handling shared by all services: logging, and conversion of input-specific errors to failed responses."""

import time
from collections.abc import Callable
from logging import getLogger

from termgate.providers.base import ProviderError, ProviderResponse
from termgate.providers.error_mapping import ContentRejectedError, RequestTooLargeError

LONG_QUESTION_BYTES = 1_000
"""If a single smaller question is rejected as too large, the cause is the model's configuration, not the term."""

_log = getLogger(__name__)


def execute_request[A](
    model: str, question_count: int, size_bytes: int, send: Callable[[], ProviderResponse[A]], hint: str = ""
) -> ProviderResponse[A]:
    """Call `send` for `question_count` questions of `size_bytes` in total.

    `hint` is appended to the error if even one short question exceeds the model's limit.
    """
    start_time = time.monotonic()
    try:
        reply = send()
    except ProviderError as error:
        _log.debug(
            "%s: asked %d in %d bytes, %.1f s: %s",
            model,
            question_count,
            size_bytes,
            time.monotonic() - start_time,
            error,
        )
        if isinstance(error, RequestTooLargeError) and question_count > 1:
            return ProviderResponse({}, model, failure="cut_off", message=str(error))
        if isinstance(error, RequestTooLargeError) and size_bytes < LONG_QUESTION_BYTES:
            raise RequestTooLargeError(f"{error} {hint}".strip()) from None
        if isinstance(error, RequestTooLargeError | ContentRejectedError):
            return ProviderResponse({}, model, failure="refused", message=str(error))
        raise
    outcome = f"{len(reply.answers)} answered for ${reply.cost:.5f}{f', {reply.failure}' if reply.failure else ''}"
    _log.debug(
        "%s: asked %d in %d bytes, %.1f s: %s",
        model,
        question_count,
        size_bytes,
        time.monotonic() - start_time,
        outcome,
    )
    return reply
