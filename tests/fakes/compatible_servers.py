"""Simulated OpenAI-compatible servers. Each middleware takes a request and a function that forwards it to the fake."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tests.fakes.http_server import FakeHttpRequest, FakeHttpResponse, serve_http
from tests.fakes.vendors import KEY, FakeVendors

ForwardRequest = Callable[[Any], FakeHttpResponse]
ServerMiddleware = Callable[[FakeHttpRequest, Any, ForwardRequest], FakeHttpResponse]
REASONING_TOKENS = 200


@contextmanager
def serve_compatible_api(fake_vendors: FakeVendors, middleware: ServerMiddleware) -> Iterator[str]:
    def handle_request(request: FakeHttpRequest) -> FakeHttpResponse:
        path = "/v1/embeddings" if "/embeddings" in request.path else "/v1/chat/completions"

        def forward_request(body: Any) -> FakeHttpResponse:
            return fake_vendors.handle_request(replace(request, path=path, body=json.dumps(body).encode()))

        return middleware(request, json.loads(request.body), forward_request)

    with serve_http(handle_request) as url:
        yield url


def build_openai_error(status: int, message: str, **fields: object) -> FakeHttpResponse:
    return FakeHttpResponse(status, {"error": {"message": message, **fields}})


def _has_key(request: FakeHttpRequest) -> bool:
    return request.headers.get("authorization") == f"Bearer {KEY}"


def simulate_azure(request: FakeHttpRequest, body: Any, forward_request: ForwardRequest) -> FakeHttpResponse:
    if not (request.path.startswith("/openai/v1/") and _has_key(request) and body["model"] == "glossary-prod"):
        return build_openai_error(
            404, "The API deployment for this resource does not exist.", code="DeploymentNotFound"
        )
    if "max_tokens" in body:
        return build_openai_error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    return forward_request(body)


def simulate_deepseek(request: FakeHttpRequest, body: Any, forward_request: ForwardRequest) -> FakeHttpResponse:
    if not _has_key(request):
        return build_openai_error(401, "Authentication Fails")
    if body.get("response_format", {}).get("type") == "json_schema":
        return build_openai_error(400, "This response_format type is unavailable now", type="invalid_request_error")
    if "json" not in json.dumps(body["messages"]).lower():
        return build_openai_error(400, "Prompt must contain the word 'json' in some form to use 'response_format'.")
    if body["model"] not in ("deepseek-flash", "deepseek-v4-pro"):
        return build_openai_error(400, "Model Not Exist", type="invalid_request_error")
    if body["max_tokens"] > 393_216:
        return build_openai_error(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 393216]")
    if "reasoning_effort" not in body:
        # The default effort is `high`. This simulates its worst case: reasoning uses all of `max_tokens`.
        return FakeHttpResponse(200, {"choices": [{"message": {"content": ""}, "finish_reason": "length"}]})
    return FakeHttpResponse(200, b"\n\n" + forward_request(body).content)


def simulate_gemini(request: FakeHttpRequest, body: Any, forward_request: ForwardRequest) -> FakeHttpResponse:
    def build_gemini_error(message: str) -> FakeHttpResponse:
        return FakeHttpResponse(400, [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}])

    if not _has_key(request):
        return build_gemini_error("API key not valid. Please pass a valid API key.")
    if unknown_fields := body.keys() & {"store", "prompt_cache_options"}:
        return build_gemini_error(
            f'Invalid JSON payload received. Unknown name "{unknown_fields.pop()}": Cannot find field.'
        )
    if len(body.get("input", ())) > 100:
        return build_gemini_error("* BatchEmbedContentsRequest.requests: at most 100 requests can be in one batch")
    reply = forward_request(body)
    usage = reply.body.pop("usage")
    if "messages" in body:
        reply.body["usage"] = usage | {"total_tokens": sum(usage.values()) + REASONING_TOKENS}
    return reply


def simulate_ollama(
    request: FakeHttpRequest, body: Any, forward_request: ForwardRequest, context: int = 4096
) -> FakeHttpResponse:
    """Return a well-formed but incorrect response if the prompt exceeds `context` tokens."""
    reply = forward_request(body)
    if reply.body["usage"]["prompt_tokens"] > context:
        reply.body["usage"]["prompt_tokens"] = context
        message = reply.body["choices"][0]["message"]
        message["content"] = message["content"].replace("term", "wrong")
    return reply


def simulate_openrouter(request: FakeHttpRequest, body: Any, forward_request: ForwardRequest) -> FakeHttpResponse:
    if "/" not in body["model"] or not _has_key(request):
        return build_openai_error(400, f"{body['model']} is not a valid model ID", code=400)
    reply = forward_request(body)
    reply.body["usage"]["cost"] = 0.002
    return reply
