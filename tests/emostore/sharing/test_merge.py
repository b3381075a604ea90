import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import emostore
from benchmarks.generated import generated_store, generated_study
from emostore.errors import InputError, StoreError
from emostore.extraction.request import study_for
from emostore.selection.study import select
from emostore.sharing.export import export
from emostore.sharing.merge import merge
from emostore.store import building
from emostore.store.writing import encode_study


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


def of_words(study, path, words, columns=None, **options):
    """A store that was extracted for some of the study's words. Its vectors are its own, like another machine's."""
    corpus = replace(study.corpus, sentences=study.corpus.sentences.assign(**(columns or {})))
    chosen = select(corpus, study.lexicon, replace(study.settings, words=words))
    return generated_store(path, chosen, **{"models": ["a"], "layers": 2, "dim": 6} | options)


def test_stores_of_different_words_are_joined_and_keep_their_bits(small, study, tmp_path):
    first = of_words(study, tmp_path / "1", ["mixed1", "plain0"])
    second = of_words(study, tmp_path / "2", ["mixed0", "plain0", "plain1"], {"forum": "news"})
    merged = merge(tmp_path / "both.h5", first.location, second.location)
    assert merged.settings == small.settings
    for name in ("occurrences", "words"):
        pd.testing.assert_frame_equal(merged.table(name), small.table(name))
    assert sorted(merged.table("mentions").to_numpy().tolist()) == sorted(small.table("mentions").to_numpy().tolist())
    assert set(merged.sentences["forum"]) == {"news"}
    for word, source in {"mixed0": second, "mixed1": first, "plain0": first, "plain1": second}.items():
        for view in ("word", "sentence"):
            expected = source.vectors("a", word=word, view=view)
            np.testing.assert_array_equal(merged.vectors("a", word=word, view=view), expected)


@pytest.mark.parametrize("text", [True, False])
def test_exports_of_different_words_join_to_the_export_of_them_all(text, small, tmp_path):
    def part(*words):
        return export(small, tmp_path / f"{'-'.join(words)}.zip", words=words, text=text)

    merged = merge(tmp_path / "all.zip", part("plain1"), part("mixed0"), part("mixed1", "plain1"))
    assert merged.manifest == part("mixed0", "mixed1", "plain1").manifest


def test_groups_counts_and_background_are_joined(study, tmp_path):
    grouped = replace(study, settings=replace(study.settings, by="forum", max_count=5))
    columns = {"forum": ["news", "sport"] * 100}
    parts = [of_words(grouped, tmp_path / word, [word], columns, all_sentences=True) for word in ("plain0", "mixed0")]
    merged, whole = (
        merge(tmp_path / "both.zip", parts),
        of_words(grouped, tmp_path / "w", ["mixed0", "plain0"], columns),
    )
    for name in ("occurrences", "counts"):
        pd.testing.assert_frame_equal(merged.table(name), whole.table(name))
    expected = set(parts[0].table("background")["sentence"]) | set(parts[1].table("background")["sentence"])
    assert merged.table("background")["sentence"].tolist() == sorted(expected)


def test_merging_and_growing_give_the_same_tables(study, tmp_path):
    first, second = (of_words(study, tmp_path / word, [word]) for word in ("plain0", "mixed1"))
    grown = encode_study(study_for(None, first, words=["mixed1"]))[0]
    assert building.same_tables(merge(tmp_path / "both.zip", first, second).manifest, grown)


def test_a_word_must_not_be_left_without_a_model_or_a_layer(study, tmp_path):
    first = of_words(study, tmp_path / "1", ["mixed0"])
    with pytest.raises(StoreError, match=f"`emostore extract {tmp_path / '2'} --models a`"):
        merge(tmp_path / "both.zip", first, of_words(study, tmp_path / "2", ["mixed1"], models=["b"]))
    with pytest.raises(StoreError, match="3 lacks layer 1 of a"):
        merge(tmp_path / "both.zip", first, of_words(study, tmp_path / "3", ["mixed1"], layers=1))


def test_one_store_is_no_merge(small, tmp_path):
    with pytest.raises(InputError, match="two stores"):
        merge(tmp_path / "one.zip", [small])
