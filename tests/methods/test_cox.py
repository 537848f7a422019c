import numpy as np
import pytest
from scipy.special import ndtr

from efbench import compare, read_arms
from tests.methods.arms import tied_times, times


def test_against_statsmodels():
    from statsmodels.duration.hazard_regression import PHReg

    rng = np.random.default_rng(1)
    x, y = tied_times(rng, 40), tied_times(rng, 55, scale=1.5)
    arm = np.repeat([[0.0], [1.0]], [x.n, y.n], axis=0)
    expected = PHReg(np.r_[x.lower, y.lower], arm, np.r_[x.exact, y.exact], ties="efron").fit()
    result = compare(x, y, "cox")
    assert (result.pvalue, result.statistic) == pytest.approx((expected.pvalues[0], -expected.tvalues[0]))
    assert (result.estimate, *result.interval) == pytest.approx(np.exp([expected.params[0], *expected.conf_int()[0]]))


def test_an_infinite_hazard_ratio_gets_the_score_test():
    x, y = times("1 2 3 4 5"), times("6 7 8+ 9 10")
    result = compare(x, y, "cox")
    assert result.estimate is None
    assert result.pvalue == compare(x, y, "logrank").pvalue < 0.01


def test_against_lifelines():
    import pandas as pd

    peer = pytest.importorskip("lifelines")
    rng = np.random.default_rng(2)
    x, y = tied_times(rng, 300), tied_times(rng, 12, scale=0.2)
    data = pd.DataFrame({"t": np.r_[x.lower, y.lower], "e": np.r_[x.exact, y.exact], "y": [0] * x.n + [1] * y.n})
    fitted = peer.CoxPHFitter().fit(data, "t", "e", fit_options={"precision": 1e-11, "r_precision": 1e-14})
    result = compare(x, y, "cox", margin=1.3, alternative="greater")
    assert result.estimate == pytest.approx(fitted.hazard_ratios_.y)
    assert result.pvalue == pytest.approx(ndtr((np.log(1.3) - fitted.params_.y) / fitted.standard_errors_.y))


def test_a_margin_against_r():
    arms = read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    # coxph(Surv(t1, d1) ~ y + offset(log(1.3) * y)), with y = 1 for ALL
    assert compare(arms.x, arms.y, "cox", margin=1.3).pvalue == pytest.approx(0.0141168985, rel=1e-6)


def test_a_margin_with_an_infinite_hazard_ratio_against_r():
    # coxph(Surv(t, e) ~ y, init = log(1.3), iter.max = 0)$score
    result = compare(times("1 2 2 4 5"), times("6 7 8+ 9 10"), "cox", margin=1.3, alternative="less")
    assert result.statistic == pytest.approx(np.sqrt(12.3337038))


def test_the_maximum_is_found_for_very_unequal_arms():
    x, y = np.arange(1.0, 5001), np.array([0.5, 0.6, 0.7, 1.5])
    ratio = compare(x, y, "cox").estimate
    shares = [
        left * ratio / (left * ratio + others)
        for left, others in ((4, 5000), (3, 5000), (2, 5000), (1, 5000), (1, 4999))
    ]
    assert sum(shares) == pytest.approx(4, abs=1e-9)
