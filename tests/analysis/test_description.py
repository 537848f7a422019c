import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import efbench
from efbench.data.sample import Sample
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


def test_the_interval_of_the_npmle_covers_the_median():
    rng, covered, widths = np.random.default_rng(1), [], []
    for _ in range(40):
        times, phase = rng.exponential(1 / np.log(2), 60), rng.random(60)
        last_visit = (np.floor(2 * times - phase) + phase) / 2
        lower, upper = efbench.describe(Sample(np.maximum(last_visit, 0), last_visit + 0.5)).median_interval
        covered, widths = [*covered, lower <= 1 <= upper], [*widths, upper - lower]
    # Under 34 of 40 has a chance of 0.3%. Exact times would give a width of 0.73.
    assert sum(covered) >= 34
    assert np.mean(widths) < 1.2
