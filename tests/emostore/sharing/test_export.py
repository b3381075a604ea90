import errno
import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import emostore
from benchmarks.generated import generated_store, generated_study
from emostore.errors import DamagedStoreError, InputError, NotFoundError, StoreError
from emostore.inputs.records import Origin
from emostore.selection.study import select
from emostore.sharing.export import export
from emostore.sharing.terms import terms
from emostore.store import building
from emostore.store.files import Folder
from emostore.store.manifest import SHARD_ROWS
from emostore.store.writing import write_vectors
from emostore.store.zarr_form import ZarrWriter

NAMES = ["copy.zarr", "copy.zip", "copy.h5"]


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    study = generated_study(targets=2, sentences=200)
    study.corpus.sentences["author"] = [f"author-{n}" for n in range(200)]
    corpus = replace(study.corpus, origin=Origin("Diaries", "Not for others.", "Doe (2020).", {}))
    lexicon = replace(study.lexicon, origin=Origin("Ratings", "Research only.", "", {}))
    path = tmp_path_factory.mktemp("private") / "private.zarr"
    return generated_store(path, replace(study, corpus=corpus, lexicon=lexicon), dim=6, all_sentences=True)


def test_models_and_layers_keep_their_names_and_numbers(planted, tmp_path):
    copy = export(planted, tmp_path / "copy.h5", models="strong", layers=iter([-1, 0]))
    assert (copy.models, copy.layers("strong")) == (["org/strong"], [0, 2])
    for view in ("word", "sentence"):
        np.testing.assert_array_equal(copy.vectors("strong", view=view), planted.vectors("strong", view=view)[[0, 2]])
    with pytest.raises(NotFoundError, match="layers 0, 2"):
        copy.vectors("strong", 1)


def test_words_take_only_their_own_sentences_and_keep_the_ids(private, tmp_path):
    words = ["plain1", "mixed0"]
    copy = export(private, tmp_path / "copy.h5", words=["PLAIN1", "mixed0"])
    expected = private.occurrences.query("word in @words").reset_index(drop=True)
    pd.testing.assert_frame_equal(copy.occurrences, expected)
    assert copy.words["word"].tolist() == ["mixed0", "plain1"]
    for view in ("word", "sentence"):
        np.testing.assert_array_equal(
            copy.vectors("planted", view=view), private.vectors("planted", word=words, view=view)
        )
    used = sorted(set(expected["sentence"]))
    assert copy.sentence_ids("planted").tolist() == used
    pd.testing.assert_frame_equal(copy.sentences.loc[used], private.sentences.loc[used])
    rest = copy.sentences.drop(index=used)
    assert len(rest) == 110
    assert {*rest["text"], *rest["author"], *rest["split"], *rest["labels"]} == {"", ()}
    assert "mentions" not in copy.manifest.tables
    assert b"has mixed1" not in Path(copy.location).read_bytes()


def test_no_text_leaves_no_trace_of_sentences_columns_or_entries(private, tmp_path, notes):
    traces = [b"and we are", b"author", b"fuming"]
    full = Path(export(private, tmp_path / "full.h5").location).read_bytes()
    assert all(trace in full for trace in traces)
    copy = export(private, tmp_path / "copy.h5", text=False, progress=notes)
    assert not any(trace in Path(copy.location).read_bytes() for trace in traces)
    assert list(copy.sentences) == ["labels", "split", "text_id"]
    assert (copy.lexicon, copy.manifest.lexicon.name) == (None, "Ratings")
    np.testing.assert_array_equal(copy.vectors("planted"), private.vectors("planted"))
    for need in (copy.require_text, copy.require_lexicon):
        with pytest.raises(StoreError, match="text=False"):
            need("This")
    assert notes.lines == terms(copy.manifest)
    assert "Diaries (labels and target words, but no sentences). Terms: Not for others. Cite: Doe (2020)." in notes
    assert "Lexicon: Ratings (all entries). Terms: Research only." in terms(private.manifest)


def test_a_partial_copy_keeps_the_weights_that_release_0_1_0_did_not_record(study, tmp_path):
    capped = select(study.corpus, study.lexicon, replace(study.settings, max_count=10))
    old = generated_store(tmp_path / "s", replace(capped, occurrences=capped.occurrences.drop(columns="weight")), dim=4)
    assert set(export(old, tmp_path / "copy.zip", text=False).select().table["weight"]) == {3.0}


def test_a_store_that_changes_under_a_reader_is_not_called_damaged(small, tmp_path):
    store = export(small, tmp_path / "s")
    shutil.copytree(export(small, tmp_path / "t", words="plain0").location, tmp_path / "s", dirs_exist_ok=True)
    with pytest.raises(StoreError, match="since it was opened"):
        store.vectors("a")


def test_both_sentence_groups_and_float32_are_copied_exactly(study, tmp_path):
    path = tmp_path / "store.zarr"
    record = generated_store(path, study, layers=2, dim=6).model("planted")
    rest, group = np.setdiff1d(np.arange(200), study.occurrences["sentence"]), f"{record.word[:-4]}sentence-1"
    values = np.full((20, 6), 70_000.125, np.float32)
    shape = {"layers": [0, 1], "rows": 20, "dim": 6, "dtype": "float32"}
    arrays = write_vectors(ZarrWriter(Folder(path).put), group, lambda *_: values, sentences=rest, **shape)
    building.publish(path, replace(record, sentence=[*record.sentence, group]), arrays)
    store = emostore.open(path)
    copy = export(store, tmp_path / "copy.h5")
    assert copy.manifest == store.manifest
    np.testing.assert_array_equal(copy.sentence_vectors("planted", 1, rest), values)


def test_rows_beyond_one_shard(tmp_path):
    store = generated_store(tmp_path / "big.zarr", generated_study(1, per_emotion=5500), layers=1, dim=2)
    assert len(store.occurrences) > SHARD_ROWS
    copy = export(export(store, tmp_path / "copy.h5"), tmp_path / "copy.zip", words=["plain0"])
    np.testing.assert_array_equal(copy.vectors("planted", 0), store.vectors("planted", 0)[11_000:])


@pytest.mark.parametrize("name", NAMES)
def test_the_same_export_again_succeeds_and_another_is_refused(name, small, tmp_path, notes):
    export(small, tmp_path / name)
    before = (tmp_path / name).stat()
    (tmp_path / f".{name}.partial").mkdir()
    (tmp_path / f".{name}.partial" / name).write_text("left by a kill")
    assert export(small, tmp_path / name, progress=notes).manifest == small.manifest
    assert "already holds exactly this" in notes
    for options in ({"layers": 1}, {"text": False}, {"words": "plain0"}):
        with pytest.raises(StoreError, match="exists with other contents"):
            export(small, tmp_path / name, **options)
    assert os.listdir(tmp_path) == [name]
    assert ((tmp_path / name).stat().st_ino, (tmp_path / name).stat().st_mtime_ns) == (
        before.st_ino,
        before.st_mtime_ns,
    )


def test_a_store_that_differs_only_in_its_vectors_is_not_taken_for_the_result(study, small, tmp_path):
    generated_store(tmp_path / "other.zarr", study, models=["a"], layers=2, dim=6, signal=1)
    with pytest.raises(StoreError, match="exists with other contents"):
        export(small, tmp_path / "other.zarr")


def test_files_and_folders_of_others_are_left_alone(small, tmp_path):
    (tmp_path / "thesis.h5").write_text("mine")
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "cat").write_text("mine")
    with zipfile.ZipFile(tmp_path / "papers.zip", "w") as archive:
        archive.writestr("paper", "mine")
    for name in ("thesis.h5", "photos", "papers.zip"):
        with pytest.raises(StoreError, match="left alone"):
            export(small, tmp_path / name)
    assert (tmp_path / "thesis.h5").read_text() == "mine"
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["cat", "papers.zip", "photos", "thesis.h5"]


def test_an_empty_folder_a_file_url_and_capitals_will_do(small, tmp_path):
    (tmp_path / "empty").mkdir()
    assert export(small, tmp_path / "empty").manifest == small.manifest
    export(small, (tmp_path / "new folder" / "COPY.ZIP").as_uri())
    assert zipfile.is_zipfile(tmp_path / "new folder" / "COPY.ZIP")


def test_the_current_folder_is_not_replaced(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="inside it"):
        export(small, ".")
    with pytest.raises(InputError, match="inside the store"):
        export(small, Path(small.location) / "sentences" / "copy.zip")


def test_an_address_given_as_a_path_makes_no_local_folder(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="is an address"):
        export(small, Path("memory://lab/copy.zip"))
    assert os.listdir(tmp_path) == []


def test_a_damaged_source_gives_no_copy(planted_copy):
    next(planted_copy.glob("models/noise-*/word/vectors/c/2/0/0")).write_bytes(b"")
    with pytest.raises(DamagedStoreError, match=r"copy\.zarr is damaged"):
        export(emostore.open(planted_copy), planted_copy.parent / "out.h5")
    assert os.listdir(planted_copy.parent) == ["copy.zarr"]
    assert export(emostore.open(planted_copy), planted_copy.parent / "out.h5", models="strong").models == ["org/strong"]


def test_a_copy_that_does_not_read_back_never_appears(small, tmp_path, monkeypatch):
    put = Folder.put
    monkeypatch.setattr(Folder, "put", lambda self, key, data: put(self, key, data[: -1 if "/c/1/" in key else None]))
    with pytest.raises(StoreError, match="did not read back"):
        export(small, tmp_path / "copy.zarr")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("name", NAMES)
def test_a_full_disk_is_named_and_leaves_nothing(name, small, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StoreError, match="No space left"):
        export(small, tmp_path / name)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("has_flock", [True, False])
def test_two_exports_to_one_name_leave_one_whole_store(has_flock, small, tmp_path, monkeypatch):
    if not has_flock:  # as on some Lustre mounts
        monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", Mock(side_effect=OSError(errno.ENOSYS, "No flock")))
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(export, small, tmp_path / "copy.h5", layers=layer) for layer in (0, 1)]
    [winner] = [layer for layer, run in enumerate(runs) if not run.exception()]
    assert "other contents" in str(runs[1 - winner].exception())
    assert emostore.open(tmp_path / "copy.h5").layers("a") == [winner]
    assert os.listdir(tmp_path) == ["copy.h5"]


@pytest.mark.parametrize(
    ("options", "error"),
    [({"models": "b"}, NotFoundError), ({"layers": 7}, NotFoundError), ({"words": []}, InputError)],
)
def test_bad_options_write_nothing(options, error, small, tmp_path):
    with pytest.raises(error):
        export(small, tmp_path / "copy.zip", **options)
    assert os.listdir(tmp_path) == []


def test_commands(small, study, tmp_path, run):
    done = run("export", small.location, tmp_path / "a.h5", "--layers", "1", "--no-text")
    assert done.status == 0
    assert "no sentences" in " ".join(done.err.split())
    other = generated_store(tmp_path / "b.zarr", study, models=["b"])
    refused = run("merge", tmp_path / "both.zip", tmp_path / "a.h5", other.location)
    assert refused.status == 2
    assert "--no-text" in refused.err
    assert run("merge", tmp_path / "both.zip", small.location, other.location).status == 0
    assert emostore.open(tmp_path / "both.zip").models == ["a", "b"]
