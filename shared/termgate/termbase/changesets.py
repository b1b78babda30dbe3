"""Changesets: groups of writes that are reverted together.

Each log page names its changeset, so the before-image, the write and its membership are committed atomically. The
`changesets` collection has only a header and an index of the affected concepts, which is written ahead of them.
"""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import batched
from typing import Any, Literal, cast

from termgate.model import Concept, JsonRecord
from termgate.storage import Store, StoreItem
from termgate.storage.table import RecordTable, encode
from termgate.termbase.index import compute_digest
from termgate.termbase.termbase import Termbase

ChangesetKind = Literal["import", "review", "merge", "retire", "sync", "revert"]

_SIDE_COLLECTIONS = ("inbox", "usage")
"""Collections without a log, whose updates a changeset records in its index."""
_IDS_PER_PAGE = 400


class Changeset(JsonRecord):
    id: str
    kind: ChangesetKind
    summary: str
    who: str
    when: float
    ended: float = 0
    """0 while it is in progress or interrupted."""
    reverts: str = ""
    """For a revert: the id of the reverted changeset."""
    revert: str = ""
    """The id of the last revert that was started on it."""
    run_prefix: str = ""
    """The writes of pipeline runs whose id has this prefix belong to it too."""
    commits: list[str] = []
    """For a sync after a Git checkout: see `tracking.branch_history.list_checkout_commits`."""


class RecordChange(JsonRecord):
    """An update of a record in one of `_SIDE_COLLECTIONS`, by changed field."""

    collection: str
    key: str
    before: dict[str, Any]
    """A field that had its default value is absent."""
    after: dict[str, str]
    """`hash_field_value` of each changed field."""


class ChangesetPage(JsonRecord):
    ids: list[str] = []
    records: list[RecordChange] = []
    migrated: list[tuple[Concept, Concept]] = []
    """(before, after) states from the undo data of formats 1 and 2. They precede the changeset's log pages."""


def hash_field_value(value: object) -> str:
    return compute_digest(encode(value).decode())


def _get_table[T](termbase: Termbase, record_type: type[T]) -> RecordTable[T]:
    return RecordTable(termbase.store, termbase.get_collection_name("changesets"), record_type, compressed=True)


def find_changeset(termbase: Termbase, changeset_id: str) -> Changeset | None:
    return _get_table(termbase, Changeset).get(f"list/{changeset_id}")


def save_changeset(termbase: Termbase, changeset: Changeset) -> None:
    _get_table(termbase, Changeset).put_many({f"list/{changeset.id}": changeset})


def load_changeset_pages(termbase: Termbase, changeset_id: str) -> list[ChangesetPage]:
    """Return the index pages of a changeset, oldest first."""
    table = _get_table(termbase, ChangesetPage)
    return [
        table.decode_record(item.data) for item in sorted(termbase.store.list_group(table.collection, changeset_id))
    ]


def save_changeset_pages(termbase: Termbase, changeset_id: str, name: str, pages: Iterable[ChangesetPage]) -> None:
    keyed_pages = {f"{changeset_id}/{name}-{index}": page for index, page in enumerate(pages)}
    _get_table(termbase, ChangesetPage).put_many(keyed_pages)


class ChangesetWriter:
    """Stores the header and the index of `changeset`. Nothing is stored until the first write."""

    def __init__(self, termbase: Termbase, changeset: Changeset, on_start: Callable[[], None] | None = None) -> None:
        self.termbase, self.changeset, self._on_start = termbase, changeset, on_start
        self.is_started = self.has_writes = False
        self.concept_ids: set[str] = set()

    def add_concept_ids(self, ids: Iterable[str]) -> None:
        new_ids = [key for key in ids if key not in self.concept_ids]
        self._append_pages(ChangesetPage(list(page)) for page in batched(new_ids, _IDS_PER_PAGE, strict=False))
        self.concept_ids.update(new_ids)

    def _append_pages(self, pages: Iterable[ChangesetPage]) -> None:
        if not self.is_started:
            save_changeset(self.termbase, self.changeset)
            if self._on_start:
                self._on_start()
            self.is_started = True
        save_changeset_pages(self.termbase, self.changeset.id, f"{time.time_ns():x}", pages)

    def record_and_swap(self, collection: str, items: Sequence[StoreItem], *, tracked: bool = False) -> set[str]:
        """`Store.compare_and_swap`, which first records the updates of `_SIDE_COLLECTIONS`."""
        store, name = self.termbase.store, collection.rpartition(":")[2]
        if name not in _SIDE_COLLECTIONS:
            return store.compare_and_swap(collection, items, tracked=tracked)
        stored_items, changes = store.get(collection, [item.key for item in items]), []
        decode_record = RecordTable(store, collection, dict[str, Any]).decode_record
        # A candidate has no valid empty state, so its creation is not recorded.
        for item in (item for item in items if item.key in stored_items or name != "inbox"):
            old = decode_record(stored_items[item.key].data) if item.key in stored_items else {}
            new = decode_record(item.data)
            digests = {key: hash_field_value(new.get(key)) for key in old | new if old.get(key) != new.get(key)}
            changes.append(RecordChange(name, item.key, {key: old[key] for key in digests if key in old}, digests))
        self._append_pages(ChangesetPage(records=[change]) for change in changes)
        conflicting_keys = store.compare_and_swap(collection, items, tracked=tracked)
        self.has_writes |= len(conflicting_keys) < len(items)
        return conflicting_keys


class _RecordingStore:
    def __init__(self, writer: ChangesetWriter) -> None:
        self._store, self.compare_and_swap = writer.termbase.store, writer.record_and_swap

    def __getattr__(self, name: str) -> object:
        return getattr(self._store, name)


class ChangesetRecorder(Termbase):
    """A termbase whose writes belong to `changeset`, which is new or being resumed."""

    writer: ChangesetWriter

    def __init__(self, termbase: Termbase, changeset: Changeset, on_start: Callable[[], None] | None = None) -> None:
        writer = ChangesetWriter(termbase, changeset, on_start)
        super().__init__(cast(Store, _RecordingStore(writer)), termbase.glossary)
        self.writer = writer


def create_changeset(kind: ChangesetKind, summary: str, actor: str, changeset_id: str = "") -> Changeset:
    return Changeset(changeset_id or os.urandom(8).hex(), kind, summary, actor, time.time())


def begin_changeset(
    termbase: Termbase, kind: ChangesetKind, summary: str, *, actor: str, changeset_id: str = ""
) -> Termbase:
    """Return a termbase whose writes form a new changeset, or `termbase` itself if it already records one.

    Passing the same `changeset_id` again resumes the changeset.
    """
    return (
        termbase
        if termbase.writer
        else ChangesetRecorder(termbase, create_changeset(kind, summary, actor, changeset_id))
    )


def finish_changeset(recorder: Termbase) -> Changeset | None:
    """Mark the changeset of `recorder` as complete and return it, or return None if nothing was written."""
    if not (recorder.writer and recorder.writer.has_writes):
        return None
    recorder.writer.changeset.ended = time.time()
    save_changeset(recorder, recorder.writer.changeset)
    return recorder.writer.changeset
