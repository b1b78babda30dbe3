"""Converts embeddings to the stored vector format."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from termgate.providers.base import Vector


def normalize_vectors(matrix: Sequence[ArrayLike]) -> dict[int, Vector]:
    """Return unit vectors by row index. Rows with a zero or non-finite norm have no direction and are omitted."""
    rows = np.asarray(matrix, dtype=np.float32)
    if not rows.size:
        return {}
    norms = np.linalg.norm(rows, axis=1)
    valid_rows = np.flatnonzero(np.isfinite(norms) & (norms > 0))
    # Rescaling a vector whose norm is 1 within float16 precision could change its low-order bits.
    scales = np.where(np.abs(norms[valid_rows] - 1) < 1e-3, 1, norms[valid_rows])
    normalized_rows = (rows[valid_rows] / scales[:, None]).astype("<f2")
    return {int(row): vector.tobytes() for row, vector in zip(valid_rows, normalized_rows, strict=True)}
