"""Restore translations when an edit gives a concept its previous meaning again."""

from msgspec.structs import replace

from termgate.gate.slot_transitions import has_meaning_changed
from termgate.model import Concept
from termgate.termbase import Termbase
from termgate.termbase.concept_history import iter_writes
from termgate.termbase.inverse_changes import revert_write


def restore_slots_of_previous_meaning(termbase: Termbase, concept: Concept) -> Concept:
    """If `concept` had its current meaning before, restore the slots that only changes of meaning have touched."""
    languages = set(concept.slots)
    for write in iter_writes(concept, termbase.iter_log_pages(concept)):
        if not has_meaning_changed(write.before, write.after):
            languages.difference_update(write.page.replaced.slots if write.page.replaced else ())
        elif not has_meaning_changed(write.before, concept):
            previous_slots = {tag: slot for tag, slot in write.before.slots.items() if tag in languages}
            break
    else:
        return concept

    def restore_slots(stored: Concept) -> None:
        if not has_meaning_changed(concept, stored):
            revert_write(stored, replace(concept, slots=concept.slots | previous_slots), concept, termbase.glossary)

    return termbase.edit_concepts([concept.id], restore_slots, verbatim=True).get(concept.id, concept)
