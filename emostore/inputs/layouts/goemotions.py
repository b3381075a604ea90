"""GoEmotions: three files without a header (text, label ids, comment id) and the ids' names, or the raters' rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from emostore.errors import InputError
from emostore.inputs.cells import Row, fold, folded
from emostore.inputs.formats import read_batches
from emostore.inputs.formats.grid import NoTableError, RowTest, TableSpec
from emostore.inputs.records import Labels
from emostore.inputs.sources import File, FilePath, files_in, find_file, is_bundle
from emostore.inputs.table import Table

# The authors' own grouping. Neutral stays itself.
EKMAN = {
    "anger": ("anger", "annoyance", "disapproval"),
    "disgust": ("disgust",),
    "fear": ("fear", "nervousness"),
    "joy": (
        *("joy", "amusement", "approval", "excitement", "gratitude", "love"),
        *("optimism", "relief", "pride", "admiration", "desire", "caring"),
    ),
    "sadness": ("sadness", "disappointment", "embarrassment", "grief", "remorse"),
    "surprise": ("surprise", "realization", "confusion", "curiosity"),
}
GROUP_OF = {label: group for group, labels in EKMAN.items() for label in labels}
LABELS = (*sorted(GROUP_OF), "neutral")
NAMES_FILE = r"emotions\.txt"
LABEL_IDS = r"[0-9][0-9, ]*"


def is_row(cells: Row) -> bool:
    """Whether `cells` are a text, label ids and the id of a Reddit comment from the weeks that GoEmotions covers."""
    return len(cells) == 3 and bool(re.fullmatch(LABEL_IDS, cells[1]) and re.fullmatch(r"e[c-f][a-z0-9]{5}", cells[2]))


def is_original(table: Table, names: Sequence[str]) -> bool:
    """Whether a table in this layout is GoEmotions, and so under its terms."""
    return tuple(map(fold, names)) == LABELS or is_row(folded(table.rows[0]))


def with_header(table: Table) -> Table:
    """Return a GoEmotions table with its columns named."""
    return replace(table, header=("text", "label", "id")[: table.width])


@cache
def grouped(labels: Labels) -> Labels:
    """Return a sentence's labels as Ekman's groups."""
    return tuple(sorted({GROUP_OF.get(label, label) for label in labels}))


def split_files(files: Mapping[str, FilePath], encoding: str, is_row: RowTest | None) -> list[File]:
    """Return those of the train, dev and test files that are at most one folder down, if they are in this layout."""
    files = {name: path for name, path in files.items() if name.count("/") < 2}
    splits: list[File] = []
    others: list[File] = []
    for split in ("train", "dev", "test"):
        if file := find_file(files, rf"{split}\.(tsv|csv|txt|xlsx)", encoding):
            try:
                fits = not next(read_batches(file, TableSpec(is_row=is_row, streamed=True))).header
            except NoTableError:
                fits = False
            (splits if fits else others).append(file)
    if splits and others:
        raise InputError(f"{others[0].name} is not in GoEmotions' layout, as {splits[0].name} is. Get it again.")
    return splits


def read_label_names(path: Path, encoding: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return the labels of the `emotions.txt` in or beside `path` and its checksum, or else the published labels."""
    file = find_file(files_in(path, 1) if is_bundle(path) else files_in(path.parent, 0), NAMES_FILE, encoding)
    if file is None:
        return LABELS, {}
    names = tuple(filter(str.strip, file.text().splitlines()))
    if not names:
        raise InputError(f"{file.name} is empty. List the label names in it, one a line, in id order.")
    return names, {file.name: file.checksum()}
