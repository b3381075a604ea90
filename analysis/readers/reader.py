"""What a reader is, and how its scores become answers. Nothing here runs a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from analysis.readers.maps import ContextMap, LayerMap, Vectors
from emostore.errors import StoreError, unknown
from emostore.uses import ModelRecord, Numbers, Uses

VIEWS = ("word", "sentence")
NONE = "none"
MEASURES = (NONE, "valence", "arousal", "negated")
"""A reader's scores after those of its emotions. `none` and `negated` are log-odds."""

TOWARDS = "towards"
ANY_LANGUAGE = "any"

_DEPTHS = (1 / 2, 7 / 12, 2 / 3, 3 / 4, 5 / 6)
_BLOCK_ROWS = 16_384  # vectors that are held at once
_PART_ROWS = 262_144  # uses whose sentences' contexts are held at once
_NEGATED_VALENCE = -0.5  # "not happy" is negative, but less so than "unhappy"


class UseScores(NamedTuple):
    """`word` is (uses, scores), as `Reader` lays them out. `towards` is (uses,), and NaN if the reader lacks it."""

    word: np.ndarray
    towards: np.ndarray


@dataclass(frozen=True, repr=False)
class Reader:
    """Maps one model's vectors to a logit for each emotion and then `MEASURES`, for a `word` and for a `sentence`.

    A `word` map that is a `ContextMap` also reads the word's sentence, gives valence as it is after any negation, and
    may have one more score, `towards`. A `LayerMap` gives the word's valence before negation.

    The logits of any `rivals` follow those of the emotions. They are emotions that were not asked for and count as
    `none`, so that a reader of pride and shame need not call terror either. `credit` says what it was taught with, and
    `language` in which language, or `ANY_LANGUAGE`.
    """

    model: ModelRecord
    emotions: tuple[str, ...]
    word: ContextMap | LayerMap
    sentence: LayerMap
    rivals: tuple[str, ...] = ()
    credit: str = ""
    language: str = "en"

    def __repr__(self) -> str:
        return f"<Reader of {self.model.name}: {', '.join(self.emotions)}>"

    @property
    def classes(self) -> tuple[str, ...]:
        """The emotions and `none`."""
        return (*self.emotions, NONE)

    @property
    def layers(self) -> tuple[int, ...]:
        """The model's layers that it reads."""
        return tuple(sorted({*self.word.layers, *self.sentence.layers}))

    @property
    def score_count(self) -> int:
        """The number of scores in the word view, and in the sentence view."""
        return len(self.emotions + self.rivals + MEASURES)

    @property
    def has_towards(self) -> bool:
        """Whether it reads how a text regards what a word names."""
        return isinstance(self.word, ContextMap) and len(self.word.steps[-1].bias) > self.score_count

    def knows(self, language: str) -> bool:
        """Whether it was taught for text in the language with that code."""
        return self.language in (language, ANY_LANGUAGE)

    def use_scores(self, words: Vectors, sentences: Vectors) -> UseScores:
        """Score some uses, given the vectors of each one's word and of its sentence."""
        return self._parted(self.word(words, sentences) if isinstance(self.word, ContextMap) else self.word(words))

    def read(self, uses: Uses, view: str = "word") -> pd.DataFrame:
        """Return the `answers` for each use's word or sentence, with the index of `uses.table`."""
        if view not in VIEWS:
            raise unknown("view", view, VIEWS)
        index = uses.occurrences.index
        if view == "sentence":
            return self.answers(self.scores(uses, view, uses.occurrences["sentence"].to_numpy())).set_axis(index)
        return self.answers(*self._stored_scores(uses, index.to_numpy())[0]).set_axis(index)

    def read_views(self, uses: Uses) -> list[pd.DataFrame]:
        """Return what `read` gives for each of `VIEWS`, reading no vector twice."""
        index = uses.occurrences.index
        of_words, of_sentences = self._stored_scores(uses, index.to_numpy())
        sentences = self.read(uses, "sentence") if of_sentences is None else self.answers(of_sentences).set_axis(index)
        return [self.answers(*of_words).set_axis(index), sentences]

    def scores(self, uses: Uses, view: str, ids: np.ndarray) -> np.ndarray:
        """Return a view's (ids, scores) from stored vectors. `ids` are rows of `uses.table`, or sentences."""
        if view == "word":
            return self._stored_scores(uses, ids)[0].word
        distinct, where = np.unique(ids, return_inverse=True)
        return np.vstack([self.sentence(vectors) for _, vectors in self._blocks(uses, view, distinct)])[where]

    def _stored_scores(self, uses: Uses, rows: np.ndarray) -> tuple[UseScores, np.ndarray | None]:
        """Score the words at some rows. If that takes their sentences' vectors, also return the sentence view."""
        distinct, where = np.unique(rows, return_inverse=True)
        if isinstance(self.word, LayerMap):
            outputs = np.vstack([self.word(vectors) for _, vectors in self._blocks(uses, "word", distinct)])
            return self._parted(outputs[where]), None
        of_words, of_sentences = [], []
        for part in np.array_split(distinct, len(distinct) // _PART_ROWS + 1):
            # A store keeps words and sentences in different orders, so each is read in its own.
            sentences, owners = np.unique(uses.occurrences["sentence"].loc[part].to_numpy(), return_inverse=True)
            contexts, sentence_scores = [], []
            for _, vectors in self._blocks(uses, "sentence", sentences):
                kept = cache(vectors)
                contexts.append(self.word.context(kept))
                sentence_scores.append(self.sentence(kept))
            context = np.vstack(contexts)
            of_sentences.append(np.vstack(sentence_scores)[owners])
            for block, vectors in self._blocks(uses, "word", part):
                of_words.append(self.word.in_context(vectors, context[owners[block]]))
        return self._parted(np.vstack(of_words)[where]), np.vstack(of_sentences)[where]

    def _blocks(self, uses: Uses, view: str, ids: np.ndarray) -> Iterator[tuple[slice, Vectors]]:
        """Yield slices of `ids` with their stored vectors: at least one, which is empty if there are no ids."""
        model = self.stored_model(uses)
        if missing := sorted(set(self.layers) - set(model.layers)):
            raise StoreError(
                f"{uses.name} lacks layers that the reader needs: {', '.join(map(str, missing))}. Use a store that has "
                "them, or make a reader of its own layers with `emostore teach`."
            )
        if not len(ids):
            yield slice(0), lambda _: np.empty((0, model.dim), np.float32)
        for start in range(0, len(ids), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            yield block, stored_vectors(uses, model.name, view, ids[block])

    def _parted(self, outputs: np.ndarray) -> UseScores:
        """Part the word map's outputs into the two views, with valence as it is after negation."""
        scores = outputs[:, : self.score_count].astype(float)
        if isinstance(self.word, LayerMap):
            _, valence, _, negation = scores[:, -len(MEASURES) :].T
            valence[negation > 0] *= _NEGATED_VALENCE
        return UseScores(scores, outputs[:, -1].astype(float) if self.has_towards else np.full(len(scores), np.nan))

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

    def answers(self, scores: np.ndarray, towards: np.ndarray | None = None) -> pd.DataFrame:
        """Return the `answer_table` for some scores, and for words a last column `towards`."""
        table = answer_table(self.probabilities(scores), self.classes, scores)
        return table if towards is None else table.assign(towards=towards)


def answer_table(probabilities: np.ndarray, classes: Sequence[str], scores: np.ndarray | None) -> pd.DataFrame:
    """Return `p_EMOTION`..., `p_none`, `emotion`, and from a reader's `scores` `valence`, `arousal` and `negated`.

    Valence and arousal run from about -1 to about 1. A negated word expresses no emotion: its
    `p_none` is 1, and `negated_emotion` names the one that it would have had.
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
        valence=valence,
        arousal=arousal,
        negated=pd.array([None] * len(negated), "boolean") if scores is None else negated,
        negated_emotion=likeliest.where(negated & (likeliest != NONE)),
    )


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
