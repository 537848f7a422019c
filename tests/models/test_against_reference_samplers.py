import numpy as np
import pytest

import efbench
from efbench.io.arms import read_arms
from tests.reference.appendix_b import appendix_b
from tests.reference.escobar_west import escobar_west
from tests.reference.mixtures import dpm_prior_draw, kottas_prior_draw
from tests.reference.monte_carlo import assert_mean, assert_same_law, assert_same_mean

DPM = {"alpha": (2, 2), "centre": 0.5, "kappa": (1, 2), "shape": 2, "scale": (1, 1)}
KOTTAS = {"mu": (5, 4), "tau2": (2, 5), "sigma2": (2, 4), "alpha": (2, 2)}
BMT = read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")


@pytest.mark.parametrize("sweeps", [2500, pytest.param(40_000, marks=pytest.mark.validation)])
@pytest.mark.parametrize("censored", [False, True])
def test_ef_dpm_against_escobar_and_west(censored, sweeps):
    rng = np.random.default_rng(1)
    values = np.r_[rng.normal(-1, 0.4, 7), rng.normal(2, 0.6, 5), rng.normal(1, 1, 12)]
    data = efbench.Sample.right_censored(values, (np.arange(24) % 3 > 0) | (not censored))
    chains = [escobar_west(rng, arm.lower, arm.upper, DPM, sweeps) for arm in (data[:12], data[12:])]
    plain = np.array([(x.precedes(y), x.density(0.5), y.cdf(3)) for x, y in zip(*chains, strict=True)])[100:]
    post = efbench.fit(data[:12], data[12:], "ef-dpm", prior=DPM, draws=20_000, rng=1)
    for own, theirs in zip([post.precedence(), post.density(0.5)[0], post.cdf(3)[1]], plain.T, strict=True):
        assert_same_law(own, theirs)


@pytest.mark.parametrize("model", ["ef-dpm", "sp-dpm", "so-dpm"])
def test_prior_draws_against_plain_stick_breaking(model):
    rng = np.random.default_rng(2)
    if model == "ef-dpm":
        prior, pairs = DPM, [[dpm_prior_draw(rng, DPM)[0] for _ in "xy"] for _ in range(3000)]
    else:
        prior, pairs = KOTTAS, [kottas_prior_draw(rng, KOTTAS, model == "so-dpm")[:2] for _ in range(3000)]
    own = efbench.fit([0, 9], [3, 4], model, prior=prior, transform="none", draws=4).sample_prior(20_000, rng=1)
    assert_same_mean(own.precedence(), [x.precedes(y) for x, y in pairs])
    assert_same_mean(own.precedence() > 0.8, [x.precedes(y) > 0.8 for x, y in pairs])
    assert_same_mean(own.cdf(4)[1] ** 2, [y.cdf(4) ** 2 for _, y in pairs])


def assert_bone_marrow_table(precedence, below_medians):
    """The figures on which three samplers agreed. The slack is their rounding."""
    assert_mean(precedence, 0.539, slack=0.0005)
    assert_mean(precedence > 0.505, 0.59, slack=0.005)
    assert_mean(precedence > 0.665, 0.025, slack=0.0005)
    for below in below_medians:
        assert_mean(below, 0.5, slack=0.002)


def test_bone_marrow_posterior():
    post = efbench.fit(BMT.x, BMT.y, "sp-dpm", transform="log", prior=KOTTAS, draws=15_000, rng=1)
    median_x, median_y = post.quantile(0.5)
    assert_bone_marrow_table(post.precedence(), [median_x < 377, median_y < 472])
    for days, share in [(-74, 0.025), (47, 0.5), (698, 0.975)]:
        assert_mean(post.median_difference() < days, share, slack=0.001)


@pytest.mark.validation
def test_bone_marrow_posterior_by_appendix_b():
    value, event = np.log(np.r_[BMT.x.lower, BMT.y.lower]), np.r_[BMT.x.exact, BMT.y.exact]
    chain = appendix_b(np.random.default_rng(1), value, event, BMT.x.n, KOTTAS, draws=10_000, thin=50)
    draws = np.array([(x.precedes(y), x.cdf(np.log(377)), y.cdf(np.log(472))) for x, y in chain])[100:]
    assert_bone_marrow_table(draws[:, 0], draws[:, 1:].T > 0.5)
    assert_same_law(efbench.fit(BMT.x, BMT.y, "sp-dpm", prior=KOTTAS, draws=50_000, rng=1).precedence(), draws[:, 0])
