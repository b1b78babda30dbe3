"""The part of a concept that the tracked file stores, in a canonical form so that equal records have equal bytes."""

import sys
from collections.abc import Container
from itertools import chain

import msgspec

from termgate.model import OVERRIDE, Concept, JsonRecord, Slot, TermForm, get_origin_rank
from termgate.termbase.index import compute_digest

STATUSES = ("preferred", "admitted", "forbidden")


class TrackedSlot(JsonRecord):
    forms: list[TermForm] = []
    rejected: list[str] = []
    linked: list[str] = []


class TrackedConcept(JsonRecord):
    id: str
    terms: list[TermForm]
    definition: str = ""
    category: str = ""
    do_not_translate: bool = False
    case_sensitive: bool = False
    notes: dict[str, str] = {}
    slots: dict[str, TrackedSlot] = {}
    """Non-empty slots only."""

    @property
    def term(self) -> str:
        return self.terms[0].text


class GlossarySnapshot(msgspec.Struct):
    source: str
    languages: list[str] = []
    records: dict[str, bytes] = {}
    """Encoded `TrackedConcept` records by id."""

    def get_concept(self, concept_id: str) -> TrackedConcept | None:
        return decode_record(data) if (data := self.records.get(concept_id)) else None


_EMPTY_SLOT = TrackedSlot()
_encode = msgspec.msgpack.Encoder(order="deterministic").encode
decode_record = msgspec.msgpack.Decoder(TrackedConcept).decode


def encode_record(record: TrackedConcept | None) -> bytes | None:
    if record is None:
        return None
    for form in chain(record.terms, *(slot.forms for slot in record.slots.values())):
        # msgspec omits a default string only if it is the same object.
        form.status, form.origin = sys.intern(form.status), sys.intern(form.origin)  # type: ignore[assignment]
    return _encode(record)


def compute_default_id(term: str) -> str:
    """Return the id of an entry with no `concept_id`. `import` and `concept add` derive the same id."""
    return compute_digest(term, size=6)


def get_meaning(record: TrackedConcept) -> str:
    """Return the term and definition, without the case and final period, which do not affect a translation."""
    return f"{record.term}\n{record.definition.rstrip('.')}".casefold()


def project_concept(concept: Concept | None, languages: Container[str]) -> TrackedConcept | None:
    """Return the record of `concept` in `languages`, or None if it is deleted or does not exist."""
    if concept is None or concept.deleted or not concept.terms:
        return None
    slots = {
        tag: project_slot(slot, concept.do_not_translate)
        for tag, slot in concept.slots.items()
        if (slot.forms or slot.rejected or slot.linked) and tag in languages
    }
    return TrackedConcept(
        concept.id,
        [TermForm(term.text, term.status, term.origin, notes=term.notes) for term in concept.terms],
        concept.definition,
        concept.category,
        concept.do_not_translate,
        concept.case_sensitive,
        concept.notes,
        slots,
    )


def project_slot(slot: Slot, do_not_translate: bool) -> TrackedSlot:
    result = build_tracked_slot(slot.forms, slot.rejected, slot.linked)
    if slot.state == "accepted" and not do_not_translate and has_only_admitted_override(result.forms):
        # The override is active because of the slot's state, which the file does not store.
        result.forms[0] = msgspec.structs.replace(result.forms[0], status="preferred")
    return result


def has_only_admitted_override(forms: list[TermForm]) -> bool:
    """Return whether the sorted `forms` have an admitted override and no preferred form."""
    return (
        bool(forms)
        and (forms[0].origin, forms[0].status) == (OVERRIDE, "admitted")
        and all(form.status != "preferred" for form in forms)
    )


def build_tracked_slot(forms: list[TermForm], rejected: list[str], linked: list[str]) -> TrackedSlot:
    """Sort `forms` by precedence, and omit the machine translations that an approved translation supersedes."""
    sorted_forms, rejected_texts = list(map(normalize_form, forms)), list(dict.fromkeys(rejected)) if rejected else []
    if len(sorted_forms) > 1:
        sorted_forms.sort(key=lambda form: (get_origin_rank(form.origin), STATUSES.index(form.status)))
        if supersedes_machine_forms(sorted_forms, rejected_texts):
            sorted_forms = [form for form in sorted_forms if form.is_approved or form.status == "forbidden"]
    return TrackedSlot(sorted_forms, rejected_texts, list(dict.fromkeys(linked)) if linked else [])


def supersedes_machine_forms(forms: list[TermForm], rejected: list[str]) -> bool:
    """Return whether `forms` has an approved preferred translation that nothing in the slot can deactivate."""
    has_restriction = bool(rejected) or any(form.status == "forbidden" for form in forms)
    return any(
        form.status == "preferred"
        and form.is_approved
        and not form.stale
        and (form.origin == OVERRIDE or not has_restriction)
        for form in forms
    )


def normalize_form(form: TermForm) -> TermForm:
    """Clear `checked` where it is only a cached audit result, which would change the file on every audit."""
    if form.checked and (form.stale or form.is_approved):
        return msgspec.structs.replace(form, checked=False)
    return form


def remove_empty_slots(slots: dict[str, TrackedSlot]) -> dict[str, TrackedSlot]:
    return {tag: slot for tag, slot in slots.items() if slot != _EMPTY_SLOT}


def build_concept(record: TrackedConcept) -> Concept:
    """Return a read-only concept that shares the lists of `record`."""
    slots = {
        tag: Slot("open" if has_only_admitted_override(slot.forms) else "accepted", slot.forms, rejected=slot.rejected)
        for tag, slot in record.slots.items()
    }
    flags = record.do_not_translate, record.case_sensitive
    return Concept(record.id, record.terms, record.definition, record.category, *flags, record.notes, slots)
