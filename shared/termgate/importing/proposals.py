"""Resolve proposals that an import queued for review. These mutate a concept inside `Termbase.edit_concepts`."""

from itertools import filterfalse

from msgspec.structs import replace

from termgate.errors import ConflictError
from termgate.gate.active_translations import get_active_translations
from termgate.importing.field_values import FLAGS, get_concept_field_values
from termgate.model import OVERRIDE, ChangeProposal, Concept, DecisionRecord, TermForm


def get_current_value(concept: Concept, proposal: ChangeProposal) -> str:
    """Return the current value of the field that `proposal` would change."""
    if proposal.field == "form":
        return form.text if (form := get_active_translations(concept, proposal.language).preferred) else ""
    value = get_concept_field_values(concept).get("term" if proposal.field == "synonym" else proposal.field, ("",))[0]
    return value or "no" * (proposal.field in FLAGS)


def decline_proposal(concept: Concept, proposal: ChangeProposal) -> DecisionRecord:
    if proposal not in concept.proposals:
        raise ConflictError("Someone else has settled this meanwhile.")
    concept.proposals = [other for other in concept.proposals if other != proposal]
    return _build_decision("decline", proposal)


def accept_proposal(concept: Concept, proposal: ChangeProposal) -> DecisionRecord:
    """Apply `proposal`, storing a form as an override, and decline competing proposals for the same field."""
    decline_proposal(concept, proposal)
    if proposal.field == "form":
        upsert_form(concept, proposal.language, TermForm(proposal.text, proposal.status, OVERRIDE), displace=True)
    else:
        set_concept_field(concept, proposal.field, TermForm(proposal.text, proposal.status, OVERRIDE))
    if proposal.status == "preferred":
        field_key = proposal.field, proposal.language, proposal.status
        concept.proposals = [p for p in concept.proposals if (p.field, p.language, p.status) != field_key]
    return _build_decision("override" if proposal.field == "form" else "edit", proposal)


def _build_decision(action: str, proposal: ChangeProposal) -> DecisionRecord:
    origin = f"proposed by {proposal.who or 'someone'} in {proposal.file or 'an import'}"
    if proposal.field == "form":
        return DecisionRecord(action, proposal.language, [proposal.text], detail=f"{proposal.status}, {origin}")
    return DecisionRecord(action, detail=f"{proposal.field.replace('_', ' ')} “{proposal.text}”, {origin}")


def upsert_form(concept: Concept, language: str, form: TermForm, *, displace: bool) -> None:
    """Store `form`, replacing the preferred form of its origin. `displace` also removes what would keep it inactive."""

    def is_replaced(other: TermForm) -> bool:
        if other.text == form.text:
            contradicts = other.status != form.status or (other.origin, form.status) == (OVERRIDE, "forbidden")
            return other.origin == form.origin or (displace and other.is_approved and contradicts)
        takes_precedence = other.origin == form.origin or (displace and other.origin == OVERRIDE)
        return other.status == form.status == "preferred" and takes_precedence

    slot = concept.slots[language]
    notes = {name: text for other in slot.forms if other.text == form.text for name, text in other.notes.items()}
    form, retained_forms = replace(form, notes=notes | form.notes), list(filterfalse(is_replaced, slot.forms))
    # Among forms of equal rank the first is active, so the newest goes first.
    slot.forms = [form, *retained_forms] if displace and form.status == "preferred" else [*retained_forms, form]
    if displace and form.status != "forbidden":
        slot.rejected = [text for text in slot.rejected if text != form.text]


def set_concept_field(concept: Concept, field: str, value: TermForm) -> None:
    """Set `field`, named as in `Proposal.field`, to `value`."""
    if field == "term":
        other_terms = (form for form in concept.terms[1:] if form.text != value.text)
        concept.terms = [replace(concept.terms[0], text=value.text), *other_terms]
    elif field == "synonym":
        is_primary = value.text == concept.term
        status = "forbidden" if value.status == "forbidden" else "preferred" if is_primary else "admitted"
        terms = {form.text: form for form in concept.terms}
        concept.terms = list((terms | {value.text: replace(terms.get(value.text, value), status=status)}).values())
    elif field.startswith("note "):
        concept.notes = concept.notes | {field.removeprefix("note "): value.text}
    else:
        setattr(concept, field, value.text == "yes" if field in FLAGS else value.text)
