import numpy as np
import pytest
from scipy import integrate, stats

import efbench
from efbench import InputError, compare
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


@pytest.mark.parametrize(
    ("weights", "winner", "statistic", "pvalues", "error"),
    [
        ([[0, 0], [0, 0.5], [0.5, 0.5]], "(0, 0)", 1.48303092649, (0.179905, 0.089954), 4e-6),
        ([[0, 0], [0, 0.5], [0.5, 0], [0.5, 0.5], [0, 3]], "(0.5, 0)", 1.68837172321, (0.176293, 0.088177), 2e-4),
    ],
)
def test_chosen_weights_against_r(weights, winner, statistic, pvalues, error):
    # Weights from survfit, and mvtnorm::pmvnorm with abseps = 2e-6
    for alternative, pvalue in zip(("two-sided", "less"), pvalues, strict=True):
        result = compare(*bone_marrow(), "maxcombo", weights=weights, alternative=alternative)
        assert (result.winner, result.statistic) == (f"Fleming–Harrington {winner}", pytest.approx(statistic))
        assert result.pvalue == pytest.approx(pvalue, abs=error)


@pytest.mark.parametrize("weights", [[[0, 1]], [[0, 1], [0, 1]]])
def test_one_weight_is_its_own_test(weights):
    expected = compare(*bone_marrow(), "fleming-harrington").pvalue
    assert compare(*bone_marrow(), "maxcombo", weights=weights).pvalue == pytest.approx(expected)


@pytest.mark.parametrize("weights", [[], [0, 1], [[0, -1]], [[0, 1, 2]], "late"])
def test_weights_are_pairs(weights):
    with pytest.raises(InputError, match="weights: must be 1 to 10 pairs"):
        compare(*bone_marrow(), "maxcombo", weights=weights)


@pytest.mark.parametrize("z", [-3, -0.4, 0, 0.1, 2, 6, 20])
@pytest.mark.parametrize("correlation", [0, 0.6, 0.9999])
@pytest.mark.parametrize("count", [2, 3, 4, 10])
def test_against_the_integral_for_equal_correlations(z, correlation, count):
    def beyond(shared):
        below = stats.norm.logcdf((z - np.sqrt(correlation) * shared) / np.sqrt(1 - correlation))
        return -np.expm1(count * below) * stats.norm.pdf(shared)

    shared = np.linspace(-10, 30, 40_001)
    vectors = np.zeros((count + 1, count))
    vectors[:count, :count] = np.linalg.cholesky(correlation + (1 - correlation) * np.eye(count))
    expected = integrate.trapezoid(beyond(shared), shared)
    assert tail(vectors, z, "less") == pytest.approx(expected, rel=1e-6 if count <= 3 else 5e-3, abs=0)


@pytest.mark.parametrize("rank", [1, 2, 3, 4])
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


def test_a_study_names_the_winner_of_each_replicate(tmp_path):
    scenario = {"n": 40, "x": {"family": "exponential"}, "y": {"hazard_ratio": 0.5, "delay": 0.3}}
    methods = [{"method": "maxcombo", "weights": [[0, 1], [0, 0]]}, "fleming-harrington", "logrank"]
    study = {"reps": 50, "scenarios": [scenario], "methods": methods}
    rows = efbench.run_study(study, tmp_path, jobs=1, report=False, progress=False).replicates
    combo, late, plain = (rows[rows.method == name] for name in ("maxcombo", "fleming-harrington", "logrank"))
    expected = np.where(late.statistic.abs().to_numpy() >= plain.statistic.abs().to_numpy(), "(0, 1)", "(0, 0)")
    assert combo.winner.tolist() == [f"Fleming–Harrington {pair}" for pair in expected]
    assert combo.winner.nunique() == 2
    assert plain.winner.isna().all()
