"""The draft of a new store: its tables, where each of its vectors comes from, and how to stream it into any form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from emostore.progress import Progress
from emostore.selection.study import Study
from emostore.selection.tables import COLUMNS
from emostore.store import rules, sizes
from emostore.store.arrays import Writer
from emostore.store.assembly import Assembly, stored_supply
from emostore.store.manifest import Manifest, ModelRecord
from emostore.store.reader import Store
from emostore.store.writing import Values, encode_study, with_tables


@dataclass
class ModelCopy:
    """One model. `record` is what the new manifest will say, and `sentences` has the ids of each sentence group.

    `sources` pairs each store that has some of the vectors with the new row of each of its occurrences, or -1 for none.
    """

    record: ModelRecord
    sources: list[tuple[Store, np.ndarray]]
    sentences: dict[str, np.ndarray]

    def keep_sentences(self, ids: np.ndarray) -> None:
        """Hold the vectors of just these sentences, in one group."""
        group = f"{self.record.word.rpartition('/')[0]}/sentence-0"
        self.record, self.sentences = replace(self.record, sentence=[group]), {group: ids}

    def groups(self, rows: int, downloads: Path | None) -> dict[str, Assembly]:
        """Return each group by its path, for a store of so many occurrences."""
        name, layers, dim = self.record.name, self.record.layers, self.record.dim
        words, sentences = [], []
        for store, new_rows in self.sources:
            words.append(stored_supply(store, name, store.model(name).word, new_rows, downloads))
            for group in store.model(name).sentence:
                sentences.append(stored_supply(store, name, group, store.arrays.kept(f"{group}/sentence"), downloads))
        groups = {self.record.word: Assembly(np.arange(rows), words, layers, dim)}
        return groups | {group: Assembly(ids, sentences, layers, dim, ids) for group, ids in self.sentences.items()}


class Draft:
    """A new store, which begins as a copy of some `models` of `store` and all its tables, and is then edited.

    `tables` hold their values as they are stored, and `manifest` gives the settings and origins. Vectors that come
    from a server are also kept in the folder `downloads`, if that is set. A source that breaks a rule is refused.
    """

    def __init__(self, store: Store, models: Sequence[str]) -> None:
        self._store, read = store, store.arrays.kept
        self.manifest = replace(store.manifest, models=[store.model(name) for name in models])
        sources = [(store, np.arange(store.manifest.length("occurrences")))]
        self.models = [
            ModelCopy(record, sources, {group: read(f"{group}/sentence") for group in record.sentence})
            for record in self.manifest.models
        ]
        self.tables = _frames(store.manifest, read)
        self.downloads: Path | None = None
        rules.enforce(rules.relation_faults(self.manifest, read), store.name)

    def drop(self, *tables: str) -> None:
        """Leave out these tables, if they are there."""
        self.tables = {name: table for name, table in self.tables.items() if name not in tables}

    def hold(self, study: Study, models: list[ModelCopy]) -> None:
        """Hold a study that was joined to this store's, and these models. Tables of another writer's own stay."""
        joined, values = encode_study(study)
        self.drop(*COLUMNS)
        self.tables = _frames(joined, values.__getitem__) | self.tables
        self.manifest = replace(self.manifest, selection=joined.selection, lexicon=joined.lexicon)
        self.models = models

    def keep_occurrences(self, kept: pd.DataFrame) -> None:
        """Hold these occurrences and their vectors, in this order. The index gives their rows so far."""
        self.tables["occurrences"] = kept.reset_index(drop=True)
        for model in self.models:
            model.sources = [(store, kept.index.get_indexer(rows)) for store, rows in model.sources]

    def record_weights(self) -> None:
        """Before any edit, add the sampling weights that release 0.1.0 left to be worked out from the mentions."""
        uses = self.tables["occurrences"]
        if "mentions" in self.tables and ("weight" not in uses or uses["weight"].hasnans):
            uses["weight"] = self._store.select().table["weight"].to_numpy(float)

    def is_remote(self) -> bool:
        """Tell whether any vectors come from a server."""
        return any(store.arrays.remote for model in self.models for store, _ in model.sources)

    def size(self) -> int:
        """Return the bytes that the vectors will take."""
        return sum(
            sizes.vector_bytes(group.rows, len(model.record.layers), model.record.dim, group.dtype)
            for model, _, group in self._groups()
        )

    def encoded(self) -> tuple[Manifest, Values]:
        """Return the new manifest, which lacks only the arrays of the models, and the values of its columns."""
        tables = {table: {name: frame[name].to_numpy() for name in frame} for table, frame in self.tables.items()}
        return with_tables(replace(self.manifest, models=[model.record for model in self.models]), tables)

    def identity(self) -> str:
        """Return a name that only a job which writes these very files can have."""
        digest = xxhash.xxh3_128(repr(self.encoded()[0]).encode())
        for model in self.models:
            for store, rows in model.sources:
                groups = store.model(model.record.name).groups
                digest.update(repr([store.manifest.arrays[f"{each}/checksums"] for each in groups]).encode())
                digest.update(np.concatenate([rows, *model.sentences.values()]).tobytes())
        return digest.hexdigest()

    def write(self, writer: Writer, task: str, progress: Progress) -> Manifest:
        """Write every array, one column or shard at a time, and commit and return the manifest."""
        groups = self._groups()
        progress.start(task, sum(len(model.record.layers) * group.rows for model, _, group in groups))
        manifest, values = self.encoded()
        for path, spec in manifest.arrays.items():
            writer.write_array(path, spec, values[path])
        for model, path, group in groups:
            manifest = manifest.with_model(model.record, group.write(writer, path, progress))
        writer.commit(manifest)
        return manifest

    def _groups(self) -> list[tuple[ModelCopy, str, Assembly]]:
        rows = len(self.tables["occurrences"])
        return [(model, *each) for model in self.models for each in model.groups(rows, self.downloads).items()]


def _frames(manifest: Manifest, read: Callable[[str], np.ndarray]) -> dict[str, pd.DataFrame]:
    """Return a manifest's tables with their values as they are stored. `read` gives the array at a path."""

    def as_stored(values: np.ndarray) -> pd.Series:
        return pd.Series(values, dtype=values.dtype, copy=False)  # pandas would otherwise copy strings into Arrow's

    return {
        table: pd.DataFrame({name: as_stored(read(path)) for name, path in columns.items()}, copy=False)
        for table, columns in manifest.tables.items()
    }
