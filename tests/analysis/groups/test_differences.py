"""Comparisons of tables of scores, with no store."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.multitest import multipletests

from analysis.groups.readings import Readings
from emostore.errors import EmostoreWarning, InputError, NotFoundError, TooLittleDataError
from tests.analysis.groups.made_up import compared, readings


def rows_of(uses, by="g", other=None, view="sentence", **options):
    return compared(uses, other, by, **options).differences.query("view == @view").set_index("group")


def test_each_group_stands_against_the_weighted_others_or_the_reference():
    groups = np.repeat(list("abc"), [20, 30, 50])
    uses = readings(100, g=groups, y=(groups == "a") + 0.5 * (groups == "b"), weight=np.arange(100) % 3 + 1.0)

    def mean(names):
        rows = uses.table[uses.table["g"].isin(list(names))]
        return np.average(rows["y"], weights=rows["weight"])

    rows = rows_of(uses)
    assert rows["n"].to_dict() == {"a": 20, "b": 30, "c": 50}
    assert rows["difference"].to_dict() == pytest.approx(
        {"a": mean("a") - mean("bc"), "b": mean("b") - mean("ac"), "c": mean("c") - mean("ab")}
    )
    assert rows.loc["a", "effect"] == pytest.approx(rows.loc["a", "difference"] / 0.1, 0.15)
    against = rows_of(uses, reference="C")["difference"].to_dict()
    assert against == pytest.approx({"a": mean("a") - mean("c"), "b": mean("b") - mean("c")})


def test_q_is_benjamini_hochberg_over_the_table_and_words_are_ranked():
    words, groups = np.repeat([f"w{n}" for n in range(6)], 60), np.tile(list("abc"), 120)
    result = compared(
        readings(360, word=words, g=groups, y=(groups == "b") * (1.0 * (words == "w4") + 0.3 * (words == "w2"))),
        None,
        "g",
    )
    table = result.differences
    assert table["q"].to_numpy() == pytest.approx(multipletests(table["p"], method="fdr_bh")[1])
    assert list(result.words["word"][:2]) == ["w4", "w2"]
    assert result.findings()[0].text.startswith(f"{table.query('q < 0.05').word.nunique()} of 6 words differ")
    assert "“w4” itself reads as more positive in “b” than in the other groups.\nValence +" in result.findings()[1].text


def test_adjusting_removes_a_confounder_as_statsmodels_does():
    rng = np.random.default_rng(0)
    inside, age = rng.random(300) < 0.5, rng.normal(size=300)
    season = np.where(rng.random(300) < 0.7, 1 + inside, rng.integers(1, 4, 300))
    uses = readings(300, g=np.where(inside, "a", "b"), season=season, age=age + inside, y=(season == 2) + age + inside)
    adjusted = rows_of(uses, adjust=("season", "age")).loc["b"]
    expected = smf.ols("y ~ g + C(season) + age", uses.table).fit()
    assert adjusted["difference"] == pytest.approx(expected.params["g[T.b]"])
    assert [adjusted["low"], adjusted["high"]] == pytest.approx(expected.conf_int().loc["g[T.b]"], abs=0.004)
    assert adjusted["q"] > 0.05 > rows_of(uses).loc["b", "q"]


def test_a_trend_is_the_change_of_a_line_and_has_a_curve():
    years = np.repeat(np.arange(1970, 2020), 4)
    uses = readings(200, year=years, y=(years - 1970) / 100)
    result = compared(uses, None, "year", period=10, views=["word"])
    row, slope = result.differences.iloc[0], np.polyfit(years, uses.table["y"], 1)[0]
    assert (row["group"], row["slope"], row["difference"]) == (
        "1970 to 2019",
        pytest.approx(slope),
        pytest.approx(49 * slope),
    )
    assert list(result.means["group"][:2]) == ["1970 to 1979", "1980 to 1989"]
    assert list(result.means["mean"]) == pytest.approx(list(uses.table.groupby(years // 10)["y"].mean()))
    assert result.findings()[0].text.startswith("“sick” itself became more positive from 1970 to 2019 (year)")
    decades = rows_of(uses, "year", period="decade", reference=1970)
    assert decades.loc["2010 to 2019", "difference"] == pytest.approx(0.4, abs=0.05)


def test_dates_have_a_slope_by_year_and_calendar_periods():
    dates = pd.date_range("2020-01-01", "2021-12-31")
    uses = readings(731, date=dates, y=np.arange(731) / 365.25)
    result = compared(uses, None, "date", period="quarter")
    assert result.differences["slope"][0] == pytest.approx(1, abs=0.02)
    assert result.means["group"][0] == "2020Q1"
    assert result.means["position"][0].month == 2
    assert compared(uses, None, "date").means["group"][0] == "2020-01"


@pytest.mark.parametrize(
    ("name", "values", "options", "groups"),
    [
        ("season", [1, 2, 10], {}, ["1 to 10"]),
        ("season", [1, 2, 10], {"kind": "groups"}, ["1", "10", "2"]),
        ("season", [1, 2, 10], {"reference": "2"}, ["1", "10"]),
        ("treated", [0, 1], {}, ["0", "1"]),
        ("treated", [0, 1], {"kind": "trend"}, ["0 to 1"]),
        ("forum_id", [7, 8, 9], {}, ["7", "8", "9"]),
        ("Speaker", [7, 8, 9], {}, ["7", "8", "9"]),
        ("labels", [("joy",), ("fear", "joy"), ()], {}, ["fear+joy", "joy", "no label"]),
    ],
)
def test_what_a_column_of_few_values_means(name, values, options, groups):
    uses = readings(60, **{name: pd.Series(values * (60 // len(values)))})
    assert sorted(rows_of(uses, name, **options).index) == groups


def test_tone_is_the_same_contrast_of_other_text_at_the_words_own_mix_of_groups():
    groups, others = np.repeat(list("abc"), [100, 180, 20]), np.repeat(list("abc"), 300)
    gloom = {"a": 0.0, "b": -0.5, "c": 1.0}
    uses = readings(300, g=groups, y=[gloom[each] + 0.3 * (each == "a") for each in groups])
    row = rows_of(uses, other=readings(900, 1, 1, g=others, y=[gloom[each] for each in others])).loc["a"]
    assert row["tone"] == pytest.approx(0 - (0.9 * -0.5 + 0.1 * 1.0), abs=0.02)
    assert row["beyond"] == pytest.approx(row["difference"] - row["tone"])
    assert row["beyond_low"] < 0.3 < row["beyond_high"]
    assert row["beyond_high"] - row["beyond_low"] > row["high"] - row["low"]


@pytest.mark.parametrize("by", ["g", "year"])
def test_a_gloomier_group_gives_no_difference_beyond_its_tone_in_either_view(by):
    rng, year = np.random.default_rng(5), np.arange(600) % 3
    columns = {"g": np.array(list("abc"))[year], "year": year}
    sentence = -0.5 * year + rng.normal(0, 0.4, 600)
    uses = readings(600, y=sentence, own=0.25 * sentence + rng.normal(0, 0.1, 600), **columns)
    table = compared(uses, readings(600, 1, 1, y=-0.5 * year, **columns), by).differences.query("group != 'b'")
    assert (table["q"] < 0.001).all()
    assert (table["beyond_q"] > 0.05).all()


def test_tone_holds_the_same_columns_constant():
    def sample(views, seed):
        rng = np.random.default_rng(seed)
        inside = np.arange(400) % 2 == 0
        topic = np.where(rng.random(400) < np.where(inside, 0.8, 0.2), "sport", "news")
        return readings(
            400, views, seed, g=np.where(inside, "a", "b"), topic=topic, y=(topic == "sport") + 0.2 * inside
        )

    row = rows_of(sample(2, 0), other=sample(1, 1), adjust=("topic",)).loc["a"]
    assert row[["difference", "tone", "beyond"]].tolist() == pytest.approx([0.2, 0.2, 0], abs=0.04)


def test_equal_texts_count_once_even_under_different_authors():
    once = readings(40, g=np.repeat(["a", "b"], 20), author=np.arange(40))
    again = once.take(np.r_[np.arange(40), np.zeros(500, int), np.arange(20).repeat(9)])
    again = Readings(again.table.assign(author=np.arange(720)), again.scores, again.keys)
    expected, found = rows_of(once).loc["a"], rows_of(again, unit="author").loc["a"]
    assert found[["difference", "units"]].tolist() == pytest.approx(expected[["difference", "units"]].tolist())
    assert found["p"] == pytest.approx(expected["p"], abs=0.02)


def test_random_groups_of_whole_authors_rarely_give_a_finding():
    rng, found = np.random.default_rng(0), []
    for seed in range(16):
        author = np.repeat(np.arange(16), rng.integers(2, 30, 16))
        uses = readings(len(author), seed=seed, author=author, g=author % 2, y=rng.normal(0, 0.2, 16)[author])
        found.append([compared(uses, None, "g", unit=unit).findings()[0].clear for unit in ("author", None)])
    with_unit, without = np.sum(found, axis=0)
    assert with_unit <= 2 < 5 < without


def test_a_small_group_is_listed_with_no_verdict_and_counts_among_the_others():
    uses = readings(63, g=np.repeat(list("abc"), [30, 30, 3]))
    with pytest.warns(EmostoreWarning, match=r"'c' \(uses: 3.*too few texts.*add text"):
        result = compared(uses, None, "g")
    assert set(result.differences["group"]) == {"a", "b"}
    assert result.skipped[["group", "n"]].to_numpy().tolist() == [["c", 3]]
    y = uses.table["y"]
    assert result.differences.query("group == 'a'")["difference"].iloc[0] == pytest.approx(
        y[:30].mean() - y[30:].mean()
    )


@pytest.mark.parametrize(
    ("by", "options", "error", "message"),
    [
        ("lopsided", {}, TooLittleDataError, "needs 10 distinct texts"),
        ("g", {"unit": "g"}, TooLittleDataError, r"units: 1\): too few units.*from more of them"),
        ("g", {"unit": "same"}, TooLittleDataError, "needs 5 independent units"),
        ("year", {"unit": "g"}, TooLittleDataError, "A trend needs.*5 independent units"),
        ("outlier", {}, TooLittleDataError, "A trend needs.*10 distinct texts"),
        ("same", {}, TooLittleDataError, "All uses have the same"),
        ("post", {}, InputError, "column of ids.*belong in `unit`"),
        ("number", {}, InputError, "column of ids.*If it is a quantity"),
        ("g", {"adjust": ("copy",)}, TooLittleDataError, "'copy' cannot be told apart from 'g'"),
        ("g", {"adjust": ("g",)}, InputError, "both compared and held constant"),
        ("g", {"reference": "z"}, NotFoundError, "Choose from: a, b"),
        ("g", {"kind": "trend"}, InputError, "holds text"),
        ("g", {"period": 5}, InputError, "holds text"),
        ("year", {"period": "month"}, InputError, "a length such as 10"),
        ("year", {"kind": "trend", "reference": 0}, InputError, "no reference"),
        ("g", {"measures": ["pride"]}, NotFoundError, "Unknown measure"),
        ("word", {}, InputError, "emostore profile"),
    ],
)
def test_refusals_name_the_remedy(by, options, error, message):
    number = np.arange(60)
    columns = {"g": np.repeat(["a", "b"], 30), "copy": np.repeat(["x", "y"], 30), "same": "s", "year": number % 3}
    columns |= {"lopsided": np.where(number < 4, "a", "b"), "outlier": np.where(number < 2, number, 50)}
    with pytest.raises(error, match=message):
        compared(readings(60, post=[f"t{n}" for n in number], number=number, **columns), None, by, **options)
