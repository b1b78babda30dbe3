"""The DynamoDB key schema and item encoding. This is the storage format: see `storage.FORMAT` before changing it."""

import zlib
from typing import Any, NamedTuple

from termgate.storage import StoreItem

PARTITION, KEY, DATA, VERSION, QUEUE, CHANGED = "p", "k", "d", "v", "q", "t"
"""Attribute names are billed with every write, hence the single letters."""

SHARD_COUNT = 8
"""A partition accepts 1,000 write units per second, and every listing costs one query per shard."""

UNSHARDED_COLLECTIONS = frozenset({"glossaries", "runs", "ledgers", "batches", "retirements", "store"})
"""Small collections, listed with a single query."""

WRITE_TOKEN_COUNT = 16
"""An item stores the write tokens of this many most recent versions."""

_MAX_KEY_BYTES = 1024
_COMPRESSION_THRESHOLD_BYTES = 800
"""A smaller item, including its keys, fits in one write unit uncompressed."""

Row = dict[str, dict[str, Any]]


class SecondaryIndex(NamedTuple):
    name: str
    partition: str
    sort: str
    projected: tuple[str, ...] = ()


# Both indexes are sparse: they contain only items with the QUEUE or CHANGED attribute, respectively.
QUEUES = SecondaryIndex("queues", QUEUE, KEY)
CHANGES = SecondaryIndex("changes", PARTITION, CHANGED, (VERSION,))
TYPES = {PARTITION: "S", KEY: "S", QUEUE: "S", CHANGED: "N"}


def build_table_schema(table: str) -> dict[str, Any]:
    """Return the CreateTable parameters for `table`."""

    def build_key_schema(partition: str, sort: str) -> list[dict[str, str]]:
        return [{"AttributeName": partition, "KeyType": "HASH"}, {"AttributeName": sort, "KeyType": "RANGE"}]

    return {
        "TableName": table,
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": [{"AttributeName": name, "AttributeType": kind} for name, kind in TYPES.items()],
        "KeySchema": build_key_schema(PARTITION, KEY),
        "GlobalSecondaryIndexes": [
            {
                "IndexName": index.name,
                "KeySchema": build_key_schema(index.partition, index.sort),
                "Projection": {"ProjectionType": "INCLUDE", "NonKeyAttributes": list(index.projected)}
                if index.projected
                else {"ProjectionType": "KEYS_ONLY"},
            }
            for index in (QUEUES, CHANGES)
        ],
    }


def get_shard_range(collection: str) -> range:
    return range(1 if collection.rpartition(":")[2] in UNSHARDED_COLLECTIONS else SHARD_COUNT)


def compute_shard_index(collection: str, key: str) -> int:
    """Return the shard index of `key`. All keys of a group map to the same shard."""
    return zlib.crc32(key.partition("/")[0].encode()) % len(get_shard_range(collection))


def build_partition_key(collection: str, shard_index: int, queue: str = "") -> str:
    return f"{collection}#{shard_index}#{queue}" if queue else f"{collection}#{shard_index}"


def is_valid_key(key: str) -> bool:
    """Return whether DynamoDB accepts `key`. One invalid key fails the entire request."""
    try:
        return 0 < len(key.encode()) <= _MAX_KEY_BYTES
    except UnicodeEncodeError:
        return False


def build_primary_key(collection: str, key: str) -> Row:
    return {PARTITION: {"S": build_partition_key(collection, compute_shard_index(collection, key))}, KEY: {"S": key}}


def encode_attributes(collection: str, item: StoreItem, version: int) -> Row:
    """Return the non-key attributes of `item`. The first data byte is the compression flag."""
    data = b"\0" + item.data
    if len(data) > _COMPRESSION_THRESHOLD_BYTES:
        data = min(data, b"\1" + zlib.compress(item.data), key=len)
    row: Row = {DATA: {"B": data}, VERSION: {"N": str(version)}}
    if item.queue:
        row[QUEUE] = {"S": build_partition_key(collection, compute_shard_index(collection, item.key), item.queue)}
    return row


def get_token_attribute(version: int) -> str:
    return f"w{version % WRITE_TOKEN_COUNT:x}"


def to_item(row: Row) -> StoreItem:
    data = row[DATA]["B"]
    queue = row[QUEUE]["S"][len(row[PARTITION]["S"]) + 1 :] if QUEUE in row else ""
    return StoreItem(row[KEY]["S"], zlib.decompress(data[1:]) if data[0] else data[1:], int(row[VERSION]["N"]), queue)
