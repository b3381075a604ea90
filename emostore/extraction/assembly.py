"""Write a job's groups of vectors, whose rows come from the store's old groups and from the staged parts."""

import numpy as np

from emostore.extraction.jobs import Job
from emostore.extraction.staging import Part
from emostore.progress import Progress
from emostore.store.assembly import Assembly, Supply, stored_supply
from emostore.store.building import Change
from emostore.store.manifest import ArraySpec, ModelRecord, Provenance
from emostore.store.reader import Store


def write_groups(
    change: Change, store: Store, job: Job, parts: list[Part], provenance: Provenance, progress: Progress
) -> tuple[ModelRecord, dict[str, ArraySpec]]:
    """Write the wanted groups; return the model's new record, and the arrays that were written."""
    progress.start(f"Storing {job.name}", len(job.layers) * sum(len(group.keys) for group in job.wanted))
    supplies = [stored_supply(store, job.name, group.path, group.keys) for group in job.sound]
    supplies += [_staged(job, part) for part in parts]
    places = {group.path: group.path for group in job.sound}
    arrays: dict[str, ArraySpec] = {}
    for group in job.wanted:
        places[group.path] = change.place(group.path)
        assembly = Assembly(group.keys, supplies, job.layers, job.dim)
        arrays |= assembly.write(change.writer, places[group.path], group.sentences, progress)
    [word] = (place for place in places.values() if place.endswith("/word"))
    sentence = sorted(set(places.values()) - {word}, key=lambda place: int(place.rpartition("-")[2]))
    return ModelRecord(job.name, provenance, job.layers, job.dim, word, sentence), arrays


def _staged(job: Job, part: Part) -> Supply:
    def read(layer: int, rows: np.ndarray) -> np.ndarray:
        return part.mapped()[job.layers.index(layer), rows]  # mapped anew, or all parts would stay in memory

    return Supply(job.keys(part.text_ids), job.layers, part.mapped().dtype.name, read)
