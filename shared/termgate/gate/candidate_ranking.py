"""Candidate ranking. The order never depends on which generator produced a candidate."""

from termgate.gate.usage_thresholds import MIN_STRING_COUNT
from termgate.model import TranslationCandidate

_RANKING_REASONS = (
    "the other is flawed",
    "the judge approved it",
    "the translators use it more",
    "the judge put it first",
    "the translators use it",
    "it was already active, or both generators gave it",
    "the other may mean another concept",
    "it has no warning from the local checks",
    "its back-translation is nearer to the source term",
    "it is shorter",
    "it is first in alphabetical order",
)


def compute_ranking_key(
    form: TranslationCandidate,
) -> tuple[bool, int, int, int, int, bool, bool, bool, float, int, str]:
    """Return a sort key that orders the best candidate first. Its elements correspond to `_RANKING_REASONS`."""
    verdict = form.verdict
    return (
        bool(form.flaw),
        1 if verdict is None else 0 if verdict.accept else 2,
        -form.strings if form.strings >= MIN_STRING_COUNT else 0,
        verdict.rank if verdict else 0,
        -form.strings,
        form.by in ("a", "b"),
        bool(form.rival or form.holder),
        bool(form.doubt),
        2.0 if form.distance is None else form.distance,
        len(form.text),
        form.text,
    )


def explain_ranking(preferred: TranslationCandidate, other: TranslationCandidate) -> str:
    """Return the reason that `preferred` ranks before `other`."""
    return next(
        reason
        for reason, preferred_value, other_value in zip(
            _RANKING_REASONS, compute_ranking_key(preferred), compute_ranking_key(other), strict=True
        )
        if preferred_value != other_value
    )
