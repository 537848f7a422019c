import numpy as np
import pytest
from scipy import stats

from efbench import Sample, compare
from efbench.data.arms import TwoArms
from efbench.methods.contract import Request
from efbench.methods.registry import make_method
from tests.methods.arms import cosmesis, mixed_rows

# interval::ictest(left, right, group, method = "pclt"), with scores logrank1, logrank2 and wmw
R_VALUES = {
    "logrank-sun": (-2.8992829896308114, 0.0037401715357635074),
    "logrank-finkelstein": (-2.943711403394773, 0.003243022529060959),
    "wilcoxon-interval": (-2.270638842542089, 0.023168850057679467),
}


@pytest.mark.parametrize("name", R_VALUES)
def test_against_r(name):
    chemotherapy, radiation = cosmesis()
    result = compare(radiation, chemotherapy, name)
    assert (result.statistic, result.pvalue) == pytest.approx(R_VALUES[name], rel=1e-7)


def test_exact_data_give_the_rank_sum_test():
    x, y = np.random.default_rng(1).poisson([[3], [4]], (2, 30))
    expected = stats.mannwhitneyu(x, y, use_continuity=False).pvalue
    assert compare(x, y, "wilcoxon-interval").pvalue == pytest.approx(expected)


@pytest.mark.parametrize("name", R_VALUES)
def test_one_fit_serves_every_permutation(name):
    rng = np.random.default_rng(2)
    arms, method = TwoArms(mixed_rows(rng, 12), mixed_rows(rng, 18)), make_method(name)
    orders, request = arms.random_orders(rng, 5), Request("two-sided", np.zeros(5, np.uint64))
    separately = method.evaluate(arms.relabelled(orders), request).statistic
    assert method.statistics(arms, orders, request) == pytest.approx(separately)


@pytest.mark.parametrize("name", R_VALUES)
def test_intervals_that_all_overlap_are_uninformative(name):
    x, y = Sample(np.array([1.0, 2]), np.array([8.0, 9])), Sample(np.array([3.0, -np.inf]), np.full(2, np.inf))
    assert TwoArms(x, y).pooled.lower.max() < TwoArms(x, y).pooled.upper.min()
    assert compare(x, y, name).status == "uninformative"
