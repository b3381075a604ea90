"""How a test scores a method's answers. Each function gives the number of cases, and the score with its interval."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from analysis.annotate.evaluation import calibration_error, credit
from analysis.readers.prompts import EKMAN
from analysis.statistics import Interval, bootstrap, correlation_interval, mean_interval

Scorer = Callable[[pd.DataFrame], tuple[int, Interval]]


def accuracy(emotions: Sequence[str]) -> Scorer:
    """Accuracy among `emotions`, by author. A tie earns its share."""

    def score(rows: pd.DataFrame) -> tuple[int, Interval]:
        earned = credit(rows[list(emotions)].to_numpy(), np.equal.outer(rows["label"].to_numpy(), emotions))
        return len(rows), mean_interval(earned, units=rows["author"])

    return score


def calibration(rows: pd.DataFrame) -> tuple[int, Interval]:
    """Expected calibration error among the six emotions."""
    error = calibration_error(rows[list(EKMAN)].to_numpy(), np.equal.outer(rows["label"].to_numpy(), EKMAN))
    return len(rows), Interval(error, np.nan, np.nan)


def ordering(by: str, measure: str, unit: str) -> Scorer:
    """How often a span that is `higher` has more of `measure` than one that is not, within each group of `by`."""

    def score(rows: pd.DataFrame) -> tuple[int, Interval]:
        shares, units = [], []
        for _, group in rows.groupby(by):
            gaps = np.subtract.outer(*(group[measure][group["higher"] == side].to_numpy() for side in (True, False)))
            if gaps.size:
                shares.append((np.sign(gaps.round(6)).mean() + 1) / 2)
                units.append(group[unit].iloc[0])
        return len(shares), mean_interval(shares, units=units).clip(0, 1)

    return score


def found(rows: pd.DataFrame) -> tuple[int, Interval]:
    """The share of words that `annotate` would list as emotional."""
    return len(rows), mean_interval(rows["emotional"] > 0.5, units=rows["author"])


def spearman(measure: str) -> Scorer:
    """Spearman's correlation of each word's mean answer with its rating."""

    def score(rows: pd.DataFrame) -> tuple[int, Interval]:
        means = rows.groupby("word")[[measure, f"rated_{measure}"]].mean().round(6)
        return len(means), correlation_interval(*rankdata(means.to_numpy(), axis=0).T)

    return score


def pearson(measure: str) -> Scorer:
    """Pearson's correlation of the answers with the ratings."""
    return lambda rows: (len(rows), correlation_interval(rows[measure], rows[f"rated_{measure}"]))


def negation_f1(rows: pd.DataFrame) -> tuple[int, Interval]:
    """F1 for `negated`, by author."""
    said, true = rows["negated"].to_numpy(float), rows["marked_negated"].to_numpy(float)
    counts = np.column_stack([2 * said * true, said + true])
    return len(rows), bootstrap(lambda sums: sums[:, 0] / sums[:, 1], counts, units=rows["author"]).interval()


def right_answer(rows: pd.DataFrame) -> tuple[int, Interval]:
    """How often the answer that a user sees, an emotion or `none`, is the label."""
    return len(rows), mean_interval(rows["answer"] == rows["label"], units=rows["text"]).clip(0, 1)


def polarity_auc(rows: pd.DataFrame) -> tuple[int, Interval]:
    """The chance that a positive span has more valence than a negative one."""
    return len(rows), _with_interval(lambda some: _auc(some["valence"], some["higher"]), rows)


def macro_auc(rows: pd.DataFrame) -> tuple[int, Interval]:
    """The mean over the emotions of the chance that a text labelled with one has more of it than a text without."""
    flags = pd.DataFrame({f"is_{name}": [name in labels for labels in rows["labels"]] for name in EKMAN})

    def score(some: pd.DataFrame) -> float:
        return float(np.nanmean([_auc(some[name] * some["emotional"], some[f"is_{name}"]) for name in EKMAN]))

    return len(rows), _with_interval(score, rows.join(flags))


def _auc(scores: pd.Series, is_positive: pd.Series) -> float:
    """Mann and Whitney's U, as a share of all pairs."""
    positives, negatives = is_positive.sum(), (~is_positive).sum()
    lead = rankdata(scores)[is_positive].sum() - positives * (positives + 1) / 2
    return lead / (positives * negatives) if positives and negatives else np.nan


def _with_interval(score: Callable[[pd.DataFrame], float], rows: pd.DataFrame) -> Interval:
    """Return a score with the percentile interval of 200 resamples of the texts."""
    texts, rng = list(rows.groupby("text").indices.values()), np.random.default_rng(0)
    draws = (np.concatenate([texts[n] for n in rng.integers(len(texts), size=len(texts))]) for _ in range(200))
    return Interval(score(rows), *np.percentile([score(rows.iloc[each]) for each in draws], [2.5, 97.5]))
