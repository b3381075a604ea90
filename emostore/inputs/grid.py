"""What every file format is first read into: rows of strings, and the rule that finds where the table starts."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from emostore.errors import InputError

MAX_ROWS = 2_000_000
MAX_CELLS = 200_000_000
# How far down a header is looked for. The prose above NRC's lexicons runs to about 50 lines.
HEAD_ROWS = 200

Row = tuple[str, ...]
RowTest = Callable[[Row], bool]


class Grid(NamedTuple):
    """A file's table. `rows` may be ragged, and `lines` numbers them for messages, in `unit`s.

    `faults` says what is wrong on each line that could not be read.
    """

    header: Row
    rows: list[Row]
    lines: Sequence[int | str]
    unit: str
    faults: dict[int, str]


class Start(NamedTuple):
    """The position of a table's first row, whether that row is a header, and how well the rows below support it."""

    row: int
    is_header: bool
    support: int


@dataclass(frozen=True)
class TableSpec:
    """How a caller recognises its table. The tests get a row's cells, stripped and case-folded.

    `is_header` recognises the header; with no test at all, that is the first row. `is_row` recognises a row of data,
    for files whose header may have any names or be missing. In a `word_list`, `#` starts a comment and spaces may be
    the separator. A `headerless` table is data from its first row on.
    """

    is_header: RowTest | None = None
    is_row: RowTest | None = None
    word_list: bool = False
    headerless: bool = False

    def is_comment(self, row: Row) -> bool:
        """Whether `row` is a `#` comment. A hashtag with its scores is not, nor is any row of a corpus."""
        if not (self.word_list and row[0].startswith("#")):
            return False
        cells = folded(row)
        is_hashtag = len(cells) > 1 and row[0][1:2].isalnum()
        return not is_hashtag and not (self.is_row and self.is_row(cells))

    def named_start(self, head: Sequence[Row]) -> Start | None:
        """Find the first row of `head` that is a header."""
        if self.headerless or (self.is_header is None and self.is_row is not None):
            return None
        is_header = self.is_header or bool
        rows = [folded(row) for row in head]
        data_rows = 0
        for position, cells in enumerate(rows):
            if cells and is_header(cells) and not self.is_comment(head[position]) and not _amid_data(rows, position):
                # A lone "Text" just above "text,label" is a title.
                below = range(position + 1, len(rows))[:3] if self.is_header and len(cells) == 1 else ()
                position = next((at for at in below if len(rows[at]) > 1 and is_header(rows[at])), position)
                return Start(position, True, len(rows[position]))
            data_rows += bool(cells and self.is_row and self.is_row(cells))
            if data_rows > 2:  # The table has begun, so a row that looks like a header is data.
                break
        return None

    def unnamed_start(self, head: Sequence[Row]) -> Start | None:
        """Find the first row of data in `head`, or the header above it, whatever that header's names."""
        rows = [folded(row) for row in head]
        if self.headerless:
            return Start(0, False, len(rows)) if any(rows) else None
        fits = [bool(cells and self.is_row and self.is_row(cells)) for cells in rows]
        widths = Counter(len(cells) for cells, fit in zip(rows, fits, strict=True) if fit)
        if not widths:
            return None
        width, support = max(widths.items(), key=lambda item: item[::-1])
        first = next(position for position, cells in enumerate(rows) if fits[position] and len(cells) >= width)
        values = {cell for cells, fit in zip(rows, fits, strict=True) if fit for cell in enumerate(cells)}
        words = {(position, cell) for position, cell in values if any(map(str.isalpha, cell))}
        for above in reversed(range(first)):
            if not rows[above] or self.is_comment(head[above]):
                continue
            if len(rows[above]) > 1 and not words.isdisjoint(enumerate(rows[above])):
                first = above  # It shares a word with the rows below: faulty data, to be reported and not skipped.
            elif not fits[above]:
                if len(rows[above]) >= width:
                    return Start(above, True, support)
                break
        return Start(first, False, support)


class NoTableError(InputError):
    """No row of a file is the header or the data that its reader expects. `seen` is the likeliest header."""

    def __init__(self, name: str, head: Iterable[Row]) -> None:
        self.seen = max(map(trimmed, head), key=len, default=())
        super().__init__(f"{name} {'has no table with the expected columns' if self.seen else 'is empty'}.")


def fold(name: str) -> str:
    """Return `name` as headers are compared: without case or outer spaces."""
    return name.strip().strip("\ufeff\u200b").casefold()


def trimmed(row: Sequence[str]) -> Row:
    """Return `row` without the empty cells at its end."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return tuple(row[:end])


def folded(row: Row) -> Row:
    """Return the cells of `row` as the tests of a `TableSpec` see them."""
    return tuple(map(fold, trimmed(row)))


def too_many_rows(name: str) -> InputError:
    """Return the error for a table past `MAX_ROWS`."""
    return InputError(
        f"{name} has more than {MAX_ROWS:,} rows, which is the limit. "
        "Use a sample of it or, for a corpus, name the words to look for with --words."
    )


def check_cells(name: str, rows: int, columns: int) -> None:
    """Refuse a table past `MAX_CELLS`."""
    if rows * columns > MAX_CELLS:
        raise InputError(f"{name} has more than {MAX_CELLS:,} cells, which is the limit. Save only the needed columns.")


def collect(
    name: str, records: Iterable[tuple[int, Row]], has_header: bool, spec: TableSpec, unit: str = "line"
) -> Grid:
    """Gather numbered `records` into a grid, without empty rows, comments, Markdown and repeats of the header."""
    header: Row = ()
    names: Row = ()
    rows: list[Row] = []
    lines: list[int] = []
    for line, row in records:
        content = "".join(row).strip()
        if not content or content == "```" or (spec.word_list and spec.is_comment(row)):
            continue
        if has_header and not header:
            header = tuple(cell.strip().strip("\ufeff\u200b") for cell in trimmed(row))
            names = folded(row)
        elif len(names) > 1 and fold(row[0]) == names[0] and folded(row) == names:
            continue
        elif rows or not _is_rule(row):
            if len(rows) == MAX_ROWS:
                raise too_many_rows(name)
            rows.append(row)
            lines.append(line)
    return Grid(header, rows, lines, unit, {})


def _amid_data(rows: Sequence[Row], position: int) -> bool:
    """Whether a row stands right below one of its width and shares a cell with another, as no header does."""
    cells = rows[position]
    if len(cells) < 2 or position == 0 or len(rows[position - 1]) != len(cells):
        return False
    own = {(at, cell) for at, cell in enumerate(cells) if cell}
    return any(len(row) == len(cells) and row != cells and not own.isdisjoint(enumerate(row)) for row in rows)


def _is_rule(row: Row) -> bool:
    return all(not cell.strip() or ("---" in cell and not cell.strip(" -:+")) for cell in row)
