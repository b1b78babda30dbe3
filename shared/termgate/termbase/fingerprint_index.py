"""Map the target forms of bulk writes to their concepts.

The claims index needs one item per form, which would cost twice as much as the rest of an import. A bulk write
therefore stores its forms as fingerprints, thousands per item, and a run searches them in memory.
"""

import struct
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, repeat
from zlib import crc32

from termgate.languages.normalization import make_index_key, normalize_variants
from termgate.languages.rules import get_rules
from termgate.model import JsonRecord
from termgate.storage import MAX_ITEM_BYTES, Store, StoreItem
from termgate.storage.table import RecordTable, encode

BULK_WRITE_THRESHOLD = 5_000
"""The minimum number of forms in a bulk write."""
_WRITE_IDS_KEY = "writes"

FormsByLanguage = Mapping[str, tuple[list[str], list[int]]]
"""By language: form texts, and for each the index of its concept in a list of ids."""


class _AlphanumericTranslationTable(dict[int, str]):
    """For `str.translate`: the letters and digits that each character adds to an `index_key`."""

    def __init__(self, language: str) -> None:
        super().__init__({ord("\n"): "\n"})
        self._language = language

    def __missing__(self, code_point: int) -> str:
        parts = unicodedata.normalize("NFD", make_index_key(chr(code_point), self._language))
        self[code_point] = letters = "".join(filter(str.isalnum, parts))
        return letters


_get_translation_table = cache(_AlphanumericTranslationTable)


def compute_fingerprints(texts: Iterable[str], language: str) -> list[int]:
    """Return a fingerprint for each of `texts`, which must not be empty.

    Texts with equal index keys have equal fingerprints; other texts may collide.
    """
    lines = "\n".join([text.replace("\n", " ") for text in texts])
    if get_rules(language).has_contextual_variants:
        lines = normalize_variants(lines, language)
    alphanumeric_lines = lines.translate(_get_translation_table(language)).encode().split(b"\n")
    return list(map(crc32, alphanumeric_lines, repeat(crc32(language.encode()))))


class FingerprintTable(JsonRecord):
    ids: list[str]
    prints: bytes
    """Four bytes per form, little-endian."""
    places: bytes
    """Two bytes per form: the index of its concept in `ids`."""


class FingerprintIndex:
    """It is written before the concepts and never pruned, so readers must verify matches against the concepts."""

    def __init__(self, store: Store, collection: str) -> None:
        self._write_ids, self._tables = (
            RecordTable(store, collection, list[str]),
            RecordTable(store, collection, FingerprintTable),
        )

    def add_forms(self, write_id: str, ids: Sequence[str], forms: FormsByLanguage) -> None:
        """Store the fingerprints of `forms` under the random identifier `write_id`."""
        fingerprint_values = list(
            chain.from_iterable(compute_fingerprints(texts, tag) for tag, (texts, _) in forms.items())
        )
        parts = _encode_tables(
            ids, fingerprint_values, list(chain.from_iterable(concept_indexes for _, concept_indexes in forms.values()))
        )
        self._tables.store.put(
            self._tables.collection, [StoreItem(f"{write_id}/{n}", data) for n, data in enumerate(parts)]
        )
        self._write_ids.update(_WRITE_IDS_KEY, lambda write_ids: [*(write_ids or ()), write_id])

    def list_write_ids(self) -> list[str]:
        return self._write_ids.get(_WRITE_IDS_KEY) or []

    def load_tables(self, write_id: str) -> list[FingerprintTable]:
        """Load the fingerprint tables of `write_id`. They are immutable."""
        return [
            self._tables.decode_record(item.data)
            for item in self._tables.store.list_group(self._tables.collection, write_id)
        ]


def _encode_tables(ids: Sequence[str], fingerprint_values: list[int], concept_indexes: list[int]) -> Iterator[bytes]:
    """Yield the encoded table, halving it recursively while it exceeds `MAX_ITEM_BYTES`."""
    count = len(fingerprint_values)
    data = encode(
        FingerprintTable(
            list(ids), struct.pack(f"<{count}I", *fingerprint_values), struct.pack(f"<{count}H", *concept_indexes)
        )
    )
    if len(data) <= MAX_ITEM_BYTES:
        yield data
        return
    for half in (slice(count // 2), slice(count // 2, count)):
        first, last = min(concept_indexes[half]), max(concept_indexes[half])
        yield from _encode_tables(
            ids[first : last + 1],
            fingerprint_values[half],
            [concept_index - first for concept_index in concept_indexes[half]],
        )
