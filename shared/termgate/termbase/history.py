"""The decision history of a term's accepted and rejected forms."""

from collections.abc import Sequence

import msgspec

from termgate.model import AuditFinding, DecisionRecord, Reason, Slot, TranslationUsage
from termgate.termbase.lookup import Translation, find_concepts, get_translation
from termgate.termbase.termbase import Termbase


class SlotHistory(msgspec.Struct):
    translation: Translation
    attempts: int
    reason: Reason | None
    rejected: list[str]
    linked: list[str]
    decisions: list[DecisionRecord]
    usage: list[TranslationUsage]
    findings: list[AuditFinding]


class ConceptExplanation(msgspec.Struct):
    concept: str
    term: str
    synonyms: list[str]
    definition: str
    edits: list[DecisionRecord]
    """Decisions about the concept itself, not about a slot."""
    languages: dict[str, SlotHistory]


def explain_term(termbase: Termbase, term: str, languages: Sequence[str] = ()) -> list[ConceptExplanation]:
    """Return one explanation for each concept that `term`, a source term or a concept id, identifies."""
    tags = [termbase.resolve_language(name) for name in languages] or termbase.glossary.languages
    explanations = []
    for concept in (
        find_concepts(termbase, [term])[term] or termbase.get_concepts([term[:200]] if term else []).values()
    ):
        decisions = sorted(termbase.list_decisions(concept), key=lambda decision: decision.when)
        slots = {}
        for tag in tags:
            slot, slot_decisions = concept.slots.get(tag) or Slot(), [d for d in decisions if d.language == tag]
            slots[tag] = SlotHistory(
                get_translation(concept, tag),
                slot.attempts,
                slot.reason,
                slot.rejected,
                slot.linked,
                slot_decisions,
                slot.usage,
                slot.findings,
            )
        edits = [decision for decision in decisions if not decision.language]
        explanations.append(
            ConceptExplanation(concept.id, concept.term, concept.names[1:], concept.definition, edits, slots)
        )
    return explanations
