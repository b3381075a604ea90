"""The data behind the page's word explorer."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.clustering.fitting import Stored, each_word
from analysis.clustering.words import Word
from analysis.figures import emotion_colours, emotion_shapes
from analysis.report.names import APPROACHES, counted
from analysis.report.projection import MAX_POINTS, principal, thinned
from analysis.report.results import Results
from emostore.store.reader import Store
from emostore.text_safety import printable

MAX_BYTES = 6_000_000
_CONTEXT_CHARACTERS = 200
_POINT_BYTES, _USE_BYTES = 11, 24
_GRID = 999


@dataclass(frozen=True)
class Explorer:
    """`data` is what `explorer.js` reads. `limits` says what it leaves out, and `quoted` counts its sentences."""

    data: dict[str, Any]
    limits: list[str]
    quoted: int


def explorer(store: Store, results: Results, *, text: bool = True) -> Explorer | None:
    """Place each word's uses for each model and method, for as many words as fit in the page."""
    views = [
        (model, space, rows.set_index("row"))
        for space, table in results.assignments.items()
        for model, rows in table.groupby("model", sort=False)
    ]
    if not views:
        return None
    entries, words, limits = _entries(store, results, len(views), text and store.has_text)
    scores = {space: each.words.set_index(["model", "word"]) for space, each in results.clusterings.items()}
    with threadpool_limits(1):
        for model, space, assigned in views:
            for entry, word, points in zip(entries, words, _points(store, model, assigned, words), strict=True):
                view = None if points is None else _view(word, points, assigned)
                if view and space in scores and word.role == "target":
                    view["scores"] = (
                        scores[space].loc[(model, word.name), ["match_rate", "majority", "chance"]].tolist()
                    )
                entry["views"].append(view)

    data = {
        "colours": list(emotion_colours(store.emotions).values()),
        "shapes": emotion_shapes(store.emotions),
        "emotions": [printable(emotion) for emotion in store.emotions],
        "first": printable(words[0].name),
        "views": [
            {
                "model": printable(results.models[model]),
                "method": APPROACHES[space].label,
                "axes": _axes(assigned),
            }
            for model, space, assigned in views
        ],
        "words": sorted(entries, key=lambda entry: entry["name"]),
    }
    sentences = np.unique(np.concatenate([word.sentences for word in words]))
    return Explorer(data, limits, len(sentences) if "texts" in entries[0] else 0)


def _entries(store: Store, results: Results, views: int, text: bool) -> tuple[list[dict], list[Word], list[str]]:
    """Take the featured words, then the targets, then the rest, each by size, until the page is full."""
    featured = {word.name: place for place, word in enumerate(results.featured)}
    ranked = sorted(results.words, key=lambda w: (featured.get(w.name, len(featured)), w.role != "target", -len(w)))
    spans = store.occurrences[["start", "end"]].to_numpy()
    texts = store.sentences["text"].to_numpy(object) if text else None
    entries: list[dict] = []
    words, size = [], 0
    for whole in ranked:
        word = whole.only(thinned(len(whole)))
        entry = {
            "name": printable(word.name),
            "kind": f"{word.split} words" if word.role == "target" else "one emotion" if word.emotions else "words",
            "total": len(whole),
            "sentences": word.sentences.tolist(),
            "emotions": [store.emotions.index(word.emotions[each]) for each in word.labels] if word.emotions else None,
            "views": [],
        }
        if texts is not None:
            entry["texts"] = list(map(_excerpt, texts[word.sentences], *spans[word.rows].T.tolist()))
        size += len(json.dumps(entry, ensure_ascii=False).encode()) + len(word) * (views * _POINT_BYTES + _USE_BYTES)
        if size > MAX_BYTES and entries:
            break
        entries.append(entry)
        words.append(word)

    limits = []
    if len(words) < len(ranked):
        limits.append(
            f"To keep the page small, it holds {len(words):,} of {counted(len(ranked), 'word')}, those with the most "
            "sentences first. Name others with --words. The scores cover every word."
        )
    if any(entry["total"] > MAX_POINTS for entry in entries):
        limits.append(f"A word with more than {MAX_POINTS} uses shows {MAX_POINTS}, evenly spread through the corpus.")
    if texts is None:
        cause = "This report was made" if store.has_text else "The store was exported"
        limits.append(f"{cause} with --no-text, so a point shows its sentence's id and not its text.")
    return entries, words, limits


def _excerpt(text: str, start: int, end: int) -> list[str]:
    """Cut here, because JavaScript counts an emoji as two characters and would misplace the offsets."""
    first, last = max(0, start - _CONTEXT_CHARACTERS), end + _CONTEXT_CHARACTERS
    parts = "…" * (first > 0) + text[first:start], text[start:end], text[end:last] + "…" * (last < len(text))
    return [printable(part) for part in parts]


def _points(store: Store, model: str, assigned: pd.DataFrame, words: Sequence[Word]) -> Iterator[np.ndarray | None]:
    """Yield each word's coordinates: in the subspace that was clustered, which has only the targets, or by PCA."""
    if "directions" not in assigned:
        yield from map(principal, each_word(Stored(store, model, int(assigned["layer"].iloc[0])), words))
        return
    columns = ["direction_1", "direction_2"][: assigned["directions"].iloc[0]]
    for word in words:
        yield assigned.loc[word.rows, columns].to_numpy() if word.role == "target" else None


def _view(word: Word, points: np.ndarray, assigned: pd.DataFrame) -> dict[str, Any]:
    if points.shape[1] == 1:
        points = np.column_stack([points, word.rng(0, "spread").random(len(word))])
    extent = np.ptp(points, axis=0)
    scaled = np.divide(points - points.min(axis=0), extent, out=np.full(points.shape, 0.5), where=extent > 0)
    x, y = (scaled * _GRID).round().astype(int).T.tolist()
    view = {"x": x, "y": y}
    if word.rows[0] in assigned.index:
        own = assigned.loc[word.rows]
        view["clusters"] = own["cluster"].tolist()
        if "cluster_emotion" in own:
            view["matched"] = dict(zip(own["cluster"].tolist(), map(printable, own["cluster_emotion"]), strict=True))
    return view


def _axes(assigned: pd.DataFrame) -> str:
    layer = f"Layer {assigned['layer'].iloc[0]}."
    if "directions" not in assigned:
        return f"{layer} The first two principal components of the word's vectors; clusters use all dimensions."
    if (directions := assigned["directions"].iloc[0]) == 1:
        return f"{layer} Across: the subspace's one direction. Height is random, only to keep the points apart."
    return f"{layer} The first two directions of the subspace, which has {directions}."
