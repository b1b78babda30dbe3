"""An inverted index from a text to candidate concept ids."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from itertools import batched

from termgate.languages.normalization import make_index_key
from termgate.storage import Store
from termgate.storage.table import RecordTable

_BATCH_SIZE = 10_000


def compute_digest(*parts: str, size: int = 12) -> str:
    """Return a stable hexadecimal hash of `parts`, `size` bytes long."""
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=size).hexdigest()


class InvertedIndex:
    """Entries are written before the concept and never removed, so readers must check them against it."""

    def __init__(self, store: Store, collection: str) -> None:
        self.table = RecordTable(store, collection, list[str])

    @staticmethod
    def compute_key(text: str, language: str) -> str:
        return compute_digest(language, make_index_key(text, language))

    def find_concept_ids(self, texts: Iterable[tuple[str, str]]) -> dict[tuple[str, str], list[str]]:
        """Return the concept ids for each (text, language) pair in `texts` that has any."""
        result: dict[tuple[str, str], list[str]] = {}
        for batch in batched(texts, _BATCH_SIZE, strict=False):
            keys = {pair: self.compute_key(*pair) for pair in batch}
            ids_by_key = self.table.get_many(keys.values())
            result |= {pair: ids_by_key[key] for pair, key in keys.items() if key in ids_by_key}
        return result

    def add_entries(self, entries: Iterable[tuple[str, str, str]]) -> dict[tuple[str, str], list[str]]:
        """Append each (text, language, concept id) and return the updated id lists, earliest id first."""
        keys, new_ids = {}, defaultdict(list)
        for text, language, concept_id in entries:
            key = keys[text, language] = self.compute_key(text, language)
            new_ids[key].append(concept_id)
        sorted_keys = sorted(new_ids)  # Adjacent keys share a storage page.
        stored_ids = self.table.update_many(
            sorted_keys, lambda key, ids: list(dict.fromkeys((ids or []) + new_ids[key]))
        )
        return {pair: stored_ids[key] for pair, key in keys.items()}
