"""Describe an import's changes to a concept, for the decision log and the report."""

from termgate.importing.field_values import get_concept_field_values
from termgate.model import Concept, DecisionRecord, Slot
from termgate.termbase.termbase import EVERY_LANGUAGE

IMPORT_ACTION = "import"


def build_import_decisions(before: Concept | None, concept: Concept) -> list[DecisionRecord]:
    """Return the decisions that describe the change from `before`.

    For a new concept, record only forms and definition.
    """
    if before is None:
        decisions = [DecisionRecord(IMPORT_ACTION, detail="definition added")] if concept.definition else []
        if any(slot.forms for slot in concept.slots.values()):
            decisions.append(DecisionRecord(IMPORT_ACTION, EVERY_LANGUAGE))
    else:
        decisions = (
            [DecisionRecord(IMPORT_ACTION, detail=detail)]
            if (detail := _describe_field_changes(before, concept))
            else []
        )
        slots = ((tag, before.slots.get(tag) or Slot(), slot) for tag, slot in concept.slots.items())
        decisions += [
            _build_slot_decision(tag, old, new)
            for tag, old, new in slots
            if (old.forms, old.rejected) != (new.forms, new.rejected)
        ]
    for proposal in concept.proposals:
        if before is None or proposal not in before.proposals:
            field_prefix = "" if proposal.language else f"{proposal.field} "
            decisions.append(
                DecisionRecord(
                    "propose",
                    proposal.language,
                    detail=f"{field_prefix}{proposal.text[:200]!r} is pending, as a {proposal.why}",
                )
            )
    return decisions


def _describe_field_changes(before: Concept, concept: Concept) -> str:
    old_values, details = get_concept_field_values(before), []
    for field_key, (value, _) in get_concept_field_values(concept).items():
        old_value, name = old_values.get(field_key, ("",))[0], field_key.replace("_", "-").replace("\n", ": ")
        if old_value == value or field_key == f"synonym {concept.term}" not in old_values:
            continue
        if field_key.startswith("synonym ") and "\n" not in field_key:
            details.append(f"{'admitted' if value == 'allowed' else value} term {field_key[8:]!r}")
        else:
            details.append(
                f"{name} {old_value!r} is now {value or 'no'!r}"
                if old_value
                else f"{name} {'on' if value == 'yes' else 'added'}"
            )
    details += (f"replaces term {name!r}" for name in before.names[1:] if name not in [f.text for f in concept.terms])
    return "; ".join(details)


def _build_slot_decision(language: str, old_slot: Slot, slot: Slot) -> DecisionRecord:
    old_form_keys = {(form.text, form.status, form.origin) for form in old_slot.forms}
    added_forms = [form for form in slot.forms if (form.text, form.status, form.origin) not in old_form_keys]
    unapproved_texts, texts = {f.text for f in old_slot.forms if not f.is_approved}, {form.text for form in slot.forms}
    details = [
        f"{'replaces' if added_forms else 'removes'} {form.text!r}" for form in old_slot.forms if form.text not in texts
    ]
    details += [f"{form.text!r} is {form.status}" for form in added_forms if form.status != "preferred"]
    details += [
        f"{f.text!r} is approved"
        for f in added_forms
        if f.is_approved and f.status != "forbidden" and f.text in unapproved_texts
    ]
    details += [f"{text!r} is rejected" for text in slot.rejected if text not in old_slot.rejected]
    return DecisionRecord(
        IMPORT_ACTION,
        language,
        [form.text for form in added_forms],
        detail="; ".join(details) or "notes" * (not added_forms),
    )


def format_decisions(decisions: list[DecisionRecord]) -> str:
    def format_decision(decision: DecisionRecord) -> str:
        forms = ", ".join(map(repr, decision.forms))
        description = f"{forms} ({decision.detail})" if forms and decision.detail else forms or decision.detail
        return f"{decision.language}: {description}" if decision.language else description

    return "; ".join(map(format_decision, decisions))
