import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import efbench
from efbench.analysis.description import described
from efbench.data.sample import Censoring, Sample
from tests.cli.test_files_as_held import FILES

INF, Z = np.inf, 1.959963985


def test_against_r_survfit():
    arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    # summary(survfit(Surv(t1, d1) ~ group), rmean = 1000)$table, and with conf.int = 0.8
    for arm, median, interval, narrow, mean, error in [
        (arms.x, 265, (162, 547), (168, 469), 436.7333333, 56.10967567),
        (arms.y, 466, (276, INF), (371, 781), 569.1574561, 60.64305278),
    ]:
        found = efbench.describe(arm, restricted_to=1000)
        assert (found.median, found.median_interval) == (median, interval)
        assert found.restricted_mean_interval == pytest.approx((mean - Z * error, mean + Z * error))
        assert efbench.describe(arm, level=0.8).median_interval == narrow
    assert efbench.describe(arms.y, restricted_to=5000).restricted_mean is None


def test_against_r_on_the_axis_turned_round():
    arms = efbench.read_arms(FILES / "nondetect-flag.csv", group="site", value="lead", nondetect="LeadCen")
    # summary(survfit(Surv(10 - lead, detected) ~ site), rmean = 9)$table
    x, y = (efbench.describe(arm, restricted_to=1) for arm in (arms.x, arms.y))
    assert (x.median, *x.median_interval, x.restricted_mean) == pytest.approx((10 - 7.7, -INF, 10 - 6.6, 10 - 7.43))
    assert (y.median, *y.median_interval, y.restricted_mean) == pytest.approx((-INF, -INF, 10 - 8.6, 10 - 8.768))


@given(st.lists(st.integers(-20, 20), min_size=1, max_size=30), st.integers(-20, 20))
def test_complete_data_have_their_plain_median_and_mean(values, horizon):
    found = efbench.describe(values, restricted_to=horizon)
    assert (found.median, found.restricted_mean) == pytest.approx(
        (np.median(values), np.minimum(values, horizon).mean())
    )


def staggered_visits(times, rng):
    phase = rng.random(times.size)
    last = (np.floor(2 * times - phase) + phase) / 2
    return Sample(np.maximum(last, 0), last + 0.5)


def shared_visits(times, rng):
    last = np.floor(times / 0.35) * 0.35
    return Sample(np.minimum(last, 2.1), np.where(times > 2.1, INF, last + 0.35))


def one_inspection(times, rng):
    at = rng.uniform(0, 3, times.size)
    return Sample(np.where(times <= at, -INF, at), np.where(times <= at, at, INF))


def two_limits(times, rng):
    return Sample(
        np.where(times < 0.3, -INF, np.minimum(times, 2.5)), np.where(times > 2.5, INF, np.maximum(times, 0.3))
    )


def npmle_intervals(observe, n, count, level=0.95):
    """Whether they cover a median of 1 as often as 95% intervals must, to four errors; and their median width."""
    rng = np.random.default_rng(1)
    samples = (observe(rng.exponential(1 / np.log(2), n), rng) for _ in range(count))
    lower, upper = np.array([described(sample, Censoring.ANY, None, level).median_interval for sample in samples]).T
    coverage = np.mean((lower <= 1) & (upper >= 1))
    return coverage > 0.95 - 4 * np.sqrt(0.05 * 0.95 / count), np.median(upper - lower)


def test_the_interval_of_the_npmle_covers_the_median_and_a_narrower_one_is_caught():
    covers, width = npmle_intervals(staggered_visits, 20, 500)
    assert covers
    assert width < 1.5 * 2 * Z / np.log(2) / np.sqrt(20)  # half as wide again as exact times would make it
    assert not npmle_intervals(staggered_visits, 20, 500, level=0.7)[0]


@pytest.mark.validation
@pytest.mark.parametrize("n", [8, 13, 25, 80])
@pytest.mark.parametrize("observe", [staggered_visits, shared_visits, one_inspection, two_limits])
def test_the_interval_of_the_npmle_covers_the_median(observe, n):
    # A true coverage of 0.92 fails 19 times in 20.
    assert npmle_intervals(observe, n, 2000)[0]


@pytest.mark.parametrize("n", [7, 8, 13, 20])
def test_exact_values_get_the_sign_tests_interval_from_the_bootstrap(n):
    values = np.arange(n, dtype=float)
    expected = stats.quantile_test(values).confidence_interval()
    assert described(Sample(values, values), Censoring.ANY, None, 0.95).median_interval == tuple(expected)


def test_too_few_observations_have_no_bootstrap_interval():
    # Even the whole range of five misses the median one time in 16.
    lower = np.arange(6.0)
    assert efbench.describe(Sample(lower[:5], lower[:5] + 0.5)).median_interval is None
    assert efbench.describe(Sample(lower, lower + 0.5)).median_interval is not None


@pytest.mark.parametrize("limit", [10, 1e17, np.inf])
def test_a_mean_restricted_far_past_the_last_event_is_the_mean(limit):
    assert efbench.describe([1, 2, 3], restricted_to=limit).restricted_mean == pytest.approx(2)
