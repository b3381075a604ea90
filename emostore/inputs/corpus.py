"""Read a corpus: GoEmotions, SemEval-2018 E-c, or a user's own tables, documents or texts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import pandas as pd

from emostore.errors import InputError, unknown
from emostore.inputs import exports, goemotions, semeval
from emostore.inputs.catalog import CATALOG, own_origin
from emostore.inputs.dates import DateOrder
from emostore.inputs.documents import is_document, sentences_of
from emostore.inputs.grid import MAX_ROWS, fold, folded, too_many_rows
from emostore.inputs.labels import rating_columns, read_labels, with_decimal_point
from emostore.inputs.records import Corpus, CorpusSource, Labels, Text
from emostore.inputs.sources import ARCHIVE_DEPTH, files_in, is_bundle, named_paths
from emostore.inputs.spans import LIST_COLUMNS, find_marks, lists_spans
from emostore.inputs.table import Table, quoted, shown_columns
from emostore.inputs.text_tables import source_tables
from emostore.inputs.texts import (
    MAX_CHARACTERS,
    NO_TEXT,
    TOO_LONG,
    date_spellings,
    fault_long_texts,
    listed,
    table_texts,
    text_cells,
    with_iso_dates,
)
from emostore.progress import SILENT, Progress

Cut = Literal["auto", "sentences", "none"]

RESERVED_COLUMNS = ("text", "labels", "split", "text_id")
SPLITS = {
    "": "",
    **dict.fromkeys(("train", "training", "trn"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validate", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "tst"), "test"),
}


@dataclass(frozen=True)
class _Columns:
    """Which columns to read, as the user named them."""

    text: str
    label: str
    split: str | None
    keep: tuple[str, ...]
    label_names: Sequence[str]


class _Part(NamedTuple):
    """The rows of one table."""

    texts: list[Text]
    ratings: list[str]
    has_a_row_for_each_span: bool


def read_corpus(
    source: CorpusSource,
    *,
    text_column: str = "text",
    label_column: str = "label",
    split_column: str | None = None,
    keep_columns: Sequence[str] = (),
    label_names: Sequence[str] = (),
    grouping: Literal["ekman", "none"] = "ekman",
    cut: Cut = "none",
    language: str = "en",
    dates: DateOrder = "auto",
    encoding: str = "utf-8",
    require_labels: bool = True,
    progress: Progress = SILENT,
) -> Corpus:
    """Read a fetched name; a table, text file, folder, zip or glob; a list of files; a DataFrame; or a list of texts.

    Args:
        text_column: By name or, like the other columns, by position from 1.
        label_column: One column of labels, spans or ratings, or several 0/1 columns as `anger,joy`, or `none`.
        split_column: By default the column named `split`, if there is one. `none` reads no split.
        keep_columns: Other columns, or fields of spans, to carry along. Keeping `start` or `end` says that they are
            not spans.
        label_names: The names of the ids 0, 1, 2 and so on.
        grouping: Whether GoEmotions' 27 labels become Ekman's six. Other corpora are never grouped.
        cut: `sentences` cuts every text by the rules of `language`. `auto` cuts only unlabelled documents.
        dates: Whether 03/04/2020 has the day or the month first. `none` keeps dates as they are written.
        progress: Is told of rows that were left out or joined.
    """
    if grouping not in ("ekman", "none"):
        raise InputError(f"--grouping is ekman or none, not {grouping!r}.")
    if cut not in get_args(Cut):
        raise unknown("--cut", cut, get_args(Cut))
    columns = _Columns(
        str(text_column), ",".join(listed(label_column)), split_column, tuple(listed(keep_columns)), listed(label_names)
    )
    paths = named_paths(source)
    tables = _public_tables(paths, encoding) or source_tables(source, columns.text, encoding, progress)
    name = tables[0].name if len(tables) == 1 else f"{tables[0].name} and {len(tables) - 1:,} more"
    layout = _layout(tables)
    checksums = {table.name: table.checksum for table in tables}
    is_public = layout is not None
    if layout == "goemotions" and goemotions.is_split(tables[0]):
        names, of_names = (columns.label_names, {}) if label_names else goemotions.read_label_names(paths[0], encoding)
        columns, checksums = replace(columns, label_names=names), checksums | of_names
        is_public = goemotions.is_original(tables[0], names)
    columns = _with_defaults(columns, layout, tables[0])
    is_named_by_split = bool(layout) or (len(tables) > 1 and all(_split_in_name(table.name) for table in tables))
    parts = [_read_rows(table, columns, is_named_by_split, progress) for table in tables]
    ratings = tuple(dict.fromkeys(rating for part in parts for rating in part.ratings))
    texts = _joined_texts(tables, parts, ratings, dates, progress)
    if layout == "semeval2018":
        texts = [text._replace(text=semeval.decode_tweet(text.text)) for text in texts]
    elif is_public and layout == "goemotions" and grouping == "ekman":
        texts = [
            Text(text, kept, spans, goemotions.grouped(labels), split) for text, kept, spans, labels, split in texts
        ]

    names = tuple(sorted({label for labels in set(map(_all_labels, texts)) for label in labels}))
    is_marked = any(text.spans for text in texts)
    is_labelled = bool(names or ratings or is_marked)
    if not texts or (require_labels and not is_labelled):
        raise _no_labels(tables[0], layout)
    long = []
    if cut == "sentences" or (cut == "auto" and not is_labelled):
        long = [cut == "sentences" or tables[0].unit == "file" or is_document(text.text, language) for text in texts]
    if any(long):
        texts = _cut(name, texts, long, language, progress)
    else:
        for table, part in zip(tables, parts, strict=True):
            fault_long_texts(table, part.texts)
            table.check()
    origin = CATALOG[layout].origin(checksums) if layout and is_public else own_origin(name, checksums)
    return Corpus(_sentences(texts), names, origin, _spans(texts) if is_marked else None, ratings, any(long))


def _public_tables(paths: list[Path], encoding: str) -> list[Table]:
    """Return the splits of GoEmotions or SemEval, if `paths` is a folder or zip that holds them."""
    if len(paths) != 1 or not is_bundle(paths[0]):
        return []
    files = files_in(paths[0], ARCHIVE_DEPTH)
    found = goemotions.read_splits(files, encoding), semeval.read_splits(files, encoding)
    if all(found):
        raise InputError(f"{paths[0].resolve().name} holds both GoEmotions and SemEval. Give the folder of one.")
    return found[0] or found[1]


def _layout(tables: list[Table]) -> str | None:
    """Return the catalog name of the public corpus whose layout the tables have, if any."""

    def of(table: Table) -> str | None:
        if semeval.is_header(folded(table.header)):
            return "semeval2018"
        return "goemotions" if goemotions.is_split(table) or goemotions.is_raw(table) else None

    if other := next((table for table in tables if of(table) != of(tables[0])), None):
        raise InputError(f"{tables[0].name} and {other.name} are not files of one corpus. Give one kind.")
    return of(tables[0])


def _with_defaults(columns: _Columns, layout: str | None, table: Table) -> _Columns:
    """Fill in the columns that a public corpus or a folder of documents is known to have."""
    if layout == "semeval2018" and fold(columns.text) == "text":
        columns = replace(columns, text="tweet")
    if layout and fold(columns.label) == "label" and not goemotions.is_split(table):
        columns = replace(columns, label=",".join(semeval.LABELS if layout == "semeval2018" else goemotions.LABELS))
    if table.unit == "file" and "file" not in map(fold, columns.keep):
        columns = replace(columns, keep=(*columns.keep, "file"))
    if reserved := next((name for name in columns.keep if fold(name) in RESERVED_COLUMNS), None):
        raise InputError(
            f"--keep-columns cannot keep {reserved!r}: a store has its own {', '.join(RESERVED_COLUMNS)}. "
            "Leave it out, or rename the column in the file."
        )
    return columns


def _read_rows(table: Table, columns: _Columns, is_named_by_split: bool, progress: Progress) -> _Part:
    with table.checked():
        text, split = table.position(columns.text, "--text-column"), _split_position(table, columns.split)
        if table.find(columns.label) == text:
            raise InputError(f"--text-column and --label-column both name {columns.text!r}. Change one.")
        texts = text_cells(table, text)
        splits = _splits(table, split, _split_in_name(table.name) if is_named_by_split and not columns.split else "")
        if fold(columns.label) == "none" and table.find("none") is None:
            return _Part(table_texts(table, texts, columns.keep, None, [()] * len(table), splits), [], False)
        marks = find_marks(table, texts, columns.label, columns.keep)
        for at in () if marks else map(table.find, LIST_COLUMNS):
            if at is not None and lists_spans(table, at):
                progress.note(
                    f"{table.name} labels whole texts. For its spans, set --label-column to {table.header[at]}."
                )

        labelled, label = marks.table if marks else table, columns.label
        if marks and marks.list_column is not None and marks.list_column == table.find(label):
            label = "label"  # The user named the list, and each span has its label under the usual name.
        as_labels = rating_columns(labelled, label.split(","), named_as_labels=True)
        labels: list[Labels] = [()] * len(labelled)
        if not (as_labels or semeval.is_unlabelled(table)):
            taken = {text, split, *map(table.find, columns.keep)} if labelled is table else set()
            labels = read_labels(labelled, label, columns.label_names, taken=taken)

        kept = [*columns.keep, *(name for name in as_labels if fold(name) not in map(fold, columns.keep))]
        rated = [*as_labels, *rating_columns(table, kept), *rating_columns(labelled, kept)]
        ratings = [name.strip() for name in kept if fold(name) in map(fold, rated)]
        rows = table_texts(table, texts, kept, marks, labels, splits)
    for cells in (cells for row in rows for cells in row.all_columns()) if ratings else ():
        cells.update({name: with_decimal_point(cells[name]) for name in ratings if name in cells})
    return _Part(rows, ratings, marks is not None and marks.list_column is None)


def _joined_texts(
    tables: list[Table], parts: list[_Part], ratings: Sequence[str], dates: DateOrder, progress: Progress
) -> list[Text]:
    """Return all tables' texts, with ISO dates, without empty ones, and with the rows about one text made one."""
    rows = [part.texts for part in parts]
    if spellings := date_spellings(chain(*rows), dates):
        rows = [[with_iso_dates(text, spellings) for text in texts] for texts in rows]
    _note_empty_texts(tables, rows, progress)
    texts = exports.joined(tables, rows, any(part.has_a_row_for_each_span for part in parts), ratings, progress)
    for table in tables:
        table.check()
    return list(filter(_has_text, texts))


def _split_position(table: Table, column: str | None) -> int | None:
    if column is None:
        return table.find("split")
    return None if fold(column) in ("", "none") else table.position(column, "--split-column")


def _split_in_name(filename: str) -> str:
    named = {SPLITS[word] for word in re.split(r"[^a-z]+", filename.lower()) if word and word in SPLITS}
    return named.pop() if len(named) == 1 else ""


def _splits(table: Table, position: int | None, default: str) -> list[str]:
    if position is None:
        return [default] * len(table)
    cells = table.column(position, optional=True)
    splits = {cell: SPLITS.get(fold(cell)) for cell in dict.fromkeys(cells)}
    remedy = "is not train, dev or test. Correct it, or read no split with --split-column none."
    table.fault_cells(cells, {cell: f"the split {quoted(cell)} {remedy}" for cell in splits if splits[cell] is None})
    return [splits[cell] or "" for cell in cells]


def _has_text(row: Text) -> bool:
    return bool(text := row.text.strip()) and text not in NO_TEXT


def _note_empty_texts(tables: list[Table], parts: list[list[Text]], progress: Progress) -> None:
    empty = [(at, row) for at, part in enumerate(parts) for row, text in enumerate(part) if not _has_text(text)]
    if len(empty) == sum(map(len, parts)):
        raise InputError(f"The text column of {tables[0].name} is empty. Choose another with --text-column.")
    if empty:
        table, row = tables[empty[0][0]], empty[0][1]
        rows = "1 row that has" if len(empty) == 1 else f"{len(empty):,} rows that have"
        progress.note(f"{table.name}: left out {rows} no text, from {table.where(row)} on.")


def _no_labels(table: Table, layout: str | None) -> InputError:
    if layout == "semeval2018":
        remedy = "Use 2018-E-c-En-test-gold.txt"
    elif table.unit == "file" or table.header == ("text",):
        remedy = "Give a table with a column of labels (--label-column)"
    else:
        remedy = f"Its columns are {shown_columns(table.header)}. Name the labels with --label-column"
    return InputError(f"{table.name} has no labels. {remedy}, or study it without labels by giving --words.")


def _cut(name: str, texts: list[Text], long: list[bool], language: str, progress: Progress) -> list[Text]:
    """Cut the `long` texts into sentences, and give every text its document's number and its position there."""
    progress.start("Cutting documents into sentences", len(texts))
    taken = set(map(fold, texts[0].columns))
    position = "sentence_position" if "position" in taken else "position"
    sentences = []
    for number, text in enumerate(texts):
        columns = text.columns if "document" in taken else {**text.columns, "document": str(number)}
        for at, sentence in enumerate(sentences_of(text, language) if long[number] else [text]):
            if len(sentence.text) > MAX_CHARACTERS:
                raise InputError(f"{name} has no end of a sentence after {quoted(sentence.text)}: {TOO_LONG}")
            sentences.append(sentence._replace(columns={**columns, position: str(at)}))
        if len(sentences) > MAX_ROWS:
            raise too_many_rows(f"Cut into sentences, {name}")
        progress.advance()
    return sentences


def _all_labels(text: Text) -> Labels:
    return (
        tuple(sorted({*text.labels, *(each for span in text.spans for each in span.labels)}))
        if text.spans
        else text.labels
    )


def _sentences(texts: list[Text]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "text": [text.text for text in texts],
            "labels": list(map(_all_labels, texts)),
            "split": [text.split for text in texts],
            **{name: [text.columns.get(name, "") for text in texts] for name in texts[0].columns},
        }
    )


def _spans(texts: list[Text]) -> pd.DataFrame:
    """Return the spans, with the kept fields in which any of them differs from its sentence."""
    marked = [(at, span) for at, text in enumerate(texts) for span in text.spans or ()]
    marked.sort(key=lambda each: (each[0], each[1].start, each[1].end))
    rows = [
        (at, span.start, span.end, span.labels[0] if len(span.labels) == 1 else "", span.labels) for at, span in marked
    ]
    spans = pd.DataFrame(rows, columns=["sentence", "start", "end", "emotion", "labels"])
    for name in marked[0][1].columns:
        if any(span.columns.get(name) != texts[at].columns.get(name) for at, span in marked):
            spans[f"kept_{name}" if name in spans else name] = [span.columns.get(name, "") for _, span in marked]
    return spans
