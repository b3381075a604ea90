"""Write a job's groups of vectors, whose rows come from the store's old groups and from the staged parts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from emostore.extraction.jobs import Group, Job, find
from emostore.extraction.staging import Part
from emostore.progress import Progress
from emostore.store.building import Change
from emostore.store.manifest import ArraySpec, ModelRecord, Provenance
from emostore.store.reader import Store
from emostore.store.writing import write_vectors


@dataclass(frozen=True, eq=False)
class _Supply:
    """Vectors that exist. `read(layer, rows)` returns some of them in their own type, so they keep their bits."""

    keys: np.ndarray
    layers: list[int]
    dtype: str
    read: Callable[[int, np.ndarray], np.ndarray]


def write_groups(
    change: Change, store: Store, job: Job, parts: list[Part], provenance: Provenance, progress: Progress
) -> tuple[ModelRecord, dict[str, ArraySpec]]:
    """Write the wanted groups; return the model's new record, and the arrays that were written."""
    progress.start(f"Storing {job.name}", len(job.layers) * sum(len(group.keys) for group in job.wanted))
    supplies = [_stored(store, job, group) for group in job.sound] + [_staged(job, part) for part in parts]
    places = {group.path: group.path for group in job.sound}
    arrays: dict[str, ArraySpec] = {}
    for group in job.wanted:
        read, dtype = _assembled(group, supplies, job)
        places[group.path] = change.place(group.path)
        arrays |= write_vectors(
            change.writer,
            places[group.path],
            read,
            layers=job.layers,
            rows=len(group.keys),
            dim=job.dim,
            dtype=dtype,
            sentences=group.sentences,
            progress=progress,
        )
    [word] = (place for place in places.values() if place.endswith("/word"))
    sentence = sorted(set(places.values()) - {word}, key=lambda place: int(place.rpartition("-")[2]))
    return ModelRecord(job.name, provenance, job.layers, job.dim, word, sentence), arrays


def _stored(store: Store, job: Job, group: Group) -> _Supply:
    layers, dtype = store.model(job.name).layers, store.manifest.arrays[f"{group.path}/vectors"].dtype

    def read(layer: int, rows: np.ndarray) -> np.ndarray:
        out = np.empty((len(rows), job.dim), dtype)
        store.arrays.gather(group.path, layers.index(layer), rows, out)
        return out

    return _Supply(group.keys, layers, dtype, read)


def _staged(job: Job, part: Part) -> _Supply:
    def read(layer: int, rows: np.ndarray) -> np.ndarray:
        return part.mapped()[job.layers.index(layer), rows]  # mapped anew, or all parts would stay in memory

    return _Supply(job.keys(part.text_ids), job.layers, part.mapped().dtype.name, read)


def _assembled(group: Group, supplies: list[_Supply], job: Job) -> tuple[Callable[[int, int, int], np.ndarray], str]:
    """Return a reader of a group's rows `start` to `stop` at a layer, and the type that holds them all."""
    locate = cache(partial(_locate, group.keys))  # most layers have the same supplies
    origins = {layer: locate(*(each for each in supplies if layer in each.layers)) for layer in job.layers}
    dtype = np.result_type(*{supply.dtype for each in origins.values() for supply, _, _ in each}).name

    def read(layer: int, start: int, stop: int) -> np.ndarray:
        out = np.empty((stop - start, job.dim), dtype)
        for supply, positions, rows in origins[layer]:
            here = (start <= positions) & (positions < stop)
            if here.any():
                out[positions[here] - start] = supply.read(layer, rows[here])
        return out

    return read, dtype


def _locate(keys: np.ndarray, *supplies: _Supply) -> list[tuple[_Supply, np.ndarray, np.ndarray]]:
    """Give each key to the first supply that has it. Return those supplies, their keys' positions, and their rows."""
    found = find(keys, np.concatenate([each.keys for each in supplies]))
    assert (found >= 0).all()
    starts = np.cumsum([0, *(len(each.keys) for each in supplies)])
    owners = np.searchsorted(starts, found, "right") - 1
    positions_of = pd.Series(owners).groupby(owners).indices
    return [(supplies[owner], own, found[own] - starts[owner]) for owner, own in positions_of.items()]
