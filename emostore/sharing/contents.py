"""What a new store is to hold, described by where each part comes from, and how to stream it into any form."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from emostore.progress import Progress
from emostore.store import rules, sizes, tables
from emostore.store.arrays import Arrays, TreeWriter, numpy_dtype
from emostore.store.manifest import CHUNK_ROWS, Manifest, ModelRecord, checksum, describe
from emostore.store.reader import Store
from emostore.store.writing import write_vectors

Table = dict[str, np.ndarray]
"""A table's columns, as they are stored."""


@dataclass(frozen=True)
class ModelCopy:
    """One model. `record` is what the new manifest will say, and `sentences` has the ids of each sentence group.

    `sources` pairs each store that has some of the vectors with its row for each new occurrence, or -1 if it has none.
    A vector comes from the first of them that has it.
    """

    record: ModelRecord
    sources: Sequence[tuple[Store, np.ndarray]]
    sentences: dict[str, np.ndarray]

    def lengths(self) -> dict[str, int]:
        """Return the number of rows in each group."""
        return {self.record.word: len(self.sources[0][1])} | {group: len(ids) for group, ids in self.sentences.items()}

    def dtype(self, group: str) -> str:
        """Return a type that holds a group's values exactly."""
        found = set()
        for store, _ in self.sources:
            record = store.model(self.record.name)
            for each in [record.word] if group == self.record.word else record.sentence:
                if each == record.word or np.isin(store.arrays.kept(f"{each}/sentence"), self.sentences[group]).any():
                    found.add(store.manifest.arrays[f"{each}/vectors"].dtype)
        return np.result_type(*found).name

    def with_sentences(self, ids: np.ndarray) -> "ModelCopy":
        """Return the copy with vectors for just these sentences, in one group."""
        group = f"{self.record.word.rpartition('/')[0]}/sentence-0"
        return replace(self, record=replace(self.record, sentence=[group]), sentences={group: ids})

    def with_rows(self, rows: np.ndarray) -> "ModelCopy":
        """Return the copy with these of its occurrences, in this order."""
        return replace(self, sources=[(store, own[rows]) for store, own in self.sources])


@dataclass(frozen=True)
class Contents:
    """`base` is the new manifest without its arrays and models. `columns` has the axis of each column of its tables,
    and a function that returns its values. Vectors that come from a server are also kept in `downloads`, if given.
    """

    base: Manifest
    columns: dict[str, tuple[list[str], Callable[[], np.ndarray]]]
    models: Sequence[ModelCopy]
    downloads: Path | None = None

    def table(self, name: str) -> Table:
        """Return one of the tables."""
        return {column: self.columns[path][1]() for column, path in self.base.tables[name].items()}

    def with_table(self, name: str, table: Table) -> "Contents":
        """Return the contents with a table added or replaced. Without columns, the table goes."""
        old = self.base.tables.get(name, {})
        axis = self.columns[next(iter(old.values()))][0] if old else [tables.DIMENSIONS[name]]
        usual = tables.column_paths(name, pd.DataFrame(columns=list(table)))
        free = (f"{name}/column_{n}" for n in itertools.count())
        paths: dict[str, str] = {}
        for column in table:
            taken = {*self.columns, *paths.values()}
            paths[column] = old.get(column) or next(p for p in itertools.chain([usual[column]], free) if p not in taken)
        held = {each: columns for each, columns in (self.base.tables | {name: paths}).items() if columns}
        columns = self.columns | {paths[c]: (axis, partial(np.asarray, values)) for c, values in table.items()}
        listed = {path: columns[path] for each in held.values() for path in each.values()}
        return replace(self, base=replace(self.base, tables=held), columns=listed)

    def without(self, *names: str) -> "Contents":
        """Return the contents without these tables."""
        found = [name for name in names if name in self.base.tables]
        return self.with_table(found[0], {}).without(*found[1:]) if found else self

    def is_remote(self) -> bool:
        """Tell whether any vectors come from a server."""
        return any(store.arrays.remote for model in self.models for store, _ in model.sources)

    def size(self) -> int:
        """Return the bytes that the vectors will take."""
        return sum(
            sizes.vector_bytes(rows, len(model.record.layers), model.record.dim, model.dtype(group))
            for model in self.models
            for group, rows in model.lengths().items()
        )

    def identity(self) -> str:
        """Return a name that only a job which writes these very files can have."""
        digest = xxhash.xxh3_128(json.dumps(asdict(self.base), sort_keys=True).encode())
        for model in self.models:
            digest.update(repr(model.record).encode())
            for store, rows in model.sources:
                groups = store.model(model.record.name).groups
                digest.update(repr([store.manifest.arrays[f"{each}/checksums"] for each in groups]).encode())
                digest.update(np.concatenate([rows, *model.sentences.values()]).tobytes())
        for _, read in self.columns.values():
            digest.update(checksum(read()).to_bytes(8, "little"))
        return digest.hexdigest()

    def write(self, writer: TreeWriter, task: str, progress: Progress) -> Manifest:
        """Write every array, one column or shard at a time, and return the manifest, which is left to commit."""
        progress.start(task, sum(len(model.record.layers) * sum(model.lengths().values()) for model in self.models))
        arrays = {}
        for path, (axis, read) in self.columns.items():
            values = read()
            arrays[path] = describe(values, axis)
            writer.write_array(path, arrays[path], values)
        for model in self.models:
            for group, rows in model.lengths().items():
                dtype = model.dtype(group)
                arrays |= write_vectors(
                    writer,
                    group,
                    partial(self._vectors, model, group, dtype),
                    layers=model.record.layers,
                    rows=rows,
                    dim=model.record.dim,
                    dtype=dtype,
                    sentences=model.sentences.get(group),
                    progress=progress,
                )
        return replace(self.base, arrays=arrays, models=[model.record for model in self.models])

    def _vectors(self, model: ModelCopy, group: str, dtype: str, layer: int, start: int, stop: int) -> np.ndarray:
        """Collect rows as they are stored, since a round trip through float32 would take longer than the copy."""
        out, lacking = np.empty((stop - start, model.record.dim), dtype), np.ones(stop - start, bool)
        for store, word_rows in model.sources:
            record, arrays = store.model(model.record.name), store.arrays
            if layer not in record.layers:
                continue
            if group == model.record.word:
                places = {record.word: word_rows[start:stop]}
            else:
                wanted = model.sentences[group][start:stop]
                places = {each: positions(arrays.kept(f"{each}/sentence"), wanted) for each in record.sentence}
            if arrays.remote and self.downloads:
                arrays = _Downloading(arrays, self.downloads)
            for each, rows in places.items():
                taken = np.flatnonzero(lacking & (rows >= 0))
                taken = taken[np.argsort(rows[taken])]
                part = out if np.array_equal(taken, np.arange(len(out))) else np.empty_like(out[: len(taken)])
                arrays.gather(each, record.layers.index(layer), rows[taken], part)
                if part is not out:
                    out[taken] = part
                lacking[taken] = False
        assert not lacking.any(), "whoever describes a copy checks that its sources cover it"
        return out


class _Downloading(Arrays):
    """Keeps each run of chunks on disk, under the name of its checksums, so that a repeated copy need not fetch it."""

    def __init__(self, arrays: Arrays, folder: Path) -> None:
        super().__init__(arrays.tree, remote=True)
        self._kept, self._folder = arrays._kept, folder

    def within_shard(self, group: str, position: int, first: int, stop: int) -> Iterator[np.ndarray]:
        spec = self.tree.manifest.arrays[f"{group}/vectors"]
        expected = self.kept(f"{group}/checksums")[position, first:stop]
        path = self._folder / f"{checksum(expected):016x}"
        with suppress(FileNotFoundError, ValueError):  # a kill may have cut it short
            rows = np.fromfile(path, numpy_dtype(spec)).reshape(-1, spec.shape[2])
            chunks = np.split(rows, range(CHUNK_ROWS, len(rows), CHUNK_ROWS))
            if list(map(checksum, chunks)) == expected.tolist():
                return iter(chunks)
        chunks = list(super().within_shard(group, position, first, stop))
        self._folder.mkdir(exist_ok=True)
        with path.open("wb") as file:
            file.writelines(chunk.tobytes() for chunk in chunks)
        return iter(chunks)


def positions(ascending: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return where each wanted value is among ascending ones, or -1 if it is not."""
    found = np.minimum(np.searchsorted(ascending, wanted), len(ascending) - 1)
    return np.where(ascending[found] == wanted, found, -1)


def with_tables_of(store: Store, models: Sequence[ModelCopy]) -> Contents:
    """Return contents that have all the tables of `store`, and `models`."""
    manifest = store.manifest
    paths = [path for columns in manifest.tables.values() for path in columns.values()]
    columns = {path: (manifest.arrays[path].dimensions, partial(store.arrays.kept, path)) for path in paths}
    return Contents(replace(manifest, arrays={}, models=[]), dict(columns), models)


def whole_model(store: Store, name: str) -> ModelCopy:
    """Return the copy of all that `store` holds of a model."""
    record = store.model(name)
    sentences = {group: store.arrays.kept(f"{group}/sentence") for group in record.sentence}
    return ModelCopy(record, [(store, np.arange(rules.length(store.manifest, "occurrences")))], sentences)


def with_weights(contents: Contents, store: Store) -> Contents:
    """Record the sampling weights of a store from release 0.1.0, which follow from mentions that are about to go."""
    uses = contents.table("occurrences")
    if "mentions" not in contents.base.tables or not np.isnan(uses.get("weight", np.nan)).any():
        return contents
    return contents.with_table("occurrences", uses | {"weight": store.select().table["weight"].to_numpy(float)})


def require_rules(store: Store, models: Sequence[str]) -> None:
    """Refuse to copy from a store whose tables, or whose `models`, break a rule of the format."""
    manifest = replace(store.manifest, models=[store.model(name) for name in models])
    for columns in manifest.tables.values():  # in the order of the file, so that a server is asked less often
        for path in columns.values():
            store.arrays.kept(path)
    rules.enforce(rules.relation_faults(manifest, store.arrays.kept), store.name)


def is_among(strings: np.ndarray, wanted: Iterable[str]) -> np.ndarray:
    """Like `np.isin`, which compares every pair of strings."""
    return pd.Series(strings, dtype=object).isin(set(wanted)).to_numpy()
