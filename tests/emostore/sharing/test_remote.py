import base64
import os
import shutil
import sys
import traceback

import numpy as np
import pytest

import emostore
from benchmarks.generated import generated_store
from emostore.errors import DamagedStoreError, EmostoreError, InputError, StoreError
from emostore.sharing.export import export
from emostore.store import locations
from emostore.store.remote import Bucket

NAMES = ["store.zarr", "store.zip", "store.h5"]


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Three chunks of 131 kB in each of two layers, in every form."""
    root = tmp_path_factory.mktemp("wide")
    store = generated_store(root / NAMES[0], layers=2, dim=256)
    for name in NAMES[1:]:
        export(store, root / name).close()
    return store


@pytest.fixture
def served(wide, web, tmp_path):
    shutil.copytree(os.path.dirname(wide.location), tmp_path, dirs_exist_ok=True)
    return web


def keys(s3, prefix):
    bucket = Bucket(s3.url)
    return sorted(key.removeprefix("stores/") for key in bucket._system.find("stores") if prefix in key)


@pytest.mark.parametrize(("kind", "name"), [*(("served", name) for name in NAMES), ("s3", "store.h5")])
def test_one_word_moves_one_chunk(kind, name, wide, request):
    server = request.getfixturevalue(kind)
    url = f"{server.url}/{'wide-' * (kind == 's3')}{name}"
    with export(wide, url, text=False) if kind == "s3" else emostore.open(url) as store:
        store.rows(word="mixed0")
        server.sent = 0
        np.testing.assert_array_equal(store.vectors("planted", 1, word="mixed0"), wide.vectors("planted", 1)[:60])
    assert 131_072 <= server.sent < 2 * 131_072


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("faults", [[503, 429, 500], ["cut", "drop"], ["half"] * 7, ["shifted"]], ids=str)
def test_passing_faults_are_retried(faults, name, served, wide):
    with emostore.open(f"{served.url}/{name}") as store:
        store.vectors("planted", 0, word="mixed0")
        served.faults[:] = faults
        np.testing.assert_array_equal(store.vectors("planted", 1, word="plain8"), wide.vectors("planted", 1)[-30:])
    assert not served.faults


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("fault", "cause"), [(503, "answers 503"), ("cut", "connection failed"), (403, "denies")])
def test_a_lasting_fault_is_an_error_but_not_damage(fault, cause, name, served):
    with emostore.open(f"{served.url}/{name}") as store:
        store.vectors("planted", 0, word="mixed0")
        served.faults[:] = [fault] * 50
        for read in (
            lambda: store.vectors("planted", 1),
            lambda: emostore.open(store.location),
        ):
            with pytest.raises(StoreError, match=cause) as caught:
                read()
            assert not isinstance(caught.value, DamagedStoreError)


@pytest.mark.parametrize("name", NAMES)
def test_a_server_that_ignores_ranges(name, served, wide):
    served.ranges, served.faults[:] = False, ["cut"]
    with emostore.open(f"{served.url}/{name}") as store:
        np.testing.assert_array_equal(store.vectors("planted", word="plain8"), wide.vectors("planted")[:, -30:])
    assert name == NAMES[0] or len(served.requests) == 2, "one file is downloaded once"


@pytest.mark.parametrize("name", NAMES)
def test_credentials_reach_the_server_and_nowhere_else(name, served, tmp_path, notes):
    url = f"{served.url.replace('//', '//alice:hunter2@')}/{name}?signature=swordfish"
    store = emostore.open(url)
    assert store.name == f"{served.url}/{name}"
    copy = export(store, tmp_path / "copy.h5", layers=0, progress=notes)
    login = base64.b64encode(b"alice:hunter2").decode()
    assert all(line.endswith(f"?signature=swordfish Basic {login}") for line in served.requests)
    shown = [repr(store), *notes.lines, (tmp_path / "copy.h5").read_bytes().decode("latin-1"), str(copy.manifest)]
    for fault in (404, 403, 503, 418, "drop"):
        served.faults[:] = [fault] * 50
        for read in (lambda: emostore.open(url), lambda: store.vectors("planted", 1)):
            with pytest.raises(StoreError) as caught:
                read()
            shown += traceback.format_exception(caught.value)
    with pytest.raises(InputError, match="only be read") as caught:
        export(store, url)
    assert not any(secret in text for secret in ("hunter2", "swordfish") for text in [*shown, str(caught.value)])


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("https://me:pa/ss?w@rd@host:8000/a.h5?sig=x", "https://host:8000/a.h5"),
        ("https://token@host/a", "https://host/a"),
        ("https://host:8000/@lab/a.zip?mail=a@b", "https://host:8000/@lab/a.zip"),
        ("https://me:pw@host/a.zip?mail=a@b&sig=x", "https://host/a.zip"),
        ("https://me:pw@host/@lab/a.zip", "https://host/@lab/a.zip"),
        ("s3://KEY:se/cret@bucket/a", "s3://bucket/a"),
        ("s3://KEY:12/secret@bucket/a", "s3://bucket/a"),
        ("https://me:2024/05#x@host:8000/a", "https://host:8000/a"),
        ("https://host:8000/a.zip?mail=a@b", "https://host:8000/a.zip"),
        ("s3://KEY:/secret@bucket/a", "s3://bucket/a"),
        ("https://me:p@ss/word@host/a", "https://host/a"),
        ("https://me:pass word@host/a", "https://host/a"),
        ("simplecache::sftp://me:pw@host/a", "simplecache::sftp://host/a"),
        ("data/me@lab?.zarr", "data/me@lab?.zarr"),
    ],
)
def test_public_names(url, public):
    assert locations.public_name(url) == public


def test_another_librarys_message_loses_the_secrets(monkeypatch):
    def refuse(url, **_):
        raise ValueError("login sesame%21 (sesame!) failed at sftp://host/a?token=abc")

    monkeypatch.setattr("fsspec.url_to_fs", refuse)
    with pytest.raises(StoreError) as caught:
        emostore.open("sftp://alice:sesame%21@host/a?token=abc")
    assert str(caught.value) == "sftp://host/a cannot be used: login ... (...) failed at sftp://host/a."


def test_s3_faults(s3, small):
    with export(small, f"{s3.url}/faults.zarr", text=False) as store:
        store.vectors("a", 0)
        s3.faults[:] = ["cut", 503]
        np.testing.assert_array_equal(store.vectors("a", 1), small.vectors("a", 1))
        s3.faults[:] = [403]
        with pytest.raises(StoreError, match="denies access"):
            store.vectors("a", 1)


def test_a_public_bucket_needs_no_credentials(s3, monkeypatch):
    Bucket(s3.url)._system.call_s3("put_object", Bucket="stores", Key="public/note", Body=b"hello", ACL="public-read")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert Bucket(f"{s3.url}/public").read("note", 1, 3) == b"el"


def test_unusable_addresses(s3, small, monkeypatch):
    with pytest.raises(StoreError, match="AWS_ACCESS_KEY_ID") as caught:
        emostore.open("s3://KEY:hunter2@stores/a")
    assert "hunter2" not in str(caught.value)
    with pytest.raises(StoreError, match="cannot be used"):
        emostore.open("nonesuch://stores/a")
    for name in ("a.zarr", "a.zip"):
        with pytest.raises(StoreError, match=r"bucket of .* does not exist"):
            export(small, f"s3://mistyped/{name}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "another-key")
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, "s3")
    with pytest.raises(EmostoreError, match="'s3' extra"):
        emostore.open(f"{s3.url}/a")


def test_an_interrupted_upload_is_invisible_and_only_its_own_command_finishes_it(small, monkeypatch, notes):
    url, put = "memory://resumed.zarr", Bucket.put

    def interrupted(self, key, data):
        if key == "zarr.json":
            raise KeyboardInterrupt
        put(self, key, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Bucket, "put", interrupted)
        export(small, url)
    with pytest.raises(StoreError, match="not yet"):
        emostore.open(url)
    with pytest.raises(StoreError, match="another upload"):  # or the first one's sentences would stay behind
        export(small, url, text=False)
    assert export(small, url).manifest == small.manifest
    export(small, url, progress=notes)
    assert "already holds exactly this" in notes
    assert not Bucket(f"{url}/.work").sizes()


def test_a_killed_upload_of_one_file_leaves_nothing_after_the_same_command(s3, small, monkeypatch):
    url, system = f"{s3.url}/killed.h5", Bucket(s3.url)._system
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Bucket, "remove", lambda *_: None)
        patch.setattr(Bucket, "move_to", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        export(small, url)
    [scratch] = keys(s3, "killed")
    assert scratch.startswith(".killed.h5.partial")
    for key in (scratch, f"{scratch}-of-another"):
        system.call_s3("create_multipart_upload", Bucket="stores", Key=key)
    export(small, url)
    assert keys(s3, "killed") == ["killed.h5"]
    uploads = system.call_s3("list_multipart_uploads", Bucket="stores")["Uploads"]
    assert [upload["Key"] for upload in uploads] == [f"{scratch}-of-another"]


def test_objects_of_others_are_left_alone(s3, small):
    bucket = Bucket(f"{s3.url}/theirs")
    for key in ("photos/cat", "thesis.h5"):
        bucket.put(key, b"mine")
    for name in ("photos", "thesis.h5", "photos/cat"):
        with pytest.raises(StoreError, match="left alone"):
            export(small, f"{s3.url}/theirs/{name}")
    assert keys(s3, "theirs") == ["theirs/photos/cat", "theirs/thesis.h5"]
    assert bucket.read("thesis.h5") == b"mine"


@pytest.mark.parametrize("name", NAMES)
def test_any_fsspec_file_system_will_do(name, small, tmp_path):
    assert export(small, f"memory://{tmp_path.name}/{name}").manifest == small.manifest
