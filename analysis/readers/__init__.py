"""Readers: maps from one model's vectors to emotions, valence, arousal, negation and `towards`."""

import os
from functools import cache
from pathlib import Path

from analysis.readers.files import load_reader
from analysis.readers.files import save as save_reader
from analysis.readers.maps import LayerMap
from analysis.readers.reader import MEASURES, NONE, Reader, is_same_model
from emostore.errors import InputError, NotFoundError
from emostore.progress import SILENT
from emostore.uses import ModelRecord, Uses

__all__ = ["MEASURES", "NONE", "LayerMap", "Reader", "load_reader", "reader_for", "ready_reader", "save_reader"]

READY_MODELS = ("FacebookAI/roberta-large", "distilbert/distilroberta-base")
"""The models whose readers the package ships. The first is the default."""

GivenReader = Reader | os.PathLike[str] | str | None


def reader_for(uses: Uses, model: str | None = None, reader: GivenReader = None) -> Reader:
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


@cache
def ready_reader(model: str | None = None) -> Reader:
    """Return the shipped reader of the model with that name, with or without its owner's. Default: roberta-large."""
    for name in READY_MODELS:
        if model in (None, name, Path(name).name):
            return load_reader(ready_path(name))
    raise _no_ready_reader(model)


def ready_reader_of(model: ModelRecord) -> Reader | None:
    """Return the shipped reader of a store's model, if it has one."""
    return next((each for each in map(ready_reader, READY_MODELS) if is_same_model(each.model, model)), None)


def ready_path(model: str) -> Path:
    """Return where the package keeps a model's reader."""
    return Path(__file__).with_name("ready") / f"{Path(model).name}.npz"


def _no_ready_reader(model: str | None) -> NotFoundError:
    return NotFoundError(
        f"There is no ready reader for {model}, only for {' and '.join(READY_MODELS)}. Make one with "
        "`emostore teach STORE --out reader.npz`, and give it with --reader."
    )
