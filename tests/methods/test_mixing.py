"""A test's chain checks itself. Chains of known autocorrelation stand in for a model's."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from efbench import Sample, compare
from efbench.data.arms import TwoArms
from efbench.data.resolution import Resolution
from efbench.methods.bayesian.fit import Fit
from efbench.methods.contract import Precise, Request
from efbench.methods.registry import make_method
from efbench.models.contract import Length
from efbench.models.kottas import StochasticPrecedence
from efbench.models.priors import KottasPrior


def run_on_chain(monkeypatch, correlation, seed):
    """The draws that the check settles on, and the thinnings that it tried."""
    rng, tried = np.random.default_rng(seed), []

    def precedences(self, draws):
        tried.append(self.thin)
        rho, noise = correlation**self.thin, rng.normal(size=draws)
        noise[1:] *= np.sqrt(1 - rho**2)
        return 0.5 + 0.05 * lfilter([1], [1, -rho], noise)

    monkeypatch.setattr(Fit, "precedences", precedences)
    fit = Fit(SimpleNamespace(pooled=SimpleNamespace(n=100)), np.arange(50), np.arange(50), None, seed)
    mixed = fit.well_mixed(fit.precedences(400))
    return mixed and mixed[1], tried


def test_a_quick_chain_is_left_alone(monkeypatch):
    assert all(run_on_chain(monkeypatch, 0.3, seed)[1] == [1] for seed in range(200))


def test_a_slow_chain_runs_on_until_its_mean_is_precise(monkeypatch):
    means = [run_on_chain(monkeypatch, 0.99, seed)[0].mean() for seed in range(300)]
    # The plain chain's 400 draws would be worth under 3.
    assert (0.05 / np.std(means)) ** 2 > 25


def test_a_stuck_chain_is_given_up(monkeypatch):
    assert np.mean([run_on_chain(monkeypatch, 0.99999, seed)[0] is None for seed in range(100)]) > 0.5


@pytest.mark.parametrize("method", ["ef-dpm", "sp-dpm"])
def test_an_unresolved_test_claims_nothing(method, monkeypatch):
    monkeypatch.setattr(Fit, "precedences", lambda self, draws: np.linspace(0.6, 0.9, draws))
    result = compare(np.arange(30), np.arange(30) + 20, method)
    assert (result.status, result.pvalue, result.estimate) == ("unresolved", 1, None)


def test_a_chain_that_goes_on_is_the_one_that_would_run_afresh():
    values, (rows_x, rows_y) = np.random.default_rng(1).normal(size=40), np.arange(40).reshape(2, 20)
    model = StochasticPrecedence(Sample(values, values), KottasPrior(), "none", {})
    of_length = model.precedences(1, rows_x, rows_y, Resolution(), 32)
    for length in (Length(200, 40), Length(200, 120, 3), Length(1500, 280, 7), Length(50, 40)):
        assert np.array_equal(of_length(length), model.chain(1, rows_x, rows_y, length).precedence(Resolution(), 32))


@pytest.mark.parametrize(
    ("precise", "options", "first"),
    [
        (Precise.LEVEL, {}, [200, 300]),
        (Precise.EVERYTHING, {}, [400, 400]),
        (Precise.LEVEL, {"draws": 500}, [500, 500]),
    ],
)
def test_a_study_starts_with_fewer_draws_but_asks_as_many_effective_ones(precise, options, first, monkeypatch):
    asked = []
    monkeypatch.setattr(Fit, "_effective", lambda self, draws, wanted: asked.append((draws.size, wanted)) or np.inf)
    x = np.tile(np.arange(30.0), (2, 1))
    y = x + np.array([[0.5], [10.5]])
    request = Request("less", np.arange(2, dtype=np.uint64), precise=precise)
    make_method("sp-dpm", **options).evaluate(TwoArms(Sample(x, x), Sample(y, y)), request)
    assert asked == [(draws, pytest.approx(options.get("draws", 400) / 16)) for draws in first]
