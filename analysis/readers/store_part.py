"""What a reader may have from a store: the words to look for, and what their labels taught."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from analysis.readers.maps import LayerMap
from emostore.inputs.records import Lexicon, Origin
from emostore.selection.matching import Match, Matcher
from emostore.uses import Uses


@dataclass(frozen=True)
class Adaptation:
    """What a store's labels taught: logits = word(v) + sentence(s) + a reader's scores @ `of_reader` + `biases`[word].

    The logits are those of the `taught` classes; any other class keeps its share in `priors`. `seen`, `biases` and
    `priors` have a row for each of the `vocabulary`, and a last one for any other word. It answers for the
    words that it has `seen`, or for `any_word` if it learnt from the labels of many different words.
    """

    word: LayerMap
    sentence: LayerMap
    of_reader: np.ndarray
    taught: np.ndarray
    seen: np.ndarray
    biases: np.ndarray
    priors: np.ndarray
    any_word: bool = False

    def probabilities(self, word_ids: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """Return (len(word_ids), classes): the softmax of `logits` divides what the priors give the taught classes."""
        out = self.priors[word_ids]
        out[:, self.taught] = softmax(logits, axis=1) * out[:, self.taught].sum(axis=1, keepdims=True)
        return out


@dataclass(frozen=True)
class StorePart:
    """The words of a store and its lexicon, which `annotate` always lists, and the `classes` that its labels taught.

    `vocabulary` maps each word's key to its name. A word's id is its position there, or -1. By default there is no
    store, and so no `corpus`.
    """

    classes: tuple[str, ...] = ()
    adaptation: Adaptation | None = None
    vocabulary: dict[str, str] = field(default_factory=dict)
    lexicon: Lexicon | None = None
    corpus: Origin | None = None
    match: Match = "lemma"
    language: str = "en"
    lemma_first: bool = True

    @classmethod
    def of_words(cls, uses: Uses) -> "StorePart":
        """Return the part that only knows the words of some uses."""
        vocabulary, settings = {key: word for word, key in stored_keys(uses).items()}, uses.settings
        matching: dict[str, Any] = {"match": settings.match, "language": settings.language}
        return cls(
            vocabulary=vocabulary, corpus=uses.origins["corpus"], lemma_first=settings.words_from != "named", **matching
        )

    def word_ids(self, words: pd.Series) -> np.ndarray:
        """Return the id of each of a store's words, which may be another store than its own."""
        matcher = Matcher(self.match, self.language)
        by_key = {key: number for number, key in enumerate(self.vocabulary)}
        by_name = {name: number for number, name in enumerate(self.vocabulary.values())}
        ids = {word: by_name[word] if word in by_name else by_key.get(matcher.key(word), -1) for word in words.unique()}
        return words.map(ids).to_numpy(int)


def stored_keys(uses: Uses) -> dict[str, str]:
    """Map each stored word to its key. One from --words keeps that spelling's, which tells a German noun."""
    named = {name: key for key, name in uses.matcher.names(uses.settings.words).items()}
    return {word: named.get(word) or uses.matcher.key(word) for word in uses.occurrences["word"].unique()}
