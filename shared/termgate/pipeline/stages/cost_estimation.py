"""Estimate a batch's cost before any response is known."""

from collections.abc import Sequence
from typing import NamedTuple

from termgate.model import Role, TranslationCandidate
from termgate.pipeline.stages.batch_state import SlotCase
from termgate.pipeline.stages.context import GENERATOR_ROLES, PipelineContext
from termgate.providers.base import BackTranslationQuery, BatchService, ModelService

SAMPLE_BATCH_COUNT = 20
"""A dry run prices this many batches and extrapolates per translation. Concept ids are hashes, so the sample is
unbiased.
"""
CANDIDATES_PER_SLOT = 1.25
"""If the generators disagree, both candidates are back-translated."""
JUDGE_QUESTIONS_PER_SLOT = {"strict": 1.15, "published": 0.15}


class BatchCostEstimate(NamedTuple):
    """The budget that a batch requires if it uses the providers' batch APIs."""

    total_cost: float
    judge_cost: float
    """At full price: a job reserves several times its cost, and requests that exceed the reservation are sent
    synchronously.
    """


def estimate_batch_api_cost(context: PipelineContext, cases: Sequence[SlotCase], policy: str) -> BatchCostEstimate:
    """Estimate the required budget. A job reserves its maximum cost until it ends; generator jobs run concurrently,
    before the judge's.
    """
    max_costs = estimate_cost_by_role(context, cases, policy, batch_api=True, use_max_cost=True)
    expected_costs = estimate_cost_by_role(context, cases, policy, batch_api=True)
    expected_costs["judge"] /= (
        context.judge_service.batch_price_factor if isinstance(context.judge_service, BatchService) else 1
    )
    return BatchCostEstimate(
        max(sum(max_costs[role] for role in GENERATOR_ROLES), sum(expected_costs.values())), expected_costs["judge"]
    )


def estimate_cost_by_role(
    context: PipelineContext,
    cases: Sequence[SlotCase],
    policy: str,
    *,
    batch_api: bool = False,
    use_max_cost: bool = False,
) -> dict[Role, float]:
    """Estimate costs with the source term as a placeholder for future candidates. With `use_max_cost`, jobs count at
    their maximum cost.
    """

    def estimate_service_cost[Q, A](
        service: ModelService[Q, A] | None, questions: Sequence[Q], *, allow_batch_api: bool = False
    ) -> float:
        if service is None or not questions:
            return 0.0
        requests = ([questions[index] for index in request] for request in service.partition_questions(questions))
        if batch_api and allow_batch_api and isinstance(service, BatchService):
            return (
                sum(map(service.estimate_max_cost if use_max_cost else service.estimate_cost, requests))
                * service.batch_price_factor
            )
        return sum(map(service.estimate_cost, requests))

    generating_cases = [case for case in cases if case.generates]
    generator_questions = [case.to_generator_question() for case in generating_cases]
    placeholder_pairs = [(case, TranslationCandidate(case.subject.term, "ab")) for case in generating_cases]
    existing_pairs = [
        (case, form) for case in cases if case.evidence for form in case.evidence.candidates if not form.verdict
    ]
    questions_per_slot = JUDGE_QUESTIONS_PER_SLOT[policy]
    judge_pairs = (
        existing_pairs
        + placeholder_pairs * int(questions_per_slot)
        + placeholder_pairs[: round(len(placeholder_pairs) * (questions_per_slot % 1))]
    )
    judge_questions = [case.to_judge_question(form) for case, form in judge_pairs]
    untranslated_pairs = [(case, form) for case in cases for form in case.get_incomplete_candidates("back")]
    back_questions = [
        BackTranslationQuery(form.text, case.language) for case, form in placeholder_pairs + untranslated_pairs
    ]
    costs = {
        role: estimate_service_cost(
            context.get_generator(role) if generator_questions else None, generator_questions, allow_batch_api=True
        )
        for role in GENERATOR_ROLES
    }
    costs["back_translator"] = estimate_service_cost(context.back_translator, back_questions) * (
        CANDIDATES_PER_SLOT if generating_cases else 1
    )
    costs["judge"] = estimate_service_cost(context.judge_service, judge_questions, allow_batch_api=True)
    costs["embedder"] = estimate_service_cost(context.embedder, [case.subject.term for case in generating_cases])
    return costs
