"""One rule for every file that a command writes, applied before any work is done."""

import hashlib
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emostore.atomic import local_target, replacing
from emostore.errors import EmostoreError, InputError
from emostore.store.locations import Location

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURES = {".png": b"\x89PNG", ".pdf": b"Matplotlib", ".svg": b"Matplotlib"}
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet", ".gz", ".bz2", ".xz", ".zst", ".zip", ".h5", ".hdf5", ".zarr", ".npz")
_LEXICON_COLUMNS = {"word", "term", "emotion", "score", "emotion-intensity-score", "affectdimension"}
_HEAD_BYTES = 4096


def check_output(
    path: Location,
    inputs: Iterable[object] = (),
    *,
    flag: str = "--out",
    folder: bool = False,
    is_earlier_result: Callable[[Path], bool] | None = None,
) -> Path:
    """Return the local path to write, or refuse it.

    `inputs` are the command's paths, stores and selections. Neither they, nor the files that such a store was made
    from, nor any part of any store is written over. Another file is replaced only if it is writable and can be an
    earlier result: any text file, unless `is_earlier_result` tells. With `folder`, `path` names a folder.
    """
    target, inputs = local_target(path, flag), list(_flattened(inputs))

    def refuse(reason: str) -> InputError:
        return InputError(f"{flag} {os.fspath(path)} {reason}. Choose another name.")

    if not folder and (target.is_dir() or os.fspath(path).endswith(("/", os.sep))):
        raise InputError(f"{flag} {os.fspath(path)} is a folder. Name a file.")
    if store := next((each for each in (target, *target.parents) if os.path.isfile(each / "zarr.json")), None):
        raise refuse(f"would write over part of the store {store.name}")
    if given := next((each for each in inputs if _overlaps(target, each)), None):
        raise refuse(f"would write over the input {_location(given)}")
    nearest = next(each for each in (target, *target.parents) if os.path.exists(each))
    if not (nearest.is_dir() if folder or nearest != target else nearest.is_file()):
        raise refuse(f"cannot be written, since {nearest.name} is not {'a folder' if nearest.is_file() else 'a file'}")
    if not (os.access(nearest, os.W_OK) and nearest.stat().st_mode & 0o222):  # the mode counts for root, too
        raise refuse("is read-only" if nearest == target else "is in a read-only folder")
    if target.is_file() and target.stat().st_size:
        if role := _role_in_a_store(target, inputs):
            raise refuse(f"would write over the store's own {role}")
        if not (is_earlier_result or _is_text)(target):
            raise refuse("would write over a file that is not an earlier result")
    return target


def check_table_output(path: Location, inputs: Iterable[object] = (), *, flag: str = "--out") -> Path:
    """Like `check_output`, for a table. It does not replace what looks like a corpus or a lexicon either."""
    target = check_output(path, inputs, flag=flag, is_earlier_result=_is_result_table)
    if (ending := Path(path).suffix.lower()) in _NOT_TEXT:
        raise InputError(f"{flag} cannot write {ending} files. End the name in .csv, which spreadsheets open.")
    return target


def check_figure_output(path: Location, inputs: Iterable[object] = (), *, flag: str = "--figure") -> Path:
    """Like `check_output`, for a figure, whose name must end in its format."""
    if not (mark := _FIGURES.get(Path(path).suffix.lower())):
        raise InputError(f"Cannot tell the figure's format from {Path(path).name!r}. End it in .png, .pdf or .svg.")
    return check_output(path, inputs, flag=flag, is_earlier_result=lambda file: mark in file.read_bytes())


def save_figure(figure: "Figure", path: Location) -> None:
    """Write a PNG, PDF or SVG file."""
    with replacing(check_figure_output(path)) as temporary:
        temporary.write_bytes(figure_bytes(figure, Path(path).suffix[1:].lower()))


def figure_bytes(figure: "Figure", kind: str, dpi: int = 200) -> bytes:
    """Return a `png`, `pdf` or `svg` file. A PDF embeds TrueType fonts, since publishers refuse Type 3."""
    import matplotlib

    with io.BytesIO() as file, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format=kind, dpi=dpi, metadata={"CreationDate": None} if kind == "pdf" else None)
        return file.getvalue()


def _flattened(inputs: Iterable[object]) -> Iterator[object]:
    for each in inputs:
        if isinstance(each, list | tuple):
            yield from each[:1000]  # a longer list holds texts, not files
        elif each is not None:
            yield each


def _location(given: object) -> str:
    """Return where a path, a store or a selection is. Anything else is nowhere."""
    place = given if isinstance(given, str | os.PathLike) else getattr(given, "name", "")
    return os.fspath(place) if isinstance(place, str | os.PathLike) else ""


def _overlaps(target: Path, given: object) -> bool:
    """Tell whether `target` is an input file, a file of an input folder or pattern, or the zip that holds an input."""
    if not target.is_file() or not (location := _location(given)):
        return False
    with suppress(EmostoreError, OSError, ValueError):  # an argument that is a text or an address is no file
        source = local_target(location)
        if source == target or target in source.parents or target.match(str(source)):
            return True
        return source in target.parents if source.is_dir() else source.samefile(target)
    return False


def _role_in_a_store(target: Path, inputs: list[Any]) -> str | None:
    """Return `corpus` or `lexicon` if an input was made from this file, as it is or before it was edited."""
    from emostore.uses import uses_of

    digest = None
    for given in inputs:
        try:
            origins = given.origins if hasattr(given, "origins") else uses_of(_location(given) or "?").origins
        except (EmostoreError, OSError, ValueError):  # not a store
            continue
        if digest is None:
            with target.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        for role, origin in origins.items():
            if target.name in origin.checksums or digest in origin.checksums.values():
                return role
    return None


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _is_text(path: Path) -> bool:
    return b"\0" not in _head(path)


def _is_result_table(path: Path) -> bool:
    columns = set(re.findall(r"[\w-]+", _head(path).partition(b"\n")[0].decode("latin-1").lower()))
    is_corpus = "text" in columns and not any(re.fullmatch("sentence|word|model|p_.*", name) for name in columns)
    return _is_text(path) and not is_corpus and not (len(columns) > 1 and columns <= _LEXICON_COLUMNS)
