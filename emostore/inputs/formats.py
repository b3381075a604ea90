"""The one table reader. It tells a file's format, and decodes the file if it is text."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from emostore.errors import InputError
from emostore.inputs.delimited import Lines, read_delimited
from emostore.inputs.grid import TableSpec
from emostore.inputs.sources import File, ending
from emostore.inputs.structured import read_json, read_parquet
from emostore.inputs.table import Table, tidied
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


def read_table(file: File, encoding: str, spec: TableSpec) -> Table:
    """Read the table that `spec` describes, skipping any title above it and any empty rows."""
    name, data, checksum = file
    if data.startswith(b"PAR1") or ending(name) == ".parquet":
        table = read_parquet(name, data)
    elif ending(name) in (".docx", ".doc", ".odt", ".numbers", ".zip"):
        raise InputError(f"{name}: {ending(name)} files are not read. Save it as CSV, xlsx or plain text.")
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or ending(name) == ".xlsx":
        table = read_workbook(name, data, spec)
    else:
        with lines_of(file, encoding) as lines:
            table = read_json(name, lines) if is_json(name, lines().read(2000)) else read_delimited(name, lines, spec)
    return tidied(replace(table, checksum=checksum))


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
