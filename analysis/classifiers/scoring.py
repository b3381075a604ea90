"""Macro-F1 of sentence classifiers: thresholds, controls, and intervals over the test sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from analysis.classifiers.tasks import Task

System = tuple[str | None, str]
"""A classifier's name in tables: its `model`, if it has one, and its `features`."""

_RESAMPLES = 2_000
_BLOCK = 50


@dataclass(frozen=True)
class Scores:
    """`summary` has a row for each classifier, `compare` for each pair asked for, and `labels` for each of its labels.

    `splits` has its score on each split, and `predictions` its answer for each test sentence.
    """

    summary: pd.DataFrame
    compare: pd.DataFrame
    labels: pd.DataFrame
    splits: pd.DataFrame
    predictions: pd.DataFrame


def macro_f1(gold: np.ndarray, predicted: np.ndarray) -> float:
    """Return the mean F1 of the labels that occur in `gold`. Both arrays are (sentences, labels) and boolean."""
    return float(_macro((gold & predicted).sum(axis=0), predicted.sum(axis=0), gold.sum(axis=0)))


def best_thresholds(gold: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the cut for each label that gives the best F1 on these sentences, midway between two of their scores."""
    cuts = []
    for truth, values in zip(gold.T, scores.T.astype(float), strict=True):
        order = np.argsort(-values, kind="stable")
        ranked = values[order]
        below = np.append(ranked[1:], ranked[-1] - 1)
        f1 = np.cumsum(truth[order]) / (np.arange(1, len(truth) + 1) + truth.sum())
        last = np.where(ranked > below, f1, -1).argmax()  # no cut can fall between equal scores
        cuts.append((ranked[last] + below[last]) / 2)
    return np.array(cuts)


def decide(scores: np.ndarray, thresholds: np.ndarray | None = None) -> np.ndarray:
    """Return boolean (sentences, labels): the labels above their thresholds or, with none, the highest."""
    return np.eye(scores.shape[1], dtype=bool)[scores.argmax(axis=1)] if thresholds is None else scores > thresholds


def named(chosen: np.ndarray, labels: Sequence[str]) -> list[str]:
    """Return each row's labels, joined by commas."""
    return [",".join(compress(labels, row)) for row in chosen.tolist()]


def score(
    task: Task, answers: Mapping[System, Sequence[np.ndarray]], pairs: Sequence[tuple[System, System]], seed: int = 0
) -> Scores:
    """Score each classifier's answers, one array for each split's test sentences, and compare the `pairs`."""
    golds = [task.gold[split.test] for split in task.splits]
    emotional = np.array(task.labels) != "neutral"
    resampled = dict(zip(answers, _resampled(task, list(answers.values()), seed), strict=True))
    summary, labels, splits, predictions, means = [], [], [], [], {}
    for system, given in answers.items():
        name = dict(zip(("model", "features"), system, strict=True)) | {"sentences": task.among}
        both = list(zip(golds, given, strict=True))
        values = [macro_f1(*pair) for pair in both]
        means[system] = np.mean(values)
        row: dict[str, object] = {**name, "macro_f1": means[system]}
        row |= {"spread": np.std(values, ddof=1)} if len(values) > 1 else {}
        row |= _interval(resampled[system])
        if not emotional.all():
            row["without_neutral"] = np.mean([macro_f1(gold[:, emotional], own[:, emotional]) for gold, own in both])
        summary.append(row | _controls(task))
        labels.append(_by_label(np.concatenate(golds), np.concatenate(given), task.labels, name))
        for number, (split, (gold, own)) in enumerate(zip(task.splits, both, strict=True)):
            sizes = {"train": split.train.sum(), "test": split.test.sum()}
            splits.append(name | {"split": number + 1} | sizes | {"macro_f1": values[number]})
            rows = {"gold": named(gold, task.labels), "predicted": named(own, task.labels)}
            predictions.append(name | {"split": number + 1, "sentence": task.sentences[split.test]} | rows)

    compare = []
    for first, second in pairs:
        low, high = _interval(resampled[first] - resampled[second]).values()
        compare.append((*first, *second, task.among, means[first] - means[second], low, high, low > 0 or high < 0))
    columns = ["model", "features", "other", "other_features", "sentences", "difference", "low", "high", "clear"]
    tables = [pd.DataFrame(summary), pd.DataFrame(compare, columns=columns), _stacked(labels), pd.DataFrame(splits)]
    return Scores(*tables, _stacked(predictions))  # type: ignore[call-arg]


def _stacked(parts: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True).astype({"model": "str"})


def _macro(hits: np.ndarray, predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """From (..., labels) counts to (...). A label that no sentence has is left out, since it has no recall."""
    return (2 * hits / np.maximum(predicted + gold, 1)).sum(axis=-1) / np.maximum((gold > 0).sum(axis=-1), 1)


def _by_label(gold: np.ndarray, predicted: np.ndarray, labels: Sequence[str], name: dict) -> dict[str, object]:
    hits, said, true = (each.sum(axis=0)[gold.any(axis=0)] for each in (gold & predicted, predicted, gold))
    scores = {"precision": hits / np.maximum(said, 1), "recall": hits / true, "f1": 2 * hits / (said + true)}
    return name | {"label": list(compress(labels, np.any(gold, axis=0))), "n": true} | scores


def _controls(task: Task) -> dict[str, float]:
    """`majority` always answers the commonest training label; `chance` guesses each label at its training rate."""
    majority, chance = [], []
    for split in task.splits:
        rates, counts, size = task.gold[split.train].mean(axis=0), task.gold[split.test].sum(axis=0), split.test.sum()
        commonest = np.arange(len(rates)) == rates.argmax()
        majority.append(_macro(counts * commonest, size * commonest, counts))
        chance.append(_macro(counts * rates, size * rates, counts))
    return {"majority": float(np.mean(majority)), "chance": float(np.mean(chance))}


def _resampled(task: Task, answers: Sequence[Sequence[np.ndarray]], seed: int) -> np.ndarray:
    """Return (classifiers, resamples): mean macro-F1 over the splits, with the same resampled texts for all of them.

    A text is drawn as a whole, so neither its copies nor its turns in several splits count as new evidence.
    """
    tested = np.unique(np.concatenate([task.texts[split.test] for split in task.splits]))
    parts = []
    for number, split in enumerate(task.splits):
        gold, given = task.gold[split.test], np.stack([own[number] for own in answers], axis=1)
        counted = np.hstack([given & gold[:, None], given, gold[:, None]]).reshape(len(gold), -1).astype(np.float32)
        parts.append((np.searchsorted(tested, task.texts[split.test]), counted))

    rng, size, blocks = np.random.default_rng(seed % 2**64), len(tested), []
    for _ in range(_RESAMPLES // _BLOCK):
        draws = np.array([np.bincount(row, minlength=size) for row in rng.integers(size, size=(_BLOCK, size))], "f4")
        total, scored = np.zeros((_BLOCK, len(answers))), np.zeros((_BLOCK, 1))
        for places, counted in parts:
            sums = (draws[:, places] @ counted).reshape(_BLOCK, -1, len(task.labels)).astype(float)
            hits, predicted, gold = np.split(sums, [len(answers), 2 * len(answers)], axis=1)
            total, scored = total + _macro(hits, predicted, gold), scored + gold.any(axis=-1)
        blocks.append(total / np.maximum(scored, 1))
    return np.concatenate(blocks).T


def _interval(resampled: np.ndarray) -> dict[str, float]:
    low, high = np.quantile(resampled, [0.025, 0.975])
    return {"low": float(low), "high": float(high)}
