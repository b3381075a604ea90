from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.profile import profile
from emostore.errors import EmostoreWarning, InputError, NotFoundError
from emostore.inputs.corpus import read_corpus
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


def test_a_word_with_hardly_any_emotion_has_none(whole):
    store, reader = whole
    plain = replace(reader.word, bias=np.array([0, 0, 4, 0, 0, -20.0]))  # emotional in 1 / (1 + e^4) of uses
    result = profile(store, words="sick", reader=replace(reader, word=plain))
    assert result.words[["emotion", "share"]].iloc[0].tolist() == ["none", pytest.approx(0.982, abs=1e-3)]
    assert "it expresses no emotion here" in result.findings()[0].text


def test_saved_uses_are_safe_in_a_spreadsheet_and_their_offsets_hold(planted, forums, tmp_path):
    dashed = forums.sentences.assign(text=["-- " * (n % 2) + text for n, text in enumerate(forums.sentences["text"])])
    store, reader = planted(replace(forums, sentences=dashed), max_count=20)
    profile(store, reader=reader).save(tmp_path / "uses.csv", "uses")
    saved = pd.read_csv(tmp_path / "uses.csv")
    assert set(saved["text"].str[0]) == {"'", "L"}
    assert [row.text[row.start : row.end] for row in saved.itertuples()] == list(saved["form"])
    assert len(read_corpus(tmp_path / "uses.csv", label_column="emotion").spans) == len(saved)
