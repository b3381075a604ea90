"""Read texts one after another, from sources of any size, for the commands that label them."""

import io
import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from emostore.errors import InputError
from emostore.inputs.cells import UNSTORABLE, unstorable
from emostore.inputs.dates import DateOrder
from emostore.inputs.formats import decoding, is_json
from emostore.inputs.labels import read_labels
from emostore.inputs.records import CorpusSource, Labels, Text
from emostore.inputs.rows import MAX_CHARACTERS, TOO_LONG, Rows, date_spellings, table_rows, text_cells
from emostore.inputs.sources import COMPRESSED, TABLE_FILES, File, ending, files_in, is_bundle, named_paths, open_bytes
from emostore.inputs.spans import find_marks
from emostore.inputs.table import Table
from emostore.inputs.text_tables import corpus_spec, file_table, given_texts, source_tables
from emostore.progress import SILENT, Progress

NO_TEXT = frozenset(("[deleted]", "[removed]", "[ Removed by Reddit ]", "[deleted by user]"))
"""What Reddit leaves in place of a text."""
_PART_CHARACTERS = 2**23
_MOST_LINES_IN_A_CELL = 100_000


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
    file = paths[0] if len(paths) == 1 and not is_bundle(paths[0]) else None
    is_dump = file and file.suffix.lower() in COMPRESSED and not ending(file.name)
    if text_column is None and not keep_columns:
        if file and not is_dump and ending(file.name) not in TABLE_FILES:
            for _ in _lines(file, encoding) if file.is_file() else ():  # a pipe can be read only once
                pass
            return _lines(file, encoding)
        if not (paths or isinstance(source, pd.DataFrame | Mapping)):
            return _items(source)
    column = str(text_column or "text")

    def read(table: Table) -> Rows:
        with table.checked():
            texts = text_cells(table, table.position(column, "--text-column"))
            table.fault_cells(texts, {text: TOO_LONG for text in texts if len(text) > MAX_CHARACTERS})
            marks = find_marks(table, texts, None, keep_columns) if spans else None
            labels: list[Labels] = read_labels(marks.table, "label", (), taken=None) if marks else [()] * len(table)
            return table_rows(table, texts, keep_columns, marks, labels)

    if file and file.is_file() and (is_dump or ending(file.name) in (".csv", ".tsv", ".jsonl", ".ndjson")):
        parts = partial(_table_parts, file, column, encoding)
        # A corpus with spans is small, and a part of it might have none.
        if read(next(parts())).spans[0] is None:
            return _texts(map(read, parts()), date_spellings(map(read, parts()), dates))
    whole = list(map(read, source_tables(source, column, encoding, progress)))
    return _texts(whole, date_spellings(whole, dates))


def _texts(parts: Iterable[Rows], spellings: dict[str, dict[str, str]]) -> Iterator[Text]:
    for rows in parts:
        rows.respell(spellings)
        for at, text in enumerate(rows.texts):
            yield Text(text, {name: cells[at] for name, cells in rows.kept.items()}, rows.spans[at])


def listed(names: Sequence[str]) -> Sequence[str]:
    """Return names that may have been given as `a,b`."""
    return names.split(",") if isinstance(names, str) and names else names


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
            raise InputError(f"Text {number}: {unstorable(found[0]) if found else TOO_LONG}")
        yield Text(text, {})


def _table_parts(path: Path, text_column: str, encoding: str) -> Iterator[Table]:
    """Read a large table in parts. Each is read as a file of its own, below the first part's header and first row."""
    spec = corpus_spec(text_column, files_in(path.parent, 0))
    top: list[str] = []  # the file's lines up to its second row
    passed = 0  # how many lines the earlier parts had
    for lines in _whole_rows(path, encoding):
        part = File(path.name, "".join(top + lines).encode(), "")
        table = file_table(part, text_column, "utf-8", spec)
        own, shift = table.without_first(bisect_right(table.lines, len(top))), passed - len(top)
        faults = {line + shift: fault for line, fault in own.faults.items()}
        yield replace(own, lines=[line + shift for line in own.lines], faults=faults)
        if not top:
            top = lines[: next((line - 1 for line in table.lines if line > table.lines[0]), None)]
            if is_json(path.name, "".join(top).lstrip("\ufeff")):
                top.append(json.dumps(dict.fromkeys(table.header)) + "\n")  # every key, since a part may lack one
        passed += len(lines)


def _whole_rows(path: Path, encoding: str) -> Iterator[list[str]]:
    """Yield a file's lines, a few megabytes at a time, without parting those of one quoted cell."""
    with open_bytes(path) as data, decoding(path.name, encoding):
        file = io.TextIOWrapper(data, encoding, newline="")
        text = file.read(_PART_CHARACTERS)
        while True:
            more = [file.readline(_PART_CHARACTERS)]
            quotes = 0 if text.lstrip("\ufeff \r\n").startswith("{") else text.count('"') + more[0].count('"')
            while quotes % 2 and more[-1] and len(more) < _MOST_LINES_IN_A_CELL:
                more.append(file.readline(_PART_CHARACTERS))
                quotes += more[-1].count('"')
            yield io.StringIO("".join([text, *more]).replace("\r\r\n", "\r\n"), newline="").readlines()
            if not (text := file.read(_PART_CHARACTERS)):
                return
