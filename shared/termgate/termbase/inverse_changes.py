"""Apply the inverse of one write to a concept, as a three-way merge that keeps later changes."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from termgate.gate.active_translations import get_active_translations
from termgate.gate.slot_transitions import has_meaning_changed, invalidate_slot
from termgate.model import SCALAR_FIELDS, Concept, Glossary, Slot, TermForm, get_origin_rank
from termgate.termbase.list_merge import merge_lists

Confirmations = Collection[tuple[str, str]]
"""Values that a later changeset also gave, as (field, value). A field is a language, `term`, or an attribute name."""


def revert_write(
    concept: Concept, before: Concept, after: Concept, glossary: Glossary, confirmations: Confirmations = ()
) -> set[str]:
    """Revert the change from `before` to `after` in `concept`.

    Return the languages in which a later change was kept, with '' for the concept's own fields.
    """
    if before.deleted:
        if can_delete_concept(concept, after, confirmations):
            concept.deleted = True
            return set()
        return {"", *revert_write(concept, replace(before, deleted=False), after, glossary, confirmations)}
    if concept.deleted:
        if not after.deleted:
            return {""}
        revive_tombstone(concept, glossary)
    unreverted = replace(concept)
    kept_languages = set() if _revert_fields(concept, before, after, confirmations) else {""}
    for language, slot in concept.slots.items():
        old, new = before.slots.get(language) or Slot(), after.slots.get(language) or Slot()
        if slot.usage == new.usage:
            slot.usage = old.usage
        if replace(old, usage=new.usage) == new:
            continue
        if has_meaning_changed(unreverted, concept):
            invalidate_slot(slot)
        forms = [form for form in old.forms if form.origin not in glossary.retired or _contains_form(slot.forms, form)]
        old = replace(old, forms=forms, usage=slot.usage, version=slot.version, turn=slot.turn)
        if has_meaning_changed(before, concept):
            invalidate_slot(old)
        confirmed_texts = [text for field, text in confirmations if field == language]
        if not _revert_slot(concept, language, old, new, confirmed_texts):
            kept_languages.add(language)
    return kept_languages


def revive_tombstone(concept: Concept, glossary: Glossary) -> None:
    """Undelete `concept`, with the current languages of `glossary` and without its retired origins."""
    slots = {language: concept.slots.get(language) or Slot() for language in glossary.languages}
    for slot in slots.values():
        slot.forms = [form for form in slot.forms if form.origin not in glossary.retired]
    concept.slots, concept.leases, concept.deleted = slots, {}, False


def can_delete_concept(concept: Concept, created: Concept, confirmations: Confirmations) -> bool:
    """Return whether nobody has edited or confirmed `concept` since it was `created`. Removed languages are ignored."""
    if concept.deleted or confirmations:
        return concept.deleted

    def list_manual_edits(slot: Slot) -> list[object]:
        return [slot.rejected, *(_get_form_key(form) for form in slot.forms if form.is_approved)]

    slot_pairs = ((slot, created.slots.get(language) or Slot()) for language, slot in concept.slots.items())
    return all(
        getattr(concept, name) == getattr(created, name) for name in ("terms", "notes", "proposals", *SCALAR_FIELDS)
    ) and all(slot is old or list_manual_edits(slot) == list_manual_edits(old) for slot, old in slot_pairs)


def _revert_fields(concept: Concept, before: Concept, after: Concept, confirmations: Confirmations) -> bool:
    """Return whether every field was reverted."""
    is_complete = True

    def revert_value[T](field: str, old: T, new: T, current: T) -> T:
        nonlocal is_complete
        result = old if current == new and (field, str(getattr(new, "text", new))) not in confirmations else current
        is_complete &= old in (new, result)
        return result

    for name in SCALAR_FIELDS:
        setattr(concept, name, revert_value(name, *(getattr(state, name) for state in (before, after, concept))))
    notes = {
        name: revert_value(f"note {name}", *(state.notes.get(name) for state in (before, after, concept)))
        for name in before.notes | concept.notes
    }
    concept.notes = {name: text for name, text in notes.items() if text is not None}
    term = revert_value("term", before.terms[0], after.terms[0], concept.terms[0])
    confirmed_terms = [form for form in concept.terms[1:] if ("term", form.text) in confirmations]
    synonyms = merge_lists(after.terms[1:], concept.terms[1:], before.terms[1:]) + confirmed_terms
    concept.terms = [term, *{form.text: form for form in synonyms if form.text != term.text}.values()]
    concept.proposals = merge_lists(after.proposals, concept.proposals, before.proposals)
    concept.uses = before.uses if concept.uses == after.uses else concept.uses
    return is_complete


def _revert_slot(concept: Concept, language: str, old: Slot, new: Slot, confirmed_texts: Collection[str]) -> bool:
    """Return whether the slot was reverted completely."""
    slot = concept.slots[language]
    old_forms, new_forms, forms = ({_get_form_key(f): f for f in each.forms} for each in (old, new, slot))
    added_forms = {key: form for key, form in new_forms.items() if key not in old_forms}
    removed_keys = {key for key, form in added_forms.items() if key in forms and form.text not in confirmed_texts}
    is_unchanged = (list(forms), slot.rejected, slot.votes) == (list(new_forms), new.rejected, new.votes)
    if is_unchanged and len(removed_keys) == len(added_forms):
        concept.slots[language] = old
        return True
    if (list(forms), slot.rejected, slot.votes) == (list(old_forms), old.rejected, old.votes):
        return True

    # Where the write changed only the flags of a translation, its previous flags come back.
    kept_forms = [
        old_forms.get(key, form) if form == new_forms.get(key) else form
        for key, form in forms.items()
        if key not in removed_keys
    ]
    later_forms = [f for f in kept_forms if f.status == "preferred" and _get_form_key(f) not in old_forms]
    withdrawn_texts = {form.text for key, form in added_forms.items() if key not in forms}
    missing_forms = [form for key, form in old_forms.items() if key not in new_forms and key not in forms]
    restored_forms = [
        form
        for form in missing_forms
        if not (form.status == "forbidden" and form.text in withdrawn_texts)
        and not any((other.text, other.origin) == (form.text, form.origin) for other in kept_forms)
        and not any(_would_displace(form, later_form) for later_form in later_forms)
    ]
    has_later_approval = any(form.is_approved for form in later_forms)
    # Among translations of equal rank the first is active.
    slot.forms = kept_forms + restored_forms if has_later_approval else restored_forms + kept_forms
    slot.rejected = merge_lists(new.rejected, slot.rejected, old.rejected)
    slot.votes = merge_lists(new.votes, slot.votes, old.votes)
    for name in ("attempts", "reason", "linked", "weighed", "tried"):
        setattr(slot, name, getattr(old if getattr(slot, name) == getattr(new, name) else slot, name))
    had_translation = restored_forms or any(form.stale for form in new.forms)
    if had_translation and not get_active_translations(concept, language).preferred:  # It has been blocked since.
        slot.forms += [form for key, form in forms.items() if key in removed_keys and not form.is_approved]
    is_superseded = has_later_approval and any(form.status == "preferred" for form in added_forms.values())
    return (len(removed_keys), len(restored_forms)) == (len(added_forms), len(missing_forms)) and not is_superseded


def _would_displace(form: TermForm, later_form: TermForm) -> bool:
    outranks = later_form.is_approved and get_origin_rank(form.origin) < get_origin_rank(later_form.origin)
    return form.status == "preferred" and (outranks or form.origin == later_form.origin)


def _get_form_key(form: TermForm) -> tuple[object, ...]:
    """Identify `form` without the flags that runs set."""
    return form.text, form.status, form.origin, *sorted(form.notes.items())


def _contains_form(forms: Sequence[TermForm], form: TermForm) -> bool:
    return _get_form_key(form) in map(_get_form_key, forms)
