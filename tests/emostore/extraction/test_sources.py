"""Models on the hub, which a cache in a temporary folder stands in for."""

import shutil

import pytest
from huggingface_hub import constants
from huggingface_hub.errors import GatedRepoError

from benchmarks.random_models import random_model
from emostore.errors import InputError
from emostore.extraction.extract import extract
from emostore.extraction.sources import resolve, shapes

OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture
def refs(tiny_model, tmp_path, monkeypatch):
    """The folder of branches of `lab/model`, which has two commits. `main` and `v1` are at the old one."""
    repository = tmp_path / "hub" / "models--lab--model"
    shutil.copytree(tiny_model(), repository / "snapshots" / OLD)
    random_model(repository / "snapshots" / NEW, seed=1)
    (repository / "refs").mkdir()
    for name in ("main", "v1"):
        (repository / "refs" / name).write_text(OLD)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return repository / "refs"


def test_a_revision_can_be_named(refs):
    (refs / "main").write_text(NEW)
    named, latest = resolve("lab/model@v1"), resolve("lab/model")
    assert (named.name, named.hub_name, named.revision, latest.revision) == ("lab/model@v1", "lab/model", OLD, NEW)
    assert named.fingerprint == resolve(f"old=lab/model@{OLD}").fingerprint != latest.fingerprint
    assert shapes(["lab/model@v1"]) == [("lab/model@v1", 3, 32)]


def test_a_store_keeps_its_revision_after_main_has_moved(refs, sample_study, tmp_path):
    first = extract(sample_study, tmp_path / "s", "lab/model")
    (refs / "main").write_text(NEW)
    extract(tmp_path / "s", words=["day"], min_count=15)
    store = extract(sample_study, tmp_path / "s", ["lab/model", "model"], all_sentences=True)
    assert store.models == ["lab/model"]
    assert store.model("model").provenance == first.model("model").provenance
    assert len(store.sentence_ids("model")) == len(store.sentences)


def test_a_gated_model_names_the_token(monkeypatch):
    def refuse(*_, **__):
        raise OSError("You are trying to access a gated repo.") from GatedRepoError.__new__(GatedRepoError)

    monkeypatch.setattr("transformers.AutoConfig.from_pretrained", refuse)
    with pytest.raises(InputError, match=r"Accept its terms.*HF_TOKEN"):
        resolve("lab/gated")


def test_no_compiled_code_is_fetched_for_a_gpu(tiny_model, monkeypatch):
    from transformers import modeling_utils

    from emostore.extraction.network import load_weights

    asked = []
    monkeypatch.setattr(modeling_utils.PreTrainedModel, "set_use_kernels", lambda _, use, *rest: asked.append(use))
    load_weights(resolve(tiny_model()))
    assert asked == [False]
