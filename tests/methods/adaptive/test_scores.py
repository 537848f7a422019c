"""The scores of `adaptive-dpm`, against known densities and known rank tests."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import efbench
from efbench import Sample
from efbench.data.arms import TwoArms
from efbench.methods.adaptive import scores
from efbench.methods.adaptive.shapes import Shape, Warp
from efbench.methods.adaptive.subjects import Subjects
from efbench.models.laws import NormalMixtures
from efbench.models.scale import Scale
from tests.methods.arms import cosmesis, intervals, mixed_rows

SEED = np.ones(1, np.uint64)


def subjects_of(x, y, strata=None):
    x, y = (arm if isinstance(arm, Sample) else Sample(arm, arm) for arm in (x, y))
    return Subjects.of(TwoArms(x, y, strata)[None])


def test_a_known_density_gives_its_log_likelihood_ratios():
    x, y = intervals((-np.inf, -2), (-1, -1), (0.2, 0.2001)), intervals((0.5, 1.5), (2, 2), (3, np.inf))
    bins, one = subjects_of(x, y).bins(), np.ones((1, 1))
    straight = Warp(0 * one, one, 1e6 * one, -np.inf * one, np.inf * one, 0 * one, 1e-6 * one)
    weights, normals = np.array([0.3, 0.7]), stats.norm([-1, 1.5], [0.8, 1.2])
    shape = Shape(straight, NormalMixtures.of(weights[None], normals.mean()[None], normals.std()[None], Scale("none")))

    def chance(lower, upper):
        return weights @ (normals.pdf(lower) if lower == upper else normals.cdf(upper) - normals.cdf(lower))

    heights = [chance(point, point) for point in (-2, -1, 0.2, 1, 2, 3)]
    half = 2 / np.sqrt(12 * 10) / np.mean(heights * np.array([0.5, 1, 1, 1, 1, 0.5])) / 2
    ends = zip(np.append(x.lower, y.lower), np.append(x.upper, y.upper), strict=True)
    ratios = np.array(
        [chance(lower - half, upper - half) / chance(lower + half, upper + half) for lower, upper in ends]
    )
    found = shape.shift_scores(bins, strength=2, information=10, bound=3)
    assert found[0] == pytest.approx(3 * np.tanh(np.log(ratios) / 3), abs=2e-4)


@pytest.mark.parametrize("edged", [False, True])
@pytest.mark.parametrize("open_above", [False, True])
def test_a_fitted_density_integrates_to_one(edged, open_above):
    values = np.random.default_rng(1).lognormal(0, 1, (1, 80))
    shape = Shape.fit(Sample.right_censored(values, values < (4 if open_above else np.inf)), SEED, edged, draws=32)
    grid = values.min() + 0.001 * np.sinh(np.linspace(-25, 25, 40_001))
    assert integrate.trapezoid(shape.density(grid[None])[0], grid) / shape.warp.unit[0, 0] == pytest.approx(1, abs=0.01)


def test_learned_scores_come_close_to_the_efficient_ones():
    rng = np.random.default_rng(1)
    x, y = rng.normal(rng.choice([-2, 2], (2, 400)))
    learned = efbench.learn_scores(x, y, rng=1)["shift"]
    efficient = learned.values - 2 * np.tanh(2 * learned.values)
    assert np.corrcoef(efficient, learned.scores["body"])[0, 1] > 0.95
    assert np.corrcoef(efficient, learned.scores["wilcoxon"])[0, 1] < 0.7


def test_the_fixed_scores_are_those_of_known_tests():
    x, y = cosmesis()
    x = x[: y.n]  # With equal arms, Welch's variance is the permutation variance.
    subjects = subjects_of(x, y)
    for own, name in {
        scores.wilcoxon_scores: "wilcoxon-interval",
        scores.logrank_scores: "logrank-finkelstein",
    }.items():
        deviate = subjects.deviate_parts(own(subjects.bins())).sum()
        assert deviate == pytest.approx(efbench.compare(x, y, name).statistic)
    values = np.random.default_rng(1).normal(size=20)
    edges = stats.norm.ppf(np.linspace(0, 1, 21))
    klotz = [stats.truncnorm.moment(2, edges[rank], edges[rank + 1]) - 1 for rank in values.argsort().argsort()]
    assert scores.spread_scores(subjects_of(values[:8], values[8:]).bins())[0] == pytest.approx(klotz)


def test_ranks_are_taken_within_each_stratum():
    rng = np.random.default_rng(1)
    strata = np.r_[0, 1, 2, 3, rng.integers(4, size=22), 0, 1, 2, 3]
    values = rng.normal(10 * strata)
    subjects = subjects_of(values[:15], values[15:], strata)
    shares = np.empty(30)
    for members in (strata == label for label in range(4)):
        shares[members] = (stats.rankdata(values[members]) - 0.5) / members.sum()
    assert scores.wilcoxon_scores(subjects.bins())[0] == pytest.approx(2 * shares[subjects.numbers] - 1)


@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), n=st.integers(4, 60), exact=st.sampled_from([0, 0.5, 1]), jitter=st.booleans())
def test_the_scores_never_see_the_labels(seed, n, exact, jitter):
    rng = np.random.default_rng(seed)
    pooled, noise = mixed_rows(rng, n, exact), 9 + jitter * rng.random(n)
    pooled, order = Sample(pooled.lower + noise, pooled.upper + noise), rng.permutation(n)
    plain, relabelled = (
        scores.all_scores(subjects_of(own[: n // 2], own[n // 2 :]), np.array([True]), SEED)[0]
        for own in (pooled, pooled[order])
    )
    assert relabelled == pytest.approx(plain[:, order], abs=1e-6)
