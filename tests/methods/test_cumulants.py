"""A study's p-values come from cumulants. Long counts of draws are their oracle."""

from itertools import product
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from efbench import Sample
from efbench.data.arms import TwoArms
from efbench.data.risk import empty_table, sorted_keys
from efbench.kernels.dirichlet import Moments, moments
from efbench.methods.bayesian.curves import Curves
from efbench.methods.contract import Request
from efbench.methods.dispatch import run_method
from efbench.methods.registry import make_method
from tests.methods.test_bayesian import observe


@pytest.mark.parametrize(
    "law", [stats.norm(3, 2), stats.beta(4, 9), stats.beta(7, 3), stats.gamma(6), stats.t(12), stats.invgamma(20)]
)
def test_pearsons_curve_is_each_of_its_families(law):
    mean, variance, skew, excess = map(float, law.stats("mvsk"))
    curves = Curves.of(np.array([[mean, variance, skew * variance**1.5, excess * variance**2]]))
    for chance in (0.005, 0.025, 0.4, 0.975):
        found = curves.tails(law.ppf(chance), 0.9)
        assert (found.below[0], found.above[0]) == pytest.approx((chance, 1 - chance), rel=0.04)
    assert (found.lower[0], found.upper[0]) == pytest.approx(law.ppf([0.05, 0.95]), abs=0.005 * variance**0.5)


@given(*[st.lists(st.integers(0, 3), min_size=1, max_size=3)] * 2)
def test_the_dirichlet_moments_are_those_of_a_sum_over_all_pairs(x, y):
    def expected_product(n, picks):
        return special.factorial(np.bincount(picks, minlength=n)).prod() / special.poch(n, len(picks))

    pairs, raw = list(product(range(len(x)), range(len(y)))), [1.0]
    for order in range(1, 5):
        raw.append(0.0)
        for chosen in product(pairs, repeat=order):
            if sign := np.prod([np.sign(y[j] - x[i]) / 2 for i, j in chosen]):
                of_x, of_y = zip(*chosen, strict=True)
                raw[-1] += sign * expected_product(len(x), of_x) * expected_product(len(y), of_y)
    central = [sum(comb(order, k) * raw[k] * (-raw[1]) ** (order - k) for k in range(order + 1)) for order in (2, 3, 4)]
    keys = sorted_keys(TwoArms(*(Sample(np.array([arm], float), np.array([arm], float)) for arm in (x, y))))
    found = Moments(np.empty((1, 4)), np.empty(1))
    moments(keys, len(x), empty_table(keys), found)
    np.testing.assert_allclose(found.cumulants[0], [raw[1], *central[:2], central[2] - 3 * central[0] ** 2], atol=1e-12)


def test_a_tail_that_rounding_takes_past_one_is_no_failure():
    rng = np.random.default_rng(0)
    x, y = (Sample(values, values) for values in (rng.random((2, 2000, 9)) < 0.3) * rng.lognormal(size=(2, 2000, 9)))
    request = Request("greater", np.arange(2000, dtype=np.uint64), margin=0.3)
    assert not run_method(make_method("ef-dp"), TwoArms(x, y), request).errors


SHAPES = {
    "skewed": lambda rng, n: rng.exponential(1, n),
    "heavy": lambda rng, n: rng.lognormal(0, 1.3, n),
    "bimodal": lambda rng, n: rng.lognormal(np.where(rng.random(n) < 0.6, -1, 0.7), 0.25),
}


def repeated(method, x, y, repeats, **options):
    arms = TwoArms(*(arm[None][np.zeros(repeats, int)] for arm in (x, y)))
    return run_method(make_method(method, **options), arms, Request("two-sided", np.arange(repeats, dtype=np.uint64)))


def near_the_level(method, shape, kind, n):
    """The first data set that ever longer counts put near 0.05."""
    rng = np.random.default_rng([n, len(shape), len(kind)])
    while True:
        x, y = (observe(kind, SHAPES[shape](rng, n) * ratio, rng) for ratio in (1, 1 + 3 / n**0.5))
        stages = {1000: 0.05, 12_000: 0.015, 60_000: 0.007}
        if all(abs(repeated(method, x, y, 1, draws=count).pvalue[0] - 0.05) < gap for count, gap in stages.items()):
            return x, y


def assert_precise(method, shape, kind, n, draws, repeats):
    x, y = near_the_level(method, shape, kind, n)
    long, own = repeated(method, x, y, 4, draws=draws // 4), repeated(method, x, y, repeats)
    print(f"p {long.pvalue.mean():.4f}, bias {own.pvalue.mean() - long.pvalue.mean():+.4f}, sd {own.pvalue.std():.4f}")
    # Both targets, with two Monte Carlo errors of this check itself.
    error = np.hypot(long.pvalue.std(ddof=1) / 2, own.pvalue.std() / repeats**0.5)
    assert abs(own.pvalue.mean() - long.pvalue.mean()) <= 0.003 + 2 * error
    assert own.pvalue.std() <= 0.008 * (1 + 2 / (2 * repeats) ** 0.5)
    sd = (long.upper - long.lower).mean() / 3.92
    for name in ("estimate", "lower", "upper"):
        assert abs(getattr(own, name).mean() - getattr(long, name).mean()) < 0.1 * sd


@pytest.mark.parametrize("method", ["ef-dp", "ef-dpm"])
@pytest.mark.parametrize(("kind", "n"), [("exact", 12), ("exact", 30), ("right", 40)])
def test_a_pvalue_near_the_level_is_precise(method, kind, n):
    assert_precise(method, "skewed", kind, n, draws=200_000, repeats=100)


@pytest.mark.validation
@pytest.mark.parametrize("method", ["ef-dp", "ef-dpm"])
@pytest.mark.parametrize("n", [25, 100, 500])
@pytest.mark.parametrize("kind", ["exact", "discrete", "right", "left", "interval"])
@pytest.mark.parametrize("shape", SHAPES)
def test_it_is_so_on_any_data(method, shape, kind, n):
    assert_precise(method, shape, kind, n, draws=400_000, repeats=200)


def test_a_replicate_far_from_the_level_is_no_worse_than_with_400_draws():
    rng = np.random.default_rng(3)
    x, y = (observe("right", rng.exponential(mean, 60), rng) for mean in (1, 4))
    own, counted = (repeated("ef-dpm", x, y, 150, calibration="none", **more) for more in ({}, {"draws": 400}))
    assert own.lower.std() < 1.4 * counted.lower.std()


@pytest.mark.parametrize(
    ("n_x", "n_y", "sd", "shift"), [(2000, 2000, 1, 2.5), (30, 3000, 0.1, 0.5), (60, 2000, 0.05, -2)]
)
def test_the_bins_do_not_move_a_precise_estimate(n_x, n_y, sd, shift):
    rng = np.random.default_rng(0)
    x, y = (Sample(values, values) for values in (rng.normal(0, sd, n_x), rng.normal(shift, 1, n_y)))
    own, counted = (repeated("ef-dpm", x, y, 16, calibration="none", **more) for more in ({}, {"draws": 400}))
    assert abs(own.estimate.mean() - counted.estimate.mean()) < 0.15 * (counted.upper - counted.lower).mean() / 3.92


@pytest.mark.parametrize(
    ("outliers", "options"),
    [
        ([], {"prior": {"kappa": (1, 0.01)}}),
        ([], {"prior": {"alpha": (0.1, 0.1)}}),
        ([], {"prior": {"scale": (1, 1e-30)}}),
        ([1e5], {"transform": "none"}),
    ],
)
def test_a_short_chain_has_left_a_start_that_lies_far_from_the_posterior(outliers, options):
    rng = np.random.default_rng(0)
    x, y = (Sample(values, values) for values in (np.r_[rng.normal(0, 1, 30), outliers], rng.normal(0.5, 1, 30)))
    own = repeated("ef-dpm", x, y, 200, calibration="none", **options)
    long = repeated("ef-dpm", x, y, 2, calibration="none", draws=20_000, **options)
    assert abs(own.estimate.mean() - long.estimate.mean()) < 0.1 * (long.upper - long.lower).mean() / 3.92
