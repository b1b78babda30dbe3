"""`push` and `pull`: three-way merges between the tracked file and a stack.

The base is the last pushed version of the file. A pull cannot advance it, because its result may never be merged into
the pushed branch. Instead the stack stores what the pull read, under an id that is written to the file. A file with
that id descends from both versions, so its base is their merge, as in Git's recursive strategy.
"""

import hashlib
import os
from collections import defaultdict
from typing import Literal

import msgspec

from termgate.errors import InputError
from termgate.formats.tracked.document import EntryIdentity, GlossaryDocument, ParseCache
from termgate.formats.tracked.records import GlossarySnapshot, TrackedConcept, decode_record, encode_record
from termgate.termbase import GlossaryRegistry
from termgate.termbase.list_merge import merge_lists
from termgate.tracking import store_access
from termgate.tracking.file_state import get_blob_prefix
from termgate.tracking.file_sync import read_tracked_file, write_tracked_file
from termgate.tracking.merging import DELETED, MergeConflict, get_manual_content, merge_concept
from termgate.workspace import Workspace

MAX_RETAINED_PULLS = 100

PreferredSide = Literal["file", "stack"]


class _PushedFile(GlossarySnapshot):
    """The file at the last push, which is the base of the next merge."""

    identities: dict[bytes, EntryIdentity] = {}

    def to_cache(self) -> ParseCache:
        return ParseCache(GlossarySnapshot(self.source, self.languages, self.records), self.identities)


class StackSyncReport(msgspec.Struct):
    added: list[str] = []
    changed: list[str] = []
    deleted: list[str] = []
    """The terms of the concepts that the merge adds, changes and deletes at its destination."""
    conflicts: list[MergeConflict] = []
    written: bool = False


class _PullRecord(msgspec.Struct):
    """The differences between the last pushed version and the stack, at the time of a pull."""

    languages: tuple[list[str], list[str]]
    records: dict[str, tuple[bytes | None, bytes | None]]


class StackSynchronizer:
    """Reads both sides and merges them in memory. Nothing is written if there are conflicts and `prefer` is None."""

    def __init__(self, workspace: Workspace, prefer: PreferredSide | None = None) -> None:
        path, stack, glossary_name = workspace.require_tracked_file(), workspace.stack, workspace.tracked_name
        if stack is None:
            raise InputError(f"Name the stack, as in --stack {workspace.settings.stack.name}.")
        store = workspace.store
        self.store, self.stack, self.glossary_name, self.path, self.prefer = store, stack, glossary_name, path, prefer
        self._file_name = os.path.relpath(path)
        self._prefix = f"{get_blob_prefix(glossary_name)}stack/"
        self._termbase = GlossaryRegistry(store).find_termbase(glossary_name)
        if not (self._termbase or workspace.settings.glossary.name) and (names := GlossaryRegistry(store).list_names()):
            raise InputError(f"Stack {stack} has the glossaries {', '.join(names)}. Set `name` in [glossary].")
        self._data = read_tracked_file(path)
        pushed = self._load_blob("pushed", _PushedFile)
        cache = pushed.to_cache() if pushed else None
        if self._data:
            self.document = GlossaryDocument(self._data, self._file_name, cache)
        else:
            source = GlossaryRegistry(store).open_termbase(glossary_name).glossary.source
            self.document = GlossaryDocument.create(self._file_name, source)
        self.file, empty = self.document.snapshot, GlossarySnapshot(self.document.snapshot.source)
        store_access.validate_source_language(self._termbase, self.file, self._file_name)
        self.stored = store_access.read_snapshot(self._termbase) if self._termbase else empty
        self._pushed = cache.snapshot if cache else empty
        self._pending_pull_ids = self._load_blob("pending-pulls", list[str]) or []
        """The pulls that no push has included, oldest first."""
        self._pull_id = self.document.header.pulled.get(stack, "")
        self.base = empty if self.document.is_blank else self._build_merge_base()
        self.conflicts: list[MergeConflict] = []
        self.merged = self._merge_snapshots()

    def push(self, *, dry_run: bool = False) -> StackSyncReport:
        if self.document.is_blank:
            raise InputError(f"{self._file_name} is missing or has no concepts, so there is nothing to push.")
        report = self._build_report(self.stored)
        if dry_run or (self.conflicts and not self.prefer):
            return report
        # This second merge detects edits that reviewers made after `stored` was read.
        report.conflicts += store_access.apply_file_changes(
            self.store, self.glossary_name, self.stored, self.merged, self.path.name
        )
        pushed = _PushedFile(
            self.file.source, self.file.languages, self.file.records, self.document.build_cache().identities
        )
        self.store.write_blob(f"{self._prefix}pushed", msgspec.msgpack.encode(pushed))
        if self._pull_id in self._pending_pull_ids:
            self._save_pending_pulls(self._pending_pull_ids[self._pending_pull_ids.index(self._pull_id) + 1 :])
        report.written = True
        return report

    def pull(self, *, dry_run: bool = False) -> StackSyncReport:
        GlossaryRegistry(self.store).open_termbase(self.glossary_name)
        report = self._build_report(self.file)
        if dry_run or (self.conflicts and not self.prefer):
            return report
        report.written = True
        changes = {key: self.merged.records.get(key) for key in store_access.list_changed_ids(self.file, self.merged)}
        if self._data and not (changes or self.conflicts) and set(self.merged.languages) == set(self.file.languages):
            return report
        self.document.update_header(self.merged.languages, self.document.header.pulled | {self.stack: self._log_pull()})
        self.document.update_entries(changes)
        if not write_tracked_file(self.path, self.document.serialize(), self._data):
            raise InputError(f"{self._file_name} changed during the pull. Run it again.")
        return report

    def _log_pull(self) -> str:
        pushed, stored = self._pushed, self.stored
        changed_ids = store_access.list_changed_ids(pushed, stored)
        records = {key: (pushed.records.get(key), stored.records.get(key)) for key in changed_ids}
        data = msgspec.msgpack.encode(_PullRecord((pushed.languages, stored.languages), records), order="deterministic")
        pull_id = hashlib.sha256(data).hexdigest()[:12]
        self.store.write_blob(f"{self._prefix}pulls/{pull_id}", data)
        pull_ids = [*(other_id for other_id in self._pending_pull_ids if other_id != pull_id), pull_id]
        self._save_pending_pulls(pull_ids[-MAX_RETAINED_PULLS:])
        return pull_id

    def _load_blob[T](self, name: str, record_type: type[T]) -> T | None:
        data = self.store.read_blob(self._prefix + name) if self._termbase else None
        return msgspec.msgpack.decode(data, type=record_type) if data else None

    def _save_pending_pulls(self, pull_ids: list[str]) -> None:
        self.store.write_blob(f"{self._prefix}pending-pulls", msgspec.msgpack.encode(pull_ids))
        if obsolete_ids := set(self._pending_pull_ids).difference(pull_ids):
            self.store.delete_blobs([f"{self._prefix}pulls/{pull_id}" for pull_id in obsolete_ids])

    def _build_merge_base(self) -> GlossarySnapshot:
        pushed, is_pending = self._pushed, self._pull_id in self._pending_pull_ids
        if not (is_pending and (pull := self._load_blob(f"pulls/{self._pull_id}", _PullRecord))):
            return pushed
        records = dict[str, bytes | None](pushed.records)
        for key, versions in pull.records.items():
            old, pulled = (decode_record(version) if version else None for version in versions)
            records[key] = encode_record(merge_concept(old, pushed.get_concept(key), pulled)[0])
        languages = merge_lists(pull.languages[0], pushed.languages, pull.languages[1])
        return GlossarySnapshot(pushed.source, languages, {key: data for key, data in records.items() if data})

    def _merge_snapshots(self) -> GlossarySnapshot:
        base, file, stored = self.base, self.file, self.stored
        languages = merge_lists(base.languages, file.languages, stored.languages)
        file_ids_by_stored_id = self._match_added_concepts()
        stored_ids = {file_id: stored_id for stored_id, file_id in file_ids_by_stored_id.items()}
        changed_ids = [key for key in store_access.list_changed_ids(stored, file) if key not in file_ids_by_stored_id]
        records: dict[str, bytes | None] = file.records | dict.fromkeys(file_ids_by_stored_id)
        for key in changed_ids:
            base_record, file_record = base.get_concept(key), file.get_concept(key)
            if stored_record := stored.get_concept(stored_ids.get(key, key)):
                stored_record.id = key
            sides = (stored_record, file_record) if self.prefer == "stack" else (file_record, stored_record)
            record, conflicts = merge_concept(base_record, *sides)
            self.conflicts += conflicts
            if record:
                self._resolve_removed_languages(record, languages)
            records[key] = encode_record(record)
        return GlossarySnapshot(file.source, languages, {key: data for key, data in records.items() if data})

    def _resolve_removed_languages(self, record: TrackedConcept, languages: list[str]) -> None:
        """Handle the slots of `record` that one side wrote in a language that the other side removed."""
        for tag in [tag for tag in record.slots if tag not in languages]:
            if tag in get_manual_content(record).slots:
                self.conflicts.append(MergeConflict(record.id, record.term, "form", DELETED, "(edited)", tag))
                if (self.prefer == "stack") == (tag in self.stored.languages):
                    self.conflicts[-1].kept, self.conflicts[-1].discarded = "(edited)", DELETED
                    languages.append(tag)
                    continue
            del record.slots[tag]

    def _match_added_concepts(self) -> dict[str, str]:
        """Map the id of each concept added on the stack to the id of the same concept added in the file."""
        base_ids = self.base.records
        file_additions, stored_additions = (
            [decode_record(data) for key, data in side.records.items() if key not in other and key not in base_ids]
            for side, other in ((self.file, self.stored.records), (self.stored, self.file.records))
        )
        candidates_by_term = defaultdict[str, list[TrackedConcept]](list)
        for record in file_additions:
            candidates_by_term[record.term].append(record)
        file_ids = {}
        for record in stored_additions:
            for candidate in candidates_by_term[record.term]:
                if candidate.definition == record.definition or not (candidate.definition and record.definition):
                    file_ids[record.id] = candidate.id
                    candidates_by_term[record.term].remove(candidate)
                    break
        return file_ids

    def _build_report(self, destination: GlossarySnapshot) -> StackSyncReport:
        report = StackSyncReport(conflicts=list(self.conflicts))
        for key in store_access.list_changed_ids(destination, self.merged):
            old, new = destination.records.get(key), self.merged.records.get(key)
            terms = report.changed if old and new else report.added if new else report.deleted
            terms.append(decode_record(new or destination.records[key]).term)
        return report
