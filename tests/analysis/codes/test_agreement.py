import numpy as np
import pytest
from scipy import stats

from analysis.codes.agreement import correlation, krippendorffs_alpha

# Four observers and twelve units: the worked example of Krippendorff's "Computing Krippendorff's alpha-reliability".
OBSERVERS = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]


def test_alpha_is_that_of_krippendorffs_example():
    given = [(use, int(cell)) for row in OBSERVERS for use, cell in enumerate(row) if cell != "."]
    uses, values = np.array(given).T
    interval = krippendorffs_alpha(values[:, None].astype(float), uses)
    nominal = krippendorffs_alpha(np.eye(6)[values], uses)
    assert (interval.estimate, nominal.estimate) == pytest.approx((0.849, 0.743), abs=5e-4)
    assert nominal.low < 0.6 and 0.85 < nominal.high <= 1


def test_a_correlations_interval_is_fishers_and_copies_do_not_narrow_it():
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    expected = stats.pearsonr(x, x + noise)
    for copies in (1, 3):
        found = correlation(x.repeat(copies), (x + noise).repeat(copies), np.arange(500).repeat(copies))
        assert found.estimate == pytest.approx(expected.statistic)
        assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()), abs=0.006)
    assert np.isnan(correlation(x, 0 * x, np.arange(500)).estimate)
