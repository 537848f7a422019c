import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from efbench import Sample
from efbench.data.arms import TwoArms
from efbench.models.npmle import npmle
from tests.methods.arms import cosmesis, intervals, mixed_rows, tied_times

INF = np.inf


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(0, 2), (0, 2), (2, 5)], [(0, 2, 2 / 3), (2, 5, 1 / 3)]),
        ([(1, 1), (4, 4), (4, 4), (0, 4), (0, 4)], [(1, 1, 1 / 3), (4, 4, 2 / 3)]),
        ([(1, 8), (2, 9), (3, INF)], [(3, 8, 1)]),
        ([(0, 3), (2, INF), (0, INF), (1, 4)], [(2, 3, 1)]),
        ([(0, 0.1 + 0.2), (0.3, 1)], [(0, 0.3, 0.5), (0.3, 1, 0.5)]),
        ([(-INF, 1), (1, 1), (1, INF)], [(1, 1, 2 / 3), (1, INF, 1 / 3)]),
        ([(-INF, INF)], [(-INF, INF, 1)]),
    ],
)
def test_solved_on_paper(rows, expected):
    fit = npmle(intervals(*rows))
    np.testing.assert_allclose(np.c_[fit.left, fit.right, fit.mass], expected)


def test_against_r():
    # interval::icfit(left, right, control = icfitControl(epsilon = 1e-10))
    fit = npmle(TwoArms(*cosmesis()).pooled)
    assert fit.log_likelihood == pytest.approx(-138.0352217605008, abs=1e-9)
    assert fit.left.tolist() == [4, 6, 7, 11, 16, 18, 19, 24, 30, 34, 38, 48]
    assert fit.right.tolist() == [5, 7, 8, 12, 17, 19, 20, 25, 31, 34, 39, 48]
    assert fit.mass[[0, 5, 11]] == pytest.approx([0.04446034971778, 0.06131098868275, 0.30018481358371], abs=1e-8)


def test_right_and_left_censoring_give_kaplan_meier():
    sample = tied_times(np.random.default_rng(1), 200)
    curve = stats.ecdf(stats.CensoredData.right_censored(sample.lower, ~sample.exact)).cdf
    fit = npmle(sample)
    assert fit.mass.cumsum()[:-1] == pytest.approx(curve.evaluate(fit.right[:-1]))
    # The mirror image of (t, inf) leaves t out.
    mirrored = npmle(Sample(-sample.upper, -sample.lower - 0.5 * ~sample.exact))
    assert mirrored.mass[::-1] == pytest.approx(fit.mass)


def test_current_status_data_give_the_isotonic_regression():
    rng = np.random.default_rng(2)
    visit = np.sort(rng.uniform(0, 2, 500))
    happened = rng.exponential(size=500) < visit
    fit = npmle(Sample(np.where(happened, -INF, visit), np.where(happened, visit, INF)))
    assert (fit.right <= visit[:, None]) @ fit.mass == pytest.approx(optimize.isotonic_regression(happened).x, abs=1e-8)


@given(st.integers(0, 2**32), st.integers(1, 400), st.sampled_from([0, 0.05, 0.5, 1]))
def test_no_point_deserves_more_mass(seed, n, exact):
    sample = mixed_rows(np.random.default_rng(seed), n, exact)
    lower, upper = sample.lower[:, None], sample.upper[:, None]

    def covers(points):
        return ((lower < points) & (points <= upper)) | ((lower == upper) & (upper == points))

    fit = npmle(sample)
    chances = covers(fit.right) @ fit.mass
    assert fit.log_likelihood == pytest.approx(np.log(chances).sum(), abs=1e-5)
    assert ((1 / chances) @ covers(np.arange(-10, 200, 0.5))).max() <= n * (1 + 1e-7)


def test_many_distinct_exact_values_among_intervals():
    rng = np.random.default_rng(3)
    time, width = rng.random(20_000), rng.random((2, 20_000)) * (rng.random(20_000) < 0.7) / 4
    fit = npmle(Sample(time - width[0], time + width[1]))
    assert np.isin(time[width[0] == 0], fit.left).all()
    assert fit.mass @ (fit.right <= 0.5) == pytest.approx(0.5, abs=4 * 0.5 / np.sqrt(6000))
