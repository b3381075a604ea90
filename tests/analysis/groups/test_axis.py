"""Columns as people fill them in give the clean column's trend."""

import numpy as np
import pandas as pd
import pytest

from emostore.errors import EmostoreWarning
from emostore.selection.columns import groups_of, typed
from emostore.selection.ordered import missing_codes
from tests.analysis.groups.made_up import compared, readings

STEP = np.arange(100) // 20


def trend(cells, **options):
    uses = readings(100, when=typed(pd.Series(cells, dtype=str)), y=STEP / 4)
    return compared(uses, None, "when", **options).differences.iloc[0]


@pytest.mark.parametrize(
    "labels",
    [
        "1960s,1970s,1980s,1990s,2000s",
        "2019-Q3,2019-Q4,2020-Q1,2020-Q2,2020-Q3",
        "Q3 2019,Q4 2019,Q1 2020,Q2 2020,Q3 2020",
        "2019-11,2019-12,2020-01,2020-02,2020-03",
        "2008-09,2009-10,2010-11,2011-12,2012-13",
        "1970-74,1975-79,1980-84,1985-89,1990-94",
        "5-14,15-24,25-34,35-44,45-54",
        "c. 1850,[1860],1870?,1880,1890",
    ],
)
def test_periods_written_as_text_give_a_trend(labels):
    labels = np.array(labels.split(","))
    row = trend(labels[STEP])
    assert row["group"] == f"{labels[0]} to {labels[-1]}"
    assert row["difference"] == pytest.approx(trend(STEP)["difference"])


def test_numbered_labels_are_a_trend_only_on_request():
    waves = [f"wave {8 + step}" for step in STEP]
    assert " to " not in trend(waves)["group"]
    assert trend(waves, kind="trend")["group"] == "wave 8 to wave 12"


@pytest.mark.parametrize("code", ["-99", "-1", "999", "refused"])
def test_a_missing_value_is_left_out_and_named(code):
    is_missing, ages = np.arange(100) % 10 == 3, 20 + 10 * STEP
    uses = readings(100, y=STEP / 4).take(~is_missing)
    with pytest.warns(EmostoreWarning, match=f"10 of the 100 uses, whose 'when' is '{code}'.*missing"):
        row = trend(np.where(is_missing, code, ages.astype(str)))
    assert (row["group"], row["n"]) == ("20 to 60", 90)
    assert row["difference"] == pytest.approx(40 * np.polyfit(ages[~is_missing], uses.table["y"], 1)[0])


def test_the_user_says_which_values_are_missing():
    ages = np.array([-99, 20, 30, 40, 77])[STEP]
    assert trend(ages, missing=["none"])["group"] == "-99 to 77"
    assert trend(ages, missing=["-99", "77"])["group"] == "20 to 40"


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1, 2, 3, 4, 5, 9], [9]),
        ([1, 2, 3, 4, 5, 98, 99], [98, 99]),
        ([0, 1990, 2000, 2010, 9999], [0, 9999]),
        ([18, 40, 75, 99], []),
        (range(-3, 4), []),
        ([-3, -2, -1, 1, 2, 3], []),
        ([-99, -2, -1, 1, 2], [-99]),
        ([-9, *range(-5, 0), *range(1, 6)], [-9]),
        ([-7, -3, -1, 0, 1, 2], []),
        ([-1, *range(1, 8)], [-1]),
        ([-9, *range(1, 8)], [-9]),
        ([-9, -8, -2, -1, *range(1, 6)], [-9, -8, -2, -1]),
        ([-99, 18, 40, 75], [-99]),
        (range(11), []),
        ([-200, -99, 0, 50, 300], []),
    ],
)
def test_only_outlying_codes_count_as_missing(values, codes):
    assert missing_codes(list(values)) == codes


def test_a_sample_is_spread_over_periods_despite_codes_and_labels():
    years = [str(year) for year in range(1900, 2000)]
    for odd in ("n.d.", "9999"):
        assert list(groups_of(typed(pd.Series([*years, odd])))[:100]) == list(groups_of(typed(pd.Series(years))))
    assert groups_of(pd.Series([f"{year}-Q2" for year in years])).nunique() == 20


def test_a_curve_has_every_use_and_the_fitted_line():
    years = np.r_[1946, 1951, 1952, 1963, np.arange(1970, 2000).repeat(3)]
    uses = readings(94, year=years, y=(years < 1970) * 1.0)
    result = compared(uses, None, "year", period=10, views=["word"])
    means = result.means
    assert list(means["group"][:2]) == ["1940 to 1949", "1950 to 1959"]
    assert list(means["n"]) == [1, 2, 1, 30, 30, 30]
    assert list(means["low"].isna()) == [True] * 3 + [False] * 3
    assert list(means["mean"]) == pytest.approx(list(uses.table.groupby(years // 10)["y"].mean()))
    line = np.polyfit(years, uses.table["y"], 1)
    assert list(means["fitted"]) == pytest.approx(np.polyval(line, means["position"]))
    assert len(result.plot().axes[0].collections[1].get_offsets()) == 6
