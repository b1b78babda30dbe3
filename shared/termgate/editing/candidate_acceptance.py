"""Turns term candidates into concepts or synonyms."""

import shlex
from collections.abc import Sequence

import msgspec

from termgate.editing.concepts import ConceptEdit, edit_concept
from termgate.errors import InputError
from termgate.importing.planning import plan_import
from termgate.model import IMPORTED, TermForm
from termgate.termbase import Termbase
from termgate.termbase.entries import GlossaryEntry
from termgate.termbase.lookup import find_concepts, resolve_concept
from termgate.termbase.term_candidates import (
    TermCandidate,
    get_candidates,
    transfer_candidate_usage,
    write_candidate_states,
)
from termgate.termbase.validation import validate_form_text


def accept_candidate(
    termbase: Termbase,
    name: str,
    *,
    actor: str,
    term: str | None = None,
    definition: str | None = None,
    synonym_of: str | None = None,
) -> TermCandidate:
    """Accept one candidate, optionally edited, as a new concept or as a synonym of `synonym_of` (a term or id)."""
    [item] = get_candidates(termbase, [name])
    if item.state == "accepted" and termbase.get_concepts([item.concept]):
        if term is None and definition is None and synonym_of in (None, item.concept):
            return item
        raise InputError(f"{item.term!r} is accepted already. Change it with `termgate concept`.")
    text = item.term if term is None else validate_form_text(term, "term")
    if synonym_of is None:
        edited = msgspec.structs.replace(
            item, term=text, definition=item.definition if definition is None else definition
        )
        edited.senses = item.senses if edited.definition == item.definition else []
        _validate_edited_candidate(termbase, item, edited)
        return _create_concepts(termbase, [edited], actor)[0]
    if definition:
        raise InputError("A synonym shares its concept's definition: leave the definition out.")
    concept = resolve_concept(termbase, synonym_of)
    edit_concept(termbase, concept.id, ConceptEdit(add_synonyms=[text, *item.synonyms]), actor=actor)
    if item.term not in concept.names:
        transfer_candidate_usage(termbase, {concept.id: item})
    return write_candidate_states(termbase, {item.id: concept.id}, "accepted")[0]


def _validate_edited_candidate(termbase: Termbase, original: TermCandidate, edited: TermCandidate) -> None:
    """Raise `InputError` if accepting `edited` would discard the original term or the new definition because the term
    already exists.
    """
    existing_concepts = find_concepts(termbase, [original.term, edited.term])
    if not (concepts := existing_concepts[edited.term]):
        return
    if not {concept.id for concept in concepts} & {concept.id for concept in existing_concepts[original.term]}:
        name = edited.term if len(concepts) == 1 else "ID"
        raise InputError(
            f"{edited.term!r} is in the glossary already. If {original.term!r} means the same, add it as a synonym: "
            f"termgate inbox accept {shlex.quote(original.term)} --synonym-of {shlex.quote(name)}. If not, reword it."
        )
    if edited.definition not in ("", original.definition, *(concept.definition for concept in concepts)):
        raise InputError(f"{edited.term!r} is in the glossary already. Define it with `termgate concept edit`.")


def accept_candidates(termbase: Termbase, names: Sequence[str], *, actor: str) -> list[TermCandidate]:
    """Accept each candidate unedited as a concept. The next run fills their slots."""
    return _create_concepts(termbase, get_candidates(termbase, names), actor)


def _build_entry(item: TermCandidate, definition: str) -> GlossaryEntry:
    notes = {"partOfSpeech": item.part_of_speech} if item.part_of_speech and not item.senses else {}
    synonyms = (TermForm(text, "admitted", IMPORTED) for text in item.synonyms if text != item.term)
    return GlossaryEntry([TermForm(item.term, origin=IMPORTED, notes=notes), *synonyms], definition)


def _create_concepts(termbase: Termbase, items: Sequence[TermCandidate], actor: str) -> list[TermCandidate]:
    # A generated definition must never replace the definition of an existing concept.
    existing_concepts = find_concepts(termbase, (item.term for item in items))
    linked_concepts = termbase.get_concepts(item.concept for item in items if item.concept)
    concepts = {item.id: existing_concepts[item.term][0].id for item in items if existing_concepts[item.term]}
    concepts |= {item.id: item.concept for item in items if item.concept in linked_concepts}
    new_items = [item for item in items if item.id not in concepts]
    senses = [(item, definition) for item in new_items for definition in (item.definition, *item.senses)]
    import_plan = plan_import(termbase, [_build_entry(item, definition) for item, definition in senses])
    usage_sources = {}
    for (item, _), outcome in zip(senses, import_plan.summary.rows, strict=True):
        # The import would skip the term, or redefine a concept that was added concurrently after the lookup above.
        if outcome.action != "added":
            raise InputError(f"{item.term!r} would not be a new concept, so nothing was added. Try --synonym-of.")
        concepts.setdefault(item.id, outcome.id)
        usage_sources[outcome.id] = item
    import_plan.apply_plan(termbase, actor=actor, transfer_usage=False)
    transfer_candidate_usage(termbase, usage_sources)
    return write_candidate_states(termbase, {item.id: concepts[item.id] for item in items}, "accepted")
