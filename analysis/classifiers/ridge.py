"""A linear classifier on stored sentence vectors: ridge regression on the labels, in closed form.

Its cost is one Gram matrix, which five splits of the same folds share, as do all penalties and added features.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from analysis.classifiers.scoring import best_thresholds, decide, macro_f1
from analysis.classifiers.tasks import FOLDS, Split, Task
from emostore.store.reader import Store

PENALTIES = (2.0, 0.3, 0.05)  # for each training sentence, on standardised columns
_BALANCES = (0.0, 0.25, 0.5)
_BLOCK_ROWS = 4_096


@dataclass(frozen=True)
class Probed:
    """One layer on one split: its macro-F1 on dev, and its test answers with each set of added features."""

    layer: int
    dev_f1: float
    answers: dict[str, np.ndarray]


def probe(store: Store, model: str, layer: int, task: Task, added: Sequence[Mapping[str, np.ndarray]]) -> list[Probed]:
    """Classify with one layer on each split. `added` has, for each split, named (sentences, columns) features."""
    vectors = store.sentence_vectors(model, layer, task.sentences)
    vectors -= vectors[0].copy()  # any shift cancels out, and this one keeps float32 sums of squares accurate
    results = []
    for number, (split, extras) in enumerate(zip(task.splits, added, strict=True)):
        if number % FOLDS == 0:
            masks = [mask for each in task.splits[number : number + FOLDS] for mask in (each.fit, each.train)]
            moments = Moments(vectors, masks)
        results.append(_probe_split(moments, layer, task, split, extras))
    return results


class Moments:
    """The sums and Gram matrices of the disjoint groups of rows from which each of `masks` can be put together."""

    def __init__(self, vectors: np.ndarray, masks: Sequence[np.ndarray]) -> None:
        self.vectors = vectors
        patterns = np.stack(masks, axis=1) @ (1 << np.arange(len(masks)))
        self._groups = []
        for pattern in np.unique(patterns[patterns > 0]):
            rows = np.flatnonzero(patterns == pattern)
            total, gram = np.zeros(vectors.shape[1]), np.zeros((vectors.shape[1],) * 2, np.float32)
            for start in range(0, len(rows), _BLOCK_ROWS):
                block = vectors[rows[start : start + _BLOCK_ROWS]]
                total += block.sum(axis=0)
                gram += block.T @ block
            self._groups.append((rows[0], total, gram))

    def standardised(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the mean, the inverse standard deviation and the correlation matrix of the rows in `mask`."""
        inside, size = [group for group in self._groups if mask[group[0]]], int(mask.sum())
        mean = (np.sum([total for _, total, _ in inside], axis=0) / size).astype(np.float32)
        matrix = inside[0][2].copy()
        for _, _, gram in inside[1:]:
            matrix += gram
        matrix -= np.outer(mean * size, mean)
        variance = matrix.diagonal() / size
        varies = variance > 1e-4 * mean**2  # below that, it is rounding error in a constant column
        scale = np.where(varies, 1 / np.sqrt(np.where(varies, variance, 1)), 0).astype(np.float32)
        matrix *= scale[:, None] / size
        matrix *= scale
        return mean, scale, matrix


class Ridge:
    """Regresses the labels of the rows in `mask` on their standardised vectors, and on each of `extras` beside them."""

    def __init__(self, moments: Moments, mask: np.ndarray, gold: np.ndarray, extras: Sequence[np.ndarray]) -> None:
        self._vectors, self._mask = moments.vectors, mask
        self._mean, self._scale, self._matrix = moments.standardised(mask)
        self.shares = gold[mask].mean(axis=0)
        self._labels = gold[mask] - self.shares
        self._extras = [standardised(own, mask) for own in extras]
        columns = np.zeros((len(mask), gold.shape[1] + sum(own.shape[1] for own in extras)), np.float32)
        columns[mask] = np.hstack([self._labels, *(own[mask] for own in self._extras)])
        self._cross = (columns.T @ self._vectors * self._scale).T / np.float32(mask.sum())

    def scores(self, penalty: float, rows: np.ndarray) -> list[np.ndarray]:
        """Return (rows, labels) estimates for the mask `rows`: from the vectors alone, then with each of the extras."""
        matrix = self._matrix.copy()
        matrix.flat[:: len(matrix) + 1] += penalty
        factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        solved = cho_solve(factor, self._cross, check_finite=False)
        weights = solved * self._scale[:, None]
        fitted = self._vectors[rows] @ weights - self._mean @ weights
        count, size = len(self.shares), len(self._labels)
        results, start = [fitted[:, :count] + self.shares], count
        # Block elimination: the added columns explain what the vectors leave over, with no second factorisation.
        for extra in self._extras:
            own, columns = extra[self._mask], slice(start, start + extra.shape[1])
            explained = self._cross[:, columns].T @ solved
            left = own.T @ own / size + penalty * np.eye(own.shape[1]) - explained[:, columns]
            gains = np.linalg.solve(left, own.T @ self._labels / size - explained[:, :count])
            results.append(results[0] + (extra[rows] - fitted[:, columns]) @ gains)
            start = columns.stop
        return results

    def balanced(self, scores: np.ndarray, power: float) -> np.ndarray:
        """Divide by a power of each label's share, in favour of rare labels, which macro-F1 weighs like any other."""
        return scores / np.where(self.shares > 0, self.shares, 1) ** power


def standardised(columns: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Give each column mean 0 and variance 1 over the rows in `mask`; one that is constant there becomes zeros."""
    seen = columns[mask]
    return (columns - seen.mean(axis=0)) / np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), np.inf)


def _probe_split(moments: Moments, layer: int, task: Task, split: Split, extras: Mapping[str, np.ndarray]) -> Probed:
    multi, gold = task.name == "multi", task.gold[split.dev]
    trial, tried = Ridge(moments, split.fit, task.gold, []), {}
    for penalty in PENALTIES:
        (scores,) = trial.scores(penalty, split.dev)
        for balance in _BALANCES[: 1 if multi else None]:
            answers = decide(trial.balanced(scores, balance), best_thresholds(gold, scores) if multi else None)
            tried[penalty, balance] = macro_f1(gold, answers)
    penalty, balance = max(tried, key=tried.__getitem__)

    final = Ridge(moments, split.train, task.gold, list(extras.values()))
    if multi:
        cuts = [best_thresholds(gold, scores) for scores in final.scores(penalty, split.dev)]
        given = [decide(scores, cut) for scores, cut in zip(final.scores(penalty, split.test), cuts, strict=True)]
    else:
        given = [decide(final.balanced(scores, balance)) for scores in final.scores(penalty, split.test)]
    return Probed(layer, tried[penalty, balance], dict(zip(["", *extras], given, strict=True)))
