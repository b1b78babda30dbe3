"""Two-way synchronization of the tracked file with the local store.

The file's changes since the base are merged into the store, then the store's remaining changes are written to the
file. The base is the version of the file that was last synchronized.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from termgate.errors import ConflictError, InputError
from termgate.files import read_bytes, write_atomically
from termgate.formats.tracked.document import GlossaryDocument, ParseCache
from termgate.formats.tracked.records import GlossarySnapshot
from termgate.storage import Store
from termgate.storage.table import iter_write_attempts
from termgate.termbase import GlossaryRegistry, Termbase
from termgate.termbase.export_log import record_languages
from termgate.tracking import branch_history, store_access
from termgate.tracking.file_state import (
    FileState,
    compute_content_digest,
    get_blob_prefix,
    load_file_state,
    save_file_state,
)

LOCK_TIMEOUT_SECONDS = 600

KeptSide = Literal["file", "store", "both"]

_logger = logging.getLogger(__name__)


def read_tracked_file(path: Path) -> bytes:
    """Return the content of `path`, or b'' if it is missing or has only whitespace."""
    data = read_bytes(path) if path.exists() else b""
    return b"" if data.removeprefix(b"\xef\xbb\xbf").isspace() else data


def write_tracked_file(path: Path, data: bytes, expected_data: bytes) -> bool:
    """Replace `path` with `data`. Return False, writing nothing, if its content is no longer `expected_data`."""
    if read_tracked_file(path) != expected_data:
        return False
    with write_atomically(path) as temp_path:
        temp_path.write_bytes(data)
    return True


@contextmanager
def lock_tracked_file(store_path: Path) -> Iterator[None]:
    """Exclude the other processes and threads that synchronize the store at `store_path`."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(f"{store_path}.lock", timeout=LOCK_TIMEOUT_SECONDS):
            yield
    except Timeout as error:
        raise ConflictError(f"Another process is still synchronizing {store_path}. Try again later.") from error


def load_parse_cache(store: Store, glossary_name: str) -> ParseCache | None:
    """Return the parsed content of the last synchronized version of the file."""
    data = store.read_blob(f"{get_blob_prefix(glossary_name)}file/base")
    return msgspec.msgpack.decode(data, type=ParseCache) if data else None


class FileSynchronizer:
    """The caller must hold `lock_tracked_file`."""

    def __init__(self, store: Store, glossary_name: str, path: Path) -> None:
        self.store, self.glossary_name, self.path = store, glossary_name, path
        self._file_name = os.path.relpath(path)
        self._base_key, self._pending_key = (f"{get_blob_prefix(glossary_name)}file/{n}" for n in ("base", "pending"))

    def synchronize(self, keep: KeptSide | None = None) -> None:
        """Synchronize by three-way merge, or if `keep` is set, ignore the base and keep that side's content."""
        if self.store.get("store", [f"restoring/{self.glossary_name}"]):
            return
        for _ in iter_write_attempts(self._file_name):
            if self._try_synchronize(keep):
                return

    def _try_synchronize(self, keep: KeptSide | None) -> bool:
        """Return False if the file changed in the meantime."""
        base = self._load_base()
        termbase, data = GlossaryRegistry(self.store).find_termbase(self.glossary_name), read_tracked_file(self.path)
        state = load_file_state(self.store, self.glossary_name) if base and not keep else None
        if data:
            document = GlossaryDocument(data, self._file_name, base)
        elif termbase:
            document = GlossaryDocument.create(self._file_name, termbase.glossary.source)
        else:
            return True
        store_access.validate_source_language(termbase, document.snapshot, self._file_name)
        if (document.is_blank and base and base.snapshot.records and not keep) or (keep == "file" and not data):
            raise InputError(
                f"{self._file_name} is missing or has no concepts. Restore it from Git, or write it again with "
                "`termgate sync --keep store`. To delete every concept, write `concepts: []` in it."
            )
        old_snapshot = self._select_merge_base(base, document, termbase, keep)
        if not data:
            state = None
        elif termbase is None or old_snapshot != document.snapshot:
            commit_ids = branch_history.list_checkout_commits(self.path, state.head_entry) if state else []
            self._apply_file(old_snapshot, document.build_cache(), commit_ids)

        termbase = GlossaryRegistry(self.store).open_termbase(self.glossary_name)
        cursor = self.store.get_change_cursor()
        has_changes = self._copy_store_changes(termbase, document, state.cursor if state else None)
        new_data = document.serialize() if has_changes or not data else data
        if new_data != data and not write_tracked_file(self.path, new_data, data):
            return False
        new_state = FileState(compute_content_digest(new_data), cursor, termbase.glossary.languages)
        new_state.head_entry = branch_history.get_head_entry(self.path)
        if state is None or state.digest != new_state.digest:
            self.store.write_blob(self._base_key, msgspec.msgpack.encode(document.build_cache()))
        save_file_state(self.store, self.glossary_name, new_state)
        return True

    def _load_base(self) -> ParseCache | None:
        """Return the base, after finishing an interrupted update, whose writes would look like the store's changes."""
        if data := self.store.read_blob(self._pending_key):
            self._finish_update(msgspec.msgpack.decode(data, type=_PendingUpdate))
        has_glossary = GlossaryRegistry(self.store).find_termbase(self.glossary_name) is not None
        return load_parse_cache(self.store, self.glossary_name) if has_glossary else None

    def _select_merge_base(
        self, base: ParseCache | None, document: GlossaryDocument, termbase: Termbase | None, keep: KeptSide | None
    ) -> GlossarySnapshot:
        file = document.snapshot
        if termbase is None:
            return GlossarySnapshot(file.source)
        if keep == "store":
            return file
        if base and not keep:
            return base.snapshot
        if keep == "both" or (document.is_blank and not keep):
            return GlossarySnapshot(file.source)
        stored = store_access.read_snapshot(termbase)
        if keep == "file":
            return stored
        if difference_count := sum(file.records.get(key) != data for key, data in stored.records.items()):
            raise InputError(
                f"The store has never been synchronized with {self._file_name}, and {difference_count:,} of its "
                "concepts differ or are not in the file. Run `termgate sync --keep file`, `store` or `both`."
            )
        return GlossarySnapshot(file.source, [], stored.records)

    def _apply_file(self, base: GlossarySnapshot, file: ParseCache, commit_ids: list[str]) -> None:
        changed_ids = store_access.list_changed_ids(base, file.snapshot)
        update = _PendingUpdate(base.languages, {key: base.records.get(key) for key in changed_ids}, file, commit_ids)
        self.store.write_blob(self._pending_key, msgspec.msgpack.encode(update))
        self._finish_update(update)

    def _finish_update(self, update: _PendingUpdate) -> None:
        file = update.file.snapshot
        records = {key: data for key, data in (file.records | update.base_records).items() if data}
        base = GlossarySnapshot(file.source, update.base_languages, records)
        for conflict in store_access.apply_file_changes(
            self.store, self.glossary_name, base, file, self.path.name, update.commit_ids
        ):
            command = f"concept undelete {conflict.concept}" if conflict.field == "concept" else "conflicts"
            _logger.warning(
                "Conflict: %s. The file's value is active; to restore the other, use `termgate %s`.",
                conflict.format_message(self.path.name, "the store"),
                command,
            )
        if update.commit_ids and (removed_tags := set(update.base_languages).difference(file.languages)):
            # `import` skips a recorded language that the glossary lacks, assuming that a user removed it.
            removed_tags -= branch_history.CommittedVersions(self.path, update.file).list_languages(update.commit_ids)
            record_languages(GlossaryRegistry(self.store).open_termbase(self.glossary_name), drop=removed_tags)
        self.store.write_blob(self._base_key, msgspec.msgpack.encode(update.file))
        self.store.delete_blobs([self._pending_key])

    def _copy_store_changes(self, termbase: Termbase, document: GlossaryDocument, cursor: int | None) -> bool:
        """Update `document` with the concepts written after `cursor`, or with all if None. Return whether it
        changed.
        """
        file, languages = document.snapshot, termbase.reload_glossary().languages
        if cursor is None:
            stored = store_access.read_snapshot(termbase)
            changes = {key: stored.records.get(key) for key in store_access.list_changed_ids(file, stored)}
        else:
            changed_ids = self.store.list_changes(termbase.concepts.collection, cursor)
            records = store_access.iter_stored_records(termbase, changed_ids)
            changes = {key: data for key, data in records if data != file.records.get(key)}
        has_changes = bool(changes) or set(languages) != set(file.languages)
        if has_changes:
            document.update_header(termbase.glossary.languages)
            document.update_entries(changes)
        return has_changes


class _PendingUpdate(msgspec.Struct):
    """A write-ahead record of a file version that is being merged into the store."""

    base_languages: list[str]
    base_records: dict[str, bytes | None]
    """The base's version of each record that the file changed."""
    file: ParseCache
    commit_ids: list[str] = []
