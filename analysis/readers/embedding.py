"""Run the model that a reader is for. This is the one module of the readers that needs torch, and it asks late."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from analysis.readers.reader import Vectors
from emostore.errors import InputError
from emostore.progress import SILENT, Progress
from emostore.uses import ModelRecord, Provenance

if TYPE_CHECKING:
    from emostore.extraction.encoder import Encoder
    from emostore.extraction.sources import Source
    from emostore.extraction.teacher import Teacher

Span = tuple[int, int, int]
"""A text's position in a list of texts, and the start and end of some characters in it."""


def source_of(model: ModelRecord, path: str | None, progress: Progress) -> "Source":
    """Find the very files that `model` records: in the folder `path`, or else on the hub under the name shown."""
    from emostore.extraction.sources import resolve_stored

    if path is None and (hub_name := model.provenance.hub_name) not in (None, model.name):
        raise InputError(
            f"This file calls its model {model.name!r}, but would load {hub_name!r}. If you trust that model, name it "
            "with --model-path."
        )
    progress.start(f"Loading {model.name}")
    return resolve_stored(model, path)


def pinned(model: str) -> tuple["Source", ModelRecord]:
    """Find a model on the hub, and record exactly which files those are."""
    from emostore.extraction.sources import resolve

    source = resolve(model)
    provenance = Provenance(source.fingerprint, source.hub_name, source.revision, "float32", "cpu", {})
    return source, ModelRecord(source.name, provenance, list(range(source.layers)), source.dim, "", [])


def load_encoder(source: "Source", layers: Iterable[int], device: str) -> "Encoder":
    """Load a model that runs up to the last of `layers`, in the precision that is fastest on the device."""
    from emostore.extraction.encoder import Encoder

    return Encoder(source, device, "auto", layers=sorted(set(layers)))


def load_teacher(source: "Source", device: str) -> "Teacher":
    """Load a masked language model with its head."""
    from emostore.extraction.teacher import Teacher

    return Teacher(source, device)


def embed(
    encoder: "Encoder", texts: Sequence[str], spans: Sequence[Span], progress: Progress = SILENT
) -> tuple[Vectors, Vectors]:
    """Return the vectors of the spans, and of the texts."""
    vectors = dict(zip(encoder.layers, encoder.embed(texts, spans, storage="float32", progress=progress), strict=True))
    return (lambda layer: vectors[layer][: len(spans)]), (lambda layer: vectors[layer][len(spans) :])
