import shutil
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest

import emostore
from emostore.errors import DamagedStoreError, StoreError
from emostore.files.paths import is_remote
from emostore.sharing.export import export
from emostore.store.locations import is_packed
from emostore.store.verify import verify


def test_forms_by_name(tmp_path):
    (tmp_path / "folder.zip").mkdir()
    assert all(map(is_packed, ["a.zip", "A.H5", Path("a.hdf5"), "https://host/a.h5?download=1"]))
    assert not any(map(is_packed, ["a.zarr", "a", tmp_path / "folder.zip", "https://host/a?name=b.zip"]))
    assert [is_remote(each) for each in ("s3://a/b", "https://a/b", "file:///a", "a")] == [True, True, False, False]


@pytest.mark.parametrize("inside_a_folder", [False, True])
def test_a_compressed_zip_that_a_person_made(inside_a_folder, small, tmp_path):
    root = Path(small.location)
    where = (root.parent, root.name) if inside_a_folder else (root, ".")
    with emostore.open(shutil.make_archive(str(tmp_path / "mine"), "zip", *where)) as store:
        verify(store)
        np.testing.assert_array_equal(store.vectors("a"), small.vectors("a"))


def test_a_renamed_file_opens_and_other_files_are_named_as_no_store(h5, tmp_path):
    assert emostore.open(h5.rename(tmp_path / "store.h5 (1)")).models == ["a"]
    (tmp_path / "notes.txt").write_text("text")
    h5py.File(tmp_path / "other.h5", "w").close()
    for name in ("notes.txt", "other.h5"):
        with pytest.raises(StoreError, match=r"not an? (emostore )?store"):
            emostore.open(tmp_path / name)


@pytest.mark.parametrize("ending", ["zip", "h5"])
def test_equal_stores_give_equal_files(ending, small, tmp_path):
    first, second = (Path(export(small, tmp_path / f"{n}.{ending}").location) for n in (1, 2))
    assert first.read_bytes() == second.read_bytes()


def test_hdf5_is_read_without_a_lock(h5, small):
    fcntl = pytest.importorskip("fcntl")
    h5.chmod(0o444)
    with h5.open("rb") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        np.testing.assert_array_equal(emostore.open(h5).vectors("a"), small.vectors("a"))


def test_a_newer_hdf5_store_is_refused_by_name(h5):
    with h5py.File(h5, "r+") as file:
        file.attrs["emostore_format"] = 99
    with pytest.raises(StoreError, match="format 99"):
        emostore.open(h5)


@pytest.mark.parametrize("offset", [0, 8, 16, 24], ids=["signature", "size", "index", "length"])
@pytest.mark.parametrize("value", [0, 2**40])
def test_a_damaged_string_heap_is_an_error(offset, value, h5):
    data = bytearray(h5.read_bytes())
    struct.pack_into("<Q", data, data.index(b"GCOL") + offset, value)
    h5.write_bytes(data)
    with pytest.raises(DamagedStoreError, match="sentences/text"):
        emostore.open(h5).table("sentences")
