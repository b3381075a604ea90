"""Records of papers with a tag before each field, as Web of Science, PubMed and RIS export them."""

import re
from collections.abc import Iterator

from emostore.inputs.formats.grid import TableSpec
from emostore.inputs.formats.json_files import read_records
from emostore.inputs.sources import File
from emostore.inputs.table import Table

OPENING = r"\s*(?:FN .*\nVR \d|PT [A-Z]\n[A-Z]{2} |TY  - |PMID- )"

_FIELD = re.compile(r"([A-Z][A-Z0-9]{1,3}) *-(?: |$)(.*)|([A-Z][A-Z0-9])(?: (.*))?")
_FIRST_TAGS = ("PT", "TY", "PMID")
_COLUMNS = {
    "text": ("AB", "N2"),
    "title": ("TI", "T1"),
    "year": ("PY", "Y1", "DP"),
    "journal": ("JT", "JF", "JO", "SO", "T2"),
    "authors": ("AU", "A1"),
}


def read(file: File, spec: TableSpec) -> Iterator[Table]:
    """Read a row for each paper: `text` (its abstract), `title`, `year`, `journal`, `authors`, and every tag."""
    yield read_records(file.name, ((line, _columns(tags)) for line, tags in _records(file).items()), "line")


def _records(file: File) -> dict[int, dict[str, list[str]]]:
    """Map the first line of each record to the lines of each of its tags."""
    records: dict[int, dict[str, list[str]]] = {}
    record: dict[str, list[str]] = {}
    first_tag = tag = ""
    for number, line in enumerate(file.text().splitlines(), 1):
        if found := _FIELD.fullmatch(line.rstrip()):
            tag, line = found[1] or found[3], found[2] or found[4] or ""
            first_tag = first_tag or (tag if tag in _FIRST_TAGS else "")
            if tag == first_tag:
                record = records[number] = {}
        if line.strip():
            record.setdefault(tag, []).append(line.strip())
    return records


def _columns(record: dict[str, list[str]]) -> dict[str, str]:
    cells = {tag: ("; " if tag in _COLUMNS["authors"] else " ").join(lines) for tag, lines in record.items()}
    named = {name: next(filter(None, map(cells.get, tags)), "") for name, tags in _COLUMNS.items()}
    return named | {"year": named["year"][:4]} | cells
