"""Do a word's vectors fall into clusters that follow its emotions? (Hosseini and Staab 2024, section 4.2)"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Unpack

import numpy as np
import pandas as pd

from analysis.clustering import metrics
from analysis.clustering.choice import Choice, choose
from analysis.clustering.fitting import Projected, Stored, fit_words
from analysis.clustering.scope import Method, checked
from analysis.clustering.words import Word, in_split, load_words, require_targets, shown
from analysis.workers import Workers, working
from emostore.errors import InputError, TooLittleDataError
from emostore.progress import SILENT, Progress
from emostore.store.reader import Names, Store

_SCORES = ["match_rate", "majority", "chance", "ari", "spelling"]


@dataclass(frozen=True)
class Clustering:
    """The tables of `cluster`. All but `layers` are at each model's best layer; `docs/analyses.md` lists the columns.

    `layers` has every layer's scores on the dev words and the best layer's on the test words. `best` has that layer's
    rows, with intervals for the lead over each control. `words` has a row for each word, `pairs` for each pair of
    emotions, `compare` for each pair of models, and `assignments` for each occurrence.
    """

    layers: pd.DataFrame
    best: pd.DataFrame
    words: pd.DataFrame
    pairs: pd.DataFrame
    compare: pd.DataFrame
    assignments: pd.DataFrame


@dataclass(frozen=True)
class Groups:
    """The tables of `group`: `words` has a row for each word and cluster, `assignments` for each occurrence."""

    words: pd.DataFrame
    assignments: pd.DataFrame


def cluster(store: Store, *, words: Names = None, progress: Progress = SILENT, **method: Unpack[Method]) -> Clustering:
    """Sweep the layers on the dev words, then score the best one on the test words (equation 2)."""
    targets, seed = load_words(store, checked(method, Method)), method.get("seed", 0)
    require_targets(store, targets, "Scoring clusters")
    visible = shown(store, targets, words)
    if not in_split(targets, "test"):
        progress.note("With one target word there is no test word, so the best layer's score is optimistic.")
    shuffles = {word.name: metrics.shuffled(word.labels, word.rng(seed, "chance")).astype(np.int16) for word in visible}

    def scored(word: Word, clusters: np.ndarray) -> dict[str, object]:
        return _scores(word, clusters, shuffles[word.name])

    layers, best, per_word, pairs, assignments = [], [], [], [], []
    with working(method, progress) as workers:
        for model in store.model_names(method.get("models")):
            choice = choose(store, model, targets, method, workers)
            for candidate in choice.candidates:
                dev = zip(in_split(targets, "dev"), candidate.clusters, strict=True)
                if rows := [scored(word, clusters) for word, clusters in dev if word.name in shuffles]:
                    marks = {"split": "dev", "best": candidate is choice.best}
                    layers.append(choice.describe(candidate) | marks | _summary(pd.DataFrame(rows), seed))

            found = [fit.labels for fit in fit_words(workers, choice.best.space, visible, seed)]
            table = pd.DataFrame([choice.describe() | scored(*each) for each in zip(visible, found, strict=True)])
            per_word.append(table)
            for split, part in table.groupby("split"):
                if split == "test":
                    layers.append(choice.describe() | {"split": split, "best": True} | _summary(part, seed))
                best.append(choice.describe() | {"split": split} | _summary(part, seed) | _leads(part, seed))
            pairs += _pairs(choice, in_split(visible, "test") or visible, seed, workers)
            assignments.append(_assignments(store, choice.describe(), visible, found, mapped=True))
            if isinstance(choice.best.space, Projected):
                points = choice.best.space.read(assignments[-1]["row"].to_numpy())
                assignments[-1] = assignments[-1].assign(**{f"direction_{n}": x for n, x in enumerate(points.T, 1)})

    table = pd.concat(per_word, ignore_index=True)
    compare = metrics.compare_models(table[table["split"] == "test"], "match_rate", choice.columns, seed)
    frames = map(pd.DataFrame, (layers, best, table, pairs, compare))
    return Clustering(*frames, pd.concat(assignments, ignore_index=True))  # type: ignore[call-arg]


def group(
    store: Store, k: int, *, words: Names = None, progress: Progress = SILENT, **method: Unpack[Method]
) -> Groups:
    """Cluster each word into `k` groups without using labels, at the given layers or else two thirds of the way up."""
    if not 1 <= k <= 100:
        raise InputError(f"--k must be from 1 to 100, not {k}.")
    if method.get("space", "raw") != "raw" or method.get("subspace_from"):
        raise InputError(
            "--k clusters without labels, and a subspace's layer is chosen with them. Drop --k or the subspace."
        )
    chosen = shown(store, load_words(store, checked(method, Method), ("target", "single", "other")), words)
    enough = [word for word in chosen if len(word) >= k]
    if not enough:
        raise TooLittleDataError(f"No word has {k} sampled occurrences. Lower --k.")
    if skipped := [f"{word.name} ({len(word)})" for word in chosen if len(word) < k]:
        progress.note(f"Skipped, with fewer than {k} occurrences: {', '.join(skipped)}.")

    rows, assignments, view = [], [], method.get("view", "word")
    with working(method, progress) as workers:
        for model in store.model_names(method.get("models")):
            layers = store.layers(model, method.get("layers"))
            for layer in layers if method.get("layers") is not None else [layers[len(layers) * 2 // 3]]:
                fits = fit_words(workers, Stored(store, model, layer, view), enough, method.get("seed", 0), k)
                found = [fit.labels for fit in fits]
                columns = {"model": model, "view": view, "given": "vectors only", "layer": layer}
                assignments.append(_assignments(store, columns, enough, found, mapped=False))
                for word, clusters in zip(enough, found, strict=True):
                    spelling = metrics.adjusted_rand(word.forms, clusters)
                    rows += [
                        columns | {"word": word.name, "cluster": number, "size": size, "spelling": spelling}
                        for number, size in enumerate(np.bincount(clusters, minlength=k))
                    ]
    return Groups(pd.DataFrame(rows), pd.concat(assignments, ignore_index=True))


def _scores(word: Word, clusters: np.ndarray, shuffles: np.ndarray) -> dict[str, object]:
    k = len(word.emotions)
    return {
        "word": word.name,
        "split": word.split,
        "emotions": "/".join(word.emotions),
        "n": len(word),
        "match_rate": metrics.match_rate(word.labels, clusters, k),
        "majority": np.bincount(word.labels).max() / len(word),
        "chance": metrics.match_rate(shuffles, clusters, k),
        "ari": metrics.adjusted_rand(word.labels, clusters),
        "spelling": metrics.adjusted_rand(word.forms, clusters),
    }


def _summary(per_word: pd.DataFrame, seed: int) -> dict[str, object]:
    low, high = metrics.interval(per_word["match_rate"], seed)
    means = {name: per_word[name].to_numpy().mean() for name in _SCORES}
    return {"words": len(per_word), "match_rate": means["match_rate"], "low": low, "high": high} | means


def _leads(per_word: pd.DataFrame, seed: int) -> dict[str, object]:
    leads: dict[str, object] = {}
    for control in ("majority", "chance"):
        lead = metrics.interval(per_word["match_rate"] - per_word[control], seed)
        leads |= {f"over_{control}_low": lead[0], f"over_{control}_high": lead[1]}
    return leads


def _pairs(choice: Choice, words: Sequence[Word], seed: int, workers: Workers) -> list[dict[str, object]]:
    """Score each pair of emotions on its own: two clusters, fitted to the rows of just those two."""
    parts = [w.only(np.isin(w.labels, pair)) for w in words for pair in combinations(range(len(w.emotions)), 2)]
    table = pd.DataFrame(
        _scores(part, fit.labels, metrics.shuffled(part.labels, part.rng(seed, "chance")))
        for part, fit in zip(parts, fit_words(workers, choice.best.space, parts, seed), strict=True)
    )
    return [
        choice.describe() | {"split": words[0].split, "emotions": pair} | _summary(rows, seed)
        for pair, rows in table.groupby("emotions")
    ]


def _assignments(
    store: Store, columns: dict, words: Sequence[Word], found: Sequence[np.ndarray], *, mapped: bool
) -> pd.DataFrame:
    rows = np.concatenate([word.rows for word in words])
    table = store.occurrences.loc[rows, ["word", "sentence", "start", "end", "emotion"]].reset_index(names="row")
    table["cluster"] = np.concatenate(found)
    if mapped:
        gold, predicted = [], []
        for word, clusters in zip(words, found, strict=True):
            mapping = metrics.best_mapping(metrics.contingency(word.labels, clusters, len(word.emotions)))
            gold += [word.emotions[label] for label in word.labels]
            predicted += [word.emotions[label] for label in mapping.argsort()[clusters]]
        table = table.assign(emotion=gold, cluster_emotion=predicted)
    return table.assign(**columns)[[*columns, *table.columns]]
