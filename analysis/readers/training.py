"""What `teach` and the rebuilding of the ready readers share: the seed words, and a ridge with held-out estimates."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.linear import LinearMap, cross_fit, ridge

PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)


def seed_words() -> pd.DataFrame:
    """Return English words with whether they are `emotional`, their `emotion`, `valence` and `arousal`.

    They are model-written and model-labelled. A missing value depends on the context, or is left to the teacher.
    """
    groups = pd.read_csv(Path(__file__).with_name("seed_words.csv"))
    return groups.assign(word=groups.pop("words").str.split()).explode("word").set_index("word")


def regress(
    vectors: np.ndarray, targets: Sequence[np.ndarray], folds: np.ndarray, penalties: Sequence[float] = PENALTIES
) -> tuple[list[LinearMap], list[np.ndarray]]:
    """Return a ridge for each (rows, columns) of `targets`, at the penalty that predicts it best, and its estimates
    for each row by a fit on the other folds."""
    edges = np.cumsum([each.shape[1] for each in targets])[:-1]
    estimates = np.split(cross_fit(vectors, np.hstack(targets), folds, penalties), edges, axis=2)
    best = [((each - true) ** 2).sum(axis=(1, 2)).argmin() for each, true in zip(estimates, targets, strict=True)]
    regression = ridge(vectors)
    return (
        [regression.fit(each, penalties[index]) for each, index in zip(targets, best, strict=True)],
        [each[index] for each, index in zip(estimates, best, strict=True)],
    )


def side_by_side(maps: Sequence[LinearMap]) -> LinearMap:
    """Return one map that gives the scores of all these, in order."""
    return LinearMap(np.hstack([each.weights for each in maps]), np.concatenate([each.bias for each in maps]))


def weighted_sum(maps: Sequence[LinearMap], weights: Sequence[float | np.ndarray] | np.ndarray) -> LinearMap:
    """Add maps up. A weight is a number, or has one for each score."""
    pairs = list(zip(maps, weights, strict=True))
    return LinearMap(*(np.sum([getattr(each, part) * w for each, w in pairs], axis=0) for part in ("weights", "bias")))
