"""The deployed store: items in one DynamoDB table, blobs in an S3 bucket. No operation uses Scan."""

import os
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pynamodb.expressions.operand import Path

from termgate.errors import InputError
from termgate.storage import FORMAT, StoreItem, check_format_version
from termgate.storage import dynamodb_layout as layout
from termgate.storage.dynamodb_client import AwsError, ConditionFailedError, DynamoTableClient
from termgate.storage.dynamodb_layout import CHANGED, KEY, QUEUE, VERSION, Row

if TYPE_CHECKING:
    from termgate.storage.s3_blobs import S3BlobStore

# A write is timestamped before it is sent and indexed after it commits, so `list_changes` reads a lookback window.
LOOKBACK_MS = 90_000
"""Covers a slow write, the interval between full listings, and one minute of index lag."""
SLOW_WRITE_MS = 15_000
"""A write that takes longer gets a new timestamp."""
FULL_LISTING_INTERVAL_MS = 10_000
POLL_OVERLAP_MS = 5_000
"""Between full listings, each poll overlaps the previous one by this duration."""

_FORMAT_KEY = ("store", "format")


class _ChangeListing(NamedTuple):
    """The changes to a collection that this process has read."""

    start_time: int
    listed_at: int
    polled_at: int
    changes: dict[str, tuple[int, int]]
    """Maps each key to its version and timestamp."""


class DynamoStore:
    def __init__(
        self,
        table: str,
        bucket: str,
        *,
        region: str | None = None,
        endpoint: str | None = None,
        may_upgrade: bool = True,
    ) -> None:
        """If `may_upgrade` is false the store is read-only: a write would make it unreadable to a stack on an earlier
        release.
        """
        self.table, self._bucket_name, self._region, self._may_upgrade = table, bucket, region, may_upgrade
        self._requests = DynamoTableClient(table, region=region, endpoint=endpoint)
        self._lock = threading.RLock()
        self._format: int | None = None
        """None until read; 0 if the table has no format version yet."""
        self._listings: dict[str, _ChangeListing] = {}

    def _ensure_format(self, *, for_write: bool = False) -> DynamoTableClient:
        """Check the format version once per process and return the client. Only `for_write` stores or upgrades the
        version.
        """
        if for_write and not self._may_upgrade:
            raise InputError("This stack runs an earlier release of termgate. Deploy it again before you change it.")
        while self._format is None or (for_write and self._format < FORMAT):
            with self._lock:
                rows = self._requests.get_rows([layout.build_primary_key(*_FORMAT_KEY)])
                format_item = layout.to_item(rows[0]) if rows else StoreItem(_FORMAT_KEY[1], b"0")
                if stored_format := int(format_item.data):
                    check_format_version(stored_format, f"The table {self.table}")
                if for_write and stored_format < FORMAT:
                    is_upgraded = self._swap_item(
                        _FORMAT_KEY[0], format_item._replace(data=b"%d" % FORMAT), tracked=False
                    )
                    stored_format = FORMAT if is_upgraded else stored_format
                self._format = stored_format
        return self._requests

    def get(self, collection: str, keys: Iterable[str]) -> dict[str, StoreItem]:
        items = map(layout.to_item, self._ensure_format().get_rows(_build_primary_keys(collection, keys)))
        return {item.key: item for item in items}

    def put(self, collection: str, items: Iterable[StoreItem]) -> None:
        items_by_key = {item.key: item for item in items}  # A repeated key would fail the request.
        rows = [
            layout.build_primary_key(collection, key) | layout.encode_attributes(collection, item, 1)
            for key, item in items_by_key.items()
        ]
        self._ensure_format(for_write=True).put_rows(rows)

    def compare_and_swap(self, collection: str, items: Sequence[StoreItem], *, tracked: bool = False) -> set[str]:
        write_results = self._ensure_format(for_write=True).map_concurrently(
            lambda item: self._swap_item(collection, item, tracked), items
        )
        return {item.key for item, is_written in zip(items, write_results, strict=True) if not is_written}

    def _swap_item(self, collection: str, item: StoreItem, tracked: bool) -> bool:
        requests, address, version = self._requests, layout.build_primary_key(collection, item.key), item.version + 1
        token: Row = {layout.get_token_attribute(version): {"B": os.urandom(5)}}
        row = layout.encode_attributes(collection, item, version) | token
        if tracked:
            row[CHANGED] = {"N": str(requests.get_server_time_ms())}
        actions = [Path(name).set(value) for name, value in row.items()]
        removals = [Path(name).remove() for name in (QUEUE, CHANGED) if name not in row]
        condition = Path(VERSION) == item.version if item.version else Path(VERSION).does_not_exist()
        start_time = time.monotonic()
        try:
            requests.update_row(address, [*actions, *removals], condition)
        except ConditionFailedError as failure:
            if not (failure.was_retried and self._is_write_committed(address, version, token)):
                return False
        if tracked and (time.monotonic() - start_time) * 1000 > SLOW_WRITE_MS:
            with suppress(ConditionFailedError):  # A later write has a later stamp.
                requests.update_row(
                    address, [Path(CHANGED).set(requests.get_server_time_ms())], Path(VERSION) == version
                )
        return True

    def _is_write_committed(self, address: Row, version: int, token: Row) -> bool:
        """Return whether a write with a lost response was committed. Reporting it as a conflict would apply the change
        twice.
        """
        for row in self._requests.get_rows([address]):
            if int(row[VERSION]["N"]) >= version + layout.WRITE_TOKEN_COUNT:
                raise AwsError(f"Cannot tell whether a write to {self.table} was made: its response was lost.")
            return all(row.get(name) == value for name, value in token.items())
        return False

    def delete(self, collection: str, keys: Iterable[str]) -> None:
        self._ensure_format(for_write=True).delete_rows(_build_primary_keys(collection, keys))

    def list_page(self, collection: str, *, after: str = "", limit: int = 1000) -> list[StoreItem]:
        return [layout.to_item(row) for row in self._query_shards(collection, "", after, limit)]

    def list_queued_keys(self, collection: str, queue: str, *, after: str = "", limit: int = 1000) -> list[str]:
        return [row[KEY]["S"] for row in self._query_shards(collection, queue, after, limit)]

    def _query_shards(self, collection: str, queue: str, after: str, limit: int) -> list[Row]:
        """Query the shards in order, so that the key `after` is sufficient as a pagination cursor."""
        if after and not layout.is_valid_key(after):
            raise InputError("That is not a position in this list.")
        rows: list[Row] = []
        condition = Path(KEY) > after if after else None
        for shard_index in layout.get_shard_range(collection)[
            layout.compute_shard_index(collection, after) if after else 0 :
        ]:
            partition, index = (
                layout.build_partition_key(collection, shard_index, queue),
                layout.QUEUES.name if queue else None,
            )
            rows += self._ensure_format().query_rows(partition, condition, index=index, limit=limit - len(rows))
            condition = None
        return rows

    def list_group(self, collection: str, name: str) -> list[StoreItem]:
        if not layout.is_valid_key(prefix := f"{name}/"):
            return []
        partition = layout.build_partition_key(collection, layout.compute_shard_index(collection, prefix))
        return [
            layout.to_item(row) for row in self._ensure_format().query_rows(partition, Path(KEY).startswith(prefix))
        ]

    def get_change_cursor(self) -> int:
        return self._ensure_format().get_server_time_ms()

    def list_changes(self, collection: str, since: int) -> dict[str, int]:
        requests, window_start = self._ensure_format(), since - LOOKBACK_MS
        now, previous_listing = requests.get_server_time_ms(), self._listings.get(collection)
        if (
            previous_listing
            and previous_listing.start_time <= window_start
            and abs(now - previous_listing.listed_at) < FULL_LISTING_INTERVAL_MS
        ):
            start, listed_at = (
                max(window_start, previous_listing.polled_at - POLL_OVERLAP_MS),
                previous_listing.listed_at,
            )
            changes = {key: change for key, change in previous_listing.changes.items() if change[1] > window_start}
        else:
            start, listed_at, changes = window_start, now, {}

        def query_shard_changes(shard_index: int) -> list[Row]:
            return requests.query_rows(
                layout.build_partition_key(collection, shard_index), Path(CHANGED) > start, index=layout.CHANGES.name
            )

        for rows in requests.map_concurrently(query_shard_changes, layout.get_shard_range(collection)):
            for row in rows:
                key, change = row[KEY]["S"], (int(row[VERSION]["N"]), int(row[CHANGED]["N"]))
                changes[key] = max(change, changes.get(key, change))
        self._listings[collection] = _ChangeListing(window_start, listed_at, now, changes)
        return {key: version for key, (version, _) in changes.items()}

    @cached_property
    def _bucket(self) -> S3BlobStore:
        """Created lazily, because a lookup needs no S3 client."""
        from termgate.storage.s3_blobs import S3BlobStore

        return S3BlobStore(self._bucket_name, region=self._region)

    def read_blob(self, name: str) -> bytes | None:
        return self._bucket.read_object(name)

    def write_blob(self, name: str, data: bytes) -> None:
        self._bucket.write_object(name, data)

    def delete_blobs(self, names: Iterable[str]) -> None:
        self._bucket.delete_objects(names)

    def delete_blobs_by_prefix(self, prefix: str) -> None:
        self._bucket.delete_by_prefix(prefix)

    def publish_document(self, name: str, document: bytes) -> str:
        """Upload the JSON `document` and return a presigned URL. `name` must change with the content."""
        return self._bucket.publish_document(name, document)

    def close(self) -> None:
        self._requests.close()


def _build_primary_keys(collection: str, keys: Iterable[str]) -> list[Row]:
    return [layout.build_primary_key(collection, key) for key in dict.fromkeys(keys) if layout.is_valid_key(key)]
