import shutil
from pathlib import Path

import pytest

from benchmarks.generated import generated_store, generated_study
from benchmarks.servers import s3_server, web_server
from emostore.progress import Progress
from emostore.sharing.export import export


class Notes(Progress):
    def __init__(self):
        self.lines = []

    def note(self, message):
        self.lines.append(message)

    status = note

    def __contains__(self, text):
        return any(text in line for line in self.lines)


@pytest.fixture
def notes():
    return Notes()


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("emostore.store.remote.BACKOFF", 0)
    monkeypatch.setattr("os.fsync", lambda _: None)  # it matters only when the power fails


@pytest.fixture(scope="module")
def s3():
    with s3_server() as server:
        yield server


@pytest.fixture
def web(tmp_path):
    with web_server(tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def study():
    """Four words in 180 occurrences, and 20 more sentences that hold none."""
    return generated_study(targets=2, sentences=200)


@pytest.fixture(scope="session")
def small(study, tmp_path_factory):
    """One model of two layers. Read only."""
    return generated_store(tmp_path_factory.mktemp("small") / "small.zarr", study, models=["a"], layers=2, dim=6)


@pytest.fixture(scope="session")
def small_h5(small, tmp_path_factory):
    with export(small, tmp_path_factory.mktemp("h5") / "store.h5") as store:
        return store.location


@pytest.fixture
def h5(small_h5, tmp_path):
    """The path of an HDF5 copy of `small` to damage or add to."""
    return Path(shutil.copy(small_h5, tmp_path))
