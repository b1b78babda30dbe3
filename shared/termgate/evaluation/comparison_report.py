"""Result types and aggregation for `compare`."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import msgspec

from termgate.evaluation.judge_prompt import PairwiseChoice
from termgate.evaluation.language_verdicts import SIGNIFICANCE_LEVEL, LanguageVerdict, OutcomeCounts
from termgate.evaluation.statistics import Proportion, compute_sign_test, estimate_proportion
from termgate.model import DistanceThresholds, JudgeVerdict, RunOutcome

ComparisonSide = Literal["consensus", "rival"]
ConflictResult = Literal["consensus", "rival", "tie", "neither", "unjudged"]
SlotOutcome = Literal["same", "synonym", "conflict", "dropped", "waiting", "unanswered"]
"""The outcome of a sampled slot. `synonym`: one side's preferred translation is admitted by the other."""


class JudgeVote(msgspec.Struct):
    """One judge's vote on one conflict, which is presented twice: in the seeded order and swapped."""

    judge: str
    choices: tuple[PairwiseChoice | None, PairwiseChoice | None]
    prefers: ConflictResult
    """A side only if the judge picked it in both orders."""


class ComparisonConflict(msgspec.Struct):
    concept: str
    term: str
    definition: str
    language: str
    consensus: str
    rival: str
    first: ComparisonSide
    """The side presented as A in the seeded order."""
    votes: list[JudgeVote] = []
    result: ConflictResult = "unjudged"
    """A win or `neither` requires both judges to agree."""
    recorded: dict[ComparisonSide, JudgeVerdict] = {}
    """With a recording and no judges: the gate judge's verdict on each translation. It does not affect `result`."""


class UnfilledSlot(msgspec.Struct):
    """A sampled slot for which the gate accepted no translation."""

    term: str
    language: str
    rival: str
    fate: SlotOutcome
    reason: str = ""


class ComparisonScore(msgspec.Struct):
    slots: dict[SlotOutcome, int]
    rival_coverage: Proportion
    """An exact proportion of all concepts in the glossary or the reference."""
    consensus_coverage: Proportion
    """The proportion of answered sampled slots that one gate pass filled."""
    stored_consensus: int
    """The number of glossary slots that currently have a consensus translation, for comparison with the reference
    count.
    """
    agreement: Proportion
    """A proportion of the sampled slots that both sides fill."""
    results: dict[ConflictResult, int]
    consensus_wins: Proportion
    """A proportion of the conflicts that either side won."""
    sign_test: float | None

    @property
    def outcome_counts(self) -> OutcomeCounts:
        results, unfilled = self.results, sum(self.slots.values()) - self.agreement.of
        judged = results["consensus"], results["rival"], results["tie"], results["neither"]
        return OutcomeCounts(self.agreement.count, *judged, results["unjudged"], unfilled)


class PositionBias(msgspec.Struct):
    """A judge's position bias.

    Each conflict is presented in both orders, so an unbiased judge picks A as often as B.
    """

    judge: str
    conflicts: int
    prefers: dict[ConflictResult, int]
    leans_first: int
    leans_second: int
    first: Proportion
    """Among conflicts with a position preference, the proportion that preferred A."""
    sign_test: float | None

    @property
    def is_significant(self) -> bool:
        return self.sign_test is not None and self.sign_test < SIGNIFICANCE_LEVEL


class ComparisonSignature(msgspec.Struct):
    """All parameters that the results depend on, other than the terms."""

    termgate: str
    unicode: str
    policy: str
    batch_size: int
    models: dict[str, str]
    prompts: dict[str, str]
    thresholds: dict[str, DistanceThresholds | None]
    sample: int
    seed: int


class ComparisonReport(msgspec.Struct):
    rival: str
    source: str
    outcome: RunOutcome
    message: str
    verdicts: dict[str, LanguageVerdict]
    """By language. There is no overall verdict, because aggregation would hide a loss in one language."""
    total: ComparisonScore
    languages: dict[str, ComparisonScore]
    judges: list[PositionBias]
    recorded: dict[str, int]
    """Conflicts by which of the two forms the recorded verdicts accept."""
    conflicts: list[ComparisonConflict]
    unfilled: list[UnfilledSlot]
    cost: float
    signature: ComparisonSignature
    remarks: list[str]


def build_vote(
    judge: str, first: ComparisonSide, seeded_choice: PairwiseChoice | None, swapped_choice: PairwiseChoice | None
) -> JudgeVote:
    if seeded_choice is None or swapped_choice is None:
        return JudgeVote(judge, (seeded_choice, swapped_choice), "unjudged")
    second: ComparisonSide = "rival" if first == "consensus" else "consensus"
    sides: dict[tuple[str, str], ConflictResult] = {("A", "B"): first, ("B", "A"): second, ("neither",) * 2: "neither"}
    return JudgeVote(
        judge, (seeded_choice, swapped_choice), sides.get((seeded_choice.pick, swapped_choice.pick), "tie")
    )


def aggregate_votes(votes: Sequence[JudgeVote]) -> ConflictResult:
    preferences = {vote.prefers for vote in votes}
    if not preferences or "unjudged" in preferences:
        return "unjudged"
    return preferences.pop() if len(preferences) == 1 else "tie"


def compute_comparison_score(
    outcome_counts: Counter[SlotOutcome],
    conflicts: Sequence[ComparisonConflict],
    reference_count: int,
    consensus_count: int,
    slot_count: int,
) -> ComparisonScore:
    agreed_count = outcome_counts["same"] + outcome_counts["synonym"]
    filled_count = agreed_count + outcome_counts["conflict"]
    results = _count_results([conflict.result for conflict in conflicts])
    consensus_wins, reference_wins = results["consensus"], results["rival"]
    all_outcomes: tuple[SlotOutcome, ...] = ("same", "synonym", "conflict", "dropped", "waiting", "unanswered")
    coverage = reference_count / slot_count
    return ComparisonScore(
        slots={outcome: outcome_counts[outcome] for outcome in all_outcomes},
        rival_coverage=Proportion(reference_count, slot_count, coverage, coverage, coverage),
        consensus_coverage=estimate_proportion(filled_count, outcome_counts.total() - outcome_counts["unanswered"]),
        stored_consensus=consensus_count,
        agreement=estimate_proportion(agreed_count, filled_count),
        results=results,
        consensus_wins=estimate_proportion(consensus_wins, consensus_wins + reference_wins),
        sign_test=compute_sign_test(consensus_wins, reference_wins) if consensus_wins + reference_wins else None,
    )


def measure_position_bias(judge: str, conflicts: Sequence[ComparisonConflict]) -> PositionBias:
    votes = [v for conflict in conflicts for v in conflict.votes if v.judge == judge and v.prefers != "unjudged"]
    position_scores = [sum((c.pick == "A") - (c.pick == "B") for c in vote.choices if c) for vote in votes]
    first_count, second_count = (
        sum(position_score > 0 for position_score in position_scores),
        sum(position_score < 0 for position_score in position_scores),
    )
    p_value = compute_sign_test(first_count, second_count) if first_count + second_count else None
    return PositionBias(
        judge,
        len(votes),
        _count_results([v.prefers for v in votes]),
        first_count,
        second_count,
        estimate_proportion(first_count, first_count + second_count),
        p_value,
    )


def count_recorded_verdicts(conflicts: Sequence[ComparisonConflict]) -> dict[str, int]:
    if not any(conflict.recorded for conflict in conflicts):
        return {}
    names = {
        (True, True): "both",
        (True, False): "consensus_only",
        (False, True): "rival_only",
        (False, False): "neither",
    }
    counts = dict.fromkeys([*names.values(), "missing"], 0)
    for conflict in conflicts:
        consensus_verdict, reference_verdict = conflict.recorded.get("consensus"), conflict.recorded.get("rival")
        counts[
            names[consensus_verdict.accept, reference_verdict.accept]
            if consensus_verdict and reference_verdict
            else "missing"
        ] += 1
    return counts


def _count_results(results: list[ConflictResult]) -> dict[ConflictResult, int]:
    all_results: tuple[ConflictResult, ...] = ("consensus", "tie", "rival", "neither", "unjudged")
    return {name: results.count(name) for name in all_results}
