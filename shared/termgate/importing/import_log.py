"""The list of imports, and the rows that each contained.

The rows are the merge base of a declared source, and tell an undo which values a later import also gave.
"""

import zlib
from collections.abc import Iterable

import msgspec

from termgate.model import JsonRecord
from termgate.storage import StoreItem
from termgate.storage.table import RecordTable
from termgate.termbase.termbase import Termbase

MAX_IMPORTS_WITH_ROWS = 100
_PAGE_BYTES = 150_000


class ImportRecord(JsonRecord):
    id: str
    """Also the id of its changeset."""
    file: str
    who: str
    when: float
    added: int = 0
    updated: int = 0
    languages: list[str] = []
    """The languages that it added to the glossary."""
    contents: str = ""
    """A hash of the file's entries."""
    concepts: int = 0
    """The number of concepts that the file refers to."""
    ended: float = 0
    """0 if it was interrupted."""
    undone: float = 0
    source: str = ""
    """The file's entry in the `sources` setting."""
    has_rows: bool = False

    @property
    def has_changes(self) -> bool:
        return bool(self.added or self.updated or self.languages or not self.ended)


def _get_record_table(termbase: Termbase) -> RecordTable[ImportRecord]:
    return RecordTable(termbase.store, termbase.get_collection_name("imports"), ImportRecord)


def save_import_record(termbase: Termbase, record: ImportRecord) -> None:
    _get_record_table(termbase).put_many({f"list/{record.id}": record})


def list_import_records(termbase: Termbase) -> list[ImportRecord]:
    """Return all records, newest first, including those of imports that only repeated stored values."""
    table = _get_record_table(termbase)
    records = (table.decode_record(item.data) for item in termbase.store.list_group(table.collection, "list"))
    return sorted(records, key=lambda record: -record.when)


def list_imports(termbase: Termbase) -> list[ImportRecord]:
    """Return the imports that changed something, newest first."""
    return [record for record in list_import_records(termbase) if record.has_changes]


def find_source_version(records: Iterable[ImportRecord], source: str) -> ImportRecord | None:
    """Return the last complete import of the declared `source` that has not been undone."""
    return next((r for r in records if source and r.source == source and r.ended and not r.undone), None)


def save_rows(termbase: Termbase, import_id: str, rows: Iterable[tuple[str, bytes]]) -> None:
    """Store (concept id, encoded entry) pairs."""
    pages, size = list[dict[str, bytes]](), _PAGE_BYTES
    for key, row in rows:
        if (size := size + len(key) + len(row)) > _PAGE_BYTES:
            pages.append({})
            size = len(row)
        pages[-1][key] = row
    items = [
        StoreItem(f"rows-{import_id}/{index}", zlib.compress(msgspec.msgpack.encode(page), 1))
        for index, page in enumerate(pages)
    ]
    termbase.store.put(termbase.get_collection_name("imports"), items)


def load_rows(termbase: Termbase, import_id: str) -> dict[str, bytes]:
    items = termbase.store.list_group(termbase.get_collection_name("imports"), f"rows-{import_id}")
    pages = (msgspec.msgpack.decode(zlib.decompress(item.data), type=dict[str, bytes]) for item in items)
    return {key: row for page in pages for key, row in page.items()}


def prune_rows(termbase: Termbase, records: list[ImportRecord]) -> None:
    """Delete the rows of all but the newest `records`, except the current version of each declared source."""
    collection = termbase.get_collection_name("imports")
    for record in [record for record in records if record.has_rows][MAX_IMPORTS_WITH_ROWS:]:
        if record is not find_source_version(records, record.source):
            save_import_record(termbase, msgspec.structs.replace(record, has_rows=False))
            termbase.store.delete(
                collection, [i.key for i in termbase.store.list_group(collection, f"rows-{record.id}")]
            )


def get_ineffective_import_blob(termbase: Termbase) -> str:
    """Return the name of the blob that names the last imported file, if its import failed or changed nothing."""
    return f"cache/{termbase.glossary.name}/ineffective-import"
