"""Find the emotional words in new texts, embed them, and answer for each use."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from analysis.annotate.annotator import Annotator
from analysis.lexicon_scores import Ratings
from analysis.readers import Reader
from analysis.readers.embedding import embed, load_encoder, source_of
from analysis.readers.reader import answer_table, content_words
from emostore.errors import InputError
from emostore.inputs.texts import Text, read_texts
from emostore.progress import SILENT, Progress
from emostore.selection.matching import Matcher
from emostore.uses import Names

if TYPE_CHECKING:
    from emostore.extraction.encoder import Encoder

# Texts and words together. The first answers come soon; later batches are large enough to need little padding.
_FIRST_BATCH_ROWS, _BATCH_ROWS = 256, 4_096
_BATCH_CHARACTERS = 500_000
_CONTEXT = 60

Texts: TypeAlias = str | Iterable[str] | pd.DataFrame


class Batch(NamedTuple):
    """Some texts, by their position in the input, and the rows of their words."""

    texts: dict[int, str]
    table: pd.DataFrame


class _Candidate(NamedTuple):
    """A span to answer for. `entry` is its word's position in the vocabulary, or -1.

    One that is not `listed` gets a row only if the reader finds it emotional.
    """

    sentence: int
    start: int
    end: int
    word: str
    entry: int
    listed: bool
    kept: dict[str, str]


def annotate_batches(
    annotator: Annotator | Reader,
    texts: Texts,
    *,
    words: Names = None,
    model_path: str | None = None,
    device: str = "auto",
    progress: Progress = SILENT,
) -> Iterator[Batch]:
    """Load the model, and return an iterator that annotates `texts` as they come, in bounded memory."""
    annotator = Annotator.of(annotator) if isinstance(annotator, Reader) else annotator
    given = read_texts([texts] if isinstance(texts, str) else texts, spans=words is None)
    return Marker(annotator, words, model_path, device, progress).batches(given)


class Marker:
    """An annotator with its model loaded."""

    def __init__(
        self, annotator: Annotator, words: Names, model_path: str | None, device: str, progress: Progress
    ) -> None:
        self._annotator = annotator
        # With nothing to look up, loading a lemmatiser would only cost time.
        match = annotator.match if annotator.vocabulary or words is not None else "exact"
        self._matcher = matcher = Matcher(match, annotator.language)
        self._named = None if words is None else matcher.names([words] if isinstance(words, str) else words)
        if self._named == {}:
            raise InputError("--words names no word. Name one or more, or leave it out to find the emotional words.")
        self._find_named = matcher.finder(self._named or ())
        self._find_known = matcher.finder(annotator.vocabulary, lemma_first=annotator.lemma_first)
        self._entries = {key: number for number, key in enumerate(annotator.vocabulary)}
        self._rated: list[str] = []
        self._ratings = None
        if lexicon := annotator.lexicon:
            self._rated = [each for each in lexicon.emotions if each in annotator.classes] or list(lexicon.emotions)
            self._ratings = Ratings(lexicon.entries, self._rated, matcher)
        source = source_of(annotator.model, model_path, progress)
        self._encoder: Encoder = load_encoder(source, annotator.layers, device)

    def batches(self, texts: Iterable[Text]) -> Iterator[Batch]:
        """Yield at least one batch, so that even no input gives a table with its columns."""
        waiting: dict[int, str] = {}
        candidates: list[_Candidate] = []
        kept: dict[str, str] = {}
        limit, characters = min(_FIRST_BATCH_ROWS, _BATCH_ROWS), 0
        for number, text in enumerate(texts):
            if len(waiting) + len(candidates) >= limit or characters >= _BATCH_CHARACTERS:
                yield Batch(waiting, self._table(waiting, candidates, list(kept)))
                waiting, candidates, limit, characters = {}, [], min(2 * limit, _BATCH_ROWS), 0
            found = self._candidates(number, text)
            waiting[number], characters = text.text, characters + len(text.text)
            candidates += found
            kept |= found[0].kept if found else text.columns
        yield Batch(waiting, self._table(waiting, candidates, list(kept)))

    def _candidates(self, number: int, given: Text) -> list[_Candidate]:
        text, vocabulary = given.text, self._annotator.vocabulary
        known = {(start, end): key for key, start, end in self._find_known(text)}

        def candidate(span: tuple[int, int], listed: bool, name: str = "", kept: dict | None = None) -> _Candidate:
            key = known.get(span, "")
            name = name or vocabulary.get(key) or " ".join(self._matcher.fold(text[slice(*span)]).split())
            return _Candidate(number, *span, name, self._entries.get(key, -1), listed, given.columns | (kept or {}))

        if self._named:
            return [candidate((start, end), True, self._named[key]) for key, start, end in self._find_named(text)]
        if given.spans is not None:
            return [candidate((span.start, span.end), True, kept=span.columns) for span in given.spans]
        others = content_words(text, self._annotator.language) if self._annotator.reader else []
        return [candidate(span, span in known) for span in sorted({*known, *others})]

    def _table(self, texts: dict[int, str], candidates: list[_Candidate], kept: list[str]) -> pd.DataFrame:
        annotator, reader = self._annotator, self._annotator.reader
        scores, logits = self._scores(texts, candidates)
        shown = np.array([each.listed for each in candidates], bool)
        if reader and scores is not None:
            shown |= reader.probabilities(scores)[:, -1] < 0.5
        scores, logits = (None if each is None else each[shown] for each in (scores, logits))
        rows = pd.DataFrame(
            [each for each, keep in zip(candidates, shown, strict=True) if keep], columns=_Candidate._fields
        )
        rows = rows.astype({"sentence": int, "start": int, "end": int, "entry": int, "word": "str"})
        entries, spans = rows["entry"].to_numpy(), rows[["sentence", "start", "end"]].to_numpy().tolist()
        answers = answer_table(annotator.probabilities(entries, scores, logits), annotator.classes, scores)
        forms = [texts[number][start:end] for number, start, end in spans]
        front = rows[["sentence", "word"]].assign(
            form=_strings(forms),
            start=rows["start"],
            end=rows["end"],
            emotion=answers.pop("emotion"),
            probability=answers.iloc[:, : len(annotator.classes)].max(axis=1),
        )
        table = pd.concat([front, answers], axis=1).assign(
            lexicon=_strings([self._lexicon_answer(form) for form in forms]),
            seen=annotator.has_seen(entries),
            context=_strings([texts[number][max(0, a - _CONTEXT) : b + _CONTEXT] for number, a, b in spans]),
        )
        for name in kept:
            table[f"kept_{name}" if name in table else name] = _strings([each.get(name) for each in rows["kept"]])
        return table

    def _scores(self, texts: dict[int, str], candidates: list[_Candidate]) -> tuple[np.ndarray | None, ...]:
        """Return the reader's scores and the adaptation's logits. Equal texts share a forward pass."""
        reader, adaptation = self._annotator.reader, self._annotator.adaptation
        scores = np.empty((len(candidates), len(reader.word.bias))) if reader else None
        logits = np.empty((len(candidates), len(adaptation.word.bias))) if adaptation else None
        for first in range(0, len(candidates), 2 * _BATCH_ROWS):  # more than once only for a very long text
            part = slice(first, first + 2 * _BATCH_ROWS)
            distinct: dict[str, int] = {}
            spans = [(distinct.setdefault(texts[c.sentence], len(distinct)), c.start, c.end) for c in candidates[part]]
            words, sentences = embed(self._encoder, list(distinct), spans)
            if reader and scores is not None:
                scores[part] = reader.word(words)
            if adaptation and logits is not None:
                logits[part] = adaptation.word(words) + adaptation.sentence(sentences)[[span[0] for span in spans]]
        return scores, logits

    def _lexicon_answer(self, form: str) -> str | None:
        if self._ratings is None or not (scores := self._ratings.of(form)).any():
            return None
        return "/".join(name for name, score in zip(self._rated, scores, strict=True) if score == scores.max())


def _strings(values: Sequence[str | None]) -> pd.Series:
    return pd.Series(values, dtype="str")
