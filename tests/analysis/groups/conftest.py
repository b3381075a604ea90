from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.readers import LayerMap, Reader
from benchmarks.generated import generated_store
from emostore.inputs.records import Corpus, Origin
from emostore.selection.settings import Settings
from emostore.selection.study import select


@pytest.fixture(scope="session")
def forums():
    """Return a corpus in which "sick" is joy in 80% of one forum's 200 texts, and 20% of the other's 60."""
    rng, rows = np.random.default_rng(0), []
    for forum, word, size, joy in [
        ("skating", "sick", 200, 0.8),
        ("caring", "sick", 60, 0.2),
        *((forum, word, 60, 0.5) for forum in ("skating", "caring") for word in ("kill", "it")),
    ]:
        for number in range(size):
            label = "joy" if number < size * joy else "fear"
            about = (forum, f"{forum}{rng.integers(20)}", str(2020 + number % 3), str(len(rows)), "web")
            rows.append((f"Line {len(rows)} has {word}.", (label,), "", *about))
    columns = ["text", "labels", "split", "forum", "author", "year", "post", "site"]
    return Corpus(pd.DataFrame(rows, columns=columns), ("fear", "joy"), Origin("made up", "", "", {}))


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """Return a function from a corpus and settings to a store, and a reader whose valence is 1 for joy, -1 for fear."""

    def make(corpus, all_sentences=False, **settings):
        study = select(corpus, None, Settings(("sick", "kill"), match="exact", min_count=5, min_share=0, **settings))
        path = tmp_path_factory.mktemp("planted") / "s.zarr"
        store = generated_store(path, study, layers=2, dim=4, signal=1000, all_sentences=all_sentences)
        weights = np.zeros((1, 4, 6))
        weights[0, :2] = np.array([[20, 0, 0, -1, 0, 0], [0, 20, 0, 1, 0, 0]]) / 1000
        linear = LayerMap((1,), weights, np.array([0, 0, -20, 0, 0, -20.0]))
        return store, Reader(store.select().model(), ("fear", "joy"), linear, linear)

    return make


@pytest.fixture(scope="session")
def whole(planted, forums):
    return planted(forums, all_sentences=True, all_occurrences=True)


@pytest.fixture(scope="session")
def partial(planted, forums):
    """A sample by label that lacks a use of "sick", since its sentence has no label."""
    labels = forums.sentences["labels"].where(forums.sentences.index != 100, None).map(lambda each: each or ())
    return planted(replace(forums, sentences=forums.sentences.assign(labels=labels)), all_sentences=True)


@pytest.fixture(scope="session")
def overflowing():
    """Return a function that tells whether any part of a figure leaves its canvas."""

    def find(figure):
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        FigureCanvasAgg(figure).draw()
        box, canvas = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
        return not (canvas.contains(box.x0, box.y0) and canvas.contains(box.x1, box.y1))

    return find
