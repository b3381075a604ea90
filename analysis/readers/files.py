"""The `.npz` file of an annotator: plain arrays and a JSON description. A reader's file is one with no store's part."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.linear import LinearMap
from analysis.readers.annotator import Adaptation, Annotator
from analysis.readers.maps import ContextMap, LayerMap, LayerMean
from analysis.readers.reader import MEASURES, NONE, VIEWS, Reader, without_alias
from emostore.errors import InputError
from emostore.files.atomic import replacing
from emostore.inputs.records import Lexicon, Origin
from emostore.outputs.checks import check_output
from emostore.uses import ModelRecord, Provenance

FORMAT = 3
Arrays = dict[str, np.ndarray]

_MAX_BYTES = 500_000_000
_TABLES = ("of_reader", "taught", "seen", "biases", "priors")
_MATCHING = ("match", "language", "lemma_first", "vocabulary")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, LookupError, ValueError, TypeError, AttributeError,
           RuntimeError, MemoryError)  # fmt: skip


def save(annotator: Annotator | Reader, path: os.PathLike[str] | str) -> None:
    """Write an annotator or a reader, whole or not at all. It holds any lexicon and its terms, but no sentence."""
    annotator = Annotator.of(annotator)
    about: dict[str, Any] = {"emostore_annotator": FORMAT, "model": asdict(without_alias(annotator.model))}
    arrays: dict[str, Any] = {}
    if reader := annotator.reader:
        about |= {"emotions": reader.emotions, "rivals": reader.rivals, "credit": reader.credit}
        about["reader_language"] = reader.language
        arrays |= _arrays_of("word", reader.word) | _arrays_of("sentence", reader.sentence)
    if annotator.corpus:
        lexicon = annotator.lexicon
        about |= {name: getattr(annotator, name) for name in (*_MATCHING, "classes")}
        about["corpus"] = asdict(annotator.corpus)
        about["lexicon"] = lexicon and {"origin": asdict(lexicon.origin), "entries": lexicon.entries.to_dict("list")}
    if adaptation := annotator.adaptation:
        arrays |= {name: getattr(adaptation, name) for name in (*_TABLES, "any_word")}
        arrays |= _arrays_of("adapted_word", adaptation.word) | _arrays_of("adapted_sentence", adaptation.sentence)
    with replacing(check_destination(path, flag="path")) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, description=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays)


def load(path: os.PathLike[str] | str) -> Annotator:
    """Read an annotator that any release saved, or a reader as an annotator."""
    file = Path(os.path.expanduser(path))
    if not file.is_file():
        raise InputError(
            f"There is no file {os.fspath(path)!r}. `emostore teach` makes a reader, and "
            "`emostore annotate STORE --save FILE` an annotator."
        )
    try:
        about, arrays = _contents(file)
        if (version := about["emostore_annotator"]) in range(1, FORMAT + 1):
            return _annotator(*_upgraded(about, arrays)) if version == 1 else _annotator(about, arrays)
    except _DAMAGE:
        raise InputError(
            f"{file.name} is damaged, or is not an annotator or a reader. Copy it again, or make it anew."
        ) from None
    raise InputError(f"{file.name} has format {version}, and this release reads {FORMAT}. Upgrade emostore.")


def load_reader(path: os.PathLike[str] | str) -> Reader:
    """Read a file that holds a reader alone, as `emostore teach` writes."""
    annotator = load(path)
    if annotator.corpus or not annotator.reader:
        raise InputError(
            f"{Path(path).name} is fitted to a store's labels, so it serves only as `emostore annotate FILE`. "
            "Give a reader from `emostore teach`, or none."
        )
    return annotator.reader


def has_reader_name(path: object) -> bool:
    """Tell the name of a reader or an annotator from a store's."""
    return isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith(".npz")


def check_destination(path: os.PathLike[str] | str, inputs: Iterable[object] = (), flag: str = "--out") -> Path:
    """Refuse a name that is not a reader's, or under which something other than an earlier one would be replaced."""
    if not has_reader_name(path):
        raise InputError(f"The file's name must end in .npz, and {Path(path).name!r} does not. Change {flag}.")
    return check_output(path, inputs, flag=flag, is_earlier_result=_is_ours)


def _is_ours(file: Path) -> bool:
    try:
        return "emostore_annotator" in _contents(file)[0]
    except _DAMAGE:
        return False


# Each function below raises one of `_DAMAGE` unless its part of the file is sound. The zip container has checksums.


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _contents(file: Path) -> tuple[dict[str, Any], Arrays]:
    with file.open("rb") as opened, np.lib.npyio.NpzFile(opened, allow_pickle=False) as archive:
        _require(sum(member.file_size for member in zipfile.ZipFile(opened).infolist()) <= _MAX_BYTES)
        about = json.loads(archive["description"].tobytes())
        return about, {name: archive[name] for name in archive if name != "description"}


def _annotator(about: dict[str, Any], arrays: Arrays) -> Annotator:
    _require(all(values.dtype.kind in "bif" and np.isfinite(values).all() for values in arrays.values()))
    model = ModelRecord(**about["model"] | {"provenance": Provenance(**about["model"]["provenance"])})
    _require(isinstance(model.name, str) and isinstance(model.provenance.fingerprint, str))
    reader = _reader(model, about, arrays) if "emotions" in about else None
    if reader and "classes" not in about:
        return Annotator.of(reader)
    _require(all(isinstance(each, str) for each in (*about["vocabulary"].values(), about["language"])))
    adaptation = _adaptation(model, about, arrays, reader) if "taught" in arrays or not reader else None
    if lexicon := about["lexicon"]:
        entries = pd.DataFrame(lexicon["entries"]).astype({"word": "str", "emotion": "str", "score": float})
        lexicon = Lexicon(entries, Origin(**lexicon["origin"]))
    classes, matching = _distinct_names(about["classes"]), {name: about[name] for name in _MATCHING}
    return Annotator(model, classes, reader, adaptation, lexicon=lexicon, corpus=Origin(**about["corpus"]), **matching)


def _reader(model: ModelRecord, about: dict[str, Any], arrays: Arrays) -> Reader:
    emotions, rivals = _distinct_names(about["emotions"]), tuple(about["rivals"])
    _distinct_names([*emotions, *rivals, NONE])
    scores = len(emotions + rivals + MEASURES)
    word = (_map if "word_weights" in arrays else _context_map)("word", arrays, model.dim, scores)
    sentence = _map("sentence", arrays, model.dim, scores)
    language = about.get("reader_language", "en")  # format 2 has none, and its ready teachers were English
    return Reader(model, emotions, word, sentence, rivals, str(about["credit"]), str(language))


def _adaptation(model: ModelRecord, about: dict[str, Any], arrays: Arrays, reader: Reader | None) -> Adaptation:
    of_reader, taught, seen, biases, priors = (arrays[name] for name in _TABLES)
    words, classes, logits = len(about["vocabulary"]) + 1, len(about["classes"]), int(taught.sum())
    _require(logits and taught.shape == (classes,) and seen.shape == (words,) and taught.dtype == seen.dtype == bool)
    _require(biases.shape == (words, logits) and of_reader.shape == (reader.score_count if reader else 0, logits))
    _require(priors.shape == (words, classes) and (priors >= 0).all() and np.allclose(priors.sum(axis=1), 1))
    word, sentence = (_map(f"adapted_{view}", arrays, model.dim, logits) for view in VIEWS)
    return Adaptation(word, sentence, of_reader, taught, seen, biases, priors, bool(arrays["any_word"]))


def _map(prefix: str, arrays: Arrays, dim: int, scores: int) -> LayerMap:
    layers, weights, bias = (arrays[f"{prefix}_{part}"] for part in ("layers", "weights", "bias"))
    _require(layers.ndim == 1 and layers.dtype.kind == "i" and layers.min() >= 0)
    _require(weights.shape == (len(layers), dim, scores) and bias.shape == (scores,))
    return LayerMap(tuple(layers.tolist()), weights, bias)


def _context_map(prefix: str, arrays: Arrays, dim: int, scores: int) -> ContextMap:
    word, sentence = (_layer_mean(f"{prefix}_of_{view}", arrays, dim) for view in VIEWS)
    steps: list[LinearMap] = []
    inputs = 2 * dim
    while (name := f"{prefix}_step{len(steps)}") + "_bias" in arrays:
        step = LinearMap(arrays[f"{name}_weights"], arrays[f"{name}_bias"])
        _require(step.bias.ndim == 1 and step.weights.shape == (inputs, len(step.bias)))
        steps.append(step)
        inputs = len(step.bias)
    _require(steps and inputs in (scores, scores + 1))  # the last may be `towards`
    return ContextMap(word, sentence, tuple(steps))


def _layer_mean(prefix: str, arrays: Arrays, dim: int) -> LayerMean:
    layers, centres, scales = (arrays[f"{prefix}_{part}"] for part in ("layers", "centres", "scales"))
    _require(layers.ndim == 1 and layers.dtype.kind == "i" and layers.min() >= 0)
    _require(centres.shape == scales.shape == (len(layers), dim))
    return LayerMean(tuple(layers.tolist()), centres, scales)


def _arrays_of(prefix: str, part: ContextMap | LayerMap | LayerMean | LinearMap) -> Arrays:
    if not isinstance(part, ContextMap):
        return {f"{prefix}_{name}": np.asarray(values) for name, values in asdict(part).items()}
    arrays = _arrays_of(f"{prefix}_of_word", part.word) | _arrays_of(f"{prefix}_of_sentence", part.sentence)
    for number, step in enumerate(part.steps):
        arrays |= _arrays_of(f"{prefix}_step{number}", step)
    return arrays


def _distinct_names(names: Any) -> tuple[str, ...]:
    _require(isinstance(names, list) and 0 < len(names) == len({each for each in names if isinstance(each, str)}))
    return tuple(names)


def _upgraded(about: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """Format 1 keeps each layer's standardisation apart from the weights. Its weights for unseen words are unsound."""
    _, seen_weights = arrays["weights"]
    added = {"of_reader": np.empty((0, seen_weights.shape[-1])), "any_word": np.array(False)}
    for view, weights in zip(VIEWS, seen_weights, strict=True):
        mean = _layer_mean(f"{view}_blend", arrays, len(weights))
        linear = mean.followed_by(LinearMap(weights, np.zeros(weights.shape[1])))
        added |= _arrays_of(f"adapted_{view}", linear)
    return about | {"lemma_first": True}, arrays | added
