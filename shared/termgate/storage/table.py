"""A collection of typed records, with a compare-and-swap loop that makes every update conditional."""

import random
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping

import msgspec

from termgate.errors import ConflictError
from termgate.storage import Store, StoreError, StoreItem, iter_pages

encode = msgspec.json.Encoder().encode

_COMPRESSION_THRESHOLD_BYTES = 1_000
_ZLIB_HEADER = b"x"
"""The first byte of compressed data. No JSON starts with it."""


def iter_write_attempts(resource_name: str) -> Iterator[int]:
    """Yield attempt numbers for a conditional write, with jittered exponential backoff; raise
    ConflictError after 60.
    """
    for attempt in range(60):
        if attempt > 1:
            time.sleep(random.uniform(0, min(0.5, 0.002 * 2**attempt)))
        yield attempt
    raise ConflictError(f"Could not write to {resource_name}: others kept changing it. Try again.")


class RecordTable[T]:
    tracked = False
    """Whether the store's `list_changes` reports this table's updates."""

    def __init__(self, store: Store, collection: str, record_type: type[T], *, compressed: bool = False) -> None:
        self.store, self.collection, self._compressed = store, collection, compressed
        self._from_json: Callable[[bytes], T] = msgspec.json.Decoder(record_type).decode
        self._update_lock = threading.RLock()
        """Serializes updates: all threads of a run update its ledger, and locking is cheaper than retrying."""

    def encode_record(self, record: T) -> bytes:
        data = encode(record)
        if not self._compressed or len(data) <= _COMPRESSION_THRESHOLD_BYTES:
            return data
        # For a small record, allocating a larger table takes half the time.
        compressor = zlib.compressobj(1, memLevel=4)
        return compressor.compress(data) + compressor.flush()

    def decode_record(self, data: bytes) -> T:
        try:
            return self._from_json(zlib.decompress(data) if data[:1] == _ZLIB_HEADER else data)
        except (msgspec.DecodeError, zlib.error, UnicodeError) as error:
            raise StoreError(f"A record in {self.collection} is damaged ({error}). Restore a backup.") from error

    def get(self, key: str) -> T | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Iterable[str]) -> dict[str, T]:
        unique_keys = list(dict.fromkeys(keys))
        items = self.store.get(self.collection, unique_keys) if unique_keys else {}
        return {key: self.decode_record(items[key].data) for key in unique_keys if key in items}

    def iter_records(self) -> Iterator[tuple[str, T]]:
        for page in iter_pages(self.store, self.collection):
            for item in page:
                yield item.key, self.decode_record(item.data)

    def put_many(self, records: Mapping[str, T]) -> None:
        """Write `records` unconditionally. Only for records that are never updated."""
        if records:
            self.store.put(
                self.collection, [StoreItem(key, self.encode_record(record)) for key, record in records.items()]
            )

    def delete(self, keys: Iterable[str]) -> None:
        if key_list := list(keys):
            self.store.delete(self.collection, key_list)

    def update(self, key: str, transform: Callable[[T | None], T]) -> T:
        with self._update_lock:
            return self.update_many([key], lambda _, record: transform(record))[key]

    def update_many(self, keys: Iterable[str], transform: Callable[[str, T | None], T | None]) -> dict[str, T]:
        """Store the result of `transform` for each key, unless it is None. `transform` is called again after a write
        conflict.
        """
        results: dict[str, T] = {}
        pending = list(dict.fromkeys(keys))
        for _ in iter_write_attempts(self.collection) if pending else ():
            stored_items = self.store.get(self.collection, pending)
            writes = []
            for key in pending:
                stored_item = stored_items.get(key)
                results.pop(key, None)
                if (
                    record := transform(key, self.decode_record(stored_item.data) if stored_item else None)
                ) is not None:
                    results[key] = record
                    data = self.encode_record(record)
                    if stored_item is None or data != stored_item.data:
                        writes.append(StoreItem(key, data, stored_item.version if stored_item else 0))
            if not writes or not (
                pending := sorted(self.store.compare_and_swap(self.collection, writes, tracked=self.tracked))
            ):
                break
        return results
