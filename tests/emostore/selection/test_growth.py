from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import emostore
from emostore.errors import StoreError, TooLittleDataError
from emostore.extraction.request import study_for
from emostore.store.writing import encode_study

SAMPLE = Path(emostore.__file__).parent / "sample"
FROZEN = Path(__file__).parents[2] / "frozen/store.zip"
FRAME = pd.DataFrame(
    {
        "body": [f"{n} damn, {('sweet', 'we cried', 'damn')[n % 3]}" for n in range(60)],
        "label": ["joy"] * 30 + ["anger"] * 24 + ["neutral"] * 6,
        "forum": ["a", "b"] * 30,
    }
)
MADE = {"text_column": "body", "words": ["damn"], "min_count": 5, "max_count": 6}


def same(first, second):
    (one, _), (other, _) = encode_study(first), encode_study(second)
    assert (one.tables, one.arrays, one.selection) == (other.tables, other.arrays, other.selection)


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"words": ["damn", "cry", "7"]},
        {"all_occurrences": True},
        {"max_count": 9},
        {"by": "forum"},
        {"keep_columns": ["forum"]},
    ],
)
def test_a_grown_study_is_the_one_that_a_single_command_makes(stored, notes, more):
    store = stored(study_for(FRAME, **MADE))
    grown, whole = study_for(FRAME, store, progress=notes, **more), study_for(FRAME, progress=notes, **MADE | more)
    for table in ("words", "occurrences", "targets"):
        pd.testing.assert_frame_equal(getattr(grown, table), getattr(whole, table))
    assert grown.settings == whole.settings and grown.sentence_ids.tolist() == whole.sentence_ids.tolist()
    assert len(store.occurrences.merge(grown.occurrences, on=["word", "emotion", "sentence", "start"])) == 12
    same(study_for(None, stored(grown)), grown)


def test_words_come_from_the_stores_own_corpus(stored):
    store = stored(study_for(FRAME, **MADE))
    table = emostore.targets(store.location, words=["Cry"])
    assert table[["word", "count", "sampled"]].values.tolist() == [
        ["cry", 8, 6],
        ["cry", 10, 6],
        ["damn", 24, 6],
        ["damn", 30, 6],
    ]
    with pytest.raises(TooLittleDataError, match="Not in the corpus: zebra"):
        study_for(None, store, words=["zebra"])


@pytest.mark.parametrize(
    ("corpus", "keywords", "message"),
    [
        (None, {"min_count": 2}, "made with `min_count=5`, not `min_count=2`"),
        (None, {"max_count": 2}, "made with `max_count=6`, not `max_count=2`"),
        (None, {"by": "forum"}, "did not keep the column 'forum'"),
        (FRAME[1:], {}, "another corpus"),
        (FRAME.assign(label="joy"), {}, "differs in: labels"),
    ],
)
def test_what_would_change_a_store_is_refused(stored, corpus, keywords, message):
    with pytest.raises(StoreError, match=message):
        study_for(corpus, stored(study_for(FRAME, **MADE)), **keywords)


def test_a_store_of_release_0_1_0_keeps_its_words_when_its_command_is_repeated(notes):
    store = emostore.open(FROZEN)
    again = study_for(SAMPLE / "corpus.csv", store, lexicon=SAMPLE / "lexicon.tsv", min_count=store.settings.min_count)
    manifest = encode_study(again)[0]
    assert manifest.tables == store.manifest.tables and manifest.arrays.items() <= store.manifest.arrays.items()
    assert manifest.to_attributes()["manifest"]["selection"].keys() == {*vars(store.settings)} - {"by"}

    rows = study_for(None, store, words=["day"], all_occurrences=True, progress=notes).occurrences
    old = rows[rows["sampled"] & (rows["word"] != "day")].drop(columns="weight").reset_index(drop=True)
    pd.testing.assert_frame_equal(old, store.occurrences)
    assert "day" in set(rows["word"])


def test_the_forecast_allows_for_the_models_and_layers(tiny_model, run, stored):
    # 12 uses in 12 sentences are two views of one chunk of 256 rows, at two bytes a number.
    forecast = emostore.targets(FRAME, **MADE, layers=[0, 20]).attrs["forecast"]
    assert f"{512 * 768 * 2 / 1e6:.1f} MB for a 12-layer model, and {512 * 2 * 1024 * 2 / 1e6:.1f} MB" in forecast
    assert "MB for bert." in emostore.targets(FRAME, **MADE, models=[tiny_model()]).attrs["forecast"]
    shown = run("info", stored(study_for(FRAME, **MADE, by="forum")).location)
    assert "Kept columns: forum." in shown.out and "planted" in shown.out


def test_a_store_records_how_its_texts_were_prepared(stored):
    study = study_for(["so mad", "mad again, and sad"], words=["mad"])
    store = stored(replace(study, corpus=replace(study.corpus, prepared=("markup",))))
    assert (store.manifest.format, store.manifest.prepared) == (3, ["markup"])
    assert study_for(None, store, words=["sad"]).corpus.prepared == ("markup",)
