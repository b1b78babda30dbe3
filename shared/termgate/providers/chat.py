"""Chat services: a `ChatClient` calls the vendor's API; a `ChatTask` builds the payload and parses the response."""

import hashlib
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from logging import getLogger
from typing import Any, Literal, Protocol

import jiter
import msgspec

from termgate.providers import request_execution
from termgate.providers.base import ProviderResponse
from termgate.providers.connection import ProviderConnection
from termgate.providers.error_mapping import RequestTooLargeError, sanitize_message
from termgate.providers.partitioning import estimate_max_tokens, estimate_tokens
from termgate.providers.prices import MILLION
from termgate.providers.rate_limits import RateLimit, TokenCounts, count_limited_tokens
from termgate.settings import ModelPrice

CACHE_WRITE_RATE, CACHE_READ_RATE = 1.25, 0.1
# Some models cost several times more above 100,000 prompt tokens.
_MAX_PROMPT_BYTES = 90_000
# Tokens that the vendor adds to a prompt: role markers and schema instructions.
_EXPECTED_OVERHEAD_TOKENS, _MAX_OVERHEAD_TOKENS = 50, 1_000
# Reasoning tokens per request, by effort: (expected, maximum).
_REASONING_TOKENS = {
    "none": (0, 0),
    "minimal": (50, 1_000),
    "low": (300, 3_000),
    "medium": (1_500, 8_000),
    "": (500, 4_000),
}
_HIGH_EFFORT_REASONING_TOKENS = (5_000, 24_000)
_CONTEXT_LIMIT_HINT = "Lengthen the model's context and set `context` to match, or lower `effort` or `max_output`."
SCHEMA_INSTRUCTION = "\nReply with one JSON object and nothing else. Its schema: "
_log = getLogger(__name__)
_CODE_FENCE_PATTERN = re.compile(r"\s*(```\w*\s*)?")


@dataclass(frozen=True)
class ChatPrompt:
    instructions: str
    data: str
    """JSON."""
    schema: Mapping[str, Any]
    max_tokens: int
    """Includes reasoning tokens."""


@dataclass(frozen=True)
class Completion:
    text: str
    model: str
    usage: tuple[float, int] | None
    """Input and output token counts, with cached tokens weighted by price. None if the server reports no usage."""
    failure: Literal["refused", "cut_off"] | None = None
    message: str = ""
    reported_cost: float = 0
    """The cost in US dollars, if the server reports it."""
    cached_tokens: int = 0
    """Input tokens that were read from a cache and are exempt from the rate limit."""


class ChatClient(Protocol):
    @property
    def connection(self) -> ProviderConnection: ...

    @property
    def model(self) -> str: ...

    @property
    def effort(self) -> str:
        """The requested reasoning effort, or ''."""

    def connect(self) -> None:
        """Import the SDK and build its client. Sends no request."""

    def create_completion(self, prompt: ChatPrompt) -> Completion:
        """Send one request, with no retries. Raises `TransientError` or `FatalError`."""


class ChatTask[Q, A](Protocol):
    @property
    def instructions(self) -> str:
        """The system prompt. Terms and other user-supplied text belong in the payload."""

    @property
    def schema(self) -> Mapping[str, Any]:
        """The response schema. Strict mode requires a root object, all properties required and no additional ones."""

    @property
    def version_inputs(self) -> object:
        """Payload inputs other than the questions. They are hashed into the prompt version."""

    def partition_questions(self, questions: Sequence[Q]) -> list[list[int]]:
        """Group the indexes of `questions` into requests. The service bisects any request that is too long."""

    def build_payload(self, questions: Sequence[Q]) -> object:
        """Return the JSON-serializable payload for `questions`."""

    def estimate_output_tokens(self, questions: Sequence[Q]) -> int:
        """Return the expected response length in tokens. The request allows more than twice this value."""

    def parse_response(self, questions: Sequence[Q], reply: object) -> dict[int, A]:
        """Return the valid answers in the decoded `reply`, by question index.

        `reply` is unvalidated. A truncated response contains no partial string, but its last item may be incomplete.
        """


def compute_digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]


class ChatService[Q, A]:
    def __init__(self, chat: ChatClient, task: ChatTask[Q, A], price: ModelPrice) -> None:
        self.chat, self.task, self.price = chat, task, price
        self.model = chat.model
        schema = msgspec.json.encode(task.schema).decode()
        self._instructions = task.instructions + (
            "" if chat.connection.json_mode == "schema" else SCHEMA_INSTRUCTION + schema
        )
        self.prompt_version = compute_digest(self._instructions, task.schema, task.version_inputs, chat.effort)
        self._prompt_prefix = task.instructions + schema
        self._context_length, self._max_output = chat.connection.context_length, chat.connection.settings.max_output
        self._expected_reasoning_tokens, self._max_reasoning_tokens = _REASONING_TOKENS.get(
            chat.effort, _HIGH_EFFORT_REASONING_TOKENS
        )

    @property
    def rate_limit(self) -> RateLimit | None:
        return self.chat.connection.rate_limit

    def connect(self) -> None:
        self.chat.connect()

    def build_prompt(self, questions: Sequence[Q]) -> ChatPrompt:
        data = self._encode_payload(questions)
        max_tokens = 2 * self.task.estimate_output_tokens(questions) + 300 + self._max_reasoning_tokens
        return ChatPrompt(
            self._instructions, data, self.task.schema, max(1, min(max_tokens, self._compute_output_limit(data)))
        )

    def _encode_payload(self, questions: Sequence[Q]) -> str:
        return msgspec.json.encode(self.task.build_payload(questions)).decode()

    def estimate_prompt_tokens(self, questions: Sequence[Q]) -> int:
        """Return a conservative estimate of the prompt's token count."""
        return _estimate_tokens_conservatively(self._prompt_prefix + self._encode_payload(questions))

    def _compute_output_limit(self, data: str) -> int:
        """Return the maximum output tokens that `context` and `max_output` allow for the payload `data`."""
        remaining_tokens = (
            self._context_length - _estimate_tokens_conservatively(self._prompt_prefix + data)
            if self._context_length
            else sys.maxsize
        )
        return min(remaining_tokens, self._max_output or sys.maxsize)

    def partition_questions(self, questions: Sequence[Q]) -> list[list[int]]:
        return [
            part
            for request in self.task.partition_questions(questions)
            for part in self._split_request(request, questions)
        ]

    def _split_request(self, request: list[int], questions: Sequence[Q]) -> list[list[int]]:
        midpoint = len(request) // 2
        if not midpoint or self._is_within_limits([questions[index] for index in request]):
            return [request]
        return self._split_request(request[:midpoint], questions) + self._split_request(request[midpoint:], questions)

    def _is_within_limits(self, questions: Sequence[Q]) -> bool:
        data = self._encode_payload(questions)
        available_tokens = self._compute_output_limit(data)
        required_tokens = 2 * self.task.estimate_output_tokens(questions) + min(
            self._expected_reasoning_tokens, available_tokens // 2
        )
        return (
            estimate_max_tokens(self._prompt_prefix + data) < _MAX_PROMPT_BYTES and required_tokens <= available_tokens
        )

    def estimate_output_tokens(self, questions: Sequence[Q]) -> int:
        return self.task.estimate_output_tokens(questions)

    def estimate_total_tokens(self, questions: Sequence[Q]) -> TokenCounts:
        prompt, connection = self.build_prompt(questions), self.chat.connection
        input_tokens = estimate_tokens(self._prompt_prefix + prompt.data) - connection.cached_tokens.get(
            self.prompt_version, 0
        )
        return count_limited_tokens(
            connection.token_accounting,
            input_tokens=max(input_tokens, estimate_tokens(prompt.data)),
            output_tokens=min(
                self.estimate_output_tokens(questions) + self._expected_reasoning_tokens, prompt.max_tokens
            ),
            max_tokens=prompt.max_tokens,
        )

    def estimate_cost(self, questions: Sequence[Q]) -> float:
        input_tokens = (
            estimate_tokens(self._prompt_prefix + self._encode_payload(questions)) + _EXPECTED_OVERHEAD_TOKENS
        )
        return self._compute_cost(
            input_tokens, self.task.estimate_output_tokens(questions) + self._expected_reasoning_tokens
        )

    def estimate_max_cost(self, questions: Sequence[Q]) -> float:
        return self._compute_max_prompt_cost(self.build_prompt(questions)) * self.chat.connection.cost_overrun_factor

    def _compute_max_prompt_cost(self, prompt: ChatPrompt) -> float:
        input_tokens = estimate_max_tokens(self._prompt_prefix + prompt.data) + _MAX_OVERHEAD_TOKENS
        return self._compute_cost(input_tokens * CACHE_WRITE_RATE, prompt.max_tokens)

    def send_request(self, questions: Sequence[Q]) -> ProviderResponse[A]:
        prompt = self.build_prompt(questions)
        return request_execution.execute_request(
            self.model,
            len(questions),
            estimate_max_tokens(prompt.data),
            lambda: self._send_prompt(questions, prompt),
            _CONTEXT_LIMIT_HINT,
        )

    def _send_prompt(self, questions: Sequence[Q], prompt: ChatPrompt) -> ProviderResponse[A]:
        connection = self.chat.connection
        if (
            self._context_length
            and _estimate_tokens_conservatively(self._prompt_prefix + prompt.data)
            + self.task.estimate_output_tokens(questions)
            > self._context_length
        ):
            raise RequestTooLargeError(
                f"A request for {self.model} does not fit in its context of {self._context_length:,} tokens."
            )
        completion = self.chat.create_completion(prompt)
        connection.cached_tokens[self.prompt_version] = completion.cached_tokens
        if connection.settings.base_url and completion.usage and _is_prompt_truncated(prompt, completion.usage[0]):
            # The instructions may have been truncated, so even a well-formed answer is discarded.
            message = (
                f"{connection.provider_name} read only {completion.usage[0]:,.0f} tokens of a prompt: set `context`."
            )
            completion = replace(completion, text="", failure="cut_off", message=message)
        reply = self.parse_completion(questions, completion)
        if completion.usage:
            reply.limited_tokens = count_limited_tokens(
                connection.token_accounting,
                input_tokens=round(completion.usage[0]),
                output_tokens=completion.usage[1],
                max_tokens=prompt.max_tokens,
            )
        if not reply.answers:
            _log.debug(
                "%s: nothing usable in %r", self.model, sanitize_message(completion.text, connection.redacted_values)
            )
        if reply.cost > (max_cost := self._compute_max_prompt_cost(prompt)) > 0:
            connection.cost_overrun_factor = max(connection.cost_overrun_factor, 2 * reply.cost / max_cost)
        return reply

    def parse_completion(self, questions: Sequence[Q], completion: Completion) -> ProviderResponse[A]:
        if completion.usage:
            cost = max(self._compute_cost(*completion.usage), completion.reported_cost)
        else:
            cost = completion.reported_cost or self.estimate_max_cost(
                questions
            )  # The reasoning token count is unknown.
        reply = None if completion.failure == "refused" else _decode_partial_json(completion, self.task.schema)
        answers = {} if reply is None else self.task.parse_response(questions, reply)
        return ProviderResponse(
            answers, completion.model or self.model, cost, completion.failure, message=completion.message
        )

    def _compute_cost(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.price.input + output_tokens * self.price.output) / MILLION


def _estimate_tokens_conservatively(text: str) -> int:
    """Estimate the token count of `text` for a small model, whose tokenizer splits most non-ASCII characters."""
    ascii_length = len(text.encode("ascii", "ignore"))
    return round(ascii_length / 3 + (estimate_max_tokens(text) - ascii_length) / 1.5) + _EXPECTED_OVERHEAD_TOKENS


def _is_prompt_truncated(prompt: ChatPrompt, input_tokens: float) -> bool:
    """Return whether `input_tokens` is implausibly low for `prompt`, or equals a context length that it exceeds."""
    text = prompt.instructions + prompt.data
    equals_context_length = any(0 <= size - input_tokens <= 1 for size in (2_048, 4_096, 8_192, 16_384))
    return input_tokens >= 1_000 and (
        input_tokens < len(text) / 6 or (equals_context_length and input_tokens < _estimate_tokens_conservatively(text))
    )


def _decode_partial_json(completion: Completion, schema: Mapping[str, Any]) -> object:
    """Decode the complete part of the JSON text.

    Servers that do not enforce schemas may precede it with reasoning text that contains draft JSON.
    """
    text = completion.text.lstrip()
    if not text.startswith("{"):
        text = text.rpartition("</think>")[2]
        keys = "|".join(map(re.escape, schema["properties"]))
        start = max((match.start() for match in re.finditer(rf'\{{\s*"(?:{keys})"', text)), default=len(text))
        # Some servers omit the opening tag, so any text before a truncated response may be incomplete reasoning.
        if "<think>" in text[:start] or (completion.failure and not _CODE_FENCE_PATTERN.fullmatch(text[:start])):
            return None
        text = text[start:]
    try:
        return jiter.from_json(text.encode(), partial_mode=True)
    except ValueError:
        return None
