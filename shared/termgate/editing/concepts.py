"""Add, edit, delete and restore concepts."""

import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count

import msgspec

from termgate.editing.slot_restoration import restore_slots_of_previous_meaning
from termgate.errors import ConflictError, InputError
from termgate.gate.slot_transitions import has_meaning_changed
from termgate.languages.normalization import clean_text, is_same_term
from termgate.model import MAX_DEFINITION_LENGTH, OVERRIDE, Concept, DecisionRecord, TermForm
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest
from termgate.termbase.inverse_changes import revive_tombstone
from termgate.termbase.lookup import find_concepts, resolve_concept
from termgate.termbase.migration import migrate_glossary
from termgate.termbase.revert import revert_changeset
from termgate.termbase.term_candidates import transfer_term_usage
from termgate.termbase.validation import validate_form_text


class ConceptEdit(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """A partial update of a concept. A field that is None is not changed."""

    term: str | None = None
    definition: str | None = None
    category: str | None = None
    do_not_translate: bool | None = None
    case_sensitive: bool | None = None
    part_of_speech: str | None = None
    add_synonyms: list[str] = []
    remove_synonyms: list[str] = []


def hash_editable_fields(concept: Concept) -> str:
    """Hash the fields of `concept` that `edit_concept` can change."""
    flags = f"{concept.do_not_translate} {concept.case_sensitive}"
    return compute_digest(concept.definition, concept.category, flags, *concept.names)


def find_homographs(termbase: Termbase, texts: Iterable[str], excluded_id: str = "") -> list[tuple[str, Concept]]:
    """Return a (text, concept) pair for each concept that one of `texts` names, except the concept `excluded_id`."""
    return [
        (text, other)
        for text, matches in find_concepts(termbase, texts).items()
        for other in matches
        if other.id != excluded_id
    ]


def add_concept(termbase: Termbase, fields: ConceptEdit, forms: Mapping[str, Sequence[str]], *, actor: str) -> Concept:
    """Create a concept. For each language in `forms`, the first text is preferred and the rest are admitted; all are
    approved.

    An existing term can be added again only as a homograph with a different, non-empty definition.
    """
    fields, source = normalize_concept_edit(fields), termbase.glossary.source
    term, definition = validate_form_text(fields.term or "", "term"), fields.definition or ""
    texts_by_language: dict[str, list[str]] = {}
    for name, texts in forms.items():
        tag = termbase.resolve_language(name)
        texts_by_language[tag] = list(
            dict.fromkeys(
                [*texts_by_language.get(tag, []), *(validate_form_text(text, "translation") for text in texts)]
            )
        )
    for _, other in find_homographs(termbase, [term]):
        if any(is_same_term(name, term, source) for name in other.names) and definition in ("", other.definition):
            raise InputError(f"“{term}” is in the glossary already. Another meaning needs a definition of its own.")
    # Ids are deterministic hashes, so a duplicate request creates only one concept.
    keys = (
        compute_digest(term, *extra_parts, size=6)
        for extra_parts in chain([()], ((definition, str(n)) for n in count(1)))
    )
    key = next(key for key in keys if termbase.concepts.get(key) is None)

    def initialize_concept(concept: Concept) -> list[DecisionRecord]:
        if concept.terms:
            raise ConflictError(f"Someone else has just added “{term}”.")
        concept.terms, concept.order = [TermForm(term, origin=OVERRIDE)], time.time_ns() // 1000
        _apply_field_edits(concept, fields, source)
        for language, texts in texts_by_language.items():
            concept.slots[language].forms = [
                TermForm(text, "admitted" if index else "preferred", OVERRIDE) for index, text in enumerate(texts)
            ]
        return [
            DecisionRecord("add", forms=concept.names),
            *(DecisionRecord("override", *pair) for pair in texts_by_language.items()),
        ]

    concept = termbase.edit_concepts([key], initialize_concept, actor=actor, create=True)[key]
    return transfer_term_usage(termbase, concept, concept.names)


def edit_concept(
    termbase: Termbase, term: str, edit: ConceptEdit, *, actor: str, expected_hash: str | None = None
) -> Concept:
    """Apply `edit` to a concept. If `expected_hash` is set, it must equal the concept's `hash_editable_fields` value.

    Changing the term or definition marks generated forms as stale, and the next run replaces them.
    """
    concept = termbase.get_concepts([term]).get(term) if expected_hash else resolve_concept(termbase, term)
    if concept is None:
        raise ConflictError("The term was deleted or merged meanwhile.")
    key, edit = concept.id, normalize_concept_edit(edit)
    _validate_unique_concept(termbase, concept, edit)

    def update_concept(concept: Concept) -> list[DecisionRecord]:
        if expected_hash and hash_editable_fields(concept) != expected_hash:
            raise ConflictError("Someone else edited this term meanwhile.")
        changes = _apply_field_edits(concept, edit, termbase.glossary.source)
        return [DecisionRecord("edit", detail="; ".join(changes))] if changes else []

    if (edited_concept := termbase.edit_concepts([key], update_concept, actor=actor).get(key)) is None:
        raise ConflictError("The term was deleted or merged meanwhile.")
    if has_meaning_changed(concept, edited_concept):
        edited_concept = restore_slots_of_previous_meaning(termbase, edited_concept)
    return transfer_term_usage(termbase, edited_concept, set(edited_concept.names) - set(concept.names))


def _apply_field_edits(concept: Concept, edit: ConceptEdit, source: str) -> list[str]:
    changes = _apply_term_edits(concept, edit, source)
    for name in ("definition", "category", "do_not_translate", "case_sensitive"):
        if (value := getattr(edit, name)) not in (None, old := getattr(concept, name)):
            changes.append(f"{name.replace('_', ' ')}: {_format_field_value(old)} → {_format_field_value(value)}")
            setattr(concept, name, value)
    if edit.part_of_speech not in (None, old := concept.get_note("partOfSpeech")):
        changes.append(f"part of speech: {_format_field_value(old)} → {_format_field_value(edit.part_of_speech or '')}")
        for notes in (concept.notes, concept.terms[0].notes):
            notes.pop("partOfSpeech", None)
        if edit.part_of_speech:
            concept.terms[0].notes["partOfSpeech"] = edit.part_of_speech
    return changes


def _format_field_value(value: str | bool) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else f"“{value}”" if value else "none"


def normalize_concept_edit(edit: ConceptEdit) -> ConceptEdit:
    if edit.definition and len(edit.definition) > MAX_DEFINITION_LENGTH:
        raise InputError(f"A definition can have at most {MAX_DEFINITION_LENGTH:,} characters.")
    return msgspec.structs.replace(
        edit,
        term=None if edit.term is None else validate_form_text(edit.term, "term"),
        definition=edit.definition and clean_text(edit.definition),
        category=edit.category and clean_text(edit.category) and validate_form_text(edit.category, "category"),
        add_synonyms=[validate_form_text(text, "synonym") for text in edit.add_synonyms],
        remove_synonyms=[validate_form_text(text, "synonym") for text in edit.remove_synonyms],
    )


def _validate_unique_concept(termbase: Termbase, concept: Concept, edit: ConceptEdit) -> None:
    """Raise InputError if `edit` gives `concept` the same term and definition as another concept."""
    term = edit.term or concept.term
    definition = concept.definition if edit.definition is None else edit.definition
    if (term, definition) == (concept.term, concept.definition):
        return
    for other in find_concepts(termbase, [term])[term]:
        is_duplicate = is_same_term(other.term, term, termbase.glossary.source) and other.definition == definition
        if is_duplicate and other.id != concept.id:
            raise InputError(f"“{term}” is in the glossary already. Two meanings need different definitions.")


def _apply_term_edits(concept: Concept, edit: ConceptEdit, language: str) -> list[str]:
    changes = []
    if edit.term and edit.term != concept.term:
        changes.append(f"term: {_format_field_value(concept.term)} → {_format_field_value(edit.term)}")
        first = msgspec.structs.replace(concept.terms[0], text=edit.term, origin=OVERRIDE)
        concept.terms = [first, *(form for form in concept.terms[1:] if form.text != edit.term)]
    for text in edit.remove_synonyms:
        synonyms = concept.terms[1:]
        removed_synonyms = [f for f in synonyms if f.text == text] or [
            f for f in synonyms if is_same_term(f.text, text, language)
        ]
        if not removed_synonyms and text != edit.term:
            raise InputError(f"{text!r} is not a synonym of {concept.term!r}.")
        concept.terms[1:] = [form for form in synonyms if form not in removed_synonyms]
        changes += [f"synonym removed: {_format_field_value(form.text)}" for form in removed_synonyms]
    for text in edit.add_synonyms:
        if text not in concept.names:
            concept.terms = [
                *(form for form in concept.terms if form.text != text),
                TermForm(text, "admitted", OVERRIDE),
            ]
            changes.append(f"synonym added: {_format_field_value(text)}")
    return changes


def delete_concepts(termbase: Termbase, terms: Sequence[str | Concept], *, actor: str) -> list[Concept]:
    """Soft-delete the concepts. Nothing is deleted unless each of `terms` identifies exactly one concept."""

    def mark_deleted(concept: Concept) -> list[DecisionRecord]:
        concept.deleted = True
        return [DecisionRecord("delete")]

    return list(
        termbase.edit_concepts(
            [resolve_concept(termbase, term).id for term in terms], mark_deleted, actor=actor
        ).values()
    )


def undelete_concept(termbase: Termbase, term: str, *, actor: str) -> Concept:
    """Restore a deleted or merged concept by id or term, with its history. A merge is reverted in its target too."""
    text, source = validate_form_text(term, "term"), termbase.glossary.source
    ids = termbase.terms.find_concept_ids([(text, source)]).get((text, source), [])
    deleted = [concept for concept in termbase.concepts.get_many([text, *ids]).values() if concept.deleted]
    matches = [c for c in deleted if c.id == text] or [c for c in deleted if is_same_term(c.term, text, source)]
    if len(matches) != 1:
        choices = "; ".join(f"{concept.id} ({concept.definition[:60] or concept.term})" for concept in matches)
        raise InputError(f"Give the id of one: {choices}." if matches else f"No deleted concept is named {text!r}.")
    [tombstone] = matches
    _validate_unique_concept(
        termbase,
        Concept(tombstone.id, [TermForm("")]),
        ConceptEdit(term=tombstone.term, definition=tombstone.definition),
    )
    if find_merge_targets(termbase, tombstone):
        migrate_glossary(termbase)
        deletion_page = next(page for page in termbase.iter_log_pages(tombstone) if page.replaced)
        if any(decision.detail.startswith("merged into") for decision in deletion_page.decisions):
            revert_changeset(termbase, deletion_page.changeset, actor=actor)
    for later_target in find_merge_targets(termbase, tombstone):  # The target was merged again.
        edit = ConceptEdit(remove_synonyms=[name for name in later_target.names[1:] if name in tombstone.names])
        edit_concept(termbase, later_target.id, edit, actor=actor, expected_hash=hash_editable_fields(later_target))
    glossary = termbase.reload_glossary()

    def restore_concept(concept: Concept) -> list[DecisionRecord]:
        if not concept.deleted:
            return []
        revive_tombstone(concept, glossary)
        return [DecisionRecord("undelete")]

    return termbase.edit_concepts([tombstone.id], restore_concept, actor=actor, include_deleted=True)[tombstone.id]


def find_merge_targets(termbase: Termbase, tombstone: Concept) -> list[Concept]:
    """Return the concepts that have the names of `tombstone` because it was merged into them."""
    others = {other.id: other for _, other in find_homographs(termbase, tombstone.names)}.values()
    detail_prefix = f"{tombstone.id} merged in"
    return [
        c
        for c in others
        if any(d.action == "merge" and d.detail.startswith(detail_prefix) for d in termbase.list_decisions(c))
    ]
