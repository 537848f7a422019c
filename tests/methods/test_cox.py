import numpy as np
import pytest

from efbench import compare
from tests.methods.arms import tied_times, times

pytest.importorskip("lifelines")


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
