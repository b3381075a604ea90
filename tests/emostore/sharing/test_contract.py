"""One suite for every form. Expected vectors come from zarr-python's reading of the source folder."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray
import zarr

import emostore
from benchmarks.generated import generated_store, generated_study
from benchmarks.servers import web_server
from emostore.errors import DamagedStoreError, NotFoundError, StoreError
from emostore.sharing.export import export
from emostore.store.remote import Bucket
from emostore.store.verify import find_faults, verify

FORMS = ["folder", "zip", "hdf5", "s3", "http"]
PACKED_REMOTE = ["s3 zip", "http hdf5"]
ODD_TEXT = '😭 İstanbul "café"\r\n</script> \\n'


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    study = generated_study(targets=4)
    study.corpus.sentences["my note / ü"] = [
        ODD_TEXT,
        "",
        *["x" * 30] * (len(study.corpus.sentences) - 3),
        "y" * 70_000,
    ]
    path = tmp_path_factory.mktemp("contract") / "store.zarr"
    return generated_store(path, study, models=["org/model"], layers=2, dim=6)


@pytest.fixture(scope="module")
def places(source, s3):
    """Return a function that gives a form's location, and a way to change the file that holds layer 1's vectors."""
    root, made = Path(source.location).parent, set()

    def place(form):
        name = {"zip": "store.zip", "hdf5": "store.h5"}.get(form.split()[-1], "copy.zarr")
        home = f"{s3.url}/{name}" if form.startswith("s3") else str(root / name)
        if home not in made:
            export(source, home).close()
            made.add(home)
        return SimpleNamespace(
            location=f"{web.url}/{name}" if form.startswith("http") else home,
            files=Bucket(home if form.startswith("s3") else f"file://{home}"),
            key=f"{source.model('model').word}/vectors/c/1/0/0" if name == "copy.zarr" else "",
        )

    with web_server(root) as web:
        yield place


@pytest.fixture(scope="module")
def truth(source):
    root, record = zarr.open_group(source.location, mode="r"), source.model("model")
    ids = root[f"{record.sentence[0]}/sentence"][:].tolist()
    rows = [ids.index(each) for each in root["occurrences/sentence"][:]]
    return SimpleNamespace(
        word=root[f"{record.word}/vectors"][:].astype(np.float32),
        sentence=root[f"{record.sentence[0]}/vectors"][:][:, rows].astype(np.float32),
        columns={name: np.array(root[f"occurrences/{name}"][:].tolist()) for name in ("word", "emotion", "sentence")},
    )


@pytest.fixture(scope="module", params=FORMS + PACKED_REMOTE)
def store(request, places):
    with emostore.open(places(request.param).location) as opened:
        yield opened


def test_tables_and_manifest(store, source):
    assert store.manifest == source.manifest
    assert store.models == ["org/model"]
    for name in ("sentences", "occurrences", "words", "mentions", "lexicon"):
        pd.testing.assert_frame_equal(store.table(name), source.table(name))
    assert store.sentences["my note / ü"].iloc[[0, 1, -1]].tolist() == [ODD_TEXT, "", "y" * 70_000]


def test_vectors_and_filters(store, truth):
    word, emotion, sentence = truth.columns.values()
    assert len(word) > 256, "the rows must span chunks"
    everything = store.vectors("org/model")
    assert everything.dtype == np.float32
    np.testing.assert_array_equal(everything, truth.word)
    for filters, rows in [
        ({"word": "plain0"}, word == "plain0"),
        ({"word": ["plain3", "mixed0"], "emotion": "anger"}, (word == "mixed0") & (emotion == "anger")),
        ({"sentence": 17}, sentence == 17),
    ]:
        assert rows.any()
        np.testing.assert_array_equal(store.vectors("model", 1, **filters), truth.word[1, rows])
        np.testing.assert_array_equal(store.vectors("model", 0, view="sentence", **filters), truth.sentence[0, rows])
    assert store.vectors("model", 1, word="plain0", emotion="joy").shape == (0, 6)


def test_unknown_names_are_errors_with_suggestions(store):
    with pytest.raises(NotFoundError, match="'mixed0'"):
        store.vectors("model", word="mixd0")
    with pytest.raises(NotFoundError, match="'org/model'"):
        store.vectors("org/modle")
    with pytest.raises(NotFoundError, match="layers 0 to 1"):
        store.vectors("model", 2)


def test_threads_and_pickles_read_the_same(store, truth):
    with ThreadPoolExecutor(4) as pool:
        layers = list(pool.map(lambda layer: store.vectors("model", layer), [0, 1, 0, 1]))
    np.testing.assert_array_equal(layers, truth.word[[0, 1, 0, 1]])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(store)).vectors("model", 1), truth.word[1])


def test_a_sound_store_verifies_and_exports_back(store, source, tmp_path):
    assert find_faults(store.arrays) == []
    assert export(store, tmp_path / "back.h5").manifest == source.manifest


def test_xarray_selects_by_label(store, truth):
    selected = store.to_xarray().sel(word="mixed1", layer=1)
    rows = truth.columns["word"] == "mixed1"
    np.testing.assert_array_equal(selected["word_vectors"], truth.word[1, rows])
    np.testing.assert_array_equal(selected["sentence_vectors"], truth.sentence[1, rows])


def analyse(name, store):
    result = getattr(emostore, name)(store, layers=1, jobs=1)
    return {table: result.table(table) for table in result.captions()}


@pytest.mark.parametrize("name", ["cluster", "classify"])
def test_analyses_give_identical_results(name, places, source):
    expected = analyse(name, source)
    assert any(len(table) for table in expected.values())
    for form in FORMS[1:]:
        with emostore.open(places(form).location) as store:
            for key, table in analyse(name, store).items():
                pd.testing.assert_frame_equal(table, expected[key], check_exact=True, obj=f"{key} from {form}")


@pytest.mark.parametrize("form", FORMS + PACKED_REMOTE)
def test_a_mistyped_location_is_an_error_and_creates_nothing(form, places, source):
    head, _, name = places(form).location.rpartition("/")
    before = set(Path(source.location).parent.iterdir())
    with pytest.raises(StoreError, match=r"no store at|not a store"):
        emostore.open(f"{head}/typo-{name}")
    assert set(Path(source.location).parent.iterdir()) == before


@pytest.mark.parametrize("damage", ["deleted", "emptied", "cut short", "flipped", "zeroed"])
@pytest.mark.parametrize("form", FORMS)
def test_damage_is_named_and_never_read_as_numbers(form, damage, places, truth):
    place = places(form)
    sound = place.files.read(place.key)
    at = sound.index(truth.word[1, 300].astype("<f2").tobytes())
    changed = {
        "emptied": b"",
        "cut short": sound[:at],
        "flipped": sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :],
        "zeroed": sound[:at] + bytes(12) + sound[at + 12 :],
    }
    try:
        place.files.remove(place.key) if damage == "deleted" else place.files.put(place.key, changed[damage])
        if not place.key and damage not in ("flipped", "zeroed"):  # the one file has lost its directory
            with pytest.raises(StoreError, match="no store at" if damage == "deleted" else "is damaged"):
                emostore.open(place.location)
            return
        with emostore.open(place.location) as store:
            np.testing.assert_array_equal(store.vectors("model", 0), truth.word[0])
            with pytest.raises(DamagedStoreError, match="word/vectors"):
                store.vectors("model", 1)
            if form != "s3" or damage == "deleted":  # a hundred requests each time
                with pytest.raises(DamagedStoreError, match="word/vectors"):
                    verify(store)
    finally:
        place.files.put(place.key, sound)


@pytest.mark.parametrize("form", ["folder", "zip", "s3", "http"])
def test_zarr_python_and_xarray_open_it_without_us(form, places, source, truth):
    location, group = places(form).location, source.model("model").word
    where = zarr.storage.ZipStore(location, mode="r") if form == "zip" else location
    options = {"storage_options": {"skip_instance_cache": True}} if form == "s3" else {}
    root = zarr.open_group(where, mode="r", **options)
    assert root.attrs["emostore_format"] == 1
    assert root["sentences/column_0"][0] == ODD_TEXT
    vectors = xarray.open_zarr(where, group=group, chunks=None, **options)["vectors"]
    assert vectors.dims == ("layer", "occurrence", "dim")
    np.testing.assert_array_equal(vectors, truth.word)


def test_h5py_opens_it_without_us(places, source, truth):
    with h5py.File(places("hdf5").location, "r") as file:
        assert file.attrs["emostore_format"] == 1
        vectors = file[json.loads(file["manifest"][()])["models"][0]["word"]]["vectors"]
        assert (vectors.chunks, vectors.compression) == ((1, 256, 6), None)
        assert vectors.attrs["dimension_names"].tolist() == [b"layer", b"occurrence", b"dim"]
        np.testing.assert_array_equal(vectors[:], truth.word)
        assert file["sentences/column_0"].asstr()[:2].tolist() == [ODD_TEXT, ""]
        assert all(path in file for path in source.manifest.arrays)
