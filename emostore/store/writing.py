"""Put tables and vectors into any form of store, and return what the manifest must say about them."""

import json
import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

import emostore
from emostore.errors import InputError
from emostore.inputs.records import Corpus
from emostore.progress import SILENT, Progress
from emostore.selection.rule import text_ids
from emostore.selection.study import Study
from emostore.store import tables
from emostore.store.arrays import TreeWriter
from emostore.store.manifest import CHUNK_ROWS, MAX_OCCURRENCES, SHARD_ROWS, ArraySpec, Manifest, checksum, describe
from emostore.store.reader import Store


def encode_tables(
    frames: dict[str, pd.DataFrame],
) -> tuple[dict[str, dict[str, str]], dict[str, ArraySpec], dict[str, np.ndarray]]:
    """Return the manifest's `tables` and `arrays` for these tables, and the values to write at each path."""
    paths = {table: tables.column_paths(table, frame) for table, frame in frames.items()}
    specs, values = {}, {}
    for table, columns in paths.items():
        for name, path in columns.items():
            values[path] = tables.encode(frames[table][name])
            specs[path] = describe(values[path], [tables.DIMENSIONS[table]])
    return paths, specs, values


def encode_study(study: Study) -> tuple[Manifest, dict[str, np.ndarray]]:
    """Return the manifest of a store with no models yet, and the values of its arrays."""
    if len(study.occurrences) > MAX_OCCURRENCES:
        raise InputError(
            f"That is {len(study.occurrences):,} occurrences, and a store holds at most {MAX_OCCURRENCES:,}. "
            "Lower --max-count, or divide the words among several stores with --words."
        )
    sentences = study.corpus.sentences
    frames = {
        "sentences": sentences.assign(text_id=text_ids(sentences)),
        "occurrences": study.occurrences,
        "words": study.words,
    }
    if len(study.mentions):
        frames["mentions"] = study.mentions
    if study.lexicon:
        frames["lexicon"] = study.lexicon.entries
    if study.counts is not None:
        frames["counts"] = study.counts
    if study.background is not None:
        frames["background"] = study.background
    if study.reading:
        keywords = sorted((name, json.dumps(value)) for name, value in study.reading.items())
        frames["reading"] = pd.DataFrame(keywords, columns=["keyword", "value"])
    paths, specs, values = encode_tables(frames)
    manifest = Manifest(
        written_by=f"emostore {emostore.__version__}",
        selection=study.settings,
        labels=list(study.corpus.labels),
        corpus=study.corpus.origin,
        lexicon=study.lexicon.origin if study.lexicon else None,
        tables=paths,
        arrays=specs,
        scanned=study.scanned,
    )
    return manifest, values


def study_of(store: Store) -> Study:
    """Undo `encode_study`. A corpus that marks its own words comes back with the spans that are stored."""
    manifest, occurrences = store.manifest, store.occurrences.fillna({"emotion": ""})
    held = {name: store.table(name) for name in manifest.tables}
    mentions, spans = held.get("mentions", occurrences.loc[[], ["word", "sentence", "start"]]), None
    if manifest.marks_spans:
        spans = occurrences[["sentence", "start", "end", "emotion"]]
    reading = held.get("reading", pd.DataFrame()).to_numpy()
    return Study(
        Corpus(store.sentences.rename_axis(None), tuple(manifest.labels), manifest.corpus, spans),
        store.lexicon,
        store.settings,
        store.words,
        occurrences,
        mentions,
        counts=held.get("counts"),
        background=held.get("background"),
        reading={name: json.loads(value) for name, value in reading},
        scanned=manifest.scanned,
    )


def write_vectors(
    writer: TreeWriter,
    group: str,
    read: Callable[[int, int, int], np.ndarray],
    *,
    layers: Sequence[int],
    rows: int,
    dim: int,
    dtype: str,
    sentences: np.ndarray | None = None,
    progress: Progress = SILENT,
) -> dict[str, ArraySpec]:
    """Write one group of vectors, a shard at a time, and return the specs of its arrays.

    `read(layer, start, stop)` supplies rows, which must fit `dtype`. `sentences` gives the ascending sentence ids of
    a sentence view. `progress` advances by rows, once for each layer.
    """
    axis = "occurrence" if sentences is None else "sentence"
    spec = ArraySpec([len(layers), rows, dim], dtype, ["layer", axis, "dim"], None)
    checksums = np.zeros((len(layers), math.ceil(rows / CHUNK_ROWS)), np.uint64)
    for position, layer in enumerate(layers):
        for start in range(0, rows, SHARD_ROWS):
            shard = read(layer, start, min(start + SHARD_ROWS, rows)).astype(dtype, copy=False)
            for row in range(0, len(shard), CHUNK_ROWS):
                checksums[position, (start + row) // CHUNK_ROWS] = checksum(shard[row : row + CHUNK_ROWS])
            writer.write_shard(f"{group}/vectors", spec, position, start, shard)
            progress.advance(len(shard))

    beside = {"checksums": (checksums, ["layer", "chunk"]), "layer": (np.array(layers, np.int64), ["layer"])}
    if sentences is not None:
        beside["sentence"] = (np.asarray(sentences, np.int64), ["sentence"])
    specs = {f"{group}/vectors": spec}
    for name, (values, dimensions) in beside.items():
        specs[f"{group}/{name}"] = describe(values, dimensions)
        writer.write_array(f"{group}/{name}", specs[f"{group}/{name}"], values)
    return specs
