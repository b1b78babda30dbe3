"""Summarizes one language's comparison as a winner and a non-statistical description."""

from typing import Literal

import msgspec

from termgate.evaluation.statistics import compute_sign_test

Winner = Literal["consensus", "rival", "even", "unknown"]

SIGNIFICANCE_LEVEL = 0.05


class OutcomeCounts(msgspec.Struct):
    """The outcomes of one language's sampled terms."""

    agreed: int
    ours: int
    theirs: int
    tied: int
    neither: int
    unjudged: int
    unfilled: int


class LanguageVerdict(msgspec.Struct):
    winner: Winner
    headline: str
    detail: str


def build_language_verdict(counts: OutcomeCounts, reference_name: str, language_count: int) -> LanguageVerdict:
    """Build the verdict. The winner is `unknown` unless it is the same for every outcome of the unjudged and unfilled
    terms.
    """

    def determine_winner(consensus_wins: int, reference_wins: int) -> Winner:
        # Bonferroni correction for the number of languages.
        if compute_sign_test(consensus_wins, reference_wins) >= SIGNIFICANCE_LEVEL / language_count:
            return "even"
        return "consensus" if consensus_wins > reference_wins else "rival"

    missing_count = counts.unjudged + counts.unfilled
    judged_count = counts.agreed + counts.ours + counts.theirs + counts.tied + counts.neither
    best_case, worst_case = (
        determine_winner(counts.ours + missing_count, counts.theirs),
        determine_winner(counts.ours, counts.theirs + missing_count),
    )
    overall_winner = best_case if best_case == worst_case and judged_count > missing_count else "unknown"
    # Even if one side had won every decided conflict, the sign test would not have been significant.
    is_underpowered = determine_winner(counts.ours + counts.theirs, 0) == "even"
    if judged_count > counts.agreed:
        even_headline = (
            "Too few conflicts were decided to name a winner." if is_underpowered else "Neither is clearly better."
        )
    elif missing_count:
        even_headline = f"No winner: they agree on {counts.agreed:,}, and {missing_count:,} could not be compared."
    else:
        even_headline = f"They agree on all {counts.agreed:,} sampled terms."
    headlines: dict[Winner, str] = {
        "consensus": "termgate's translations are better.",
        "rival": f"Those of {reference_name} are better.",
        "even": even_headline,
        "unknown": "Too much is missing to name a winner.",
    }
    parts = (
        (counts.agreed, "both give the same translation for {}"),
        (counts.ours, "the judges prefer termgate's for {}"),
        (counts.theirs, "the judges prefer the other for {}"),
        (counts.tied, "the judges disagree or have no preference for {}"),
        (counts.neither, "the judges reject both for {}, which need review"),
        (counts.unjudged, "the two differ, with no judgement, for {}"),
        (counts.unfilled, "termgate has no translation for {}"),
    )
    summary = "; ".join(text.format(f"{number:,}") for number, text in parts if number)
    detail = f"Of {judged_count + missing_count:,} sampled, {summary}."
    if (
        overall_winner == "even"
        and is_underpowered
        and (judged_count > counts.agreed or determine_winner(judged_count, 0) == "even")
    ):
        detail += " The sample is too small to show a difference: raise --sample, or compare more terms."
    return LanguageVerdict(overall_winner, headlines[overall_winner], detail)
