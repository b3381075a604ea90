"""The selection rule (Hosseini and Staab 2024, section 3.1), as a pure function of mentions, labels and settings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xxhash

from emostore.selection.settings import Settings


@dataclass(frozen=True)
class Choice:
    """What the rule decided.

    `counts` has a row for each word and emotion that occur together: `word`, `emotion`, `sentences` and `share`
    (equation 1), `count` (the sentences with that one gold label; 0 if the emotion is not kept) and `left_out` (those
    with two kept emotions). `roles` maps each chosen word to `target` or `single`. `sample` holds the sampled
    mentions, with their `emotion`. Equal texts count once, under all the labels of their copies.
    """

    counts: pd.DataFrame
    roles: dict[str, str]
    sample: pd.DataFrame


def label_matrix(labels: Sequence[tuple[str, ...]] | pd.Series, emotions: Sequence[str]) -> np.ndarray:
    """Return a boolean (len(labels), len(emotions)) matrix of which rows carry which emotions."""
    codes, distinct = pd.factorize(pd.Series(labels, dtype=object))
    rows = np.array([[emotion in each for emotion in emotions] for each in distinct], dtype=bool)
    return rows.reshape(len(distinct), len(emotions))[codes]


def mention_labels(mentions: pd.DataFrame, sentences: pd.DataFrame, emotions: Sequence[str]) -> np.ndarray:
    """Return the label matrix of mentions: a marked span's own label, else its sentence's."""
    if "label" in mentions:
        return label_matrix([(label,) for label in mentions["label"]], emotions)
    return label_matrix(sentences["labels"], emotions)[mentions["sentence"].to_numpy()]


def text_ids(sentences: pd.DataFrame) -> np.ndarray:
    """Return a number for each sentence, which is equal for equal texts."""
    return sentences["text_id"].to_numpy() if "text_id" in sentences else pd.factorize(sentences["text"])[0]


def choose(mentions: pd.DataFrame, sentences: pd.DataFrame, settings: Settings) -> Choice:
    """Apply the rule to `mentions` (`word`, `sentence`, `start`), which list a word once for each sentence."""
    emotions = np.array(settings.emotions, dtype=object)
    own = mention_labels(mentions, sentences, settings.emotions)
    word_codes, words = pd.factorize(mentions["word"], sort=True)
    place = mentions[["start"]].assign(word=word_codes, text=text_ids(sentences)[mentions["sentence"].to_numpy()])
    original = place.groupby(["word", "text", "start"], sort=False).ngroup().to_numpy()
    codes = word_codes[np.unique(original, return_index=True)[1]]
    labelled = np.zeros((len(codes), len(emotions)), bool)
    np.logical_or.at(labelled, original, own)

    def tally(flags: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(codes[column], minlength=len(words)) for column in flags.T], axis=1)

    frequency = tally(labelled)
    share = frequency / np.maximum(frequency.sum(axis=1, keepdims=True), 1)
    common = (share >= settings.min_share) & (frequency > 0)
    passing = labelled & (common & (frequency >= settings.min_count))[codes]
    ambiguous = passing.sum(axis=1, keepdims=True) > 1
    gold = passing & ~ambiguous
    count = tally(gold)
    count[count < settings.min_count] = 0
    gold &= (count > 0)[codes]

    kept = (count > 0).sum(axis=1)
    targets = np.flatnonzero(kept > 1)
    named = words.isin(settings.word_names) | ("label" in mentions)
    # The most frequent first, so that a stricter minimum count chooses among the same words.
    eligible = np.flatnonzero((kept == 1) & (common.sum(axis=1) == 1) & ~named)
    frequent = eligible[np.argsort(-count[eligible].sum(axis=1), kind="stable")[: (~named[targets]).sum()]]
    singles = np.union1d(frequent, np.flatnonzero((kept == 1) & named))
    roles = dict.fromkeys(words[targets], "target") | dict.fromkeys(words[singles], "single")

    # A text is represented by its first copy that carries the gold label.
    usable = np.flatnonzero((gold[original] & own).any(axis=1) & np.isin(word_codes, [*targets, *singles]))
    usable = np.sort(usable[np.unique(original[usable], return_index=True)[1]])
    own_gold = gold[original[usable]].argmax(axis=1)
    candidates = mentions.iloc[usable].assign(emotion=pd.array(emotions, dtype=str).take(own_gold))
    word, emotion = np.nonzero(frequency)
    measures = {"sentences": frequency, "share": share, "count": count, "left_out": tally(passing & ambiguous)}
    counts = pd.DataFrame(
        {"word": words[word], "emotion": emotions[emotion]}
        | {name: values[word, emotion] for name, values in measures.items()}
    )
    return Choice(counts, roles, capped(candidates, settings.max_count, settings.seed))


def capped(uses: pd.DataFrame, limit: int, seed: int, within: Sequence[str] = ("word", "emotion")) -> pd.DataFrame:
    """Keep `limit` rows for each value of `within`, ranked by a hash, so that a smaller sample is inside a larger."""
    cells = uses.groupby(list(within), dropna=False, sort=False).ngroup().to_numpy()
    crowded = np.flatnonzero(np.bincount(cells, minlength=1)[cells] > limit)
    codes, words = pd.factorize(uses["word"].iloc[crowded])
    pairs = zip(words.to_numpy(object)[codes], uses["sentence"].to_numpy()[crowded], strict=True)
    hashes = (xxhash.xxh3_64_intdigest(f"{seed}\0{word}\0{sentence}".encode()) for word, sentence in pairs)
    ranked = crowded[np.argsort(np.fromiter(hashes, np.uint64), kind="stable")]
    keep = np.ones(len(uses), bool)
    keep[ranked] = pd.Series(ranked).groupby(cells[ranked]).cumcount() < limit
    return uses[keep].sort_index()
