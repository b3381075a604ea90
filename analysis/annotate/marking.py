"""Find the emotional words in new texts, embed them as the store did, and classify each use."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from analysis.annotate.annotator import Annotator
from analysis.annotate.training import fit
from analysis.lexicon_scores import Ratings
from emostore.errors import InputError, missing_extra
from emostore.inputs.corpus import MAX_CHARACTERS
from emostore.inputs.labels import UNSTORABLE
from emostore.progress import SILENT, Progress
from emostore.selection.matching import Matcher
from emostore.store.reader import Names, Store

if TYPE_CHECKING:
    from emostore.extraction.encoder import Encoder

_BATCH_ROWS = 512  # texts and words together; each costs a vector for every layer
_MOST_SPANS = 2_048  # in one pass, which matters only for one very long text
_CONTEXT = 60

Found = tuple[int, str, int, int]
"""A text's number, a word's key, and its start and end."""


class Batch(NamedTuple):
    """Some texts, by their position in the input, and the rows of their words."""

    texts: dict[int, str]
    table: pd.DataFrame


def annotate(
    source: Store | Annotator,
    texts: str | Iterable[str],
    *,
    words: Names = None,
    model: str | None = None,
    model_path: str | None = None,
    device: str = "auto",
    progress: Progress = SILENT,
) -> pd.DataFrame:
    """Return a row for each use of an emotional word in `texts`; `docs/annotate.md` lists the columns.

    A store's `model` is first fitted with the defaults of `fit`. `words` replaces the lexicon's and the store's.
    """
    annotator = source if isinstance(source, Annotator) else fit(source, model=model, progress=progress)
    batches = annotate_batches(annotator, texts, words=words, model_path=model_path, device=device, progress=progress)
    return pd.concat([batch.table for batch in batches], ignore_index=True)


def annotate_batches(
    annotator: Annotator,
    texts: str | Iterable[str],
    *,
    words: Names = None,
    model_path: str | None = None,
    device: str = "auto",
    progress: Progress = SILENT,
) -> Iterator[Batch]:
    """Load the model, and return an iterator that annotates `texts` as they come, in bounded memory."""
    matcher = Matcher(annotator.match, annotator.language)
    names = annotator.vocabulary if words is None else matcher.names([words] if isinstance(words, str) else words)
    if not names:
        raise InputError("--words names no word. Name one or more, or leave it out to find the lexicon's.")
    marker = _Marker(annotator, _encoder(annotator, model_path, device, progress), matcher, names)
    return marker.batches([texts] if isinstance(texts, str) else texts)


def _encoder(annotator: Annotator, model_path: str | None, device: str, progress: Progress) -> "Encoder":
    progress.start(f"Loading {annotator.model.name}")
    try:
        from emostore.extraction.encoder import Encoder
        from emostore.extraction.sources import resolve_stored
    except ImportError:
        raise missing_extra("Annotating new text", "extract") from None
    return Encoder(resolve_stored(annotator.model, model_path), device, annotator.model.provenance.precision)


class _Marker:
    def __init__(self, annotator: Annotator, encoder: "Encoder", matcher: Matcher, names: dict[str, str]) -> None:
        self._annotator, self._encoder, self._names, self._find = annotator, encoder, names, matcher.finder(names)
        self._index = {key: number for number, key in enumerate(annotator.vocabulary)}
        self._rated: list[str] = []
        self._ratings = None
        if lexicon := annotator.lexicon:
            self._rated = [each for each in lexicon.emotions if each in annotator.classes] or list(lexicon.emotions)
            self._ratings = Ratings(lexicon.entries, self._rated, matcher)

    def batches(self, texts: Iterable[str]) -> Iterator[Batch]:
        """Yield at least one batch, so that even no input gives a table with its columns."""
        waiting: dict[int, str] = {}
        found: list[Found] = []
        for number, text in enumerate(texts):
            if len(waiting) + len(found) >= _BATCH_ROWS:
                yield Batch(waiting, self._table(waiting, found))
                waiting, found = {}, []
            waiting[number] = _checked(text, number)
            found += [(number, *use) for use in self._find(text)]
        yield Batch(waiting, self._table(waiting, found))

    def _table(self, texts: dict[int, str], found: list[Found]) -> pd.DataFrame:
        classes, classifier = np.array(self._annotator.classes), self._annotator.classifier
        words = np.array([self._index.get(key, -1) for _, key, _, _ in found], np.int64)
        probabilities = np.empty((len(found), len(classes)))
        for start in range(0, len(found), _MOST_SPANS):
            part = slice(start, start + _MOST_SPANS)
            probabilities[part] = classifier.probabilities(words[part], *self._vectors(texts, found[part]))
        forms = [texts[number][start:end] for number, _, start, end in found]
        numbers = np.array([(number, start, end) for number, _, start, end in found], np.int64).reshape(-1, 3)
        return pd.DataFrame(
            {
                "sentence": numbers[:, 0],
                "word": pd.Series([self._names[key] for _, key, _, _ in found], dtype="str"),
                "form": pd.Series(forms, dtype="str"),
                "start": numbers[:, 1],
                "end": numbers[:, 2],
                "emotion": pd.Series(classes[probabilities.argmax(axis=1)], dtype="str"),
                "probability": probabilities.max(axis=1),
                **{f"p_{name}": column for name, column in zip(classes, probabilities.T, strict=True)},
                "lexicon": pd.Series([self._lexicon_answer(form) for form in forms], dtype="str"),
                "seen": classifier.seen[words],
                "context": pd.Series(
                    [texts[n][max(0, a - _CONTEXT) : b + _CONTEXT] for n, a, b in numbers], dtype="str"
                ),
            }
        )

    def _vectors(self, texts: dict[int, str], found: list[Found]) -> tuple[np.ndarray, np.ndarray]:
        """Return each use's blended word and sentence vectors. Equal texts share a forward pass."""
        distinct: dict[str, int] = {}
        spans = [(distinct.setdefault(texts[number], len(distinct)), start, end) for number, _, start, end in found]
        vectors = self._encoder.embed(list(distinct), spans, storage=self._annotator.storage)

        def read(layer: int, rows: np.ndarray) -> np.ndarray:
            return vectors[layer, rows].astype(np.float32)

        sentences = len(spans) + np.array([text for text, _, _ in spans])
        annotator = self._annotator
        return annotator.word_blend.of(read, np.arange(len(spans))), annotator.sentence_blend.of(read, sentences)

    def _lexicon_answer(self, form: str) -> str | None:
        if self._ratings is None or not (scores := self._ratings.of(form)).any():
            return None
        return "/".join(name for name, score in zip(self._rated, scores, strict=True) if score == scores.max())


def _checked(text: object, number: int) -> str:
    if not isinstance(text, str):
        raise InputError(f"Text {number} (counted from 0) is {text!r}, not a string. Drop it, or make it ''.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"Text {number} (counted from 0) has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Split it into sentences or paragraphs."
        )
    if UNSTORABLE.search(text):
        raise InputError(f"Text {number} (counted from 0) holds a NUL or bytes that are not text. Check its encoding.")
    return text
