"""The modified lexicon, for use elsewhere (Hosseini and Staab 2024, section 5)."""

from dataclasses import dataclass
from typing import Unpack, get_args

import numpy as np
import pandas as pd

from analysis.clustering.ratings import DEFAULT_RATING, Rating, modify, rate_words, within
from analysis.clustering.scope import Method, checked
from analysis.clustering.words import load_words, require_targets, shown
from analysis.lexicon_scores import Ratings
from analysis.workers import working
from emostore.errors import InputError, unknown
from emostore.progress import SILENT, Progress
from emostore.selection.matching import Matcher
from emostore.store.reader import Names, Store


@dataclass(frozen=True)
class ModifiedLexicon:
    """`entries` is the whole lexicon (`word`, `emotion`, `score`), ready for `write_lexicon`.

    `changes` has a row for each target word and emotion: the `original` score, the new `score`, and as its control the
    emotion's `label_share`.
    """

    entries: pd.DataFrame
    changes: pd.DataFrame


def lexicon(
    store: Store,
    *,
    rating: Rating = DEFAULT_RATING,
    split: str | None = None,
    words: Names = None,
    progress: Progress = SILENT,
    **method: Unpack[Method],
) -> ModifiedLexicon:
    """Rate the target words by their clusters. With several models, each rating is the mean of theirs.

    It reads the labels of all sentences, or of those in `split`. To evaluate the result, build it from `train` only.
    """
    if rating not in get_args(Rating):
        raise unknown("rating", rating, get_args(Rating))
    targets = load_words(store, checked(method, Method))
    require_targets(store, targets, "The modified lexicon")
    visible = [word.name for word in shown(store, targets, words)]
    if store.manifest.lexicon:
        original = store.require_lexicon("The modified lexicon").entries
    else:
        progress.note("The store has no lexicon to modify, so the result holds only the target words.")
        original = pd.DataFrame({"word": [], "emotion": [], "score": []}).astype({"word": str, "emotion": str})
    if split:
        splits = store.sentences["split"]
        if split not in set(splits):
            raise InputError(f"No sentence of {store.name} is in the split {split!r}. Leave out --split to use all.")
        targets = within(targets, np.flatnonzero(splits == split))

    with working(method, progress) as workers:
        models = store.model_names(method.get("models"))
        rated = pd.concat([rate_words(store, model, targets, method, workers) for model in models], ignore_index=True)
    entries = modify(original, rated.groupby(["word", "emotion"], as_index=False)[[rating]].mean(), rating, store)

    before = Ratings(original, store.emotions, Matcher(store.settings.match, store.settings.language))
    pairs = zip(rated["word"], rated["emotion"], strict=True)
    changes = rated.drop(columns=[*get_args(Rating), "label_share"]).assign(
        original=[before.of(word)[store.emotions.index(emotion)] for word, emotion in pairs],
        score=rated[rating],
        label_share=rated["label_share"],
    )
    return ModifiedLexicon(entries, changes[changes["word"].isin(visible)].reset_index(drop=True))
