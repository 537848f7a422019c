"""One odd value must not decide a default fit."""

import numpy as np
import pytest
from scipy import stats

import efbench


@pytest.mark.parametrize("model", ["ef-dpm", "sp-dpm", "so-dpm"])
@pytest.mark.parametrize(("skewed", "odd"), [(True, 0), (True, -1), (False, -999), (False, 1e9), (False, -3.4e38)])
def test_a_zero_or_an_outlier_leaves_the_precedence_near_the_ranks(model, skewed, odd):
    x, y = np.random.default_rng(1).normal([[0], [1.2]], size=(2, 100))
    x, y = np.exp([2 * x, 2 * y]) if skewed else (x, y)
    x[0] = odd
    posterior = efbench.fit(x, y, model, chains=2, draws=1000, rng=1)
    assert posterior.precedence().mean() == pytest.approx(stats.mannwhitneyu(y, x).statistic / 100**2, abs=0.03)


def test_ordinary_data_keep_the_plain_scale():
    x, y = np.random.default_rng(2).normal([[0], [1]], size=(2, 60))
    scales = [efbench.fit(*arms, chains=1, draws=20).transform for arms in ((x, y), np.exp([x, y]))]
    assert scales == ["none", "log"]


@pytest.mark.parametrize("odd", [1e16, 1e20, 9.97e36, -1e300])
@pytest.mark.parametrize("copies", [1, 60])
def test_a_fill_value_does_not_hide_the_others_from_a_test(odd, copies):
    x, y = np.random.default_rng(1).normal([[0], [1]], size=(2, 300))
    x[:copies] = odd
    estimate = efbench.compare(x, y, "ef-dpm", draws=2000, rng=1).estimate
    assert estimate == pytest.approx(stats.mannwhitneyu(y, x).statistic / 300**2, abs=0.03)


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_a_scale_whose_square_is_no_number_is_refused(unit):
    with pytest.raises(efbench.InputError, match="other units"):
        efbench.fit(np.array([-2, 1, 3]) * unit, np.array([2, 4, 5]) * unit)
