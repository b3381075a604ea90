"""Texts with their kept columns, labels and spans: what the layout step makes of a table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from emostore.inputs.dates import DateOrder, iso_dates
from emostore.inputs.records import ANONYMOUS, Labels, Spans

Columns = dict[str, list[str]]


@dataclass
class Rows:
    """Texts and what is known of each, in lists of one length: whole columns are far quicker than an object a row.

    `files` has the name of each row's file and what its `lines` count there, such as `line` or `record`.
    `ratings` names the kept columns that hold ratings. With `are_spans`, each row marks one span of its text.
    """

    texts: list[str]
    kept: Columns
    spans: list[Spans]
    labels: list[Labels]
    splits: list[str]
    files: list[tuple[str, str]]
    lines: Sequence[Any]
    ratings: Sequence[str] = ()
    are_spans: bool = False

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def is_labelled(self) -> bool:
        """Whether any text has a label, a span or a rating."""
        return bool(self.ratings) or any(self.labels) or any(self.spans)

    def where(self, row: int) -> str:
        """Return a row's place for a message, such as `posts.csv, line 12`."""
        name, unit = self.files[row]
        return f"{name}, {unit} {self.lines[row]}"

    def take(self, rows: Sequence[int]) -> "Rows":
        """Return the rows at these positions."""

        def taken(column: Sequence) -> list:
            return [column[row] for row in rows]

        return replace(
            self,
            texts=taken(self.texts),
            kept={name: taken(cells) for name, cells in self.kept.items()},
            spans=taken(self.spans),
            labels=taken(self.labels),
            splits=taken(self.splits),
            files=taken(self.files),
            lines=taken(self.lines),
        )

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
        files=[file for part in parts for file in part.files],
        lines=[line for part in parts for line in part.lines],
        ratings=list(dict.fromkeys(name for part in parts for name in part.ratings)),
        are_spans=any(part.are_spans for part in parts),
    )


def date_spellings(parts: Iterable[Rows], order: DateOrder) -> dict[str, dict[str, str]]:
    """Return the ISO spellings of each kept column's dates. All rows count: a few may not show which is the day."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for rows in parts:
        for name, cells in rows.kept_cells().items():
            if not name.endswith(ANONYMOUS):
                values[name] |= dict.fromkeys(cells)
    pairs = {name: zip(cells, iso_dates(list(cells), name, order), strict=True) for name, cells in values.items()}
    return {name: {cell: date for cell, date in pairs[name] if date != cell} for name in pairs}
