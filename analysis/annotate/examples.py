"""What a store can teach: labelled uses of words, and how often each word has each class in the whole corpus."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.lexicon_scores import Ratings
from emostore.errors import TooLittleDataError
from emostore.progress import Progress
from emostore.selection.matching import Matcher
from emostore.selection.rule import label_matrix
from emostore.store.reader import Store

NONE = "none"


@dataclass(frozen=True)
class Uses:
    """Labelled things. `rows` say where they are, `words` index the vocabulary, and `texts` are `text_id`s.

    `targets` is (n, classes): each thing's weight, shared equally among its labels.
    """

    rows: np.ndarray
    words: np.ndarray
    texts: np.ndarray
    targets: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, keep: np.ndarray) -> "Uses":
        """Return some of the uses."""
        return Uses(self.rows[keep], self.words[keep], self.texts[keep], self.targets[keep])

    def labelled(self) -> "Uses":
        """Return those that have a label."""
        return self.only(self.targets.sum(axis=1) > 0)

    def counts(self, words: int) -> np.ndarray:
        """Return (words, classes): the sum of each word's targets."""
        return np.stack([np.bincount(self.words, column, words) for column in self.targets.T], axis=1).astype(float)


@dataclass(frozen=True)
class Examples:
    """`stored` are occurrences and `sentences` are sentences, both with vectors. `corpus` is only counted.

    `vocabulary` maps the matcher's keys to names. `ratings` has the lexicon's scores for each of them, and a last row
    of zeros for any other word. `capped` says that `stored` was sampled by label.
    """

    classes: tuple[str, ...]
    vocabulary: dict[str, str]
    ratings: np.ndarray
    stored: Uses
    sentences: Uses
    corpus: Uses
    capped: bool

    def without(self, texts: np.ndarray) -> "Examples":
        """Return the examples with no trace of these `text_id`s."""
        parts = {name: getattr(self, name) for name in ("stored", "sentences", "corpus")}
        return replace(self, **{name: uses.only(~np.isin(uses.texts, texts)) for name, uses in parts.items()})


def load_examples(store: Store, model: str, progress: Progress) -> Examples:
    """Gather a store's examples. A sentence with labels, but none of the studied emotions, is one of `none`."""
    if not store.emotions:
        raise TooLittleDataError(f"Annotating needs labels, and {store.name} has none. Extract a labelled corpus.")
    progress.start("Counting labels")
    matcher = Matcher(store.settings.match, store.settings.language)
    sentences, occurrences = store.sentences, store.occurrences
    classes = tuple(dict.fromkeys([*store.emotions, NONE]))
    text_ids, where = sentences["text_id"].to_numpy(), occurrences["sentence"].to_numpy()
    present = (sentences["text"] != "").to_numpy() if store.has_text else np.ones(len(sentences), bool)
    by_sentence, has_other = _sentence_targets(store, sentences["labels"], classes)
    by_sentence[~present] = 0

    first = occurrences.drop_duplicates("word")
    keys = dict(zip(first["word"], map(matcher.key, first["form"]), strict=True))
    vocabulary, ratings = _vocabulary(store, matcher, {key: name for name, key in keys.items()})
    index = {key: number for number, key in enumerate(vocabulary)}

    # Only a corpus that marks its own words has unsampled rows without --all-occurrences.
    marked = "label" in store.manifest.tables.get("mentions", ())
    marked |= not (store.settings.all_occurrences or occurrences["sampled"].all())
    capped = not (marked or store.settings.all_occurrences)
    own = label_matrix([(each,) for each in occurrences["emotion"].fillna("")], classes)
    otherwise = np.outer(has_other[where], np.equal(classes, NONE)) if marked else by_sentence[where]
    words = occurrences["word"].map({name: index[key] for name, key in keys.items()}).to_numpy(np.int64)
    # Without a cap, a use with two labels counts half for each, whichever of them its word keeps.
    targets = np.where(own.any(axis=1, keepdims=True) & (marked or capped), own, otherwise).astype(float)
    stored = Uses(np.arange(len(occurrences)), words, text_ids[where], targets).labelled()

    if store.has_text and present.all() and not marked:
        find = matcher.finder(index)
        pairs = [(row, index[key]) for row, text in enumerate(sentences["text"]) for key, _, _ in find(text)]
        rows, found = np.array(pairs, np.int64).reshape(-1, 2).T
        corpus = Uses(rows, found, text_ids[rows], by_sentence[rows]).labelled()
    elif capped:
        progress.note(
            f"{store.name} is a capped sample without its whole corpus, so each word's emotions count as often as "
            "they were sampled. For natural frequencies, use the full store."
        )
        share = by_sentence[:, classes.index(NONE)].sum() / by_sentence.sum() if NONE not in store.emotions else 0
        corpus = replace(stored, targets=stored.targets * (1 - share) + share * np.equal(classes, NONE))
    else:
        corpus = stored

    ids = store.sentence_ids(model)
    parts = [stored, Uses(ids, np.zeros_like(ids), text_ids[ids], by_sentence[ids]).labelled(), corpus]
    if NONE not in store.emotions and not corpus.targets[:, -1].any():
        progress.note(f"{store.name} has no use that is labelled with none of its emotions, so every word gets one.")
        classes, parts = classes[:-1], [replace(uses, targets=uses.targets[:, :-1]).labelled() for uses in parts]
    return Examples(classes, vocabulary, ratings, parts[0], parts[1], parts[2], capped)


def _sentence_targets(store: Store, labels: pd.Series, classes: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return each sentence's targets, and whether it has a label that is not studied."""
    flags = label_matrix(labels, classes)
    sizes = np.fromiter(map(len, labels), int)
    # Where a sentence may have any number of labels and no label says "neutral", having none is itself the label.
    empty_is_none = sizes.max() > 1 and not {"neutral", NONE} & set(store.manifest.labels)
    has_other = sizes > flags.sum(axis=1)
    flags[:, classes.index(NONE)] |= ~flags.any(axis=1) & (has_other | empty_is_none)
    return flags / np.maximum(flags.sum(axis=1, keepdims=True), 1), has_other


def _vocabulary(store: Store, matcher: Matcher, stored: dict[str, str]) -> tuple[dict[str, str], np.ndarray]:
    """List the stored words and the lexicon's: those with a studied emotion, if it shares any with the corpus."""
    if (lexicon := store.lexicon) is None:
        return stored, np.zeros((len(stored) + 1, 0))
    entries = lexicon.entries
    studied = entries["emotion"].isin(store.emotions)
    spellings = matcher.names(entries["word"][studied if studied.any() else ~studied].unique())
    lemmas = store.settings.match == "lemma"
    vocabulary = {key: key if lemmas and " " not in key else name for key, name in spellings.items()} | stored
    ratings = Ratings(entries, lexicon.emotions, matcher)
    scores = [ratings.of(spellings.get(key, name)) for key, name in vocabulary.items()]
    return vocabulary, np.array([*scores, np.zeros(len(lexicon.emotions))])
