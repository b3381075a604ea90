"""Intervals and tests, for every analysis.

Rows that share a *unit* (a text, a word, an author) are one piece of evidence. With few units an interval is widened as
Student's t is, and with fewer than `MIN_UNITS` there is none: its bounds are NaN. For a paired comparison, take the
interval of the difference: `mean_interval(a - b)`, or `(resampled[0] - resampled[1]).interval()`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, special

LEVEL = 0.95
MIN_UNITS = 5
RESAMPLES = 2_000
_MAX_DRAWN = 2_000  # more units than this are drawn in random bundles, which have the same variance and cost less


@dataclass(frozen=True)
class Interval:
    """An estimate with the bounds of its 95% interval. Numbers, or arrays of them."""

    estimate: Any
    low: Any
    high: Any

    @property
    def clear(self) -> Any:
        """Whether the interval excludes zero. Without an interval nothing is clear."""
        return (self.low > 0) | (self.high < 0)

    def clip(self, lowest: float, highest: float) -> "Interval":
        """Keep the bounds within the values that the statistic can take."""
        return replace(self, low=np.clip(self.low, lowest, highest), high=np.clip(self.high, lowest, highest))

    def columns(self, name: str, prefix: str = "") -> dict[str, Any]:
        """Return the columns of a table: the estimate as `name`, then `low` and `high` after the prefix."""
        return {name: self.estimate, f"{prefix}low": self.low, f"{prefix}high": self.high}


def mean_interval(values: ArrayLike, *, units: ArrayLike | None = None, weights: ArrayLike | None = None) -> Interval:
    """Return the mean of (rows,) or (rows, measures) values, with Student's t on a jackknife over units.

    With neither units nor weights, this is the usual t interval.
    """
    values = np.asarray(values, float)
    codes, weights = _codes(units, len(values)), _weights(weights, len(values))
    sizes, sums = np.bincount(codes, weights, 1), unit_sums(codes, weights) @ values
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, freedom = sums.sum(axis=0) / sizes.sum(), effective_units(sizes) - 1
        shifts = (np.multiply.outer(sizes, mean) - sums).T / (sizes.sum() - sizes)  # on leaving each unit out
        variance = (shifts**2).sum(axis=-1) * (1 - 1 / max(int(np.count_nonzero(sizes)), 1))
        error = np.sqrt(variance) + 1e-12  # so that rounding error among equal values is no clear difference
        margin = special.stdtrit(freedom, (1 + LEVEL) / 2) * error
        return Interval(mean, mean - margin, mean + margin)


def share_interval(share: Interval, most: ArrayLike) -> Interval:
    """Replace a share's symmetric interval by Clopper and Pearson's, since Student's is far too narrow for a rare one.

    The sample size is the effective one, which gives the same margin, but at `most` so many.
    """
    inside, margin = np.clip(share.estimate, 1e-12, 1 - 1e-12), (share.high - share.low) / 2
    tail = (1 - LEVEL) / 2
    size = np.minimum(inside * (1 - inside) * (special.ndtri(tail) / margin) ** 2, most)
    size = np.where((inside != share.estimate) & ~np.isnan(margin), most, size)  # at 0 or 1 the margin says nothing
    low = special.betaincinv(size * inside, size * (1 - inside) + 1, tail)
    return Interval(share.estimate, low, special.betaincinv(size * inside + 1, size * (1 - inside), 1 - tail))


@dataclass(frozen=True)
class Bootstrap:
    """A statistic's `estimate`, and its `draws` along a first axis. `units` is an effective number, or NaN."""

    estimate: Any
    draws: np.ndarray
    units: float

    def __getitem__(self, index: Any) -> "Bootstrap":
        return Bootstrap(self.estimate[index], self.draws[:, index], self.units)

    def __sub__(self, other: "Bootstrap") -> "Bootstrap":
        return Bootstrap(self.estimate - other.estimate, self.draws - other.draws, self.units)

    def mean(self) -> "Bootstrap":
        """Average several statistics into one."""
        return Bootstrap(self.estimate.mean(axis=0), self.draws.mean(axis=1), self.units)

    def interval(self) -> Interval:
        """Return the percentile interval, stretched about the estimate by as much as it runs narrow with few units."""
        tail, count = (1 - LEVEL) / 2, self.units
        stretch = special.stdtrit(count - 1, tail) / special.ndtri(tail) * np.sqrt((count + 1) / (count - 1))
        draws = self.estimate + stretch * (self.draws - self.estimate)
        low, high = np.quantile(draws, [tail, 1 - tail], axis=0)
        return Interval(self.estimate, np.minimum(low, self.estimate), np.maximum(high, self.estimate))


def bootstrap(
    statistic: Callable[[np.ndarray], np.ndarray], columns: Any, *, units: ArrayLike | None = None, seed: int = 0
) -> Bootstrap:
    """Resample a statistic of the column sums of a (rows, columns) array, which may be sparse.

    `statistic` maps (resamples, columns) sums to (resamples,) or (resamples, k). This is the Bayesian bootstrap: each
    unit gets a random positive weight, so no class or group is ever absent, and every resample has the same statistic.
    """
    rng, codes = np.random.default_rng(seed % 2**64), _codes(units, columns.shape[0])
    sizes = np.bincount(codes)
    totals = unit_sums(rng.permutation(len(sizes))[codes] % _MAX_DRAWN) @ columns
    totals = totals.toarray() if sparse.issparse(totals) else totals
    estimate = statistic(totals.sum(axis=0, keepdims=True))[0]
    weights = rng.standard_exponential((RESAMPLES, len(totals)))
    weights /= weights.mean(axis=1, keepdims=True)
    return Bootstrap(estimate, statistic(weights @ totals), effective_units(sizes))


def resample_correlations(
    x: ArrayLike, others: ArrayLike, *, units: ArrayLike | None = None, weights: ArrayLike | None = None, seed: int = 0
) -> Bootstrap:
    """Resample Pearson's r of (rows,) `x` with each of (k, rows) `others`. A constant has an r of 0."""
    values = np.vstack([x, others]).T.astype(float)
    values = (values - values.mean(axis=0)) / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)

    def correlations(sums: np.ndarray) -> np.ndarray:
        means, squares, products = np.split(sums[:, 1:] / sums[:, :1], 3, axis=1)
        variances = (squares - means**2).clip(1e-12)
        return ((products - means[:, :1] * means) / np.sqrt(variances[:, :1] * variances))[:, 1:]

    columns = np.column_stack([np.ones(len(values)), values, values**2, values * values[:, :1]])
    return bootstrap(correlations, columns * _weights(weights, len(values))[:, None], units=units, seed=seed)


def correlation_interval(x: ArrayLike, y: ArrayLike, *, units: ArrayLike | None = None, seed: int = 0) -> Interval:
    """Return Pearson's r, with a bootstrap interval."""
    return resample_correlations(x, y, units=units, seed=seed)[0].interval().clip(-1, 1)


def false_discovery_rates(p: ArrayLike) -> np.ndarray:
    """Return Benjamini and Hochberg's q for each p-value. NaN, for a test that was not made, stays NaN."""
    q = np.array(p, float)  # scipy.stats has this too, but takes a second to import
    falling = np.argsort(-q)[: np.count_nonzero(~np.isnan(q))]
    q[falling] = np.minimum.accumulate(q[falling] * len(falling) / np.arange(len(falling), 0, -1))
    return q


def effective_units(sizes: np.ndarray) -> float:
    """Return Kish's number of equal units that units of these sizes are worth, or NaN if too few for an interval."""
    return max(sizes.sum() ** 2 / (sizes**2).sum(), 2.0) if np.count_nonzero(sizes) >= MIN_UNITS else np.nan


def unit_sums(codes: np.ndarray, weights: np.ndarray | None = None) -> sparse.csr_array:
    """Return the (units, rows) matrix that adds up the weighted rows of each unit. `codes` number them from 0."""
    shape = (codes.max(initial=0) + 1, len(codes))
    return sparse.csr_array((_weights(weights, len(codes)), (codes, np.arange(len(codes)))), shape)


def _codes(units: ArrayLike | None, rows: int) -> np.ndarray:
    return np.arange(rows) if units is None else pd.factorize(np.asarray(units), use_na_sentinel=False)[0]


def _weights(weights: ArrayLike | None, rows: int) -> np.ndarray:
    return np.ones(rows) if weights is None else np.asarray(weights, float)
