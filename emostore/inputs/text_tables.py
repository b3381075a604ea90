"""A corpus as tables with a column of texts, whether it is files, folders, documents, a DataFrame or a list."""

import hashlib
import io
import json
import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from emostore.errors import InputError
from emostore.inputs import exports, goemotions, semeval
from emostore.inputs.delimited import holds_table
from emostore.inputs.documents import is_wrapped
from emostore.inputs.grid import HEAD_ROWS, MAX_ROWS, Grid, NoTableError, Row, TableSpec, fold, folded, too_many_rows
from emostore.inputs.labels import names_emotions
from emostore.inputs.records import CorpusSource
from emostore.inputs.sources import (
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
from emostore.inputs.structured import read_frame
from emostore.inputs.table import Table, decode, decoding, is_json, lines_of, no_column, read_table, to_table
from emostore.progress import Progress

_PART_CHARACTERS = 2**23
_MOST_LINES_IN_A_CELL = 100_000
_USUAL_NAMES = {"text", "sentence", "tweet", "comment", "body", "label", "labels", "emotion", "id"}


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
        texts = () if are_rows else list(given_texts(items))
        source = pd.DataFrame(items if are_rows else {text_column: texts}, dtype=object)
    table = to_table(name, "", read_frame(name, source))
    texts = table.column(table.position(text_column, "--text-column"))
    return replace(table, checksum=_checksum(texts))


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


def _checksum(parts: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(f"{part}\0".encode("utf-8", "surrogatepass"))
    return digest.hexdigest()


def _spec(text_column: str, beside: Mapping[str, FilePath]) -> TableSpec:
    return TableSpec(partial(_is_header, fold(text_column)), goemotions.row_test(beside))


def _is_header(text_column: str, cells: Row) -> bool:
    return (text_column in cells and not goemotions.is_row(cells)) or semeval.is_header(cells)


def _is_labelled_text(cells: Row) -> bool:
    return len(cells) == 2 and any(map(names_emotions, cells))


_HEADERLESS = TableSpec(is_row=_is_labelled_text, headerless=True)


def _is_prose(file: File, text_column: str, encoding: str, spec: TableSpec, is_collection: bool) -> bool:
    """Whether a file is plain text. In a folder, where a document may well hold tabs, a table must show its labels."""
    is_text_file = ending(file.name) in ("", *TEXT_FILES) and not file.data.startswith((b"PK\x03", b"PAR1"))
    if not is_text_file or fold(text_column) != "text":
        return False
    with lines_of(file, encoding) as open_lines:
        if is_json(file.name, open_lines().read(2000)):
            return False
        lines = [line for line in islice(open_lines(), HEAD_ROWS) if line.strip()]
    return not holds_table(lines, replace(spec, is_row=_is_labelled_text), surely=is_collection)


def _table_in_file(file: File, text_column: str, encoding: str, spec: TableSpec) -> Table:
    if re.fullmatch(r"\d\d?", text_column.strip()):
        return _by_position(read_table(file, encoding, _HEADERLESS))
    try:
        table = read_table(file, encoding, spec)
        return table if table.header else goemotions.with_header(table)
    except NoTableError as error:
        if not error.seen:
            raise
        missing = no_column(file.name, text_column, error.seen, "--text-column")
        if fold(text_column) != "text" or not any(map(names_emotions, error.seen)):
            raise missing from None
    # Two columns need no header if one of them names emotions, from its first row on.
    table = read_table(file, encoding, _HEADERLESS)
    for at in range(2) if table.width == 2 else ():
        labels, texts = (table.column(each, optional=True)[:HEAD_ROWS] for each in (at, 1 - at))
        if (
            names_emotions(labels[0])
            and 2 * sum(map(names_emotions, labels)) > len(labels)
            and not all(map(names_emotions, texts))
        ):
            return replace(table, header=("text", "label") if at else ("label", "text"))
    raise missing


def _by_position(table: Table) -> Table:
    """Name the columns 1, 2 and so on, unless the first row has the usual names or pandas' 0, 1, 2."""
    first = folded(table.rows[0])
    if table.header:
        return table
    if len(table) > 1 and (not _USUAL_NAMES.isdisjoint(first) or (len(first) > 1 and all(map(str.isdecimal, first)))):
        return replace(table.without_first(1), header=first)
    return replace(table, header=tuple(str(at + 1) for at in range(table.width)))


def _documents_table(
    name: str, documents: dict[str, tuple[str, str]], is_collection: bool, progress: Progress
) -> Table:
    """Return text files as a table. Each is a document, but a lone file that is not wrapped prose has a text a line."""
    (first, (text, checksum)), *_ = documents.items()
    if not is_collection and not is_wrapped(text):
        lines = enumerate(io.StringIO(text, newline=None), 1)
        numbered = list(islice(((at, line.rstrip("\n")) for at, line in lines if line.strip()), MAX_ROWS + 1))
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


def table_parts(path: Path, text_column: str, encoding: str) -> Iterator[Table]:
    """Read a large table in parts. Each is read as a file of its own, below the first part's header and first row."""
    spec = _spec(text_column, files_in(path.parent, 0))
    top: list[str] = []
    passed = 0
    for lines in _whole_rows(path, encoding):
        part = File(path.name, "".join(top + lines).encode(), "")
        table = exports.plain_table(_table_in_file(part, text_column, "utf-8", spec))
        own, shift = table.without_first(bisect_right(table.lines, len(top))), passed - len(top)
        faults = {line + shift: fault for line, fault in own.faults.items()}
        yield replace(own, lines=[line + shift for line in own.lines], faults=faults)
        if not top:
            top = lines[: next((line - 1 for line in table.lines if line > table.lines[0]), None)]
            if is_json(
                path.name, "".join(top).lstrip("\ufeff")
            ):  # an empty row with every key, since a part may lack one
                top.append(json.dumps(dict.fromkeys(table.header)) + "\n")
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
