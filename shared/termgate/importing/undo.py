"""Revert an import, keeping the values that a later import also gave."""

import time
from collections.abc import Callable, Iterator
from itertools import batched

from termgate.errors import InputError
from termgate.importing import import_log
from termgate.importing.import_log import ImportRecord
from termgate.model import SCALAR_FIELDS, JsonRecord
from termgate.termbase import Termbase
from termgate.termbase.changesets import find_changeset, load_changeset_pages
from termgate.termbase.concept_history import load_log_pages
from termgate.termbase.entries import GlossaryEntry, decode_entry
from termgate.termbase.inverse_changes import Confirmations
from termgate.termbase.revert import revert_changeset
from termgate.termbase.termbase import EDIT_BATCH_SIZE


class UndoReport(JsonRecord):
    record: ImportRecord
    reverted: int = 0
    deleted: int = 0
    """The number of deleted concepts, which the import had added."""
    kept: list[str] = []
    """The terms of the concepts in which a later change was kept."""
    removed_languages: list[str] = []


def revert_import(termbase: Termbase, import_id: str | None = None, *, actor: str, dry_run: bool = False) -> UndoReport:
    """Revert `import_id` (default: the latest import)."""
    records = import_log.list_import_records(termbase)
    record = _select_record(termbase, records, import_id)
    others = [other for other in records if other is not record]
    get_confirmations = _load_confirmations(termbase, others, record)
    _validate_revert(termbase, record, get_confirmations)
    result = revert_changeset(termbase, record.id, actor=actor, dry_run=dry_run, get_confirmations=get_confirmations)
    reverted_ids, deleted_ids = set(result.reverted), set(result.deleted)
    if not dry_run:
        # An earlier undo may have kept values only because this import had replaced or repeated them.
        for earlier in (other for other in others if other.when < record.when < other.undone):
            ids = reverted_ids.union(import_log.load_rows(termbase, record.id))
            get_confirmations = _load_confirmations(termbase, others, earlier)
            deleted_ids.update(
                revert_changeset(
                    termbase, earlier.id, actor=actor, ids=ids, get_confirmations=get_confirmations
                ).deleted
            )
        record.undone = time.time()
        import_log.save_import_record(termbase, record)
    kept_terms = sorted({term for term, _ in result.kept})
    return UndoReport(record, len(reverted_ids - deleted_ids), len(deleted_ids), kept_terms)


def _select_record(termbase: Termbase, records: list[ImportRecord], import_id: str | None) -> ImportRecord:
    record = next((r for r in records if r.has_changes and (r.id == import_id if import_id else not r.undone)), None)
    if record is None:
        raise InputError(
            f"There is no import {f'{import_id[:40]!r} ' if import_id else ''}to undo. See `termgate imports`."
        )
    if not import_id and (file_name := termbase.store.read_blob(import_log.get_ineffective_import_blob(termbase))):
        raise InputError(
            f"The last import, of {file_name.decode()}, changed nothing. To undo the earlier import of {record.file}: "
            f"termgate import --undo {record.id}"
        )
    return record


def _validate_revert(
    termbase: Termbase, record: ImportRecord, get_confirmations: Callable[[str], Confirmations]
) -> None:
    """Raise `InputError` if `record` is undone, or if the current version of the tracked file lacks its changes.

    All branches share the store, so after a synchronization `record.undone` may describe another branch.
    """
    if file_name := _find_synchronized_file(termbase, record):
        result = revert_changeset(termbase, record.id, actor="", dry_run=True, get_confirmations=get_confirmations)
        if result.reverted or result.deleted:
            return
    if record.undone:
        raise InputError(f"The import {record.id} of {record.file} has been undone already.")
    if file_name:
        raise InputError(
            f"{file_name} has no changes from the import {record.id} of {record.file}. Switch to a branch that has "
            "them, or pass another id from `termgate imports`."
        )


def _find_synchronized_file(termbase: Termbase, record: ImportRecord) -> str | None:
    """Return the name of the tracked file if it changed a concept of `record` after the import or its last undo."""
    since = max(record.when, record.ended, record.undone)
    concept_ids = {key for page in load_changeset_pages(termbase, record.id) for key in page.ids}
    for batch in batched(sorted(concept_ids), EDIT_BATCH_SIZE, strict=False):
        head_keys = [concept.log for concept in termbase.concepts.get_many(batch).values() if concept.reworded > since]
        for key in {page.changeset for page in load_log_pages(termbase, head_keys, since).values()} - {"", record.id}:
            if (changeset := find_changeset(termbase, key)) and changeset.kind == "sync" and changeset.when > since:
                return changeset.summary
    return None


def _load_confirmations(
    termbase: Termbase, records: list[ImportRecord], reverted: ImportRecord
) -> Callable[[str], Confirmations]:
    """Return a function that lists, for a concept id, the values that the imports after `reverted` gave."""
    later_records = (r for r in records if r.has_rows and not r.undone and r.when > reverted.when)
    all_rows = [import_log.load_rows(termbase, r.id) for r in later_records if r.contents != reverted.contents]
    return lambda key: [pair for rows in all_rows if key in rows for pair in _iter_values(decode_entry(rows[key]))]


def _iter_values(entry: GlossaryEntry) -> Iterator[tuple[str, str]]:
    yield from (("term", form.text) for form in entry.terms)
    yield from ((language, form.text) for language, forms in entry.forms.items() for form in forms)
    yield from ((f"note {name}", text) for name, text in entry.notes.items())
    for name in SCALAR_FIELDS:
        yield name, str(getattr(entry, name))
