"""Slot counts by state for each language of a glossary."""

from collections import Counter

import msgspec

from termgate.gate.active_translations import get_active_translations
from termgate.model import Concept
from termgate.termbase.termbase import Termbase
from termgate.termbase.views import MaterializedView


class LanguageCoverage(msgspec.Struct):
    concepts: int = 0
    served: int = 0
    """Slots with an active form, in any state."""
    accepted: int = 0
    open: int = 0
    review: int = 0
    exhausted: int = 0
    closed: int = 0
    reopened: int = 0
    recovered: int = 0
    """Reopened, and accepted since."""
    reasons: dict[str, int] = {}
    """Counts of slots that are not accepted, by their last rejection reason."""


def build_coverage_view(termbase: Termbase) -> MaterializedView[str]:
    """Project each concept to one summary string. Most concepts share a summary, so they are counted together."""
    return MaterializedView(termbase, "coverage", str, _summarize_slots)


def _summarize_slots(concept: Concept) -> str:
    """Encode the slot states of `concept`. The common case, an accepted slot, is encoded as its language tag alone."""
    return " ".join(
        [
            language
            if slot.state == "accepted" and not slot.reopened
            else f"{language},{slot.state},{slot.reason or ''},{int(slot.reopened)},"
            f"{int(slot.state == 'accepted' or get_active_translations(concept, language).preferred is not None)}"
            for language, slot in concept.slots.items()
        ]
    )


def compute_coverage(view: MaterializedView[str], *, save: bool = True) -> dict[str, LanguageCoverage]:
    rows = view.load_rows(save=save)
    result = {language: LanguageCoverage(len(rows), open=len(rows)) for language in view.termbase.glossary.languages}
    counts: Counter[str] = Counter()
    for summary, count in Counter(rows.values()).items():
        for cell in summary.split():
            counts[cell] += count
    for cell, count in sorted(counts.items()):
        language, state, reason, reopened, has_form = (cell if "," in cell else f"{cell},accepted,,0,1").split(",")
        if (language_coverage := result.get(language)) is None:
            continue
        language_coverage.open -= count  # A slot that a concept does not have yet counts as open.
        setattr(language_coverage, state, getattr(language_coverage, state) + count)
        language_coverage.served += count * int(has_form)
        language_coverage.reopened += count * int(reopened)
        if state == "accepted":
            language_coverage.recovered += count * int(reopened)
        elif reason:
            language_coverage.reasons[reason] = language_coverage.reasons.get(reason, 0) + count
    return result
