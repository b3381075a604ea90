"""Readers and annotators as `.npz` files, of plain arrays and a JSON description, and the readers that are shipped."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from analysis.readers.reader import MEASURES, NONE, LayerMap, Reader, is_same_model, without_alias
from emostore.atomic import replacing
from emostore.errors import InputError, NotFoundError
from emostore.outputs import check_output
from emostore.progress import SILENT
from emostore.uses import ModelRecord, Provenance, Uses

T = TypeVar("T")
Arrays = dict[str, np.ndarray]

FORMAT = 2
READY = Path(__file__).with_name("ready")
READY_MODELS = ("FacebookAI/roberta-large", "distilbert/distilroberta-base")
"""The first is the default."""

_MAX_BYTES = 500_000_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, LookupError, ValueError, TypeError, AttributeError,
           RuntimeError, MemoryError)  # fmt: skip


def reader_for(uses: Uses, model: str | None = None, reader: Reader | os.PathLike[str] | str | None = None) -> Reader:
    """Return the given reader, or else the ready one, for a model of the store.

    Without `model`, that is the first of its models that the reader, or a ready reader, is for.
    """
    records = [uses.model(name) for name in uses.model_names(model)]
    names = " or ".join(record.name for record in records)
    if reader is not None:
        reader = reader if isinstance(reader, Reader) else load_reader(reader)
        if not any(is_same_model(record, reader.model) for record in records):
            raise InputError(f"That reader is for {reader.model.name}, whose files are not those of {names}.")
        return reader
    if found := next(filter(None, map(ready_reader_of, records)), None):
        if (language := uses.settings.language) != "en":
            SILENT.note(f"The ready readers know English alone, and {uses.name} was made with --language {language}.")
        return found
    raise _no_ready_reader(names)


def ready_reader(model: str | None = None) -> Reader:
    """Return the shipped reader of the model with that name, with or without its owner's. Default: roberta-large."""
    for name in READY_MODELS:
        if model in (None, name, Path(name).name):
            return _shipped(name)
    raise _no_ready_reader(str(model))


def ready_reader_of(model: ModelRecord) -> Reader | None:
    """Return the shipped reader of a store's model, if it has one."""
    return next(
        (each for each in map(_shipped, READY_MODELS) if is_same_model(each.model, model)),
        None,
    )


def ready_path(model: str) -> Path:
    """Return where the package keeps a model's reader."""
    return READY / f"{Path(model).name}.npz"


@cache
def _shipped(model: str) -> Reader:
    return load_reader(ready_path(model))


def _no_ready_reader(model: str) -> NotFoundError:
    return NotFoundError(
        f"There is no ready reader for {model}, only for {' and '.join(READY_MODELS)}. Make one with "
        "`emostore teach STORE --out reader.npz`, and give it with --reader."
    )


def save_reader(reader: Reader, path: os.PathLike[str] | str) -> None:
    """Write a reader. The file holds no text."""
    write(path, reader.model, *packed(reader))


def load_reader(path: os.PathLike[str] | str) -> Reader:
    """Read what `save_reader` or `emostore teach` wrote."""

    def parse(model: ModelRecord, about: dict[str, Any], arrays: Arrays) -> Reader:
        if "classes" in about:
            raise InputError(
                f"{Path(path).name} is fitted to a store's labels, so it serves only as `emostore annotate FILE`. "
                "Give a reader from `emostore teach`, or none."
            )
        return unpacked(model, about, arrays)

    return read(path, parse)


def packed(reader: Reader) -> tuple[dict[str, Any], Arrays]:
    """Return a reader's part of a file's description, and its arrays."""
    arrays = map_arrays("word", reader.word) | map_arrays("sentence", reader.sentence)
    return {"emotions": reader.emotions, "rivals": reader.rivals, "credit": reader.credit}, arrays


def unpacked(model: ModelRecord, about: dict[str, Any], arrays: Arrays) -> Reader:
    """Undo `packed`. Raises ValueError if the parts do not fit together."""
    scores = len(distinct_names([*about["emotions"], *about["rivals"], NONE])) - 1 + len(MEASURES)
    word, sentence = (map_of(view, arrays, model, scores) for view in ("word", "sentence"))
    return Reader(
        model, distinct_names(about["emotions"]), word, sentence, tuple(about["rivals"]), str(about["credit"])
    )


def map_arrays(name: str, linear: LayerMap) -> Arrays:
    """Return a map's arrays under a common prefix."""
    return {f"{name}_{part}": np.asarray(values) for part, values in asdict(linear).items()}


def map_of(name: str, arrays: Arrays, model: ModelRecord, scores: int) -> LayerMap:
    """Undo `map_arrays`. Raises ValueError unless it is a sound map from the model's vectors to so many scores."""
    linear = LayerMap(tuple(arrays[f"{name}_layers"].tolist()), arrays[f"{name}_weights"], arrays[f"{name}_bias"])
    if not linear.fits(model.dim, scores):
        raise ValueError
    return linear


def distinct_names(names: object) -> tuple[str, ...]:
    """Return a description's list of names. Raises ValueError if it is anything else."""
    if not (names and isinstance(names, list) and len({each for each in names if isinstance(each, str)}) == len(names)):
        raise ValueError
    return tuple(names)


def check_destination(path: os.PathLike[str] | str, inputs: Iterable[object] = (), flag: str = "--out") -> Path:
    """Refuse a name that is not a reader's, or under which something other than an earlier one would be replaced."""
    if not has_reader_name(path):
        raise InputError(f"The file's name must end in .npz, and {Path(path).name!r} does not. Change {flag}.")
    return check_output(path, inputs, flag=flag, is_earlier_result=_is_ours)


def has_reader_name(path: object) -> bool:
    """Tell the name of a reader or an annotator from a store's."""
    return isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith(".npz")


def _is_ours(path: Path) -> bool:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return "emostore_annotator" in json.loads(archive["description"].tobytes())
    except _DAMAGE:
        return False


def write(path: os.PathLike[str] | str, model: ModelRecord, about: dict[str, Any], arrays: Arrays) -> None:
    """Write a file whole or not at all."""
    description = json.dumps({"emostore_annotator": FORMAT, "model": asdict(without_alias(model))} | about)
    with replacing(check_destination(path, flag="path")) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, description=np.frombuffer(description.encode(), np.uint8), **arrays)  # type: ignore[arg-type]


def read(path: os.PathLike[str] | str, parse: Callable[[ModelRecord, dict[str, Any], Arrays], T]) -> T:
    """Read a file and `parse` it. The zip container's checksums catch damage, and `parse` any parts that misfit."""
    file = Path(os.path.expanduser(path))
    if not file.is_file():
        raise InputError(
            f"There is no file {os.fspath(path)!r}. `emostore teach` makes a reader, and "
            "`emostore annotate STORE --save FILE` an annotator."
        )
    try:
        with file.open("rb") as opened, np.lib.npyio.NpzFile(opened, allow_pickle=False) as archive:
            sizes = [member.file_size for member in zipfile.ZipFile(opened).infolist()]
            if sum(sizes) > _MAX_BYTES:
                raise ValueError
            arrays = dict(archive)
        about = json.loads(arrays.pop("description").tobytes())
        if (version := about["emostore_annotator"]) not in range(1, FORMAT + 1):
            raise InputError(f"{file.name} has format {version}, and this release reads {FORMAT}. Upgrade emostore.")
        if not all(values.dtype.kind in "bif" and np.isfinite(values).all() for values in arrays.values()):
            raise ValueError
        model = ModelRecord(**about["model"] | {"provenance": Provenance(**about["model"]["provenance"])})
        if not (isinstance(model.name, str) and isinstance(model.provenance.fingerprint, str)):
            raise ValueError
        return parse(model, about, arrays)
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(
            f"{file.name} is damaged, or is not an annotator or a reader. Copy it again, or make it anew."
        ) from None
