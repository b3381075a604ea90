"""What a reader is, and how its scores become answers. Nothing here runs a model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from emostore.errors import InputError, StoreError
from emostore.uses import ModelRecord, Uses

NONE = "none"
MEASURES = (NONE, "valence", "arousal", "negated")
"""A reader's scores after those of its emotions. `none` and `negated` are log-odds."""

Vectors = Callable[[int], np.ndarray]
"""Gives a layer's vectors, (rows, dim), for the same rows each time."""

_BLOCK_ROWS = 16_384
_NEGATED_VALENCE = 0.5  # "not happy" is negative, but less so than "unhappy"


@dataclass(frozen=True)
class LinearMap:
    """scores = bias + the sum over `layers` of vectors @ weights, where `weights` is (layers, dim, scores)."""

    layers: tuple[int, ...]
    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, vectors: Vectors) -> np.ndarray:
        """Return (rows, scores)."""
        pairs = zip(self.layers, self.weights, strict=True)
        return sum((vectors(layer) @ weights for layer, weights in pairs), self.bias.astype(float))

    def fits(self, dim: int, scores: int) -> bool:
        """Whether the arrays have these sizes and hold only finite numbers."""
        shapes = self.weights.shape == (len(self.layers), dim, scores) and self.bias.shape == (scores,)
        return shapes and bool(self.layers) and all(np.isfinite(each).all() for each in (self.weights, self.bias))


@dataclass(frozen=True, repr=False)
class Reader:
    """`word` maps word vectors, and `sentence` sentence vectors, to a logit for each emotion and then `MEASURES`.

    `credit` says what it was taught with.
    """

    model: ModelRecord
    emotions: tuple[str, ...]
    word: LinearMap
    sentence: LinearMap
    credit: str = ""

    def __repr__(self) -> str:
        return f"<Reader of {self.model.name}: {', '.join(self.emotions)}>"

    @property
    def classes(self) -> tuple[str, ...]:
        """The emotions and `none`."""
        return (*self.emotions, NONE)

    def read(self, uses: Uses, view: Literal["word", "sentence"] = "word") -> pd.DataFrame:
        """Return the `answers` for each use's word or sentence, with the index of `uses.table`."""
        index = uses.occurrences.index
        if view == "sentence":
            return self.read_sentences(uses, uses.occurrences["sentence"]).set_axis(index)
        if view != "word":
            raise InputError(f"A reader's --view is word or sentence, not {view!r}.")
        return self.answers(stored_scores(self.word, uses, self.model, "word", index.to_numpy())).set_axis(index)

    def read_sentences(self, uses: Uses, ids: Iterable[int]) -> pd.DataFrame:
        """Return the `answers` for sentences that have a vector, indexed by their ids."""
        index = pd.Index(np.fromiter(ids, np.int64), name="sentence")
        distinct, where = np.unique(index, return_inverse=True)
        return self.answers(stored_scores(self.sentence, uses, self.model, "sentence", distinct)[where]).set_axis(index)

    def answers(self, scores: np.ndarray) -> pd.DataFrame:
        """Turn scores into `p_EMOTION`..., `p_none`, `emotion`, `valence`, `arousal`, `negated`, `negated_emotion`.

        p_none = sigmoid(none), and the emotions share the rest by softmax. A negated word expresses no emotion:
        its `p_none` is 1, and `negated_emotion` names the one that it would have had. Valence and arousal are linear,
        0 at neutral and about -1 and 1 at the extremes; negation halves valence, and makes a positive one negative.
        """
        logits, (none, valence, arousal, negation) = scores[:, : len(self.emotions)], scores[:, -len(MEASURES) :].T
        plain = np.column_stack([softmax(logits, axis=1) * expit(-none)[:, None], expit(none)])
        negated, classes = negation > 0, np.array(self.classes)
        probabilities = np.where(negated[:, None], classes == NONE, plain)
        denied = pd.Series(classes[plain.argmax(axis=1)], dtype="str")
        return probability_table(probabilities, self.classes).assign(
            valence=np.where(negated, -_NEGATED_VALENCE * np.abs(valence), valence),
            arousal=arousal,
            negated=negated,
            negated_emotion=denied.where(negated & (denied != NONE)),
        )


def probability_table(probabilities: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    """Return a `p_` column for each class, and the likeliest as `emotion`. A row of NaN has no answer."""
    table = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in classes])
    likeliest = pd.Series(np.array(classes)[probabilities.argmax(axis=1)], dtype="str")
    return table.assign(emotion=likeliest.where(~np.isnan(probabilities[:, 0])))


def is_same_model(one: ModelRecord, other: ModelRecord) -> bool:
    """Whether two records are of the same weights and tokenizer, whatever they are called."""
    return one.provenance.fingerprint == other.provenance.fingerprint


def stored_scores(
    linear: LinearMap, uses: Uses, model: ModelRecord, view: Literal["word", "sentence"], rows: np.ndarray
) -> np.ndarray:
    """Apply a map to stored vectors, a block at a time. `rows` are rows of `uses.table`, or ids of sentences."""
    stored = next((each for each in map(uses.model, uses.model_names()) if is_same_model(each, model)), None)
    if stored is None:
        raise StoreError(f"This reader is for {model.name}, and {uses.name} has no vectors of that model.")
    if missing := sorted(set(linear.layers) - set(stored.layers)):
        raise StoreError(
            f"{uses.name} lacks layers that the reader needs: {', '.join(map(str, missing))}. Use a store that has "
            "them, or make a reader of its own layers with `emostore teach`."
        )

    def vectors(block: np.ndarray) -> Vectors:
        if view == "word":
            return lambda layer: uses.vectors(stored.name, layer, rows=block)
        return lambda layer: uses.sentence_vectors(stored.name, layer, block)

    blocks = [linear(vectors(rows[start : start + _BLOCK_ROWS])) for start in range(0, len(rows), _BLOCK_ROWS)]
    return np.concatenate([np.empty((0, len(linear.bias))), *blocks])
