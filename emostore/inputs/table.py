"""The one table reader: CSV, TSV and their kin, JSON, Parquet and workbooks, with every cell as a string."""

import codecs
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from emostore.errors import InputError
from emostore.inputs.delimited import Lines, read_delimited
from emostore.inputs.grid import Grid, Row, TableSpec, fold, trimmed
from emostore.inputs.sources import File, ending
from emostore.inputs.structured import read_json, read_parquet
from emostore.inputs.workbooks import read_workbook

# Files that people mistake for tables or text, by their first bytes.
_OTHER_FORMATS = {
    rb"\x80[\x02-\x05]": "a Python pickle, which is never loaded because it can run code",
    rb"%PDF-": "a PDF",
    rb"\{\\rtf": "an RTF document",
    rb"\$FL[23]": "an SPSS file",
    rb"<stata_dta>": "a Stata file",
    rb"(RD[AX][23]\n)?X\n\0\0": "an R data file",
    rb"SQLite format": "an SQLite database",
    rb"ARROW1|\xff\xff\xff\xff": "an Arrow file",
}
# What R, pandas and spreadsheets write for a missing value.
MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "."))
_NUMBER = re.compile(r"[+\-−]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+\-−]?[1-9][0-9]{0,2},[0-9]{3}")


@dataclass(frozen=True)
class Table:
    """A file's rows. `header` is empty if it has none; `name` is its base name and `checksum` its SHA-256.

    A column is given by its position, or by its name in any case, with or without spaces and underscores. Bad rows are
    gathered in `faults`, by line, so that one error can count them all: read a table inside `with table.checked()`.
    """

    name: str
    checksum: str
    header: Row
    rows: list[Row]
    lines: Sequence[Any]
    unit: str
    faults: dict[int, str]
    width: int

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, *names: str) -> int | None:
        """Return the position of the first of `names` that is a column, or None."""
        for name in names:
            positions = [position for position, each in enumerate(self.header) if fold(each) == fold(name)]
            positions = positions or [at for at, each in enumerate(self.header) if _bare(each) == _bare(name) != ""]
            if len(positions) > 1:
                raise InputError(f"{self.name} has {len(positions)} columns named {name!r}. Rename all but one.")
            if positions:
                return positions[0]
        return None

    def position(self, column: str | int, flag: str = "") -> int:
        """Return the position of `column`, or raise an error that lists the columns and names `flag` as the remedy.

        A name such as "2", if no column has it, counts columns from 1.
        """
        position = column if isinstance(column, int) else self.find(column)
        if position is None and str(column).strip().isdecimal() and 0 < int(column) <= self.width:
            return int(column) - 1
        if position is None:
            raise no_column(self.name, str(column), self.header, flag)
        return position

    def column(self, column: str | int, *, optional: bool = False) -> list[str]:
        """Return a column's cells as written. A row that ends before it is a fault, unless it is `optional`."""
        position = self.position(column)
        with suppress(IndexError):
            return [row[position] for row in self.rows]
        for at in () if optional else [at for at, row in enumerate(self.rows) if len(row) <= position]:
            self.fault(
                at,
                f"the row has {len(self.rows[at])} of the table's {self.width} fields. "
                "Complete or remove it; a text with a line break needs quotes around it.",
            )
        return [row[position] if position < len(row) else "" for row in self.rows]

    def numbers(self, column: str | int, *, empty: float | None = None) -> list[float]:
        """Return a column as finite numbers, with decimal points or commas. Empty cells are faults, or `empty`."""
        cells = [cell.strip() for cell in self.column(column, optional=empty is not None)]
        values = {cell: to_number(cell) if cell else empty for cell in dict.fromkeys(cells)}
        wrong = [cell for cell, value in values.items() if value is None]
        self.fault_cells(cells, {cell: f"expected a number such as 0.5, not {quoted(cell)}." for cell in wrong})
        with_comma = [cell for cell in values if "," in cell]
        if with_comma and all(map(_THOUSANDS.fullmatch, with_comma)) and not self._has_decimal_commas():
            doubt = f"the comma in {with_comma[0]!r} may mark decimals or thousands. Write it with a point or without."
            self.fault(cells.index(with_comma[0]), doubt)
        return [values[cell] or 0.0 for cell in cells]

    def _has_decimal_commas(self) -> bool:
        cells = (cell.strip() for row in self.rows for cell in row if "," in cell)
        return any(is_number(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells)

    def where(self, row: int) -> str:
        """Return the place of a row in its file, such as `line 12`."""
        return f"{self.unit} {self.lines[row]}"

    def without_first(self, count: int) -> "Table":
        """Return the table without its first `count` rows."""
        return replace(self, rows=self.rows[count:], lines=self.lines[count:])

    def fault(self, row: int, message: str) -> None:
        """Record what is wrong with `self.rows[row]`, in one sentence, and then the remedy."""
        self.faults.setdefault(self.lines[row], message)

    def fault_cells(self, cells: Sequence[str], messages: Mapping[str, str]) -> None:
        """Record a fault for each of a column's `cells` that has a message."""
        for row, cell in enumerate(cells if messages else ()):
            if cell in messages:
                self.fault(row, messages[cell])

    @contextmanager
    def checked(self) -> Iterator["Table"]:
        """Raise one error for all the bad rows when the block ends. They go before any error that they may cause."""
        try:
            yield self
        except InputError:
            if not self.faults:
                raise
        self.check()

    def check(self) -> None:
        """Raise an error that counts the bad rows and shows the first few, if there are any."""
        if self.faults:
            (first, message), *others = sorted(self.faults.items())
            shown = [f"\n  {self.unit} {line}: {other}" for line, other in others[:4]]
            count = f"\n{len(self.faults):,} rows are faulty. {'Among the others' if others[4:] else 'Also'}:"
            raise InputError(f"{self.name}, {self.unit} {first}: {message}{count if others else ''}{''.join(shown)}")


def _bare(name: str) -> str:
    return fold(name).replace(" ", "").replace("_", "")


def read_table(file: File, encoding: str, spec: TableSpec) -> Table:
    """Read the table that `spec` describes, skipping any title above it and any empty rows."""
    return to_table(file.name, file.checksum, _grid(file, encoding, spec))


def to_table(name: str, checksum: str, grid: Grid) -> Table:
    """Return a grid as a table, without a last row of totals. A row with too many fields is a fault."""
    header, rows, lines, unit, faults = grid
    if rows and _ends_with_totals(rows):
        rows, lines = rows[:-1], lines[:-1]
    width = len(header) or max(Counter(len(trimmed(row)) for row in rows[:10_000]).most_common(1), default=(0, 0))[0]
    table = Table(name, checksum, header, rows, lines, unit, faults, width)
    if not rows:
        table.check()
        raise InputError(f"{name} has no rows{' below its header' if header else ''}.")
    # Empty fields at the end of most rows are padding. On one row, they are what a stray separator pushed out.
    lengths = Counter(map(len, rows))
    padded = max(width, min(lengths, key=lambda length: (-lengths[length], length)) if unit == "line" else max(lengths))
    for position, row in enumerate(rows):
        if len(row) > width and (len(row) > padded or len(trimmed(row)) > width):
            fields = max(len(row) - padded + width, len(trimmed(row)))
            table.fault(
                position,
                f"the row has {fields} fields, but {'the header has' if header else 'the others have'} {width}. "
                "Put quotes around a cell that holds the separator, and name every column.",
            )
    return table


def _ends_with_totals(rows: list[Row]) -> bool:
    """Whether the last row is a spreadsheet's sums, and not an entry for the word "total"."""
    title, *sums = [(position, cell) for position, cell in enumerate(rows[-1]) if cell.strip()] or [(0, "")]
    if fold(title[1]).rstrip(":") not in ("total", "totals", "sum"):
        return False
    exceeds = False
    for position, cell in sums:
        total = to_number(cell)
        above = [to_number(row[position]) or 0.0 for row in rows[:-1] if position < len(row)]
        if total is None or not math.isclose(total, math.fsum(above), rel_tol=1e-3):
            return False
        exceeds = exceeds or total > max([1.0, *above])
    return exceeds


def _grid(file: File, encoding: str, spec: TableSpec) -> Grid:
    name, data, _ = file
    if data.startswith(b"PAR1") or ending(name) == ".parquet":
        return read_parquet(name, data)
    if ending(name) in (".docx", ".doc", ".odt", ".numbers", ".zip"):
        raise InputError(f"{name}: {ending(name)} files are not read. Save it as CSV, xlsx or plain text.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or ending(name) == ".xlsx":
        return read_workbook(name, data, spec)
    with lines_of(file, encoding) as open_lines:
        return (
            read_json(name, open_lines)
            if is_json(name, open_lines().read(2000))
            else read_delimited(name, open_lines, spec)
        )


def is_json(name: str, start: str) -> bool:
    """Whether a text file is JSON, by its name or its start."""
    return ending(name) in (".jsonl", ".ndjson", ".json") or bool(re.match(r'\s*\{\s*"[^"\n]*"\s*:', start))


@contextmanager
def lines_of(file: File, encoding: str) -> Iterator[Lines]:
    """Yield a function that opens a text file's lines afresh. It waits as UTF-8, which is far smaller than a string."""
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, file.data):
            raise InputError(f"{file.name} is {what}. Save it as CSV, Parquet or plain text.")
    with decoding(file.name, encoding, file.data):
        data = file.data if encoding == "utf-8" else file.data.decode(encoding).encode()
        # CR CR LF ends the lines of a CSV file that was written in text mode on Windows.
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\r\n", b"\r\n")
        if b"\0" in data[:4]:  # UTF-16 without a byte order mark is valid UTF-8
            raise UnicodeError
        yield lambda: io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="")


def decode(file: File, encoding: str) -> str:
    """Return a file's text, without a byte order mark."""
    with lines_of(file, encoding) as open_lines:
        return open_lines().read()


@contextmanager
def decoding(name: str, encoding: str, data: bytes = b"") -> Iterator[None]:
    """Explain a failure to decode a file, with the line if its `data` is at hand."""
    try:
        "".encode(encoding)  # refuses a codec that is not for text, such as hex
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Usual ones are utf-8, cp1252 and utf-16.") from None
    try:
        yield
    except UnicodeError:
        place = ""
        try:
            data.decode(encoding)
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            place = f", line {line}: the file"
        raise InputError(
            f"{name}{place} is not {encoding} text. "
            "Save it as UTF-8, or name its encoding with --encoding, such as cp1252 or utf-16."
        ) from None


def to_number(cell: str) -> float | None:
    """Return the finite number that `cell` writes in digits, if it does. `nan` and `infinity` are words."""
    if len(cell) > 400:
        return None
    cell = unicodedata.normalize("NFKC", cell).strip()
    value = float(cell.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(cell) else math.inf
    return value if math.isfinite(value) else None


def is_number(cell: str) -> bool:
    """Whether `cell` is a number."""
    return to_number(cell) is not None


def quoted(cell: str) -> str:
    """Return a cell as messages show it: short, with control characters escaped."""
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")


def shown_columns(header: Iterable[str]) -> str:
    """Return a header as messages show it."""
    names = [cell.strip() for cell in header if cell.strip()]
    return ", ".join(map(quoted, names[:15])) + (", ..." if len(names) > 15 else "")


def no_column(name: str, column: str, header: Iterable[str], flag: str) -> InputError:
    """Return the error for a `column` that the file `name` lacks."""
    remedy = f"Choose one with {flag}" if flag else "Rename one"
    by_position = f"give a position, as in {flag} 1, or " if flag == "--text-column" else ""
    return InputError(
        f"{name} has no column {column!r}. Its columns are {shown_columns(header)}. {remedy}. "
        f"If those are not names, {by_position}add a header row."
    )
