"""Injectable faults and each vendor's error response for them."""

from typing import Any, Literal

from tests.fakes.http_server import FakeHttpResponse

Fault = Literal[
    # The request fails.
    "throttle",
    "overloaded",
    "server_error",
    "unauthorised",
    "billing",
    "spend_cap",
    "unknown_model",
    "too_large",
    # Processed and billed, but the response is delayed by `FakeVendors.timeout_delay_seconds`.
    "timeout",
    "dropped",  # Processed and billed, but the connection closes without a response.
    # The request succeeds, with a corrupted response.
    "refusal",
    "cut_off",
    "missing",  # The first item is omitted.
    "extra",  # An item has an id that was not requested.
    "repeated",  # The first item is duplicated with a different answer.
    "garbage",
]

_OPENAI_ERRORS = {
    "throttle": (429, "requests", "rate_limit_exceeded", "Rate limit reached."),
    "overloaded": (503, "server_error", None, "The engine is overloaded."),
    "server_error": (500, "server_error", None, "The server had an error."),
    "unauthorised": (401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided: {key}."),
    "billing": (429, "insufficient_quota", "credit_balance_exhausted", "You have no credits left."),
    "spend_cap": (429, "insufficient_quota", "project_spend_limit_exceeded", "The limit was reached."),
    "unknown_model": (404, "invalid_request_error", "model_not_found", "The model does not exist for {key}."),
    "too_large": (400, "invalid_request_error", "context_length_exceeded", "Too many tokens."),
}
_ANTHROPIC_ERRORS = {
    "throttle": (429, "rate_limit_error", None, "Rate limit reached."),
    "overloaded": (529, "overloaded_error", None, "Overloaded"),
    "server_error": (500, "api_error", None, "Internal server error"),
    "unauthorised": (401, "authentication_error", None, "invalid x-api-key {key}"),
    "billing": (402, "billing_error", None, "Payment is required."),
    "spend_cap": (429, "rate_limit_error", "enforced_spend_limit_reached", "The limit was reached."),
    "unknown_model": (404, "not_found_error", None, "No such model for {key}"),
    "too_large": (413, "request_too_large", None, "Request exceeds the maximum size"),
}
_DEEPL_STATUSES = {"throttle": 429, "overloaded": 529, "server_error": 500, "unauthorised": 403, "billing": 456}
_DEEPL_STATUSES |= {"spend_cap": 456, "unknown_model": 400, "too_large": 413}
_AWS_ERRORS = {
    "throttle": (429, "TooManyRequestsException"),
    "overloaded": (503, "ServiceUnavailableException"),
    "server_error": (500, "InternalServerException"),
    "unauthorised": (400, "UnrecognizedClientException"),
    "billing": (400, "SubscriptionRequiredException"),
    "spend_cap": (403, "AccessDeniedException"),
    "unknown_model": (404, "ResourceNotFoundException"),
    "too_large": (400, "TextSizeLimitExceededException"),
}
HTTP_ERROR_FAULTS = frozenset(_OPENAI_ERRORS)


def build_error_response(vendor: str, fault: str, key: str = "", retry_after: float | None = None) -> FakeHttpResponse:
    headers = {} if retry_after is None else {"retry-after": f"{retry_after:g}"}
    if vendor == "deepl":
        return FakeHttpResponse(_DEEPL_STATUSES[fault], {"message": fault}, headers)
    if vendor in ("amazon-translate", "bedrock"):
        status, name = _AWS_ERRORS[fault]
        return FakeHttpResponse(status, {"__type": name, "message": fault}, {"x-amzn-errortype": name})
    status, error_type, code, message = (_OPENAI_ERRORS if vendor == "openai" else _ANTHROPIC_ERRORS)[fault]
    error_body: dict[str, Any] = {"type": error_type, "message": message.format(key=key)}
    if vendor == "openai":
        return FakeHttpResponse(status, {"error": error_body | {"code": code, "param": None}}, headers)
    details = {"details": {"error_code": code}} if code else {}
    return FakeHttpResponse(status, {"type": "error", "error": error_body | details}, headers)
