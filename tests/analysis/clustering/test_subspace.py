from dataclasses import replace

import numpy as np
import pytest

from analysis.cluster import cluster
from analysis.clustering import subspace
from analysis.clustering.spaces import Method
from analysis.clustering.words import in_split, load_words
from analysis.readers import LayerMap, Reader
from analysis.workers import Workers
from benchmarks.generated import generated_store, generated_study
from emostore.errors import EmostoreWarning, StoreError, TooLittleDataError
from emostore.progress import SILENT
from emostore.sharing.export import export

SUPERVISED = Method(space="supervised")


@pytest.fixture(scope="module")
def distracted(tmp_path_factory):
    return generated_store(tmp_path_factory.mktemp("s") / "s", generated_study(20), signal=5, distraction=12)


def spaces_of(store, words, method):
    training = subspace.training_set(uses := store.select(), words, method)
    return subspace.projections(uses, "planted", words, [training], Workers(1, SILENT))[0][0]


def held_out_rate(store, **method):
    return cluster(store, **method).best.set_index("split").loc["test"]


@pytest.mark.parametrize(("space", "view"), [("supervised", "word"), ("supervised", "both"), ("lexicon", "sentence")])
def test_a_subspace_finds_emotion_that_raw_clusters_miss(distracted, space, view):
    assert held_out_rate(distracted, view=view)["match_rate"] < 0.65
    row = held_out_rate(distracted, view=view, space=space)
    assert row["match_rate"] > 0.9
    assert {"supervised": "labels", "lexicon": "lexicon"}[space] in row["given"]


def test_noise_stays_at_chance_on_dev_words_too(tmp_path):
    # With far more dimensions than rows, a projection that had seen a word's labels would separate them perfectly.
    best = cluster(generated_store(tmp_path / "s", signal=0, dim=400), space="supervised").best
    assert (best["match_rate"] < best["chance"] + 0.08).all()


@pytest.mark.parametrize(("space", "scrambled"), [("supervised", {"test"}), ("lexicon", {"dev", "test"})])
def test_labels_that_must_not_be_used_change_nothing(distracted, space, scrambled):
    words = load_words(distracted.select())
    changed = [replace(w, labels=w.labels[::-1]) if w.split in scrambled else w for w in words]
    one, other = (spaces_of(distracted, each, Method(space=space, layers=2))[0] for each in (words, changed))
    np.testing.assert_array_equal(one.points, other.points)


def test_no_sentence_of_a_test_word_is_learnt_from(distracted):
    words = load_words(distracted.select())
    dev, test = in_split(words, "dev")[0], in_split(words, "test")[0]
    sharing = replace(test, texts=np.concatenate([dev.texts[:10], test.texts[10:]]))
    training = subspace.training_set(distracted.select(), [sharing if w is test else w for w in words], SUPERVISED)
    assert training.words[0].texts.tolist() == dev.texts[10:].tolist()


def test_a_subspace_carries_over_from_another_store(distracted, planted, tmp_path):
    other = generated_store(tmp_path / "other", generated_study(seed=5), signal=5, distraction=12)
    assert held_out_rate(distracted, space="supervised", subspace_from=other.location)["match_rate"] > 0.9
    with pytest.raises(StoreError, match="no vectors from the weights"):
        cluster(distracted, space="supervised", subspace_from=planted.location)
    with pytest.raises(TooLittleDataError, match="No sentences are left"):
        cluster(distracted, space="supervised", subspace_from=distracted.location)


def test_nor_is_a_sentence_of_a_test_word_that_was_not_sampled(sample_study, tmp_path):
    store = generated_store(tmp_path / "s", sample_study)
    words, mentions = load_words(store.select(), max_count=15), store.table("mentions")
    training = subspace.training_set(store.select(), words, SUPERVISED)
    of_test_words = mentions["sentence"][mentions["word"].isin([word.name for word in in_split(words, "test")])]
    assert not any(np.isin(word.sentences, of_test_words).any() for word in training.words)


def test_a_layer_means_the_same_whichever_others_are_tried(tmp_path):
    store = generated_store(tmp_path / "s", layers=7)
    words = load_words(store.select())
    alone, among = (spaces_of(store, words, replace(SUPERVISED, layers=layers))[-1] for layers in ([5], [1, 4, 5]))
    np.testing.assert_array_equal(alone.points, among.points)


def test_a_dev_word_with_one_emotion_is_cross_fitted_too(distracted):
    words = load_words(distracted.select(), ("target", "single"))
    target, single = (next(w for w in in_split(words, "dev") if w.role == role) for role in ("target", "single"))
    sharing = replace(single, texts=np.concatenate([target.texts[:10], single.texts[10:]]))
    training = subspace.training_set(distracted.select(), [sharing if w is single else w for w in words], SUPERVISED)
    is_shared = np.isin(np.concatenate([word.texts for word in training.words]), sharing.texts)
    assert is_shared.sum() == 10 and not training.masks[training.fit_of[single.name]][is_shared].any()


def test_the_table_names_the_pooled_layers_and_the_control_needs_layer_0(tmp_path):
    store = generated_store(tmp_path / "s", layers=12)
    whole = held_out_rate(store, space="supervised", layers=8)
    assert whole["pooled"] == "6 to 10"
    assert whole["bag_of_words"] < 0.6 < 0.95 < whole["match_rate"]  # layer 0 holds no emotion here
    with pytest.warns(EmostoreWarning, match="no bag-of-words control"):
        part = held_out_rate(export(store, tmp_path / "part", layers=[7, 8]), space="supervised", layers=8)
    assert part["pooled"] == "7 to 8" and "bag_of_words" not in part


@pytest.mark.parametrize("view", ["word", "sentence", "both"])
def test_a_reader_finds_the_emotions_without_a_label(distracted, view):
    weights = np.zeros((1, 16, 8), np.float32)
    weights[0, :4, :4] = np.eye(4)
    linear = LayerMap((2,), weights, np.zeros(8))
    method = {
        "space": "reader",
        "view": view,
        "reader": Reader(distracted.select().model(), distracted.emotions, linear, linear),
    }
    scored = cluster(distracted, **method)
    assert scored.best["match_rate"].min() > 0.95 and scored.best["bag_of_words"].max() < 0.65
    alone = cluster(distracted, k=2, words="mixed0", **method).assignments
    assert alone["cluster"].tolist() == scored.assignments.query("word == 'mixed0'")["cluster"].tolist()


def test_the_control_does_not_depend_on_another_name_for_the_same_weights(tmp_path, monkeypatch):
    generated_store(tmp_path / "s", models=["alias"], layers=3)
    uses = generated_store(tmp_path / "s", models=["planted"], layers=3).select()
    layers = uses.layers
    monkeypatch.setattr(subspace, "is_same_model", lambda *_: True)
    monkeypatch.setattr(uses, "layers", lambda model, given=None: layers(model, given)[model == "alias" :])
    assert "bag_of_words" in cluster(uses, models="planted", space="supervised").best
