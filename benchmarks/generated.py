"""Stores of any size with planted emotions, made without a model. The tests use them too."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from emostore.inputs.records import Corpus, Lexicon, Origin
from emostore.selection.settings import Settings
from emostore.selection.study import Study, select
from emostore.store import building
from emostore.store.files import Folder
from emostore.store.manifest import ModelRecord, Provenance, model_key
from emostore.store.reader import Store
from emostore.store.writing import write_vectors
from emostore.store.zarr_form import ZarrWriter

CUES = {"anger": "fuming", "fear": "panicky", "joy": "cheerful", "sadness": "tearful"}
_ORIGIN = Origin("generated", "Generated data, free of terms.", "", {})


def generated_study(targets: int = 9, per_emotion: int = 30, sentences: int = 0, seed: int = 0) -> Study:
    """Return a study of `targets` words (`mixed0`...) with two or three emotions and as many (`plain0`...) with one.

    Half of the sentences hold a lexicon word for their label. Others without a target bring the total to `sentences`.
    """
    rng = np.random.default_rng(seed)
    emotions = list(CUES)
    mixes = [*combinations(emotions, 2), *combinations(emotions, 3)]
    kept = {f"mixed{n}": mixes[n % len(mixes)] for n in range(targets)}
    kept |= {f"plain{n}": (emotions[n % 4],) for n in range(targets)}
    uses = [(word, emotion) for word, each in kept.items() for emotion in each for _ in range(per_emotion)]
    uses += [("it", emotions[n % 4]) for n in range(sentences - len(uses))]
    rows = []
    for number, index in enumerate(rng.permutation(len(uses))):
        word, emotion = uses[index]
        cue = CUES[emotion] if rng.random() < 0.5 else "there"
        split = "dev" if number % 10 == 0 else "test" if number % 10 < 3 else "train"
        rows.append((f"Line {number} has {word} and we are {cue} now.", (emotion,), split))
    corpus = Corpus(pd.DataFrame(rows, columns=["text", "labels", "split"]), tuple(emotions), _ORIGIN)
    entries = [(word, each[0], 0.5) for word, each in kept.items()] + [(cue, e, 0.9) for e, cue in CUES.items()]
    lexicon = Lexicon(pd.DataFrame(sorted(entries), columns=["word", "emotion", "score"]), _ORIGIN)
    settings = Settings(
        words=tuple(kept), match="exact", min_count=min(25, per_emotion), max_count=max(100, per_emotion)
    )
    return select(corpus, lexicon, settings)


def generated_store(
    path: Path,
    study: Study | None = None,
    *,
    models: Sequence[str] = ("planted",),
    layers: int = 3,
    dim: int = 16,
    signal: float = 8.0,
    distraction: float = 0.0,
    all_sentences: bool = False,
    vectors: Callable[[str, int], np.ndarray] | None = None,
) -> Store:
    """Write a store, or add models to one, whose vectors are unit noise plus a direction for the sentence's label.

    The direction's length rises from 0 in layer 0 to `signal` in the last. `distraction` is the spread along another
    direction, which stands for word sense: when it is large, raw clusters follow it instead. `vectors(view, layer)`
    gives others in their place: a row for each occurrence (`word`), or for each sentence of the corpus (`sentence`).
    """
    study = study or generated_study()
    building.create(path, study)
    used = study.occurrences["sentence"].to_numpy()
    ids = np.arange(len(study.corpus.sentences)) if all_sentences else study.sentence_ids
    codes, _ = pd.factorize(study.corpus.sentences["labels"], sort=True)

    def read(view: str, seed: int, sentences: np.ndarray, layer: int, start: int, stop: int) -> np.ndarray:
        if vectors:
            return vectors(view, layer)[slice(start, stop) if view == "word" else sentences[start:stop]]
        rng = np.random.default_rng([seed, layer, start])
        values = rng.standard_normal((stop - start, dim), np.float32)
        strength = signal * layer / max(layers - 1, 1)
        values[np.arange(stop - start), codes[sentences[start:stop]] % (dim - 1)] += strength
        values[:, -1] += distraction * rng.choice([-1, 1], stop - start)
        return values

    for model in models:
        folder, seed = f"models/{model_key(model)}", xxhash.xxh3_64_intdigest(model.encode())
        write = partial(write_vectors, ZarrWriter(Folder(path).put), layers=range(layers), dim=dim, dtype="float16")
        arrays = write(f"{folder}/word", partial(read, "word", seed, used), rows=len(used))
        arrays |= write(f"{folder}/sentence-0", partial(read, "sentence", seed + 1, ids), rows=len(ids), sentences=ids)
        provenance = Provenance(f"{seed:032x}", None, None, "float32", "cpu", {})
        record = ModelRecord(model, provenance, list(range(layers)), dim, f"{folder}/word", [f"{folder}/sentence-0"])
        building.publish(path, record, arrays)
    return Store(path)
