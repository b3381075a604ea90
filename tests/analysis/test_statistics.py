import numpy as np
import pytest
from scipy import stats

from analysis.statistics import (
    bootstrap,
    correlation_interval,
    false_discovery_rates,
    mean_interval,
)

VALUES = np.random.default_rng(0).normal(0.3, 1, 24)


def resampled_mean(values, units=None, seed=0):
    columns = np.column_stack([values, np.ones(len(values))])
    return bootstrap(lambda sums: sums[:, 0] / sums[:, 1], columns, units=units, seed=seed).interval()


def test_a_plain_mean_has_students_interval():
    found, test = mean_interval(VALUES), stats.ttest_1samp(VALUES, 0)
    assert (found.low, found.high) == pytest.approx(test.confidence_interval())


@pytest.mark.parametrize("interval", [mean_interval, resampled_mean])
def test_copies_of_a_unit_are_no_new_evidence(interval):
    once, often = interval(VALUES), interval(np.repeat(VALUES, 20), units=np.repeat(np.arange(24), 20))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_weights_and_several_measures():
    weights = np.arange(1.0, 25)
    found = mean_interval(np.column_stack([VALUES, 2 * VALUES]), weights=weights)
    assert found.estimate == pytest.approx(np.average(VALUES, weights=weights) * np.array([1, 2]))
    assert found.low[1] == pytest.approx(2 * mean_interval(VALUES, weights=weights).low)


def test_too_few_units_give_no_interval():
    four = np.arange(24) % 4
    few = [
        mean_interval(VALUES + 9, units=four),
        resampled_mean(VALUES + 9, four),
        mean_interval([9]),
        mean_interval([]),
    ]
    for found in few:
        assert np.isnan([found.low, found.high]).all()
        assert not found.clear


@pytest.mark.parametrize("interval", [mean_interval, resampled_mean])
@pytest.mark.parametrize("sizes", [[1] * 6, [30, 12, 5, 3, 2, 1, 1, 1]])
def test_intervals_cover_with_few_units(interval, sizes):
    rng, units = np.random.default_rng(1), np.repeat(np.arange(len(sizes)), sizes)
    samples = rng.normal(size=(400, len(sizes)))[:, units] + rng.normal(size=(400, len(units)))
    assert np.mean([interval(values, units=units).clear for values in samples]) < 0.075


def test_many_units_are_bundled_without_changing_the_interval():
    values = np.random.default_rng(2).normal(size=9_000)
    found, wanted = resampled_mean(values), mean_interval(values)
    assert found.high - found.low == pytest.approx(wanted.high - wanted.low, rel=0.08)


def test_a_correlation_has_about_fishers_interval():
    x, noise = np.random.default_rng(3).normal(size=(2, 500))
    found, test = correlation_interval(x + 1e6, x + noise), stats.pearsonr(x, x + noise)
    assert found.estimate == pytest.approx(test.statistic)
    assert (found.low, found.high) == pytest.approx(test.confidence_interval(), abs=0.01)
    assert correlation_interval(x, np.full(500, 0.1)).estimate == 0


def test_q_values_are_scipys():
    p = np.random.default_rng(4).random(200).round(2) ** 3
    assert false_discovery_rates(p) == pytest.approx(stats.false_discovery_control(p))


def test_q_values_skip_tests_that_were_not_made():
    assert false_discovery_rates([0.01, np.nan, 0.04, 0.03]) == pytest.approx([0.03, np.nan, 0.04, 0.04], nan_ok=True)
    assert np.isnan(false_discovery_rates([np.nan])).all()
