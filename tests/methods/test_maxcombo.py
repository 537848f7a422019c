import numpy as np
import pytest
from scipy import integrate, stats

from efbench import compare
from efbench.methods.classical.maxcombo import combined_pvalues
from tests.methods.arms import bone_marrow, times


def tail(vectors, z, alternative):
    vectors = np.array(vectors, dtype=float)
    return combined_pvalues(np.array([float(z)]), (vectors @ vectors.T)[None], alternative)[0]


def test_against_r():
    # nph::logrank.maxtest and simtrial::maxcombo, which integrate by Monte Carlo
    result = compare(*bone_marrow(), "maxcombo")
    assert result.statistic == pytest.approx(1.8482451165659413)
    assert result.pvalue == pytest.approx(0.11728696945202066, abs=1e-6)
    assert compare(*bone_marrow(), "maxcombo", alternative="less").pvalue == pytest.approx(0.0586411, abs=1e-5)


@pytest.mark.parametrize("z", [-3, -0.4, 0, 0.1, 2, 6, 20])
@pytest.mark.parametrize("correlation", [0, 0.6, 0.9999])
@pytest.mark.parametrize("count", [2, 3])
def test_against_the_integral_for_equal_correlations(z, correlation, count):
    def beyond(shared):
        below = stats.norm.logcdf((z - np.sqrt(correlation) * shared) / np.sqrt(1 - correlation))
        return -np.expm1(count * below) * stats.norm.pdf(shared)

    shared = np.linspace(-10, 30, 40_001)
    vectors = np.zeros((4, 3))
    vectors[:count, :count] = np.linalg.cholesky(correlation + (1 - correlation) * np.eye(count))
    assert tail(vectors, z, "less") == pytest.approx(integrate.trapezoid(beyond(shared), shared), rel=1e-6, abs=0)


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(("z", "alternative"), [(0.3, "two-sided"), (2, "two-sided"), (-0.5, "less"), (1, "less")])
def test_against_simulation(rank, z, alternative):
    rng = np.random.default_rng(rank)
    vectors = rng.random((4, rank))
    draws = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) @ rng.normal(size=(rank, 400_000))
    share = ((np.abs(draws) if alternative == "two-sided" else draws).max(axis=0) >= z).mean()
    assert tail(vectors, z, alternative) == pytest.approx(share, abs=4 * np.sqrt(share * (1 - share) / 400_000))


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_one_event_time_leaves_the_log_rank(alternative):
    x, y = times("1 1 1 2+"), times("1 3+ 3+ 3+")
    expected = compare(x, y, "logrank", alternative=alternative).pvalue
    assert compare(x, y, "maxcombo", alternative=alternative).pvalue == pytest.approx(expected)
