"""Carry a fit over to the words that the lexicon does not rate.

Equation 3 alone leaves them almost where they were, since few words have a neighbour as close as its radius.
"""

import numpy as np

from emostore.progress import Progress
from emostore.vectors import WordVectors

_BLOCK_CELLS = 2_000_000
_INERTIA = 0.01  # The weight of staying put, so that one distant fitted word moves a word by little.


def spread(
    vectors: WordVectors, lengths: np.ndarray, rated: np.ndarray, fitted: np.ndarray, radius: float, progress: Progress
) -> np.ndarray:
    """Return the matrix after the unrated words within `radius` of a `rated` row have followed it.

    The rated words went to the unit vectors `fitted`, and are returned as they were. Another word moves by the mean of
    their moves, each weighted by (1 - distance / radius) ** 4, and keeps its length.
    """
    matrix, before = vectors.matrix.astype(np.float32), vectors.unit(rated).astype(np.float32)
    moves, size = fitted - before, 1 + _BLOCK_CELLS // len(rated)
    progress.start("Spreading the fit to other words", len(matrix))
    for start in range(0, len(matrix), size):
        rows = start + np.flatnonzero(lengths[start : start + size])
        unit = (vectors.matrix[rows] / lengths[rows]).astype(np.float32)
        weights = unit @ before.T
        weights -= 1 - radius
        near = weights.max(axis=1) > 0
        weights = np.maximum(weights[near], 0) / radius
        np.square(np.square(weights, out=weights), out=weights)
        moved = unit[near] + weights @ moves / (weights.sum(axis=1, keepdims=True) + _INERTIA)
        matrix[rows[near]] = moved / np.linalg.norm(moved, axis=1, keepdims=True) * lengths[rows[near]]
        progress.advance(min(size, len(matrix) - start))
    matrix[rated] = vectors.matrix[rated]
    return matrix
