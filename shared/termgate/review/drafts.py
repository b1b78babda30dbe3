"""A reviewer's unsaved input and failed saves. They are stored server-side, so they are available from any browser or
address.
"""

import msgspec

from termgate.errors import InputError
from termgate.model import JsonRecord
from termgate.storage.table import RecordTable, encode
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest

MAX_DRAFT_BYTES = 300_000
MAX_TOMBSTONES = 50


class DraftEntry(JsonRecord, omit_defaults=False):
    """The unsaved state of one row or form. A resolved entry remains as an empty tombstone, so a delayed write cannot
    restore it.
    """

    when: float
    """The browser's timestamp. The later of two writes wins, regardless of arrival order."""
    name: str = ""
    href: str = ""
    problem: str = ""
    decision: str = ""
    """The decision that failed, such as `Approve Haut`."""
    drafts: dict[str, dict[str, str | bool]] = {}


def _get_draft_table(termbase: Termbase) -> RecordTable[dict[str, DraftEntry]]:
    return RecordTable(termbase.store, termbase.get_collection_name("steps"), dict[str, DraftEntry])


def load_drafts(termbase: Termbase, account: str) -> object:
    return msgspec.to_builtins(_get_draft_table(termbase).get(f"unsaved:{compute_digest(account)}") or {})


def save_drafts(termbase: Termbase, account: str, updates: dict[str, DraftEntry]) -> object:
    """Merge `updates` into the drafts of `account` and return all stored entries."""

    def merge_entries(stored_entries: dict[str, DraftEntry] | None) -> dict[str, DraftEntry]:
        entries = dict(sorted([*(stored_entries or {}).items(), *updates.items()], key=lambda item: item[1].when))
        tombstone_keys = [key for key, entry in entries.items() if not (entry.problem or entry.drafts)]
        for key in sorted(tombstone_keys, key=lambda key: entries[key].when)[:-MAX_TOMBSTONES]:
            del entries[key]
        if len(encode(entries)) > MAX_DRAFT_BYTES:
            raise InputError("Too much is not saved yet. Save or discard some of it.")
        return entries

    return msgspec.to_builtins(_get_draft_table(termbase).update(f"unsaved:{compute_digest(account)}", merge_entries))
