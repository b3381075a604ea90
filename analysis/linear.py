"""Ridge regression for every analysis, and folds that keep groups whole.

A fit minimises the (weighted) mean squared error plus `penalty` times the squared weights, so a penalty of 0.3 is
scikit-learn's `alpha = 0.3 * rows`. In closed form it costs one Gram matrix, for all folds, targets and penalties.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve

_BLOCK_ROWS = 4_096
_CACHED_ROWS = 512
_TOLERANCE = 1e-4
_MAX_STEPS = 700  # enough for any 16,384 standardised columns; only NaN would go on
_AXES, _SAMPLED_ROWS = 32, 1_000


@dataclass(frozen=True)
class LinearMap:
    """(dim, targets) `weights` and (targets,) `bias`, which apply to the vectors as they came."""

    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """Return the (rows, targets) estimates."""
        return vectors @ self.weights + self.bias

    def __add__(self, other: "LinearMap") -> "LinearMap":
        return LinearMap(self.weights + other.weights, self.bias + other.bias)

    def scaled(self, factor: float | np.ndarray, shift: float | np.ndarray = 0) -> "LinearMap":
        """Return the map to `factor` * estimates + `shift`. Each is a number, or has one for each target."""
        return LinearMap(self.weights * factor, self.bias * factor + shift)


@dataclass(frozen=True)
class Ridge:
    """The regression on one training set. `shares` is each row's part of that set: they sum to 1, and are 0 outside it.

    Columns are taken as `(vectors - mean) * scale`, and `gram` is the mean of their products. Targets have a finite row
    for every row of `vectors`, of which only the training set's count.
    """

    vectors: np.ndarray
    shares: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    gram: np.ndarray

    def fit(self, targets: np.ndarray, penalty: float) -> LinearMap:
        """Regress (rows, targets) on the vectors."""
        return self.fits(targets, [penalty])[0]

    def fits(self, targets: np.ndarray, penalties: Sequence[float]) -> list[LinearMap]:
        """Return a fit for each penalty."""
        means, cross = self._cross(targets)
        return [self._map(self._solve(cross, penalty), means) for penalty in penalties]

    def fit_beside(
        self, targets: np.ndarray, extras: Sequence[np.ndarray], penalty: float
    ) -> list[tuple[LinearMap, np.ndarray]]:
        """Fit on the vectors joined to each of `extras` in turn: a few more columns, with mean 0 in the training set.

        An estimate is `linear_map(vectors) + extra @ extra_weights`. By block elimination, all share one factorisation.
        """
        means, cross = self._cross(np.hstack([targets, *extras]))
        solved, count = self._solve(cross, penalty), targets.shape[1]
        fits, start = [], count
        for extra in extras:
            own, weighted = slice(start, start + extra.shape[1]), extra.T * self.shares
            explained = cross[:, own].T @ solved
            unexplained = weighted @ extra - explained[:, own] + penalty * np.eye(extra.shape[1])
            gains = np.linalg.solve(unexplained, weighted @ targets - explained[:, :count]).astype(solved.dtype)
            fits.append((self._map(solved[:, :count] - solved[:, own] @ gains, means[:count]), gains))
            start = own.stop
        return fits

    def _cross(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the targets' means, and their mean products with the columns."""
        means = self.shares @ targets
        weighted = ((targets - means).T * self.shares).astype(self.gram.dtype)
        return means, (weighted @ self.vectors * self.scale).T

    def _solve(self, cross: np.ndarray, penalty: float) -> np.ndarray:
        matrix = self.gram.copy()
        matrix.flat[:: len(matrix) + 1] += penalty
        factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        return cho_solve(factor, cross, check_finite=False)

    def _map(self, solved: np.ndarray, means: np.ndarray) -> LinearMap:
        weights = (solved.T * self.scale).T
        return LinearMap(weights, (means - self.mean @ weights).astype(weights.dtype))


def ridges(vectors: np.ndarray, masks: Sequence[np.ndarray], *, weights: ArrayLike | None = None) -> Iterator[Ridge]:
    """Yield the regression on the rows of each boolean mask, in the precision of the (rows, dim) `vectors`.

    Each standardises the columns over its own rows, and has an intercept. Rows that belong to the same masks are
    multiplied once, so the masks should be a few folds, not many random draws.
    """
    dtype, dim = vectors.dtype, vectors.shape[1]
    row_weights = np.ones(len(vectors)) if weights is None else np.asarray(weights, float)
    shift = vectors[0]  # any shift cancels out, and this one keeps float32 sums of squares accurate
    patterns, parts = np.stack(masks, axis=1) @ (1 << np.arange(len(masks))), []
    # NumPy computes one triangle and mirrors it, which is five times slower where rows lie a power of two apart.
    product = np.empty((dim, dim + 16), dtype)[:, :dim]
    for pattern in np.unique(patterns[patterns > 0]):
        rows, total, products = np.flatnonzero(patterns == pattern), np.zeros(dim), np.zeros((dim, dim), dtype)
        for start in range(0, len(rows), _BLOCK_ROWS):
            some = rows[start : start + _BLOCK_ROWS]
            block, own = vectors[some], row_weights[some].astype(dtype)
            block -= shift
            total += own @ block
            if weights is not None:
                block *= np.sqrt(own)[:, None]
            products += np.matmul(block.T, block, out=product)
        parts.append((rows[0], total, products))

    for mask in masks:
        size, mean, gram = row_weights[mask].sum(), np.zeros(dim, dtype), np.zeros((dim, dim), dtype)
        for row, total, products in parts:
            if mask[row]:
                mean += total / size
                gram += products
        gram -= np.outer(mean * dtype.type(size), mean)
        variance = gram.diagonal() / size
        varies = variance > 1e-4 * mean**2  # below that, it is rounding error in a constant column
        scale = (varies / np.sqrt(np.where(varies, variance, 1))).astype(dtype)
        gram *= scale[:, None] / dtype.type(size)
        gram *= scale
        yield Ridge(vectors, row_weights * mask / size, mean + shift, scale, gram)


def ridge(vectors: np.ndarray, *, weights: ArrayLike | None = None) -> Ridge:
    """Return the regression on all the rows."""
    return next(ridges(vectors, [np.ones(len(vectors), bool)], weights=weights))


def iterated_ridges(vectors: np.ndarray, targets: np.ndarray, masks: np.ndarray, penalty: float) -> np.ndarray:
    """Return (fits, dim, k) weights for centred (fits, rows, k) `targets`, each on the rows of its mask (fits, rows).

    The vectors are taken as they are, with no intercept. Under a penalty of 1 or more, conjugate gradients need only
    5 to 15 passes over standardised vectors, which for a few targets costs less than the Gram matrix.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    (fits, rows, k), dim = targets.shape, vectors.shape[1]
    shares = np.repeat(masks / masks.sum(axis=1, keepdims=True), k, axis=0).astype(vectors.dtype)

    def left_side(flat: np.ndarray) -> np.ndarray:
        """Return (X'X / n + penalty) w, for each fit and target."""
        weights = flat.reshape(fits * k, dim)
        total = penalty * weights
        for start in range(0, rows, _CACHED_ROWS):
            block = vectors[start : start + _CACHED_ROWS]
            total += ((block @ weights.T).T * shares[:, start : start + _CACHED_ROWS]) @ block
        return total.ravel()

    # Steps are shortened along the directions of most variance, which halves their number and changes no result.
    axes, variances = _main_axes(vectors)
    damped = axes * (1 - (variances.min() + penalty) / (variances + penalty))

    def shortened(flat: np.ndarray) -> np.ndarray:
        return flat - (flat.reshape(fits * k, dim) @ axes @ damped.T).ravel()

    right_side = ((np.hstack(list(targets)).T.astype(vectors.dtype) * shares) @ vectors).ravel()
    operator = partial(LinearOperator, (right_side.size, right_side.size), dtype=vectors.dtype)
    solution, _ = cg(operator(left_side), right_side, M=operator(shortened), rtol=_TOLERANCE, maxiter=_MAX_STEPS)
    return solution.reshape(fits, k, dim).transpose(0, 2, 1)


def _main_axes(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return roughly the leading principal axes, as columns, and their variances: one step of the power method."""
    sample = vectors[:: 1 + len(vectors) // _SAMPLED_ROWS]
    basis = np.linalg.qr(sample.T @ (sample @ sample[:: 1 + len(sample) // _AXES].T))[0]
    projected = sample @ basis
    variances, turn = np.linalg.eigh(projected.T @ projected / len(sample))
    return basis @ turn, variances


def cross_fit(
    vectors: np.ndarray,
    targets: np.ndarray,
    splits: Sequence[tuple[np.ndarray, np.ndarray]],
    penalties: Sequence[float],
    *,
    weights: ArrayLike | None = None,
) -> np.ndarray:
    """Return (penalties, rows, targets) estimates. Each split is a mask to train on and a mask to estimate."""
    estimates = np.empty((len(penalties), *targets.shape), vectors.dtype)
    regressions = ridges(vectors, [train for train, _ in splits], weights=weights)
    for (_, held_out), regression in zip(splits, regressions, strict=True):
        unseen = vectors[held_out]
        estimates[:, held_out] = [fit(unseen) for fit in regression.fits(targets, penalties)]
    return estimates


def grouped_folds(groups: ArrayLike, count: int, seed: int = 0) -> np.ndarray:
    """Give each row a fold below `count`, at random, with each group in one fold and the folds of like size."""
    codes = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    sizes = np.bincount(codes)
    shuffled = np.random.default_rng(seed % 2**64).permutation(len(sizes))
    fold_of, filled = np.empty(len(sizes), int), [0] * count
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        fold_of[group] = emptiest = filled.index(min(filled))
        filled[emptiest] += sizes[group]
    return fold_of[codes]


def standardised(columns: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Give each column mean 0 and variance 1 over the rows in `mask`; one that is constant there becomes zeros."""
    seen = columns[mask]
    return (columns - seen.mean(axis=0)) / np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), np.inf)
