from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import emostore
from analysis.annotate import fit, save
from analysis.readers import LayerMap, Reader
from analysis.readers.stored import stored_scores
from benchmarks.generated import generated_store
from emostore.inputs.records import Corpus, Lexicon, Origin
from emostore.progress import Progress
from emostore.selection.settings import Settings
from emostore.selection.study import select

FROZEN = Path(__file__).parents[2] / "frozen"
ORIGIN = Origin("made up", "Use freely.", "", {})
LABELS = ("anger", "joy", "neutral")
# Each word's true shares of anger, joy and neutral.
SHARES = {"damn": (0.6, 0.2, 0.2), "wild": (0.2, 0.5, 0.3), "sick": (0.3, 0.3, 0.4), "mad": (0.7, 0.2, 0.1)}


@pytest.fixture(scope="session")
def make_store(tmp_path_factory):
    """Return a function that makes a store in which each word's labels have exactly the frequencies of `SHARES`."""

    def make(*, signal=2.0, uses=300, split=True, lexicon=True, rename=None, copies=1, spans=False, **settings):
        rows = [
            (word, label)
            for word, shares in SHARES.items()
            for label, share in zip(LABELS, shares, strict=True)
            for _ in range(round(uses * share))
        ]
        rows = [rows[n] for n in np.random.default_rng(0).permutation(len(rows))]
        labels = [(rename or {}).get(label, (label,)) for _, label in rows]
        sentences = pd.DataFrame(
            {
                "text": [f"{word} number {n // copies}" for n, (word, _) in enumerate(rows)],
                "labels": labels,
                "split": [
                    ("test" if n % 4 == 0 else "dev" if n % 8 == 1 else "train") * split for n in range(len(rows))
                ],
            }
        )
        marks = [(n, 0, len(word), "".join(labels[n])) for n, (word, _) in enumerate(rows)]
        marks = pd.DataFrame(marks, columns=["sentence", "start", "end", "emotion"]) if spans else None
        corpus = Corpus(sentences, tuple(sorted({label for each in labels for label in each})), ORIGIN, marks)
        entries = [(word, "anger", 0.8) for word in SHARES] + [("glad", "joy", 0.9)]
        rated = Lexicon(pd.DataFrame(entries, columns=["word", "emotion", "score"]), ORIGIN) if lexicon else None
        defaults = {
            "words": tuple(SHARES),
            "match": "exact",
            "min_count": 10,
            "min_share": 0.1,
            "all_occurrences": True,
        }
        study = select(corpus, rated, Settings(**defaults | settings))
        return generated_store(tmp_path_factory.mktemp("annotate") / "s.zarr", study, layers=2, dim=8, signal=signal)

    made = {}

    def make_once(**options):
        if (key := repr(sorted(options.items()))) not in made:
            made[key] = make(**options)
        return made[key]

    return make_once


@pytest.fixture(scope="session")
def natural(make_store):
    return make_store()


@pytest.fixture
def shares():
    return SHARES


@pytest.fixture
def notes():
    class Notes(Progress):
        text = ""

        def note(self, message):
            self.text += message + "\n"

    return Notes()


@pytest.fixture(scope="session")
def predict():
    """Return a function that gives an annotator's probabilities for a store's own occurrences."""

    def probabilities(annotator, store):
        table = store.occurrences
        uses, words = store.select(), annotator.store_part.word_ids(table["word"])
        scores = annotator.scores(uses, "word", table.index.to_numpy()) if annotator.emotions else None
        added = stored_scores(annotator.added_maps, uses, uses.model(), table.index.to_numpy())
        found = annotator.class_probabilities(words, scores, added[0] if added else None)
        return pd.DataFrame(found, columns=annotator.classes, index=table["word"])

    return probabilities


@pytest.fixture(scope="session")
def constant_reader():
    """Return a function that makes a reader whose scores are the same for any vector."""

    def make(model, none=-3.0, negated=-9.0, **logits):
        logits = logits or {"anger": 0.0, "fear": 2.0, "joy": 0.0, "surprise": 1.0}
        bias = np.array([*logits.values(), none, -0.8, 0.6, negated])
        linear = LayerMap((1,), np.zeros((1, model.dim, len(bias)), np.float32), bias)
        return Reader(model, tuple(logits), linear, linear)

    return make


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The sample corpus through a small model, with an annotator that is fitted to it and saved."""
    store, saved = emostore.open(FROZEN / "store.zip"), tmp_path_factory.mktemp("tiny") / "saved.npz"
    annotator = fit(store)
    save(annotator, saved)
    return SimpleNamespace(store=store, folder=str(FROZEN / "model"), annotator=annotator, saved=saved, frozen=FROZEN)
