"""What earlier exports contained, for reading a file that comes back."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from termgate.model import JsonRecord
from termgate.storage import StoreError
from termgate.storage.table import RecordTable
from termgate.termbase.index import compute_digest
from termgate.termbase.termbase import Termbase

MAX_LOGGED_FILES, MAX_LOGGED_REVISIONS = 2_000, 200
_KEY = "exchanges"


class ExportLog(JsonRecord):
    files: list[str] = []
    """The `hash_file` value of each exported file, oldest first."""
    languages: list[str] = []
    """Every language that a file has contained. One that the glossary lacks has been removed since."""
    codes: dict[str, dict[str, str]] = {}
    """By `hash_path` value: the languages that the last export there wrote with an engine's code (`de` for de-AT)."""
    revisions: dict[str, str] = {}
    """By `hash_file` value: the revision id of each recent export that has the whole glossary."""


def hash_path(path: str | Path) -> str:
    return compute_digest(str(Path(path).resolve()), size=4)


def hash_file(path: str | Path) -> str:
    """Hash the contents of `path`. Return '' unless it is a regular file."""
    if not Path(path).is_file():
        return ""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def load_export_log(termbase: Termbase) -> ExportLog:
    return _open_table(termbase).get(_KEY) or ExportLog()


def record_export(termbase: Termbase, paths: list[str], codes: dict[str, dict[str, str]], revision: str = "") -> None:
    """Log the exported `paths`. `revision` is set if they have the whole glossary."""
    path_keys, digests = set(map(hash_path, paths)), list(filter(None, map(hash_file, paths)))

    def append_export(log: ExportLog) -> ExportLog:
        all_codes = [item for item in log.codes.items() if item[0] not in path_keys]
        all_codes += ((hash_path(path), file_codes) for path, file_codes in codes.items())
        revisions = log.revisions | dict.fromkeys(digests if revision else (), revision)
        return ExportLog(
            [*(digest for digest in log.files if digest not in digests), *digests][-MAX_LOGGED_FILES:],
            sorted({*log.languages, *termbase.glossary.languages}),
            dict(all_codes[-MAX_LOGGED_FILES:]),
            dict(list(revisions.items())[-MAX_LOGGED_REVISIONS:]),
        )

    with suppress(StoreError):  # A read-only store can be exported too.
        _update_export_log(termbase, append_export)


def record_languages(termbase: Termbase, *, add: Iterable[str] = (), drop: Iterable[str] = ()) -> None:
    _update_export_log(termbase, lambda log: replace(log, languages=sorted({*log.languages, *add}.difference(drop))))


def _update_export_log(termbase: Termbase, change: Callable[[ExportLog], ExportLog]) -> None:
    _open_table(termbase).update(_KEY, lambda stored: change(stored or ExportLog()))


def _open_table(termbase: Termbase) -> RecordTable[ExportLog]:
    return RecordTable(termbase.store, termbase.get_collection_name("imports"), ExportLog)
