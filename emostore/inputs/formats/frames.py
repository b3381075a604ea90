"""Data that is in memory already: DataFrames, and lists of texts or of rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from emostore.errors import InputError
from emostore.inputs.cells import Row, cell_text
from emostore.inputs.table import MAX_ROWS, Table, check_rows


def table_in_memory(source: Any, text_column: str) -> Table:
    """Read a DataFrame, a dict of columns, a list of dicts or a list of texts."""
    if isinstance(source, pd.DataFrame | Mapping):
        return frame_table("The DataFrame", pd.DataFrame(source))
    items = list(islice(_iterated(source), MAX_ROWS + 1))
    are_rows = bool(items) and all(isinstance(item, Mapping) for item in items)
    frame = pd.DataFrame(items if are_rows else {text_column: list(given_texts(items))}, dtype=object)
    return frame_table("The list of texts", frame)


def frame_table(name: str, frame: pd.DataFrame, first_row: int = 0) -> Table:
    """Read a DataFrame, with its index as a column if that has a name. Rows are numbered from 0, as `iloc` does."""
    check_rows(name, len(frame))
    frame = frame.reset_index([level for level in frame.index.names if level is not None and level not in frame])
    rows = rows_of(column.tolist() for _, column in frame.items())
    header = tuple(str(each).strip() for each in frame.columns)
    return Table(name, header, rows, range(first_row, first_row + len(rows)), "row")


def rows_of(columns: Iterable[Sequence[object]]) -> list[Row]:
    """Return columns of typed cells as rows of strings."""
    return list(zip(*(map(cell_text, column) for column in columns), strict=True))


def given_texts(items: Any) -> Iterator[str]:
    """Yield the strings of a list or another iterable, with a missing value as an empty one."""
    for number, item in enumerate(_iterated(items)):
        if not (isinstance(item, str) or (pd.api.types.is_scalar(item) and pd.isna(item))):
            raise InputError(f"Text {number} is of the type {type(item).__name__}. Give strings, or a DataFrame.")
        yield str(item) if isinstance(item, str) else ""


def _iterated(items: Any) -> Iterator[Any]:
    if not isinstance(items, Iterable) or isinstance(items, bytes):
        raise InputError(f"Give texts as a file, a DataFrame or a list of strings, not as {type(items).__name__}.")
    return iter(items)
