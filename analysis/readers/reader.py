"""What a reader is, and how its scores become answers. Nothing here runs a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from analysis.linear import LinearMap
from emostore.errors import StoreError, unknown
from emostore.selection.matching import Matcher, is_word
from emostore.selection.word_lists import stop_words
from emostore.uses import ModelRecord, Numbers, Uses

VIEWS = ("word", "sentence")
NONE = "none"
MEASURES = (NONE, "valence", "arousal", "negated")
"""A reader's scores after those of its emotions. `none` and `negated` are log-odds."""

Vectors = Callable[[int], np.ndarray]
"""Gives a layer's vectors, (rows, dim), for the same rows each time."""

_DEPTHS = (1 / 2, 7 / 12, 2 / 3, 3 / 4, 5 / 6)
_BLOCK_ROWS = 16_384
_NEGATED_VALENCE = -0.5  # "not happy" is negative, but less so than "unhappy"


@dataclass(frozen=True)
class LayerMap:
    """scores = bias + the sum over `layers` of vectors @ weights, where `weights` is (layers, dim, scores)."""

    layers: tuple[int, ...]
    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, vectors: Vectors) -> np.ndarray:
        """Return (rows, scores)."""
        pairs = zip(self.layers, self.weights, strict=True)
        return sum((vectors(layer) @ weights for layer, weights in pairs), self.bias.astype(float))


@dataclass(frozen=True)
class LayerMean:
    """One vector for a word or a sentence: the mean of some standardised layers. The arrays are (layers, dim)."""

    layers: tuple[int, ...]
    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    def measure(cls, layers: Sequence[int], vectors: Vectors) -> "LayerMean":
        """Standardise by these vectors' means and spreads."""
        centres, spreads = np.stack([(each.mean(axis=0), each.std(axis=0)) for each in map(vectors, layers)], axis=1)
        varies = spreads > 1e-4 * np.abs(centres) + 1e-12  # or rounding error would be blown up into noise
        return cls(tuple(layers), centres, varies / np.where(varies, spreads * len(layers), 1))

    def __call__(self, vectors: Vectors) -> np.ndarray:
        """Return (rows, dim)."""
        parts = zip(self.layers, self.centres, self.scales, strict=True)
        return reduce(np.add, ((vectors(layer) - centre) * scale for layer, centre, scale in parts))

    def followed_by(self, linear: LinearMap) -> LayerMap:
        """Return the map that takes this mean and then applies `linear`."""
        bias = linear.bias - (self.centres * self.scales).sum(axis=0, dtype=float) @ linear.weights
        return LayerMap(self.layers, (self.scales[:, :, None] * linear.weights).astype(np.float32), bias)


@dataclass(frozen=True, repr=False)
class Reader:
    """`word` maps word vectors, and `sentence` sentence vectors, to a logit for each emotion and then `MEASURES`.

    The logits of any `rivals` lie between the two. They are emotions that were not asked for and count as `none`,
    so that a reader of pride and shame need not call terror either. `credit` says what it was taught with.
    """

    model: ModelRecord
    emotions: tuple[str, ...]
    word: LayerMap
    sentence: LayerMap
    rivals: tuple[str, ...] = ()
    credit: str = ""

    def __repr__(self) -> str:
        return f"<Reader of {self.model.name}: {', '.join(self.emotions)}>"

    @property
    def classes(self) -> tuple[str, ...]:
        """The emotions and `none`."""
        return (*self.emotions, NONE)

    def read(self, uses: Uses, view: str = "word") -> pd.DataFrame:
        """Return the `answers` for each use's word or sentence, with the index of `uses.table`."""
        if view not in VIEWS:
            raise unknown("view", view, VIEWS)
        ids = uses.occurrences.index if view == "word" else uses.occurrences["sentence"]
        return self.answers(self.scores(uses, view, ids.to_numpy())).set_axis(uses.occurrences.index)

    def scores(self, uses: Uses, view: str, ids: np.ndarray) -> np.ndarray:
        """Apply a view's map to stored vectors, a block at a time. `ids` are rows of `uses.table`, or sentences."""
        linear, model = getattr(self, view), self.stored_model(uses)
        if missing := sorted(set(linear.layers) - set(model.layers)):
            raise StoreError(
                f"{uses.name} lacks layers that the reader needs: {', '.join(map(str, missing))}. Use a store that has "
                "them, or make a reader of its own layers with `emostore teach`."
            )
        distinct, where = np.unique(ids, return_inverse=True)
        scores = np.empty((len(distinct), len(linear.bias)))
        for start in range(0, len(distinct), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            scores[block] = linear(stored_vectors(uses, model.name, view, distinct[block]))
        return scores[where]

    def stored_model(self, uses: Uses) -> ModelRecord:
        """Return a store's record of this reader's model, which may have another name there."""
        for record in map(uses.model, uses.model_names()):
            if is_same_model(record, self.model):
                return record
        raise StoreError(f"This reader is for {self.model.name}, and {uses.name} has no vectors of that model.")

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return (rows, classes), before negation. A word is emotional by 1 - sigmoid(none), and which by softmax."""
        logits, none = scores[:, : -len(MEASURES)], scores[:, -len(MEASURES)]
        emotions = softmax(logits, axis=1)[:, : len(self.emotions)] * expit(-none)[:, None]
        return np.column_stack([emotions, np.maximum(1 - emotions.sum(axis=1), 0)])

    def answers(self, scores: np.ndarray) -> pd.DataFrame:
        """Return the `answer_table` for some scores."""
        return answer_table(self.probabilities(scores), self.classes, scores)


def answer_table(probabilities: np.ndarray, classes: Sequence[str], scores: np.ndarray | None) -> pd.DataFrame:
    """Return `p_EMOTION`..., `p_none`, `emotion`, and from a reader's `scores` `valence`, `arousal` and `negated`.

    Valence and arousal run from about -1 to about 1. A negated word expresses no emotion: its
    `p_none` is 1, `negated_emotion` names the one that it would have had, and its valence is reversed and halved.
    What has no answer, as a row of NaN or all that needs `scores` when they are None, is missing.
    """
    names, answered = np.array(classes), ~np.isnan(probabilities[:, 0])
    measures = np.full((len(answered), len(MEASURES)), np.nan) if scores is None else scores[:, -len(MEASURES) :]
    _, valence, arousal, negation = measures.T
    negated = negation > 0
    likeliest = pd.Series(names[probabilities.argmax(axis=1)], dtype="str").where(answered)
    probabilities = np.where(negated[:, None], names == NONE, probabilities)
    return pd.DataFrame(probabilities, columns=[f"p_{name}" for name in classes]).assign(
        emotion=likeliest.mask(negated, NONE),
        valence=np.where(negated, _NEGATED_VALENCE * valence, valence),
        arousal=arousal,
        negated=pd.array([None] * len(negated), "boolean") if scores is None else negated,
        negated_emotion=likeliest.where(negated & (likeliest != NONE)),
    )


def content_words(text: str, language: str = "en") -> list[tuple[int, int]]:
    """Return the spans that may be emotional: words and emoji, but no function words, numbers or links."""
    matcher, stop = _spelling(language)
    return [
        (start, end)
        for word, start, end in matcher.tokens(text)
        if is_word(word) and word not in stop and not word[0].isdigit() and "://" not in word
    ]


@cache
def _spelling(language: str) -> tuple[Matcher, set[str]]:
    # Other languages' published lists hold words such as "good".
    return Matcher("exact", language), stop_words("en") if language == "en" else set()


def layers_to_read(uses: Uses, model: str, layers: Numbers) -> tuple[int, ...]:
    """Return the given layers of a store's model, or else the nearest to five depths, from half to five sixths up."""
    chosen = uses.layers(model, layers)
    if layers is None:
        falling = np.sort(chosen)[::-1]  # so that a tie goes to the higher layer
        chosen = [int(falling[np.abs(falling - depth * falling[0]).argmin()]) for depth in _DEPTHS]
    return tuple(sorted(set(chosen)))


def stored_vectors(uses: Uses, model: str, view: str, ids: np.ndarray) -> Vectors:
    """Return the vectors of the words at some rows of `uses.table`, or of the sentences with some ids."""
    if view == "word":
        return lambda layer: uses.vectors(model, layer, rows=ids)
    return lambda layer: uses.sentence_vectors(model, layer, ids)


def is_same_model(one: ModelRecord, other: ModelRecord) -> bool:
    """Whether two records are of the same weights and tokenizer, whatever they are called."""
    return one.provenance.fingerprint == other.provenance.fingerprint


def without_alias(model: ModelRecord) -> ModelRecord:
    """Call a store's model by the name under which it loads."""
    return replace(model, name=model.provenance.hub_name or model.name)
