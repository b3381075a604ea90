"""The files that a command is to write, checked before any work is done."""

import os
from collections.abc import Iterable
from pathlib import Path

from emostore.errors import InputError


class File(str):
    """The name of a file to write. As an argument's type, it has the name checked."""

    def check(self, flag: str) -> None:
        """Refuse a name that cannot take what is to be written."""
        if self.endswith(("/", os.sep)) or os.path.isdir(os.path.expanduser(self or ".")):
            raise InputError(f"{flag} {self} is a folder. Name a file.")


class TableFile(File):
    """A text file for a table."""

    def check(self, flag: str) -> None:
        """Also refuse an ending that promises another format."""
        super().check(flag)
        if (ending := Path(self).suffix.lower()) in (".xlsx", ".xls", ".ods", ".parquet", ".gz", ".zip", ".h5"):
            raise InputError(f"{flag} cannot write {ending} files. End the name in .csv, which spreadsheets open.")


def spare_inputs(out: str, inputs: Iterable[str]) -> None:
    """Refuse an `--out` that would replace an input or a file of an input folder, or write into a store."""
    target = _real(out)
    for given in inputs:
        source = _real(given)
        inside = source in target.parents and (os.path.isfile(target) or os.path.exists(source / "zarr.json"))
        holds_it = target in source.parents and os.path.isfile(target)  # as a zip holds its member
        if inside or holds_it or (source == target and os.path.exists(source)):
            raise InputError(f"--out {out} would write over the input {given}. Choose another name.")


def _real(path: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))
