"""An annotator is a reader, what a store's labels add to it, and the words to look for. Either part may be absent."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from analysis.linear import LinearMap
from analysis.readers import NONE, LayerMap, Reader, files
from analysis.readers.reader import LayerMean
from emostore.inputs.records import Lexicon, Origin
from emostore.selection.matching import Match
from emostore.uses import ModelRecord

_TABLES = ("taught", "seen", "biases", "priors")
_MATCHING = ("match", "language", "lemma_first", "vocabulary")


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

    def probabilities(self, words: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """Return (len(words), classes), given the part of the logits that comes from vectors."""
        out = self.priors[words]
        shares = out[:, self.taught].sum(axis=1, keepdims=True)
        out[:, self.taught] = softmax(logits + self.biases[words], axis=1) * shares
        return out


@dataclass(frozen=True, repr=False)
class Annotator:
    """Made by `fit` or `load`. `vocabulary` maps the key of each word of a store and its lexicon to the word's name."""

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
    def of(cls, reader: Reader) -> "Annotator":
        """Return the annotator that is just this reader."""
        return cls(reader.model, reader.classes, reader)

    @property
    def layers(self) -> list[int]:
        """The layers whose vectors it reads."""
        maps = [self.reader.word] if self.reader else []
        maps += [self.adaptation.word, self.adaptation.sentence] if self.adaptation else []
        return sorted({layer for each in maps for layer in each.layers})

    def has_seen(self, words: np.ndarray) -> np.ndarray:
        """Tell which words it has learnt from a store's labels. They are positions in `vocabulary`, or -1."""
        return self.adaptation.seen[words] if self.adaptation else np.zeros(len(words), bool)

    def probabilities(self, words: np.ndarray, scores: np.ndarray | None, logits: np.ndarray | None) -> np.ndarray:
        """Return (len(words), classes) before negation, from the reader's `scores` and the adaptation's two maps.

        Where the adaptation has no answer the reader's stands; where neither has one, the row is NaN.
        """
        out = np.full((len(words), len(self.classes)), np.nan)
        if self.reader and scores is not None and reads_classes(self.reader, self.classes):
            out = self.reader.probabilities(scores) @ class_table(self.reader, self.classes)
        if (adaptation := self.adaptation) and logits is not None:
            logits = logits if scores is None else logits + scores @ adaptation.of_reader
            answered = adaptation.seen[words] | adaptation.any_word
            out[answered] = adaptation.probabilities(words[answered], logits[answered])
        return out


def reads_classes(reader: Reader, classes: Sequence[str]) -> bool:
    """Whether a reader can answer in these classes: it cannot choose between `positive` and `negative`."""
    return len(set(reader.emotions) & set(classes)) >= min(2, len(reader.emotions))


def class_table(reader: Reader, classes: Sequence[str]) -> np.ndarray:
    """Return 0/1 (the reader's classes, `classes`). An emotion that is not among `classes` counts as `none`."""
    return np.equal.outer([name if name in classes else NONE for name in reader.classes], classes).astype(float)


def save(annotator: Annotator, path: str | os.PathLike[str]) -> None:
    """Write an annotator. The file holds its lexicon and that lexicon's terms of use, but no sentence."""
    about, arrays = files.packed(annotator.reader) if annotator.reader else ({}, {})
    if annotator.corpus:
        lexicon = annotator.lexicon
        about |= {name: getattr(annotator, name) for name in (*_MATCHING, "classes")} | {
            "corpus": asdict(annotator.corpus),
            "lexicon": lexicon and {"origin": asdict(lexicon.origin), "entries": lexicon.entries.to_dict("list")},
        }
    if adaptation := annotator.adaptation:
        arrays |= {name: np.asarray(getattr(adaptation, name)) for name in (*_TABLES, "of_reader", "any_word")}
        arrays |= files.map_arrays("adapted_word", adaptation.word)
        arrays |= files.map_arrays("adapted_sentence", adaptation.sentence)
    files.write(path, annotator.model, about, arrays)


def load(path: str | os.PathLike[str]) -> Annotator:
    """Read an annotator that any release saved, or a reader."""
    return files.read(path, _parse)


def _parse(model: ModelRecord, about: dict[str, Any], arrays: files.Arrays) -> Annotator:
    if about["emostore_annotator"] == 1:
        about, arrays = about | {"lemma_first": True}, arrays | _maps_of_format_1(arrays)
    reader = files.unpacked(model, about, arrays) if "emotions" in about else None
    if reader and "classes" not in about:
        return Annotator.of(reader)
    classes, adaptation, lexicon = files.distinct_names(about["classes"]), None, about["lexicon"]
    if not all(isinstance(each, str) for each in (*about["vocabulary"].values(), about["language"])):
        raise ValueError
    if "taught" in arrays or not reader:
        adaptation = _adaptation(model, arrays, len(about["vocabulary"]) + 1, len(classes), reader)
    if lexicon:
        entries = pd.DataFrame(lexicon["entries"]).astype({"word": "str", "emotion": "str", "score": float})
        lexicon = Lexicon(entries, Origin(**lexicon["origin"]))
    matching = {name: about[name] for name in _MATCHING}
    return Annotator(model, classes, reader, adaptation, lexicon=lexicon, corpus=Origin(**about["corpus"]), **matching)


def _adaptation(
    model: ModelRecord, arrays: files.Arrays, words: int, classes: int, reader: Reader | None
) -> Adaptation:
    """Raises ValueError unless the arrays fit together."""
    taught, seen, biases, priors = (arrays[name] for name in _TABLES)
    logits, scores = int(taught.sum()), len(reader.word.bias) if reader else 0
    shapes = [each.shape for each in (taught, seen, biases, priors, arrays["of_reader"])]
    if shapes != [(classes,), (words,), (words, logits), (words, classes), (scores, logits)] or not logits:
        raise ValueError
    if not (taught.dtype == seen.dtype == bool and (priors >= 0).all() and np.allclose(priors.sum(axis=1), 1)):
        raise ValueError
    word, sentence = (files.map_of(f"adapted_{view}", arrays, model, logits) for view in ("word", "sentence"))
    return Adaptation(word, sentence, arrays["of_reader"], taught, seen, biases, priors, bool(arrays["any_word"]))


def _maps_of_format_1(arrays: files.Arrays) -> files.Arrays:
    """Format 1 keeps each layer's standardisation apart from the weights. Its weights for unseen words are unsound."""
    _, seen_weights = arrays["weights"]
    out = {"of_reader": np.empty((0, seen_weights.shape[-1])), "any_word": np.array(False)}
    for view, weights in zip(("word", "sentence"), seen_weights, strict=True):
        layers, centres, scales = (arrays[f"{view}_blend_{part}"] for part in ("layers", "centres", "scales"))
        if not centres.shape == scales.shape == (len(layers), len(weights)):
            raise ValueError
        linear = LayerMean(tuple(layers), centres, scales).followed_by(LinearMap(weights, np.zeros(weights.shape[1])))
        out |= files.map_arrays(f"adapted_{view}", linear)
    return out
