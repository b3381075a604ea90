import os
from dataclasses import replace

import numpy as np
import pytest

import emostore
from benchmarks.generated import generated_store, generated_study
from emostore.errors import InputError, StoreError
from emostore.sharing.export import export
from emostore.sharing.merge import merge
from emostore.store import building


def test_models_from_several_forms_are_joined(small, study, tmp_path, notes):
    other = export(generated_store(tmp_path / "b.zarr", study, models=["b"], dim=8), tmp_path / "b.h5")
    merged = merge(tmp_path / "both.zip", [small, other], progress=notes)
    assert merged.models == ["a", "b"]
    for name, store in (("a", small), ("b", other)):
        assert merged.model(name) == store.model(name)
        for view in ("word", "sentence"):
            np.testing.assert_array_equal(merged.vectors(name, view=view), store.vectors(name, view=view))
    assert "free of terms" in notes
    merge(tmp_path / "both.zip", [small, other], progress=notes)
    assert "already holds exactly this" in notes
    with pytest.raises(StoreError, match="left alone"):
        merge(other.location, [small, other])


def test_one_model_in_two_stores_keeps_all_layers(small, tmp_path, notes):
    parts = [export(small, tmp_path / f"{layer}.zip", layers=layer) for layer in (1, 0)]
    assert merge(tmp_path / "both.zip", parts, progress=notes).manifest == small.manifest
    assert "kept once" in notes


def test_one_model_in_two_stores_keeps_the_most_sentences(small, study, tmp_path):
    wide = generated_store(tmp_path / "wide.zarr", study, models=["a"], layers=2, dim=6, all_sentences=True)
    assert merge(tmp_path / "both.zip", [wide, small]).manifest == wide.manifest
    with pytest.raises(StoreError, match="has other layers"):
        merge(tmp_path / "lossy.zip", [small, export(wide, tmp_path / "one.zip", layers=0)])


@pytest.mark.parametrize(("field", "named"), [("fingerprint", "weights"), ("precision", "precision")])
def test_one_name_for_two_models_is_refused(field, named, small, tmp_path):
    record, path = small.model("a"), tmp_path / "other.zarr"
    export(small, path)
    building.publish(path, replace(record, provenance=replace(record.provenance, **{field: "bfloat16"})), {})
    with pytest.raises(StoreError, match=f"a differs in its {named}"):
        merge(tmp_path / "both.zip", [small, emostore.open(path)])


def test_other_occurrences_are_refused_by_name(small, study, tmp_path):
    def tables(name, changed):
        building.create(tmp_path / name, changed)
        return emostore.open(tmp_path / name)

    lexicon = replace(study.lexicon, entries=study.lexicon.entries.assign(score=0.1))
    others = {
        "another corpus": tables("corpus", generated_study(targets=2, sentences=200, seed=1)),
        "seed=5": tables("seed", replace(study, settings=replace(study.settings, seed=5))),
        "another lexicon": tables("lexicon", replace(study, lexicon=lexicon)),
        "other occurrences of mixed0 ": tables("spans", replace(study, occurrences=study.occurrences[1:])),
        "the second has no text": export(small, tmp_path / "bare.zip", text=False),
    }
    before = set(os.listdir(tmp_path))
    for difference, other in others.items():
        with pytest.raises(StoreError, match=difference):
            merge(tmp_path / "both.zip", [small, other])
    assert set(os.listdir(tmp_path)) == before


def test_without_text_the_input_files_must_agree(small, study, tmp_path):
    corpus = replace(study.corpus, origin=replace(study.corpus.origin, checksums={"edited.csv": "0" * 64}))
    other = generated_store(tmp_path / "b.zarr", replace(study, corpus=corpus), models=["b"], layers=1)
    assert merge(tmp_path / "both.zip", [small, other]).models == ["a", "b"]
    bare = [export(store, tmp_path / f"{n}.zip", text=False) for n, store in enumerate([small, other])]
    with pytest.raises(StoreError, match="another corpus file"):
        merge(tmp_path / "bare.zip", bare)


def test_one_store_is_no_merge(small, tmp_path):
    with pytest.raises(InputError, match="two stores"):
        merge(tmp_path / "one.zip", [small])
