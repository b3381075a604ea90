"""The rows of a table as texts, with their kept columns, labels and spans."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from emostore.inputs.cells import fold, parse_nested
from emostore.inputs.dates import DateOrder, iso_dates
from emostore.inputs.records import ANONYMOUS, Labels, Span, Spans
from emostore.inputs.spans import Marks
from emostore.inputs.table import Table, no_column

MAX_CHARACTERS = 100_000
TOO_LONG = (
    f"the text is longer than the limit of {MAX_CHARACTERS:,} characters. "
    "Split it into sentences or paragraphs, as `emostore extract --cut sentences` does."
)

Columns = dict[str, list[str]]


@dataclass
class Rows:
    """Texts and what is known of each, in lists of one length: whole columns are far quicker than an object a row.

    `ratings` names the kept columns that hold ratings. With `are_spans`, each row marks one span of its text.
    """

    texts: list[str]
    kept: Columns
    spans: list[Spans]
    labels: list[Labels]
    splits: list[str]
    ratings: Sequence[str] = ()
    are_spans: bool = False

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Sequence[int]) -> "Rows":
        """Return the rows at these positions."""

        def taken(column: list) -> list:
            return [column[row] for row in rows]

        kept = {name: taken(cells) for name, cells in self.kept.items()}
        texts, spans, labels, splits = taken(self.texts), taken(self.spans), taken(self.labels), taken(self.splits)
        return Rows(texts, kept, spans, labels, splits, self.ratings, self.are_spans)

    def kept_cells(self) -> Columns:
        """Return the cells of each kept column, those of the texts and then those of the spans."""
        columns = defaultdict(list, {name: list(cells) for name, cells in self.kept.items()})
        for fields in self._span_fields():
            for name, cell in fields.items():
                columns[name].append(cell)
        return columns

    def respell(self, spellings: Mapping[str, Mapping[str, str]]) -> None:
        """Replace the kept cells, of texts and of spans, for which their column has another spelling."""
        for name, spelling in spellings.items():
            if name in self.kept:
                self.kept[name] = [spelling.get(cell, cell) for cell in self.kept[name]]
            for fields in self._span_fields():
                if name in fields:
                    fields[name] = spelling.get(fields[name], fields[name])

    def _span_fields(self) -> Iterator[dict[str, str]]:
        return (span.columns for spans in filter(None, self.spans) for span in spans if span.columns)


def concatenated(parts: Sequence[Rows]) -> Rows:
    """Return the rows of all `parts`. A kept column that one of them lacks is empty there."""
    names = dict.fromkeys(name for part in parts for name in part.kept)
    return Rows(
        texts=[text for part in parts for text in part.texts],
        kept={name: [cell for part in parts for cell in part.kept.get(name, [""] * len(part))] for name in names},
        spans=[spans for part in parts for spans in part.spans],
        labels=[labels for part in parts for labels in part.labels],
        splits=[split for part in parts for split in part.splits],
        ratings=list(dict.fromkeys(name for part in parts for name in part.ratings)),
        are_spans=any(part.are_spans for part in parts),
    )


def table_rows(table: Table, texts: list[str], keep: Sequence[str], marks: Marks | None, labels: list[Labels]) -> Rows:
    """Return a table's rows, in no split. `labels` has an entry for each of `marks` or, without them, for each row."""
    count = len(table)
    if marks is None:
        return Rows(texts, _kept(table, keep), [None] * count, labels, [""] * count)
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
    return Rows(texts, kept, marked, text_labels, [""] * count, are_spans=marks.list_column is None)


def text_cells(table: Table, position: int) -> list[str]:
    """Return a column of texts. One that a store cannot hold is a fault."""
    texts = table.column(position)
    if any(texts) and all(isinstance(parse_nested(text), list | dict) for text in texts if text):
        table.fault(0, "the text is a list or an object. Give whole sentences, in the column of --text-column.")
    return table.storable(texts)


def date_spellings(parts: Iterable[Rows], order: DateOrder) -> dict[str, dict[str, str]]:
    """Return the ISO spellings of each kept column's dates. All rows count: a few may not show which is the day."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for rows in parts:
        for name, cells in rows.kept_cells().items():
            if not name.endswith(ANONYMOUS):
                values[name] |= dict.fromkeys(cells)
    pairs = {name: zip(cells, iso_dates(list(cells), name, order), strict=True) for name, cells in values.items()}
    return {name: {cell: date for cell, date in pairs[name] if date != cell} for name in pairs}


def unkept_columns(table: Table, taken: Iterable[str]) -> Columns:
    """Return the cells of every named column but the `taken` ones, under the name of its anonymous copy."""
    known = {table.position(name) for name in taken if table.find(name) is not None or name.isdecimal()}
    names = {at: name.strip() for at, name in enumerate(table.header) if at not in known and name.strip()}
    return {name + ANONYMOUS: table.column(at, optional=True) for at, name in names.items()}


def _kept(table: Table, names: Sequence[str]) -> Columns:
    """Return the kept columns, named as the user wrote. `file` and `folder` say where a row is from."""
    kept: Columns = {}
    positions = set()
    for name in map(str.strip, names):
        if not name:
            raise no_column(table.name, name, table.header, "--keep-columns")
        if fold(name) in ("file", "folder") and table.find(name) is None:
            files = table.column("file") if table.unit == "file" else [table.name] * len(table)
            kept[name] = table.storable(files if fold(name) == "file" else list(map(os.path.dirname, files)))
        elif (position := table.position(name, "--keep-columns")) not in positions:
            positions.add(position)
            kept[name] = table.storable(table.column(position, optional=True))
    return kept
