"""The local store: one SQLite file, which several processes may use at once."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

from termgate.errors import InputError
from termgate.storage import FORMAT, StoreError, StoreItem, check_format_version
from termgate.storage.table import encode

APPLICATION_ID = int.from_bytes(b"TGAT")
LOCK_TIMEOUT_SECONDS = 60

_ERROR_MESSAGES = {
    sqlite3.SQLITE_FULL: "cannot grow, because the disk is full. Free some space, and run the command again",
    sqlite3.SQLITE_IOERR: "cannot be read or written. Check that its disk is there and has space",
    sqlite3.SQLITE_READONLY: "is read-only. Make the file and its directory writable, or work on a copy",
    sqlite3.SQLITE_BUSY: "is locked by another program. Close that program, and run the command again",
    sqlite3.SQLITE_CORRUPT: "is damaged. Restore a backup into a new store with `termgate restore`",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that its directory exists and that you may use it",
    sqlite3.SQLITE_NOTADB: "is not a termgate store",
}

_SCHEMA = (
    """CREATE TABLE items (collection TEXT NOT NULL, key TEXT NOT NULL, version INTEGER NOT NULL,
                           queue TEXT, changed INTEGER, data BLOB NOT NULL, UNIQUE (collection, key))""",
    "CREATE INDEX queues ON items (collection, queue, key) WHERE queue IS NOT NULL",
    "CREATE INDEX changes ON items (collection, changed, key, version) WHERE changed IS NOT NULL",
    "CREATE TABLE blobs (name TEXT PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE clock (now INTEGER NOT NULL)",
    "INSERT INTO clock VALUES (0)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
_SELECT = "SELECT key, data, version, coalesce(queue, '') FROM items WHERE collection = ? AND "
_IN_JSON_ARRAY = "IN (SELECT value FROM json_each(?))"
_SELECT_CONFLICTS = """SELECT read.key FROM json_each(?) AS read
    LEFT JOIN items ON collection = ? AND items.key = read.key
           WHERE coalesce(version, 0) != read.value"""
_UPSERT = """INSERT INTO items
            SELECT ?, json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'), ?,
                   substr(?, json_extract(value, '$[3]'), json_extract(value, '$[4]'))
            FROM json_each(?) WHERE true
            ON CONFLICT (collection, key) DO UPDATE SET
            version = excluded.version, queue = excluded.queue, changed = excluded.changed, data = excluded.data"""


def _encode_json_text(value: object) -> str:
    return encode(value).decode()


class SqliteStore:
    def __init__(self, path: str | Path) -> None:
        self._lock, self._path = threading.RLock(), Path(path)
        file = self._path.resolve()
        self._read_only = file.is_file() and not (os.access(file, os.W_OK) and os.access(file.parent, os.W_OK))
        # A reader needs the WAL and shared-memory files and cannot create them here. If they are absent, there is no
        # writer.
        mode = "mode=ro" if Path(f"{file}-wal").exists() else "immutable=1"
        with self._translate_errors():
            self._db = sqlite3.connect(
                f"{file.as_uri()}?{mode}" if self._read_only else path,
                uri=self._read_only,
                timeout=LOCK_TIMEOUT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
        self._format = FORMAT
        try:
            self._initialize_database()
        except BaseException:
            self._db.close()
            raise

    def _initialize_database(self) -> None:
        if not self._execute_sql("SELECT 1 FROM sqlite_master"):
            self._execute_sql("PRAGMA page_size = 8192")  # A concept takes 1-2 kB, so smaller pages waste space.
            # Otherwise a run's temporary data remains as free pages.
            self._execute_sql("PRAGMA auto_vacuum = FULL")
            self._execute_sql("PRAGMA journal_mode = WAL")
            with self._begin_transaction():
                if not self._execute_sql("SELECT 1 FROM sqlite_master"):
                    for statement in _SCHEMA:
                        self._db.execute(statement)
        if self._execute_sql("PRAGMA application_id") != [(APPLICATION_ID,)]:
            raise InputError(f"{self._path} is another program's database, not a termgate store.")
        self._format = self._execute_sql("PRAGMA user_version")[0][0]
        check_format_version(self._format, str(self._path))
        self._execute_sql("PRAGMA synchronous = NORMAL")
        self._execute_sql("PRAGMA cache_size = -65536")
        # Keys are hashes, so a small write modifies many pages.
        self._execute_sql("PRAGMA wal_autocheckpoint = 5000")

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Convert SQLite file errors to StoreError. Errors in SQL statements propagate unchanged."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            if message := _ERROR_MESSAGES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF):
                raise StoreError(f"{self._path} {message}.") from error
            raise

    def _execute_sql(self, sql: str, *values: object) -> list[Any]:
        with self._lock, self._translate_errors():
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def _begin_transaction(self) -> Iterator[None]:
        with self._lock:
            with self._translate_errors(), self._db:
                self._db.execute("BEGIN IMMEDIATE")
                if self._format < FORMAT:
                    check_format_version(self._execute_sql("PRAGMA user_version")[0][0], str(self._path))
                    self._db.execute(f"PRAGMA user_version = {FORMAT}")
                yield
            self._format = FORMAT

    def get(self, collection: str, keys: Iterable[str]) -> dict[str, StoreItem]:
        # User input is looked up as an id and may contain a lone surrogate, which only `json` can encode.
        rows = self._execute_sql(f"{_SELECT} key {_IN_JSON_ARRAY}", collection, json.dumps(list(keys)))
        return {row[0]: StoreItem(*row) for row in rows}

    def put(self, collection: str, items: Iterable[StoreItem]) -> None:
        unversioned_items = [item._replace(version=0) if item.version else item for item in items]
        with self._begin_transaction():
            self._write_items(collection, unversioned_items, None)

    def compare_and_swap(self, collection: str, items: Sequence[StoreItem], *, tracked: bool = False) -> set[str]:
        expected_versions = _encode_json_text({item.key: item.version for item in items})
        with self._begin_transaction():
            if tracked:
                self._db.execute("UPDATE clock SET now = now + 1")
            conflicting_keys = {row[0] for row in self._execute_sql(_SELECT_CONFLICTS, expected_versions, collection)}
            self._write_items(
                collection,
                [item for item in items if item.key not in conflicting_keys],
                self.get_change_cursor() if tracked else None,
            )
        return conflicting_keys

    def _write_items(self, collection: str, items: list[StoreItem], now: int | None) -> None:
        # Use a single statement: `executemany` would reacquire the GIL after every row.
        offsets = accumulate((len(item.data) for item in items), initial=1)
        rows = [
            (i.key, i.version + 1, i.queue or None, offset, len(i.data))
            for i, offset in zip(items, offsets, strict=False)
        ]
        self._execute_sql(
            _UPSERT, collection, now, b"".join(item.data for item in items) + b".", _encode_json_text(rows)
        )

    def delete(self, collection: str, keys: Iterable[str]) -> None:
        self._execute_sql(
            f"DELETE FROM items WHERE collection = ? AND key {_IN_JSON_ARRAY}",
            collection,
            _encode_json_text(list(keys)),
        )

    def list_page(self, collection: str, *, after: str = "", limit: int = 1000) -> list[StoreItem]:
        return [
            StoreItem(*row)
            for row in self._execute_sql(f"{_SELECT} key > ? ORDER BY key LIMIT ?", collection, after, limit)
        ]

    def list_group(self, collection: str, name: str) -> list[StoreItem]:
        # "0" is the character after "/".
        rows = self._execute_sql(f"{_SELECT} key >= ? AND key < ? ORDER BY key", collection, f"{name}/", f"{name}0")
        return [StoreItem(*row) for row in rows]

    def list_queued_keys(self, collection: str, queue: str, *, after: str = "", limit: int = 1000) -> list[str]:
        sql = """SELECT key FROM items INDEXED BY queues
                 WHERE collection = ? AND queue = ? AND key > ? ORDER BY key LIMIT ?"""
        return [row[0] for row in self._execute_sql(sql, collection, queue, after, limit)]

    def get_change_cursor(self) -> int:
        return int(self._execute_sql("SELECT now FROM clock")[0][0])

    def list_changes(self, collection: str, since: int) -> dict[str, int]:
        return dict(
            self._execute_sql("SELECT key, version FROM items WHERE collection = ? AND changed > ?", collection, since)
        )

    def read_blob(self, name: str) -> bytes | None:
        rows = self._execute_sql("SELECT data FROM blobs WHERE name = ?", name)
        return rows[0][0] if rows else None

    def write_blob(self, name: str, data: bytes) -> None:
        if not (self._read_only and name.startswith("cache/")):  # The cache is optional for a reader.
            self._execute_sql("INSERT OR REPLACE INTO blobs VALUES (?, ?)", name, data)

    def delete_blobs(self, names: Iterable[str]) -> None:
        self._execute_sql(f"DELETE FROM blobs WHERE name {_IN_JSON_ARRAY}", _encode_json_text(list(names)))

    def delete_blobs_by_prefix(self, prefix: str) -> None:
        self._execute_sql("DELETE FROM blobs WHERE substr(name, 1, length(?1)) = ?1", prefix)

    def close(self) -> None:
        with self._lock:
            self._db.close()
