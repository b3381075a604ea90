"""Take the texts, kept columns, splits, labels and spans out of a plain table."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from emostore.errors import InputError
from emostore.inputs.cells import fold, folded, parse_nested, quoted, with_decimal_point
from emostore.inputs.formats.nested import field_names
from emostore.inputs.layouts import labels as labelling
from emostore.inputs.layouts.labels import label_position, rating_columns, read_labels
from emostore.inputs.layouts.raters import has_verdicts, is_scale
from emostore.inputs.layouts.spans import LIST_COLUMNS, Marks, find_marks, has_offsets, lists_spans
from emostore.inputs.records import ANONYMOUS, Labels, Span, Spans
from emostore.inputs.rows import Columns, Rows
from emostore.inputs.table import Table, no_column, shown_columns
from emostore.progress import Progress

PLACE_COLUMNS = ("file", "folder")
"""Where a table has no column of such a name, keeping it keeps where each row is from."""
SPLITS = {
    "": "",
    **dict.fromkeys(("train", "training", "trn"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validate", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "tst"), "test"),
}
_SIGNS_OF_LABELS = {*labelling.DEFAULT_COLUMNS, *labelling.EMOTIONS, "spans", "accept", "_task_hash"}


@dataclass(frozen=True)
class Wanted:
    """Which columns to read, as `read_corpus` names them.

    Without `reads_labels`, only spans have labels. Rows are in `default_split` if no column says otherwise. The
    `unkept` columns are read too, each under its name and `ANONYMOUS`.
    """

    text: str = "text"
    label: str = "label"
    split: str | None = None
    keep: tuple[str, ...] = ()
    label_names: tuple[str, ...] = ()
    reads_labels: bool = True
    reads_spans: bool = True
    default_split: str = ""
    unkept: tuple[str, ...] = ()

    def refuses_labels(self, table: Table) -> bool:
        """Whether the user said that a table is to be read without labels."""
        return fold(self.label) == "none" and table.find("none") is None


def seems_labelled(table: Table, wanted: Wanted) -> bool:
    """Whether the first batch of a file shows that it has labels or spans, or the user has named them."""
    if wanted.refuses_labels(table):
        return False
    return (
        fold(wanted.label) != "label" or bool(_SIGNS_OF_LABELS & set(folded(table.header))) or has_spans(table, wanted)
    )


def has_raters(table: Table, wanted: Wanted) -> bool:
    """Whether a table's rows are raters' answers: it names the rater, and has something that was rated."""
    if table.find(*labelling.RATER_COLUMNS) is None or wanted.refuses_labels(table):
        return False
    kept = [name for name in wanted.keep if fold(name) not in labelling.RATER_COLUMNS]
    is_rated = rating_columns(table, kept) or any(is_scale(table.cells(name)) for name in kept)
    return seems_labelled(table, wanted) or bool(is_rated)


def joins_rows(table: Table, wanted: Wanted) -> bool:
    """Whether several rows may be about one text, so that all rows have to be in memory together."""
    return has_verdicts(table) or has_raters(table, wanted) or (wanted.reads_spans and has_spans(table, wanted))


def has_spans(table: Table, wanted: Wanted) -> bool:
    """Whether a table marks words of its own."""
    if wanted.refuses_labels(table):
        return False
    lists = [label_position(table, wanted.label), *map(table.find, LIST_COLUMNS)]
    return any(at is not None and lists_spans(table, at) for at in lists) or has_offsets(table, wanted.keep)


def rows_of(table: Table, wanted: Wanted, progress: Progress) -> Rows:
    """Read the `wanted` columns of a table, or raise an error that counts its faulty rows."""
    with table.checked():
        text = table.position(wanted.text, "--text-column")
        if wanted.reads_labels and table.find(wanted.label) == text:
            raise InputError(f"--text-column and --label-column both name {wanted.text!r}. Change one.")
        split = _split_position(table, wanted.split)
        texts = _texts(table, text)
        splits = _splits(table, split, wanted.default_split)
        if wanted.reads_labels and not wanted.refuses_labels(table):
            rows = _labelled_rows(table, texts, wanted, {text, split}, progress)
        else:
            reads_spans = wanted.reads_spans and not wanted.refuses_labels(table)
            marks = find_marks(table, texts, None, wanted.keep) if reads_spans else None
            labels: list[Labels] = read_labels(marks.table, "label", (), taken=None) if marks else [()] * len(table)
            rows = _table_rows(table, texts, wanted.keep, marks, labels)
    for position, name in enumerate(table.header):
        if name in wanted.unkept:
            rows.kept[name + ANONYMOUS] = table.column(position, optional=True)
    return replace(rows, splits=splits)


def split_in_name(filename: str) -> str:
    """Return the split that a file is named after, if any."""
    named = {SPLITS[word] for word in re.split(r"[^a-z]+", filename.lower()) if word and word in SPLITS}
    return named.pop() if len(named) == 1 else ""


def _texts(table: Table, position: int) -> list[str]:
    texts = table.column(position)
    if any(texts) and all(isinstance(parse_nested(text), list | dict) for text in texts if text):
        fields = shown_columns(field_names(table))
        table.fault(0, f"the text is a list or an object. Name whole sentences with --text-column: there are {fields}.")
    return table.storable(texts)


def _labelled_rows(table: Table, texts: list[str], wanted: Wanted, taken: set[int | None], progress: Progress) -> Rows:
    """Read the labels or ratings of a table's spans or else of its texts. The `taken` columns are not labels."""
    marks = find_marks(table, texts, wanted.label, wanted.keep)
    labelled, label = marks.table if marks else table, wanted.label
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
    if not as_labels:
        taken = {*taken, *map(table.find, wanted.keep)} if labelled is table else set()
        labels = read_labels(labelled, label, wanted.label_names, taken=taken)

    kept = [*wanted.keep, *(name for name in as_labels if fold(name) not in map(fold, wanted.keep))]
    rated = [*as_labels, *rating_columns(table, kept), *rating_columns(labelled, kept)]
    ratings = [name.strip() for name in kept if fold(name) in map(fold, rated)]
    rows = _table_rows(table, texts, kept, marks, labels)
    rows.respell({name: {cell: with_decimal_point(cell) for cell in rows.kept_cells()[name]} for name in ratings})
    return replace(rows, ratings=ratings)


def _split_position(table: Table, column: str | None) -> int | None:
    if column is None:
        return table.find("split")
    return None if fold(column) in ("", "none") else table.position(column, "--split-column")


def _splits(table: Table, position: int | None, default: str) -> list[str]:
    if position is None:
        return [default] * len(table)
    cells = table.column(position, optional=True)
    splits = {cell: SPLITS.get(fold(cell)) for cell in dict.fromkeys(cells)}
    remedy = "is not train, dev or test. Correct it, or read no split with --split-column none."
    table.fault_cells(cells, {cell: f"the split {quoted(cell)} {remedy}" for cell in splits if splits[cell] is None})
    return [splits[cell] or "" for cell in cells]


def _table_rows(table: Table, texts: list[str], keep: Sequence[str], marks: Marks | None, labels: list[Labels]) -> Rows:
    """Return a table's rows, in no split. `labels` has an entry for each of `marks` or, without them, for each row."""
    count = len(table)
    files = [(table.name, table.unit)] * count
    if marks is None:
        return Rows(texts, _kept(table, keep), [None] * count, labels, [""] * count, files, table.lines)
    if marks.list_column is None:
        kept = fields = _kept(table, keep)
    else:  # A name means a field of the listed spans, unless the table has such a column too.
        own = [name for name in keep if marks.table.find(name) is not None]
        own = [name for name in own if table.find(name) in (None, marks.list_column)]
        kept, fields = _kept(table, [name for name in keep if name not in own]), _kept(marks.table, own)
    spans: list[dict[tuple[int, int], Span]] = [{} for _ in texts]
    text_labels: list[Labels] = [()] * count
    for at, (row, offsets, given) in enumerate(zip(marks.owners, marks.offsets, labels, strict=True)):
        if offsets is None:
            text_labels[row] = given
        elif earlier := spans[row].get(offsets):  # Tools list a span once for each label.
            spans[row][offsets] = earlier._replace(labels=tuple(sorted({*earlier.labels, *given})))
        else:
            spans[row][offsets] = Span(*offsets, given, {name: cells[at] for name, cells in fields.items()})
    marked: list[Spans] = [tuple(each.values()) for each in spans]
    return Rows(texts, kept, marked, text_labels, [""] * count, files, table.lines, are_spans=marks.list_column is None)


def _kept(table: Table, names: Sequence[str]) -> Columns:
    """Return the kept columns, named as the user wrote."""
    kept: Columns = {}
    positions = set()
    for name in map(str.strip, names):
        if not name:
            raise no_column(table.name, name, table.header, "--keep-columns")
        if fold(name) in PLACE_COLUMNS and table.find(name) is None:
            files = table.column("file") if table.unit == "file" else [table.name] * len(table)
            kept[name] = table.storable(files if fold(name) == "file" else list(map(os.path.dirname, files)))
        elif (position := table.position(name, "--keep-columns")) not in positions:
            positions.add(position)
            kept[name] = table.storable(table.column(position, optional=True))
    return kept
