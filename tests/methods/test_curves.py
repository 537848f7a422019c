import numpy as np
import pytest
from scipy import stats

from efbench import InputError, compare
from tests.methods.arms import bone_marrow, run, tied_times, times


def test_rmst_against_r():
    # survRM2::rmst2(t1, d1, arm, tau = 2081)
    result = compare(*bone_marrow(), "rmst")
    assert (result.horizon, result.estimate, result.pvalue) == pytest.approx((2081, 238.0268796992, 0.1990775651))
    assert result.interval == pytest.approx((-125.25758252871123, 601.3113419272086))


def test_rmst_of_complete_data_is_a_difference_of_means():
    x, y = np.array([-3.0, 1, 2, 8]), np.array([-1.0, 4, 6, 9, 12])
    assert compare(x, y, "rmst", horizon=5).estimate == pytest.approx(y.clip(max=5).mean() - x.clip(max=5).mean())
    result = compare(x, y, "rmst", horizon="none")
    assert result.statistic == pytest.approx((y.mean() - x.mean()) / np.sqrt(x.var() / 4 + y.var() / 5))


@pytest.mark.parametrize("name", ["rmst", "km-precedence"])
def test_no_curve_is_extrapolated(name):
    x, y = times("2 4 7+"), times("3 8+ 11 12+")
    assert compare(x, y, name, horizon="none").horizon == 7
    with pytest.raises(InputError, match="horizon 10 is past the end of an arm's follow-up, at 7"):
        compare(x, y, name, horizon=10)


def plain_precedence(hazards):
    survival = np.cumprod(np.c_[[1, 1], 1 - hazards, [0, 0]], axis=1)
    mass_x, mass_y = -np.diff(survival)
    pairs = np.outer(mass_x, mass_y)
    return np.triu(pairs, 1).sum() + np.trace(pairs) / 2


def test_km_precedence_against_a_numerical_delta_method():
    rng = np.random.default_rng(1)
    arms, grid = (tied_times(rng, 60), tied_times(rng, 45, scale=1.5)), np.arange(1, 10)[:, None]
    risk = np.array([(arm.lower >= grid).sum(axis=1) for arm in arms])
    hazards = np.array([(arm.upper == grid).sum(axis=1) for arm in arms]) / risk
    estimate = plain_precedence(hazards)
    # The precedence is linear in each hazard, so a unit step gives its derivative.
    slopes = np.array([plain_precedence(hazards + step) - estimate for step in np.eye(18).reshape(18, 2, 9)])
    variance = slopes**2 @ (hazards * (1 - hazards) / risk).ravel()
    result = compare(*arms, "km-precedence", horizon=9, calibration="none")
    assert (result.estimate, result.statistic) == pytest.approx((estimate, (estimate - 0.5) / np.sqrt(variance)))


def test_km_precedence_of_complete_data_is_mann_and_whitneys():
    x, y = [1, 2, 2, 5], [2, 3, 5, 5, 6]
    result = compare(x, y, "km-precedence")
    assert (result.estimate, result.horizon) == (pytest.approx(stats.mannwhitneyu(y, x).statistic / 20), None)


def test_km_precedence_of_separated_arms():
    result = compare([10, 11, 12, 13], [20, 21, 22, 23], "km-precedence")
    assert (result.estimate, result.pvalue, result.rule) == (1, pytest.approx(2 / 70), "ranks")


@pytest.mark.validation
@pytest.mark.parametrize("sizes", [(10, 10), (20, 80), (150, 150)])
def test_km_precedence_holds_its_size(sizes):
    rng = np.random.default_rng(1)
    pvalues = run("km-precedence", *(tied_times(rng, (40_000, n)) for n in sizes)).pvalue
    assert (pvalues <= 0.05).mean() < 0.05 + 3 * np.sqrt(0.05 * 0.95 / 40_000)
