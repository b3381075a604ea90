import numpy as np
import pytest
import statsmodels.api as sm
from ppi_py import ppi, ppi_mean_ci, ppi_mean_pointestimate, ppi_ols_ci, ppi_ols_pointestimate

from analysis.codes.correction import corrected_fit, more_codes, settling_margin
from analysis.groups.regression import fit


def made_up(rows=4000, coded=400, seed=0):
    """Return a design of a constant, a group and a trend, the true codes, and predictions that are off in one group."""
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(rows), rng.random(rows) < 0.3, rng.normal(size=rows)])
    signal = rng.normal(size=rows)
    true = design @ [1, 0.5, 0.2] + signal + 0.6 * rng.normal(size=rows)
    predictions = 1.3 * signal + 0.4 * rng.normal(size=rows) - design[:, 1]
    return design, true, predictions, np.arange(rows) < coded


def corrected(design, true, predictions, coded, chances=None, weights=None, units=None):
    rows = len(true)
    return corrected_fit(
        design,
        np.where(coded, true, np.nan)[:, None],
        predictions[:, None],
        np.full(rows, coded.mean()) if chances is None else chances,
        np.ones(rows) if weights is None else weights,
        np.arange(rows) if units is None else units,
        design.shape[1],
    )


def test_a_mean_agrees_with_ppi_python():
    design, true, predictions, coded = made_up()
    found = corrected(design[:, :1], true, predictions, coded)
    ours, given = found.contrast(np.eye(1)), (true[coded], predictions[coded], predictions[~coded])
    # ppi-python averages the predictions of the uncoded rows alone, so its λ is smaller by their share.
    assert ours.value[0] == pytest.approx(ppi_mean_pointestimate(*given, lam=found.reliance[0] * 0.9), abs=1e-9)
    tuned = np.ravel(ppi_mean_ci(*given, alpha=0.05))  # it takes the predictions' variance from all rows
    assert np.ravel(ours.interval()) == pytest.approx(tuned, abs=0.01)
    assert np.ptp(ours.interval()) == pytest.approx(np.ptp(tuned), rel=0.02)


def test_a_regression_agrees_with_ppi_python(monkeypatch):
    monkeypatch.setattr(ppi, "_ols_get_stats", ppi._ols_get_stats.py_func)  # compiling it takes seconds
    design, true, predictions, coded = made_up()
    # ppi-python counts the predictions' bias as noise, which widens its intervals. So here they have none.
    predictions = predictions + design @ [1, 1.5, 0.2]
    found = corrected(design, true, predictions, coded)
    ours = found.contrast(np.eye(3))
    given = (design[coded], true[coded], predictions[coded], design[~coded], predictions[~coded])
    share = found.reliance[0] * 0.9
    assert ours.value[:, 0] == pytest.approx(ppi_ols_pointestimate(*given, lam=share), abs=0.01)
    low, high = ppi_ols_ci(*given, alpha=0.05, lam=share)
    assert 1.96 * ours.error[0, :, 0] == pytest.approx((high - low) / 2, rel=0.07)
    assert (ours.error < 0.75 * ours.alone.error).all()


def test_weights_chances_and_units_agree_with_a_clustered_regression_of_the_pseudo_outcome():
    design, true, predictions, _ = made_up()
    rng, units = np.random.default_rng(1), np.arange(4000) // 10
    shared = rng.normal(size=400)[units]
    true, predictions = true + shared, predictions + shared
    chances, weights = np.where(design[:, 2] > 0, 0.1, 0.3), rng.uniform(1, 3, 4000)
    coded = rng.random(4000) < chances
    found = corrected(design, true, predictions, coded, chances, weights, units)

    scaled = found.reliance[0] * predictions
    bias = sm.WLS((true - scaled)[coded], design[coded], (weights / chances)[coded]).fit().params
    pseudo = scaled + design @ bias + coded / chances * (true - scaled - design @ bias)
    expected = sm.WLS(pseudo, design, weights).fit(cov_type="cluster", cov_kwds={"groups": units})
    ours = found.contrast(np.eye(3))
    assert ours.value[:, 0] == pytest.approx(expected.params, abs=1e-9)
    assert ours.error[0, :, 0] == pytest.approx(expected.bse, rel=0.06)


def test_useless_predictions_leave_the_codes_alone_and_a_census_leaves_the_codes():
    design, true, predictions, coded = made_up()
    ours = corrected(design, true, -predictions, coded).contrast(np.eye(3))
    alone = fit(design[coded], true[coded, None], np.ones(400), np.arange(400), 3).contrast(np.eye(3))
    assert np.array(ours.interval()) == pytest.approx(np.array(alone.interval()))
    assert np.array(ours.alone.interval()) == pytest.approx(np.array(alone.interval()))

    ours = corrected(design, true, predictions, np.ones(4000, bool)).contrast(np.eye(3))
    expected = sm.OLS(true, design).fit(cov_type="HC3")
    assert ours.value[:, 0] == pytest.approx(expected.params) and not ours.from_sampling.any()
    assert ours.error[0, :, 0] == pytest.approx(expected.bse, rel=0.01)


def test_the_codes_that_are_promised_narrow_the_interval_as_promised():
    design, true, predictions, coded = made_up(20_000, 1000)
    first = corrected(design, true, predictions, coded).contrast(np.eye(3)[[1]])
    more = more_codes(np.array(0.6), first.from_sampling, first.coded, first.rows).item()
    second = corrected(design, true, predictions, np.arange(20_000) < 1000 + more).contrast(np.eye(3)[[1]])
    assert second.error[0] / first.error[0] == pytest.approx(0.6, abs=0.04)
    assert more_codes(np.array([1.2, 0.1]), first.from_sampling[0], 1000, 20_000) == pytest.approx(
        [0, np.nan], nan_ok=True
    )
    assert settling_margin(np.array(-2.8016), 0.05) == pytest.approx(1.96, abs=1e-3)
