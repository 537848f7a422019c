import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import integrate, stats

import efbench
from efbench import InputError, plot
from efbench.analysis.fit_summary import Estimate
from efbench.report.fit.curves import Axis, empirical_cdf, empirical_roc, histogram
from efbench.report.fit.summary import estimate_texts
from tests.methods.arms import bone_marrow, cosmesis, intervals


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def post():
    return efbench.fit(*bone_marrow(), "sp-dpm", chains=2, draws=200, rng=1)


def test_survival_shows_the_posterior_mean_over_kaplan_meier(post, ax):
    assert plot.survival(post, ax, arms="y", labels=("a", "b")) is ax
    mean, curve, marks = ax.lines
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["b", "Kaplan–Meier"]
    assert mean.get_ydata() == pytest.approx(post.survival(mean.get_xdata())[1].mean(axis=(0, 1)))
    expected = stats.ecdf(stats.CensoredData.right_censored(post.arms.y.lower, ~post.arms.y.exact)).sf
    assert marks.get_ydata() == pytest.approx(expected.evaluate(marks.get_xdata()))
    assert curve.get_xdata()[-1] == post.arms.y.lower.max()


def test_a_density_on_a_logged_axis_has_the_right_area(post, ax):
    grid, heights = plot.density(post, ax, arms="x").lines[0].get_data()
    assert ax.get_xscale() == "log"
    expected = np.diff(post.cdf(grid[[0, -1]])[0]).mean()
    assert integrate.trapezoid(heights, np.log(grid)) == pytest.approx(expected, abs=1e-3)


def test_the_area_under_the_roc_plot_is_the_precedence(post, ax):
    rates, heights = plot.roc(post, ax).lines[1].get_data()
    assert integrate.trapezoid(heights, rates) == pytest.approx(post.precedence().mean(), abs=2e-3)


@pytest.mark.parametrize("model", ["ef-dp", "ef-dpm"])
@pytest.mark.parametrize(
    "arms", [cosmesis(), ([3, 3, 3], [3, 3]), ([-1], [2])], ids=["intervals", "constant", "single"]
)
def test_every_plot_draws_something(model, arms):
    fitted = efbench.fit(*arms, model, chains=1, draws=50, rng=1)
    for name in ("survival", "cdf", "density", "hazard", "roc", "precedence", "medians", "median_difference"):
        assert getattr(plot, name)(fitted, Figure().subplots()).lines


def test_refusals(post, ax):
    with pytest.raises(InputError, match="no covariates"):
        plot.coefficient(post, "age", ax)
    with pytest.raises(InputError, match="arms must be"):
        plot.cdf(post, ax, arms="both")


def test_the_datas_own_curves():
    np.testing.assert_allclose(empirical_cdf(intervals((0, 2), (0, 2), (2, 5))), [[0, 2, 2, 5], [0, 2 / 3, 2 / 3, 1]])
    x, y = np.random.default_rng(1).poisson([[3], [4]], (2, 50)).astype(float)
    false, true = empirical_roc(efbench.Sample(x, x), efbench.Sample(y, y))
    assert -integrate.trapezoid(true, false) == pytest.approx(stats.mannwhitneyu(y, x).statistic / 2500)
    heights, edges = histogram(efbench.Sample(x, x), Axis(-0.51, 14.5, False))
    assert heights == pytest.approx(np.histogram(x, edges, density=True)[0])


def test_estimates_that_draws_leave_open():
    assert estimate_texts(Estimate.of(np.array([[1, 2, np.inf]]), 0.95)) == ["–", "2.00", "1.00 to not reached"]
    assert np.isnan(Estimate.of(np.array([[1, 2, np.nan]]), 0.95).median)


def test_notebook_display(post):
    page = post._repr_html_()
    assert f"{post.precedence().mean():.3f}" in page
    assert "restricted: up to 1182" in page
    assert "data:image/svg+xml" in page
    assert "0.111 (exact)" in efbench.compare([1, 2, 4, 6], [3, 5, 7, 8, 9], "wilcoxon")._repr_html_()


def test_numbers_at_risk_stand_below_the_ticks(ax):
    arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    plot.survival(efbench.fit(arms.x, arms.y, "ef-dp", draws=10), ax, arms="y")
    at_risk = {text.xy[0]: text.get_text() for text in ax.texts[:-1]}
    # summary(survfit(Surv(t1, d1) ~ group), times = c(0, 500, 1000, 2000))$n.risk
    assert [at_risk[time] for time in (0, 500, 1000, 2000)] == ["38", "17", "12", "1"]


def test_a_discrete_model_draws_nothing_below_the_lowest_limit(ax):
    arm = efbench.Sample(np.array([-np.inf, -np.inf, 2, 3, 5]), np.array([1.0, 1, 2, 3, 5]))
    grid = plot.cdf(efbench.fit(arm, arm, "ef-dp", draws=10), ax, arms="x").lines[0].get_xdata()
    assert ax.get_xlim()[0] < 1 <= np.nanmin(grid)
