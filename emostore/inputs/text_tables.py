"""A corpus as tables with a column of texts, be it files, a tool's export, documents, a DataFrame or a list."""

import hashlib
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from emostore.errors import InputError
from emostore.inputs import goemotions, semeval, sources
from emostore.inputs.cells import Row, fold, folded, parse_nested
from emostore.inputs.delimited import holds_table
from emostore.inputs.documents import is_wrapped
from emostore.inputs.formats import decode, is_json, lines_of, read_table
from emostore.inputs.grid import HEAD_ROWS, NoTableError, TableSpec
from emostore.inputs.labels import DEFAULT_COLUMNS, names_emotions
from emostore.inputs.records import CorpusSource
from emostore.inputs.structured import read_frame, read_records
from emostore.inputs.table import MAX_ROWS, Table, check_rows, no_column, tidied
from emostore.progress import Progress

_USUAL_NAMES = {"text", "sentence", "tweet", "comment", "body", "label", "labels", "emotion", "id"}


def source_tables(source: CorpusSource, text_column: str, encoding: str, progress: Progress) -> list[Table]:
    """Read a source as tables: one for each table file, or one for all its documents, whose `unit` is `file`."""
    if not (paths := sources.named_paths(source)):
        return [_plain_table(_table_in_memory(source, text_column))]
    is_bundle = sources.is_bundle(paths[0])
    if is_bundle and len(paths) == 1 and (splits := _public_splits(paths[0], encoding)):
        return splits
    name, files = _named_files(paths, progress)
    is_collection = is_bundle or len(files) > 1
    spec = corpus_spec(text_column, {} if is_bundle else sources.files_in(paths[0].parent, 0))
    tables, documents, size, rows = [], [], 0, 0
    for file in (sources.read_file(path, each) for each, path in files.items()):
        sources.check_size(name, size := size + len(file.data))
        if _is_prose(file, text_column, encoding, spec, is_collection):
            documents.append(file)
        else:
            tables.append(file_table(file, text_column, encoding, spec))
            check_rows(name, rows := rows + len(tables[-1]))
    if tables and documents:
        raise InputError(
            f"{name} holds both tables, such as {tables[0].name}, and plain text, such as {documents[0].name}. "
            f"Give one kind, with a pattern such as '{name}/*{Path(tables[0].name).suffix}'."
        )
    if tables:
        return tables
    if not is_collection:
        if not is_wrapped(text := decode(documents[0], encoding)):
            return [_lines_table(documents[0], text)]
        progress.note(f"{documents[0].name} is read as one document, since its lines break in the middle of sentences.")
    return [_documents_table(name, documents, encoding)]


def _public_splits(bundle: Path, encoding: str) -> list[Table]:
    """Return the splits of GoEmotions or SemEval, if a folder or zip holds them."""
    files = sources.files_in(bundle, sources.ARCHIVE_DEPTH)
    found = goemotions.read_splits(files, encoding), semeval.read_splits(files, encoding)
    if all(found):
        raise InputError(f"{bundle.resolve().name} holds both GoEmotions and SemEval. Give the folder of one.")
    return found[0] or found[1]


def _named_files(paths: list[Path], progress: Progress) -> tuple[str, dict[str, sources.FilePath]]:
    """Return a name for all `paths` together, and the files in them by their names below the folder that they share."""
    top = Path(os.path.commonpath([os.path.abspath(path.parent) for path in paths]))
    files: dict[str, sources.FilePath] = {}
    for path in paths:
        name = Path(os.path.abspath(path)).relative_to(top).as_posix()
        if sources.is_bundle(path):
            prefix = f"{name}/" if len(paths) > 1 else ""
            files |= {prefix + each: file for each, file in sources.data_files(path, progress.note).items()}
        else:
            files[name] = path
    name = paths[0].resolve().name if len(paths) == 1 else top.name
    if not files:
        raise InputError(f"{name} holds no tables and no text files.")
    sources.check_size(name, sum(map(sources.saved_size, files.values())))
    return name, files


def _table_in_memory(source: Any, text_column: str) -> Table:
    name = "The DataFrame"
    if isinstance(source, Mapping):
        source = pd.DataFrame(source)
    elif not isinstance(source, pd.DataFrame):
        name, items = "The list of texts", list(islice(_iterated(source), MAX_ROWS + 1))
        are_rows = bool(items) and all(isinstance(item, Mapping) for item in items)
        texts = () if are_rows else list(given_texts(items))
        source = pd.DataFrame(items if are_rows else {text_column: texts}, dtype=object)
    table = tidied(read_frame(name, source))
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


def corpus_spec(text_column: str, beside: Mapping[str, sources.FilePath]) -> TableSpec:
    """Return how to recognise the table in a file of a corpus, which has these files `beside` it."""
    return TableSpec(partial(_is_header, fold(text_column)), goemotions.row_test(beside))


def _is_header(text_column: str, cells: Row) -> bool:
    return (text_column in cells and not goemotions.is_row(cells)) or semeval.is_header(cells)


def _is_labelled_text(cells: Row) -> bool:
    return len(cells) == 2 and any(map(names_emotions, cells))


_HEADERLESS = TableSpec(is_row=_is_labelled_text, headerless=True)


def _is_prose(file: sources.File, text_column: str, encoding: str, spec: TableSpec, is_collection: bool) -> bool:
    """Whether a file is plain text. In a folder, where a document may well hold tabs, a table must show its labels."""
    is_text_file = sources.ending(file.name) in ("", *sources.TEXT_FILES)
    if not is_text_file or file.data.startswith((b"PK\x03", b"PAR1")) or fold(text_column) != "text":
        return False
    with lines_of(file, encoding) as open_lines:
        if is_json(file.name, open_lines().read(2000)):
            return False
        lines = [line for line in islice(open_lines(), HEAD_ROWS) if line.strip()]
    return not holds_table(lines, replace(spec, is_row=_is_labelled_text), surely=is_collection)


def file_table(file: sources.File, text_column: str, encoding: str, spec: TableSpec) -> Table:
    """Read one file of a corpus as a table, with names for its columns even if it has no header."""
    if re.fullmatch(r"\d\d?", text_column.strip()):
        return _plain_table(_by_position(read_table(file, encoding, _HEADERLESS)))
    try:
        table = read_table(file, encoding, spec)
        return _plain_table(table) if table.header else goemotions.with_header(table)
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


def _lines_table(file: sources.File, text: str) -> Table:
    """Return a text file as a table with a row for each line that is not empty."""
    filled = ((at, line) for at, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip())
    rows: dict[int, Row] = {at: (line.rstrip("\n"),) for at, line in islice(filled, MAX_ROWS + 1)}
    check_rows(file.name, len(rows))
    if not rows:
        raise InputError(f"{file.name} is empty.")
    return Table(file.name, ("text",), list(rows.values()), list(rows), checksum=file.checksum)


def _documents_table(name: str, files: list[sources.File], encoding: str) -> Table:
    """Return text files as a table with a row for each."""
    rows: list[Row] = [(decode(file, encoding).strip().replace("\r\n", "\n"), file.name) for file in files]
    checksum = _checksum(f"{file.name} {file.checksum}" for file in files)
    return Table(name, ("text", "file"), rows, [file.name for file in files], "file", checksum=checksum)


def _plain_table(table: Table) -> Table:
    """Return an export as an ordinary table: without a survey's further header rows, and with nested tasks unfolded."""
    if table.find("annotations") is not None and isinstance(parse_nested(table.cells("data")[0]), dict):
        unfolded = read_records(table.name, _label_studio_rows(table), table.unit)
        return tidied(replace(unfolded, faults=table.faults, checksum=table.checksum))
    first_row = set(folded(table.rows[0]))
    imports = [at for at, row in enumerate(table.rows[:2]) if re.match(r"""\{["']ImportId["']""", row[0])]
    if imports:  # Qualtrics
        count = imports[0] + 1
    else:  # Qualtrics' workbooks have only the questions, and SurveyMonkey has the kinds of answer.
        is_qualtrics = "response id" in first_row and "responseid" in folded(table.header)
        count = int(is_qualtrics or "open-ended response" in first_row)
    if count == len(table):
        raise InputError(f"{table.name} has no responses below its header rows.")
    return table.without_first(count) if count else table


def _label_studio_rows(table: Table) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield a row for each annotation of Label Studio's full export, as its short export has them."""
    for row, cells in enumerate(zip(table.column("data"), table.column("annotations"), strict=True)):
        try:
            data, annotations = parse_nested(cells[0]), parse_nested(cells[1] or "[]")
            for annotation in [each for each in annotations if not each.get("was_cancelled")] or [{}]:
                answers = _label_studio_answers(annotation.get("result", []))
                if len(answers) == 1 and answers.keys().isdisjoint(DEFAULT_COLUMNS):
                    answers["label"] = next(iter(answers.values()))
                # Labels that came with the task are not this annotator's.
                task = {name: value for name, value in data.items() if fold(name) not in DEFAULT_COLUMNS}
                yield table.lines[row], {"id": row, **task, "annotator": annotation.get("completed_by"), **answers}
        except (AttributeError, LookupError, TypeError):
            table.fault(row, "this is not a Label Studio task. Export the project again, as JSON-MIN or CSV.")


def _label_studio_answers(results: list[dict[str, Any]]) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    spans: dict[tuple[int, int], dict[str, Any]] = {}
    for result in results:
        if (value := result.get("value")) is None:  # a relation between two spans
            continue
        answer = value.get(result["type"], value.get("text"))
        if "start" not in value:
            answers[result["from_name"]] = answer
        elif result["type"] == "labels":
            span = spans.setdefault((value["start"], value["end"]), {"labels": []})
            span.update(value, labels=span["labels"] + answer)
            answers["label"] = list(spans.values())
        else:  # a choice or a rating for one span
            span = spans.setdefault((value["start"], value["end"]), {"labels": []})
            span[result["from_name"]] = answer[0] if isinstance(answer, list) and len(answer) == 1 else answer
    return answers
