"""Towards which of a word's emotions do its clusters err? (Hosseini and Staab 2024, section 4.3)"""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd

from analysis.clustering import metrics
from analysis.clustering.choice import choose
from analysis.clustering.fitting import fit_words
from analysis.clustering.scope import Method, checked
from analysis.clustering.words import load_words, require_targets, scored
from analysis.workers import working
from emostore.progress import SILENT, Progress
from emostore.store.reader import Names, Store


@dataclass(frozen=True)
class Bias:
    """The tables of `bias`. In each, `shuffled` is the same figure for the same clusters with the labels shuffled.

    `summary` has the mean over words of each word's largest bias (the paper's table 3), `emotions` the mean for each
    emotion (table 4), `words` a row for each word and emotion, and `compare` one for each pair of models.
    """

    summary: pd.DataFrame
    emotions: pd.DataFrame
    words: pd.DataFrame
    compare: pd.DataFrame


def bias_towards(confusion: np.ndarray) -> np.ndarray:
    """Return equation 3 for each emotion: (..., k), from (..., k, k) counts of gold (rows) against found emotions."""
    rates = confusion / confusion.sum(axis=-1, keepdims=True)
    return (rates.sum(axis=-2) - np.diagonal(rates, axis1=-2, axis2=-1)) / (confusion.shape[-1] - 1)


def bias(store: Store, *, words: Names = None, progress: Progress = SILENT, **method: Unpack[Method]) -> Bias:
    """Measure bias on the test words, or on the named `words`, at the layer with the best dev match rate."""
    targets, seed = load_words(store, checked(method, Method)), method.get("seed", 0)
    require_targets(store, targets, "Measuring bias", test=words is None)
    measured = scored(store, targets, words, progress)

    summary, emotions, details, maxima = [], [], [], []
    with working(method, progress) as workers:
        for model in store.model_names(method.get("models")):
            choice = choose(store, model, targets, method, workers)
            rows, largest = [], []
            for word, fit in zip(measured, fit_words(workers, choice.best.space, measured, seed), strict=True):
                shuffles = metrics.shuffled(word.labels, word.rng(seed, "chance"))
                found, control = (
                    bias_towards(metrics.confusion(gold, fit.labels, len(word.emotions)))
                    for gold in (word.labels, shuffles)
                )
                about = choice.describe() | {"word": word.name, "split": word.split}
                largest.append(about | {"bias": found.max(), "shuffled": control.max(axis=1).mean()})
                rows += [
                    about | {"emotion": emotion, "n": n, "bias": value, "shuffled": chance}
                    for emotion, n, value, chance in zip(
                        word.emotions, np.bincount(word.labels), found, control.mean(axis=0), strict=True
                    )
                ]
            summary.append(choice.describe() | _mean(pd.DataFrame(largest), seed))
            emotions += [
                choice.describe() | {"emotion": emotion} | _mean(part, seed)
                for emotion, part in pd.DataFrame(rows).groupby("emotion")
            ]
            details.extend(rows)
            maxima.extend(largest)
    compare = metrics.compare_models(pd.DataFrame(maxima), "bias", choice.columns, seed)
    return Bias(pd.DataFrame(summary), pd.DataFrame(emotions), pd.DataFrame(details), compare)


def _mean(rows: pd.DataFrame, seed: int) -> dict[str, object]:
    low, high = metrics.interval(rows["bias"], seed)
    lead = metrics.interval(rows["bias"] - rows["shuffled"], seed)
    means = {"bias": rows["bias"].mean(), "low": low, "high": high, "shuffled": rows["shuffled"].mean()}
    return {"words": len(rows)} | means | {"over_shuffled_low": lead[0], "over_shuffled_high": lead[1]}
