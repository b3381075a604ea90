"""The modified lexicon: target words rated by their clusters (Hosseini and Staab 2024, section 5)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from analysis.clustering import metrics
from analysis.clustering.choice import choose
from analysis.clustering.fitting import fit_words
from analysis.clustering.scope import Method
from analysis.clustering.words import Word, in_split
from analysis.workers import Workers
from emostore.errors import TooLittleDataError
from emostore.selection.matching import Matcher
from emostore.store.reader import Store

Rating = Literal["share", "members"]
DEFAULT_RATING: Rating = "share"


def within(words: Sequence[Word], sentences: np.ndarray) -> list[Word]:
    """Keep the occurrences in these sentences, so that no other sentence's label can reach a lexicon or its layer."""
    kept = [word.only(np.isin(word.sentences, sentences)) for word in words]
    return [word if len(word.emotions) > 1 else replace(word, role="single") for word in kept if len(word)]


def rate_words(store: Store, model: str, words: Sequence[Word], method: Method, workers: Workers) -> pd.DataFrame:
    """Return a row for each word and emotion, at the layer that is best on the dev words.

    Each rating is a mean posterior of the cluster mapped to the emotion: `share` over all of the word's occurrences,
    `members` over the cluster's own. `label_share` is the control: the emotion's share of the same occurrences.
    """
    if not any(word.role == "target" for word in in_split(words, "dev")):
        raise TooLittleDataError("No dev word has two emotions in these sentences, so no layer can be chosen.")
    choice = choose(store, model, words, method, workers)
    rows = []
    for word, fit in zip(words, fit_words(workers, choice.best.space, words, method.get("seed", 0)), strict=True):
        mapping = metrics.best_mapping(metrics.contingency(word.labels, fit.labels, len(word.emotions)))
        for label, (emotion, cluster) in enumerate(zip(word.emotions, mapping, strict=True)):
            posteriors, members = fit.posteriors[:, cluster], fit.labels == cluster
            ratings = {"share": posteriors.mean(), "members": posteriors[members].mean() if members.any() else 0.0}
            control = {"label_share": np.mean(word.labels == label)}
            rows.append(choice.describe() | {"word": word.name, "emotion": emotion} | ratings | control)
    return pd.DataFrame(rows)


def modify(entries: pd.DataFrame, rated: pd.DataFrame, column: str, store: Store) -> pd.DataFrame:
    """Return a lexicon's entries with the rated words' scores, for the studied emotions, replaced by `column`.

    Every spelling that the store counts as a rated word gets its ratings, so "killing" follows "kill". Ratings
    run from 0 to 1, or to the lexicon's highest score where that is more.
    """
    top = max(1.0, lexicon.entries["score"].max()) if (lexicon := store.lexicon) else 1.0
    matcher = Matcher(store.settings.match, store.settings.language)
    name_of = {matcher.key(word): word for word in rated["word"]}
    names = {word: name_of.get(matcher.key(word)) for word in entries["word"].unique()}
    spellings = {word: name for word, name in names.items() if name} | {word: word for word in rated["word"]}
    new = pd.DataFrame(list(spellings.items()), columns=["spelling", "word"]).merge(rated, on="word")
    new = pd.DataFrame({"word": new["spelling"], "emotion": new["emotion"], "score": (top * new[column]).round(3)})
    old = entries[~(entries["word"].isin(spellings) & entries["emotion"].isin(store.emotions))]
    return pd.concat([old, new[new["score"] > 0]]).sort_values(["word", "emotion"], ignore_index=True)
