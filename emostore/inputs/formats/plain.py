"""Plain text with a text on each line."""

from collections.abc import Iterator

from emostore.errors import InputError
from emostore.inputs.sources import File
from emostore.inputs.table import MAX_ROWS, Table, check_rows

ENDINGS = ("", ".txt", ".text", ".md")


def read_lines(file: File, streamed: bool, *, blank_lines: bool = False) -> Iterator[Table]:
    """Read a text file as a table with the one column `text`. Lines with nothing on them are rows if `blank_lines`."""
    if not (streamed or blank_lines) and sum(block.data.count(b"\n") for block in file.blocks()) > MAX_ROWS:
        check_rows(file.name, sum(not line.isspace() for block in file.blocks() for line in file.lines(block)))
    is_empty = True
    for block in file.blocks():
        numbered = enumerate(file.lines(block), block.first_line)
        lines = {at: line.rstrip("\r\n") for at, line in numbered if blank_lines or not line.isspace()}
        is_empty = is_empty and not lines
        yield Table(file.name, ("text",), [(line,) for line in lines.values()], list(lines))
    if is_empty:
        raise InputError(f"{file.name} is empty.")
