"""A test's chain checks itself. Chains of known autocorrelation stand in for a model's."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from efbench import compare
from efbench.methods.bayesian.fit import Fit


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
