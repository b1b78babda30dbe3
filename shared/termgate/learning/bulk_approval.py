"""Bulk approval of clear existing translations, recorded as a user's decision."""

from bisect import insort
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from termgate.editing.corrections import SlotCorrection, apply_corrections
from termgate.gate.active_translations import get_active_translations
from termgate.languages.normalization import make_index_key
from termgate.model import Concept, TranslationUsage
from termgate.termbase import Termbase
from termgate.termbase.lookup import find_concepts, resolve_concept
from termgate.termbase.usage import DOUBT_DESCRIPTIONS, UsageExample, find_approval_obstacle, load_examples

_MAX_EXAMPLES = 3


class SlotUsageSummary(msgspec.Struct):
    id: str
    term: str
    language: str
    usage: list[TranslationUsage]
    reason: str = ""
    """Why the slot was not approved."""
    examples: list[UsageExample] = []
    """For a slot that was not approved, strings that use the term."""


class SharedTranslation(msgspec.Struct):
    language: str
    text: str
    terms: list[str]


class BulkApprovalResult(msgspec.Struct):
    approved: list[SlotUsageSummary] = []
    """Slots whose most frequent translation is now active."""
    waiting: list[SlotUsageSummary] = []
    """Slots that have usage and no active translation."""
    shared: list[SharedTranslation] = []
    """Newly approved translations that another concept has too."""


def approve_existing_translations(
    termbase: Termbase, terms: Sequence[str] = (), targets: Sequence[str] = (), *, actor: str, dry_run: bool = False
) -> BulkApprovalResult:
    """Approve the slots of `terms` in `targets`; empty means all. A manually chosen translation is never replaced."""
    tags = list(dict.fromkeys(map(termbase.resolve_language, targets))) or termbase.glossary.languages
    selected_ids = {resolve_concept(termbase, term).id for term in terms}
    concepts = [c for c in termbase if (c.id in selected_ids or not terms) and _has_usage(c)]
    concepts_by_name = find_concepts(termbase, (name for concept in concepts for name in concept.names))
    approval, approvable_slots, corrections = BulkApprovalResult(), [], []
    for concept in sorted(concepts, key=lambda concept: (-concept.uses, concept.term)):
        is_homograph = any(other.id != concept.id for name in concept.names for other in concepts_by_name[name])
        for tag in tags:
            if (slot := concept.slots.get(tag)) and slot.usage:
                reason = find_approval_obstacle(concept, tag, slot.usage)
                reason = reason or (DOUBT_DESCRIPTIONS["homograph"] if is_homograph else "")
                summary = SlotUsageSummary(concept.id, concept.term, tag, slot.usage, reason)
                if not reason:
                    approvable_slots.append(summary)
                    corrections.append(SlotCorrection(concept.id, tag, "accept", [slot.usage[0].text], slot.version))
                elif get_active_translations(concept, tag).preferred is None:
                    approval.waiting.append(summary)
    outcomes = apply_corrections(termbase, corrections, actor=actor, dry_run=dry_run)
    for summary, outcome in zip(approvable_slots, outcomes, strict=True):
        summary.reason = "" if outcome.result == "applied" else "the slot changed during the approval"
        (approval.waiting if summary.reason else approval.approved).append(summary)
    records = load_examples(termbase, (summary.id for summary in approval.waiting))
    for summary in approval.waiting:
        if record := records.get(summary.id):
            summary.examples = record.languages.get(summary.language, [])[:_MAX_EXAMPLES]
    approval.shared = list(_iter_shared_translations(termbase, approval.approved))
    return approval


def _has_usage(concept: Concept) -> bool:
    return any(slot.usage for slot in concept.slots.values())


def _iter_shared_translations(
    concepts: Iterable[Concept], approved: Sequence[SlotUsageSummary]
) -> Iterator[SharedTranslation]:
    new_texts = {(summary.language, summary.id): summary.usage[0].text for summary in approved}
    shared_by_key = {
        (language, make_index_key(text, language)): SharedTranslation(language, text, [])
        for (language, _), text in new_texts.items()
    }
    languages = {summary.language for summary in approved}
    for concept in concepts if approved else ():
        for language in languages:
            active_form = get_active_translations(concept, language).preferred
            text = new_texts.get((language, concept.id), active_form.text if active_form else "")
            if shared := shared_by_key.get((language, make_index_key(text, language))):
                insort(shared.terms, concept.term)
    return (shared for shared in shared_by_key.values() if len(shared.terms) > 1)
