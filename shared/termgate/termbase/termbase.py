"""Read and edit concepts. `edit_concepts` is the only write path, so its guarantees apply to every writer."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import batched
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from termgate.errors import InputError
from termgate.gate import slot_transitions
from termgate.languages import language_tags
from termgate.model import Concept, DecisionRecord, Glossary, JsonRecord, Slot, TermForm
from termgate.storage import MAX_ITEM_BYTES, Store, StoreItem
from termgate.storage.table import RecordTable, encode, iter_write_attempts
from termgate.termbase import fingerprint_index
from termgate.termbase.before_images import BeforeImage, build_before_image
from termgate.termbase.index import InvertedIndex

if TYPE_CHECKING:
    from termgate.termbase.changesets import ChangesetWriter

GLOSSARIES = "glossaries"
MAX_CONCEPT_BYTES = MAX_ITEM_BYTES
EDIT_BATCH_SIZE = 5_000
"""Concepts per edit batch. Index keys are hashes, so only a large write has several on one page."""

COLLECTIONS = ("concepts", "terms", "claims", "holders", "log", "answers", "backs", "vectors", "runs", "ledgers",
               "batches", "submissions", "inbox", "pages", "retirements", "usage", "imports", "steps",
               "changesets", "invitations", "publications")  # fmt: skip
"""Every per-glossary collection, in the order that a backup must read them."""

EVERY_LANGUAGE = "*"
"""A wildcard for a decision's language. It expands to one decision per language that has forms, listing them."""

ConceptMutator = Callable[[Concept], Iterable[DecisionRecord] | None]
"""Mutates a concept in place and returns the decisions to record. It is called again after a write conflict."""


class LogPage(JsonRecord):
    """The decisions of one write. A page is committed only once the concept references it, so the two are atomic."""

    decisions: list[DecisionRecord]
    previous: str = ""
    replaced: BeforeImage | None = None
    forms: dict[str, list[str]] = {}
    """By language, for a decision about `EVERY_LANGUAGE`."""
    changeset: str = ""
    reverts: str = ""
    """The id of the changeset that the write reverted."""

    def expand_wildcards(self) -> LogPage:
        decisions = []
        for decision in self.decisions:
            if decision.language == EVERY_LANGUAGE:
                decisions += [replace(decision, language=tag, forms=texts) for tag, texts in self.forms.items()]
            else:
                decisions.append(decision)
        return replace(self, decisions=decisions, forms={})


class _EditOptions(NamedTuple):
    actor: str
    create: bool
    verbatim: bool
    reverts: str
    include_deleted: bool
    claimed_entries: Container[tuple[str, str, str]]


class Termbase:
    writer: ChangesetWriter | None = None
    """Set if the writes belong to a changeset: see `changesets.begin_changeset`."""

    def __init__(self, store: Store, glossary: Glossary) -> None:
        self.store, self.glossary = store, glossary
        self._tables: dict[str, RecordTable[Any]] = {}
        self.views: dict[str, Any] = {}
        """The views retained in memory by `MaterializedView.get_shared_instance`."""
        self.view_suffix = ""
        """Distinguishes the cached views of a `ProjectedTermbase` from those of the glossary itself."""
        self.concepts = self.get_table("concepts", Concept)
        self.terms = InvertedIndex(store, self.get_collection_name("terms"))
        self.claims = InvertedIndex(store, self.get_collection_name("claims"))
        """Maps target forms to the concepts that have or are about to store them."""
        self.fingerprint_index = fingerprint_index.FingerprintIndex(store, self.get_collection_name("holders"))
        """The forms of bulk writes, which are not in `claims`."""

    def get_collection_name(self, name: str) -> str:
        if name not in COLLECTIONS:
            raise KeyError(f"{name} is not in COLLECTIONS, so backups would miss it")
        return f"{self.glossary.name}:{name}"

    def get_table[T](self, name: str, record_type: type[T]) -> RecordTable[T]:
        if name not in self._tables:
            self._tables[name] = RecordTable(
                self.store, self.get_collection_name(name), record_type, compressed=name == "log"
            )
        return self._tables[name]

    def reload_glossary(self) -> Glossary:
        self.glossary = RecordTable(self.store, GLOSSARIES, Glossary).get(self.glossary.name) or self.glossary
        return self.glossary

    def update_glossary(self, change: Callable[[Glossary], None]) -> None:
        """Apply `change` to the glossary record atomically."""

        def apply_change(stored_glossary: Glossary | None) -> Glossary:
            change(glossary := stored_glossary or self.glossary)
            return glossary

        self.glossary = RecordTable(self.store, GLOSSARIES, Glossary).update(self.glossary.name, apply_change)

    def resolve_language(self, name: str) -> str:
        """Return the target language tag that `name` denotes, with no fallback to a related language."""
        if tag := language_tags.find_matching_tag(name, self.glossary.languages):
            return tag
        available_languages = ", ".join(self.glossary.languages) or "none"
        raise InputError(
            f"Glossary {self.glossary.name!r} has no target language {name}. It has: {available_languages}."
        )

    def get_concepts(self, ids: Iterable[str]) -> dict[str, Concept]:
        return {key: concept for key, concept in self.concepts.get_many(ids).items() if not concept.deleted}

    def __iter__(self) -> Iterator[Concept]:
        """Iterate over all concepts in storage order. For repeated reads use a `MaterializedView`."""
        return (concept for _, concept in self.concepts.iter_records() if not concept.deleted)

    def find_candidates(self, texts: Iterable[str]) -> dict[str, list[Concept]]:
        """Map each of `texts` to the concepts that have had a source term with its index key, in two reads."""
        ids_by_text = self.terms.find_concept_ids((text, self.glossary.source) for text in texts)
        concepts = self.get_concepts(key for ids in ids_by_text.values() for key in ids)
        return {text: [concepts[key] for key in ids if key in concepts] for (text, _), ids in ids_by_text.items()}

    def list_decisions(self, concept: Concept) -> list[DecisionRecord]:
        """Return the decisions about `concept`, oldest first."""
        return [decision for page in reversed(list(self.iter_log_pages(concept))) for decision in page.decisions]

    def iter_log_pages(self, concept: Concept) -> Iterator[LogPage]:
        """Yield the log pages of `concept`, newest first."""
        log = self.get_table("log", LogPage)
        pages = {item.key: item.data for item in self.store.list_group(log.collection, concept.id)}
        key = concept.log
        while key in pages:
            page = log.decode_record(pages[key])
            yield page.expand_wildcards()
            key = page.previous

    def edit_concepts(
        self,
        ids: Iterable[str],
        change: ConceptMutator,
        *,
        actor: str = "",
        create: bool = False,
        dry_run: bool = False,
        verbatim: bool = False,
        include_deleted: bool = False,
        claimed_entries: Container[tuple[str, str, str]] = (),
    ) -> dict[str, Concept]:
        """Apply `change` to each concept in `ids`, atomically per concept, and return the results.

        With `create`, a missing or deleted concept is passed with no terms, and is stored if `change` adds some. With
        `dry_run`, `change` is applied only to copies of existing concepts. With `verbatim`, a new meaning or new usage
        does not reopen the slots. With `include_deleted`, `change` also receives tombstones as they are stored.
        `claimed_entries` are the (text, language, concept id) entries that the caller has already added to `claims`.
        """
        results: dict[str, Concept] = {}
        self.edit_in_batches(
            ids,
            change,
            actor=actor,
            create=create,
            dry_run=dry_run,
            verbatim=verbatim,
            include_deleted=include_deleted,
            claimed_entries=claimed_entries,
            results=results,
        )
        return results

    def edit_in_batches(
        self,
        ids: Iterable[str],
        change: ConceptMutator,
        *,
        actor: str = "",
        create: bool = False,
        dry_run: bool = False,
        verbatim: bool = False,
        include_deleted: bool = False,
        claimed_entries: Container[tuple[str, str, str]] = (),
        reverts: str = "",
        results: dict[str, Concept] | None = None,
    ) -> None:
        """Edit like `edit_concepts`, but collect into `results` only if given. Retaining thousands takes a sixth of the
        time.
        """
        options = _EditOptions(actor, create, verbatim, reverts, include_deleted, claimed_entries)
        if dry_run:
            for key, concept in (self.concepts.get_many if include_deleted else self.get_concepts)(ids).items():
                list(change(concept) or ())
                if results is not None:
                    results[key] = concept
            return
        for batch in batched(dict.fromkeys(ids), EDIT_BATCH_SIZE, strict=False):
            pending_ids = list(batch)
            for _ in iter_write_attempts(self.concepts.collection):
                if not (pending_ids := self._try_edit_batch(pending_ids, change, options, results)):
                    break

    def _try_edit_batch(
        self, ids: Sequence[str], change: ConceptMutator, options: _EditOptions, results: dict[str, Concept] | None
    ) -> list[str]:
        stored_items = self.store.get(self.concepts.collection, ids)
        batch = _ConceptWriteBatch(self, options)
        for key in ids:
            if results:
                results.pop(key, None)
            item = stored_items.get(key)
            before = stored = self.concepts.decode_record(item.data) if item else None
            if item and stored and (options.include_deleted or not stored.deleted):
                concept = self.concepts.decode_record(item.data)
            elif options.create:
                empty_slots = {language: Slot() for language in self.glossary.languages}
                before, concept = None, Concept(key, [], slots=empty_slots, log=before.log if before else "")
            else:
                continue
            decisions = list(change(concept) or ())
            if concept.terms:
                if results is not None:
                    results[key] = concept
                if not concept.deleted:
                    slot_transitions.reconcile_slots(before, concept, reopen=not options.verbatim)
                if decisions or concept != before:
                    batch.add_concept(stored, concept, decisions, item.version if item else 0)
        return sorted(batch.commit_batch())


class _ConceptWriteBatch:
    """Changed concepts, with the index entries and log pages that must be stored before them."""

    def __init__(self, termbase: Termbase, options: _EditOptions) -> None:
        self.termbase, self.actor, self.timestamp = termbase, options.actor, round(time.time(), 6)
        self.changeset_id, self.reverts = termbase.writer.changeset.id if termbase.writer else "", options.reverts
        self.write_id, self.log = os.urandom(6).hex(), termbase.get_table("log", LogPage)
        self.items: list[StoreItem] = []
        self.pages: list[StoreItem] = []
        self.terms: list[tuple[str, str, str]] = []
        self.forms: defaultdict[str, tuple[list[str], list[int]]] = defaultdict(lambda: ([], []))
        self.origins: set[str] = set()
        self.claimed_entries = options.claimed_entries

    def add_concept(
        self, stored: Concept | None, concept: Concept, decisions: list[DecisionRecord], version: int
    ) -> None:
        source, concept_index = self.termbase.glossary.source, len(self.items)
        before = None if stored and stored.deleted and not concept.deleted else stored
        for form in _find_added_forms(before.terms, concept.terms) if before else concept.terms:
            self.terms.append((form.text, source, concept.id))
        for language, slot in () if concept.deleted else concept.slots.items():
            old = before.slots.get(language) if before else None
            for form in slot.forms if old is None else () if old == slot else _find_added_forms(old.forms, slot.forms):
                self.origins.add(form.origin)
                if form.status != "forbidden" and (form.text, language, concept.id) not in self.claimed_entries:
                    texts, concept_indexes = self.forms[language]
                    texts.append(form.text)
                    concept_indexes.append(concept_index)
        timestamp = max(self.timestamp, round(stored.reworded + 1e-6, 6)) if stored else self.timestamp
        if before_image := build_before_image(stored, concept, timestamp, self.actor, complete=bool(self.changeset_id)):
            concept.reworded = timestamp
        if decisions or before_image:
            page = LogPage(decisions, concept.log, before_image, changeset=self.changeset_id, reverts=self.reverts)
            concept.log = f"{concept.id}/{self.write_id}"
            for decision in decisions:
                decision.who, decision.when = decision.who or self.actor, decision.when or self.timestamp
                if decision.language == EVERY_LANGUAGE:
                    page.forms = {tag: [f.text for f in s.forms] for tag, s in concept.slots.items() if s.forms}
            self.pages.append(StoreItem(concept.log, self.log.encode_record(page)))
        data = encode(concept)
        if len(data) > MAX_CONCEPT_BYTES:
            raise InputError(f"{concept.term!r} with its translations and notes is over {MAX_CONCEPT_BYTES:,} bytes.")
        self.items.append(StoreItem(concept.id, data, version, slot_transitions.get_queue_name(concept)))

    def commit_batch(self) -> set[str]:
        if not self.items:
            return set()
        termbase, ids = self.termbase, [item.key for item in self.items]
        if termbase.writer:
            termbase.writer.add_concept_ids(ids)
        termbase.terms.add_entries(self.terms)
        if sum(len(texts) for texts, _ in self.forms.values()) < fingerprint_index.BULK_WRITE_THRESHOLD:
            termbase.claims.add_entries(
                (text, tag, ids[concept_index])
                for tag, language_forms in self.forms.items()
                for text, concept_index in zip(*language_forms, strict=True)
            )
        else:
            termbase.fingerprint_index.add_forms(self.write_id, ids, self.forms)
        if self.pages:
            termbase.store.put(self.log.collection, self.pages)
        conflicting_ids: set[str] = set()
        for items in batched(self.items, 500, strict=False):
            # Reload before each chunk, to minimize the window between this check and the write.
            if self.origins and (retired_origins := self.origins.intersection(termbase.reload_glossary().retired)):
                raise InputError(f"The origin {retired_origins.pop()!r} is retired, so nothing can be written with it.")
            conflicting_ids |= termbase.store.compare_and_swap(termbase.concepts.collection, items, tracked=True)
        if termbase.writer:
            termbase.writer.has_writes |= len(conflicting_ids) < len(ids)
        return conflicting_ids


def _find_added_forms(old: list[TermForm], new: list[TermForm]) -> list[TermForm]:
    if old == new:
        return []
    existing_keys = {(form.text, form.origin, form.status) for form in old}
    return [form for form in new if (form.text, form.origin, form.status) not in existing_keys]
