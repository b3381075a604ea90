"""Read a corpus: GoEmotions, SemEval-2018 E-c, or a user's own tables, documents or texts."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

import pandas as pd

from emostore.errors import InputError, unknown
from emostore.inputs import exports, goemotions, semeval
from emostore.inputs.catalog import CATALOG, own_origin
from emostore.inputs.dates import DateOrder
from emostore.inputs.documents import is_document, sentences_of
from emostore.inputs.grid import MAX_ROWS, fold, folded, too_many_rows
from emostore.inputs.labels import rating_columns, read_labels, with_decimal_points
from emostore.inputs.records import Corpus, CorpusSource, Labels, Text
from emostore.inputs.sources import ARCHIVE_DEPTH, files_in, is_bundle, named_paths
from emostore.inputs.spans import LIST_COLUMNS, find_marks, lists_spans
from emostore.inputs.table import Table, quoted, shown_columns
from emostore.inputs.texts import (
    MAX_CHARACTERS,
    NO_TEXT,
    listed,
    read_texts,  # noqa: F401
    source_tables,
    table_texts,
    text_cells,
    too_long,
    write_dates_as_iso,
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
        label_column: One column of labels, spans or ratings, or several 0/1 columns as `anger,joy`.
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
    text_column, label_column = str(text_column), ",".join(listed(label_column))
    keep_columns, label_names = list(listed(keep_columns)), listed(label_names)
    paths = named_paths(source)
    tables = _public_tables(paths, encoding) or source_tables(source, text_column, encoding, progress)
    layout, checksums = _layout(tables), {table.name: table.checksum for table in tables}
    public = layout
    if layout == "semeval2018":
        text_column = "tweet" if fold(text_column) == "text" else text_column
        label_column = ",".join(semeval.LABELS) if fold(label_column) == "label" else label_column
    elif layout == "goemotions" and goemotions.is_raw(tables[0]):
        label_column = ",".join(goemotions.LABELS) if fold(label_column) == "label" else label_column
    elif layout == "goemotions":
        if not label_names:
            label_names, of_names = goemotions.read_label_names(paths[0], encoding)
            checksums |= of_names
        public = layout if goemotions.is_original(tables[0], label_names) else None
    if tables[0].unit == "file" and "file" not in map(fold, keep_columns):
        keep_columns.append("file")

    are_splits = split_column is None and bool(
        layout or (tables[1:] and all(_split_in_name(each.name) for each in tables))
    )
    parts, ratings, rows_are_spans = [], {}, False
    for table in tables:
        with table.checked():
            split = _split_position(table, split_column)
            texts, rated, has_span_rows = _texts(
                table, text_column, label_column, label_names, keep_columns, split, cut == "none", progress
            )
            splits = _splits(table, split, _split_in_name(table.name) if are_splits else "")
            parts.append([text._replace(split=each) for text, each in zip(texts, splits, strict=True)])
            ratings |= dict.fromkeys(rated)
            rows_are_spans |= has_span_rows
    write_dates_as_iso([text for part in parts for text in part], dates)
    _note_empty_texts(tables, parts, progress)
    texts = [text for text in exports.joined(tables, parts, rows_are_spans, ratings, progress) if _has_text(text)]
    for table in tables:
        table.check()
    if layout == "semeval2018":
        texts = [text._replace(text=semeval.decode_tweet(text.text)) for text in texts]
    elif public == "goemotions" and grouping == "ekman":
        texts = [text._replace(labels=goemotions.grouped(text.labels)) for text in texts]

    name = tables[0].name if len(tables) == 1 else f"{tables[0].name} and {len(tables) - 1:,} more"
    names = tuple(sorted({label for labels in set(map(_all_labels, texts)) for label in labels}))
    is_marked = any(text.spans for text in texts)
    if not texts or (require_labels and not (names or ratings or is_marked)):
        raise _no_labels(tables[0], layout)
    is_cut = False
    if cut == "sentences" or (cut == "auto" and not (names or ratings or is_marked)):
        cuts_all = cut == "sentences" or tables[0].unit == "file"
        long = [cuts_all or is_document(text.text, language) for text in texts]
        if is_cut := any(long):
            texts = _cut(name, texts, long, language, progress)
    if longest := next((text.text for text in texts if len(text.text) > MAX_CHARACTERS), None):
        raise InputError(f"{name}, at {quoted(longest)}: {too_long(MAX_CHARACTERS)}")
    origin = CATALOG[public].origin(checksums) if public else own_origin(name, checksums)
    return Corpus(_sentences(texts), names, origin, _spans(texts) if is_marked else None, tuple(ratings), is_cut)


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


def _texts(
    table: Table,
    text_column: str,
    label_column: str,
    label_names: Sequence[str],
    keep_columns: Sequence[str],
    split: int | None,
    limited: bool,
    progress: Progress,
) -> tuple[list[Text], list[str], bool]:
    """Return a table's rows, the names of its ratings, and whether it has a row for each span."""
    position = table.position(text_column, "--text-column")
    if table.find(label_column) == position:
        raise InputError(f"--text-column and --label-column both name {text_column!r}. Change one.")
    if reserved := next((name for name in keep_columns if fold(name) in RESERVED_COLUMNS), None):
        raise InputError(
            f"--keep-columns cannot keep {reserved!r}: a store has its own {', '.join(RESERVED_COLUMNS)}. "
            "Leave it out, or rename the column in the file."
        )
    texts = text_cells(table, position, MAX_CHARACTERS if limited else None)
    marks = find_marks(table, texts, label_column, keep_columns)
    labelled = marks.table if marks else table
    if marks and marks.list_column is not None and marks.list_column == table.find(label_column):
        label_column = "label"
    unused = (at for at in map(table.find, LIST_COLUMNS) if not marks and at is not None and lists_spans(table, at))
    if (at := next(unused, None)) is not None:
        progress.note(
            f"{table.name} labels whole texts. To use its spans, name {table.header[at]!r} as --label-column."
        )
    ratings = rating_columns(labelled, label_column, named_as_labels=True)
    labels: list[Labels] = [()] * len(labelled)
    if not (ratings or semeval.is_unlabelled(table)):
        taken = {position, split, *map(table.find, keep_columns)} if labelled is table else None
        labels = read_labels(labelled, label_column, label_names, taken=taken)
    kept = [*keep_columns, *(name for name in ratings if fold(name) not in map(fold, keep_columns))]
    rated = {fold(name) for each in (table, labelled) for name in rating_columns(each, ",".join(kept))}
    ratings = [name.strip() for name in kept if fold(name) in {*rated, *map(fold, ratings)}]
    rows = table_texts(table, texts, kept, marks, labels)
    for row in (each for text in rows for each in (text, *(text.spans or ()))) if ratings else ():
        row.columns.update({name: with_decimal_points(row.columns[name]) for name in ratings if name in row.columns})
    return rows, ratings, marks is not None and marks.list_column is None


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
