import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from efbench.estimands.precedence import PrecedenceTable, overlap_of
from efbench.generate.effects import Effect
from efbench.methods.contract import Results
from tests.generate.laws import law


def changed(x, **effect):
    return PrecedenceTable(x, Effect(**effect).applied_to(x))


@given(st.floats(-6, 6), st.floats(0.05, 20))
def test_normals(mean, sd):
    truth = PrecedenceTable(law("normal"), law("normal", mean=mean, sd=sd))
    assert truth.precedence == pytest.approx(stats.norm.cdf(mean / np.hypot(1, sd)), abs=1e-6)


@given(st.floats(0.05, 20), st.floats(0.2, 5))
def test_proportional_hazards(ratio, shape):
    assert changed(law("weibull", shape=shape), hazard_ratio=ratio).precedence == pytest.approx(
        1 / (1 + ratio), abs=1e-6
    )


def test_cauchy():
    assert changed(law("t", df=1), shift=1).precedence == pytest.approx(stats.cauchy.cdf(0.5), abs=1e-6)


def test_ties_count_half():
    x, y = (stats.binom.pmf(np.arange(17), 16, p) for p in (0.5, 9 / 16))
    exact = np.triu(np.outer(x, y), 1).sum() + x @ y / 2
    assert changed(law("binomial", trials=16, p=0.5), shift=1).precedence == pytest.approx(exact, abs=1e-12)


def test_values_equal_but_for_rounding_are_tied(tmp_path):
    (tmp_path / "pilot.csv").write_text("v\n0.1\n0.3\n")
    pilot = law("empirical", file=str(tmp_path / "pilot.csv"), column="v")
    assert changed(pilot, shift=0.2).precedence == pytest.approx(3.5 / 4)


def test_the_cured_are_tied():
    truth = PrecedenceTable(law("exponential", cure=0.2), law("exponential", cure=0.5))
    assert truth.precedence == pytest.approx(0.8 * 0.5 / 2 + 0.8 * 0.5 + 0.2 * 0.5 / 2)


def test_one_law_under_two_names():
    assert overlap_of(law("exponential", rate=2), law("weibull", shape=1, scale=0.5)).same_law
    assert not overlap_of(law("normal"), law("normal", mean=1e-6)).same_law


@pytest.mark.parametrize("x", [law("gamma", shape=2), law("binomial", trials=5, p=0.4), law("exponential", cure=0.3)])
def test_restricted_against_coarsened_draws(x):
    truth, rng = changed(x, hazard_ratio=0.5), np.random.default_rng(1)
    first, second = truth.x.draw(rng, (400_000,)), truth.y.draw(rng, (400_000,))
    results = Results.of(5, floor=[np.nan, 1, 1, np.nan, np.nan], horizon=[2, np.nan, 3, np.nan, 2])
    results.edges.update({3: np.array([1.0, 2.0]), 4: np.array([1.0, 3.0])})
    coarsenings = [
        lambda v: np.where(v > 2, 99, v),
        lambda v: np.maximum(v, 1),
        lambda v: np.where(v > 3, 99, np.maximum(v, 1)),
        lambda v: np.searchsorted([1, 2], v),
        lambda v: np.searchsorted([1, 2], v),
    ]
    simulated = [np.mean((c(first) < c(second)) + (c(first) == c(second)) / 2) for c in coarsenings]
    assert truth.at(results.resolutions) == pytest.approx(simulated, abs=4 * 0.5 / np.sqrt(first.size))
