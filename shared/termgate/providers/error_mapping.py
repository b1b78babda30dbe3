"""Maps provider errors to exception types: retry, abort, split the request, or skip one term."""

import math
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

import msgspec

from termgate.providers.base import FatalError, ProviderError, TransientError

if TYPE_CHECKING:
    import httpx2

    from termgate.providers.connection import ProviderConnection


def _compile_alternatives(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Vendors use no common status or code for these errors, so the patterns match both codes and messages.
_BILLING_PATTERN = _compile_alternatives(
    "credit.balance|billing_|insufficient_quota|spend_limit", "specified (workspace )?API usage limits"
)
_INVALID_KEY_PATTERN = _compile_alternatives("API.key.(not valid|invalid|expired)", "(valid|incorrect) API key")
_TOO_LARGE_PATTERN = _compile_alternatives(
    "context[ _](length|window|size)",
    "(prompt|input) (is )?too (long|large)|request.too.large|TextSizeLimit",
    "maximum (prompt length|number of tokens|tokens you requested)|too many input tokens|reduce the length",
    r"at most \d+ (requests|inputs|texts)|batch size",
    "max(_completion|_new)?_tokens.{0,80}(too large|valid range|less than|exceeds|at most)",
)
_CONTENT_FILTER_PATTERN = _compile_alternatives(
    r"\w_policy|content.(filter|management|exists risk)|invalid_prompt|data_inspection",
    "moderation|flagged|guardrail|prohibited.content|usage polic",
)
_SETTINGS_HINTS = (
    (
        _compile_alternatives("response_format|json_schema|output_?config|structured output"),
        'set `json_mode` to "object" or "off"',
    ),
    (_compile_alternatives("effort"), 'set `effort` to "default"'),
    (
        _compile_alternatives("max_completion_tokens"),
        "name the model itself in `model`, and its deployment in `deployment`",
    ),
    (_compile_alternatives("workspace"), 'set `headers = { anthropic-workspace-id = "..." }`'),
    (_compile_alternatives("inference profile"), "put the profile's prefix, such as `us.`, before `model`"),
    (_compile_alternatives("dimension"), "unset `dimensions`"),
    (
        _compile_alternatives(r"(invalid|unknown|valid|such) model|model.{0,40}(not.(exist|found)|is invalid)"),
        "check `model`",
    ),
    (
        _compile_alternatives("unsupported|not supported|unknown (name|param)|unrecognized|header"),
        "check this model's settings",
    ),
)
_DEEPL_QUOTA_STATUS = 456


class RequestTooLargeError(FatalError):
    """The request exceeds a size limit. A smaller request may succeed."""


class ContentRejectedError(FatalError):
    """The provider rejected the request's content. A request without the same terms may succeed."""


class ResourceNotFoundError(FatalError):
    """The provider has no such model, job or file."""


class QuotaError(FatalError):
    """The account has reached a quota. Retrying is useless, but requests that do not count against it may work."""


class ErrorResponse(NamedTuple):
    status: int
    codes: str = ""
    message: str = ""
    retry_after: float | None = None


def map_http_error(connection: ProviderConnection, response: httpx2.Response) -> ProviderError:
    error_response = _parse_error_response(response.status_code, response.content)
    return classify_error(
        connection,
        error_response._replace(retry_after=_parse_retry_after(response.headers) or error_response.retry_after),
    )


def classify_error(connection: ProviderConnection, error_response: ErrorResponse) -> ProviderError:
    status, provider, vendor_message = (
        error_response.status,
        connection.provider_name,
        sanitize_message(error_response.message, connection.redacted_values),
    )
    error_text, detail = (
        f"{error_response.codes} {error_response.message[:2000]}",
        f"(HTTP {status}{': ' if vendor_message else ''}{vendor_message})",
    )
    # OpenRouter's 402 has a Retry-After header if the credit is only reserved by in-flight requests.
    throttled = status in (429, 529) or (status == 402 and error_response.retry_after is not None)
    if (status in (402, _DEEPL_QUOTA_STATUS) and not throttled) or (
        status < 500 and _BILLING_PATTERN.search(error_text)
    ):
        error_type = QuotaError if status == _DEEPL_QUOTA_STATUS else FatalError
        return error_type(f"{provider} stopped for a billing reason: check the account's credit and limits {detail}.")
    if status == 401 or (status == 400 and _INVALID_KEY_PATTERN.search(error_text)):
        hint = "check it" if connection.secrets else "name the variable that holds it in `key_env`"
        return FatalError(f"{provider} refused the key: {hint} {detail}.")
    if status == 413 or (
        _TOO_LARGE_PATTERN if status in (400, 422, 500) else _compile_alternatives("request too large")
    ).search(error_text):
        return RequestTooLargeError(f"{provider} refused a request as too large {detail}.")
    if throttled or status in (408, 409, 424) or (status >= 500 and status != 501):
        message = f"{provider} is {'limiting requests' if throttled else 'failing'} {detail}."
        return TransientError(
            message, retry_after=error_response.retry_after, throttled=throttled, billed=status == 504
        )
    if status == 404:
        return ResourceNotFoundError(f"{provider} does not know the model or the address {detail}.")
    if _CONTENT_FILTER_PATTERN.search(error_text):
        return ContentRejectedError(f"{provider} refused the content {detail}.")
    if status == 403:
        return FatalError(f"{provider} denied access: check the key and what it may use {detail}.")
    if hint := next((hint for pattern, hint in _SETTINGS_HINTS if pattern.search(error_text)), ""):
        return FatalError(f"{provider} refused the request: {hint} {detail}.")
    return (ContentRejectedError if status in (400, 422, 451) else FatalError)(
        f"{provider} refused the request {detail}."
    )


def map_transport_error(connection: ProviderConnection, error: BaseException | None) -> TransientError:
    import httpx2

    provider = connection.provider_name
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.PoolTimeout | httpx2.ProxyError):
        return TransientError(
            f"Cannot connect to {provider} ({sanitize_message(str(error), connection.redacted_values) or 'timed out'})."
        )
    description = "timed out" if isinstance(error, httpx2.TimeoutException) else "dropped the connection"
    return TransientError(f"{provider} {description}.", billed=True)


def decode_response[T](connection: ProviderConnection, content: bytes, response_type: type[T]) -> T:
    """Decode the body `content` of a successful response as `response_type`.

    A gateway that has already sent status 200 can report a failure only in the body or by truncating it.
    """
    try:
        return msgspec.json.decode(content, type=response_type)
    except msgspec.ValidationError as error:
        if _parse_error_response(200, content).message:
            raise map_body_error(connection, content) from None
        error_message = str(error)
    except (msgspec.DecodeError, UnicodeError) as error:
        if content.lstrip()[:1] in (b"", b"{"):
            raise TransientError(f"{connection.provider_name} broke off its reply.", billed=True) from None
        error_message = str(error)
    raise FatalError(
        f"{connection.provider_name} sent a reply that is not its API's: check the address ({error_message})."
    )


def map_body_error(connection: ProviderConnection, content: bytes) -> ProviderError:
    """Map an error in the body of a 200 response.

    One without a status code is treated as a transient upstream error.
    """
    error_response = _parse_error_response(200, content)
    status = re.search(r"\b[45]\d\d\b", error_response.codes)
    is_refusal = (
        _CONTENT_FILTER_PATTERN.search(f"{error_response.codes} {error_response.message}")
        or "invalid_request" in error_response.codes
    )
    error = classify_error(
        connection, error_response._replace(status=int(status[0]) if status else 400 if is_refusal else 502)
    )
    if isinstance(error, TransientError):
        error.billed = not error.throttled
    return error


def sanitize_message(text: str, secrets: Iterable[str] = ()) -> str:
    """Collapse `text` to one line and redact `secrets`, including keys that a vendor partially masks with asterisks."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "[key]").replace(quote(secret, safe=""), "[key]")
    return re.sub(r"\S*\*{3}\S*", "[key]", " ".join(text.split())[:400]).rstrip(".")


def _parse_error_response(status: int, content: bytes) -> ErrorResponse:
    try:
        body = msgspec.json.decode(content)
    except msgspec.DecodeError, UnicodeError, RecursionError:
        text = content[:5000].decode(errors="replace")
        title = re.search(r"<title>(.*?)</title>", text, re.IGNORECASE | re.DOTALL)
        return ErrorResponse(status, message=title[1] if title else "" if text.lstrip().startswith("<") else text)
    fields = list(_iter_fields(body))
    codes = (value for name, value in fields if name in ("type", "code", "error_code", "status", "reason", "param"))
    messages = (value for name, value in fields if name in ("error", "message", "detail", "msg", "raw", "reasons"))
    delay = next((value.removesuffix("s") for name, value in fields if name == "retryDelay"), "")
    return ErrorResponse(
        status, " ".join(codes), ": ".join(dict.fromkeys(filter(None, messages))), _parse_delay_seconds(delay)
    )


def _iter_fields(value: Any, name: str = "error", depth: int = 0) -> Iterable[tuple[str, str]]:
    """Yield (key, value) for each string and integer in the nested JSON `value`."""
    if isinstance(value, str | int):
        yield name, str(value)
    elif isinstance(value, list | dict) and depth < 8:
        for key, child in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from _iter_fields(child, key, depth + 1)


def _parse_retry_after(headers: Mapping[str, str]) -> float | None:
    if (milliseconds := _parse_delay_seconds(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    return _parse_delay_seconds(headers.get("retry-after", ""))


def _parse_delay_seconds(value: str) -> float | None:
    with suppress(ValueError):
        seconds = parsedate_to_datetime(value).timestamp() - time.time() if ":" in value else float(value)
        return max(seconds, 0) if math.isfinite(seconds) else None
    return None
