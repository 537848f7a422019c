import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import xlogy

import efbench
from efbench import InputError, Sample, compare
from tests.methods.arms import bone_marrow, run, tied_times, times
from tests.methods.test_strata_and_limits import marrow


def test_greenwoods_form_against_r():
    # summary(survfit(Surv(t1, d1) ~ group), times = 365)
    difference, error = 0.59962406015 - 0.42222222222, np.hypot(0.07362828824, 0.08024042922)
    result = compare(*bone_marrow(), "milestone", at=365, variance="greenwood")
    assert (result.estimate, result.statistic, result.horizon) == pytest.approx((difference, difference / error, 365))
    assert result.interval == pytest.approx(stats.norm.interval(0.95, difference, error))
    assert result.null == "the survival of Y less that of X at 365 is 0"


def test_complete_data_in_strata_against_r():
    arms = marrow(value="t1")
    # mantelhaen.test(group, t1 > 365, s, correct = FALSE)
    assert compare(arms.x, arms.y, "milestone", at=365, strata=arms.strata).pvalue == pytest.approx(0.1565922215)


def plain_score(alive, n, difference):
    """Miettinen and Nurminen's z, with the likeliest proportions found by search."""

    def loss(of_x):
        shares = np.clip([of_x, of_x + difference], 0, 1)
        return -(xlogy(alive, shares) + xlogy(n - alive, 1 - shares)).sum()

    bounds = max(0, -difference), min(1, 1 - difference)
    likeliest = optimize.minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-12}).x + np.array([0, difference])
    variance = (likeliest * (1 - likeliest) / n).sum() * n.sum() / (n.sum() - 1)
    return (alive[1] / n[1] - alive[0] / n[0] - difference) / np.sqrt(variance)


@given(st.lists(st.booleans(), min_size=1, max_size=30), st.lists(st.booleans(), min_size=1, max_size=30))
def test_complete_data_give_the_score_test_of_two_proportions(x, y):
    alive, n = np.array([sum(x), sum(y)]), np.array([len(x), len(y)])
    result = compare(np.array(x, float), np.array(y, float), "milestone", at=0.5, margin=-0.15)
    assert result.statistic == pytest.approx(plain_score(alive, n, -0.15), rel=1e-5, abs=1e-6)
    for end, z in zip(result.interval, stats.norm.interval(0.95)[::-1], strict=True):
        assert end == result.estimate or plain_score(alive, n, end) == pytest.approx(z, rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_censored_data_give_that_test_at_their_effective_sizes(seed):
    rng, grid = np.random.default_rng(seed), np.arange(1, 9)[:, None]
    arms = tied_times(rng, 60), tied_times(rng, 45, scale=1.5)
    risk = np.array([(arm.lower >= grid).sum(axis=1) for arm in arms])
    events = np.array([(arm.upper == grid).sum(axis=1) for arm in arms])
    own = np.cumprod(np.c_[[1, 1], 1 - events / risk], axis=1)
    pooled = np.cumprod(np.r_[1, 1 - events.sum(axis=0) / risk.sum(axis=0)])
    uncensored = risk / own[:, :-1]
    sizes = np.min([(1 / s[..., -1] - 1) / (np.diff(1 / s) / uncensored).sum(axis=1) for s in (own, pooled)], axis=0)
    expected = plain_score(own[:, -1] * sizes, sizes, 0.05)
    assert compare(*arms, "milestone", at=8, margin=0.05).statistic == pytest.approx(expected, rel=1e-6)


def test_a_small_arm_without_events_is_no_proof():
    x, y = np.arange(100.0), [30, 40, 50, 60]
    assert compare(x, y, "milestone", at=19, variance="greenwood").pvalue < 1e-6
    assert compare(x, y, "milestone", at=19).pvalue > 0.3
    with pytest.raises(InputError, match="Greenwood's variance is 0"):
        compare([1, 2], y, "milestone", at=19, variance="greenwood")


def test_no_curve_is_extrapolated():
    with pytest.raises(InputError, match="10 is past the end of an arm's follow-up, at 7"):
        compare(times("2 4 7+"), times("3 8+ 11 12+"), "milestone", at=10)


def test_left_censored_data_give_the_share_above_a_value():
    x, y = Sample(np.array([-np.inf, 2, 3, 4]), np.array([2.0, 2, 3, 4])), [1, 2, 3, 3, 5]
    for at, difference in [(2, 3 / 5 - 2 / 4), (3, 1 / 5 - 1 / 4)]:
        result = compare(x, y, "milestone", at=at)
        assert (result.estimate, result.horizon, result.floor) == (pytest.approx(difference), at, None)
    with pytest.raises(InputError, match=r"hides how many lie above 1\.5"):
        compare(Sample(np.array([-np.inf, 3]), np.array([2.0, 3])), y, "milestone", at=1.5)


def test_a_study_gives_it_the_horizon_and_the_margin(tmp_path):
    scenario = {
        "n": {"x": 60, "y": 120},
        "x": {"family": "exponential"},
        "y": {"hazard_ratio": 0.7},
        "censoring": {"type": "right", "at": {"family": "uniform", "high": 4}},
    }
    question = {"estimand": "survival-difference", "horizon": 1, "margin": -0.1, "alternative": "less"}
    study = {"reps": 10_000, "scenarios": [scenario], "methods": ["milestone"]} | question
    null, effect = efbench.run_study(study, tmp_path, jobs=1, report=False, progress=False).summary.itertuples()
    error = np.sqrt(0.05 * 0.95 / 10_000)
    assert null.rejection_rate == pytest.approx(0.05, abs=4 * error)
    assert effect.truth == pytest.approx(np.exp(-0.7) - np.exp(-1))
    assert abs(effect.bias) < 4 * effect.bias_mcse
    assert effect.coverage == pytest.approx(0.95, abs=4 * error)


@pytest.mark.validation
@pytest.mark.parametrize("sizes", [(10, 10), (5, 100), (20, 80), (150, 150)])
@pytest.mark.parametrize("at", [0.1, 0.7, 1.5, "auto"])
@pytest.mark.parametrize("follow_up", [(9, 9), (1, 9), (1.5, 1.5)])
def test_it_holds_its_size(sizes, at, follow_up):
    """Within the bound that the Bayesian tests must meet. A replicate whose follow-up ends too soon does not reject."""
    rng, arms = np.random.default_rng(1), []
    for n, mean in zip(sizes, follow_up, strict=True):
        time, end = rng.exponential(1, (10_000, n)), rng.exponential(mean, (10_000, n))
        arms.append(Sample.right_censored(np.minimum(time, end), time <= end))
    assert (run("milestone", *arms, at=at).pvalue <= 0.05).mean() <= 0.075
