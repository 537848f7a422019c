"""The likelihood of Y under each candidate, against a plain sum over every pair of atoms."""

import numpy as np
import pytest
from scipy.stats import norm

from efbench.kernels.allocation import row_keys
from efbench.kernels.candidates import Candidate, fill_log_likelihoods
from efbench.kernels.maxima import Process
from efbench.kernels.simd import WIDTH
from efbench.models.chains import observations_of

SD = 0.7


def drawn(rng, process, size, centre):
    atoms, weights = rng.normal(centre, 1, size), rng.dirichlet(np.ones(size))
    process["size"], process["atom"][:size], process["weight"][:size] = size, atoms, weights
    return atoms, weights


def plain_log_likelihood(lower, upper, theta, phi):
    means, weights = np.maximum.outer(theta[0], phi[0]).ravel(), np.outer(theta[1], phi[1]).ravel()
    kernel, exact = norm(means[:, None], SD), lower == upper
    return np.log(weights @ np.where(exact, kernel.pdf(lower), kernel.cdf(upper) - kernel.cdf(lower))).sum()


@pytest.mark.parametrize("n", [0, 5, 16, 101])
@pytest.mark.parametrize("atoms", [1, 16, 21])
def test_the_ratios_are_those_of_the_plain_likelihood(n, atoms):
    rng = np.random.default_rng(n)
    values, kind = rng.normal(size=n), np.arange(n) % 3
    lower, upper = np.where(kind == 1, -np.inf, values), np.where(kind == 2, np.inf, values)
    process, candidates = np.zeros(1, Process.dtype)[0], np.zeros(3, Candidate.dtype)
    theta = drawn(rng, process, atoms, 0)
    phis = [drawn(rng, each["phi"], *own) for each, own in zip(candidates, [(3, -9), (18, 0), (7, 1)], strict=True)]
    rows = observations_of(np.sort(row_keys(lower, upper)))
    fill_log_likelihoods(candidates, rows, process, SD, np.empty(atoms * WIDTH, np.float32))
    plain = [plain_log_likelihood(lower, upper, theta, phi) for phi in phis]
    # Each row's tail has a relative error of up to 2e-5, under each of two candidates.
    assert np.diff(candidates["log_likelihood"]) == pytest.approx(np.diff(plain), abs=4e-5 * n)
