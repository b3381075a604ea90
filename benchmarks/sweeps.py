"""The layer sweep and the ABIC sweep beside scikit-learn. Both sides read the store, and both use every core."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.mixture import GaussianMixture

from analysis.abic import criteria
from analysis.clustering.spaces import Stored, each_word, fit_each, shares
from analysis.clustering.words import Word, load_words
from analysis.workers import working
from benchmarks.timing import race, require, row
from emostore.progress import SILENT
from emostore.store.reader import Store

# The mean log-likelihood of a point, for each dimension, by which ours may trail: both sides use random starts.
_SLACK = 0.002


def layer_sweep(store: Store, rounds: int) -> list[dict[str, object]]:
    """Fit every target word with five starts, in four layers spread over the model's depth."""
    layers = store.layers(store.models[0])
    spread = sorted({layers[len(layers) * fifth // 5] for fifth in (1, 2, 3, 4)})
    return _compare("layer sweep", store, spread, load_words(store.select()), _ours_sweep, _peer_sweep, rounds)


def abic_sweep(store: Store, rounds: int) -> list[dict[str, object]]:
    """Fit every word with every k, in one layer."""
    layers, most = store.layers(store.models[0]), len(store.emotions) + 1
    words = load_words(store.select(), ("target", "single"))
    ours, peer = partial(_ours_abic, most), partial(_peer_abic, most)
    return _compare("ABIC sweep", store, [layers[len(layers) * 2 // 3]], words, ours, peer, rounds)


def whole_command(store: Store, rounds: int) -> list[dict[str, object]]:
    """Time `emostore cluster` on one model, from the start of the process to its end."""
    arguments = ["cluster", store.location, "--models", store.models[0], "--format", "json"]
    status = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) if sys.platform == 'linux' else 0"
    command = [sys.executable, "-c", f"import cli, sys; cli.main({arguments!r}); {status}"]
    run = partial(subprocess.run, command, capture_output=True, text=True, check=True)
    first = run().stdout.splitlines()
    timed = race({"ours": run}, rounds)["ours"]
    scores, *peak = timed.answer.stdout.splitlines()
    same = require(scores == first[0], "the same table each time")
    return [
        {
            "path": f"emostore cluster, {len(store.layers(store.models[0]))} layers",
            "seconds": np.median(timed.seconds),
            "megabytes": round(int(peak[0]) * 1024 / 1e6) if peak else np.nan,
            "agreement": f"{same}; {timed.seconds.min():.2f} to {timed.seconds.max():.2f} s",
        }
    ]


def _compare(
    path: str, store: Store, layers: list[int], words: list[Word], ours: Callable, peer: Callable, rounds: int
) -> list[dict[str, object]]:
    model, uses = store.models[0], store.select()
    with working(None, None, SILENT) as workers, Parallel(workers.jobs) as processes:
        calls = [(Stored(uses, model, layer), share) for layer in layers for share in shares(workers, words)]

        def run_ours(calls: Sequence[tuple] = calls) -> np.ndarray:
            return np.concatenate(workers.map(path, ours, calls))

        def run_peer(calls: Sequence[tuple] = calls) -> np.ndarray:  # processes, since threads would wait for the GIL
            return np.concatenate(processes(delayed(peer)(*call) for call in calls))

        for run in (run_ours, run_peer):
            run([(calls[0][0], words[:1])] * 2 * workers.jobs)
        timed = race({"ours": run_ours, "peer": run_peer}, rounds)
    gap = np.mean(timed["ours"].answer - timed["peer"].answer) / store.model(model).dim
    agreement = require(gap > -_SLACK, f"log-likelihood {gap:+.5f} a point and dimension, over {len(words)} words")
    return [row(path, timed["ours"], "GaussianMixture", timed["peer"], agreement)]


def _ours_sweep(space: Stored, words: list[Word]) -> list[float]:
    return [fit.log_likelihood / len(word) for word, fit in zip(words, fit_each(space, words, 0), strict=True)]


def _peer_sweep(space: Stored, words: list[Word]) -> list[float]:
    return [_score(each, len(word.emotions)) for word, each in zip(words, each_word(space, words), strict=True)]


def _ours_abic(most: int, space: Stored, words: list[Word]) -> np.ndarray:
    return criteria(space, words, most, 0)[..., 1] / -2 / np.array([[len(word)] for word in words])


def _peer_abic(most: int, space: Stored, words: list[Word]) -> list[list[float]]:
    return [[_score(each, k) for k in range(1, most + 1)] for each in each_word(space, words)]


def _score(vectors: np.ndarray, k: int) -> float:
    points = vectors.astype(np.float64)
    return GaussianMixture(k, covariance_type="spherical", n_init=5, random_state=0).fit(points).score(points)
