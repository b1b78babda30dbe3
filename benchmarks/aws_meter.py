"""A store that counts billable DynamoDB and S3 usage per item, using the production item layout."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from math import ceil

from termgate.storage import StoreItem
from termgate.storage import dynamodb_layout as layout
from termgate.storage.dynamodb_client import THREAD_COUNT
from termgate.storage.sqlite import SqliteStore

WRITE_UNIT, READ_UNIT = 1024, 4096
INDEX_ENTRY_BYTES = 100
TOKEN_AND_STAMP_BYTES = 7


def compute_item_size(collection: str, item: StoreItem) -> int:
    row = layout.build_primary_key(collection, item.key) | layout.encode_attributes(collection, item, item.version)
    values = [
        value if isinstance(value, bytes) else value.encode()
        for attribute in row.values()
        for value in attribute.values()
    ]
    return (
        len(row) + sum(map(len, values)) + TOKEN_AND_STAMP_BYTES * (1 + min(item.version + 1, layout.WRITE_TOKEN_COUNT))
    )


class MeteredStore(SqliteStore):
    """Stores data in SQLite, because the emulators would take many minutes for a run of this size."""

    def __init__(self) -> None:
        super().__init__(":memory:")
        self.usage: Counter[str] = Counter()
        self._counting = threading.Lock()

    def _record_usage(self, requests: int, **used: int) -> None:
        with self._counting:
            self.usage.update(used, requests=requests, round_trips=ceil(requests / THREAD_COUNT))

    def _count_writes(
        self, collection: str, items: Sequence[StoreItem], requests: int, *, tracked: bool = False
    ) -> None:
        """Record write units: the larger of the old and new item sizes, plus two units for moving an index entry."""
        previous_items, units, index_units = super().get(collection, [item.key for item in items]), 0, 0
        for item in items:
            old = previous_items.get(item.key)
            units += ceil(
                max(compute_item_size(collection, sized_item) for sized_item in (item, old) if sized_item) / WRITE_UNIT
            )
            if (previous_queue := old.queue if old else "") != item.queue:
                index_units += bool(previous_queue) + bool(item.queue)
            index_units += tracked * (2 if old else 1)
        self._record_usage(requests, write_units=units, index_write_units=index_units)

    def _record_query(self, collection: str, size: int) -> None:
        queries = len(layout.get_shard_range(collection))
        self._record_usage(queries, read_units=queries + size // READ_UNIT)

    def get(self, collection: str, keys: Iterable[str]) -> dict[str, StoreItem]:
        unique_keys = set(keys)
        items = super().get(collection, unique_keys)
        units = sum(ceil(compute_item_size(collection, item) / READ_UNIT) for item in items.values())
        self._record_usage(ceil(len(unique_keys) / 100), read_units=units + len(unique_keys) - len(items))
        return items

    def put(self, collection: str, items: Iterable[StoreItem]) -> None:
        item_list = list(items)
        self._count_writes(collection, item_list, ceil(len(item_list) / 25))
        super().put(collection, item_list)

    def compare_and_swap(self, collection: str, items: Sequence[StoreItem], *, tracked: bool = False) -> set[str]:
        self._count_writes(collection, items, len(items), tracked=tracked)
        return super().compare_and_swap(collection, items, tracked=tracked)

    def delete(self, collection: str, keys: Iterable[str]) -> None:
        key_list = list(keys)
        self._count_writes(collection, [StoreItem(key, b"") for key in key_list], ceil(len(key_list) / 25))
        super().delete(collection, key_list)

    def list_page(self, collection: str, *, after: str = "", limit: int = 1000) -> list[StoreItem]:
        items = super().list_page(collection, after=after, limit=limit)
        self._record_query(collection, sum(compute_item_size(collection, item) for item in items))
        return items

    def list_queued_keys(self, collection: str, queue: str, *, after: str = "", limit: int = 1000) -> list[str]:
        keys = super().list_queued_keys(collection, queue, after=after, limit=limit)
        self._record_query(collection, len(keys) * INDEX_ENTRY_BYTES)
        return keys

    def list_changes(self, collection: str, since: int) -> dict[str, int]:
        changes = super().list_changes(collection, since)
        self._record_query(collection, len(changes) * INDEX_ENTRY_BYTES)
        return changes

    def read_blob(self, name: str) -> bytes | None:
        self._record_usage(1, s3_gets=1)
        return super().read_blob(name)

    def write_blob(self, name: str, data: bytes) -> None:
        self._record_usage(1, s3_puts=1)
        super().write_blob(name, data)

    def delete_blobs(self, names: Iterable[str]) -> None:
        self._record_usage(1, s3_puts=1)
        super().delete_blobs(names)

    def compute_table_size(self) -> int:
        """Return the table size in bytes, including DynamoDB's 100-byte overhead per item."""
        rows = self._execute_sql("SELECT collection, key, data, version FROM items")
        return sum(100 + compute_item_size(collection, StoreItem(*item)) for collection, *item in rows)
