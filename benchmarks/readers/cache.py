"""A model whose vectors are kept on disk, so that rebuilding and scoring the ready readers compute nothing twice."""

import sqlite3
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from analysis.readers.embedding import embed, load_encoder
from analysis.readers.maps import Vectors
from emostore.extraction.sources import ModelSource, resolve
from emostore.progress import Progress
from emostore.uses import ModelRecord, Provenance

if TYPE_CHECKING:
    from emostore.extraction.encoder import Encoder
    from emostore.extraction.teacher import Teacher

SPAN = ["text", "start", "end"]
_SENTENCE, _BLANK = -1, -2  # in place of a span's start and end
_BATCH = 128

Key = tuple[str, int, int]


def record_of(source: ModelSource) -> ModelRecord:
    """Record exactly which files a model is, as a store would."""
    provenance = Provenance(source.fingerprint, source.hub_name, source.revision, "float32", "cpu", {})
    return ModelRecord(source.name, provenance, list(range(source.layers)), source.dim, "", [])


class CachedModel:
    """`model` is a hub name, perhaps with `@revision`. It runs up to `last_layer`, and only for what `folder` lacks."""

    def __init__(self, model: str, last_layer: int, folder: Path, device: str, progress: Progress) -> None:
        self._source = resolve(model)
        self.record = record_of(self._source)
        self._last_layer, self._device, self._progress = last_layer, device, progress
        folder.mkdir(parents=True, exist_ok=True)
        self._file = sqlite3.connect(folder / f"{self._source.fingerprint}-{last_layer}.sqlite", timeout=600)
        self._file.execute("create table if not exists v(text, start, end, data, primary key(text, start, end))")

    @cached_property
    def teacher(self) -> "Teacher":
        """The model with its language-model head."""
        from emostore.extraction.teacher import Teacher

        return Teacher(self._source, self._device)

    @cached_property
    def _encoder(self) -> "Encoder":
        return load_encoder(self._source, range(self._last_layer + 1), self._device)

    def words(self, spans: pd.DataFrame, layers: Sequence[int]) -> Vectors:
        """Return the vectors of a table's `SPAN` columns. Ask for all of a text's spans at once: they share a pass."""
        keys = list(spans[SPAN].itertuples(index=False, name=None))
        missing: dict[str, list[Key]] = {}
        for key in self._missing(keys):
            missing.setdefault(key[0], []).append(key)
        texts = sorted(missing, key=len)
        self._progress.start(f"Running {self.record.name}", len(texts))
        for batch in (texts[first : first + _BATCH] for first in range(0, len(texts), _BATCH)):
            own = [(n, start, end) for n, text in enumerate(batch) for _, start, end in missing[text] if start >= 0]
            views = [np.stack([view(n) for n in self._encoder.layers], 1) for view in embed(self._encoder, batch, own)]
            self._put([(batch[n], start, end) for n, start, end in own], views[0])
            self._put([(text, _SENTENCE, _SENTENCE) for text in batch], views[1])
            self._progress.advance(len(batch))
        found = np.array([self._get(key)[list(layers)] for key in keys])
        return lambda layer: found[:, layers.index(layer)].astype(np.float32)

    def sentences(self, texts: Iterable[str], layers: Sequence[int]) -> Vectors:
        """Return the vectors of whole texts."""
        return self.words(pd.DataFrame({"text": list(texts), "start": _SENTENCE, "end": _SENTENCE}), layers)

    def blanks(self, prompts: Iterable[str]) -> np.ndarray:
        """Return the `teacher`'s vector at each prompt's blank."""
        keys = [(prompt, _BLANK, _BLANK) for prompt in prompts]
        missing = sorted(self._missing(keys), key=lambda key: len(key[0]))
        self._progress.start(f"Asking {self.record.name}", len(missing))
        for batch in (missing[first : first + _BATCH] for first in range(0, len(missing), _BATCH)):
            self._put(batch, self.teacher.blank_vectors([key[0] for key in batch], self._progress))
        return np.array([self._get(key)[0] for key in keys], np.float32)

    def _missing(self, keys: list[Key]) -> list[Key]:
        held = set(self._file.execute("select text, start, end from v"))
        return [key for key in dict.fromkeys(keys) if key not in held]

    def _get(self, key: Key) -> np.ndarray:
        (data,) = self._file.execute("select data from v where text = ? and start = ? and end = ?", key).fetchone()
        return np.frombuffer(data, np.float16).reshape(-1, self.record.dim)

    def _put(self, keys: list[Key], vectors: np.ndarray) -> None:
        rows = [(*key, each.astype(np.float16).tobytes()) for key, each in zip(keys, vectors, strict=True)]
        with self._file:
            self._file.executemany("insert or ignore into v values (?, ?, ?, ?)", rows)
