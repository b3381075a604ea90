"""Text tables: which separator they use, and whether their quotes are syntax or text."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import TextIO

from emostore.errors import InputError
from emostore.inputs.cells import Row, folded, trimmed
from emostore.inputs.grid import HEAD_ROWS, NoTableError, Start, TableSpec, collect
from emostore.inputs.table import MAX_ROWS, Table, check_rows

# In order of preference: a comma comes last because it is also a decimal mark and part of prose.
SEPARATORS = ("\t", ";", "|", ",")
SPACES = " "
# Splits nothing, so that a one-column table keeps its commas.
NO_SEPARATOR = "\x1f"

# Opens a file's lines afresh. A large file takes several passes, so that its lines are never all in memory.
Lines = Callable[[], TextIO]


@contextmanager
def _long_cells() -> Iterator[None]:
    limit = csv.field_size_limit(2**31 - 1)  # The default is too short for a document.
    try:
        yield
    finally:
        csv.field_size_limit(limit)


@_long_cells()
def read_delimited(name: str, open_lines: Lines, spec: TableSpec) -> Table:
    """Read the table in a text file, from its header or first row on."""
    head = list(islice(open_lines(), HEAD_ROWS))
    separator, (top, has_header, _) = _find_start(name, head, spec)
    padded = False
    if has_header or spec.headerless:
        if has_header and len(_cells(head[top], separator)) == 1:
            separator = NO_SEPARATOR
        # Spaces around a text count, since spans count them, unless the first line shows that they are only padding.
        padded = any(cell != cell.strip() for cell in trimmed(_split(head[top], separator))[1:])
    elif head[top].count('"') % 2:  # The first row may have begun further up, with a quoted line break.
        top = max((at for at in range(top) if head[at].startswith('"') and head[at].count('"') % 2), default=top)

    def body() -> Iterator[str]:
        return islice(open_lines(), top, None)

    def gather(records: Iterator[tuple[int, Row]]) -> Table:
        if padded:
            records = ((line, tuple(cell.strip() for cell in row)) for line, row in records)
        return collect(name, records, has_header, spec, "line")

    def literally() -> Table:
        return gather((line, _split(content, separator)) for line, content in enumerate(body(), top + 1))

    _refuse_long_table(name, body, separator)
    # Tab-separated files and lists of sentences are as often written with no quoting at all.
    bare, escaped = _count_quotes(head[top], body(), separator) if separator in ("\t", NO_SEPARATOR) else (0, 1)
    if separator == SPACES or bare > escaped:
        return literally()
    try:
        spread: list[tuple[int, int, Row]] = []
        table = gather(_unquoted(name, body(), top + 1, separator, padded or spec.word_list, spread))
        _refuse_merged_rows(table, spread, open_lines(), separator)
    except _QuoteError:
        if escaped:
            raise
        return literally()
    if spread and separator == NO_SEPARATOR and not escaped:
        raise _merged(name, *spread[0][:2])
    return table


def holds_table(lines: Sequence[str], spec: TableSpec, surely: bool) -> bool:
    """Whether the first filled lines of a text file are a table, and not prose that happens to hold a column's name.

    With `surely`, a separator on most lines is not enough: the table needs a header or rows that `spec` knows.
    """
    if _usual_separator(lines, spec, surely) != NO_SEPARATOR:
        return True
    try:
        separator, start = _find_start("", lines, TableSpec(spec.is_header))
    except NoTableError:
        return False
    header, *rows = (len(_cells(line, separator)) for line in lines[start.row :])
    return start.row == 0 or (header > 1 and 2 * sum(width >= header for width in rows) > len(rows))


def _usual_separator(lines: Sequence[str], spec: TableSpec, known_rows_only: bool = False) -> str:
    """Return the separator that most lines have. In prose, a space or three digits follow a comma or a semicolon."""
    filled = [line.strip() for line in lines if line.strip()]
    for separator in SEPARATORS:
        mark = re.compile(re.escape(separator) + ("" if separator in "\t|" else r'(?!\d{3}\b)"?\w'))
        rows = sum(
            bool(not known_rows_only and mark.search(line))
            or bool(spec.is_row and spec.is_row(folded(_cells(line, separator))))
            for line in filled
            if separator in line
        )
        if 2 * rows > len(filled):
            return separator
    return NO_SEPARATOR


class _QuoteError(InputError):
    """A quote cannot be read as CSV syntax."""


def _split(line: str, separator: str) -> Row:
    return tuple(line.split() if separator == SPACES else line.rstrip("\r\n").split(separator))


def _cells(line: str, separator: str) -> Row:
    """Split one line on its own, forgiving its quotes: it may be a title, or part of a longer row."""
    line = line[:50_000]
    if separator == SPACES:
        return _split(line, separator)
    cells = next(csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True), [])
    return tuple(cells) if line.count('"') % 2 == 0 else _split(line, separator)


def _find_start(name: str, lines: Sequence[str], spec: TableSpec) -> tuple[str, Start]:
    if spec.headerless and lines:
        return _usual_separator(lines, spec), Start(0, False, len(lines))
    heads = {separator: [_cells(line, separator) for line in lines] for separator in SEPARATORS}
    named = [(separator, start) for separator, head in heads.items() if (start := spec.named_start(head))]
    if named:
        return min(named, key=lambda found: (found[1].support == 1, found[1].row, -found[1].support))
    if spec.word_list:
        heads[SPACES] = [_cells(line, SPACES) for line in lines]
    unnamed = [(separator, start) for separator, head in heads.items() if (start := spec.unnamed_start(head))]
    if unnamed:
        # Any file can be split at spaces, so a real separator wins even if a few of its rows are faulty.
        best = max(start.support for _, start in unnamed)
        return next(found for found in unnamed if found[1].support * 2 > best)
    if spec.word_list and (start := spec.named_start(heads[SPACES][:1])):
        return SPACES, start
    filled = (position for position, line in enumerate(lines) if line.strip())
    rows = [[heads[separator][position] for separator in SEPARATORS] for position in islice(filled, 5)]
    likeliest = next((row for row in rows if any(len(trimmed(cells)) > 1 for cells in row)), rows[0] if rows else [])
    raise NoTableError(name, likeliest, spec)


def _refuse_long_table(name: str, body: Callable[[], Iterator[str]], separator: str) -> None:
    """Count the rows without keeping them, which is several times quicker than reaching the limit while reading."""
    beyond = MAX_ROWS + HEAD_ROWS
    with suppress(csv.Error):  # Reading the table reports it, with its line.
        rows = filter(any, csv.reader(body(), delimiter=separator))
        if any(islice(body(), beyond, None)) and any(islice(rows, beyond, None)):
            check_rows(name, beyond)


def _count_quotes(first: str, lines: Iterable[str], separator: str) -> tuple[int, int]:
    """Count the cells with a quote that no CSV writer would leave, and those that only a CSV writer would make."""
    bare = escaped = 0
    for line in lines:
        if '"' in line:
            for cell in _split(line, separator):
                inside = cell.strip().removeprefix('"').removesuffix('"')
                if '"' in cell.replace('""', "").strip().strip('"'):
                    bare += 1
                elif '""' in inside and len(inside) == len(cell.strip()) - 2:
                    escaped += 1
    # A header in quotes settles it.
    return (0, 1) if re.match(r'"[^"]*"(\t|\s*$)', first) and not bare else (bare, escaped)


def _unquoted(
    name: str, lines: Iterable[str], first: int, separator: str, padded: bool, spread: list[tuple[int, int, Row]]
) -> Iterator[tuple[int, Row]]:
    """Yield CSV records with their line numbers, and add those that run over several lines to `spread`."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    line = first
    try:
        for cells in reader:
            following = first + reader.line_num
            if following > line + 1:
                spread.append((line, following - 1, tuple(cells)))
            yield line, tuple(cells)
            line = following
    except csv.Error:
        raise _QuoteError(
            f"{name}, line {line}: a quote opens a cell and does not close it at its end. "
            'Put the whole cell in quotes and double those inside it, as in "a ""b"" c".'
        ) from None


def _refuse_merged_rows(table: Table, spread: list[tuple[int, int, Row]], lines: Iterator[str], separator: str) -> None:
    """Two stray quotes on different lines are valid CSV, and would swallow the rows between them.

    A real cell with line breaks differs in that its lines are not each a whole row, with a label or an id in place.
    """
    if not spread or separator == NO_SEPARATOR:
        return
    width = len(table.header) or max(map(len, table.rows), default=0)
    firsts = {_pattern(row[0]) for row in table.rows}
    lasts = {_pattern(row[-1]) for row in table.rows}
    passed = 0
    for first, last, cells in spread:
        rows = [_split(line, separator) for line in islice(lines, first - 1 - passed, last - passed) if line.strip()]
        passed = last
        if any(len(row) < width for row in rows):
            continue
        column = next((at for at, cell in enumerate(cells) if "\n" in cell or "\r" in cell), 0)
        swallowed, known = (rows[0][-1], lasts) if column < width - 1 else (rows[-1][0], firsts)
        # A small table may not repeat its labels.
        lone_word = len(table.rows) < 50 and swallowed.isalnum()
        if separator == "\t" or lone_word or (swallowed.strip() and _pattern(swallowed) in known):
            raise _merged(table.name, first, last)


def _merged(name: str, first: int, last: int) -> InputError:
    return _QuoteError(
        f"{name}, line {first}: a quote opens here and closes on line {last}, but these look like separate rows. "
        "Put each such text in quotes and double those inside it, or save the table as xlsx."
    )


def _pattern(cell: str) -> str:
    return re.sub(r"\d+", "0", cell[:40].strip().casefold())
