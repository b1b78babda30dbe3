"""Online backup of a glossary, tolerating concurrent writes."""

import os
import time
from collections.abc import Iterator
from itertools import batched
from pathlib import Path

import msgspec

from termgate.errors import InputError
from termgate.files import write_atomically
from termgate.model import Progress
from termgate.operations.archive import SIGNATURE, ArchiveContents, ArchiveReader, ArchiveSummary, ArchiveWriter
from termgate.pipeline.run_records import RunRecord
from termgate.providers.dispatch.budget import BudgetLedger
from termgate.storage import StoreItem, iter_pages
from termgate.storage.table import encode
from termgate.termbase import Termbase
from termgate.termbase.termbase import COLLECTIONS

BACKUP_SUFFIX = ".tgbackup"
EXCLUDED_COLLECTIONS = ("batches", "submissions", "invitations")
"""Specific to their store: in-flight work, and invitation links that a restore must not reactivate."""
MAX_INCREMENTAL_PASSES = 3


class BackupReport(msgspec.Struct):
    file: str
    glossary: str
    source: str
    languages: list[str]
    created: float
    concepts: int
    items: dict[str, int]
    """Item counts by collection."""
    size: int
    sha256: str
    """The hash of the file without its last 32 bytes, which contain this hash."""


def build_backup_report(path: Path, contents: ArchiveContents) -> BackupReport:
    glossary, concept_count = contents.summary.glossary, sum(contents.concepts.values())
    return BackupReport(str(path), glossary.name, glossary.source, glossary.languages, contents.summary.created,
                  concept_count,
                  contents.items, path.stat().st_size, contents.sha256)  # fmt: skip


def build_default_backup_path(label: str) -> Path:
    """Return an unused file name in the current directory."""
    stem = f"{label}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}"
    path, number = Path(stem + BACKUP_SUFFIX), 1
    while path.exists():
        path = Path(f"{stem}-{(number := number + 1)}{BACKUP_SUFFIX}")
    return path


def validate_backup_destination(path: Path) -> None:
    if not path.resolve().parent.is_dir():
        raise InputError(f"Cannot write {path.name}: there is no directory {path.parent}.")
    if str(path) == "-" or (path.exists() and not path.is_file()):
        raise InputError(f"A backup is read back to verify it, so it must go to a file, not to {path}.")
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(SIGNATURE)) not in (SIGNATURE, b""):
                raise InputError(f"{path} exists and is not a backup, so it is not overwritten. Choose another name.")


def create_backup(
    termbase: Termbase, file: str | Path | None = None, *, on_progress: Progress | None = None
) -> BackupReport:
    """Write a backup to a temporary file, verify it, then atomically move it to `file`."""
    path = Path(file or build_default_backup_path(termbase.glossary.name))
    validate_backup_destination(path)
    with write_atomically(path) as temporary_path, temporary_path.open("w+b") as stream:
        writer, item_count = ArchiveWriter(stream), 0
        opened_languages = termbase.reload_glossary().opened
        for name, items in _iter_collection_pages(termbase):
            writer.write_items(name, items)
            if on_progress:
                on_progress(item_count := item_count + len(items), None)
        # A language added during the backup may have slots in only some of the copied concepts.
        writer.write_trailer(
            ArchiveSummary(
                msgspec.structs.replace(termbase.reload_glossary(), opened=opened_languages), round(time.time(), 3)
            )
        )
        stream.flush()
        os.fsync(stream.fileno())
        contents = ArchiveReader(stream, str(path)).verify_archive()
    return build_backup_report(path, contents)


def _iter_collection_pages(termbase: Termbase) -> Iterator[tuple[str, list[StoreItem]]]:
    """Yield concepts first. Index entries and history are written before their concept, so none can be missing."""
    for items in _iter_concept_pages(termbase):
        yield "concepts", [_strip_leases(termbase, item) for item in items]
    for name in (name for name in COLLECTIONS if name not in ("concepts", *EXCLUDED_COLLECTIONS)):
        for items in iter_pages(termbase.store, termbase.get_collection_name(name)):
            if name == "runs":
                items = [
                    item
                    for item in items
                    if _is_run_finished(termbase.get_table(name, RunRecord).decode_record(item.data))
                ]
            elif name == "ledgers":
                items = [
                    _mark_reservations_unconfirmed(
                        item, termbase.get_table(name, BudgetLedger).decode_record(item.data)
                    )
                    for item in items
                ]
            yield name, items


def _iter_concept_pages(termbase: Termbase) -> Iterator[list[StoreItem]]:
    """Yield all concepts, then those modified during the scan.

    Otherwise a concurrent merge could leave the backup with neither concept's translations.
    """
    store, collection = termbase.store, termbase.concepts.collection
    change_cursor, versions = store.get_change_cursor(), {}
    for items in iter_pages(store, collection):
        versions.update({item.key: item.version for item in items})
        yield items
    for _ in range(MAX_INCREMENTAL_PASSES):
        since, change_cursor = change_cursor, store.get_change_cursor()
        changed_keys = [
            key for key, version in store.list_changes(collection, since).items() if version > versions.get(key, 0)
        ]
        if not changed_keys:
            break
        for batch in batched(changed_keys, 1000, strict=False):
            items = list(store.get(collection, batch).values())
            versions.update({item.key: item.version for item in items})
            yield items


def _strip_leases(termbase: Termbase, item: StoreItem) -> StoreItem:
    if b'"leases":' not in item.data:
        return item
    return item._replace(data=encode(msgspec.structs.replace(termbase.concepts.decode_record(item.data), leases={})))


def _is_run_finished(run: RunRecord) -> bool:
    return run.last is not None and run.last.action == "finish"


def _mark_reservations_unconfirmed(item: StoreItem, ledger: BudgetLedger) -> StoreItem:
    """Move reserved costs to `unconfirmed`: a restored ledger never receives the costs of in-flight requests."""
    ledger.unconfirmed, ledger.held = ledger.unconfirmed + sum(ledger.held.values()), {}
    return item._replace(data=encode(ledger))
