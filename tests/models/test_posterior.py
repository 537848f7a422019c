import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import efbench
from efbench import InputError, Sample
from efbench.analysis import fitting
from efbench.models.contract import MODELS
from tests.reference.mixtures import NormalMixture
from tests.reference.monte_carlo import ERRORS, assert_mean, assert_same_law, mean_error

RNG = np.random.default_rng(1)
X, Y = RNG.lognormal(0, 1, 30), RNG.lognormal(0.6, 0.7, 40)
VALUES = st.lists(st.integers(-500, 500), min_size=2, max_size=20, unique=True)


def plain(mixtures, draw):
    starts, *columns = mixtures.draws
    return NormalMixture(*(column[starts[draw] : starts[draw + 1]].astype(float) for column in columns))


@pytest.mark.parametrize("model", ["ef-dpm", "sp-dpm"])
def test_float32_functionals_against_plain_float64(model):
    post, grid = efbench.fit(X, Y, model, chains=1, draws=50, rng=1), np.geomspace(0.02, 40, 13)
    scale, (chain,) = post.fitted.scale, post.sampled
    points = (np.log(grid) - scale.centre) / scale.spread
    for draw in range(50):
        x, y = plain(chain.x, draw), plain(chain.y, draw)
        assert post.precedence()[0, draw] == pytest.approx(x.precedes(y), abs=2e-6)
        np.testing.assert_allclose(post.cdf(grid)[1][0, draw], y.cdf(points), rtol=1e-4, atol=1e-20)
        density = x.density(points) / grid / scale.spread
        np.testing.assert_allclose(post.density(grid)[0][0, draw], density, rtol=1e-4, atol=1e-20)
        survival = NormalMixture(x.weight, -x.mean, x.sd).cdf(-points)
        np.testing.assert_allclose(post.hazard(grid)[0][0, draw], density / survival, rtol=2e-4, atol=1e-20)
        quantiles = (np.log(post.quantile([0.001, 0.5, 0.99])[1][0, draw]) - scale.centre) / scale.spread
        np.testing.assert_allclose(y.cdf(quantiles), [0.001, 0.5, 0.99], rtol=2e-5)


def test_the_restricted_precedence_against_quadrature():
    post = efbench.fit(X, Y, chains=1, draws=20, rng=1)
    grid = np.geomspace(0.4, 2, 4001)
    (cdf_x, cdf_y), density_y = post.cdf(grid), post.density(grid)[1]
    ties = cdf_x[..., 0] * cdf_y[..., 0] / 2 + (1 - cdf_y[..., -1]) * (1 + cdf_x[..., -1]) / 2
    np.testing.assert_allclose(post.precedence(2, 0.4), ties + np.trapezoid(cdf_x * density_y, grid), atol=1e-4)


@settings(max_examples=15)
@given(VALUES, VALUES, st.sampled_from(["sp-dpm", "so-dpm"]), st.integers(0, 3))
def test_every_draw_obeys_the_constraint_and_has_its_roc_area(x, y, model, censored):
    y = Sample.right_censored(np.array(y, float), np.arange(len(y)) >= censored)
    post = efbench.fit(x, y, model, transform="none", chains=1, draws=40, rng=1)
    rates = np.linspace(0, 1, 2001)
    for draws in (post, post.sample_prior(40, rng=1)):
        assert draws.precedence().min() >= 0.5
        # The curve increases, so the trapezoid rule is out by at most half a step.
        np.testing.assert_allclose(np.trapezoid(draws.roc(rates), rates), draws.precedence(), atol=0.5 / 2000 + 1e-5)
        if model == "so-dpm":
            cdf_x, cdf_y = draws.cdf(np.linspace(-2000, 2000, 201))
            assert (cdf_x >= cdf_y - 1e-6).all()


@pytest.mark.parametrize("model", ["ef-dp", "ef-dpm"])
def test_tied_scores_count_a_half_and_the_roc_goes_straight_across_them(model):
    x, y = np.repeat([1, 2, 3, 4], [60, 40, 15, 5]), np.repeat([1, 2, 3, 4], [10, 30, 30, 50])
    post, rates = efbench.fit(x, y, model, draws=250, rng=1), np.linspace(0, 1, 1001)
    np.testing.assert_allclose(np.trapezoid(post.roc(rates), rates), post.precedence(), atol=0.5 / 1000)
    auc = stats.mannwhitneyu(y, x).statistic / 120**2
    assert abs(post.precedence().mean() - auc) < post.precedence().std() / 2


@pytest.mark.parametrize("model", MODELS.all())
def test_shapes_seeds_and_units(model):
    post = efbench.fit(X, Y, model, chains=2, draws=2000, rng=1)
    assert post.precedence().shape == post.quantile(0.5)[0].shape == post.median_difference().shape == (2, 2000)
    assert post.survival([1, 2, 3])[1].shape == post.roc([0.1, 0.5, 0.9]).shape == (2, 2000, 3)
    np.testing.assert_array_equal(post.precedence(), efbench.fit(X, Y, model, chains=2, draws=2000, rng=1).precedence())
    rescaled = efbench.fit(X[::-1] * 1e9, Y * 1e9, model, chains=2, draws=2000, rng=2)
    assert_same_law(post.precedence(), rescaled.precedence())
    assert_same_law(post.quantile(0.5)[1], rescaled.quantile(0.5)[1] / 1e9)


def test_band_against_numpy():
    draws = RNG.normal(size=(1, 1001, 4))
    expected = [draws[0].mean(axis=0), *np.quantile(draws[0], [0.5, 0.1, 0.9], axis=0)]
    np.testing.assert_allclose(efbench.band(draws, 0.8), expected)


def test_regression_finds_its_coefficient_and_moves_the_curves():
    rng = np.random.default_rng(2)
    age = rng.normal(50, 10, (2, 300))
    x, y = np.exp(0.03 * age + rng.normal([[0], [0.5]], 0.4, (2, 300)))
    post = efbench.fit(x, y, "sp-dpm", covariates=[pd.DataFrame({"age": arm}) for arm in age], draws=500, rng=1)
    slope = post.coefficients["age"]
    least_squares = np.linalg.lstsq(np.c_[age.ravel(), np.eye(2).repeat(300, axis=0)], np.log(np.r_[x, y]))[0][0]
    assert abs(slope.mean() - least_squares) < slope.std() / 2
    older, younger = (post.at({"age": years}).quantile(0.5)[0] for years in (60, 40))
    np.testing.assert_allclose(np.log(older / younger), 20 * slope, atol=1e-4)


def test_kottass_predictive_loss_against_simulated_replicates():
    rng, y = np.random.default_rng(3), Sample.right_censored(Y, np.arange(40) % 4 > 0)
    post = efbench.fit(X, y, "sp-dpm", chains=1, draws=2000, rng=1)
    scale, replicates = post.fitted.scale, []
    values = (np.log(Y) - scale.centre) / scale.spread
    for draw in range(2000):
        law = plain(post.sampled[0].y, draw)
        z = (values[:, None] - law.mean) / law.sd
        odds = (law.weight * np.where(y.exact[:, None], stats.norm.pdf(z), stats.norm.sf(z))).cumsum(axis=1)
        atom = (odds < rng.random((40, 1)) * odds[:, -1:]).sum(axis=1)
        replicates.append(scale.centre + scale.spread * rng.normal(law.mean[atom], law.sd[atom]))
    mean, loss = np.mean(replicates, axis=0), post.gelfand_ghosh("atom")
    assert_mean(((replicates - mean) ** 2).sum(axis=1), loss.p_y)
    gaps = np.where(y.exact, np.log(Y) - mean, np.maximum(np.log(Y) - mean, 0))
    assert_mean(gaps @ gaps - 2 * (replicates - mean) @ gaps, loss.g_y)
    assert loss.d == pytest.approx(loss.g_x + loss.g_y + loss.p_x + loss.p_y)


def test_the_predictive_loss_by_rank_against_rejection_sampling():
    rng, y = (
        np.random.default_rng(4),
        Sample(np.where(np.arange(40) % 2, Y, Y / 2), np.where(np.arange(40) % 2, Y, Y * 2)),
    )
    post = efbench.fit(X, y, "so-dpm", chains=1, draws=1000, thin=5, rng=1)
    scale, gaps, replicates = post.fitted.scale, [], []
    for draw in range(1000):
        pool = scale.centre + scale.spread * plain(post.sampled[0].y, draw).sample(rng, 5000)
        inside = (np.log(y.lower)[:, None] < pool[40:]) & (pool[40:] <= np.log(y.upper)[:, None])
        completed = np.where(y.exact, np.log(Y), pool[40:][(inside * rng.random(inside.shape)).argmax(axis=1)])
        replicates.append(np.sort(pool[:40]))
        gaps.append(np.sort(completed) - replicates[-1])
    loss, mean = post.gelfand_ghosh(), np.mean(gaps, axis=0)
    variances, fits = ((replicates - np.mean(replicates, axis=0)) ** 2).sum(axis=1), 2 * (gaps @ mean) - mean @ mean
    # The product's figure has the same Monte Carlo error as this one.
    assert abs(variances.mean() - loss.p_y) < ERRORS * 2**0.5 * mean_error(variances)
    assert abs(fits.mean() - loss.g_y) < ERRORS * 2**0.5 * mean_error(fits)


@pytest.mark.parametrize(("sd_x", "sd_y"), [(1, 3), (3, 1), (0.5, 2)])
@pytest.mark.parametrize("censored", [False, True])
def test_the_predictive_loss_prefers_precedence_to_order_when_the_curves_cross(sd_x, sd_y, censored):
    rng = np.random.default_rng(5)
    values, limits = (
        rng.normal([[0], [0.5]], [[sd_x], [sd_y]], (2, 200)),
        rng.normal(3, 3, (2, 200)) + 99 * (not censored),
    )
    arms = Sample.right_censored(np.minimum(values, limits), values <= limits)
    precedence, order = (efbench.fit(arms[0], arms[1], model, draws=250, rng=1) for model in ("sp-dpm", "so-dpm"))
    assert precedence.gelfand_ghosh().d < order.gelfand_ghosh().d


def test_fit_samples_until_adequate_and_says_so_when_it_cannot(monkeypatch):
    assert not efbench.fit(X, Y, "sp-dpm", draws=100, rng=1).diagnostics.adequate
    assert efbench.fit(X, Y, "sp-dpm", rng=1).diagnostics.adequate
    monkeypatch.setattr(fitting, "DEFAULT_DRAWS", 100)
    with pytest.warns(RuntimeWarning, match="not mixed well enough after 25,600 sweeps"):
        efbench.fit(X, Y, "sp-dpm", rng=1)


@pytest.mark.parametrize("model", MODELS.all())
def test_open_ends_on_the_log_scale(model):
    sample = Sample(np.array([0, 2, 0, 1.0]), np.array([3, np.inf, np.inf, 4]))
    with_row, without = (efbench.fit(x, Y, model, draws=200, rng=1) for x in (sample, sample[[0, 1, 3]]))
    assert with_row.transform == ("none" if model == "ef-dp" else "log")
    assert abs(with_row.precedence().mean() - without.precedence().mean()) < with_row.precedence().std()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "sp-dmp"}, "did you mean 'sp-dpm'"),
        ({"x": [1, -2], "transform": "log"}, "positive values.*-2"),
        ({"x": [1, np.nan, 3]}, r"x\[1\] is missing"),
        ({"model": "sp-dpm", "prior": {"tau": (2, 5)}}, "did you mean 'tau2'"),
        ({"model": "sp-dpm", "prior": {"mu": (2, -5)}}, "mu: .*greater than 0"),
        ({"chains": 0}, "chains"),
        ({"covariates": (X, Y)}, "takes no covariates"),
        ({"model": "so-dpm", "covariates": (X, X)}, "has 30 rows, but y has 40"),
        ({"model": "so-dpm", "covariates": (0 * X, 0 * Y + 1)}, "constant within each arm"),
    ],
)
def test_bad_input_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        efbench.fit(**{"x": X, "y": Y} | settings)
