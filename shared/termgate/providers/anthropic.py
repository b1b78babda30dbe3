"""Adapter for Anthropic's Messages and Message Batches APIs."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec

from termgate.providers import error_mapping
from termgate.providers.chat import CACHE_READ_RATE, CACHE_WRITE_RATE, ChatPrompt, Completion
from termgate.providers.connection import CONNECT_TIMEOUT_SECONDS, ProviderConnection
from termgate.settings import ModelSettings

if TYPE_CHECKING:
    from anthropic import Anthropic

_EFFORT_MODEL_PATTERN = re.compile(r"claude-([a-z]+-([5-9]|4-[6-9])|opus-4-5)")


class _ContentBlock(msgspec.Struct):
    type: str
    text: str = ""


class _AnthropicUsage(msgspec.Struct):
    input_tokens: int
    output_tokens: int
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class _AnthropicMessage(msgspec.Struct):
    content: list[_ContentBlock]
    model: str
    usage: _AnthropicUsage
    stop_reason: str | None = None

    def to_completion(self, connection: ProviderConnection) -> Completion:
        """Convert to a Completion.

        With a custom `base_url` the cache read price is unknown, so the full price applies.
        """
        cached_tokens = (self.usage.cache_creation_input_tokens or 0) * CACHE_WRITE_RATE
        cached_tokens += (self.usage.cache_read_input_tokens or 0) * (
            1 if connection.settings.base_url else CACHE_READ_RATE
        )
        usage = (self.usage.input_tokens + cached_tokens, self.usage.output_tokens)
        text = "".join(block.text for block in self.content if block.type == "text")
        completion = build_completion(self.stop_reason, text, self.model, usage)
        return replace(completion, cached_tokens=self.usage.cache_read_input_tokens or 0)


def build_completion(reason: str | None, text: str, model: str, usage: tuple[float, int]) -> Completion:
    """Map the stop `reason` to a Completion. Bedrock uses the same stop reasons for every model."""
    match reason:
        case "end_turn":
            return Completion(text, model, usage)
        case "max_tokens" | "model_context_window_exceeded":
            return Completion(text, model, usage, "cut_off")
    # A refusal, or output not constrained by the schema: discard the text.
    return Completion("", model, usage, "refused", f"The reply ended in {reason}.")


def resolve_effort(settings: ModelSettings) -> str:
    effort = settings.effort or ("low" if _EFFORT_MODEL_PATTERN.search(settings.model) else "")
    return "" if effort == "default" else effort


@contextmanager
def open_client(connection: ProviderConnection) -> Iterator[Anthropic]:
    def build_client(key: str) -> Anthropic:
        import anthropic

        from termgate.providers.deadlines import create_deadline_hooks

        client = anthropic.Anthropic(
            # Without `api_key`, the SDK would read ANTHROPIC_API_KEY and send it to this server.
            api_key=key or "none",
            base_url=connection.settings.base_url or None,
            default_headers=connection.headers,
            max_retries=0,
            http_client=anthropic.DefaultHttpxClient(event_hooks=create_deadline_hooks(connection.timeout_seconds)),
            timeout=anthropic.Timeout(connection.timeout_seconds, connect=CONNECT_TIMEOUT_SECONDS),
        )
        # The SDK imports each resource on first use, which is not thread-safe.
        _ = client.messages.batches
        return client

    client = connection.get_client(build_client)
    import anthropic
    import httpx2

    try:
        yield client
    except anthropic.APIStatusError as error:
        connection.update_rate_limit(error.response.headers)
        raise error_mapping.map_http_error(connection, error.response) from None
    except (anthropic.APIConnectionError, httpx2.TransportError) as error:
        # Results are streamed, and the SDK does not wrap transport errors raised mid-stream.
        cause = error if isinstance(error, httpx2.TransportError) else error.__cause__
        raise error_mapping.map_transport_error(connection, cause) from None


class AnthropicChatClient:
    def __init__(self, connection: ProviderConnection) -> None:
        self.connection, self.model = connection, connection.settings.model
        self.effort = resolve_effort(connection.settings)

    def _build_request_body(self, prompt: ChatPrompt) -> Any:
        output_config: dict[str, object] = {"effort": self.effort} if self.effort else {}
        if self.connection.json_mode == "schema":
            output_config["format"] = {"type": "json_schema", "schema": prompt.schema}
        # All requests of a run start with the instructions. If those are too short to cache, `cache_control` is free.
        system_blocks = [{"type": "text", "text": prompt.instructions, "cache_control": {"type": "ephemeral"}}]
        return {
            "model": self.connection.model_id,
            "max_tokens": prompt.max_tokens,
            "system": prompt.instructions if self.connection.settings.base_url else system_blocks,
            "messages": [{"role": "user", "content": prompt.data}],
            **({"output_config": output_config} if output_config else {}),
        }

    def connect(self) -> None:
        with open_client(self.connection):
            pass

    def create_completion(self, prompt: ChatPrompt) -> Completion:
        import httpx2

        body = msgspec.json.encode(self._build_request_body(prompt))
        with open_client(self.connection) as client:
            # `messages.create` would take as long to transform and encode the body as the rest of the request.
            response = client.post("/v1/messages", cast_to=httpx2.Response, content=body)
        self.connection.update_rate_limit(response.headers)
        return error_mapping.decode_response(self.connection, response.content, _AnthropicMessage).to_completion(
            self.connection
        )

    def submit_batch(self, submission_id: str, prompts: Mapping[str, ChatPrompt]) -> str:
        with open_client(self.connection) as client:
            return client.messages.batches.create(
                requests=[
                    {"custom_id": name, "params": self._build_request_body(prompt)} for name, prompt in prompts.items()
                ]
            ).id

    def recover_batch(self, submission_id: str, request_count: int, since: float) -> str | None:
        """Return the job id for `submission_id`, or None if no batch matches.

        A batch has no metadata and exposes its custom ids only after it ends, so the job id may be a comma-separated
        list of running candidates. `collect_batch` identifies the right one.
        """
        running_batch_ids = []
        with open_client(self.connection) as client:
            for batch in client.messages.batches.list(limit=100):
                if batch.created_at.timestamp() < since:
                    break
                request_counts = batch.request_counts
                if (
                    request_counts.processing
                    + request_counts.succeeded
                    + request_counts.errored
                    + request_counts.canceled
                    + request_counts.expired
                    != request_count
                ):
                    continue
                if batch.processing_status != "ended":
                    running_batch_ids.append(batch.id)
                elif self._fetch_results(batch.id, submission_id) is not None:
                    return batch.id
        return ",".join(running_batch_ids) or None

    def collect_batch(self, job_id: str, submission_id: str) -> dict[str, Completion] | None:
        is_pending = False
        for batch in job_id.split(","):
            if self._is_running(batch):
                is_pending = True
            elif (results := self._fetch_results(batch, submission_id)) is not None:
                return results
        return None if is_pending else {}

    def _is_running(self, batch: str) -> bool:
        try:
            with open_client(self.connection) as client:
                return client.messages.batches.retrieve(batch).processing_status != "ended"
        except error_mapping.ResourceNotFoundError:
            return False

    def _fetch_results(self, batch: str, submission_id: str) -> dict[str, Completion] | None:
        """Return completions by custom id, or None if `batch` is missing or belongs to another submission."""
        completions = {}
        try:
            with open_client(self.connection) as client:
                lines = client.messages.batches.results(batch)
                try:
                    for line in lines:
                        if not line.custom_id.startswith(submission_id):
                            return None
                        if line.result.type == "succeeded":
                            message = msgspec.convert(line.result.message, _AnthropicMessage, from_attributes=True)
                            completions[line.custom_id] = message.to_completion(self.connection)
                finally:
                    lines.close()
        except error_mapping.ResourceNotFoundError:
            return None
        return completions
