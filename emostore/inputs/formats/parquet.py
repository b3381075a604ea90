"""Parquet files, which pyarrow reads."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from emostore.errors import EmostoreError, InputError
from emostore.inputs.cells import brief
from emostore.inputs.formats.frames import rows_of
from emostore.inputs.formats.grid import TableSpec
from emostore.inputs.sources import File, check_size
from emostore.inputs.table import Table, check_cells, check_rows

_BATCH_ROWS = 16_384


def read(file: File, spec: TableSpec) -> Iterator[Table]:
    """Read a Parquet file. Class ids become their names where a Hugging Face dataset's file records them."""
    import pyarrow as pa

    try:
        is_on_disk = isinstance(file.path, Path) and file.path.is_file() and not file.is_compressed
        yield from _batches(file, file.path if is_on_disk else pa.py_buffer(file.read()), spec.streamed)
    except EmostoreError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{file.name} is not a readable Parquet file ({brief(error)}). Save it again.") from None


def _batches(file: File, source: Any, streamed: bool) -> Iterator[Table]:
    """Parquet stores a repeated value once, so a tiny file can hold gigabytes. Its size is checked as it is read."""
    import pyarrow.parquet as pq

    about = pq.read_metadata(source)
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    for held in [[group] for group in groups] if streamed else [groups]:
        _check_stated_size(file.name, about, held, streamed)
    # Strings that share prefixes cannot be read as a dictionary, so they are expanded a few at a time.
    columns = range(about.num_columns)
    prefixed = {at for group in groups for at in columns if "DELTA_" in " ".join(group.column(at).encodings)}
    with pq.ParquetFile(source, read_dictionary=sorted(set(columns) - prefixed)) as parquet:
        names = parquet.schema_arrow.names
        header = tuple(name.strip() for name in names)
        classes = [_class_names(parquet.schema_arrow.metadata, name) for name in names]
        passed = size = 0
        yield Table(file.name, header, [], [], "row")
        for group in range(len(groups)):
            for batch in parquet.iter_batches(64 if prefixed else _BATCH_ROWS, [group], use_threads=False):
                size = sum(map(_expanded_size, batch.columns)) + (0 if streamed else size)
                check_size(file.name, size)
                rows = rows_of(map(_values, batch.columns, classes))
                filled = [at for at, row in enumerate(rows) if any(row)]
                lines = [passed + at + 1 for at in filled]
                passed += len(rows)
                file.position = file.saved_size * passed // max(about.num_rows, 1)
                yield Table(file.name, header, [rows[at] for at in filled], lines, "row")


def _check_stated_size(name: str, about: Any, groups: list[Any], streamed: bool) -> None:
    """Refuse row groups that are to be in memory together, if the file's own counts are past a limit."""
    chunks = [(at, group.column(at)) for group in groups for at in range(about.num_columns)]
    if not streamed:
        check_rows(name, about.num_rows)
    check_cells(name, sum(chunk.num_values for _, chunk in chunks))
    fixed = sum(chunk.num_values * max(about.schema.column(at).length, 0) for at, chunk in chunks)
    check_size(name, max(fixed, sum(chunk.total_uncompressed_size for _, chunk in chunks)))


def _values(array: Any, class_names: dict[int, str | None]) -> list[Any]:
    """Return an Arrow array as a list, in which the rows of one document's spans share its text."""
    if hasattr(array, "dictionary"):
        used = array.indices.unique().drop_null()
        distinct = dict(zip(used.to_pylist(), array.dictionary.take(used).to_pylist(), strict=True))
        values = list(map(distinct.get, array.indices.to_pylist()))
    else:
        values = array.to_pylist()
    return [_named(value, class_names) for value in values] if class_names else values


def _expanded_size(array: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_expanded_size, array.flatten()))
    return _expanded_size(array.values) if pa.types.is_nested(array.type) else array.nbytes


def _class_names(metadata: dict[bytes, bytes] | None, column: str) -> dict[int, str | None]:
    try:
        feature = json.loads((metadata or {})[b"huggingface"])["info"]["features"][column]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        return {-1: None} | dict(enumerate(feature["names"]))
    except (LookupError, TypeError, ValueError, AttributeError):
        return {}


def _named(value: object, names: dict[int, str | None]) -> object:
    if isinstance(value, list):
        return [_named(each, names) for each in value]
    return names.get(value, value) if isinstance(value, int) else value
