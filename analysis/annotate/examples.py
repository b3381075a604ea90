"""What a store can teach: its labelled uses with their vectors, and each word's labels in the whole corpus."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.annotate.annotator import Annotator
from analysis.readers import NONE, Reader
from analysis.readers.reader import LayerMean, stored_scores
from emostore.errors import TooLittleDataError
from emostore.progress import Progress
from emostore.selection.matching import Matcher
from emostore.selection.rule import label_matrix
from emostore.uses import Uses

MAX_USES = 40_000


@dataclass(frozen=True)
class Labelled:
    """Labelled uses. `rows` index `uses.table`, `words` the vocabulary, and `texts` are `text_id`s.

    `targets` is (uses, classes): a weight of 1 for each use, shared equally among its labels.
    """

    rows: np.ndarray
    words: np.ndarray
    texts: np.ndarray
    targets: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, keep: np.ndarray) -> "Labelled":
        return Labelled(self.rows[keep], self.words[keep], self.texts[keep], self.targets[keep])

    def without(self, texts: np.ndarray) -> "Labelled":
        """Return the uses in other texts than these."""
        return self[~np.isin(self.texts, texts)]

    def counts(self, words: int) -> np.ndarray:
        """Return (words, classes): the sum of each word's targets."""
        return np.stack([np.bincount(self.words, column, words) for column in self.targets.T], axis=1).astype(float)


@dataclass(frozen=True)
class Examples:
    """`stored` uses have vectors, and those of the `corpus` are only counted. `annotator` is not yet adapted.

    With `word_labels`, the labels are the spans' own and not their sentences'. A `capped` sample was drawn by label.
    """

    uses: Uses
    annotator: Annotator
    stored: Labelled
    corpus: Labelled
    word_labels: bool
    capped: bool

    def without(self, texts: np.ndarray) -> "Examples":
        """Return the examples with no trace of these `text_id`s."""
        return replace(self, stored=self.stored.without(texts), corpus=self.corpus.without(texts))

    def reader_scores(self, rows: np.ndarray) -> np.ndarray | None:
        """Return the reader's scores for some uses, if there is a reader."""
        reader = self.annotator.reader
        return stored_scores(reader.word, self.uses, reader.model, "word", rows) if reader else None

    def layer_mean(self, view: str, layers: tuple[int, ...], rows: np.ndarray) -> tuple[LayerMean, np.ndarray]:
        """Return the mean of `layers`, standardised on an even sample of some uses, and its value for all of them."""
        model, sample = self.annotator.model.name, rows[:: len(rows) // 2_048 + 1]
        mean = LayerMean.measure(layers, lambda layer: self.uses.vectors(model, layer, view=view, rows=sample))  # type: ignore[arg-type]
        return mean, mean(lambda layer: self.uses.vectors(model, layer, view=view, rows=rows))  # type: ignore[arg-type]


def unadapted(uses: Uses, model: str, reader: Reader | None) -> Annotator:
    """Return an annotator that looks for a store's words and its lexicon's, and has only the reader's answers."""
    settings, lexicon = uses.settings, uses.lexicon
    matcher, vocabulary = Matcher(settings.match, settings.language), {}
    if lexicon:  # its words with a studied emotion, if it shares any with the corpus
        studied = lexicon.entries["emotion"].isin(uses.emotions)
        vocabulary = matcher.names(lexicon.entries["word"][studied if studied.any() else ~studied].unique())
    classes = reader.classes if reader and not uses.emotions else tuple(dict.fromkeys([*uses.emotions, NONE]))
    return Annotator(
        uses.model(model),
        classes,
        reader,
        vocabulary=vocabulary | {key: word for word, key in _stored_keys(uses).items()},
        lexicon=lexicon,
        corpus=uses.origins["corpus"],
        match=settings.match,
        language=settings.language,
        lemma_first=not settings.words,
    )


def gather(uses: Uses, annotator: Annotator, progress: Progress) -> Examples:
    """Gather the labelled uses. One with labels, but with none of the studied emotions, is an example of `none`."""
    if not uses.emotions:
        raise TooLittleDataError(f"{uses.name} has no labels.")
    progress.start("Counting labels")
    classes, word_labels = annotator.classes, uses.marks_spans
    capped = not (word_labels or uses.settings.all_occurrences)
    table = uses.distinct().table
    # Where a sentence may have any number of labels and no label says "neutral", having none is itself the label.
    empty_is_none = uses.sentences["labels"].map(len).max() > 1 and {"neutral", NONE}.isdisjoint(uses.labels)
    by_sentence = _targets(uses.sentences["labels"], classes, empty_is_none)
    own = label_matrix([(each,) for each in table["emotion"].fillna("")], classes)
    if word_labels:
        targets = _targets(table["span_labels"], classes, False)
    else:  # without a cap, a use with two labels counts half for each, whichever of them its word keeps
        targets = np.where(own.any(axis=1, keepdims=True) & capped, own, by_sentence[table["sentence"]])
    keys = _stored_keys(uses)
    words = pd.Index(annotator.vocabulary).get_indexer(table["word"].map(keys))
    stored = Labelled(table.index.to_numpy(), words, table["text_id"].to_numpy(), targets)[targets.sum(axis=1) > 0]

    corpus = stored
    if capped and uses.has_text and (uses.sentences["text"] != "").all():
        corpus = _corpus_uses(uses, annotator, set(keys.values()), by_sentence)
    elif capped:
        progress.note(
            f"{uses.name} is a capped sample without its whole corpus, so each word's emotions count as often as "
            "they were sampled. For natural frequencies, use the full store."
        )
        share = by_sentence[:, classes.index(NONE)].sum() / by_sentence.sum() if NONE not in uses.emotions else 0
        corpus = replace(stored, targets=stored.targets * (1 - share) + share * np.equal(classes, NONE))
    if NONE not in uses.emotions and not corpus.targets[:, -1].any():
        progress.note(f"{uses.name} has no use that is labelled with none of its emotions, so its words all get one.")
        if not annotator.reader:
            annotator = replace(annotator, classes=classes[:-1])
            stored, corpus = (replace(each, targets=each.targets[:, :-1]) for each in (stored, corpus))
    return Examples(uses, annotator, stored, corpus, word_labels, capped)


def fair_sample(words: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """Return at most `limit` ascending positions, taking a use of each word in turn."""
    shuffled = pd.Series(words).sample(frac=1, random_state=seed % 2**32)
    return np.sort(shuffled.groupby(shuffled).cumcount().sort_values(kind="stable").index[:limit])


def _stored_keys(uses: Uses) -> dict[str, str]:
    """Map each stored word to its key. One from --words keeps that spelling's, which tells a German noun."""
    matcher = Matcher(uses.settings.match, uses.settings.language)
    named = {name: key for key, name in matcher.names(uses.settings.words).items()}
    return {word: named.get(word) or matcher.key(word) for word in uses.occurrences["word"].unique()}


def _targets(labels: pd.Series, classes: tuple[str, ...], empty_is_none: bool) -> np.ndarray:
    flags = label_matrix(labels, classes)
    flags[:, classes.index(NONE)] |= ~flags.any(axis=1) & (labels.map(len).to_numpy(bool) | empty_is_none)
    return flags / np.maximum(flags.sum(axis=1, keepdims=True), 1)


def _corpus_uses(uses: Uses, annotator: Annotator, keys: set[str], by_sentence: np.ndarray) -> Labelled:
    """Find every use of `keys`, stored or not, in the splits that the selection has."""
    position = {key: number for number, key in enumerate(annotator.vocabulary) if key in keys}
    find = Matcher(annotator.match, annotator.language).finder(position, lemma_first=annotator.lemma_first)
    sentences = uses.sentences[by_sentence.any(axis=1) & uses.sentences["split"].isin(uses.table["split"].unique())]
    texts = sentences.drop_duplicates(["text_id", "labels"])["text"]
    pairs = [(sentence, position[key]) for sentence, text in texts.items() for key, _, _ in find(text)]
    ids, found = np.array(pairs, np.int64).reshape(-1, 2).T
    return Labelled(np.full(len(ids), -1), found, uses.sentences["text_id"].to_numpy()[ids], by_sentence[ids])
