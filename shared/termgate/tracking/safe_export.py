"""Export without overwriting changes that were made to an earlier export."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from termgate.errors import InputError
from termgate.formats.glossaries import ExportReport, export_glossary, resolve_export_format
from termgate.importing.import_log import list_imports
from termgate.storage import StoreError
from termgate.termbase import Termbase
from termgate.termbase.changesets import load_changeset_pages
from termgate.termbase.export_log import hash_file, hash_path, load_export_log
from termgate.tracking.file_state import get_blob_prefix
from termgate.workspace import Workspace

_COMPLETE_FORMATS = ("csv", "xlsx", "tbx", "tbx2", "tbx3", "json")
"""The formats that list every concept, and that `import` reads without options."""


def export_safely(
    workspace: Workspace,
    path: Path,
    format_name: str | None,
    languages: Sequence[str],
    *,
    approved_only: bool,
    force: bool,
) -> ExportReport:
    """Call `export_glossary`. Unless `force` is set, refuse to replace a file with changes that the store lacks."""
    if path.resolve() == workspace.path.resolve():
        raise InputError(f"{path} is the store itself. Name another file.")
    if workspace.tracked_file and path.resolve() == workspace.tracked_file.resolve():
        raise InputError(f"{path} is the tracked glossary file, which every command updates. Name another file.")
    termbase, is_complete = workspace.open(), resolve_export_format(path, format_name) in _COMPLETE_FORMATS

    def validate_destination(file: Path) -> None:
        if not force and (problem := _describe_lost_changes(workspace, termbase, file, is_complete)):
            raise InputError(f"{file} was not replaced: {problem}, or pass --force to overwrite it.")

    start_time = time.time()
    report = export_glossary(
        termbase, path, format=format_name, languages=languages, approved_only=approved_only,
        validate_destination=validate_destination,
    )  # fmt: skip
    complete_at = start_time if is_complete and not approved_only else 0
    with suppress(StoreError):  # A read-only store can be exported too.
        for file in report.files:
            termbase.store.write_blob(_get_timestamp_key(termbase, Path(file)), str(complete_at).encode())
    return report


def _describe_lost_changes(workspace: Workspace, termbase: Termbase, file: Path, is_complete: bool) -> str:
    """Return what replacing `file` would lose and how to keep it, or ''."""
    if not file.is_file() or not file.stat().st_size or hash_file(file) in load_export_log(termbase).files:
        return ""
    from termgate.importing.file_import import import_file

    timestamp = termbase.store.read_blob(_get_timestamp_key(termbase, file))
    try:
        report = import_file(workspace, file, dry_run=True)
    except InputError as error:
        is_unrelated = not is_complete and not timestamp
        return "" if is_unrelated else f"it cannot be compared with the glossary ({str(error).rstrip('.')}). Fix it"
    changed_terms = [row.term for row in report.rows if row.action in ("added", "updated")]
    if changed_terms := changed_terms + [cell.term for cell in report.conflicts]:
        return f"it has changes that the store lacks, to {_list_terms(changed_terms)}. Import it first"
    complete_at = float(timestamp or 0)
    if is_complete and (deleted_terms := _find_deleted_terms(termbase, file, set(report.concept_ids), complete_at)):
        return f"it no longer lists {_list_terms(deleted_terms)}. Use `termgate concept delete` first"
    return ""


def _find_deleted_terms(termbase: Termbase, file: Path, listed_ids: set[str], complete_at: float) -> list[str]:
    """Return the terms of the concepts not in `listed_ids` that were exported to `file` or imported from it."""
    imports = (r for r in list_imports(termbase) if r.file == file.name and r.when > complete_at and not r.undone)
    imported_ids = {key for record in imports for page in load_changeset_pages(termbase, record.id) for key in page.ids}
    return [
        concept.term
        for concept in termbase
        if concept.id not in listed_ids and (concept.reworded < complete_at or concept.id in imported_ids)
    ]


def _list_terms(terms: list[str]) -> str:
    first_term, *other_terms = dict.fromkeys(terms)
    return f"{first_term!r} and {len(other_terms):,} more" if other_terms else repr(first_term)


def _get_timestamp_key(termbase: Termbase, file: Path) -> str:
    """Name the blob with the time of the last export to `file`, which is 0 unless it listed every concept."""
    return f"{get_blob_prefix(termbase.glossary.name)}exports/{hash_path(file)}"
