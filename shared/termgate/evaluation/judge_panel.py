"""Validates the two judges of a comparison and collects their votes."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from termgate.errors import InputError
from termgate.evaluation.comparison_report import ComparisonConflict, aggregate_votes, build_vote
from termgate.evaluation.judge_prompt import PairwiseChoice, PairwiseJudgePrompt, PairwiseQuestion
from termgate.model import Glossary
from termgate.pipeline.signals import run_interruptibly
from termgate.pipeline.stages import PipelineContext
from termgate.providers.base import ModelService, PromptConcept
from termgate.providers.dispatch.cached_requests import get_or_request_responses
from termgate.providers.dispatch.response_cache import build_cache_key
from termgate.providers.recordings.replay import RECORDED_MODEL_PREFIX
from termgate.providers.service_factory import LiveServiceFactory, is_same_model
from termgate.settings import FILE_NAME, Settings

PairJudge = ModelService[PairwiseQuestion, PairwiseChoice]
JudgePanel = dict[str, PairJudge]
"""Judges by settings name."""

JUDGE_NAMES = ("judge_a", "judge_b")


def create_judges(settings: Settings, glossary: Glossary, *, keys: bool) -> tuple[PairJudge, PairJudge]:
    if not settings.compare:
        raise InputError(
            f"No judges are set: add [compare.judge_a] and [compare.judge_b] to {FILE_NAME}, each with a `provider` "
            "and a `model`. Or pass --no-judges to measure agreement only."
        )
    compare_settings, providers = settings.compare, LiveServiceFactory(settings)
    first_judge, second_judge = (
        providers.create_chat_service(model, PairwiseJudgePrompt(glossary))
        for model in (compare_settings.judge_a, compare_settings.judge_b)
    )
    for model in (compare_settings.judge_a, compare_settings.judge_b):
        providers.validate_model(model, keys=keys)
    return first_judge, second_judge


def build_judge_panel(judges: tuple[PairJudge, PairJudge], gate_models: Mapping[str, str]) -> JudgePanel:
    """Validate that `judges` differ from each other and from `gate_models`, including the gate's judge, which selected
    the translations under evaluation.
    """
    if is_same_model(judges[0].model, judges[1].model):
        raise InputError(f"Both judges are {judges[0].model}: a win needs two models to agree, so name two.")
    for name, judge in zip(JUDGE_NAMES, judges, strict=True):
        for role, model in gate_models.items():
            if is_same_model(judge.model, model.removeprefix(RECORDED_MODEL_PREFIX)):
                raise InputError(
                    f"{judge.model} is the gate's {role}, so it would judge its own work: "
                    f"name another model in [compare.{name}]."
                )
    return dict(zip(JUDGE_NAMES, judges, strict=True))


def collect_votes(
    context: PipelineContext,
    run: str,
    panel: JudgePanel,
    conflicts: list[ComparisonConflict],
    subjects: Mapping[str, PromptConcept],
) -> None:
    """Set `votes` and `result` on each conflict. The two presentation orders are sent in separate requests."""

    def request_choices(name: str, swapped: bool) -> Sequence[PairwiseChoice | None]:
        role, requests = f"compare.{name}", []
        for conflict in conflicts:
            forms = (conflict.consensus, conflict.rival)
            a, b = forms if (conflict.first == "consensus") != swapped else reversed(forms)
            question = PairwiseQuestion(subjects[conflict.concept], conflict.language, a, b)
            # The translations are part of the cache key, so a comparison with another reference overwrites no cached
            # response.
            requests.append(
                (
                    build_cache_key(conflict.concept, f"{conflict.language} {a} | {b}", 0, role, panel[name], question),
                    question,
                )
            )
        dispatcher = context.create_dispatcher(run, f"swapped={swapped}")
        responses = get_or_request_responses(context.termbase, dispatcher, role, panel[name], requests, PairwiseChoice)
        return [responses[index].answer if index in responses else None for index in range(len(conflicts))]

    def request_all_choices() -> dict[tuple[str, bool], Sequence[PairwiseChoice | None]]:
        with ThreadPoolExecutor(2 * len(panel)) as pool:
            futures = {
                (name, swapped): pool.submit(request_choices, name, swapped)
                for name in panel
                for swapped in (False, True)
            }
        return {key: future.result() for key, future in futures.items()}

    choices = run_interruptibly(request_all_choices, context.limits.cancelled)
    for index, conflict in enumerate(conflicts):
        conflict.votes = [
            build_vote(judge.model, conflict.first, choices[name, False][index], choices[name, True][index])
            for name, judge in panel.items()
        ]
        conflict.result = aggregate_votes(conflict.votes)
