"""Read what a word's vectors mean: the uses nearest to a chosen one, and the most typical uses of each cluster."""

import numpy as np
import pandas as pd

from analysis.clustering.choice import choose
from analysis.clustering.fitting import Space, Stored, fit_each
from analysis.clustering.scope import Method, SpaceName, View
from analysis.clustering.words import load_words
from analysis.workers import working
from emostore.errors import InputError, NotFoundError, TooLittleDataError
from emostore.progress import SILENT, Progress
from emostore.store.reader import Store


def neighbours(
    store: Store,
    word: str,
    *,
    sentence: int | None = None,
    model: str | None = None,
    layer: int | None = None,
    view: View = "word",
    space: SpaceName = "raw",
    k: int | None = None,
    count: int = 5,
    seed: int = 0,
    progress: Progress = SILENT,
) -> pd.DataFrame:
    """Return the `count` uses of `word` nearest to the centre of each cluster, or to its use in `sentence`.

    The clusters are those that `analysis.cluster` finds with the same arguments. Distances are Euclidean, as the
    mixture's are. Equal texts are listed once.
    """
    store.require_text("Showing neighbours")
    if count < 1:
        raise InputError(f"--count must be at least 1, not {count}.")
    if k is not None and not 1 <= k <= 100:
        raise InputError(f"--k must be from 1 to 100, not {k}.")
    if view not in ("word", "sentence", "both"):
        raise InputError(f"--view is word, sentence or both, not {view!r}.")
    if sentence is not None and (k is not None or space != "raw"):
        raise InputError("--k and --space shape clusters, and --sentence shows none. Drop one or the other.")
    models = store.model_names(model)
    if len(models) > 1:
        raise InputError(f"{store.name} holds several models. Choose one with --model: {', '.join(models)}.")
    (name,), layers = store.word_names(word), store.layers(models[0], layer)
    stored = Stored(store, models[0], layers[len(layers) * 2 // 3], view)
    if sentence is None:
        method = Method(layers=layer, view=view, space=space, seed=seed)
        columns, table = _typical(stored, name, k, count, method, progress)
    else:
        columns, table = {"layer": stored.layer}, _nearest(stored, name, sentence, count)
    leading = {"model": stored.model, "view": view, "space": space, **columns, "word": name}
    return table.assign(**leading)[[*leading, *table.columns]].reset_index(drop=True)


def _nearest(stored: Stored, word: str, sentence: int, count: int) -> pd.DataFrame:
    store = stored.store
    rows, chosen = store.rows(word=word), store.rows(word=word, sentence=sentence)
    occurrences = store.occurrences
    if not len(chosen):
        some = ", ".join(map(str, np.unique(occurrences["sentence"][rows])[:5]))
        raise NotFoundError(f"{store.name} holds no use of {word!r} in sentence {sentence}. It has some in {some}.")
    first = occurrences["start"][chosen].idxmin()
    rows = np.concatenate([[first], rows[rows != first]])
    vectors = stored.read(rows)
    return _ranked(store, rows, vectors - vectors[0], count + 1, first_rank=0)


def _typical(
    stored: Stored, name: str, k: int | None, count: int, method: Method, progress: Progress
) -> tuple[dict[str, object], pd.DataFrame]:
    store = stored.store
    words = load_words(store, method, ("target", "single", "other"))
    word = next((each for each in words if each.name == name), None)
    if word is None:
        raise TooLittleDataError(f"{name!r} has too few labelled uses to be sampled for clustering. Use --sentence.")
    space: Space = stored
    columns: dict[str, object] = {"layer": stored.layer}
    if k is None and word.role == "target":
        with working(method, progress) as workers:
            best = choose(store, stored.model, [each for each in words if each.role == "target"], method, workers).best
        space, columns, k = best.space, {"layer": best.layer}, len(word.emotions)
    elif method["space"] != "raw":
        raise InputError("--space needs a word with two or more emotions, and no --k. Drop --space.")
    k = k or min(2, len(word))
    if len(word) < k:
        raise TooLittleDataError(f"{name!r} has {len(word)} sampled uses, too few for {k} clusters. Lower --k.")

    vectors, clusters = space.read(word.rows), fit_each(space, [word], method["seed"], k)[0].labels
    tables = []
    for number in np.unique(clusters):
        inside = clusters == number
        shares = pd.Series([word.emotions[n] for n in word.labels[inside] if word.emotions]).value_counts(True)
        mix = ", ".join(f"{emotion} {share:.0%}" for emotion, share in shares.items())
        about = {"cluster": number, "size": inside.sum(), "emotions": mix or None}
        table = _ranked(store, word.rows[inside], vectors[inside] - vectors[inside].mean(axis=0), count, first_rank=1)
        tables.append(table.assign(**about)[[*about, *table.columns]])
    return columns, pd.concat(tables)


def _ranked(store: Store, rows: np.ndarray, offsets: np.ndarray, count: int, first_rank: int) -> pd.DataFrame:
    """List the `count` rows with the shortest `offsets`."""
    table = store.occurrences.loc[rows, ["sentence", "start", "end", "emotion"]]
    table.insert(0, "distance", np.linalg.norm(offsets.astype(np.float64), axis=1))
    table["text"] = store.sentences["text"][table["sentence"]].to_numpy()
    table = table.sort_values("distance", kind="stable").drop_duplicates("text").head(count)
    table.insert(0, "rank", np.arange(len(table)) + first_rank)
    return table
