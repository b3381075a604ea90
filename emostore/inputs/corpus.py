"""Read a corpus: GoEmotions, SemEval-2018 E-c, or a user's own tables, documents or texts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import pandas as pd

from emostore.errors import InputError, unknown
from emostore.inputs import goemotions, semeval
from emostore.inputs.catalog import CATALOG, own_origin
from emostore.inputs.cells import fold, folded, quoted, with_decimal_point
from emostore.inputs.dates import DateOrder
from emostore.inputs.documents import is_document, sentences_of
from emostore.inputs.joining import joined
from emostore.inputs.labels import rating_columns, read_labels
from emostore.inputs.records import Corpus, CorpusSource, Labels
from emostore.inputs.rows import (
    MAX_CHARACTERS,
    TOO_LONG,
    Rows,
    concatenated,
    date_spellings,
    table_rows,
    text_cells,
    unkept_columns,
)
from emostore.inputs.sources import named_paths
from emostore.inputs.spans import LIST_COLUMNS, find_marks, lists_spans
from emostore.inputs.table import Table, check_rows, places, shown_columns
from emostore.inputs.text_tables import source_tables
from emostore.inputs.texts import NO_TEXT, listed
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
    unkept: bool = False,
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
        unkept: Also read every other column, as it is written, under a name that ends in `ANONYMOUS`.
        progress: Is told of rows that were left out or joined.
    """
    if grouping not in ("ekman", "none"):
        raise InputError(f"--grouping is ekman or none, not {grouping!r}.")
    if cut not in get_args(Cut):
        raise unknown("--cut", cut, get_args(Cut))
    columns = _Columns(
        str(text_column), ",".join(listed(label_column)), split_column, tuple(listed(keep_columns)), listed(label_names)
    )
    tables = source_tables(source, columns.text, encoding, progress)
    name = tables[0].name if len(tables) == 1 else f"{tables[0].name} and {len(tables) - 1:,} more"
    checksums = {table.name: table.checksum for table in tables}
    public = _layout(tables)
    has_split_files = bool(public) or (len(tables) > 1 and all(_split_in_name(table.name) for table in tables))
    if goemotions.is_split(tables[0]):  # Other corpora borrow this layout, with label names of their own.
        if not columns.label_names:
            label_names, of_names = goemotions.read_label_names(named_paths(source)[0], encoding)
            columns, checksums = replace(columns, label_names=label_names), checksums | of_names
        public = public if goemotions.is_original(tables[0], columns.label_names) else None
    columns = _with_defaults(columns, public, tables[0])

    parts = [_read_rows(table, columns, has_split_files, progress) for table in tables]
    if unkept:
        for table, part in zip(tables, parts, strict=True):
            part.kept |= unkept_columns(table, [columns.text, *columns.label.split(","), *columns.keep, "split"])
    rows = concatenated(parts)
    rows.respell(date_spellings([rows], dates))
    empty = _empty_texts(tables, rows, progress)
    rows = joined(tables, rows, progress)
    if empty:
        rows = rows.take([at for at, text in enumerate(rows.texts) if text not in empty])
    if public == "semeval2018":
        rows.texts = list(map(semeval.decode_tweet, rows.texts))
    elif public == "goemotions" and grouping == "ekman":
        rows.labels = list(map(goemotions.grouped, rows.labels))

    is_labelled = bool(rows.ratings) or any(rows.labels) or any(rows.spans)
    if not rows or (require_labels and not is_labelled):
        raise _no_labels(tables[0], public)
    long = []
    if cut == "sentences" or (cut == "auto" and not is_labelled):
        long = [cut == "sentences" or tables[0].unit == "file" or is_document(text, language) for text in rows.texts]
    if any(long):
        rows = _cut(name, rows, long, language, progress)
    elif too_long := {text: TOO_LONG for part in parts for text in part.texts if len(text) > MAX_CHARACTERS}:
        for table, part in zip(tables, parts, strict=True):
            table.fault_cells(part.texts, too_long)
            table.check()

    labels = _all_labels(rows)
    return Corpus(
        sentences=pd.DataFrame({"text": rows.texts, "labels": labels, "split": rows.splits, **rows.kept}),
        labels=tuple(sorted(set().union(*set(labels)))),
        origin=CATALOG[public].origin(checksums) if public else own_origin(name, checksums),
        spans=_spans(rows) if any(rows.spans) else None,
        ratings=tuple(rows.ratings),
        is_cut=any(long),
    )


def _layout(tables: list[Table]) -> str | None:
    """Return the catalog name of the public corpus whose layout the tables have, if any."""

    def of(table: Table) -> str | None:
        if semeval.is_header(folded(table.header)):
            return "semeval2018"
        return "goemotions" if goemotions.is_split(table) or goemotions.is_raw(table) else None

    if other := next((table for table in tables if of(table) != of(tables[0])), None):
        raise InputError(f"{tables[0].name} and {other.name} are not files of one corpus. Give one kind.")
    return of(tables[0])


def _with_defaults(columns: _Columns, public: str | None, table: Table) -> _Columns:
    """Fill in the columns that a public corpus or a folder of documents is known to have."""
    if public == "semeval2018" and fold(columns.text) == "text":
        columns = replace(columns, text="tweet")
    if public and fold(columns.label) == "label" and not goemotions.is_split(table):
        columns = replace(columns, label=",".join(semeval.LABELS if public == "semeval2018" else goemotions.LABELS))
    if table.unit == "file" and "file" not in map(fold, columns.keep):
        columns = replace(columns, keep=(*columns.keep, "file"))
    if reserved := next((name for name in columns.keep if fold(name) in RESERVED_COLUMNS), None):
        raise InputError(
            f"--keep-columns cannot keep {reserved!r}: a store has its own {', '.join(RESERVED_COLUMNS)}. "
            "Leave it out, or rename the column in the file."
        )
    return columns


def _read_rows(table: Table, columns: _Columns, has_split_files: bool, progress: Progress) -> Rows:
    with table.checked():
        text, split = table.position(columns.text, "--text-column"), _split_position(table, columns.split)
        if table.find(columns.label) == text:
            raise InputError(f"--text-column and --label-column both name {columns.text!r}. Change one.")
        texts = text_cells(table, text)
        splits = _splits(table, split, _split_in_name(table.name) if has_split_files and not columns.split else "")
        if fold(columns.label) == "none" and table.find("none") is None:
            rows = table_rows(table, texts, columns.keep, None, [()] * len(table))
        else:
            rows = _labelled_rows(table, texts, columns, {text, split}, progress)
    return replace(rows, splits=splits)


def _labelled_rows(
    table: Table, texts: list[str], columns: _Columns, taken: set[int | None], progress: Progress
) -> Rows:
    """Read the labels or ratings of a table's spans or else of its texts. The `taken` columns are not labels."""
    marks = find_marks(table, texts, columns.label, columns.keep)
    labelled, label = marks.table if marks else table, columns.label
    if marks is None:
        for at in map(table.find, LIST_COLUMNS):
            if at is not None and lists_spans(table, at):
                progress.note(
                    f"{table.name} labels whole texts. For its spans, set --label-column to {table.header[at]}."
                )
    elif marks.list_column is not None and marks.list_column == table.find(label):
        label = "label"  # The user named the list, and each span has its label under the usual name.

    as_labels = rating_columns(labelled, label.split(","), named_as_labels=True)
    labels: list[Labels] = [()] * len(labelled)
    if not (as_labels or semeval.is_unlabelled(table)):
        taken = {*taken, *map(table.find, columns.keep)} if labelled is table else set()
        labels = read_labels(labelled, label, columns.label_names, taken=taken)

    kept = [*columns.keep, *(name for name in as_labels if fold(name) not in map(fold, columns.keep))]
    rated = [*as_labels, *rating_columns(table, kept), *rating_columns(labelled, kept)]
    ratings = [name.strip() for name in kept if fold(name) in map(fold, rated)]
    rows = table_rows(table, texts, kept, marks, labels)
    rows.respell({name: {cell: with_decimal_point(cell) for cell in rows.kept_cells()[name]} for name in ratings})
    return replace(rows, ratings=ratings)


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


def _empty_texts(tables: list[Table], rows: Rows, progress: Progress) -> set[str]:
    """Return the cells that hold no text, and say how many rows have one."""
    empty = [text for text in rows.texts if not text.strip() or text.strip() in NO_TEXT]
    if len(empty) == len(rows):
        raise InputError(f"The text column of {tables[0].name} is empty. Choose another with --text-column.")
    if empty:
        table, row = places(tables)[rows.texts.index(empty[0])]
        count = "1 row that has" if len(empty) == 1 else f"{len(empty):,} rows that have"
        progress.note(f"{table.name}: left out {count} no text, from {table.where(row)} on.")
    return set(empty)


def _no_labels(table: Table, public: str | None) -> InputError:
    if public == "semeval2018":
        remedy = "Use 2018-E-c-En-test-gold.txt"
    elif table.unit == "file" or table.header == ("text",):
        remedy = "Give a table with a column of labels (--label-column)"
    else:
        remedy = f"Its columns are {shown_columns(table.header)}. Name the labels with --label-column"
    return InputError(f"{table.name} has no labels. {remedy}, or study it without labels by giving --words.")


def _cut(name: str, rows: Rows, long: list[bool], language: str, progress: Progress) -> Rows:
    """Cut the `long` texts into sentences, and give every text its document's number and its position there."""
    progress.start("Cutting documents into sentences", len(rows))
    found = []
    for number, whole in enumerate(zip(rows.texts, rows.spans, strict=True)):
        for position, (text, spans) in enumerate(sentences_of(*whole, language) if long[number] else [whole]):
            if len(text) > MAX_CHARACTERS:
                raise InputError(f"{name} has no end of a sentence after {quoted(text)}: {TOO_LONG}")
            found.append((number, position, text, spans))
        check_rows(f"Cut into sentences, {name}", len(found))
        progress.advance()
    numbers, positions, texts, marked = zip(*found, strict=True)
    sentences = replace(rows.take(numbers), texts=list(texts), spans=list(marked))
    taken = set(map(fold, rows.kept))
    if "document" not in taken:
        sentences.kept["document"] = list(map(str, numbers))
    sentences.kept["sentence_position" if "position" in taken else "position"] = list(map(str, positions))
    return sentences


def _all_labels(rows: Rows) -> list[Labels]:
    """Return each text's labels together with those of its spans."""
    return [
        tuple(sorted({*labels, *(each for span in spans for each in span.labels)})) if spans else labels
        for labels, spans in zip(rows.labels, rows.spans, strict=True)
    ]


def _spans(rows: Rows) -> pd.DataFrame:
    """Return the spans, with the kept fields in which any of them differs from its sentence."""
    marked = [(at, span) for at, spans in enumerate(rows.spans) for span in sorted(spans or ())]
    spans = pd.DataFrame(
        [(at, start, end, labels[0] if len(labels) == 1 else "", labels) for at, (start, end, labels, _) in marked],
        columns=["sentence", "start", "end", "emotion", "labels"],
    )
    for name in marked[0][1].columns:
        cells = [span.columns.get(name, "") for _, span in marked]
        if name not in rows.kept or cells != [rows.kept[name][at] for at, _ in marked]:
            spans[f"kept_{name}" if name in spans else name] = cells
    return spans
