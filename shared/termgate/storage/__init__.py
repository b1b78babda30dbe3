"""The storage interface: versioned items in named collections, and blobs. It contains no domain logic."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from termgate.errors import InputError

FORMAT = 3
"""Version of the storage layout and records. Increment it when an earlier release would misread the data, or would drop
a field on write. Add a migration if this release would misread the old data.

Format 2 added fields and collections, and compresses history. Format 3 added changesets. The concepts of every format
are valid in it, so the first write updates only the version number; `termbase.migration` converts the history.
"""

MAX_ITEM_BYTES = 350_000


class StoreError(InputError):
    """The store cannot be read or written. Previously stored data is unchanged."""


class StoreItem(NamedTuple):
    key: str
    """At most 900 bytes. The prefix before the first `/` is the item's group."""
    data: bytes
    """At most `MAX_ITEM_BYTES`."""
    version: int = 0
    """The version that was read; 0 for an item that does not exist."""
    queue: str = ""
    """If set, `list_queued_keys` returns the item's key for this queue name."""


class Store(Protocol):
    """Thread-safe. Reads are strongly consistent, except `list_queued_keys` and `list_changes`."""

    def get(self, collection: str, keys: Iterable[str]) -> dict[str, StoreItem]:
        """Return the existing items among `keys`."""

    def put(self, collection: str, items: Iterable[StoreItem]) -> None:
        """Write `items` unconditionally. Only for items that never go through `compare_and_swap`."""

    def compare_and_swap(self, collection: str, items: Sequence[StoreItem], *, tracked: bool = False) -> set[str]:
        """Write each item as `version + 1` if the stored version equals `version`; return the conflicting keys.

        `list_changes` reports only writes with `tracked` set.
        """

    def delete(self, collection: str, keys: Iterable[str]) -> None: ...

    def list_page(self, collection: str, *, after: str = "", limit: int = 1000) -> list[StoreItem]:
        """Return up to `limit` items following the key `after`, in a stable store-defined order. Only the last page is
        shorter.
        """

    def list_group(self, collection: str, name: str) -> list[StoreItem]:
        """Return the items whose key starts with `name/`."""

    def list_queued_keys(self, collection: str, queue: str, *, after: str = "", limit: int = 1000) -> list[str]:
        """Return the keys in `queue`, paginated like `list_page`. Eventually consistent."""

    def get_change_cursor(self) -> int:
        """Return the current cursor for `list_changes`. Call it before reading."""

    def list_changes(self, collection: str, since: int) -> dict[str, int]:
        """Return the key and version of each item written after the cursor `since`. May include extra items and lag by
        seconds.
        """

    def read_blob(self, name: str) -> bytes | None: ...

    def write_blob(self, name: str, data: bytes) -> None: ...

    def delete_blobs(self, names: Iterable[str]) -> None: ...

    def delete_blobs_by_prefix(self, prefix: str) -> None:
        """Every blob whose name starts with the prefix."""

    def close(self) -> None: ...


def iter_pages(store: Store, collection: str) -> Iterator[list[StoreItem]]:
    """Yield all items of `collection`, one page at a time."""
    after = ""
    while items := store.list_page(collection, after=after):
        yield items
        after = items[-1].key


def check_format_version(format_version: int, location: str) -> None:
    if not 1 <= format_version <= FORMAT:
        raise InputError(f"{location} has format {format_version}, and this termgate reads {FORMAT}: upgrade termgate.")
