"""Can the clusters tell how many emotions a word has? (Hosseini and Staab 2024, section 4.4)"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pandas as pd

from analysis.clustering import metrics
from analysis.clustering.choice import choose
from analysis.clustering.fitting import Projected, Space, each_word, shares
from analysis.clustering.mixture import Points
from analysis.clustering.scope import Method, checked
from analysis.clustering.words import Word, load_words, require_targets, scored
from analysis.workers import Workers, working
from emostore.errors import TooLittleDataError
from emostore.progress import SILENT, Progress
from emostore.store.reader import Names, Store

_SIZE_NEIGHBOURS = 5
# A mixture's likelihood ignores scale, yet in a subspace a word with one emotion is simply one that spreads little.
# A floor of a typical target's variance makes further clusters pay off only beyond that spread. Chosen on dev words.
_SUBSPACE_FLOOR = 1.0


@dataclass(frozen=True)
class Abic:
    """The tables of `abic`, on the test words.

    `summary` has four rows for each model (the paper's table 5 is the first): ABIC and a guess from the sample size
    alone, on the samples as they are; then ABIC and the best constant guess, on samples cut to one size. `words` has
    each word's estimates, `confusion` counts true against estimated numbers, and `compare` pairs the models.
    """

    summary: pd.DataFrame
    words: pd.DataFrame
    confusion: pd.DataFrame
    compare: pd.DataFrame


def penalty(k: int, dim: int, n: int) -> float:
    """Return p ln N of equation 4, with p = k(D + 2) - 1 parameters."""
    return (k * (dim + 2) - 1) * float(np.log(n))


def criteria(space: Space, words: Sequence[Word], most: int, seed: int) -> np.ndarray:
    """Return (words, most, 2): the penalty and -2 ln L for k from 1 to `most`. One fit serves every value of c."""
    terms = np.full((len(words), most, 2), np.inf)
    for row, word, vectors in zip(terms, words, each_word(space, words), strict=True):
        points = Points(vectors, space.floor)
        for k in range(1, min(most, points.n) + 1):
            row[k - 1] = penalty(k, points.dim, points.n), -2 * points.fit(k, word.rng(seed, "fit")).log_likelihood
    return terms


def estimate(terms: np.ndarray, c: float) -> np.ndarray:
    """Return the k with the lowest ABIC for each word."""
    return (c * terms[..., 0] + terms[..., 1]).argmin(axis=-1) + 1


def tune(terms: np.ndarray, truth: np.ndarray, lowest: float = 1.0) -> float:
    """Raise c from `lowest` in steps of 0.1, and return the first where the estimates' total is nearest the truth."""
    step = best_step = round(lowest * 10)
    best_gap = np.inf
    while True:  # the total only falls as c rises, and ends at one for each word, which is no more than the truth
        gap = estimate(terms, step / 10).sum() - truth.sum()
        if abs(gap) < best_gap:
            best_step, best_gap = step, abs(gap)
        if gap <= 0:
            return best_step / 10
        step += 1


def abic(store: Store, *, words: Names = None, progress: Progress = SILENT, **method: Unpack[Method]) -> Abic:
    """Tune c on the dev words, and score the estimates on the test words, or on the named `words`."""
    everyone, seed = load_words(store, checked(method, Method), ("target", "single")), method.get("seed", 0)
    require_targets(store, everyone, "ABIC", test=True)
    if (singles := sum(word.role == "single" for word in everyone)) < 2:
        raise TooLittleDataError(
            f"ABIC needs two or more words with a single emotion to set beside the targets, and this selection has "
            f"{singles}. Extract again with a lexicon, or add such words to --words."
        )
    names = [word.name for word in scored(store, everyone, words, progress)]
    base = pd.DataFrame(
        [(word.name, word.split, len(word), len(word.emotions)) for word in everyone],
        columns=["word", "split", "n", "true"],
    )
    dev, truth = (base["split"] == "dev").to_numpy(), base["true"].to_numpy()
    base["from_size"] = _from_size(base["n"].to_numpy(), truth, dev)
    size = int(base["n"].min())
    equal = [word.only(np.sort(word.rng(seed, "equal").permutation(len(word))[:size])) for word in everyone]
    # The paper starts c at 1. A subspace has so few parameters that 1 can already be too strict.
    lowest = 1.0 if method.get("space", "raw") == "raw" else 0.1

    def estimates(workers: Workers, space: Space, samples: list[Word]) -> tuple[np.ndarray, float]:
        space = replace(space, floor=_SUBSPACE_FLOOR) if isinstance(space, Projected) else space
        calls = [(space, share, len(store.emotions) + 1, seed) for share in shares(workers, samples)]
        terms = np.concatenate(workers.map("Fitting each k", criteria, calls))
        c = tune(terms[dev], truth[dev], lowest)
        return estimate(terms, c), c

    summary, tables, confusion = [], [], []
    with working(method, progress) as workers:
        for model in store.model_names(method.get("models")):
            choice = choose(store, model, everyone, method, workers)
            (whole, c), (cut, c_cut) = (estimates(workers, choice.best.space, each) for each in (everyone, equal))
            table = base.assign(estimate=whole, at_equal_size=cut)[base["word"].isin(names)]
            true, about = table["true"].to_numpy(), choice.describe()
            constant = np.full(len(true), np.bincount(true).argmax())
            scores = _scores(true, constant, seed) | {
                "rmse": float(np.sqrt(np.mean((true - true.mean().round()) ** 2)))
            }
            natural, equalised = about | {"samples": "as selected"}, about | {"samples": f"{size} each"}
            summary += [
                natural | {"guess": "abic", "c": c} | _scores(true, table["estimate"].to_numpy(), seed),
                natural | {"guess": "sample size"} | _scores(true, table["from_size"].to_numpy(), seed),
                equalised | {"guess": "abic", "c": c_cut} | _scores(true, table["at_equal_size"].to_numpy(), seed),
                equalised | {"guess": "best constant"} | scores,
            ]
            tables.append(table.assign(**about)[[*about, *table.columns]])
            counts = table.groupby(["true", "estimate"]).size().reset_index(name="words")
            confusion.append(counts.assign(**about)[[*about, *counts.columns]])

    table = pd.concat(tables, ignore_index=True)
    correct = table.assign(accuracy=table["estimate"] == table["true"])
    compare = metrics.compare_models(correct, "accuracy", choice.columns, seed)
    return Abic(pd.DataFrame(summary), table, pd.concat(confusion, ignore_index=True), compare)


def _from_size(sizes: np.ndarray, truth: np.ndarray, dev: np.ndarray) -> list[int]:
    """Guess the commonest number of emotions among the dev words nearest in sample size, ties included."""
    guesses = []
    for size in sizes:
        gaps = np.abs(sizes[dev] - size)
        reach = np.sort(gaps)[min(_SIZE_NEIGHBOURS, (len(gaps) + 3) // 4) - 1]
        guesses.append(int(np.bincount(truth[dev][gaps <= reach]).argmax()))
    return guesses


def _scores(true: np.ndarray, guess: np.ndarray, seed: int) -> dict[str, object]:
    """Spearman's rho is undefined when either side is constant; such a guess ranks nothing, so it scores 0."""
    varies = np.ptp(true) and np.ptp(guess)
    low, high = metrics.interval(true == guess, seed)
    return {
        "words": len(true),
        "rho": pd.Series(true).rank().corr(pd.Series(guess).rank()) if varies else 0.0,
        "accuracy": float(np.mean(true == guess)),
        "low": low,
        "high": high,
        "rmse": float(np.sqrt(np.mean((true - guess) ** 2))),
    }
