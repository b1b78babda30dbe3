"""A nearest-neighbor index of source term embeddings, used to find the concept nearest to a back-translation.

Each embedding is requested once per embedder and stored. The full matrix is a chunked cache that is updated before a
run's first batch.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING

import msgspec

from termgate.model import JsonRecord
from termgate.pipeline.stages.embedding_distances import build_vector_matrix
from termgate.providers.base import Embedder, Vector
from termgate.providers.dispatch import text_caches
from termgate.providers.dispatch.request_dispatcher import RequestDispatcher
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest
from termgate.termbase.views import PartialConcept, build_partial_concept_view

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

CHUNK_SIZE = 4_096


class _VectorChunk(JsonRecord):
    entries: list[tuple[str, str]] = []
    """Concept id and term."""
    rows: bytes = b""

    def to_matrix(self) -> NDArray[np.int8]:
        import numpy as np

        return np.frombuffer(self.rows, np.int8).reshape(len(self.entries), -1)


def _build_blob_prefix(termbase: Termbase, embedder: Embedder) -> str:
    return f"cache/{termbase.glossary.name}/sources/{compute_digest(embedder.model, embedder.prompt_version)}"


def _iter_chunks(
    termbase: Termbase, embedder: Embedder, start_index: int = 0
) -> Iterator[tuple[str, _VectorChunk | None]]:
    """Yield (blob name, chunk) indefinitely from `start_index`; the chunk is None if it is not stored."""
    for chunk_index in count(start_index):
        blob = termbase.store.read_blob(name := f"{_build_blob_prefix(termbase, embedder)}/{chunk_index}")
        yield name, msgspec.msgpack.decode(blob, type=_VectorChunk) if blob else None


def _iter_saved_chunks(termbase: Termbase, embedder: Embedder) -> Iterator[tuple[str, _VectorChunk]]:
    for name, chunk in _iter_chunks(termbase, embedder):
        if chunk is None:
            return
        yield name, chunk


def _get_source_term(concept: PartialConcept) -> str | None:
    return None if concept.deleted else concept.terms[0].text


_revision_cache: dict[str, tuple[dict[str, str], str]] = {}
"""The terms that this process last indexed, with their revision, cached for the next run."""


def update_vector_index(termbase: Termbase, embedder: Embedder, dispatcher: RequestDispatcher) -> str:
    """Update the stored chunks and return a revision for `load_vector_index`. After a `PausedError`, the next call
    resumes.
    """
    terms = (
        build_partial_concept_view(termbase, "source-terms", str, _get_source_term).get_shared_instance().load_rows()
    )
    if (cached := _revision_cache.get(_build_blob_prefix(termbase, embedder))) and cached[0] is terms:
        return cached[1]
    missing_terms, full_chunk_count, is_complete = dict(terms), 0, True
    for chunk_index, (name, chunk) in enumerate(_iter_saved_chunks(termbase, embedder)):
        retained_indexes = [
            index
            for index, (key, term) in enumerate(chunk.entries)
            if missing_terms.get(key) == term and missing_terms.pop(key)
        ]
        if full_chunk_count == chunk_index and len(retained_indexes) == CHUNK_SIZE:
            full_chunk_count += 1
        if len(retained_indexes) < len(chunk.entries):
            pruned_chunk = _VectorChunk(
                [chunk.entries[index] for index in retained_indexes], chunk.to_matrix()[retained_indexes].tobytes()
            )
            termbase.store.write_blob(name, msgspec.msgpack.encode(pruned_chunk))
    new_entries = sorted(missing_terms.items())
    for name, saved_chunk in _iter_chunks(termbase, embedder, full_chunk_count) if new_entries else ():
        chunk = saved_chunk or _VectorChunk()
        capacity = CHUNK_SIZE - len(chunk.entries)
        chunk_entries, new_entries = new_entries[:capacity], new_entries[capacity:]
        vectors = text_caches.fetch_embeddings(termbase, dispatcher, embedder, (term for _, term in chunk_entries))
        if embedded_entries := [entry for entry in chunk_entries if entry[1] in vectors]:
            chunk.entries += embedded_entries
            chunk.rows += _quantize_vectors([vectors[term] for _, term in embedded_entries]).tobytes()
        is_complete &= len(embedded_entries) == len(chunk_entries)
        if embedded_entries or saved_chunk is None:
            termbase.store.write_blob(name, msgspec.msgpack.encode(chunk))
        if not new_entries:
            break
    revision = os.urandom(8).hex()
    _revision_cache.clear()
    if is_complete:
        _revision_cache[_build_blob_prefix(termbase, embedder)] = terms, revision
    return revision


class SourceVectorIndex:
    """An exact nearest-neighbor search with no build step. Vectors stay int8 until they are multiplied."""

    def __init__(self, termbase: Termbase, embedder: Embedder) -> None:
        import numpy as np

        chunks = [chunk for _, chunk in _iter_saved_chunks(termbase, embedder) if chunk.entries]
        self._concept_ids = [key for chunk in chunks for key, _ in chunk.entries]
        self._row_by_id = {key: row for row, key in enumerate(self._concept_ids)}
        self._chunks = [
            (rows := c.to_matrix(), np.einsum("ij,ij->i", rows, rows, dtype=np.float32) ** -0.5) for c in chunks
        ]
        self._search_lock = threading.Lock()
        """One search uses every core, and each concurrent search would allocate a float copy of a chunk."""

    def find_nearest_concepts(
        self, vectors: Sequence[Vector], excluded_ids: Sequence[str] = ()
    ) -> list[tuple[str, float] | None]:
        """Return the nearest concept's id and distance for each of `vectors`. `excluded_ids` gives one id to exclude
        for each.
        """
        import numpy as np

        if not vectors:
            return []
        queries, query_indexes, start = build_vector_matrix(vectors), np.arange(len(vectors)), 0
        excluded_rows = np.array([self._row_by_id.get(key, -1) for key in excluded_ids] or [-1] * len(vectors))
        best_cosines, best_rows = np.full(len(vectors), -np.inf), np.zeros(len(vectors), int)
        with self._search_lock:
            for rows, scales in self._chunks:
                cosines = queries @ rows.astype(np.float32).T
                cosines *= scales
                in_chunk = (excluded_rows >= start) & (excluded_rows < start + len(rows))
                cosines[query_indexes[in_chunk], excluded_rows[in_chunk] - start] = -np.inf
                top_rows = cosines.argmax(axis=1)
                is_improved = cosines[query_indexes, top_rows] > best_cosines
                best_cosines[is_improved], best_rows[is_improved] = (
                    cosines[query_indexes, top_rows][is_improved],
                    top_rows[is_improved] + start,
                )
                start += len(rows)
        return [
            (self._concept_ids[row], max(0.0, 1 - cosine)) if cosine > -np.inf else None
            for row, cosine in zip(best_rows.tolist(), best_cosines.tolist(), strict=True)
        ]


def _quantize_vectors(vectors: Sequence[Vector]) -> NDArray[np.int8]:
    """Quantize to one byte per dimension. Cosine is scale-invariant, so each vector uses the full int8 range."""
    import numpy as np

    rows = build_vector_matrix(vectors)
    scale = 127 / np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-6)
    quantized: NDArray[np.int8] = np.rint(rows * scale).astype(np.int8)
    return quantized


_index_cache: dict[str, SourceVectorIndex] = {}
"""The index of the latest revision that this process has used, cached for the next batch."""
_cache_lock = threading.Lock()


def load_vector_index(termbase: Termbase, embedder: Embedder, revision: str) -> SourceVectorIndex:
    with _cache_lock:
        if (vector_index := _index_cache.get(revision)) is None:
            _index_cache.clear()
            vector_index = _index_cache[revision] = SourceVectorIndex(termbase, embedder)
        return vector_index
