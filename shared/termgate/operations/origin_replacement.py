"""The changes that a retirement makes to one concept. They are idempotent."""

from collections.abc import Iterator

from msgspec.structs import replace

from termgate.gate.active_translations import get_active_translations
from termgate.gate.slot_transitions import is_slot_filled, reset_slot
from termgate.model import Concept, DecisionRecord, JsonRecord, Slot, TermForm


class SlotProgress(JsonRecord):
    tried: float = 0
    """`Slot.tried` before the retirement. A later value shows that the slot has had its attempt."""


class ConceptProgress(JsonRecord):
    """How far a retirement has got with one concept."""

    slots: dict[str, SlotProgress] = {}
    unanswered: list[str] = []
    """The languages for which a complete run had no answer."""


def is_prohibition(form: TermForm) -> bool:
    """Return whether a user forbade `form`. The gate cannot recreate that, and would otherwise accept the text."""
    return form.status == "forbidden" and form.is_approved


class OriginReplacement(JsonRecord):
    origin: str
    heir: str
    """The origin to which the retired origin's source terms and prohibitions are reassigned."""

    def _is_affected(self, form: TermForm) -> bool:
        return form.origin == self.origin and (self.heir != self.origin or not is_prohibition(form))

    def list_affected_languages(self, concept: Concept) -> list[str]:
        """Return the languages with a translation to remove or relabel."""
        return [language for language, slot in concept.slots.items() if any(map(self._is_affected, slot.forms))]

    def list_affected_terms(self, concept: Concept) -> list[str]:
        """Return the source terms to relabel. They are kept because lookups use them."""
        return [form.text for form in concept.terms if form.origin == self.origin != self.heir]

    def list_removable_forms(self, slot: Slot) -> list[TermForm]:
        return [form for form in slot.forms if form.origin == self.origin and not is_prohibition(form)]

    def _list_remaining_forms(self, slot: Slot) -> list[TermForm]:
        forms = [form for form in slot.forms if form.origin != self.origin or is_prohibition(form)]
        duplicate_texts = {form.text for form in forms if form.origin == self.heir and is_prohibition(form)}
        return [
            replace(form, origin=self.heir) if self._is_affected(form) else form
            for form in forms
            if not (self._is_affected(form) and form.text in duplicate_texts)
        ]

    def list_unreplaced_languages(self, concept: Concept) -> list[str]:
        """Return the languages in which a translation from the origin is active and has no replacement yet."""
        return [
            language
            for language in self.list_affected_languages(concept)
            if any(form.origin == self.origin for form in get_active_translations(concept, language).allowed_forms)
            and not is_slot_filled(
                replace(concept, slots={language: self._copy_slot_without_origin(concept.slots[language])}), language
            )
        ]

    def _copy_slot_without_origin(self, slot: Slot) -> Slot:
        return replace(slot, forms=self._list_remaining_forms(slot))

    def list_pending_languages(self, concept: Concept, progress: ConceptProgress | None) -> list[str]:
        """Return the unreplaced languages that the retirement has not attempted and that are not awaiting review."""
        slots, unanswered = (progress.slots, progress.unanswered) if progress else ({}, [])
        return [
            language
            for language in self.list_unreplaced_languages(concept)
            if (slot := concept.slots[language]).state in ("open", "accepted", "exhausted")
            and slot.tried == slots.get(language, slot).tried
            and language not in unanswered
        ]

    def update_progress(self, concept: Concept, progress: ConceptProgress | None) -> ConceptProgress:
        """Add the affected slots that `progress` lacks."""
        progress = progress or ConceptProgress()
        for language in self.list_affected_languages(concept):
            progress.slots.setdefault(language, SlotProgress(concept.slots[language].tried))
        return progress

    def open_slots(self, concept: Concept) -> Iterator[DecisionRecord]:
        """Open the unreplaced slots for the gate. Their translations stay active."""
        for language in self.list_unreplaced_languages(concept):
            slot = concept.slots[language]
            if slot.state == "exhausted":
                reset_slot(slot)
            if non_stale_forms := [form for form in self.list_removable_forms(slot) if not form.stale]:
                slot.forms = [replace(form, stale=True) if form in non_stale_forms else form for form in slot.forms]
                yield self._build_decision(language, non_stale_forms, "is retired: active until replaced")

    def remove_replaced_forms(
        self, concept: Concept, progress: ConceptProgress, *, drop: bool
    ) -> Iterator[DecisionRecord]:
        """Remove replaced translations and, with `drop`, those that the gate failed to replace."""
        concept.terms = [
            replace(form, origin=self.heir) if form.origin == self.origin else form for form in concept.terms
        ]
        unreplaced_languages = self.list_unreplaced_languages(concept)
        retained_languages = self.list_pending_languages(concept, progress) if drop else unreplaced_languages
        for language in self.list_affected_languages(concept):
            if language in retained_languages:
                continue
            slot = concept.slots[language]
            removable_forms, slot.forms = self.list_removable_forms(slot), self._list_remaining_forms(slot)
            if removable_forms:
                description = "dropped with no successor" if language in unreplaced_languages else "removed"
                yield self._build_decision(language, removable_forms, f"is retired: {description}")

    def _build_decision(self, language: str, forms: list[TermForm], description: str) -> DecisionRecord:
        return DecisionRecord(
            "retire", language, [form.text for form in forms], detail=f"the origin {self.origin} {description}"
        )
