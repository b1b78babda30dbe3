"""Reset selected failed slots so that they get three new attempts, for example after a model upgrade."""

from collections import Counter
from collections.abc import Collection, Sequence

import msgspec

from termgate.editing.slot_actions import reopen_slot
from termgate.errors import InputError
from termgate.model import Concept, DecisionRecord, Reason, Slot, State
from termgate.termbase import Termbase
from termgate.termbase.lookup import resolve_concept

DEFAULT_REASONS: tuple[Reason, ...] = ("disagreement", "back_translation", "judge", "malformed")
STATES: tuple[State, ...] = ("open", "exhausted", "closed", "review")


class ReopenReport(msgspec.Struct):
    dry_run: bool
    slots: int
    languages: dict[str, int]
    reasons: dict[str, int]
    """Slot counts by last failure reason; `review` counts the slots that were in review."""
    left: dict[str, int]
    """Counts, by the same keys, of the failed or in-review slots of these terms and languages that were not selected.
    """


def reopen_slots(
    termbase: Termbase,
    terms: Sequence[str] = (),
    *,
    reasons: Collection[Reason] = (),
    targets: Sequence[str] = (),
    models: Collection[str] = (),
    states: Collection[State] = (),
    dry_run: bool = False,
    actor: str,
) -> ReopenReport:
    """Reset the slots that match every filter. Active forms and rejections are retained.

    A slot in review is skipped unless `states` includes `review`. `models` matches the requested or responding models
    of a slot's last attempt.
    """
    tags = list(dict.fromkeys(termbase.resolve_language(name) for name in targets)) or termbase.glossary.languages

    def matches_filters(slot: Slot) -> bool:
        if not (slot.state in states if states else slot.state != "review"):
            return False
        if models and not _get_attempt_models(slot).intersection(models):
            return False
        if reasons:
            return slot.reason in reasons
        return slot.reason in DEFAULT_REASONS or (bool(states) and slot.state in ("review", "closed"))

    selected_slots: dict[str, list[tuple[str, str]]] = {}
    skipped_counts: Counter[str] = Counter()
    used_models: set[str] = set()
    for concept in [resolve_concept(termbase, term) for term in terms] or termbase:
        for language, slot in _get_unresolved_slots(concept, tags):
            used_models.update(_get_attempt_models(slot) if models else ())
            if matches_filters(slot):
                selected_slots.setdefault(concept.id, []).append((language, _get_reason_label(slot)))
            else:
                skipped_counts[_get_reason_label(slot)] += 1
    if used_models and not used_models.intersection(models):
        raise InputError(
            f"No such slot was last tried with {' or '.join(models)}. In use: {', '.join(sorted(used_models))}."
        )

    def update_concept(concept: Concept) -> list[DecisionRecord]:
        # Filter the stored slots again, in case of a concurrent write.
        slots = [(language, slot) for language, slot in _get_unresolved_slots(concept, tags) if matches_filters(slot)]
        selected_slots[concept.id] = [(language, _get_reason_label(slot)) for language, slot in slots]
        decisions = [DecisionRecord("reopen", language, reason=slot.reason) for language, slot in slots]
        for _, slot in slots:
            reopen_slot(slot)
        return decisions

    reopened_slots = [
        cell
        for key in (selected_slots if dry_run else termbase.edit_concepts(selected_slots, update_concept, actor=actor))
        for cell in set(selected_slots[key])
    ]
    by_language = Counter(language for language, _ in reopened_slots)
    return ReopenReport(
        dry_run,
        len(reopened_slots),
        {tag: by_language[tag] for tag in tags if by_language[tag]},
        dict(sorted(Counter(label for _, label in reopened_slots).items())),
        dict(sorted(skipped_counts.items())),
    )


def _get_unresolved_slots(concept: Concept, languages: Sequence[str]) -> list[tuple[str, Slot]]:
    return [
        (language, slot)
        for language, slot in concept.slots.items()
        if slot.state != "accepted" and (slot.state != "open" or slot.attempts) and language in languages
    ]


def _get_reason_label(slot: Slot) -> str:
    return "review" if slot.state == "review" else slot.reason or slot.state


def _get_attempt_models(slot: Slot) -> set[str]:
    uses = slot.evidence.models.values() if slot.evidence else ()
    return {name for use in uses for name in (use.asked, use.answered) if name}
