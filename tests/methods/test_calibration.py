import numpy as np
import pytest
from scipy import stats

from efbench import Sample, compare
from efbench.data.arms import TwoArms
from efbench.methods.contract import Method, Request, Results, Rule, Sharing, Status
from efbench.methods.dispatch import run_method, run_method_safely
from efbench.methods.null import PermutationNull
from efbench.methods.registry import make_method


class SumOfX(Method):
    name = "sum"

    def evaluate(self, arms, request):
        return Results.of(arms.batch_size, statistic=-arms.x.lower.sum(axis=1))


def batch(x, y):
    x, y = (np.atleast_2d(np.array(values, dtype=float)) for values in (x, y))
    return TwoArms(Sample(x, x), Sample(y, y))


def request(rows, alternative="two-sided", **settings):
    return Request(alternative, np.arange(rows, dtype=np.uint64), **settings)


def test_rounding_does_not_hide_ties():
    results = run_method(SumOfX(calibration="permutation"), batch([0.3, 0], [0.1, 0.2]), request(1, "less"))
    assert results.pvalue[0] == pytest.approx(4 / 6)


def test_a_pvalue_is_never_zero():
    result = compare(np.arange(30), np.arange(30) + 100, "wilcoxon", calibration="permutation", permutations=199, rng=1)
    assert (result.pvalue, result.rule) == (1 / 200, "permutation")


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_small_arms_are_enumerated(alternative):
    x, y = [1, 2, 2, 6], [2, 5, 7, 8, 8, 9]
    permuted = compare(x, y, "wilcoxon", calibration="permutation", alternative=alternative)
    assert permuted.pvalue == pytest.approx(compare(x, y, "wilcoxon", exact=True, alternative=alternative).pvalue)


def test_random_permutations_approach_the_exact_pvalue():
    x, y = np.arange(20.0), np.arange(20.0) + 2.5
    exact = stats.mannwhitneyu(x, y, method="exact").pvalue
    method = make_method("wilcoxon", calibration="permutation", permutations=399)
    pvalues = run_method(method, batch([x] * 200, [y] * 200), request(200)).pvalue
    # The number of permutations drawn until 20 are as extreme is negative binomial, with mean 20 / p.
    assert (1 / pvalues).mean() == pytest.approx(1 / exact, rel=4 / np.sqrt(200 * 20))


def test_stopping_early_keeps_the_size():
    x, y = np.random.default_rng(2).lognormal(size=(2, 1500, 15))
    pvalues = run_method(SumOfX(calibration="permutation"), batch(x, y), request(1500, "less")).pvalue
    for level in (0.05, 0.2):
        assert (pvalues <= level).mean() == pytest.approx(level, abs=4 * np.sqrt(level * (1 - level) / 1500))


def test_a_pooled_null_agrees_with_the_tests_own():
    x, y = np.random.default_rng(3).normal([[[0]], [[0.5]]], 1, (2, 3000, 30))
    own = run_method(make_method("welch"), batch(x, y), request(3000))
    pooled = run_method(
        make_method("welch", calibration="permutation"), batch(x, y), request(3000, sharing=Sharing.ONE_EACH)
    )
    assert (pooled.rule == Rule.POOLED).all()
    pvalues = PermutationNull(pooled.permuted, "two-sided").pvalues(pooled.statistic)
    assert np.abs(pvalues - own.pvalue).max() < stats.kstwo.isf(0.001, 3000)


def test_pooled_pvalues_count_ties_and_add_one():
    pvalues = PermutationNull(np.array([0.3, 0.0, 1.0]), "less").pvalues(np.array([0.1 + 0.2, 9, -9]))
    assert pvalues == pytest.approx([3 / 4, 1 / 4, 1])


def test_a_method_without_pvalues_fails_every_row():
    results = run_method_safely(SumOfX(), batch(np.ones((20, 3)), np.ones((20, 3))), request(20))
    assert (results.status == Status.FAILED).sum() == len(results.errors) == 20
