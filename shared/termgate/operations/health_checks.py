"""Health checks that send one small live request to each role's model."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, cast, get_args

import msgspec
from msgspec.structs import replace

from termgate.errors import TermgateError
from termgate.evaluation.judge_prompt import PairwiseChoice, PairwiseJudgePrompt, PairwiseQuestion
from termgate.extraction.model_extraction import TermExtractionPrompt
from termgate.model import GeneratorResponse, Glossary, JudgeVerdict, Role
from termgate.providers.base import (
    PROBE_TERM,
    BackTranslationQuery,
    GenerationQuery,
    JudgeQuery,
    ModelService,
    PromptConcept,
    ProviderResponse,
    TransientError,
)
from termgate.providers.chat import ChatService
from termgate.providers.prices import MILLION
from termgate.providers.prompts.translate import SegmentQuery, SegmentResponse, SegmentTask
from termgate.providers.rate_limits import get_rate_limit
from termgate.providers.service_factory import LiveServiceFactory, is_same_model
from termgate.settings import ModelSettings, Settings

MIN_OUTPUT_TOKENS = 32
_MISSING_ROLE_WARNINGS = {
    "judge": "None is set, so every translation needs manual review.",
    "embedder": "None is set, so the judge is shown fewer similar concepts.",
}


class HealthCheckResult(msgspec.Struct):
    subject: str
    state: Literal["ok", "warning", "failed"]
    detail: str
    model: str = ""
    cost: float = 0


type RemoteCheck = Callable[[int | None], HealthCheckResult]
"""Runs `check_model` in a deployed function, with the given `max_tokens`."""


def list_configured_models(settings: Settings) -> dict[str, ModelSettings]:
    """Return every model in `settings`, keyed by its gate role or else by its settings table."""
    models: dict[str, ModelSettings] = dict(settings.models.items())
    if model := settings.discover.model:
        models["discover.model"] = model
    if judges := settings.compare:
        models |= {"compare.judge_a": judges.judge_a, "compare.judge_b": judges.judge_b}
    return models


def run_health_checks(
    settings: Settings,
    keys: Mapping[str, str],
    glossary: Glossary,
    budget: float,
    remote_checks: Mapping[str, Sequence[RemoteCheck]] | None = None,
) -> Iterator[HealthCheckResult]:
    """Replies are capped so that all the requests together cost at most `budget`.

    With `remote_checks`, by role, those send the requests and this process needs no credentials for the models.
    """
    models = list_configured_models(settings)
    # A project that only translates needs none of the gate's models.
    gate_roles = [] if list(models) == ["translator"] else [role for role in get_args(Role) if role != "translator"]
    settings_error = ""
    try:
        if gate_roles:
            LiveServiceFactory(settings, keys).validate_configuration(glossary, glossary.languages, keys=False)
    except TermgateError as error:
        settings_error = str(error)
    probes, error_messages = [], []
    for role in dict.fromkeys([*gate_roles, *models]):
        if role in _MISSING_ROLE_WARNINGS and role not in models:
            yield HealthCheckResult(role, "warning", _MISSING_ROLE_WARNINGS[role])
            continue
        try:
            for remote_check in [None] if remote_checks is None else remote_checks.get(role, []):
                probes.append(_ModelProbe(role, models.get(role), settings, keys, glossary, remote_check))
        except TermgateError as error:
            error_messages.append(str(error))
            yield HealthCheckResult(
                role, "failed", str(error), (model.model or model.provider) if (model := models.get(role)) else ""
            )
    if settings_error and settings_error not in error_messages:
        yield HealthCheckResult("settings", "failed", settings_error)
    get_model_name = LiveServiceFactory(settings, keys).get_model_name
    if get_model_name("judge") and any(
        is_same_model(get_model_name("judge"), get_model_name(role)) for role in ("generator_a", "generator_b")
    ):
        yield HealthCheckResult(
            "settings", "warning", "The judge is also a generator, and a model approves its own mistakes."
        )
    yield from _run_probes_within_budget(budget, probes)


def check_model(
    role: str, settings: Settings, keys: Mapping[str, str], glossary: Glossary, max_tokens: int | None
) -> HealthCheckResult:
    """Send one request to the model of `role`, a key of `list_configured_models`."""
    return _ModelProbe(role, list_configured_models(settings).get(role), settings, keys, glossary).send_probe(
        max_tokens
    )


def _run_probes_within_budget(budget: float, probes: Sequence[_ModelProbe]) -> Iterator[HealthCheckResult]:
    """Run `probes` in ascending order of cost, passing unspent `budget` to the remaining ones."""
    pending_probes = sorted(probes, key=lambda probe: probe.min_cost)
    while pending_probes:
        affordable_probes = list(pending_probes)
        while affordable_probes and sum(probe.min_cost for probe in affordable_probes) > budget:
            affordable_probes.pop()
        probe = pending_probes.pop(0)
        if not affordable_probes:
            detail = f"Not tried, since it costs about ${probe.min_cost:.4f}: raise --budget."
            yield HealthCheckResult(probe.role, "warning", detail, probe.service.model)
            continue
        remaining_budget, output_token_cost = (
            budget - sum(candidate.min_cost for candidate in affordable_probes),
            sum(candidate.output_token_cost for candidate in affordable_probes),
        )
        result = probe.send_probe(
            MIN_OUTPUT_TOKENS + int(remaining_budget / output_token_cost) if probe.output_token_cost else None
        )
        budget = max(0, budget - result.cost)
        yield result


class _ModelProbe:
    def __init__(
        self,
        role: str,
        model: ModelSettings | None,
        settings: Settings,
        keys: Mapping[str, str],
        glossary: Glossary,
        remote_check: RemoteCheck | None = None,
    ) -> None:
        self.role, self.settings, self.keys, self.remote_check = role, settings, keys, remote_check
        target = next(iter(glossary.languages), "de" if glossary.source.startswith("en") else "en")
        self.glossary, subject = Glossary(glossary.name, glossary.source, [target]), PromptConcept("1", PROBE_TERM)
        self.question: object = {
            "back_translator": BackTranslationQuery(PROBE_TERM, target),
            "judge": JudgeQuery(subject, target, PROBE_TERM),
            "embedder": PROBE_TERM,
            "translator": SegmentQuery(PROBE_TERM, target),
            "discover": f"The {PROBE_TERM} is a network of networks.",
            "compare": PairwiseQuestion(subject, target, PROBE_TERM, "WWW"),
        }.get(role.partition(".")[0], GenerationQuery(subject, target))
        self.service = self._create_service(model)
        assert model is not None, "no service is built without one"
        self.model = model
        LiveServiceFactory(settings, keys).validate_model(model, keys=remote_check is None)
        self.min_cost, self.output_token_cost = self.service.estimate_max_cost([self.question]), 0.0
        if isinstance(chat := self.service, ChatService):
            self.output_token_cost = chat.price.output / MILLION
            self.min_cost = (
                chat.estimate_prompt_tokens([self.question]) * chat.price.input / MILLION
                + MIN_OUTPUT_TOKENS * self.output_token_cost
            )

    def _create_service(self, model: ModelSettings | None) -> ModelService[Any, Any]:
        role = cast(Role, self.role)
        providers = LiveServiceFactory(replace(self.settings, models={role: model} if model else {}), self.keys)
        service: ModelService[Any, Any] | None
        match self.role.partition(".")[0]:
            case "discover" if model:
                service = providers.create_chat_service(model, TermExtractionPrompt(self.glossary))
            case "compare" if model:
                service = providers.create_chat_service(model, PairwiseJudgePrompt(self.glossary))
            case "translator" if model:
                service = providers.create_chat_service(model, SegmentTask(self.glossary))
            case "back_translator":
                service = providers.create_back_translator(self.glossary)
            case "judge":
                service = providers.create_judge(self.glossary)
            case "embedder":
                service = providers.create_embedder()
            case _:
                service = providers.create_generator(role, self.glossary)
        assert service is not None, "only a role that is set is tried"
        return service

    def send_probe(self, max_output_tokens: int | None) -> HealthCheckResult:
        if self.remote_check:
            return self.remote_check(max_output_tokens)
        service, is_limited = self.service, False
        if (
            max_output_tokens
            and isinstance(service, ChatService)
            and (is_limited := max_output_tokens < service.build_prompt([self.question]).max_tokens)
        ):
            service = self._create_service(replace(self.model, max_output=max_output_tokens))
        start_time = time.monotonic()
        try:
            reply = service.send_request([self.question])
        except TermgateError as error:
            retry_hint = " The error may be transient: try again." if isinstance(error, TransientError) else ""
            return HealthCheckResult(self.role, "failed", f"{error}{retry_hint}", service.model)
        result = HealthCheckResult(self.role, "ok", "", service.model, reply.cost)
        if reply.answers:
            rate_limit = get_rate_limit(service)
            rate_limit_text = (
                f" It allows {rate_limit.requests:,} requests a minute." if rate_limit and rate_limit.requests else ""
            )
            result.detail = (
                f"{_describe_answer(reply.answers[0])} in {time.monotonic() - start_time:.1f} s.{rate_limit_text}"
            )
            answer_text = getattr(reply.answers[0], "text", reply.answers[0])
            if (
                isinstance(service, ChatService)
                and isinstance(answer_text, str)
                and f' {answer_text}"' in service.task.instructions
            ):
                result.state = "warning"
                result.detail += " That is the prompt's own example: choose a stronger model."
        elif is_limited and reply.failure == "cut_off" and not reply.message:
            result.state = "warning"
            result.detail = f"Its reply needs over {max_output_tokens} tokens: raise --budget to see it."
        else:
            result.state, result.detail = "failed", _describe_failure(reply)
        return result


def _describe_answer(answer: object) -> str:
    match answer:
        case bytes():
            return f"Gave a vector of {len(answer) // 2:,} dimensions"
        case JudgeVerdict():
            return f"Said {'yes' if answer.accept else 'no'}"
        case PairwiseChoice():
            return f"Chose {answer.pick}"
        case list():
            return f"Found {len(answer)} term{'s' * (len(answer) != 1)}"
        case SegmentResponse():
            return f"Answered {answer.text[:40]!r}"
        case GeneratorResponse():
            return "Called the term noise" if answer.noise else f"Answered {answer.text[:40]!r}"
    return f"Answered {str(answer)[:40]!r}"


def _describe_failure(reply: ProviderResponse[Any]) -> str:
    if reply.failure == "cut_off":
        return reply.message or "Its reply was cut off: lower `effort`, or raise `context` and `max_output`."
    if reply.failure == "refused":
        return f"It refused a harmless term. {reply.message}".strip()
    return "Its reply did not match the schema: try another `json_mode` or model. --verbose shows the reply."
