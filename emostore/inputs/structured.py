"""Tables whose cells have types (JSON, Parquet, DataFrames), turned into rows of strings."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import pandas as pd

from emostore.errors import EmostoreError, InputError
from emostore.inputs.cells import Row, cell_text, fold
from emostore.inputs.delimited import Lines
from emostore.inputs.sources import check_size
from emostore.inputs.table import MAX_ROWS, Table, check_cells, check_rows

MAX_JSON_KEYS = 1_000


def read_json(name: str, open_lines: Lines) -> Table:
    """Read one JSON object a line, or one array of objects."""
    if next(filter(None, map(str.strip, open_lines())), "").startswith("["):
        records = _parsed("".join(open_lines()))
        if isinstance(records, Exception):
            raise InputError(f"{name}, line {getattr(records, 'lineno', 1)}: {_invalid(records)}")
        return read_records(name, enumerate(records, 1), "record")
    check_rows(name, sum(1 for _ in islice(_json_lines(open_lines), MAX_ROWS + 1)))  # far quicker than parsing them
    return read_records(name, ((number, _parsed(line)) for number, line in _json_lines(open_lines)), "line")


def read_records(name: str, records: Iterable[tuple[int, Any]], unit: str) -> Table:
    """Read numbered objects as rows. A key that an object lacks is an empty cell."""
    header: dict[str, str] = {}  # from each folded key to its first spelling
    rows: list[Row] = []
    lines: list[int] = []
    faults: dict[int, str] = {}
    key_of = cache(fold)
    for line, record in records:
        if not isinstance(record, dict):
            expected = 'expected an object, such as {"text": "...", "label": "joy"}.'
            faults[line] = _invalid(record) if isinstance(record, Exception) else expected
            continue
        cells = {key_of(key): cell_text(value) for key, value in record.items()}
        if len(cells) < len(record):
            faults[line] = "two keys differ only in case or spaces. Rename one."
            continue
        if not cells.keys() <= header.keys():
            header |= {fold(key): key.strip() for key in record if fold(key) not in header}
            if len(header) > MAX_JSON_KEYS:
                raise InputError(f"{name} has more than {MAX_JSON_KEYS:,} keys. Give one object for each row.")
        if any(cells.values()):
            rows.append(tuple([cells.get(key, "") for key in header]))
            lines.append(line)
        check_rows(name, len(rows))
        check_cells(name, len(rows) * len(header))
    padded = [row + ("",) * (len(header) - len(row)) for row in rows]
    return Table(name, tuple(header.values()), padded, lines, unit, faults)


def _json_lines(open_lines: Lines) -> Iterator[tuple[int, str]]:
    for number, written in enumerate(open_lines(), 1):
        line = written.strip().lstrip("\ufeff")
        if line and not line.startswith(("//", "```")):
            yield number, line


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        return error


def _invalid(error: Exception) -> str:
    return f"not valid JSON ({getattr(error, 'msg', 'too long or too deeply nested')}). Write one whole object a line."


def read_frame(name: str, frame: pd.DataFrame) -> Table:
    """Read a DataFrame, with its index as a column if that has a name. Rows are numbered from 0, as `iloc` does."""
    check_rows(name, len(frame))
    frame = frame.reset_index([level for level in frame.index.names if level is not None and level not in frame])
    columns = (column.tolist() for _, column in frame.items())
    return Table(name, tuple(str(each).strip() for each in frame.columns), _rows(columns), range(len(frame)), "row")


def read_parquet(name: str, data: bytes) -> Table:
    """Read a Parquet file. Class ids become their names where a Hugging Face dataset's file records them."""
    import pyarrow as pa

    try:
        table = _measured_parquet(name, pa.py_buffer(data)).read(use_threads=False)
        columns = [[value for chunk in column.chunks for value in _values(chunk)] for column in table.columns]
    except EmostoreError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is not a readable Parquet file ({brief(error)}). Save it again.") from None
    for position, field in enumerate(table.column_names):
        if names := _class_names(table.schema.metadata, field):
            columns[position] = [_named(value, names) for value in columns[position]]
    rows = _rows(columns)
    lines = [line for line, row in enumerate(rows, 1) if any(row)]
    header = tuple(field.strip() for field in table.column_names)
    return Table(name, header, [rows[line - 1] for line in lines], lines, "row")


def _rows(columns: Iterable[Sequence[object]]) -> list[Row]:
    return list(zip(*(map(cell_text, column) for column in columns), strict=True))


def _values(array: Any) -> list[Any]:
    """Return an Arrow array as a list, in which the rows of one document's spans share its text."""
    if not hasattr(array, "dictionary"):
        return array.to_pylist()
    distinct = array.dictionary.to_pylist()
    return [None if at is None else distinct[at] for at in array.indices.to_pylist()]


def _measured_parquet(name: str, data: Any) -> Any:
    """Open a file that is within the limits. Parquet stores a repeated value once, so a tiny one can hold gigabytes."""
    import pyarrow.parquet as pq

    about = pq.read_metadata(data)
    check_rows(name, about.num_rows)
    groups = map(about.row_group, range(about.num_row_groups))
    chunks = [(at, group.column(at)) for group in groups for at in range(about.num_columns)]
    check_cells(name, sum(chunk.num_values for _, chunk in chunks))
    fixed = sum(chunk.num_values * max(about.schema.column(at).length, 0) for at, chunk in chunks)
    check_size(name, max(fixed, sum(chunk.total_uncompressed_size for _, chunk in chunks)))
    # Strings that share prefixes cannot be read as a dictionary, so they are expanded a few at a time.
    prefixed = {at for at, chunk in chunks if any(each.startswith("DELTA_") for each in chunk.encodings)}
    file = pq.ParquetFile(data, read_dictionary=sorted({at for at, _ in chunks} - prefixed))
    size = 0
    for group in range(about.num_row_groups):
        for batch in file.iter_batches(64 if prefixed else MAX_ROWS, [group], use_threads=False):
            size += sum(map(_expanded_size, batch.columns))
            check_size(name, size)
    return file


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


def brief(error: BaseException) -> str:
    """Return the start of a library's message, on one line."""
    return " ".join(str(error).split())[:80] or type(error).__name__
