"""Choose, on the dev words alone, which of a model's vectors to cluster."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.clustering import metrics
from analysis.clustering.fitting import Space, Stored, fit_each
from analysis.clustering.scope import Method
from analysis.clustering.words import Word, in_split
from analysis.workers import Workers
from emostore.errors import InputError
from emostore.store.reader import Store

_GIVEN = {
    "raw": "vectors only",
    "lexicon": "vectors and the lexicon",
    "supervised": "vectors and the dev words' labels",
}


@dataclass(frozen=True)
class Candidate:
    """One way to represent the words, and the clusters that it gives each dev target word."""

    layer: int
    directions: int | None
    space: Space
    clusters: list[np.ndarray]
    match_rate: float


@dataclass(frozen=True)
class Choice:
    """`candidates` has the best for each layer, and `best` the best of those. `columns` names the method in tables."""

    columns: dict[str, str]
    candidates: list[Candidate]
    best: Candidate

    def describe(self, candidate: Candidate | None = None) -> dict[str, object]:
        """Return the leading columns of a row about `candidate`, by default the best."""
        candidate = candidate or self.best
        directions = {} if candidate.directions is None else {"directions": candidate.directions}
        return {**self.columns, "layer": candidate.layer, **directions}


def choose(store: Store, model: str, words: Sequence[Word], method: Method, workers: Workers) -> Choice:
    """Sweep the layers over the dev targets among `words`. The chosen space covers all of `words`."""
    view, name, seed = method.get("view", "word"), method.get("space", "raw"), method.get("seed", 0)
    if view not in ("word", "sentence", "both") or name not in _GIVEN:
        raise InputError("--view is word, sentence or both, and --space is raw, lexicon or supervised.")
    if name == "raw" and method.get("subspace_from"):
        raise InputError("--subspace-from needs --space supervised or --space lexicon.")
    layers = sorted(set(store.layers(model, method.get("layers"))))
    dev = [word for word in in_split(words, "dev") if word.role == "target"]

    given = _GIVEN[name]
    options: list[tuple[int, int | None, Space]]
    if name == "raw":
        options = [(layer, None, Stored(store, model, layer, view)) for layer in layers]
    else:
        from analysis.clustering.subspace import projections

        options = list(projections(store, model, layers, words, method, workers))
        if method.get("subspace_from"):
            given = "vectors and another store's " + ("labels" if name == "supervised" else "lexicon")
    tried = workers.map(f"Sweeping {model}", _try, [(*option, dev, seed) for option in options])
    candidates = [max((c for c in tried if c.layer == layer), key=lambda c: c.match_rate) for layer in layers]
    columns = {"model": model, "view": view, "space": name, "given": given}
    return Choice(columns, candidates, max(candidates, key=lambda c: c.match_rate))


def _try(layer: int, directions: int | None, space: Space, dev: Sequence[Word], seed: int) -> Candidate:
    clusters = [fit.labels for fit in fit_each(space, dev, seed)]
    rates = [metrics.match_rate(w.labels, found, len(w.emotions)) for w, found in zip(dev, clusters, strict=True)]
    return Candidate(layer, directions, space, clusters, float(np.mean(rates)))
