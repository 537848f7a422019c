import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from efbench import Sample, compare
from efbench.data.arms import TwoArms
from efbench.errors import InputError
from efbench.methods.rank_bound import Ranks
from efbench.models.npmle import npmle, npmle_precedences, npmle_rows, pooled_fits
from tests.methods.test_bayesian import KINDS, METHODS, QUICK, observe
from tests.reference.monte_carlo import ERRORS
from tests.study.studies import run

WITH_MARGIN = ["ef-dp", "ef-dpm", "km-precedence"]


def ranks_of(x, y, floor=-np.inf, horizon=np.inf):
    arms = TwoArms(x, y)[None]
    return Ranks.of(arms, pooled_fits(arms), np.array([floor]), np.array([horizon]))


@given(seed=st.integers(0, 999), digits=st.sampled_from([0, 9]))
def test_on_complete_data_they_are_brunner_and_munzels_and_wilcoxons(seed, digits):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(0, 2, 14).round(digits), rng.normal(0.5, 3, 23).round(digits)
    ranks, peer = ranks_of(Sample(x, x), Sample(y, y)), stats.brunnermunzel(x, y)
    t = ranks.excess[0] / np.sqrt(ranks.own_variance[0])
    assert (t, 2 * stats.t.sf(abs(t), ranks.freedom[0])) == pytest.approx((peer.statistic, peer.pvalue), abs=1e-5)
    wilcoxon = stats.mannwhitneyu(x, y, use_continuity=False, method="asymptotic").pvalue
    assert 2 * stats.norm.sf(abs(ranks.excess[0]) / np.sqrt(ranks.pooled_variance[0])) == pytest.approx(wilcoxon)


@given(kind=st.sampled_from(KINDS), seed=st.integers(0, 999), limits=st.sampled_from([(-np.inf, np.inf), (0.5, 2)]))
def test_under_any_censoring_they_agree_with_a_sum_over_all_pairs(kind, seed, limits):
    rng = np.random.default_rng(seed)
    x, y = observe(kind, rng.exponential(1, 12), rng), observe(kind, rng.exponential(2, 20), rng)
    fits = npmle_rows(TwoArms(x, y)[None].pooled)
    bins = np.arange(fits.bins[0])
    mass, tops = np.diff(fits.cdf[0, : bins.size + 1]), fits.right[0, : bins.size]
    spread = mass * ((fits.first[0, :, None] <= bins) & (bins < fits.stop[0, :, None]))
    spread /= spread.sum(axis=1, keepdims=True)
    place = np.where(tops <= limits[0], -1, np.where(tops > limits[1], bins.size, bins))
    order = np.sign(place - place[:, None]) / 2
    pairs = spread[:12] @ order @ spread[12:].T
    of_x, of_y = -pairs.mean(axis=1), pairs.mean(axis=0)

    rank_of_bin = spread.mean(axis=0) @ order
    seen = spread @ rank_of_bin
    hidden = spread @ rank_of_bin**2 - seen**2
    whole = spread.mean(axis=0) @ rank_of_bin**2 * 32 / 31
    seen_x, seen_y = np.maximum([whole - hidden[:12].mean(), whole - hidden[12:].mean()], 0)
    pooled = max(seen.var(ddof=1), seen_x * seen_y * 32 / (12 * seen_x + 20 * seen_y)) * (1 / 12 + 1 / 20)

    ranks = ranks_of(x, y, *limits)
    found = ranks.excess, ranks.own_variance, ranks.third_cumulant, ranks.pooled_variance
    variance = of_x.var(ddof=1) / 12 + of_y.var(ddof=1) / 20
    third = stats.moment(of_y, 3) / 20**2 - stats.moment(of_x, 3) / 12**2
    np.testing.assert_allclose(np.ravel(found), [pairs.mean(), variance, third, pooled], rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_visits_that_never_meet_cannot_order_the_arms(method):
    def inspected(at, events):
        happened = np.arange(40) < events
        return Sample(np.where(happened, 0, at), np.where(happened, at, np.inf))

    result = compare(inspected(6.0, 18), inspected(12.0, 28), method)
    assert (result.status, result.pvalue) == ("uninformative", 1)
    # More events by the earlier visit do order them.
    assert compare(inspected(6.0, 36), inspected(12.0, 10), method, rng=1, **QUICK).pvalue <= 0.05


NULLS = """
reps: 1000
scenarios:
  - name: visits-differ
    n: 100
    x: {family: exponential, rate: 0.1}
    censoring:
      - {x: {type: current-status, at: 6}, y: {type: current-status, at: 12}}
      - {x: {type: interval, visits: [4, 16]}, y: {type: interval, visits: [12, 24]}}
  - name: small-censored-arm
    n: {x: 20, y: 80}
    x: {family: exponential}
    censoring: {x: {type: right, fraction: 0.85}, y: {type: right, fraction: 0.1}}
  - {name: small-wide-arm, n: {x: 50, y: 10}, x: {family: normal}, y: {scale: 4}}
"""


def test_the_size_holds_where_the_posterior_alone_is_liberal(tmp_path):
    methods = "methods: [ef-dp, ef-dpm, {method: ef-dp, label: alone, calibration: none}]"
    sizes = run(tmp_path, NULLS + methods).summary.groupby("method").rejection_rate.max()
    assert max(sizes["ef-dp"], sizes["ef-dpm"]) <= 0.075 < sizes["alone"]


@pytest.mark.parametrize("method", WITH_MARGIN)
def test_a_margin_is_tested_at_its_level_and_with_the_normal_power(method, tmp_path):
    margin, n, reps = 0.36, 60, 1000
    study = f"""
    reps: {reps}
    margin: {margin}
    alternative: less
    scenarios: [{{n: {n}, x: {{family: normal}}, y: {{shift: 0}}}}]
    methods: [{method}]
    """
    own = run(tmp_path, study).summary.query("method == @method").set_index("is_null")
    assert own.true_precedence[True] == pytest.approx(margin, abs=1e-4)
    assert 0.025 < own.rejection_rate[True] <= 0.075
    power = stats.norm.cdf((0.5 - margin) / np.sqrt(1 / (6 * n)) - stats.norm.isf(0.05))
    assert abs(own.rejection_rate[False] - power) < ERRORS * np.sqrt(power * (1 - power) / reps)


@pytest.mark.parametrize(
    ("n", "ratio", "margin", "follow_up"),
    [
        ("{x: 25, y: 200}", 0.3, 0.54771, "60"),
        (40, 0.2, 0.55487, "{family: uniform, low: 0, high: 6}"),
        (12, 0.2, 0.55487, "60"),
    ],
)
def test_a_lack_of_events_does_not_refute_a_margin(n, ratio, margin, follow_up, tmp_path):
    study = f"""
    reps: 1000
    margin: {margin}
    horizon: 3
    alternative: greater
    scenarios:
      - n: {n}
        x: {{family: exponential, rate: 0.05}}
        y: {{hazard_ratio: {ratio}}}
        censoring: {{x: {{type: right, at: {{family: uniform, low: 0, high: 6}}}}, y: {{type: right, at: {follow_up}}}}}
    methods: {WITH_MARGIN}
    """
    summary = run(tmp_path, study).summary
    assert summary.is_null.all()
    assert summary.rejection_rate.max() <= 0.075


@pytest.mark.parametrize(("events", "margin"), [((1, 1), 0.505), ((0, 6), 0.503), ((9, 2), 0.49), ((5, 0), 0.501)])
def test_the_variance_at_a_margin_is_farrington_and_mannings_for_rare_events(events, margin):
    n = np.array([600, 1500])
    x, y = ((np.arange(size) >= count).astype(float) for size, count in zip(n, events, strict=True))
    rates = np.linspace(1e-9, 0.05, 200_001) + np.maximum([[2 * margin - 1], [1 - 2 * margin]], 0)
    likeliest = rates[:, stats.binom.logpmf(np.c_[list(events)], n[:, None], rates).sum(axis=0).argmax()]
    ranks = ranks_of(Sample(x, x), Sample(y, y))
    expected = (likeliest * (1 - likeliest) / n).sum() / 4
    assert ranks.variance_of_counts(margin, 0.5 + ranks.excess)[0] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("method", WITH_MARGIN)
def test_the_interval_excludes_just_the_margins_that_are_rejected(method):
    x, y = np.random.default_rng(7).normal([[0], [0.8]], size=(2, 30))
    results = {margin: compare(x, y, method, margin=margin, rng=1) for margin in np.arange(0.4, 0.95, 0.02)}
    rejected = [result.pvalue <= 0.05 for result in results.values()]
    assert rejected == [not own.interval[0] <= margin <= own.interval[1] for margin, own in results.items()]
    assert (rejected[0], all(rejected), rejected[-1]) == (True, False, True)


@given(kind=st.sampled_from(KINDS), seed=st.integers(0, 999), limits=st.sampled_from([(-np.inf, np.inf), (0.5, 2)]))
def test_the_estimate_without_a_prior_is_a_sum_over_all_pairs_of_bins(kind, seed, limits):
    rng, (floor, horizon) = np.random.default_rng(seed), limits
    x, y = observe(kind, rng.exponential(1, 12), rng), observe(kind, rng.exponential(2, 20), rng)

    def below(first, second):
        total = 0
        for top, mass in zip(first.right, first.mass, strict=True):
            for bottom, end, other in zip(second.left, second.right, second.mass, strict=True):
                apart = top < bottom if bottom == end else top <= bottom
                total += mass * other * (apart and top <= horizon and (bottom > floor or floor == bottom < end))
        return total

    expected = (1 + below(npmle(x), npmle(y)) - below(npmle(y), npmle(x))) / 2
    found = npmle_precedences(TwoArms(x, y)[None], np.array([floor]), np.array([horizon]))
    assert found[0] == pytest.approx(expected, abs=1e-6)


def test_a_priors_pull_towards_a_half_does_not_refute_a_distant_margin(tmp_path):
    study = """
    reps: 2000
    margin: 0.8556
    alternative: greater
    scenarios: [{n: 25, x: {family: normal}, y: {shift: 1.5}}]
    methods: [ef-dpm]
    """
    (null,) = run(tmp_path, study).summary.itertuples()
    assert null.is_null
    assert null.rejection_rate <= 0.075


@pytest.mark.parametrize("method", WITH_MARGIN)
def test_a_margin_up_to_a_horizon_past_follow_up_is_refused(method):
    x = Sample.right_censored(np.arange(1.0, 21), np.arange(20) < 10)
    with pytest.raises(InputError, match="past the end of an arm's follow-up"):
        compare(x, x, method, margin=0.4, horizon=30)


@pytest.mark.parametrize(("kind", "ties"), [("interval", "between visits"), ("left", "up to the floor")])
def test_a_margins_null_names_what_was_tied(kind, ties):
    rng = np.random.default_rng(1)
    x, y = (observe(kind, rng.exponential(1, 40), rng) for _ in "xy")
    assert ties in compare(x, y, "ef-dp", margin=0.4, rng=1).null


@pytest.mark.parametrize("method", WITH_MARGIN)
def test_arms_that_do_not_overlap_at_any_sizes(method):
    options = {} if method == "km-precedence" else {"draws": 400}
    for n_x, n_y in [(3, 6), (5, 6), *((n, n) for n in range(15, 41))]:
        x, y = np.arange(n_x), np.arange(n_y) + 100
        assert compare(x, y, method, rng=1, **options).interval[0] < 1 - 1 / n_x
        if n_x > 5:
            assert compare(x, y, method, margin=0.4, alternative="less", rng=1, **options).pvalue < 0.01
