"""The rows of any source as texts, with their kept columns and their own spans."""

import io
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from pathlib import Path

import pandas as pd

from emostore.errors import InputError
from emostore.inputs.dates import DateOrder, iso_dates
from emostore.inputs.grid import fold
from emostore.inputs.labels import UNSTORABLE, read_labels
from emostore.inputs.records import CorpusSource, Labels, Span, Text
from emostore.inputs.sources import (
    COMPRESSED,
    TABLE_FILES,
    ending,
    is_bundle,
    named_paths,
    open_bytes,
)
from emostore.inputs.spans import Marks, find_marks
from emostore.inputs.structured import parse_nested
from emostore.inputs.table import Table, decoding, no_column
from emostore.inputs.text_tables import given_texts, source_tables, table_parts
from emostore.progress import SILENT, Progress

MAX_CHARACTERS = 100_000
NO_TEXT = frozenset(("[deleted]", "[removed]", "[ Removed by Reddit ]", "[deleted by user]"))
"""What Reddit leaves in place of a text."""
TOO_LONG = (
    f"the text is longer than the limit of {MAX_CHARACTERS:,} characters. "
    "Split it into sentences or paragraphs, as `emostore extract --cut sentences` does."
)


def read_texts(
    source: CorpusSource,
    *,
    text_column: str | None = None,
    keep_columns: Sequence[str] = (),
    encoding: str = "utf-8",
    dates: DateOrder = "auto",
    spans: bool = True,
    progress: Progress = SILENT,
) -> Iterator[Text]:
    """Return a `Text` for each line, row or item of `source`, in order, empty ones too.

    One file is a table if its ending says so or a column is named, and otherwise has a text on each line. A file of
    lines, CSV or JSON Lines is streamed, after a pass that checks it: a fault on its last line should not surface
    after an hour's work.
    """
    keep_columns, paths = listed(keep_columns), named_paths(source)
    if text_column is None and not keep_columns:
        if len(paths) == 1 and _holds_lines(paths[0]):
            for _ in _lines(paths[0], encoding) if paths[0].is_file() else ():  # a pipe can be read only once
                pass
            return _lines(paths[0], encoding)
        if not (paths or isinstance(source, pd.DataFrame | Mapping)):
            return _items(source)
    column = str(text_column or "text")

    def rows(tables: Iterable[Table]) -> Iterator[Text]:
        for table in tables:
            with table.checked():
                cells = text_cells(table, table.position(column, "--text-column"))
                marks = find_marks(table, cells, None, keep_columns) if spans else None
                labels = read_labels(marks.table, "label", (), taken=None) if marks else [()] * len(table)
                texts = table_texts(table, cells, keep_columns, marks, labels, repeat(""))
                fault_long_texts(table, texts)
            yield from texts

    if len(paths) == 1 and _can_stream(paths[0]):
        parts = partial(table_parts, paths[0], column, encoding)
        # A corpus with spans is small, and a part of it might have none.
        if next(rows(parts())).spans is None:
            iso = date_spellings(rows(parts()), dates)
            return (with_iso_dates(text, iso) for text in rows(parts()))
    texts = list(rows(source_tables(source, column, encoding, progress)))
    iso = date_spellings(texts, dates)
    return (with_iso_dates(text, iso) for text in texts)


def listed(names: Sequence[str]) -> Sequence[str]:
    """Return names that may have been given as `a,b`."""
    return names.split(",") if isinstance(names, str) and names else names


def _holds_lines(path: Path) -> bool:
    return not (is_bundle(path) or _is_dump(path) or ending(path.name) in TABLE_FILES)


def _can_stream(path: Path) -> bool:
    return path.is_file() and (_is_dump(path) or ending(path.name) in (".csv", ".tsv", ".jsonl", ".ndjson"))


def _is_dump(path: Path) -> bool:
    return path.suffix.lower() in COMPRESSED and not ending(path.name)


def _lines(path: Path, encoding: str) -> Iterator[Text]:
    with open_bytes(path) as data, decoding(path.name, encoding):
        file = io.TextIOWrapper(data, encoding)
        for number, line in enumerate(iter(partial(file.readline, MAX_CHARACTERS + 2), ""), 1):
            text = line.removesuffix("\n").removeprefix("\ufeff")
            if "\0" in text:
                raise UnicodeError
            if len(text) > MAX_CHARACTERS:
                raise InputError(f"{path.name}, line {number}: {TOO_LONG}")
            yield Text(text, {})


def _items(items: CorpusSource) -> Iterator[Text]:
    for number, text in enumerate(given_texts(items)):
        if (found := UNSTORABLE.search(text)) or len(text) > MAX_CHARACTERS:
            raise InputError(f"Text {number}: {_unstorable(found[0]) if found else TOO_LONG}")
        yield Text(text, {})


def text_cells(table: Table, position: int) -> list[str]:
    """Return a column of texts. One that a store cannot hold is a fault."""
    texts = table.column(position)
    if any(texts) and all(isinstance(parse_nested(text), list | dict) for text in texts if text):
        table.fault(0, "the text is a list or an object. Give whole sentences, in the column of --text-column.")
    return _storable(table, texts)


def fault_long_texts(table: Table, rows: Sequence[Text]) -> None:
    """Record a fault for each text past `MAX_CHARACTERS`."""
    for row, text in enumerate(rows):
        if len(text.text) > MAX_CHARACTERS:
            table.fault(row, TOO_LONG)


def table_texts(
    table: Table,
    texts: list[str],
    keep_columns: Sequence[str],
    marks: Marks | None,
    labels: Sequence[Labels],
    splits: Iterable[str],
) -> list[Text]:
    """Return a table's rows. `labels` has an entry for each row of `marks` or, if there are none, of the table."""
    listed_spans = marks.table if marks and marks.list_column is not None else None
    fields = [name for name in keep_columns if listed_spans and listed_spans.find(name) is not None]
    fields = [name for name in fields if marks and table.find(name) in (None, marks.list_column)]
    columns = _kept(table, [name for name in keep_columns if name not in fields])
    if marks is None:
        return list(map(Text, texts, columns, repeat(None), labels, splits))
    spans: list[dict[tuple[int, int], Span]] = [{} for _ in texts]
    own: list[Labels] = [()] * len(texts)
    about = _kept(marks.table, fields) if listed_spans else map(dict, columns)
    for row, offsets, each, kept in zip(marks.owners, marks.offsets, labels, about, strict=True):
        if offsets:
            earlier = spans[row].get(offsets, Span(*offsets, (), kept))  # tools list a span once for each label
            spans[row][offsets] = earlier._replace(labels=tuple(sorted({*earlier.labels, *each})))
        else:
            own[row] = each
    return list(map(Text, texts, columns, (tuple(each.values()) for each in spans), own, splits))


def _kept(table: Table, names: Sequence[str]) -> list[dict[str, str]]:
    """Return each row's kept cells, named as the user wrote. `file` and `folder` say where a row is from."""
    cells: dict[str, list[str]] = {}
    positions = set()
    for name in map(str.strip, names):
        if not name:
            raise no_column(table.name, name, table.header, "--keep-columns")
        if fold(name) in ("file", "folder") and table.find(name) is None:
            files = table.column("file") if table.unit == "file" else [table.name] * len(table)
            cells[name] = _storable(table, [each if fold(name) == "file" else os.path.dirname(each) for each in files])
        elif (position := table.position(name, "--keep-columns")) not in positions:
            positions.add(position)
            cells[name] = _storable(table, table.column(position, optional=True))
    rows = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    return rows or [{} for _ in table.rows]


def date_spellings(texts: Iterable[Text], order: DateOrder) -> dict[tuple[str, str], str]:
    """Map a kept column's name and a date in it to ISO. All rows count, since a few may not show which is the day."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for text in texts:
        for columns in text.all_columns():
            for name, cell in columns.items():
                values[name][cell] = None
    spellings = ((name, zip(cells, iso_dates(list(cells), name, order), strict=True)) for name, cells in values.items())
    return {(name, cell): date for name, pairs in spellings for cell, date in pairs if date != cell}


def with_iso_dates(text: Text, spellings: Mapping[tuple[str, str], str]) -> Text:
    """Rewrite the dates among a row's kept cells, and return the row."""
    for columns in text.all_columns() if spellings else ():
        columns.update({name: spellings.get((name, cell), cell) for name, cell in columns.items()})
    return text


def _storable(table: Table, cells: list[str]) -> list[str]:
    found = filter(None, map(UNSTORABLE.search, set(cells)))
    table.fault_cells(cells, {each.string: _unstorable(each[0]) for each in found})
    return cells


def _unstorable(character: str) -> str:
    what = "a NUL character" if character == "\0" else f"half of a character (U+{ord(character):04X})"
    return f"it holds {what}, which cannot be stored. Remove it, or check --encoding."
