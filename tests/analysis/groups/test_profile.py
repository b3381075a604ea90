import pytest
from scipy import stats

from analysis.profile import profile
from emostore.errors import EmostoreWarning, InputError, NotFoundError
from emostore.inputs.lexicon import read_lexicon


def test_shares_valence_and_mixing_with_their_intervals(whole):
    store, reader = whole
    result = profile(store, unit="text_id", reader=reader)
    row = result.words.iloc[0]
    assert row[["word", "n", "emotion"]].tolist() == ["sick", 260, "joy"]
    assert row[["share", "valence", "mixed"]].tolist() == pytest.approx(
        [172 / 260, 84 / 260, 2 * 172 * 88 / (260 * 259)], abs=1e-3
    )
    valences = [1] * 172 + [-1] * 88
    assert row[["low", "high"]].tolist() == pytest.approx(
        stats.ttest_1samp(valences, 0).confidence_interval(), abs=1e-3
    )
    ends = result.measures.query("word == 'sick'").set_index("measure")[["low", "high"]]
    assert ends.loc["joy"].tolist() == pytest.approx(stats.binomtest(172, 260).proportion_ci(), abs=1e-3)
    assert ends.loc["none"].tolist() == pytest.approx(stats.binomtest(0, 260).proportion_ci(), abs=1e-4)
    assert "“sick”, in 260 uses: the leading emotion is joy (66%)" in result.findings()[0].text


def test_typical_sentences_have_their_emotion_and_each_use_its_columns(whole):
    store, reader = whole
    result = profile(store, words="sick", view="both", reader=reader)
    labels = store.sentences["labels"].str[0]
    assert (
        list(result.sentences["emotion"])
        == list(labels[result.sentences["sentence"]])
        == (["joy"] * 3 + ["fear"] * 3) * 2
    )
    assert (
        list(result.uses["emotion"]) == list(result.uses["sentence_emotion"]) == list(labels[result.uses["sentence"]])
    )
    assert result.uses.groupby("forum")["p_joy"].mean().to_dict() == pytest.approx(
        {"caring": 0.2, "skating": 0.8}, abs=1e-3
    )
    assert result.uses["year"].dtype.kind == "i"


def test_weights_undo_the_cap_and_the_lexicon_reads_back(planted, forums, tmp_path):
    store, reader = planted(forums, max_count=20)
    profile(store, reader=reader, save=tmp_path / "own.tsv")
    entries = read_lexicon(tmp_path / "own.tsv").entries.set_index(["word", "emotion"])["score"]
    expected = {("kill", "fear"): 0.5, ("kill", "joy"): 0.5, ("sick", "fear"): 88 / 260, ("sick", "joy"): 172 / 260}
    assert entries.to_dict() == pytest.approx(expected, abs=1e-3)
    with pytest.raises(InputError, match="store"):
        profile(store, reader=reader, save=f"{store.location}/zarr.tsv")


def test_few_units_give_no_interval_and_no_finding(whole):
    store, reader = whole
    with pytest.warns(EmostoreWarning, match="No interval.*5 independent units"):
        result = profile(store, unit="forum", reader=reader)
    assert result.measures["low"].isna().all()
    assert result.lexicon.empty and not result.findings()
    with pytest.raises(NotFoundError, match="emostore teach"):
        profile(store)


def test_a_word_that_lacks_its_unlabelled_uses_is_marked(partial):
    store, reader = partial
    with pytest.warns(EmostoreWarning, match="--all-occurrences"):
        result = profile(store, reader=reader)
    assert result.words.set_index("word")["partial"].to_dict() == {"sick": True, "kill": False}
    assert "labelled uses" in result.findings()[0].text


def test_figures_stay_inside_their_canvas(whole, overflowing):
    result = profile(whole[0], view="both", reader=whole[1])
    assert not any(overflowing(result.plot(kind)) for kind in result.plots())
