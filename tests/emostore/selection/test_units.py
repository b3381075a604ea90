import gzip
import json

import numpy as np
import pandas as pd
import pytest

import emostore
from analysis.groups.copies import copies_in
from benchmarks.generated import generated_store
from emostore.errors import InputError
from emostore.extraction.request import study_for
from emostore.selection.units import tie_to_groups

POSTS = pd.DataFrame(
    {
        "text": f"Post {n} is {'sick' if n % 3 else 'mad'}.",
        "id": f"t{n}",
        "handle": "[deleted]" if n == 5 else f"name{n % 20}",
        "forum": "ab"[n % 2],
        "board": f"board{n % 4}",
        "gender": "fm"[n // 60],
        "rating": n % 11 / 10,
        "day": f"{n % 9 + 1}/2/2020",
    }
    for n in range(120)
)
COPIES = ["handle (anonymous)", "board (anonymous)", "day (anonymous)"]


@pytest.fixture(params=["held", "scanned"])
def source(request, tmp_path):
    if request.param == "held":
        return POSTS
    for number in (0, 1):
        lines = "".join(json.dumps(row) + "\n" for row in POSTS[number::2].to_dict("records"))
        (tmp_path / f"{number}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    return str(tmp_path / "*.gz")


def assert_numbers_stand_for_handles(sentences):
    handles, numbers = sentences["text"].map(POSTS.set_index("text")["handle"]), sentences["handle (anonymous)"]
    named = handles != "[deleted]"
    assert list(pd.factorize(numbers[named])[0]) == list(pd.factorize(handles[named])[0])
    assert (numbers[~named] == "").all()
    assert numbers[named].str.isdecimal().all()


def test_columns_that_could_be_units_are_stored_as_numbers_and_grow(source, tmp_path):
    study = study_for(source, words=["sick"], by="forum", max_count=10)
    assert list(study.corpus.sentences) == ["text", "labels", "split", "forum", *COPIES]
    assert_numbers_stand_for_handles(study.corpus.sentences)
    store = generated_store(tmp_path / "s.zarr", study, layers=1, dim=2)
    assert (store.select().kept_columns, store.select().anonymous_columns) == (["forum"], COPIES)
    assert_numbers_stand_for_handles(study_for(source, store, words=["mad"], max_count=50).corpus.sentences)


def test_nothing_is_added_without_by_or_for_a_kept_column(source):
    assert list(study_for(source, words=["sick"]).corpus.sentences) == ["text", "labels", "split"]
    assert COPIES[0] not in study_for(source, words=["sick"], by="forum", keep_columns=["Handle"]).corpus.sentences


def test_an_export_without_text_keeps_the_units_and_no_name(tmp_path):
    study = study_for(POSTS, words=["sick"], by="forum", keep_columns=["handle", "gender"])
    store = generated_store(tmp_path / "s.zarr", study, layers=1, dim=2)
    sentences = emostore.export(store, tmp_path / "t.zarr", text=False).sentences
    assert set(sentences) == {"labels", "split", "text_id", *COPIES}
    assert_numbers_stand_for_handles(sentences.assign(text=POSTS["text"]))


def test_units_are_tied_to_groups_by_the_share_of_their_pairs_in_one_group():
    units = np.arange(40) // 4
    assert tie_to_groups(units, units % 2) == 1
    assert tie_to_groups(units, np.arange(40) % 2) == 0
    assert tie_to_groups(units, np.where(units < 8, units, np.arange(40)) % 2) == pytest.approx(
        (104 / 120 - 19 / 39) / (20 / 39)
    )


def test_more_groups_than_compare_takes_are_refused_before_the_work():
    posts = pd.DataFrame({"text": f"Post {n} is sick.", "town": f"town {n % 301}"} for n in range(3010))
    with pytest.raises(InputError, match=r"301 groups.*at most 300"):
        study_for(posts, words=["sick"], by="town")


def test_an_export_without_text_still_knows_its_retweets(tmp_path):
    retweets = POSTS[1:3].assign(text=["RT @a: Post 1 is sick.", "RT @bob: POST 1 IS SICK. https://t.co/x"])
    study = study_for(pd.concat([POSTS, retweets], ignore_index=True), words=["sick"], by="forum")
    store = generated_store(tmp_path / "s.zarr", study, layers=1, dim=2)
    for table in (store.select().table, emostore.export(store, tmp_path / "t.zarr", text=False).select().table):
        ids, originals = copies_in(table)
        assert list(table["sentence"][ids == 1]) == [1, 120, 121]
        assert set(table["sentence"].iloc[originals]) == set(table["sentence"]) - {120, 121}


def test_a_column_of_names_cannot_pass_for_an_anonymous_one(tmp_path):
    posts = POSTS.rename(columns={"handle": "handle (anonymous)"})
    posts.to_csv(tmp_path / "posts.csv", index=False)
    for given in (posts, tmp_path / "posts.csv"):
        for options in ({"keep_columns": ["handle (anonymous)"]}, {"by": "Handle (Anonymous)"}):
            with pytest.raises(InputError, match="Rename the column"):
                study_for(given, words=["sick"], **options)
    study = study_for(POSTS, words=["sick"])
    study.corpus.sentences["handle (anonymous)"] = "Ann"  # as 0.2.0 would have kept it
    store = generated_store(tmp_path / "s.zarr", study, layers=1, dim=2)
    assert "handle (anonymous)" in store.sentences
    assert "handle (anonymous)" not in emostore.export(store, tmp_path / "t.zarr", text=False).sentences
