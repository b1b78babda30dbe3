"""Routes a request to a fake vendor and builds the response from a `FakeModelBehavior`."""

import base64
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import numpy as np

from termgate.model import Role
from termgate.providers.base import PromptConcept
from termgate.providers.chat import SCHEMA_INSTRUCTION
from termgate.settings import ModelSettings, Settings
from tests.fakes import chat_responses, faults
from tests.fakes.batches import FakeBatchApi
from tests.fakes.faults import Fault
from tests.fakes.glossaries import FakeGlossaryApi
from tests.fakes.http_server import FakeHttpRequest, FakeHttpResponse, VendorCallRecord, serve_http
from tests.fakes.model_behavior import GENERATOR_A as GENERATOR_A
from tests.fakes.model_behavior import GENERATOR_B as GENERATOR_B
from tests.fakes.model_behavior import FakeModelBehavior

JUDGE, EMBEDDER = "claude-sonnet-5-6", "text-embedding-3-small"
KEY = "sk-fake-0123456789"
_TAGS = {"zh": "zh-Hans", "zh-TW": "zh-Hant", "ZH-HANS": "zh-Hans", "ZH-HANT": "zh-Hant"}


@dataclass
class _FaultRule:
    fault: Fault
    times: float
    after: int
    retry_after: float | None
    filters: dict[str, str]
    when: Callable[[VendorCallRecord], bool]


class FakeVendors:
    def __init__(self, behavior: FakeModelBehavior | None = None) -> None:
        self.behavior = behavior or FakeModelBehavior()
        self.url = ""
        self.log: list[VendorCallRecord] = []
        self.count_tokens: Callable[[str], int] = lambda text: len(text.encode()) // 4 + 1
        self.reasoning_tokens = 0
        """Added to the output of every chat request."""
        self.gate: Callable[[VendorCallRecord], float | None] = lambda call: None
        """Receives each synchronous call with its usage set. It may sleep, or return a Retry-After to throttle the
        call.
        """
        self.request_rate_limit: Callable[[VendorCallRecord], tuple[int, int] | None] = lambda call: None
        """Returns the (limit, remaining) requests per minute to report."""
        self.token_rate_limit: Callable[[VendorCallRecord], dict[str, int]] = lambda call: {}
        """The token limits a minute to report, keyed like `Call.count_limited_tokens`."""
        self.remaining_fraction: Callable[[VendorCallRecord], float] = lambda call: 0
        """The part of each token limit to report as remaining."""
        self.polls: int | None = None
        """If set, a batch finishes automatically after this many polls."""
        self.timeout_delay_seconds = 5.0
        self.batches = FakeBatchApi(self._handle_batch_item)
        self.glossaries = FakeGlossaryApi()
        self._fault_rules: list[_FaultRule] = []
        self._lock = threading.RLock()
        self._closing = threading.Event()

    @contextmanager
    def start_server(self) -> Iterator[FakeVendors]:
        with serve_http(self.handle_request) as self.url:
            try:
                yield self
            finally:
                self._closing.set()

    @property
    def environment(self) -> dict[str, str]:
        """Only these two AWS services are redirected, so moto can still mock the others."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "AWS_ENDPOINT_URL_TRANSLATE": self.url,
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url,
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "DEEPL_API_KEY"), KEY),
        }

    @property
    def deepl_settings(self) -> ModelSettings:
        return ModelSettings(provider="deepl", base_url=self.url, key_env="DEEPL_API_KEY")

    @staticmethod
    def build_settings(**roles: ModelSettings | None) -> Settings:
        """Return settings with a hosted model in every role not overridden in `roles`. None omits a role."""
        defaults: dict[Role, ModelSettings] = {
            "generator_a": ModelSettings(provider="openai", model=GENERATOR_A),
            "generator_b": ModelSettings(provider="anthropic", model=GENERATOR_B),
            "back_translator": ModelSettings(provider="amazon-translate"),
            "judge": ModelSettings(provider="anthropic", model=JUDGE),
            "embedder": ModelSettings(provider="openai", model=EMBEDDER),
        }
        return Settings(models={role: model for role in defaults if (model := roles.get(role, defaults[role]))})

    def inject_fault(
        self,
        fault: Fault,
        *,
        times: float = 1,
        after: int = 0,
        retry_after: float | None = None,
        when: Callable[[VendorCallRecord], bool] = lambda call: True,
        **filters: str,
    ) -> None:
        """Apply `fault` to `times` calls (`math.inf`: all) that match `vendor`, `model` or `task`, skipping `after`."""
        self._fault_rules.append(_FaultRule(fault, times, after, retry_after, filters, when))

    def clear_faults(self) -> None:
        self._fault_rules.clear()

    def finish_batches(self, *, completed_count: int | None = None) -> None:
        """Finish the running batches. With `completed_count`, each expires after that many requests."""
        with self._lock:
            for job in self.batches.jobs.values():
                self.batches.finish_job(job, completed_count)

    def filter_calls(self, **filters: object) -> list[VendorCallRecord]:
        return [call for call in self.log if all(getattr(call, name) == value for name, value in filters.items())]

    def handle_request(self, request: FakeHttpRequest) -> FakeHttpResponse:
        if self.glossaries.is_glossary_request(request):
            return self.glossaries.handle_request(request)
        call = _parse_call(request)
        return self._process_call(call, lambda fault: self._dispatch_call(call, request, fault))

    def _handle_batch_item(self, vendor: str, body: Any) -> FakeHttpResponse:
        call = _parse_chat_call(vendor, body)
        call.batched = True
        return self._process_call(call, lambda fault: self._handle_chat(call, fault))

    def _process_call(
        self, call: VendorCallRecord, answer: Callable[[str | None], FakeHttpResponse]
    ) -> FakeHttpResponse:
        rule = self._match_fault_rule(call)
        fault = rule.fault if rule else None
        if rule and rule.fault in faults.HTTP_ERROR_FAULTS:
            response = faults.build_error_response(call.vendor, rule.fault, KEY, rule.retry_after)
        else:
            response = answer(fault)
            if not call.batched and (retry_after := self.gate(call)) is not None:
                call.input_tokens = call.output_tokens = call.characters = 0
                response = faults.build_error_response(call.vendor, "throttle", retry_after=retry_after)
        call.status = response.status
        if not call.batched and call.task != "batch":
            token_rates = {
                name: (limit, int(limit * self.remaining_fraction(call)))
                for name, limit in self.token_rate_limit(call).items()
            }
            for limit_name, rate in {"requests": self.request_rate_limit(call), **token_rates}.items():
                response.headers |= _build_rate_limit_headers(call.vendor, limit_name, rate) if rate else {}
        self.log.append(call)
        if fault == "timeout":
            self._closing.wait(self.timeout_delay_seconds)
        return FakeHttpResponse(0) if fault == "dropped" else response

    def _match_fault_rule(self, call: VendorCallRecord) -> _FaultRule | None:
        with self._lock:
            for rule in self._fault_rules:
                if rule.times and all(getattr(call, k) == v for k, v in rule.filters.items()) and rule.when(call):
                    rule.after -= 1
                    if rule.after < 0:
                        rule.times -= 1
                        return rule
        return None

    def _dispatch_call(self, call: VendorCallRecord, request: FakeHttpRequest, fault: str | None) -> FakeHttpResponse:
        match call.task:
            case "batch":
                with self._lock:
                    return self.batches.handle_request(call.vendor, request, self.polls)
            case "translate":
                return self._handle_translation(call, fault)
            case "embed":
                return self._handle_embedding(call, fault)
        return self._handle_chat(call, fault)

    def _handle_chat(self, call: VendorCallRecord, fault: str | None) -> FakeHttpResponse:
        body = call.body
        instructions, data = _extract_prompt(body)
        reply, call.items = chat_responses.build_chat_response(
            self.behavior, call.model, instructions, json.loads(data), fault
        )
        text = json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
        text = {"refusal": "", "garbage": "Sorry, {what?", "cut_off": text[: len(text) // 2]}.get(fault or "", text)
        limit = body.get("max_completion_tokens") or body.get("max_tokens") or body["inferenceConfig"]["maxTokens"]
        while text and self.count_tokens(text) + self.reasoning_tokens > limit:
            text, fault = text[: len(text) * 9 // 10], "cut_off"
        call.prompt, call.reply = instructions + _extract_schema(body) + data, text
        call.input_tokens, call.max_tokens = self.count_tokens(call.prompt), limit
        call.output_tokens = min(self.count_tokens(text) + self.reasoning_tokens, limit)
        return FakeHttpResponse(200, _RESPONSE_BUILDERS[call.vendor](call, fault or ""))

    def _handle_translation(self, call: VendorCallRecord, fault: str | None) -> FakeHttpResponse:
        body, is_deepl = call.body, call.vendor == "deepl"
        texts = body["text"] if is_deepl else body["Text"].split("\n")
        names = ("source_lang", "target_lang") if is_deepl else ("SourceLanguageCode", "TargetLanguageCode")
        source, target = (_TAGS.get(body[name], body[name].lower()) for name in names)
        call.items, call.characters = len(texts), sum(map(len, texts)) if is_deepl else len(body["Text"])
        if target[:2] == self.behavior.source[:2]:
            translations = [self.behavior.back(text, source) for text in texts]
        else:
            translations = [self.behavior.generate(call.model, PromptConcept("", text), target) for text in texts]
        translations = (
            translations[1:] if fault == "missing" else [*translations, "extra"] if fault == "extra" else translations
        )
        if is_deepl:
            return FakeHttpResponse(200, {"translations": [{"text": text} for text in translations]})
        return FakeHttpResponse(
            200, {"TranslatedText": "\n".join(translations), **{name: body[name] for name in names}}
        )

    def _handle_embedding(self, call: VendorCallRecord, fault: str | None) -> FakeHttpResponse:
        body = call.body
        texts = body.get("input") or body.get("texts") or [body["inputText"]]
        dimensions = body.get("dimensions") or body.get("output_dimension")
        rows = {
            n: list(self.behavior.embed(text))[:dimensions] for n, text in enumerate(texts) if n or fault != "missing"
        }
        call.items, call.input_tokens = len(texts), sum(map(self.count_tokens, texts))
        if call.vendor == "bedrock":
            reply = {"embeddings": list(rows.values())} if "texts" in body else {"embedding": rows.get(0, [])}
            return FakeHttpResponse(200, reply, {"x-amzn-bedrock-input-token-count": str(call.input_tokens)})
        data = [
            {"index": n, "embedding": base64.b64encode(np.array(rows[n], "<f4").tobytes()).decode()}
            for n in reversed(rows)
        ]
        return FakeHttpResponse(200, {"data": data, "model": call.model, "usage": {"prompt_tokens": call.input_tokens}})


def _parse_call(request: FakeHttpRequest) -> VendorCallRecord:
    path, headers = request.path, request.headers
    vendor = "anthropic" if "anthropic-version" in headers else "openai"
    if "/batches" in path or "/files" in path:
        return VendorCallRecord(vendor, "batch", body=f"{request.method} {path}", headers=headers)
    body = json.loads(request.body)
    if "x-amz-target" in headers:
        call = VendorCallRecord("amazon-translate", "translate", "amazon-translate", body)
    elif path.endswith("/converse"):
        call = _parse_chat_call("bedrock", body | {"model": unquote(path.split("/")[2])})
    elif path.startswith("/model/"):
        call = VendorCallRecord("bedrock", "embed", unquote(path.split("/")[2]), body)
    elif path == "/v2/translate":
        call = VendorCallRecord("deepl", "translate", "deepl", body)
    elif path == "/v1/embeddings":
        call = VendorCallRecord("openai", "embed", body["model"], body)
    else:
        assert path in ("/v1/chat/completions", "/v1/messages"), path
        call = _parse_chat_call(vendor, body)
    call.headers = headers
    return call


def _build_rate_limit_headers(vendor: str, what: str, rate: tuple[int, int]) -> dict[str, str]:
    name = {"openai": "x-ratelimit-{part}-{what}", "anthropic": "anthropic-ratelimit-{what}-{part}"}.get(vendor)
    parts = zip(("limit", "remaining"), rate, strict=True)
    return {name.format(part=part, what=what): str(count) for part, count in parts} if name else {}


def _extract_prompt(body: Any) -> tuple[str, str]:
    """Return the task's instructions and the payload."""
    system, data = _extract_message_texts(body)
    return system.partition(SCHEMA_INSTRUCTION)[0], data


def _extract_message_texts(body: Any) -> list[str]:
    contents = (body.get("system") or body["messages"][0]["content"], body["messages"][-1]["content"])
    return [text if isinstance(text, str) else text[0]["text"] for text in contents]


def _extract_schema(body: Any) -> str:
    """Return the schema text, which is billed regardless of the field that contains it."""
    match body:
        case {"output_config": {"format": {"schema": schema}}} | {
            "response_format": {"json_schema": {"schema": schema}}
        }:
            return json.dumps(schema, separators=(",", ":"))
        case {"outputConfig": {"textFormat": {"structure": {"jsonSchema": {"schema": str(text)}}}}}:
            return text
    return _extract_message_texts(body)[0].partition(SCHEMA_INSTRUCTION)[2]


def _parse_chat_call(vendor: str, body: Any) -> VendorCallRecord:
    return VendorCallRecord(vendor, chat_responses.identify_task(_extract_prompt(body)[0]), body["model"], body)


def _build_openai_response(call: VendorCallRecord, fault: str) -> dict[str, Any]:
    message = {"content": None, "refusal": "I can't help."} if fault == "refusal" else {"content": call.reply}
    return {
        "id": "chatcmpl-fake",
        "object": "chat.completion",
        "model": call.model,
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if fault == "cut_off" else "stop"}],
        "usage": {"prompt_tokens": call.input_tokens, "completion_tokens": call.output_tokens},
    }


def _build_anthropic_response(call: VendorCallRecord, fault: str) -> dict[str, Any]:
    return {
        "id": "msg_fake",
        "type": "message",
        "role": "assistant",
        "model": call.model,
        "content": [{"type": "thinking", "thinking": "", "signature": ""}, {"type": "text", "text": call.reply}],
        "stop_reason": {"refusal": "refusal", "cut_off": "max_tokens"}.get(fault, "end_turn"),
        "usage": {"input_tokens": call.input_tokens, "output_tokens": call.output_tokens},
    }


def _build_bedrock_response(call: VendorCallRecord, fault: str) -> dict[str, Any]:
    content = [{"reasoningContent": {"reasoningText": {"text": "Hm."}}}, {"text": call.reply}]
    counts = {"inputTokens": call.input_tokens, "outputTokens": call.output_tokens}
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": {"refusal": "content_filtered", "cut_off": "max_tokens"}.get(fault, "end_turn"),
        "usage": counts | {"totalTokens": sum(counts.values())},
        "metrics": {"latencyMs": 1},
    }


_RESPONSE_BUILDERS = {
    "openai": _build_openai_response,
    "anthropic": _build_anthropic_response,
    "bedrock": _build_bedrock_response,
}
