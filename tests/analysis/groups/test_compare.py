import re
from dataclasses import replace

import pytest

from analysis.compare import compare
from emostore.errors import EmostoreWarning, NotFoundError, TooLittleDataError


def joy(result, word="sick"):
    return result.differences.query("word == @word and measure == 'joy' and group == 'skating'").set_index("view")


def test_a_planted_difference_is_found_in_both_views_with_its_sentences(whole):
    store, reader = whole
    result = compare(store, by="Forum", unit="author", reader=reader)
    assert len(result.differences) == 2 * 2 * 4 * 2
    assert (
        joy(result)[["difference", "tone", "beyond"]].to_numpy().tolist()
        == [pytest.approx([0.6, 0, 0.6], abs=1e-3)] * 2
    )
    assert [each.clear for each in result.findings()] == [True, True, False, False]
    assert re.search(r"Valence .1.20 \(95% CI .* Also clear: \w+ .0.60 and \w+ .0.60", result.findings()[0].text)
    assert result.findings()[2].text.startswith("No clear difference in “kill” itself between")
    shown = result.sentences.query("word == 'sick' and view == 'word'")
    labels = store.sentences["labels"][shown["sentence"]].str[0]
    assert set(zip(shown["group"], labels, strict=True)) == {("skating", "joy"), ("caring", "fear")}
    assert shown["text"].str.contains("sick").all()


def test_a_selection_is_compared_alone(whole):
    store, reader = whole
    result = compare(store.select(year=2020), by="forum", words="sick", view="word", measures="joy", reader=reader)
    assert result.differences[["group", "n"]].to_numpy().tolist() == [["skating", 67], ["caring", 20]]
    assert result.differences["difference"][0] == pytest.approx(54 / 67 - 4 / 20, abs=1e-3)


def test_a_sample_spread_by_group_has_true_counts_and_tone(planted, forums):
    store, reader = planted(forums, all_sentences=True, by="forum", max_count=50)
    result = compare(store, by="forum", unit="author", reader=reader)
    sizes = result.means.query("word == 'sick'").drop_duplicates("group")
    assert list(sizes["corpus_uses"]) == pytest.approx([60, 200])
    assert sizes["n"].max() < 100
    assert (joy(result)["low"] < 0.6).all() and (joy(result)["high"] > 0.6).all()
    assert joy(result)["tone"].notna().all()


def test_weights_repair_a_capped_sample_and_no_other_text_is_noted(planted, forums):
    store, reader = planted(forums, max_count=60)
    with pytest.warns(EmostoreWarning, match="too little other text.*--by COLUMN"):
        result = compare(store, by="forum", unit="author", reader=reader)
    table = store.select(word="sick").table
    shares = table.groupby("forum").apply(lambda g: g["weight"] @ (g["emotion"] == "joy") / g["weight"].sum())
    assert joy(result).loc["word", "difference"] == pytest.approx(shares["skating"] - shares["caring"], abs=1e-3)
    assert shares["skating"] == pytest.approx(0.8, abs=0.04)


def test_a_word_that_lacks_its_unlabelled_uses_gets_no_verdict(partial):
    store, reader = partial
    with pytest.warns(EmostoreWarning, match="'sick' were sampled by label"):
        assert list(compare(store, by="forum", unit="author", reader=reader).words["word"]) == ["kill"]
    with pytest.raises(TooLittleDataError, match="--all-occurrences"):
        compare(store, by="forum", words="sick", reader=reader)


def test_missing_values_are_counted_and_are_no_group(planted, forums):
    holes = forums.sentences.assign(forum=forums.sentences["forum"].mask(forums.sentences.index < 7, ""), site="")
    store, reader = planted(replace(forums, sentences=holes), all_sentences=True, all_occurrences=True)
    with pytest.warns(EmostoreWarning, match="'forum' is missing for 7 of the 380 uses.*fill in"):
        result = compare(store, by="forum", unit="author", reader=reader)
    assert set(result.differences["group"]) == {"skating", "caring"}
    assert joy(result)["n"].tolist() == [193, 193]
    with pytest.raises(TooLittleDataError, match="No use is left"):
        compare(store, by="site", reader=reader)


def test_a_store_may_have_another_name_for_the_readers_model(whole):
    store, reader = whole
    renamed = replace(reader, model=replace(reader.model, name="owner/hub-name"))
    assert joy(compare(store, by="forum", unit="author", reader=renamed))["tone"].notna().all()


def test_no_reader_and_no_column_name_their_remedies(whole):
    with pytest.raises(NotFoundError, match="emostore teach"):
        compare(whole[0], by="forum")
    with pytest.raises(NotFoundError, match="--keep-columns"):
        compare(whole[0], by="country", reader=whole[1])


def test_figures_show_the_tables_numbers_inside_their_canvas(whole, overflowing):
    store, reader = whole
    groups, trend = (compare(store, by=by, unit="author", reader=reader) for by in ("forum", "year"))
    differences, curves = groups.plot(measure="joy"), trend.plot()
    assert differences.axes[0].lines[1].get_xdata() == pytest.approx([0.6], abs=1e-3)
    means = trend.means[trend.means["word"] == trend.words["word"][0]].query("view == 'word' and measure == 'valence'")
    assert curves.axes[0].collections[1].get_offsets().data == pytest.approx(means[["position", "mean"]].to_numpy())
    assert curves.axes[0].lines[1].get_xydata() == pytest.approx(means[["position", "fitted"]].to_numpy())
    assert not any(map(overflowing, [differences, curves, groups.plot("profiles")]))
    with pytest.raises(TooLittleDataError, match="needs a trend"):
        groups.plot("curves")
