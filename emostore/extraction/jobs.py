"""Work out which vectors of one model a store lacks for a study, and join the new ones to those that it has."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xxhash

from emostore.extraction.plan import Workload
from emostore.selection import rule
from emostore.selection.study import Study
from emostore.store.manifest import model_key
from emostore.store.reader import Store

Read = Callable[[int, np.ndarray], np.ndarray]
"""Returns the vectors of some rows at a layer."""

WHOLE = -1
"""The start and end in a sentence's key. A vector's key is (text id, start, end), so equal texts share vectors."""


@dataclass(frozen=True)
class Group:
    """A group of vectors: the (rows, 3) keys of its rows and, in the sentence view, their sentence ids."""

    path: str
    keys: np.ndarray
    sentences: np.ndarray | None = None


@dataclass(frozen=True)
class Job:
    """What must be done for one model. `sound` are its undamaged groups in the store, and `wanted` those to write.

    A wanted group replaces the sound one at its path. `missing` has the sorted keys for which the model must run,
    and `texts` their texts. `state` identifies the sound groups, so it changes whenever a job of this model ends.
    """

    name: str
    layers: list[int]
    sound: list[Group]
    wanted: list[Group]
    missing: np.ndarray
    texts: list[str]
    state: str

    @cached_property
    def workload(self) -> Workload:
        """The texts and spans to embed."""
        ids, spans = np.unique(self.missing[:, 0]), self.missing[self.missing[:, 1] != WHOLE]
        spans[:, 0] = np.searchsorted(ids, spans[:, 0])
        return Workload(self.texts, spans, self.layers)

    @cached_property
    def id(self) -> str:
        """A name that every process with the same job arrives at."""
        return f"{self.state}-{xxhash.xxh3_64_hexdigest(self.workload.encoded())}"

    def computed_keys(self, parts: list[list[int]]) -> np.ndarray:
        """Return the key of each row that the workload's `parts` give, one part after another."""
        blocks = []
        for part in parts:
            blocks += [self.workload.spans_of(part), _keys(np.array(part))]
        keys = np.concatenate(blocks)
        keys[:, 0] = np.unique(self.missing[:, 0])[keys[:, 0]]
        return keys


def job_for(
    store: Store | None,
    study: Study,
    name: str,
    layers: list[int],
    all_sentences: bool,
    is_sound: Callable[[Store, str], bool],
) -> Job:
    """Return the job after which the model covers the study. It has no wanted group if it does so already."""
    text_ids = rule.text_ids(study.corpus.sentences)
    folder, record = f"models/{model_key(name)}", store and store.manifest.model(name)
    words = Group(f"{folder}/word", _span_keys(text_ids, study.occurrences))
    sound: list[Group] = []
    checksums = []
    if store and record:
        arrays = store.manifest.arrays
        paths = [path for path in record.groups if is_sound(store, path)]
        if paths[:2] != record.groups[:2]:  # these two came from one pass, and the same pass restores their bits
            paths = [path for path in paths if path not in record.groups[:2]]
        for path in paths:
            if path == record.word:
                sound.append(Group(path, _span_keys(text_ids, store.occurrences)))
            else:
                ids = store.arrays.whole(f"{path}/sentence")
                sound.append(Group(path, _keys(text_ids[ids]), ids))
            checksums.append(arrays[f"{path}/checksums"].checksum)
        covered = sum(arrays[f"{path}/sentence"].shape[0] for path in record.sentence)
        all_sentences |= covered == arrays[store.manifest.tables["sentences"]["labels"]].shape[0]
        layers = sorted({*layers, *record.layers})

    complete = sound if record and layers == record.layers else []
    wanted = [] if any(np.array_equal(group.keys, words.keys) for group in complete) else [words]
    views = [group for group in sound if group.sentences is not None]
    wanted += [] if complete else views
    ids = np.arange(len(text_ids)) if all_sentences else study.sentence_ids
    for stored in (group.sentences for group in sound if group.sentences is not None):
        ids = ids[~np.isin(ids, stored)]
    if len(ids):
        names = (f"{folder}/sentence-{number}" for number in itertools.count())
        path = next(path for path in names if path not in [group.path for group in views])
        wanted.append(Group(path, _keys(text_ids[ids]), ids))

    keys = _joined(wanted)
    missing = np.unique(keys[find(keys, _joined(complete)) < 0], axis=0)
    if store and len(missing) and not store.has_text:
        store.require_text(f"Running {name}")
    texts = study.corpus.sentences.get("text", pd.Series()).to_numpy(object)
    first = np.unique(text_ids, return_index=True)[1][np.unique(missing[:, 0])]
    state = xxhash.xxh3_64_hexdigest(repr(checksums).encode())
    return Job(name, layers, sound, wanted, missing, texts[first].tolist(), state)


@dataclass(frozen=True)
class Supply:
    """Vectors that exist, in the store or in the staging area, for some `layers`."""

    keys: np.ndarray
    layers: list[int]
    dtype: str
    read: Read


def stored_supply(store: Store, name: str, group: Group) -> Supply:
    """Return a stored group's vectors, which are read in their own type and so keep their bits."""
    record, dtype = store.model(name), store.manifest.arrays[f"{group.path}/vectors"].dtype

    def read(layer: int, rows: np.ndarray) -> np.ndarray:
        distinct, order = np.unique(rows, return_inverse=True)
        out = np.empty((len(distinct), record.dim), dtype)
        store.arrays.gather(group.path, record.layers.index(layer), distinct, out)
        return out[order]

    return Supply(group.keys, record.layers, dtype, read)


def assembled(group: Group, supplies: list[Supply], dim: int) -> tuple[Callable[[int, int, int], np.ndarray], str]:
    """Return a reader of a group's rows `start` to `stop` at a layer, and their type. The first supply of each wins."""
    found = [(supply, rows) for supply in supplies if ((rows := find(group.keys, supply.keys)) >= 0).any()]
    dtype = np.result_type(*(supply.dtype for supply, _ in found)).name

    def read(layer: int, start: int, stop: int) -> np.ndarray:
        out, empty = np.empty((stop - start, dim), dtype), np.ones(stop - start, bool)
        for supply, rows in found:
            here = empty & (rows[start:stop] >= 0)
            if layer in supply.layers and here.any():
                out[here] = supply.read(layer, rows[start:stop][here])
                empty &= ~here
        assert not empty.any()
        return out

    return read, dtype


def find(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Return the first position of each of `keys` in `among`, or -1."""
    both = pd.DataFrame(np.concatenate([among, keys]))
    codes = both.groupby(list(both), sort=False).ngroup().to_numpy()
    first = np.unique(codes, return_index=True)[1][codes[len(among) :]]
    return np.where(first < len(among), first, -1)


def _keys(text_ids: np.ndarray) -> np.ndarray:
    return np.column_stack([text_ids, np.full((len(text_ids), 2), WHOLE)])


def _span_keys(text_ids: np.ndarray, occurrences: pd.DataFrame) -> np.ndarray:
    return np.column_stack([text_ids[occurrences["sentence"]], occurrences["start"], occurrences["end"]])


def _joined(groups: list[Group]) -> np.ndarray:
    return np.concatenate([np.empty((0, 3), np.int64), *(group.keys for group in groups)])
