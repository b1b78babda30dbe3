"""Detect cheaply that neither the tracked file nor the store changed. Every command imports this module."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from termgate.storage import Store, StoreError
from termgate.termbase import GlossaryRegistry

_TIMESTAMP_RESOLUTION_NS = 2_000_000_000
"""The coarsest in common file systems. A file can change again within it and keep its timestamps."""


class FileState(msgspec.Struct):
    """The state after the last synchronization."""

    digest: bytes
    cursor: int
    """The store's change cursor."""
    languages: list[str]
    signature: list[int] = []
    """The file's metadata, once it is old enough to prove that the content is unchanged."""
    head_entry: str = ""
    """The newest entry in the Git reflog of HEAD."""


def get_blob_prefix(glossary_name: str) -> str:
    return f"tracking/{glossary_name}/"


def save_file_state(store: Store, glossary_name: str, state: FileState) -> None:
    store.write_blob(f"{get_blob_prefix(glossary_name)}file/state", msgspec.msgpack.encode(state))


def load_file_state(store: Store, glossary_name: str) -> FileState | None:
    data = store.read_blob(f"{get_blob_prefix(glossary_name)}file/state")
    return msgspec.msgpack.decode(data, type=FileState) if data else None


def compute_content_digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def is_synchronized(store: Store, glossary_name: str, path: Path) -> bool:
    state, termbase = load_file_state(store, glossary_name), GlossaryRegistry(store).find_termbase(glossary_name)
    if state is None or termbase is None or state.languages != termbase.glossary.languages:
        return False
    if store.list_changes(termbase.concepts.collection, state.cursor):
        return False
    try:
        now, stat = time.time_ns(), path.stat()
        signature = [stat.st_size, stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns]
        if signature == state.signature:
            return True
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").digest() != state.digest:
                return False
    except OSError:
        return False
    if now - stat.st_ctime_ns > _TIMESTAMP_RESOLUTION_NS:
        # Overwriting a newer state from a concurrent process only causes one redundant synchronization.
        with suppress(StoreError):
            save_file_state(store, glossary_name, msgspec.structs.replace(state, signature=signature))
    return True
