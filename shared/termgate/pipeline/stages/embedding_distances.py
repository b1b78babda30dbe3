"""Cosine distances between texts, using the run's embedder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from termgate.pipeline.stages.context import PipelineContext
from termgate.providers.base import Vector
from termgate.providers.dispatch import text_caches
from termgate.providers.dispatch.request_dispatcher import RequestDispatcher

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def build_vector_matrix(vectors: Sequence[Vector]) -> NDArray[np.float32]:
    import numpy as np

    return np.frombuffer(b"".join(vectors), "<f2").reshape(len(vectors), -1).astype(np.float32)


def compute_distances(
    context: PipelineContext, dispatcher: RequestDispatcher, pairs: Sequence[tuple[str, str]]
) -> tuple[list[float | None], dict[str, Vector]]:
    """Return the distance of each of `pairs` (None if an embedding is unavailable) and the embeddings by text."""
    result: list[float | None] = [None] * len(pairs)
    if not pairs or context.embedder is None:
        return result, {}
    texts = (text for pair in pairs for text in pair)
    vectors = text_caches.fetch_embeddings(context.termbase, dispatcher, context.embedder, texts, persist=False)
    if embedded_indexes := [
        index for index, (left_text, right_text) in enumerate(pairs) if left_text in vectors and right_text in vectors
    ]:
        left_matrix, right_matrix = (
            build_vector_matrix([vectors[pairs[index][side]] for index in embedded_indexes]) for side in (0, 1)
        )
        for index, cosine in zip(embedded_indexes, (left_matrix * right_matrix).sum(axis=1).tolist(), strict=True):
            result[index] = round(max(0.0, 1 - cosine), 4)
    return result, vectors
