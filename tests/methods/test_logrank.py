import numpy as np
import pytest
from scipy import stats

from efbench import InputError, Sample, compare
from efbench.data.arms import TwoArms
from efbench.methods.classical.logrank import Weight, logrank_scores
from tests.methods.arms import bone_marrow, tied_times, times

B = "2 4 7+ 9", "3 8+ 11 12+"


def score_and_variance(x, y, powers=(0, 0, 0), horizon=np.inf):
    scores, covariances = logrank_scores(TwoArms(x, y)[None], np.array([horizon]), [Weight(*powers)])
    return scores.item(), covariances.item()


@pytest.mark.parametrize("shift", [0, -5])
def test_solved_on_paper(shift):
    x, y = (times(arm, shift) for arm in B)
    assert score_and_variance(x, y) == pytest.approx((26 / 21, 853 / 882))
    assert compare(x, y, "logrank").pvalue == pytest.approx(0.208043, abs=1e-6)
    assert compare(x, y, "logrank", alternative="less").pvalue == pytest.approx(0.104021, abs=1e-6)


def test_horizon():
    x, y = map(times, B)
    assert score_and_variance(x, y, horizon=8.5) == pytest.approx((4 / 7, 73 / 98))
    result = compare(x, y, "logrank", horizon=8.5)
    assert (result.pvalue, result.horizon) == pytest.approx((0.507917, 8.5), abs=1e-6)
    assert compare(x, y, "logrank", horizon=4).pvalue == result.pvalue
    assert compare(x, y, "logrank", horizon=None) == compare(x, y, "logrank", horizon="none")
    assert compare(x, y, "logrank", horizon="auto").horizon == 9


@pytest.mark.parametrize("horizon", ["never", np.nan, [1, 2]])
def test_a_horizon_that_is_none_of_its_forms(horizon):
    with pytest.raises(InputError, match="horizon: must be a number, 'auto' or 'none'"):
        compare([1], [2], "logrank", horizon=horizon)


def test_tied_events_under_weights():
    x, y = times("1 1 1 4"), times("2 5 5 6")
    assert score_and_variance(x, y, (0, 1, 0)) == pytest.approx((7 / 4, 289 / 448))
    assert compare(x, y, "fleming-harrington", rho=1, gamma=0).pvalue == pytest.approx(0.029343, abs=1e-6)


def test_times_equal_but_for_rounding_are_tied_and_no_others():
    y = times("0.3+ 0.7 1.1")
    assert compare([0.1 + 0.2, 0.5, 0.9], y, "logrank").pvalue == pytest.approx(0.236724, abs=1e-6)
    far = [times(arm, shift=1e14) for arm in B]
    assert compare(*far, "logrank").pvalue == pytest.approx(0.208043, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "pvalue"),
    [
        ("logrank", 0.13806619418927993),  # survdiff(Surv(t1, d1) ~ group)
        ("peto", 0.06456689138850648),  # survdiff(..., rho = 1)
        ("fleming-harrington", 0.5933168612526329),  # nph::logrank.test(..., rho = 0, gamma = 1)
        ("gehan", 0.062046978553237264),  # nph::logrank.test(..., event_time_weights = nrisk)
        ("tarone-ware", 0.08861469648507592),  # nph::logrank.test(..., event_time_weights = sqrt(nrisk))
    ],
)
def test_against_r(name, pvalue):
    assert compare(*bone_marrow(), name).pvalue == pytest.approx(pvalue, rel=1e-10)


@pytest.fixture(scope="module")
def arms():
    rng = np.random.default_rng(1)
    return tied_times(rng, 40), tied_times(rng, 55, scale=1.5)


def test_against_scipy(arms):
    x, y = (stats.CensoredData.right_censored(arm.lower, ~arm.exact) for arm in arms)
    result = compare(x, y, "logrank")
    assert (result.statistic, result.pvalue) == pytest.approx(
        (stats.logrank(x, y).statistic, stats.logrank(x, y).pvalue)
    )


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("logrank", {}),
        ("gehan", {"weight_type": "gb"}),
        ("tarone-ware", {"weight_type": "tw"}),
        ("peto", {"weight_type": "fh", "fh_p": 1}),
    ],
)
def test_against_statsmodels(arms, name, weights):
    from statsmodels.duration.survfunc import survdiff

    x, y = arms
    _, expected = survdiff(np.r_[x.lower, y.lower], np.r_[x.exact, y.exact], np.repeat([0, 1], [x.n, y.n]), **weights)
    assert compare(x, y, name).pvalue == pytest.approx(expected)


@pytest.mark.parametrize(("rho", "gamma"), [(0, 0), (0, 1), (0.5, 2.5)])
def test_against_lifelines(arms, rho, gamma):
    peer = pytest.importorskip("lifelines.statistics")
    x, y = arms
    expected = peer.logrank_test(x.lower, y.lower, x.exact, y.exact, weightings="fleming-harrington", p=rho, q=gamma)
    assert compare(x, y, "fleming-harrington", rho=rho, gamma=gamma).pvalue == pytest.approx(expected.p_value)


def plain_modest_z(x, y, t_star, s_star):
    """Event time by event time, as Magirr and Burman write it."""
    time, event = np.r_[x.lower, y.lower], np.r_[x.exact, y.exact]
    in_x, steps, survival = np.arange(time.size) < x.n, [], 1.0
    for now in np.unique(time[event]):
        risk, died = time >= now, event & (time == now)
        share, n, d = in_x[risk].mean(), risk.sum(), died.sum()
        steps.append(
            (now, survival, (died & in_x).sum() - d * share, d * share * (1 - share) * (n - d) / max(n - 1, 1))
        )
        survival *= 1 - d / n
    when, before, excess, variance = np.array(steps).T
    least = s_star or np.append(before, survival)[np.searchsorted(when, t_star)]
    weights = 1 / np.maximum(before, least)
    return weights @ excess / np.sqrt(weights**2 @ variance)


@pytest.mark.parametrize(
    ("t_star", "s_star"), [(0, None), (4, None), (6.5, None), (999, None), (None, 0.5), (None, 0.1)]
)
def test_modest_weights_against_a_plain_version(t_star, s_star):
    rng = np.random.default_rng(1)
    x, y = tied_times(rng, 40), tied_times(rng, 55, scale=1.5)
    result = compare(x, y, "modestly-weighted", t_star=t_star, s_star=s_star)
    assert result.statistic == pytest.approx(plain_modest_z(x, y, t_star, s_star))


def test_modest_weights_stop_at_one_place():
    x, y = bone_marrow()
    assert compare(x, y, "modestly-weighted").pvalue == compare(x, y, "modestly-weighted", s_star=0.5).pvalue
    assert compare(x, y, "modestly-weighted", s_star=1).pvalue == pytest.approx(compare(x, y, "logrank").pvalue)
    with pytest.raises(InputError, match="either t_star or s_star"):
        compare(x, y, "modestly-weighted", t_star=100, s_star=0.5)
    with pytest.raises(InputError, match="cannot take a number as their t_star"):
        compare(Sample(np.array([-np.inf, 2]), np.array([1.0, 2])), [3, 4], "modestly-weighted", t_star=2)
