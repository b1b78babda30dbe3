"""Search the fingerprint tables of bulk writes for concepts that may have a given translation."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from termgate.termbase import Termbase
from termgate.termbase.fingerprint_index import FingerprintIndex, FingerprintTable, compute_fingerprints

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class _SortedFingerprintTable:
    def __init__(self, table: FingerprintTable) -> None:
        import numpy as np

        fingerprint_array = np.frombuffer(table.prints, "<u4")
        order = fingerprint_array.argsort()
        self._concept_ids, self._fingerprints, self._concept_indexes = (
            table.ids,
            fingerprint_array[order],
            np.frombuffer(table.places, "<u2")[order],
        )

    def iter_matches(self, fingerprint_array: NDArray[np.uint32]) -> Iterator[tuple[int, str]]:
        """Yield (index in `fingerprint_array`, concept id) for each match in this table."""
        starts, ends = (
            self._fingerprints.searchsorted(fingerprint_array, "left"),
            self._fingerprints.searchsorted(fingerprint_array, "right"),
        )
        for index in (ends > starts).nonzero()[0].tolist():
            yield from (
                (index, self._concept_ids[concept_index])
                for concept_index in sorted(self._concept_indexes[starts[index] : ends[index]].tolist())
            )


_table_cache: dict[str, list[_SortedFingerprintTable]] = {}
"""The tables of the glossary that this process last searched, by write id, cached for the next batch."""
_cache_lock = threading.Lock()


def _load_tables(index_store: FingerprintIndex) -> list[_SortedFingerprintTable]:
    write_ids = index_store.list_write_ids()
    with _cache_lock:
        for write_id in _table_cache.keys() - write_ids:
            del _table_cache[write_id]
        for write_id in set(write_ids).difference(_table_cache):
            _table_cache[write_id] = list(map(_SortedFingerprintTable, index_store.load_tables(write_id)))
        return [table for write_id in write_ids for table in _table_cache[write_id]]


def find_concepts_by_fingerprint(
    termbase: Termbase, texts: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], list[str]]:
    """Return the concept ids for each (text, language) pair that has a match."""
    pairs = list(dict.fromkeys(texts))
    if not (tables := _load_tables(termbase.fingerprint_index) if pairs else []):
        return {}
    import numpy as np

    fingerprint_array = np.array([compute_fingerprints([text], language)[0] for text, language in pairs], np.uint32)
    matches = defaultdict(list)
    for table in tables:
        for index, key in table.iter_matches(fingerprint_array):
            matches[pairs[index]].append(key)
    return {pair: list(dict.fromkeys(ids)) for pair, ids in matches.items()}
