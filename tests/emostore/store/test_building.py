import pickle
from dataclasses import replace

import pytest

import emostore
from benchmarks.generated import generated_store, generated_study
from emostore.errors import StoreError
from emostore.store import building
from emostore.store.verify import verify


def test_a_folder_of_other_files_is_left_alone_even_with_a_work_folder(tmp_path):
    (tmp_path / ".work").mkdir()
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(StoreError, match="not a store"):
        building.create(tmp_path, generated_study())
    assert sorted(path.name for path in tmp_path.iterdir()) == [".work", "thesis.tex"]


def test_a_repair_keeps_columns_that_are_given_in_another_order(tmp_path):
    study = generated_study()

    def keeping(**columns):
        return replace(study, corpus=replace(study.corpus, sentences=study.corpus.sentences.assign(**columns)))

    building.create(tmp_path, keeping(author="a", forum="f"))
    (tmp_path / "sentences/column_0/c/0").unlink()
    building.repair(tmp_path, keeping(forum="f", author="a"))
    verify(store := emostore.open(tmp_path))
    assert set(store.sentences["author"]) == {"a"}


def test_a_store_that_gained_a_model_can_still_be_sent_to_a_worker(tmp_path):
    sent = pickle.dumps(generated_store(tmp_path / "s", models=["one"]))
    generated_store(tmp_path / "s", models=["two"])
    assert pickle.loads(sent).models == ["one", "two"]
