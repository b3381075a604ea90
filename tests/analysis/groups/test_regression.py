import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from analysis.groups.regression import fit

DIFFERENCE = np.array([[1.0, -1.0]])


def test_coefficients_and_jackknife_equal_refits_by_statsmodels():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(14), rng.integers(1, 9, 14))
    design = np.column_stack([np.eye(2)[units % 2], rng.normal(size=14)[units]])
    scores, weights = rng.normal(size=(len(units), 2)), rng.uniform(1, 5, len(units))
    ours = fit(design, scores, weights, units, 2).contrast(DIFFERENCE)

    def difference(keep, column):
        return sm.WLS(scores[keep, column], design[keep], weights[keep]).fit().params @ [1, -1, 0]

    for column in range(2):
        whole = difference(units >= 0, column)
        moves = [difference(units != unit, column) - whole for unit in range(14)]
        assert ours.value[0, column] == pytest.approx(whole)
        assert ours.error[0, 0, column] == pytest.approx(np.linalg.norm(moves), 0.005)


def test_independent_texts_give_the_larger_p_of_students_test_and_hc3():
    rng = np.random.default_rng(1)
    design = np.eye(2)[np.repeat([0, 1], [200, 600])]
    scores = rng.normal(size=(800, 2)) * (design @ [[3, 1], [1, 3]]) + 0.3 * design[:, :1]
    ours = fit(design, scores, np.ones(800), np.arange(800), 2).contrast(DIFFERENCE)
    robust = sm.OLS(scores[:, 0], design).fit(cov_type="HC3").t_test([1, -1])
    student = stats.ttest_ind(scores[:200, 1], scores[200:, 1])
    assert ours.error[0, 0, 0] == pytest.approx(robust.sd.item())
    assert ours.df[0, 0, 0] == pytest.approx(stats.ttest_ind(*np.split(scores[:, 0], [200]), equal_var=False).df, 0.01)
    assert ours.p()[0] == pytest.approx(
        [2 * stats.t.sf(abs(robust.tvalue.item()), ours.df[0, 0, 0]), student.pvalue], 1e-3
    )
    assert [end[0, 1] for end in ours.interval()] == pytest.approx(student.confidence_interval())


@pytest.mark.parametrize(
    ("sizes", "first", "correlation"),
    [
        ([1] * 210, 10, 0),
        ([1] * 250, 125, 0),
        ([10] * 10, 5, 0.5),
        ([100] + [2] * 9 + [5] * 20, 10, 0.1),
        ([40, 9, 3, 1, 1] + [1, 2, 5, 20] * 8, 5, 0.3),
    ],
    ids=["small group", "equal groups", "few units", "one prolific author", "unequal units"],
)
def test_error_rate_holds_for_normal_skewed_and_rare_scores(sizes, first, correlation):
    rng = np.random.default_rng(2)
    units = np.repeat(np.arange(len(sizes)), sizes)
    normal = correlation**0.5 * rng.normal(size=(len(sizes), 2000))[units]
    normal += (1 - correlation) ** 0.5 * rng.normal(size=normal.shape)
    design = np.eye(2)[1 * (units >= first)]
    for scores in (normal * (design @ [[3], [1]]), 1 / (1 + np.exp(4 - 2 * normal)), 1.0 * (normal > 1.9)):
        p = fit(design, scores, np.ones(len(units)), units, 2).contrast(DIFFERENCE).p()
        assert (p < 0.05).mean() <= 0.06
        assert (p < 0.005).mean() <= 0.01


def test_pairing_removes_what_a_unit_shares():
    rng = np.random.default_rng(3)
    units, design = np.tile(np.arange(60), 2), np.eye(2)[np.repeat([0, 1], 60)]
    scores = 10 * rng.normal(size=60)[units] + rng.normal(size=120)
    ours = fit(design, scores[:, None], np.ones(120), units, 2).contrast(DIFFERENCE)
    assert ours.error[0].item() == pytest.approx(stats.sem(scores[:60] - scores[60:]), 0.01)
    assert ours.error[1].item() < 0.35 < stats.sem(scores)


def test_constant_scores_do_not_differ_and_a_confounded_contrast_has_no_value():
    design = np.eye(2)[np.arange(40) % 2]
    constant = np.full((40, 1), 0.1)
    assert fit(design, constant, np.ones(40), np.arange(40), 2).contrast(DIFFERENCE).p().item() > 0.99
    twice = np.column_stack([design, design[:, 0]])
    assert np.isnan(fit(twice, constant, np.ones(40), np.arange(40), 2).contrast(DIFFERENCE).p().item())
