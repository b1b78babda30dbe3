"""Materialized views: one row per concept, cached as a blob and updated incrementally from the store's changes."""

import hashlib
import math
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import batched
from typing import Any

import msgspec

from termgate.errors import TermgateError
from termgate.gate.active_translations import ActiveTranslations, get_active_translations
from termgate.model import Concept, JsonRecord, State, TermForm
from termgate.storage import StoreError, StoreItem
from termgate.storage.table import RecordTable
from termgate.termbase.senses import get_part_of_speech
from termgate.termbase.termbase import Termbase

MIN_CHANGES_TO_SAVE = 200
"""Re-reading fewer concepts than this is cheaper than rewriting the blob."""


class IncompleteViewError(TermgateError):
    """The timeout expired. Progress is saved, so the next call resumes from it, in any process."""

    def __init__(self, read_count: int) -> None:
        super().__init__(f"The glossary is still being read: {read_count:,} concepts so far.")
        self.read_count = read_count


class _ViewSnapshot[T](JsonRecord):
    mark: int
    versions: dict[str, int]
    rows: dict[str, T]
    after: str | None = None
    """The last key read, while the initial scan is incomplete."""
    behind: bool = False
    created: float = 0
    """The glossary's creation time, since the name of a deleted glossary may be reused."""


class MaterializedView[T]:
    """`project` maps a concept to its row, or to None to omit it. Rename the view when `project` changes."""

    def __init__(
        self,
        termbase: Termbase,
        name: str,
        row_type: type[T],
        project: Callable[[Any], T | None],
        *,
        keep_deleted: bool = False,
        table: RecordTable[Any] | None = None,
    ) -> None:
        """With `keep_deleted`, the view can follow another tracked `table` instead of the concepts."""
        self._table = table or termbase.concepts
        self.termbase, self._project, self._keep_deleted = termbase, project, keep_deleted
        self._blob_key = f"cache/{termbase.glossary.name}/views/{name}{termbase.view_suffix}"
        self._decode = msgspec.msgpack.Decoder(_ViewSnapshot[row_type]).decode  # type: ignore[valid-type]
        self._snapshot: _ViewSnapshot[T] | None = None
        self._unsaved_count = 0
        self._revision = ""
        self._lock = threading.Lock()

    def get_shared_instance(self) -> MaterializedView[T]:
        """Return the termbase's in-memory view of this name, for a job that consists of many runs."""
        # A reference cycle would keep the rows alive too long.
        self.termbase = weakref.proxy(self.termbase)
        view: MaterializedView[T] = self.termbase.views.setdefault(self._blob_key, self)
        return view

    def load_rows(self, *, save: bool = True, timeout_seconds: float = math.inf) -> dict[str, T]:
        """Return the current rows by concept id, unordered. The same dict is returned until a row changes."""
        store, deadline = self.termbase.store, time.monotonic() + timeout_seconds
        with self._lock:
            change_cursor = store.get_change_cursor()
            # Scale the threshold, or a frequently read view would rewrite all its rows each time.
            save_threshold = max(MIN_CHANGES_TO_SAVE, len(self._snapshot.versions) // 20 if self._snapshot else 0)
            if self._snapshot is None and (blob := store.read_blob(self._blob_key)):
                with suppress(msgspec.DecodeError, UnicodeError):  # A corrupt cache is rebuilt.
                    self._snapshot = self._decode(blob)
            created_at = self.termbase.glossary.created
            if self._snapshot is not None and self._snapshot.created != created_at:
                self._snapshot, self._revision = None, ""
            is_resumed = self._snapshot is not None and self._snapshot.behind
            # Update a copy, so that a failed read leaves the snapshot unchanged.
            snapshot = msgspec.structs.replace(
                self._snapshot or _ViewSnapshot(change_cursor, {}, {}, "", created=created_at), behind=True
            )
            self._apply_items(snapshot, self._iter_unread_items(snapshot, change_cursor, deadline))
            self._snapshot = snapshot
            if save and (self._unsaved_count >= save_threshold or snapshot.behind or is_resumed):
                with suppress(StoreError):  # A full disk must not stop a reader.
                    store.write_blob(self._blob_key, msgspec.msgpack.encode(snapshot))
                self._unsaved_count = 0
            if snapshot.behind:
                raise IncompleteViewError(len(snapshot.versions))
            return snapshot.rows

    def _iter_unread_items(
        self, snapshot: _ViewSnapshot[T], change_cursor: int, deadline: float
    ) -> Iterator[StoreItem]:
        """Yield the items that `snapshot` lacks until `deadline`, advancing its cursor."""
        store, collection = self.termbase.store, self._table.collection
        is_initial_scan = snapshot.after == ""
        while snapshot.after is not None:
            yield from (page := store.list_page(collection, after=snapshot.after))
            snapshot.after = page[-1].key if page else None
            if page and time.monotonic() > deadline:
                return
        changed_versions = {} if is_initial_scan else store.list_changes(collection, snapshot.mark)
        stale_keys = [key for key, version in changed_versions.items() if version > snapshot.versions.get(key, 0)]
        for index, keys in enumerate(batched(stale_keys, 1000, strict=False)):
            if index and time.monotonic() > deadline:
                return
            yield from store.get(collection, keys).values()
        snapshot.mark, snapshot.behind = change_cursor, False

    def _apply_items(self, snapshot: _ViewSnapshot[T], items: Iterable[StoreItem]) -> None:
        versions: dict[str, int] = {}
        changes: dict[str, T | None] = {}
        for item in items:
            concept = self._table.decode_record(item.data)
            row = None if not self._keep_deleted and concept.deleted else self._project(concept)
            versions[item.key] = item.version
            if item.key in changes or row != snapshot.rows.get(item.key):
                changes[item.key] = row
        if changes:
            snapshot.rows = snapshot.rows | {key: row for key, row in changes.items() if row is not None}
            for key in (key for key, row in changes.items() if row is None):
                snapshot.rows.pop(key, None)
            self._revision = ""
        snapshot.versions.update(versions)
        self._unsaved_count += len(versions)

    def compute_revision(self) -> str:
        """Hash the rows last returned. Equal contents give equal hashes in any process."""
        with self._lock:
            if not self._revision:
                content = msgspec.msgpack.encode(sorted(self._snapshot.rows.items()) if self._snapshot else [])
                self._revision = hashlib.sha256(content).hexdigest()[:24]
            return self._revision


class PartialConcept(JsonRecord):
    """A subset of a stored concept's fields, which decodes in a fifth of the time."""

    terms: list[TermForm]
    reworded: float = 0
    deleted: bool = False


def build_partial_concept_view[T](
    termbase: Termbase, name: str, row_type: type[T], project: Callable[[PartialConcept], T | None]
) -> MaterializedView[T]:
    """Build a view over `PartialConcept` records. `project` also receives deleted concepts."""
    table = RecordTable(termbase.store, termbase.concepts.collection, PartialConcept)
    return MaterializedView(termbase, name, row_type, project, keep_deleted=True, table=table)


class LanguageRow(JsonRecord):
    """The projection of a concept to one language, for readers."""

    id: str
    terms: list[TermForm]
    forms: ActiveTranslations
    state: State
    definition: str = ""
    category: str = ""
    do_not_translate: bool = False
    case_sensitive: bool = False
    order: int = 0
    part_of_speech: str = ""


def build_language_row(concept: Concept, language: str) -> LanguageRow:
    slot = concept.slots.get(language)
    return LanguageRow(
        concept.id,
        concept.terms,
        get_active_translations(concept, language),
        slot.state if slot else "open",
        concept.definition,
        concept.category,
        concept.do_not_translate,
        concept.case_sensitive,
        concept.order,
        get_part_of_speech(concept),
    )


def build_language_view(termbase: Termbase, language: str) -> MaterializedView[LanguageRow]:
    return MaterializedView(
        termbase, f"rows-{language}", LanguageRow, lambda concept: build_language_row(concept, language)
    )
