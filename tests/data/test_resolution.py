import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from efbench import Sample
from efbench.data.arms import TwoArms
from efbench.data.resolution import default_floors, default_horizons, discrete_bins, visit_edges
from efbench.estimands.precedence import precedence_over_bins

COUNTS = st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1, max_size=8)
TIMES = np.random.default_rng(1).exponential(2, 200)


def visited(visits):
    fenced = np.r_[0, visits, np.inf]
    after = np.searchsorted(fenced, TIMES)
    return Sample(fenced[after - 1], fenced[after])


def edges_of(x, y):
    return visit_edges(TwoArms(x, y)[None]).get(0)


@given(COUNTS)
def test_precedence_over_bins_against_counting_pairs(counts):
    x, y = (np.repeat(np.arange(len(counts)), column) for column in np.transpose(counts))
    cdf_x, cdf_y = ((arm[:, None] <= np.arange(len(counts) - 1)).mean(axis=0) for arm in (x, y))
    assert precedence_over_bins(cdf_x, cdf_y) == pytest.approx((np.sign(np.subtract.outer(y, x)).mean() + 1) / 2)


def test_horizons_and_floors():
    times = np.arange(1.0, 101)
    complete, censored = Sample(times, times), Sample.right_censored(times, times % 2 == 0)
    assert default_horizons(TwoArms(complete, complete)) == np.inf
    assert default_horizons(TwoArms(complete, censored)) == 91
    assert default_horizons(TwoArms(censored[:12], censored)) == 10
    limited = Sample(np.where(times <= 30, -np.inf, times), np.maximum(times, 30))
    assert [default_floors(TwoArms(complete, other)) for other in (limited, censored)] == [30, -np.inf]


def test_the_bins_are_those_that_both_arms_resolve():
    exact = Sample(TIMES, TIMES)
    assert edges_of(exact, Sample.right_censored(TIMES, TIMES < 1)) is None
    assert edges_of(visited([1, 2, 3, 4]), visited([2, 4])).tolist() == [0, 2, 4]
    assert edges_of(exact, visited([2, 4])).tolist() == [0, 2, 4]
    assert edges_of(visited([1, 3]), visited([2, 4])).tolist() == [0, 1, 2, 3, 4]


def test_irregular_visits_resolve_finely():
    rng = np.random.default_rng(2)
    x, y = (Sample(TIMES * rng.random(200), TIMES + rng.random(200)) for _ in "xy")
    assert edges_of(x, y).size > 700


def test_repeated_values_become_bins():
    values = np.array([0, 0, 0, 1, 1, 1, 3.0])
    bins, ties = discrete_bins(Sample(values, values))
    assert (bins.lower[[0, 3, 6]].tolist(), bins.upper[[0, 3, 6]].tolist()) == ([-np.inf, 0.5, 2], [0.5, 2, np.inf])
    assert ties == pytest.approx(19 / 49)
    assert discrete_bins(Sample(TIMES, TIMES))[0].exact.all()


def test_a_time_censored_at_a_repeated_value_lies_past_its_bin():
    times = np.array([1, 1, 1, 2, 2, 2, 4, 4, 4, 2, 3.5, 4])
    bins, _ = discrete_bins(Sample.right_censored(times, np.arange(12) < 9))
    assert (bins.lower[9:].tolist(), bins.upper[[3, 6]].tolist()) == ([3, 3, 4], [3, 4])
