"""The texts of any source, with their kept columns and own spans: files, folders, DataFrames and lists."""

import hashlib
import io
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import pandas as pd

from emostore.errors import InputError
from emostore.inputs import exports, goemotions, semeval
from emostore.inputs.dates import DateOrder, iso_dates
from emostore.inputs.delimited import holds_table
from emostore.inputs.documents import is_wrapped
from emostore.inputs.grid import HEAD_ROWS, MAX_ROWS, Grid, NoTableError, Row, TableSpec, fold, folded, too_many_rows
from emostore.inputs.labels import EMOTIONS, UNSTORABLE, names_emotions, read_labels
from emostore.inputs.records import CorpusSource, Labels, Span, Text
from emostore.inputs.sources import (
    COMPRESSED,
    TABLE_FILES,
    TEXT_FILES,
    File,
    FilePath,
    check_size,
    data_files,
    ending,
    files_in,
    is_bundle,
    named_paths,
    open_bytes,
    read_file,
    saved_size,
)
from emostore.inputs.spans import Marks, find_marks
from emostore.inputs.structured import parse_nested, read_frame
from emostore.inputs.table import Table, decode, decoding, is_json, lines_of, no_column, read_table, to_table
from emostore.progress import SILENT, Progress

MAX_CHARACTERS = 100_000
NO_TEXT = frozenset(("[deleted]", "[removed]", "[ Removed by Reddit ]", "[deleted by user]"))
"""What Reddit leaves in place of a text."""
TOO_LONG = (
    f"the text is longer than the limit of {MAX_CHARACTERS:,} characters. "
    "Split it into sentences or paragraphs, as `emostore extract --cut sentences` does."
)

_PART_CHARACTERS = 2**23
_USUAL_NAMES = {"text", "sentence", "tweet", "comment", "body", "content", "label", "labels", "emotion", "id"}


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
            return _items(source)  # type: ignore[arg-type]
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
        parts = partial(_parts, paths[0], column, encoding)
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
    is_dump = path.suffix.lower() in COMPRESSED and not ending(path.name)
    return not (is_bundle(path) or is_dump or ending(path.name) in TABLE_FILES)


def _can_stream(path: Path) -> bool:
    is_dump = path.suffix.lower() in COMPRESSED and not ending(path.name)
    return path.is_file() and (is_dump or ending(path.name) in (".csv", ".tsv", ".jsonl", ".ndjson"))


def _parts(path: Path, text_column: str, encoding: str) -> Iterator[Table]:
    """Read a table in parts. Each is read as a file of its own, below the first part's header and first row."""
    spec = _spec(text_column, files_in(path.parent, 0))
    top: list[str] = []
    passed = 0
    for lines in _whole_rows(path, encoding):
        part = File(path.name, "".join(top + lines).encode(), "")
        table = exports.plain_table(_table_in_file(part, text_column, "utf-8", spec)).without_first(1 if top else 0)
        shift = passed - len(top)
        faults = {line + shift: fault for line, fault in table.faults.items()}
        yield replace(table, lines=[line + shift for line in table.lines], faults=faults)
        if not top and is_json(path.name, "".join(lines[:100]).lstrip("\ufeff")):
            top = [json.dumps(dict.fromkeys(table.header, "-")) + "\n"]
        elif not top:
            top = lines[: table.lines[1] - 1] if len(table) > 1 else lines
        passed += len(lines)


def _whole_rows(path: Path, encoding: str) -> Iterator[list[str]]:
    """Yield a file's lines, a few megabytes at a time, without parting those of one quoted cell."""
    with open_bytes(path) as data, decoding(path.name, encoding):
        file = io.TextIOWrapper(data, encoding, newline="")
        text = file.read(_PART_CHARACTERS)
        while True:
            more = [file.readline(_PART_CHARACTERS)]
            quotes = 0 if text.lstrip("\ufeff \r\n").startswith("{") else text.count('"') + more[0].count('"')
            while quotes % 2 and more[-1] and len(more) < MAX_CHARACTERS:
                more.append(file.readline(_PART_CHARACTERS))
                quotes += more[-1].count('"')
            yield io.StringIO("".join([text, *more]).replace("\r\r\n", "\r\n"), newline="").readlines()
            if not (text := file.read(_PART_CHARACTERS)):
                return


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


def _items(items: Iterable[Any]) -> Iterator[Text]:
    for number, item in enumerate(_iterated(items)):
        text = _item_text(item, number)
        if (found := UNSTORABLE.search(text)) or len(text) > MAX_CHARACTERS:
            raise InputError(f"Text {number}: {_unstorable(found[0]) if found else TOO_LONG}")
        yield Text(text, {})


def _iterated(items: Any) -> Iterator[Any]:
    if not isinstance(items, Iterable) or isinstance(items, bytes):
        raise InputError(f"Give texts as a file, a DataFrame or a list of strings, not as {type(items).__name__}.")
    return iter(items)


def _item_text(item: Any, number: int) -> str:
    if not (isinstance(item, str) or (pd.api.types.is_scalar(item) and pd.isna(item))):
        raise InputError(f"Text {number} is of the type {type(item).__name__}. Give strings, or a DataFrame.")
    return str(item) if isinstance(item, str) else ""


def source_tables(source: CorpusSource, text_column: str, encoding: str, progress: Progress) -> list[Table]:
    """Read a source as tables: one for each table file, or one for all its documents, whose `unit` is `file`."""
    if not (paths := named_paths(source)):
        return [exports.plain_table(_table_in_memory(source, text_column))]
    files: dict[str, FilePath] = {}
    top = Path(os.path.commonpath([os.path.abspath(path.parent) for path in paths]))
    for path in paths:
        name = Path(os.path.abspath(path)).relative_to(top).as_posix()
        inside = data_files(path, progress.note) if is_bundle(path) else {"": path}
        files |= {each if each and len(paths) == 1 else f"{name}/{each}".rstrip("/"): inside[each] for each in inside}
    name = paths[0].resolve().name if len(paths) == 1 else top.name
    if not files:
        raise InputError(f"{name} holds no tables and no text files.")
    check_size(name, sum(map(saved_size, files.values())))
    is_collection = len(files) > 1 or is_bundle(paths[0])
    spec = _spec(text_column, {} if is_bundle(paths[0]) else files_in(paths[0].parent, 0))
    tables, documents, size, rows = [], {}, 0, 0
    for file in (read_file(path, each) for each, path in files.items()):
        check_size(name, size := size + len(file.data))
        if _is_prose(file, text_column, encoding, spec, is_collection):
            documents[file.name] = decode(file, encoding), file.checksum
        else:
            tables.append(exports.plain_table(_table_in_file(file, text_column, encoding, spec)))
            if (rows := rows + len(tables[-1])) > MAX_ROWS:
                raise too_many_rows(name)
    if tables and documents:
        raise InputError(
            f"{name} holds both tables, such as {tables[0].name}, and plain text, such as {next(iter(documents))}. "
            f"Give one kind, with a pattern such as '{name}/*{Path(tables[0].name).suffix}'."
        )
    return tables or [_documents_table(name, documents, is_collection, progress)]


def _table_in_memory(source: Any, text_column: str) -> Table:
    name = "The DataFrame"
    if isinstance(source, Mapping):
        source = pd.DataFrame(source)
    elif not isinstance(source, pd.DataFrame):
        name, items = "The list of texts", list(islice(_iterated(source), MAX_ROWS + 1))
        are_rows = bool(items) and all(isinstance(item, Mapping) for item in items)
        texts = () if are_rows else [_item_text(item, number) for number, item in enumerate(items)]
        source = pd.DataFrame(items if are_rows else {text_column: texts}, dtype=object)
    table = to_table(name, "", read_frame(name, source))
    texts = table.column(table.position(text_column, "--text-column"))
    return replace(table, checksum=_checksum(texts))


def _checksum(parts: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(f"{part}\0".encode("utf-8", "surrogatepass"))
    return digest.hexdigest()


def _spec(text_column: str, beside: Mapping[str, FilePath]) -> TableSpec:
    return TableSpec(partial(_is_header, fold(text_column)), goemotions.row_test(beside))


def _is_header(text_column: str, cells: Row) -> bool:
    if text_column.isdecimal():  # by position: a header only where the first row looks like one
        return not _USUAL_NAMES.isdisjoint(cells) or (len(cells) > 1 and all(map(str.isdecimal, cells)))
    return (text_column in cells and not goemotions.is_row(cells)) or semeval.is_header(cells)


def _is_labelled_text(cells: Row) -> bool:
    return len(cells) == 2 and any(map(names_emotions, cells))


def _is_prose(file: File, text_column: str, encoding: str, spec: TableSpec, is_collection: bool) -> bool:
    """Whether a file is plain text. In a folder, where a document may well hold tabs, a table must show its labels."""
    if (
        ending(file.name) not in ("", *TEXT_FILES)
        or fold(text_column) != "text"
        or file.data.startswith((b"PK", b"PAR1"))
    ):
        return False
    with lines_of(file, encoding) as open_lines:
        if is_json(file.name, open_lines().read(2000)):
            return False
        lines = [line for line in islice(open_lines(), HEAD_ROWS) if line.strip()]
    return not holds_table(lines, replace(spec, is_row=_is_labelled_text), surely=is_collection)


def _table_in_file(file: File, text_column: str, encoding: str, spec: TableSpec) -> Table:
    by_position = text_column.strip().isdecimal()
    try:
        table = read_table(file, encoding, spec)
        if not table.header and not by_position:
            return goemotions.with_header(table)
        if table.header and (not by_position or table.unit != "line" or table.lines[0] <= 2):
            return table
        seen: Row = ()
    except NoTableError as error:
        if not (seen := error.seen):
            raise
    missing = no_column(file.name, text_column, seen, "--text-column")
    if not by_position and (fold(text_column) != "text" or not any(map(names_emotions, folded(seen)))):
        raise missing
    table = read_table(file, encoding, TableSpec(is_row=_is_labelled_text, headerless=True))
    if by_position:
        return replace(table, header=tuple(str(at + 1) for at in range(table.width)))
    # Two columns need no header if one of them names emotions, from its first row on.
    for at in range(2) if table.width == 2 else ():
        cells = table.column(at, optional=True)[:HEAD_ROWS]
        others = set(map(fold, table.column(1 - at, optional=True)[:HEAD_ROWS]))
        if names_emotions(cells[0]) and 2 * sum(map(names_emotions, cells)) > len(cells) and not others <= EMOTIONS:
            return replace(table, header=("text", "label") if at else ("label", "text"))
    raise missing


def _documents_table(
    name: str, documents: dict[str, tuple[str, str]], is_collection: bool, progress: Progress
) -> Table:
    """Return text files as a table. Each is a document, but a lone file that is not wrapped prose has a text a line."""
    (first, (text, checksum)), *_ = documents.items()
    if not is_collection and not is_wrapped(text):
        lines = io.StringIO(text, newline=None)
        numbered = list(
            islice(((at, line.rstrip("\n")) for at, line in enumerate(lines, 1) if line.strip()), MAX_ROWS + 1)
        )
        if len(numbered) > MAX_ROWS:
            raise too_many_rows(first)
        if not numbered:
            raise InputError(f"{first} is empty.")
        rows: list[Row] = [(line,) for _, line in numbered]
        return Table(first, checksum, ("text",), rows, [at for at, _ in numbered], "line", {}, 1)
    if not is_collection:
        progress.note(f"{first} is read as one document, since its lines break in the middle of sentences.")
    rows = [(text.strip().replace("\r\n", "\n"), each) for each, (text, _) in documents.items()]
    checksum = _checksum(f"{each} {checksum}" for each, (_, checksum) in documents.items())
    return to_table(name, checksum, Grid(("text", "file"), rows, list(documents), "file", {}))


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
        for row in (text, *text.spans) if text.spans else (text,):
            for name, cell in row.columns.items():
                values[name][cell] = None
    spellings = ((name, zip(cells, iso_dates(list(cells), name, order), strict=True)) for name, cells in values.items())
    return {(name, cell): date for name, pairs in spellings for cell, date in pairs if date != cell}


def with_iso_dates(text: Text, spellings: Mapping[tuple[str, str], str]) -> Text:
    """Rewrite the dates among a row's kept cells, and return the row."""
    for row in (text, *(text.spans or ())) if spellings else ():
        row.columns.update({name: spellings.get((name, cell), cell) for name, cell in row.columns.items()})
    return text


def _storable(table: Table, cells: list[str]) -> list[str]:
    for row, found in enumerate(map(UNSTORABLE.search, cells)):
        if found:
            table.fault(row, _unstorable(found[0]))
    return cells


def _unstorable(character: str) -> str:
    what = "a NUL character" if character == "\0" else f"half of a character (U+{ord(character):04X})"
    return f"it holds {what}, which cannot be stored. Remove it, or check --encoding."
