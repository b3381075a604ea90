"""Dotted names, such as `user.name`, for the fields inside cells that hold objects or lists.

Such a cell is JSON text, whether it came from JSON, Parquet or a DataFrame, so this works on a table of any format.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from emostore.inputs.cells import cell_text, fold, parse_nested
from emostore.inputs.formats.json_files import read_records
from emostore.inputs.table import Table

_ROWS_LOOKED_AT = 200
_LEVELS_LOOKED_AT = 6
_MOST_NAMES = 500


def unnested(table: Table, text_column: str) -> Table:
    """Return a table with a row for each text, where `text_column` is a dotted name.

    With `data.text`, each item of a list `data` becomes a row. Its fields become the columns `data.text`, `data.id` and
    so on, and it shares the other columns with the rest of its list.
    """
    while place := _place_of(table, text_column):
        column, path = place
        opened = read_records(table.name, _opened(table, column), table.unit)
        if opened.find(f"{table.header[column]}.{path[0]}") is None and not _place_of(opened, text_column):
            break  # No row has the field. The table stays as it is, for a message to list the fields that it has.
        table = replace(opened, faults=table.faults | opened.faults, offset=table.offset)
    return table


def with_fields(table: Table, names: Iterable[str]) -> Table:
    """Return the table with a column for each of the dotted `names` that some row has. A list gives a list."""
    parsed = cache(lambda column: list(map(cache(parse_nested), table.column(column, optional=True))))
    columns = {}
    for name in names:
        if place := _place_of(table, name):
            found = [list(_values(cell, place[1])) for cell in parsed(place[0])]
            if any(found):
                columns[name] = [cell_text(each if len(each) > 1 else each[0]) if each else "" for each in found]
    return table.with_columns(columns)


def field_names(table: Table, *, in_lists: bool = True) -> list[str]:
    """Return the names of a table's columns, with the dotted names of their fields in place of those that nest."""
    names: dict[str, None] = {}
    for at, column in enumerate(table.header):
        cells = dict.fromkeys(row[at] for row in table.rows[:_ROWS_LOOKED_AT] if at < len(row) and row[at])
        for cell in cells or [""]:
            names |= dict.fromkeys(_leaves(column, parse_nested(cell), _LEVELS_LOOKED_AT, in_lists))
    return list(names)[: len(table.header) + _MOST_NAMES]


def _place_of(table: Table, name: str) -> tuple[int, list[str]] | None:
    """Return the column that a dotted name leads into and the keys inside it, unless the name is a column itself."""
    keys = name.strip().split(".")
    if len(keys) > 1 and table.find(name) is None:
        for length in reversed(range(1, len(keys))):
            if (column := table.find(".".join(keys[:length]))) is not None:
                return column, keys[length:]
    return None


def _opened(table: Table, column: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield a record for each object in a column's cells, with the other cells of its row."""
    prefix = table.header[column]
    for line, row, cell in zip(table.lines, table.rows, table.column(column, optional=True), strict=True):
        others = {name: each for name, each in zip(table.header, row, strict=False) if name != prefix}
        content = parse_nested(cell)
        for item in _objects(content) if isinstance(content, list | dict) else [{}]:
            yield line, others | {f"{prefix}.{key}": value for key, value in item.items()}


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _objects(item)


def _values(value: Any, keys: Sequence[str]) -> Iterator[Any]:
    """Yield what `keys` lead to, in any case, and through every item of a list."""
    if not keys:
        yield value
        return
    for item in _objects(value):
        key = keys[0] if keys[0] in item else next((each for each in item if fold(str(each)) == fold(keys[0])), None)
        if key is not None:
            yield from _values(item[key], keys[1:])


def _leaves(name: str, value: Any, levels: int, in_lists: bool) -> Iterator[str]:
    if isinstance(value, list) and not in_lists:
        return
    if isinstance(value, list) and (objects := list(_objects(value[:_ROWS_LOOKED_AT]))):
        for item in objects:
            yield from _leaves(name, item, levels, in_lists)
    elif isinstance(value, dict):
        for key in value if levels else ():
            yield from _leaves(f"{name}.{key}", value[key], levels - 1, in_lists)
    else:
        yield name
