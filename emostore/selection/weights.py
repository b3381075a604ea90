"""Sampling weights: how many of the corpus's uses each stored use stands for."""

import numpy as np
import pandas as pd

from emostore.selection import rule
from emostore.selection.settings import Settings


def sampling_weights(
    occurrences: pd.DataFrame, sentences: pd.DataFrame, mentions: pd.DataFrame | None, settings: Settings
) -> np.ndarray:
    """Return a weight for each occurrence: the corpus's count of its word and emotion, over the number stored.

    It is 1 where every use is stored, and where the corpus's counts are gone, as in a partial export.
    """
    if settings.all_occurrences or mentions is None or "label" in mentions or not settings.emotions:
        return np.ones(len(occurrences))
    counts = rule.choose(mentions, sentences, settings).counts.set_index(["word", "emotion"])["count"]
    strata = pd.MultiIndex.from_frame(occurrences[["word", "emotion"]])
    stored = occurrences.groupby(["word", "emotion"], dropna=False)["start"].transform("size").to_numpy()
    return np.fmax(counts.reindex(strata).to_numpy() / stored, 1.0)
