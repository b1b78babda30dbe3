"""Restores a backup into a store. The glossary record is written last, so a partial restore is not visible."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from termgate.errors import ConflictError, InputError
from termgate.model import Concept, JsonRecord, Progress
from termgate.operations.archive import ArchiveContents, ArchivePage, ArchiveReader
from termgate.operations.backup import BackupReport, build_backup_report
from termgate.storage import StoreItem, iter_pages
from termgate.storage.table import RecordTable, encode, iter_write_attempts
from termgate.termbase import GlossaryRegistry, Termbase
from termgate.termbase.glossary_registry import validate_glossary_name
from termgate.termbase.termbase import COLLECTIONS, GLOSSARIES
from termgate.workspace import Workspace


class RestoreReport(msgspec.Struct):
    glossary: str
    backup: BackupReport
    replaced: bool = False
    resumed: bool = False
    dry_run: bool = False


class _RestoreCheckpoint(JsonRecord):
    sha256: str
    pages: int = 0
    """The number of pages written. While it is 0, existing data under the glossary name is cleared first."""


def restore_backup(
    workspace: Workspace,
    file: str | Path,
    *,
    replace: bool = False,
    dry_run: bool = False,
    on_progress: Progress | None = None,
) -> RestoreReport:
    """Verify `file`, then restore it under the workspace's glossary name, or else the name in the backup.

    Calling it again resumes an interrupted restore. `dry_run` only verifies and reports.
    """
    path = Path(file)
    with path.open("rb") as stream:
        reader = ArchiveReader(stream, str(path))
        contents = reader.verify_archive()
        glossary = msgspec.structs.replace(
            contents.summary.glossary, name=validate_glossary_name(workspace.name or contents.summary.glossary.name)
        )
        result = RestoreReport(glossary.name, build_backup_report(path, contents), dry_run=dry_run)
        if dry_run and not (workspace.stack or workspace.path.exists()):
            return result
        workspace.synchronize_file()
        store, key = workspace.store, f"restoring/{glossary.name}"
        checkpoints = RecordTable(store, "store", _RestoreCheckpoint)
        checkpoint, exists = checkpoints.get(key), GlossaryRegistry(store).find_termbase(glossary.name) is not None
        if checkpoint and checkpoint.sha256 == contents.sha256 and not exists:
            result.resumed = True
        else:
            checkpoint, result.replaced = _RestoreCheckpoint(contents.sha256), exists
        if dry_run:
            return result
        if exists and not replace:
            raise InputError(
                f"There is a glossary named {glossary.name!r} already. "
                "Pass --glossary to restore under another name, or --replace to overwrite it."
            )

        checkpoints.put_many({key: checkpoint})
        if exists:
            store.delete(GLOSSARIES, [glossary.name])
        termbase, item_count = Termbase(store, glossary), 0
        if not checkpoint.pages:
            _clear_collections(termbase, contents)
        for page_number, page in enumerate(reader.iter_pages(), 1):
            if page_number > checkpoint.pages:
                _write_page(termbase, page)
                checkpoints.put_many({key: _RestoreCheckpoint(contents.sha256, page_number)})
            if on_progress:
                total = sum(contents.items.values())
                on_progress(min(total, item_count := item_count + len(page.items)), total)
    # Unlike the concept views, it is not invalidated by versions.
    store.delete_blobs_by_prefix(f"cache/{glossary.name}/views/inbox")
    store.delete_blobs_by_prefix(f"tracking/{glossary.name}/stack/")  # The last push is no longer an ancestor.
    # Delete the checkpoint first: after a crash between these steps the restore restarts and skips no page.
    checkpoints.delete([key])
    if store.compare_and_swap(GLOSSARIES, [StoreItem(glossary.name, encode(glossary))]):
        raise ConflictError(f"Someone created {glossary.name!r} during the restore. Run it again with --replace.")
    return result


def _clear_collections(termbase: Termbase, contents: ArchiveContents) -> None:
    """Delete existing items. Concepts get tombstones instead, because cached views rely on increasing versions."""
    store = termbase.store
    for name in COLLECTIONS:
        for items in iter_pages(store, termbase.get_collection_name(name)):
            if name != "concepts":
                store.delete(termbase.get_collection_name(name), [item.key for item in items])
                continue
            obsolete_concepts = [
                termbase.concepts.decode_record(item.data) for item in items if item.key not in contents.concepts
            ]
            _overwrite_concepts(
                termbase,
                [
                    StoreItem(concept.id, encode(Concept(concept.id, concept.terms[:1], deleted=True)))
                    for concept in obsolete_concepts
                ],
            )


def _write_page(termbase: Termbase, page: ArchivePage) -> None:
    items = [StoreItem(key, data, queue=queue) for key, data, queue in page.items]
    if page.collection == "concepts":
        _overwrite_concepts(termbase, items)
    else:
        termbase.store.put(termbase.get_collection_name(page.collection), items)


def _overwrite_concepts(termbase: Termbase, concepts: Sequence[StoreItem]) -> None:
    store, collection = termbase.store, termbase.concepts.collection
    for _ in iter_write_attempts(collection) if concepts else ():
        stored_items = store.get(collection, [item.key for item in concepts])
        writes = [
            item._replace(version=stored_item.version) if stored_item else item
            for item in concepts
            if (stored_item := stored_items.get(item.key)) is None or stored_item.data != item.data
        ]
        conflicting_keys = store.compare_and_swap(collection, writes, tracked=True) if writes else set()
        if not (concepts := [item for item in concepts if item.key in conflicting_keys]):
            break
