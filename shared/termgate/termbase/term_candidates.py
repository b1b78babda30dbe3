"""The inbox: term candidates pending review. Accepted and dismissed ones are retained so that they are not suggested
again.
"""

import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

import msgspec

from termgate.errors import InputError
from termgate.languages.normalization import clean_text, make_index_key
from termgate.model import (
    MAX_DEFINITION_LENGTH,
    Concept,
    JsonRecord,
    NeighborConcept,
    TranslationUsage,
)
from termgate.storage.table import RecordTable
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest
from termgate.termbase.lookup import find_concepts
from termgate.termbase.usage import UsageExamples, UsageSource, load_examples, merge_usage
from termgate.termbase.validation import validate_form_text

CandidateState = Literal["waiting", "accepted", "dismissed"]

TRANSLATIONS_SOURCE = "translations"
"""The key in `counts` for occurrences in the team's own translation files."""
MAX_CONTEXT_LENGTH = 500


class TermCandidate(JsonRecord, omit_defaults=False):
    """A term candidate. All its text is untrusted: it comes from crawled pages or from a model that read them."""

    id: str
    term: str
    definition: str = ""
    """A model-generated definition. Empty for the statistical extractor."""
    context: str = ""
    """A source sentence that contains the term."""
    count: int = 0
    pages: list[str] = []
    """The URLs or files with the most occurrences."""
    score: float = 0
    """The inbox sort key, descending."""
    similar: list[NeighborConcept] = []
    """Glossary concepts that may be synonyms."""
    found_by: str = ""
    """A model name, `statistics`, or the actor who proposed the term."""
    counts: dict[str, int] = {}
    """Occurrence counts by site."""
    state: CandidateState = "waiting"
    concept: str = ""
    """The id of the concept, once the candidate is accepted."""
    usage: dict[str, list[TranslationUsage]] = {}
    """Existing translations of the term, by language."""
    reason: str = ""
    """The reason that a reviewer gave for accepting or dismissing it."""
    part_of_speech: str = ""
    synonyms: list[str] = []
    """Abbreviations that the text defines for the term."""
    senses: list[str] = []
    """Model-generated definitions of the term's other senses. Accepting the term creates a concept for each."""


class InboxListing(msgspec.Struct):
    items: list[TermCandidate]
    total: int
    """The total count before pagination."""


class _InboxTable(RecordTable[TermCandidate]):
    """A change-tracked table. Deletions are not tracked, so they invalidate the cached view."""

    tracked = True

    def __init__(self, termbase: Termbase) -> None:
        super().__init__(termbase.store, termbase.get_collection_name("inbox"), TermCandidate)
        self.view_prefix = f"cache/{termbase.glossary.name}/views/inbox"

    def delete(self, keys: Iterable[str]) -> None:
        if deleted_keys := list(keys):
            super().delete(deleted_keys)
            self.store.delete_blobs_by_prefix(self.view_prefix)


def get_inbox_table(termbase: Termbase) -> RecordTable[TermCandidate]:
    return _InboxTable(termbase)


def get_inbox_view_name(termbase: Termbase) -> str:
    """Return the cached view's name. It changes on invalidation, so other processes can detect a stale copy."""
    if (name := termbase.store.read_blob(blob := _InboxTable(termbase).view_prefix)) is None:
        termbase.store.write_blob(blob, name := f"inbox-{secrets.token_hex(4)}".encode())
    return name.decode()


def compute_candidate_id(term: str, language: str) -> str:
    return compute_digest(make_index_key(clean_text(term), language), size=6)


def get_candidate_examples_key(key: str) -> str:
    """Return the key of a candidate's examples in the table shared with concept examples."""
    return f"inbox:{key}"


def load_candidate_examples(termbase: Termbase, ids: Iterable[str]) -> dict[str, UsageExamples]:
    keys = {get_candidate_examples_key(key): key for key in ids}
    return {keys[key]: candidate_examples for key, candidate_examples in load_examples(termbase, keys).items()}


def transfer_candidate_usage(termbase: Termbase, items: Mapping[str, TermCandidate]) -> None:
    """Add each candidate's usage and context to the concept with its key in `items`."""
    sources = {
        concept_id: UsageSource(
            get_candidate_examples_key(item.id),
            {
                language: [msgspec.structs.replace(form, doubt="homograph") for form in usage] if item.senses else usage
                for language, usage in item.usage.items()
            },
            item.counts.get(TRANSLATIONS_SOURCE, 0),
            item.context,
        )
        for concept_id, item in items.items()
    }
    merge_usage(termbase, sources)


def transfer_term_usage(termbase: Termbase, concept: Concept, new_terms: Iterable[str]) -> Concept:
    """Add the usage of the candidates for `new_terms` to `concept`, which has just received them, and return it."""
    keys = sorted(compute_candidate_id(term, termbase.glossary.source) for term in new_terms)
    for item in get_inbox_table(termbase).get_many(keys).values():
        if item.state != "accepted":
            transfer_candidate_usage(termbase, {concept.id: item})
            concept = termbase.get_concepts([concept.id]).get(concept.id, concept)
    return concept


def transfer_imported_usage(termbase: Termbase, concept_ids: Collection[str]) -> None:
    """Add each candidate's usage to the concept in `concept_ids` that has its term, unless the term has homographs."""
    items = [item for _, item in get_inbox_table(termbase).iter_records() if item.usage and item.state != "accepted"]
    concepts = find_concepts(termbase, (item.term for item in items))
    pending = [(concepts[item.term][0].id, item) for item in items if len(concepts[item.term]) == 1]
    pending = [(concept_id, item) for concept_id, item in pending if concept_id in concept_ids]
    # A concept with synonyms can take several candidates, and each call takes one.
    while batch := dict(pending):
        transfer_candidate_usage(termbase, batch)
        pending = [(concept_id, item) for concept_id, item in pending if batch[concept_id] is not item]


def propose_candidate(
    termbase: Termbase, term: str, *, definition: str = "", context: str = "", actor: str
) -> TermCandidate:
    """Add `term` to the inbox. If it is already pending, only fill in a missing `definition` or `context`."""
    text, definition, context = (
        validate_form_text(term, "term"),
        clean_text(definition),
        clean_text(context)[:MAX_CONTEXT_LENGTH],
    )
    if len(definition) > MAX_DEFINITION_LENGTH:
        raise InputError(f"A definition can have at most {MAX_DEFINITION_LENGTH:,} characters.")
    if find_concepts(termbase, [text])[text]:
        raise InputError(f"{text!r} is in the glossary already.")
    key = compute_candidate_id(text, termbase.glossary.source)

    def upsert_candidate(item: TermCandidate | None) -> TermCandidate:
        if item is None:
            return TermCandidate(key, text, definition, context, found_by=actor)
        if item.state != "waiting":
            raise InputError(f"A reviewer has {item.state} {item.term!r} already.")
        return msgspec.structs.replace(item, definition=item.definition or definition, context=item.context or context)

    return get_inbox_table(termbase).update(key, upsert_candidate)


def list_candidates(
    termbase: Termbase, *, state: CandidateState = "waiting", search: str = "", offset: int = 0, limit: int | None = 50
) -> InboxListing:
    """List candidates by descending score, omitting pending terms that are already in the glossary."""
    source = termbase.glossary.source
    search_key = make_index_key(clean_text(search), source)
    items = [
        item
        for _, item in get_inbox_table(termbase).iter_records()
        if item.state == state and (not search_key or search_key in make_index_key(item.term, source))
    ]
    if state == "waiting":
        existing_concepts = find_concepts(termbase, (item.term for item in items))
        items = [item for item in items if not existing_concepts[item.term]]
    items.sort(key=lambda item: (-item.score, item.term))
    return InboxListing(items[max(0, offset) :][:limit], len(items))


def get_candidates(termbase: Termbase, names: Sequence[str]) -> list[TermCandidate]:
    """Look up `names` by id or term. Raise `InputError` if any is missing."""
    keys = {name: (clean_text(name)[:100], compute_candidate_id(name, termbase.glossary.source)) for name in names}
    stored = get_inbox_table(termbase).get_many(key for pair in keys.values() for key in pair if key)
    candidates = {}
    for name, (id_key, term_key) in keys.items():
        if not (item := stored.get(id_key) or stored.get(term_key)):
            raise InputError(f"{name[:80]!r} is not in the inbox.")
        candidates[item.id] = item
    return list(candidates.values())


def dismiss_candidates(termbase: Termbase, names: Sequence[str]) -> list[TermCandidate]:
    """Dismiss candidates. Later crawls do not suggest them again, in any letter case or inflection."""
    return _transition_candidates(termbase, names, "dismissed")


def restore_candidates(termbase: Termbase, names: Sequence[str]) -> list[TermCandidate]:
    """Undo a dismissal."""
    return _transition_candidates(termbase, names, "waiting")


def _transition_candidates(termbase: Termbase, names: Sequence[str], state: CandidateState) -> list[TermCandidate]:
    items = get_candidates(termbase, names)
    linked_concepts = termbase.get_concepts(item.concept for item in items if item.concept)
    for item in items:
        if item.concept in linked_concepts:
            raise InputError(f"{item.term!r} is in the glossary already. Remove it with `termgate concept`.")
    return write_candidate_states(termbase, {item.id: "" for item in items}, state)


def write_candidate_states(termbase: Termbase, concepts: dict[str, str], state: CandidateState) -> list[TermCandidate]:
    def apply_state(key: str, item: TermCandidate | None) -> TermCandidate | None:
        return item and msgspec.structs.replace(item, state=state, concept=concepts[key])

    return list(get_inbox_table(termbase).update_many(concepts, apply_state).values())
