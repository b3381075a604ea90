import os

import numpy as np
import pytest

import emostore
from benchmarks.generated import generated_store
from emostore.errors import DamagedStoreError, InputError, StoreError
from emostore.sharing.export import export
from emostore.sharing.packed import unpacked
from emostore.store import building
from emostore.store.verify import verify


@pytest.fixture
def add(study):
    return lambda folder, name: generated_store(folder, study, models=[name], layers=2, dim=6)


@pytest.fixture
def path(h5):
    return h5


@pytest.mark.parametrize("name", ["new.h5", "new.zip"])
def test_a_new_file_appears_only_at_the_end(name, add, small, tmp_path):
    with unpacked(tmp_path / name) as folder:
        add(folder, "a")
        assert not (tmp_path / name).exists()
    assert emostore.open(tmp_path / name).manifest == small.manifest
    assert os.listdir(tmp_path) == [name]


def test_adding_keeps_the_old_model_the_permissions_and_open_readers(path, add, small):
    path.chmod(0o640)
    with emostore.open(path) as reader:
        with unpacked(path) as folder:
            add(folder, "b")
        np.testing.assert_array_equal(reader.vectors("a"), small.vectors("a"))
    assert emostore.open(path).models == ["a", "b"]
    assert path.stat().st_mode & 0o777 == 0o640


def test_no_change_or_a_refusal_leaves_the_file_and_no_folder(path):
    before = path.stat().st_ino
    with unpacked(path):
        pass
    with pytest.raises(InputError), unpacked(path):
        raise InputError("other settings")
    assert (os.listdir(path.parent), path.stat().st_ino) == ([path.name], before)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_work_survives_a_failure(failure, path, add):
    with pytest.raises(failure), unpacked(path) as folder:
        add(folder, "b")
        raise failure
    assert emostore.open(path).models == ["a"]
    with unpacked(path):
        pass
    assert emostore.open(path).models == ["a", "b"]


def test_staged_parts_keep_the_folder_but_hold_back_no_finished_model(path, add):
    with unpacked(path) as folder:
        part = folder / ".work" / "c-0" / "used" / "part-0.npy"
        part.parent.mkdir(parents=True)
        part.touch()
        add(folder, "b")
    assert part.exists()
    assert emostore.open(path).models == ["a", "b"]


def test_two_extractions_at_once_lose_nothing(path, add):
    with unpacked(path) as slow:
        with unpacked(path) as quick:
            add(quick, "b")
        assert emostore.open(path).models == ["a", "b"]
        add(slow, "c")
    assert emostore.open(path).models == ["a", "b", "c"]
    assert os.listdir(path.parent) == [path.name]


def test_a_damaged_model_is_never_dropped_and_can_be_repaired(path, add, small, study):
    data = bytearray(path.read_bytes())
    data[data.index(small.vectors("a", 1)[0].astype("<f2").tobytes())] ^= 1
    data[data.index(b"Line 7 has")] ^= 1
    path.write_bytes(data)
    with pytest.raises(StoreError, match="damaged vectors of a"), unpacked(path) as folder:
        np.testing.assert_array_equal(emostore.open(folder).vectors("a", 0), small.vectors("a", 0))
        with pytest.raises(DamagedStoreError):
            emostore.open(folder).vectors("a", 1)
        building.repair(folder, study)
        add(folder, "b")
    assert path.read_bytes() == data
    with unpacked(path) as folder:
        add(folder, "a")
    verify(repaired := emostore.open(path))
    assert repaired.models == ["a", "b"]


def test_a_file_that_another_hand_replaced_is_left_alone(path, add, small):
    with pytest.raises(StoreError, match="was replaced"), unpacked(path) as folder:
        add(folder, "b")
        path.unlink()
        export(small, path, layers=0)
    assert emostore.open(path).layers("a") == [0]
    assert emostore.open(folder).models == ["a", "b"]


def test_other_files_and_folders_are_left_alone(tmp_path):
    (tmp_path / "thesis.zip").write_text("mine")
    (tmp_path / "new.h5.unpacked").mkdir()
    for name in ("thesis.zip", "new.h5"):
        with pytest.raises(StoreError), unpacked(tmp_path / name):
            pass
    assert sorted(os.listdir(tmp_path)) == ["new.h5.unpacked", "thesis.zip"]
    assert (tmp_path / "thesis.zip").read_text() == "mine"
