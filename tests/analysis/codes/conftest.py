from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import emostore
from analysis.readers import LayerMap, Reader
from benchmarks.generated import generated_store
from emostore.inputs.records import Corpus, Origin
from emostore.progress import Progress
from emostore.selection.settings import Settings
from emostore.selection.study import select

SIZE, DIM = 1500, 8


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A store of two words in a large and a small forum, its `truth` by use_id, and a reader that is biased.

    `threat` is 1 higher in the small forum and rises by 1 over the years, `rude` is the same everywhere, and `sense`
    is "aid" more often in the small forum. The vectors show all three. They also show the forum, which the reader
    takes for less threat, so that it gets the difference's sign wrong.
    """
    rng = np.random.default_rng(0)
    small, year = rng.random(SIZE) < 0.25, rng.integers(2000, 2021, SIZE)
    threat = 2 + small + (year - 2000) / 20 + rng.normal(size=SIZE)
    rude, aid = rng.random(SIZE) < 0.3, rng.random(SIZE) < np.where(small, 0.7, 0.4)
    sentences = pd.DataFrame(
        {
            "text": [f"Line {n} has {'tax' if n % 3 else 'alien'}, café." for n in range(SIZE)],
            "labels": [()] * SIZE,
            "split": "",
            "forum": np.where(small, "small", "large"),
            "year": year.astype(str),
            "shelf": rng.choice(["top", "low"], SIZE, p=[0.9, 0.1]),
        }
    )
    vectors = rng.normal(0, 0.5, (SIZE, DIM))
    vectors[:, :3] += np.column_stack([threat - 2 * small, 3 * rude, 3 * aid])
    vectors[:, 3] += small
    corpus = Corpus(sentences, (), Origin("made up", "", "", {}))

    def store(max_count=SIZE):
        study = select(corpus, None, Settings(("alien", "tax"), match="exact", by="forum", max_count=max_count))
        rows = study.occurrences["sentence"]
        path = tmp_path_factory.mktemp("world") / "s.zarr"
        return generated_store(
            path, study, layers=1, dim=DIM, vectors=lambda view, _: vectors[rows] if view == "word" else vectors
        )

    whole = store()
    table = whole.select().table
    truth = pd.DataFrame(
        {"threat": threat.round(2), "rude": np.where(rude, "yes", "no"), "sense": np.where(aid, "aid", "law")}
    )
    truth = (
        truth.iloc[table["sentence"]]
        .set_axis(table["use_id"])
        .join(table.set_index("use_id")[["word", "forum", "year"]])
    )
    weights = np.zeros((1, DIM, 6), np.float32)
    weights[0, 0, 3] = -0.3
    linear = LayerMap((0,), weights, np.array([0, 0, 0, 0, 0, -20.0]))

    def filled(columns="threat", source=whole, **options):
        sheet = emostore.sheet(source, columns=columns, **options)
        return sheet.assign(**{name: truth.loc[sheet["use_id"], name].to_numpy() for name in columns.split(",")})

    reader = Reader(whole.select().model(), ("fear", "joy"), linear, linear)
    return SimpleNamespace(store=whole, capped=store, uses=whole.select(), truth=truth, reader=reader, filled=filled)


@pytest.fixture
def notes():
    class Notes(Progress):
        text = ""

        def note(self, message):
            self.text += f"{message}\n"

    return Notes()
