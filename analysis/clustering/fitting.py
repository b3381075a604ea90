"""Fit a mixture to each word, reading the store in blocks so that memory does not grow with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.clustering.mixture import FLOOR, Fit, Points
from analysis.clustering.scope import View
from analysis.clustering.words import Word
from analysis.workers import Workers
from emostore.store.reader import Store

_BLOCK_ROWS = 8_192


@dataclass(frozen=True)
class Stored:
    """One layer's vectors, as they are in the store."""

    store: Store
    model: str
    layer: int
    view: View = "word"
    floor: float = FLOOR

    def read(self, rows: np.ndarray) -> np.ndarray:
        """Return float32 (len(rows), dim); for the view `both`, the word's and the sentence's vector side by side."""
        if self.view != "both":
            return self.store.vectors_at(self.model, self.layer, rows, self.view)
        return np.hstack([self.store.vectors_at(self.model, self.layer, rows, view) for view in ("word", "sentence")])


@dataclass(frozen=True)
class Projected:
    """Occurrences in an emotion subspace: `points` has a row for each of the ascending `rows`.

    They are scaled so that a target word's mean variance is about 1. `floor` is added to each cluster's variance.
    """

    rows: np.ndarray
    points: np.ndarray
    floor: float

    def read(self, rows: np.ndarray) -> np.ndarray:
        """Return (len(rows), directions)."""
        return self.points[np.searchsorted(self.rows, rows)]


Space = Stored | Projected


def each_word(space: Space, words: Sequence[Word]) -> Iterator[np.ndarray]:
    """Yield each word's vectors in turn."""
    for block in _blocks(words, _BLOCK_ROWS):
        vectors = space.read(np.concatenate([word.rows for word in block]))
        yield from np.split(vectors, np.cumsum([len(word) for word in block])[:-1])


def fit_each(space: Space, words: Sequence[Word], seed: int, k: int | None = None) -> list[Fit]:
    """Fit each word with `k` clusters, by default as many as it has emotions."""
    return [
        Points(vectors, space.floor).fit(k or len(word.emotions), word.rng(seed, "fit"))
        for word, vectors in zip(words, each_word(space, words), strict=True)
    ]


def fit_words(workers: Workers, space: Space, words: Sequence[Word], seed: int, k: int | None = None) -> list[Fit]:
    """Like `fit_each`, on all workers."""
    calls = [(space, share, seed, k) for share in shares(workers, words)]
    return [fit for fits in workers.map("Clustering", fit_each, calls) for fit in fits]


def shares(workers: Workers, words: Sequence[Word]) -> list[list[Word]]:
    """Cut the words into runs, enough to keep the workers busy."""
    return list(_blocks(words, min(_BLOCK_ROWS, sum(map(len, words)) // (2 * workers.jobs))))


def _blocks(words: Sequence[Word], rows: int) -> Iterator[list[Word]]:
    block: list[Word] = []
    size = 0
    for word in words:
        block.append(word)
        if (size := size + len(word)) >= rows:
            yield block
            block, size = [], 0
    if block:
        yield block
