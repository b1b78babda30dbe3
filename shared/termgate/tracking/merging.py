"""Three-way merge of two versions of a tracked concept."""

import msgspec
from msgspec.structs import replace

from termgate.formats.tracked.records import (
    TrackedConcept,
    TrackedSlot,
    build_tracked_slot,
    get_meaning,
    remove_empty_slots,
)
from termgate.model import SCALAR_FIELDS, Status, TermForm
from termgate.termbase.list_merge import merge_lists

DELETED = "(deleted)"
_EMPTY_SLOT = TrackedSlot()


class MergeConflict(msgspec.Struct):
    """A value that users changed differently on both sides."""

    concept: str
    term: str
    field: str
    """`concept` for a deletion against an edit, otherwise as in `ChangeProposal.field`."""
    kept: str
    discarded: str
    language: str = ""
    status: Status = "preferred"
    """The status of `discarded`, if it is a term or translation."""

    def format_message(self, kept_side: str, discarded_side: str) -> str:
        status = "" if self.status == "preferred" else f" ({self.status})"
        return (
            f"{self.term}, {self.language or self.field}: {self.kept or '(empty)'} in {kept_side}, "
            f"{self.discarded or '(empty)'}{status} in {discarded_side}"
        )


def merge_concept(
    base: TrackedConcept | None, ours: TrackedConcept | None, theirs: TrackedConcept | None
) -> tuple[TrackedConcept | None, list[MergeConflict]]:
    """Apply the changes of both sides to `base`, where None is an absent concept. `ours` wins conflicts.

    A change to a machine translation never conflicts: it yields to a user's change, and otherwise to `ours`.
    """
    if theirs in (base, ours):
        return ours, []
    if ours == base:
        return theirs, []
    if ours and theirs:
        merger = _ConceptMerger(base or TrackedConcept(ours.id, []), ours, theirs)
        return merger.merge_fields(), merger.conflicts
    edited = ours or theirs
    if not edited or not base or get_manual_content(edited) == get_manual_content(base):
        return None, []
    kept, discarded = ("(edited)", DELETED) if ours else (DELETED, "(edited)")
    return ours, [MergeConflict(edited.id, edited.term, "concept", kept, discarded)]


def get_manual_content(record: TrackedConcept) -> TrackedConcept:
    """Return `record` without its machine translations."""
    slots = {tag: replace(slot, forms=_get_approved_forms(slot)) for tag, slot in record.slots.items()}
    return replace(record, slots=remove_empty_slots(slots))


def _get_approved_forms(slot: TrackedSlot) -> list[TermForm]:
    return [form for form in slot.forms if form.is_approved]


class _ConceptMerger:
    def __init__(self, base: TrackedConcept, ours: TrackedConcept, theirs: TrackedConcept) -> None:
        self.versions, self.ours, self.theirs = (base, ours, theirs), ours, theirs
        self.conflicts: list[MergeConflict] = []

    def merge_fields(self) -> TrackedConcept:
        base, ours, theirs = self.versions
        term_text = self._merge_value("term", base.term if base.terms else "", ours.term, theirs.term)
        is_their_term = term_text != ours.term or (term_text == theirs.term and base.terms[:1] == ours.terms[:1])
        synonyms = self._merge_forms("synonym", "", *(version.terms[1:] for version in self.versions))
        term = (theirs if is_their_term else ours).terms[0]
        result = TrackedConcept(ours.id, [term, *(synonym for synonym in synonyms if synonym.text != term.text)])
        for name in SCALAR_FIELDS:
            setattr(result, name, self._merge_value(name, *(getattr(version, name) for version in self.versions)))
        for name in ours.notes | theirs.notes:
            if text := self._merge_value(f"note {name}", *(version.notes.get(name, "") for version in self.versions)):
                result.notes[name] = text
        slots = {tag: self._merge_slot(tag, get_meaning(result)) for tag in ours.slots | theirs.slots}
        result.slots = remove_empty_slots(slots)
        return result

    def _merge_value[T: str | bool](self, field: str, base: T, ours: T, theirs: T) -> T:
        if ours == base:
            return theirs
        if theirs not in (base, ours):
            self.conflicts.append(MergeConflict(self.ours.id, self.ours.term, field, str(ours), str(theirs)))
        return ours

    def _merge_slot(self, tag: str, meaning: str) -> TrackedSlot:
        slots = [version.slots.get(tag, _EMPTY_SLOT) for version in self.versions]
        forms = self._merge_forms("form", tag, *map(_get_approved_forms, slots))
        base_forms, our_forms, their_forms = ([form for form in slot.forms if not form.is_approved] for slot in slots)
        side, machine_forms = (self.theirs, their_forms) if our_forms == base_forms else (self.ours, our_forms)
        if get_meaning(side) != meaning and machine_forms != base_forms:
            machine_forms = [replace(form, stale=True) for form in machine_forms]
        return build_tracked_slot(
            forms + machine_forms,
            merge_lists(*(slot.rejected for slot in slots)),
            merge_lists(*(slot.linked for slot in slots)),
        )

    def _merge_forms(
        self, field: str, language: str, base: list[TermForm], ours: list[TermForm], theirs: list[TermForm]
    ) -> list[TermForm]:
        """Merge as sets. Two new preferred forms, or two new statuses for one text, conflict."""
        our_additions = [form for form in ours if form not in base and form not in theirs]
        result = []
        for form in merge_lists(base, ours, theirs):
            competitors = (
                other
                for other in our_additions
                if form not in ours and (other.text == form.text or other.status == form.status == "preferred")
            )
            if (competitor := next(competitors, None)) is None:
                result.append(form)
            elif (competitor.text, competitor.status) != (form.text, form.status):
                self.conflicts.append(
                    MergeConflict(
                        self.ours.id, self.ours.term, field, competitor.text, form.text, language, form.status
                    )
                )
        return result
