"""Read a store's vectors for a reader's maps, a block at a time."""

from collections.abc import Iterator, Sequence

import numpy as np

from analysis.readers.maps import LayerMap, Vectors
from emostore.uses import ModelRecord, Uses

_BLOCK_ROWS = 16_384  # vectors that are held at once


def stored_vectors(uses: Uses, model: str, view: str, ids: np.ndarray) -> Vectors:
    """Return the vectors of the words at some rows of `uses.table`, or of the sentences with some ids."""
    if view == "word":
        return lambda layer: uses.vectors(model, layer, rows=ids)
    return lambda layer: uses.sentence_vectors(model, layer, ids)


def stored_blocks(uses: Uses, model: ModelRecord, view: str, ids: np.ndarray) -> Iterator[tuple[slice, Vectors]]:
    """Yield slices of `ids` with their stored vectors: at least one, which is empty if there are no ids."""
    if not len(ids):
        yield slice(0), lambda _: np.empty((0, model.dim), np.float32)
    for start in range(0, len(ids), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        yield block, stored_vectors(uses, model.name, view, ids[block])


def stored_scores(
    pairs: Sequence[tuple[LayerMap, LayerMap]], uses: Uses, model: ModelRecord, rows: np.ndarray
) -> list[np.ndarray]:
    """Apply pairs of a word's and a sentence's map to the uses at some rows, and return each pair's sum.

    All pairs share one pass over the vectors.
    """
    if not pairs:
        return []
    of_views = []
    ids = (rows, uses.occurrences["sentence"].loc[rows].to_numpy())
    for view, own, maps in zip(("word", "sentence"), ids, zip(*pairs, strict=True), strict=True):
        joined = LayerMap.side_by_side(maps)
        distinct, where = np.unique(own, return_inverse=True)
        of_views.append(
            np.vstack([joined(vectors) for _, vectors in stored_blocks(uses, model, view, distinct)])[where]
        )
    return np.hsplit(np.add(*of_views), np.cumsum([len(word.bias) for word, _ in pairs])[:-1])
