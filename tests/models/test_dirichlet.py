import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import efbench
from efbench import Sample
from efbench.data.arms import TwoArms
from efbench.data.risk import empty_table, sorted_keys
from efbench.estimands.precedence import precedence_over_bins
from efbench.kernels.dirichlet import Moments, moments
from efbench.methods.contract import Request
from efbench.methods.registry import make_method
from efbench.models.npmle import npmle
from tests.reference.monte_carlo import assert_mean, assert_same_law

SCORES = st.lists(st.integers(0, 8), min_size=1, max_size=30)


def pair_scores(x, y):
    return (np.sign(np.subtract.outer(y, x)).T + 1) / 2


@given(SCORES, SCORES)
def test_the_estimate_is_mann_and_whitneys_and_the_variance_is_the_dirichlet_one(x, y):
    result = efbench.compare(x, y, "ef-dp", calibration="none", draws=20, rng=1)
    if len(set(x + y)) == 1:
        assert (result.status, result.pvalue) == ("uninformative", 1)
        return
    scores = pair_scores(x, y)
    square_x, square_y = ((1 + np.eye(n)) / (n * (n + 1)) for n in scores.shape)
    variance = np.sum(square_x @ scores @ square_y * scores) - scores.mean() ** 2
    assert result.estimate == pytest.approx(scores.mean())
    assert result.statistic * max(abs(variance) ** 0.5, 0.5 / scores.size) == pytest.approx(
        scores.mean() - 0.5, abs=1e-7
    )


@pytest.mark.parametrize("mass", [0, 3])
def test_draws_against_plain_dirichlet_weights(mass):
    rng = np.random.default_rng(1)
    x, y = rng.poisson(3, 14), rng.poisson(4, 40)
    atoms, pooled = np.unique(np.r_[x, y], return_counts=True)
    shapes = [(arm[:, None] == atoms).sum(axis=0) + mass * pooled / 54 + 1e-9 for arm in (x, y)]
    weights_x, weights_y = (rng.dirichlet(shape, 40_000) for shape in shapes)
    plain = np.einsum("di,ij,dj->d", weights_x, pair_scores(atoms, atoms), weights_y)
    assert_same_law(efbench.fit(x, y, "ef-dp", prior={"mass": mass}, draws=20_000, rng=1).precedence(), plain)


def test_right_censored_curves_centre_on_kaplan_meier_and_moments_match_draws():
    rng = np.random.default_rng(2)
    x, y = (Sample.right_censored(rng.exponential(mean, 30).round(1), rng.random(30) < 0.6) for mean in (1, 1.5))
    post, grid = efbench.fit(x, y, "ef-dp", draws=10_000, rng=1), np.array([0.1, 0.5, 1.2])
    kaplan_meier = stats.ecdf(stats.CensoredData.right_censored(x.lower, ~x.exact)).sf.evaluate(grid)
    for draws, expected in zip(np.moveaxis(post.survival(grid)[0], -1, 0), kaplan_meier, strict=True):
        assert_mean(draws, expected)
    assert np.isin(post.quantile(0.2)[0], x.lower).all()
    exact, draws = efbench.compare(x, y, "ef-dp", horizon=1.2, rng=1), post.precedence(horizon=1.2)
    assert_mean(draws, exact.estimate)
    keys, out = sorted_keys(TwoArms(x, y)[None], np.array([1.2])), Moments(np.empty((1, 4)), np.empty(1))
    moments(keys, x.n, empty_table(keys), out)
    _, variance, third, fourth = out.cumulants[0]
    for power, moment in enumerate([variance, third, fourth + 3 * variance**2], 2):
        assert_mean((draws - exact.estimate) ** power, moment)


def test_the_statistic_has_unit_variance_under_a_null_with_unequal_censoring():
    rng = np.random.default_rng(5)
    times, limits = rng.exponential(1, (4000, 500)), rng.exponential(np.repeat([0.5, 4], [100, 400]), (4000, 500))
    pooled = Sample.right_censored(np.minimum(times, limits), times < limits)
    arms, request = TwoArms(pooled[:, :100], pooled[:, 100:]), Request("two-sided", np.zeros(1, np.uint64))
    test, unchanged = make_method("ef-dp"), np.arange(500)[None]
    assert_mean([test.statistics(arms[row], unchanged, request)[0] ** 2 for row in range(4000)], 1)


def test_interval_censored_draws_against_rejection_sampling_from_the_prior():
    x = Sample(np.array([-np.inf, 1, 0, 2, 3, 1]), np.array([1, 3, 2, np.inf, 3, 2]))
    y = Sample(np.array([1, 2, 3, 4, 0, 3]), np.array([2, 4, np.inf, 4, 1, 4.0]))
    base, rng = npmle(Sample(np.r_[x.lower, y.lower], np.r_[x.upper, y.upper])), np.random.default_rng(3)

    def by_rejection(arm):
        covers = (base.right <= arm.upper[:, None]) & (base.right > (arm.lower - 1e-9 * arm.exact)[:, None])
        weights = rng.dirichlet(4 * base.mass, 400_000)
        likelihood = (weights @ covers.T).prod(axis=1)
        return weights[rng.random(400_000) * likelihood.max() < likelihood][:10_000]

    plain = np.einsum("di,ij,dj->d", by_rejection(x), pair_scores(base.right, base.right), by_rejection(y))
    assert_same_law(efbench.fit(x, y, "ef-dp", prior={"mass": 4}, draws=10_000, rng=1).precedence(), plain)


@pytest.mark.parametrize("horizon", [0.8, 50])
def test_the_precedence_belongs_to_the_same_draws_as_the_curves(horizon):
    rng = np.random.default_rng(4)
    x, y = (
        Sample.right_censored(np.r_[rng.exponential(mean, 60).round(2), 9], rng.random(61) < 0.8) for mean in (1, 2)
    )
    post = efbench.fit(x, y, "ef-dp", draws=300, rng=1)
    times = np.unique(np.r_[x.lower, y.lower])
    from_curves = precedence_over_bins(*post.cdf(times[times <= horizon]))
    np.testing.assert_allclose(post.precedence(horizon), from_curves, atol=2e-6)


def test_visits_that_end_early_in_one_arm_borrow_no_median_from_the_other():
    rng = np.random.default_rng(0)
    short, long = (2 * np.floor(rng.exponential(mean, 60) / 2) for mean in (10, 60))
    x, y = efbench.Sample(short, short + 2), efbench.Sample(np.minimum(long, 10), np.where(long < 10, long + 2, np.inf))
    post = efbench.fit(x, y, "ef-dp", draws=500, rng=1)
    of_x, of_y = post.quantile(0.5)
    assert np.isfinite(of_x).all()
    assert np.isinf(of_y).all()
    np.testing.assert_array_equal(post.precedence(), post.precedence(10))
    assert efbench.compare(x, y, "ef-dp", horizon="none", rng=1).horizon == 10
