import pytest

from emostore.progress import Progress


class Notes(Progress, list):
    note = list.append


@pytest.fixture
def notes():
    return Notes()


@pytest.fixture
def stored(tmp_path):
    """Return a function that writes a study as a store with small planted vectors."""
    from benchmarks.generated import generated_store

    def store(study, **options):
        return generated_store(tmp_path / f"{len(list(tmp_path.iterdir()))}.zarr", study, layers=1, dim=4, **options)

    return store
