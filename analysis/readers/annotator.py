"""An annotator is a reader, what a store's labels add to it, and the words to look for. Either part may be absent."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from analysis.readers.maps import LayerMap, Vectors
from analysis.readers.reader import ANY_LANGUAGE, NONE, Reader
from emostore.inputs.records import Lexicon, Origin
from emostore.selection.matching import Match
from emostore.uses import ModelRecord


@dataclass(frozen=True)
class Adaptation:
    """What a store's labels taught: logits = word(v) + sentence(s) + a reader's scores @ `of_reader` + `biases`[word].

    The logits are those of the `taught` classes; any other class keeps its share in `priors`. `seen`, `biases` and
    `priors` have a row for each of the annotator's `vocabulary`, and a last one for any other word. It answers for the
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


@dataclass(frozen=True, repr=False)
class Annotator:
    """Made by `fit` or `load`. `vocabulary` maps the key of each word of a store and its lexicon to the word's name.

    A word's id is its position in `vocabulary`, or -1.
    """

    model: ModelRecord
    classes: tuple[str, ...]
    reader: Reader | None
    adaptation: Adaptation | None = None
    vocabulary: dict[str, str] = field(default_factory=dict)
    lexicon: Lexicon | None = None
    corpus: Origin | None = None
    match: Match = "lemma"
    language: str = "en"
    lemma_first: bool = True

    def __repr__(self) -> str:
        return f"<Annotator of {self.model.name}: {', '.join(self.classes)}>"

    @classmethod
    def of(cls, given: "Annotator | Reader") -> "Annotator":
        """Return an annotator as it is, and for a reader the annotator that is just that reader."""
        if isinstance(given, Annotator):
            return given
        return cls(given.model, given.classes, given).in_language(given.language.replace(ANY_LANGUAGE, "en"))

    def in_language(self, language: str | None) -> "Annotator":
        """Return the annotator that finds the words of another language, with their inflections if those are known."""
        if language in (None, self.language):
            return self
        from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

        return replace(self, language=str(language), match="lemma" if language in SUPPORTED_LANGUAGES else "exact")

    @property
    def layers(self) -> list[int]:
        """The layers whose vectors it reads."""
        layers = set(self.reader.word.layers if self.reader else ())
        if self.adaptation:
            layers |= {*self.adaptation.word.layers, *self.adaptation.sentence.layers}
        return sorted(layers)

    @property
    def reader_answers(self) -> bool:
        """Whether it has a reader that can answer in its classes, which `positive` and `negative` would rule out."""
        emotions = self.reader.emotions if self.reader else ()
        return bool(emotions) and len(set(emotions) & set(self.classes)) >= min(2, len(emotions))

    def probabilities(
        self, word_ids: np.ndarray, scores: np.ndarray | None, words: Vectors, sentences: Vectors
    ) -> np.ndarray:
        """Return (uses, classes) before negation. `scores` are the reader's for the uses' `words`, if it has one.

        Where the adaptation has no answer the reader's stands; where neither has one, the row is NaN.
        """
        out = np.full((len(word_ids), len(self.classes)), np.nan)
        if self.reader and scores is not None and self.reader_answers:
            counts_as = [name if name in self.classes else NONE for name in self.reader.classes]
            out = self.reader.probabilities(scores) @ np.equal.outer(counts_as, self.classes)
        if adaptation := self.adaptation:
            logits = adaptation.word(words) + adaptation.sentence(sentences) + adaptation.biases[word_ids]
            if scores is not None:
                logits += scores @ adaptation.of_reader
            answered = adaptation.seen[word_ids] | adaptation.any_word
            out[answered] = adaptation.probabilities(word_ids, logits)[answered]
        return out
