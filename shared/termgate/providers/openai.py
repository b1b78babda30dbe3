"""Adapters for OpenAI and for servers that implement its Chat Completions or Embeddings API."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

import msgspec

from termgate.providers import error_mapping
from termgate.providers.chat import CACHE_WRITE_RATE, ChatPrompt, Completion
from termgate.providers.connection import CONNECT_TIMEOUT_SECONDS, ProviderConnection
from termgate.providers.embedding import EmbeddingResult

if TYPE_CHECKING:
    import httpx2
    from openai import OpenAI

_OPENAI_MODEL_PATTERN = re.compile(r"gpt-\d|o\d")
_REASONING_MODEL_PATTERN = re.compile(r"(gpt-[5-9]|o[3-9])(?!.*-(chat|pro))")
_CACHE_WRITE_BILLING_PATTERN = re.compile(r"gpt-(5\.[6-9]|[6-9])")
_ERROR_FINISH_REASONS = ("error", "insufficient_system_resource")
_RUNNING_STATUSES = ("validating", "in_progress", "finalizing", "cancelling")


class _ContentPart(msgspec.Struct):
    type: str = ""
    text: str = ""


class _OpenAIMessage(msgspec.Struct):
    content: str | list[_ContentPart] | None = None
    refusal: str | None = None

    @property
    def text_content(self) -> str:
        parts = self.content or ""
        return parts if isinstance(parts, str) else "".join(part.text for part in parts if part.type == "text")


class _CompletionChoice(msgspec.Struct):
    message: _OpenAIMessage | None = None
    finish_reason: str | None = None
    error: object = None


class _PromptTokenDetails(msgspec.Struct):
    cache_write_tokens: int | None = None


class _OpenAIUsage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptTokenDetails | None = None
    cost: object = None
    """The cost that OpenRouter reports, in US dollars."""

    def compute_billed_tokens(self) -> tuple[float, int] | None:
        if not self.prompt_tokens:
            return None
        details = self.prompt_tokens_details or _PromptTokenDetails()
        surcharge = (details.cache_write_tokens or 0) * (CACHE_WRITE_RATE - 1)
        # Gemini and xAI count reasoning only in the total.
        output = max(self.completion_tokens or 0, (self.total_tokens or 0) - self.prompt_tokens)
        return self.prompt_tokens + surcharge, output


class _ChatCompletionResponse(msgspec.Struct):
    choices: list[_CompletionChoice]
    model: str | None = None
    usage: _OpenAIUsage | None = None
    error: object = None


def _parse_completion(connection: ProviderConnection, content: bytes) -> Completion:
    reply = error_mapping.decode_response(connection, content, _ChatCompletionResponse)
    choice, usage = reply.choices[0] if reply.choices else _CompletionChoice(), reply.usage or _OpenAIUsage()
    message, reason = choice.message or _OpenAIMessage(), choice.finish_reason or ""
    if reply.error or choice.error or reason in _ERROR_FINISH_REASONS:
        raise error_mapping.map_body_error(
            connection, msgspec.json.encode(reply.error or choice.error or f"finish_reason {reason}")
        )
    reported_cost = usage.cost if isinstance(usage.cost, int | float) else 0
    completion = Completion(
        message.text_content, reply.model or "", usage.compute_billed_tokens(), reported_cost=reported_cost
    )
    if message.refusal or reason.startswith("content_filter"):
        refusal_message = error_mapping.sanitize_message(message.refusal or reason, connection.redacted_values)
        return replace(completion, text="", failure="refused", message=refusal_message)
    return replace(completion, failure="cut_off") if reason in ("length", "model_length") else completion


class _BatchResponse(msgspec.Struct):
    status_code: int
    body: msgspec.Raw


class _BatchOutputLine(msgspec.Struct):
    custom_id: str
    response: _BatchResponse | None = None


class _EmbeddingItem(msgspec.Struct):
    embedding: str | list[float]
    index: int | None = None


class _OpenAIEmbeddingResponse(msgspec.Struct):
    data: list[_EmbeddingItem]
    model: str | None = None
    usage: _OpenAIUsage | None = None

    def index_embeddings(self, text_count: int) -> dict[int, str | list[float]]:
        """Map input indexes to embeddings.

        Some servers omit `index`. List order replaces it only if the response has `text_count` items.
        """
        return {
            index if item.index is None else item.index: item.embedding
            for index, item in enumerate(self.data)
            if item.index is not None or len(self.data) == text_count
        }


@contextmanager
def open_client(connection: ProviderConnection) -> Iterator[OpenAI]:
    def build_client(key: str) -> OpenAI:
        import openai

        from termgate.providers.deadlines import create_deadline_hooks

        url, _, query = connection.settings.base_url.partition("?")
        omitted_headers = ["OpenAI-Organization", "OpenAI-Project"] if url else []
        headers: Any = dict.fromkeys(omitted_headers, openai.omit) | connection.headers
        client = openai.OpenAI(
            # Without `api_key`, the SDK would read OPENAI_API_KEY and send it to this server.
            api_key=key or "none",
            base_url=url or None,
            default_headers=headers,
            default_query=dict(parse_qsl(query)),
            max_retries=0,
            http_client=openai.DefaultHttpxClient(event_hooks=create_deadline_hooks(connection.timeout_seconds)),
            timeout=openai.Timeout(connection.timeout_seconds, connect=CONNECT_TIMEOUT_SECONDS),
        )
        # The SDK imports each resource on first use, which is not thread-safe.
        _resources = client.files, client.batches
        return client

    client = connection.get_client(build_client)
    import openai

    try:
        yield client
    except openai.APIStatusError as error:
        connection.update_rate_limit(error.response.headers)
        raise error_mapping.map_http_error(connection, error.response) from None
    except openai.APIConnectionError as error:
        raise error_mapping.map_transport_error(connection, error.__cause__) from None


def _post_json(connection: ProviderConnection, path: str, body: Mapping[str, Any]) -> httpx2.Response:
    """Send `body` with the SDK's `post`. Its typed methods would take as long again to transform and encode it."""
    with open_client(connection) as client:
        import httpx2
        import openai

        # A server that authenticates with another header may reject the SDK's placeholder Authorization header.
        header_names = [name.lower() for name in connection.settings.header_env]
        is_placeholder = header_names and "authorization" not in header_names and not connection.api_key
        return client.post(
            path,
            cast_to=httpx2.Response,
            content=msgspec.json.encode(body),
            options={
                "headers": {"Authorization": openai.omit} if is_placeholder else {},
                "security": {"bearer_auth": True},
            },
        )


class OpenAIChatClient:
    def __init__(self, connection: ProviderConnection) -> None:
        self.connection, self.model = connection, connection.settings.model
        effort = connection.settings.effort or ("low" if _REASONING_MODEL_PATTERN.match(self.model) else "")
        self.effort = "" if effort == "default" else effort

    def _build_request_body(self, prompt: ChatPrompt) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.connection.model_id,
            "messages": [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": prompt.data}],
        }
        if self.connection.json_mode == "schema":
            schema = {"name": "reply", "strict": True, "schema": prompt.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif self.connection.json_mode == "object":
            body["response_format"] = {"type": "json_object"}
        has_custom_base_url = bool(self.connection.settings.base_url)
        if has_custom_base_url and not _OPENAI_MODEL_PATTERN.match(self.model):
            body["max_tokens"] = prompt.max_tokens
        else:
            body |= {"max_completion_tokens": prompt.max_tokens, "store": False}
        if self.effort:
            body["reasoning_effort"] = self.effort
        if not has_custom_base_url and _CACHE_WRITE_BILLING_PATTERN.match(self.model):
            # No two requests share a cacheable prefix, so cache writes would only add 25% to the cost.
            body["prompt_cache_options"] = {"mode": "explicit"}
        return body

    def connect(self) -> None:
        with open_client(self.connection):
            pass

    def create_completion(self, prompt: ChatPrompt) -> Completion:
        response = _post_json(self.connection, "/chat/completions", self._build_request_body(prompt))
        self.connection.update_rate_limit(response.headers)
        return _parse_completion(self.connection, response.content)

    def submit_batch(self, submission_id: str, prompts: Mapping[str, ChatPrompt]) -> str:
        lines = msgspec.json.Encoder().encode_lines(
            {
                "custom_id": custom_id,
                "method": "POST",
                "url": "/v1/chat/completions",
                "body": self._build_request_body(prompt),
            }
            for custom_id, prompt in prompts.items()
        )
        with open_client(self.connection) as client:
            file = client.files.create(file=(f"termgate-{submission_id}.jsonl", lines), purpose="batch")
            return client.batches.create(
                input_file_id=file.id,
                endpoint="/v1/chat/completions",
                completion_window="24h",
                metadata={"termgate": submission_id},
            ).id

    def recover_batch(self, submission_id: str, request_count: int, since: float) -> str | None:
        with open_client(self.connection) as client:
            for batch in client.batches.list(limit=100):
                if batch.created_at < since:
                    break
                if (batch.metadata or {}).get("termgate") == submission_id:
                    return batch.id
        return None

    def collect_batch(self, job_id: str, submission_id: str) -> dict[str, Completion] | None:
        try:
            with open_client(self.connection) as client:
                batch = client.batches.retrieve(job_id)
                if batch.status in _RUNNING_STATUSES:
                    return None
                # An expired or cancelled batch still returns and bills its completed requests.
                output = client.files.content(batch.output_file_id).read() if batch.output_file_id else b""
        except error_mapping.ResourceNotFoundError:
            return {}
        lines = (
            error_mapping.decode_response(self.connection, line, _BatchOutputLine)
            for line in output.splitlines()
            if line
        )
        return {
            line.custom_id: _parse_completion(self.connection, bytes(line.response.body))
            for line in lines
            if line.response and line.response.status_code == 200
        }


class OpenAIEmbeddingClient:
    def __init__(self, connection: ProviderConnection) -> None:
        self.connection = connection
        self.max_texts = connection.settings.batch_size or (100 if connection.settings.base_url else 2_048)

    def embed_texts(self, texts: Sequence[str]) -> EmbeddingResult:
        import numpy as np

        settings = self.connection.settings
        options: dict[str, Any] = {"dimensions": settings.dimensions} if settings.dimensions else {}
        body = {"model": self.connection.model_id, "input": list(texts), "encoding_format": "base64", **options}
        response = _post_json(self.connection, "/embeddings", body)
        reply = error_mapping.decode_response(self.connection, response.content, _OpenAIEmbeddingResponse)
        # Some compatible servers return float arrays regardless of `encoding_format`.
        rows = {
            index: np.frombuffer(base64.b64decode(row), "<f4") if isinstance(row, str) else row
            for index, row in reply.index_embeddings(len(texts)).items()
        }
        usage = reply.usage or _OpenAIUsage()
        return EmbeddingResult(rows, reply.model or "", usage.prompt_tokens or usage.total_tokens or None)
