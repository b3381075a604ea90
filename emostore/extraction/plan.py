"""A job's texts, and its plan: the precision and batches, fixed once so that any worker computes the same parts."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emostore.extraction.alignment import Span
from emostore.store.manifest import Provenance

# A kill loses at most one part, and a part's float32 vectors are all that extraction keeps in memory.
PART_TOKENS = 16_384
_PART_BYTES = 200_000_000


@dataclass(frozen=True)
class Plan:
    """`parts` lists each part's texts by their position in the workload, and `tokens` their total length."""

    provenance: Provenance
    storage: str
    budget: int
    parts: list[list[int]]
    tokens: list[int]


@dataclass(frozen=True)
class Workload:
    """Distinct texts, sorted (spans, 3) rows of a text's position, a start and an end, and the layers to keep."""

    texts: list[str]
    spans: np.ndarray
    layers: list[int]

    def encoded(self) -> bytes:
        """Return the workload as JSON."""
        return json.dumps([self.texts, self.spans.ravel().tolist(), self.layers]).encode()

    @classmethod
    def decoded(cls, content: bytes) -> "Workload":
        """Undo `encoded`."""
        texts, spans, layers = json.loads(content)
        return cls(texts, np.array(spans, np.int64).reshape(-1, 3), layers)

    def divide(self, tokens: np.ndarray, dim: int) -> tuple[list[list[int]], list[int]]:
        """Cut the texts, longest first, into parts; return their texts and token counts. Like lengths pad little."""
        size = (1 + np.diff(self._first_span)) * len(self.layers) * dim * 4
        order = np.argsort(-tokens, kind="stable")
        shares = np.maximum(tokens / PART_TOKENS, size / _PART_BYTES)[order]
        pieces = np.split(order, np.flatnonzero(np.diff((np.cumsum(shares) - shares).astype(int))) + 1)
        return [sorted(piece.tolist()) for piece in pieces], [int(tokens[piece].sum()) for piece in pieces]

    def spans_of(self, part: list[int]) -> np.ndarray:
        """Return a copy of the spans of one part."""
        return np.concatenate([self.spans[self._first_span[text] : self._first_span[text + 1]] for text in part])

    def inputs(self, part: list[int]) -> tuple[list[str], list[Span]]:
        """Return the texts and spans of one part, for `Encoder.embed`."""
        spans = self.spans_of(part)
        spans[:, 0] = np.searchsorted(part, spans[:, 0])
        return [self.texts[text] for text in part], [tuple(span) for span in spans.tolist()]

    @cached_property
    def _first_span(self) -> np.ndarray:
        return np.searchsorted(self.spans[:, 0], np.arange(len(self.texts) + 1))
