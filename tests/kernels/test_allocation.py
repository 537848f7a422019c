import numpy as np
import pytest
from scipy import special, stats

import efbench
from efbench.kernels.allocation import Atoms, allocate, row_keys
from efbench.kernels.random import new_stream
from efbench.kernels.sticks import ROOM, TOLERANCE, break_sticks
from efbench.models.chains import observations_of
from tests.reference.monte_carlo import assert_mean

RARE = 1e-4


def allocated(weight, mean, sd, lower, upper, start, n=100_003):
    mixture = np.zeros(1, Atoms.dtype)[0]
    mixture["size"] = len(weight)
    for name, values in (("weight", weight), ("mean", mean), ("sd", sd)):
        mixture[name][: len(weight)] = values
    rows = observations_of(row_keys(np.full(n, lower, float), np.full(n, upper, float)))
    rows.value[:n] = start
    allocate(new_stream(1), rows, mixture)
    return rows.label[:n].astype(int), rows.value[:n].astype(float), mixture


@pytest.mark.parametrize("value", [0.3, 2.9, -60.0], ids=["heavy atoms", "light atoms", "every density underflows"])
def test_labels_follow_the_exact_conditional(value):
    weight = np.array([0.004, 0.6, 0.003, 0.386, 0.001, 0.002, 0.001, 0.001, 0.001, 0.001])
    mean = np.array([3, 0, 2.8, 0.01, -1, 4, 2, 1, 3.2, 0.02])
    sd = np.array([0.2, 1, 0.5, 1, 0.3, 1, 0.7, 0.1, 0.3, 1])
    labels, values, mixture = allocated(weight, mean, sd, value, value, value)
    chances = special.softmax(np.log(weight) + stats.norm.logpdf(value, mean, sd))
    counts = np.bincount(labels, minlength=weight.size)
    for count, chance in zip(counts, chances, strict=True):
        assert stats.binomtest(count, labels.size, chance).pvalue > RARE / weight.size
    np.testing.assert_array_equal(mixture["count"][: weight.size], counts)
    np.testing.assert_allclose(mixture["sum"][: weight.size], counts * (values[0] - np.float32(mean)), rtol=1e-5)
    np.testing.assert_allclose(mixture["squares"][: weight.size], counts * (values[0] - mean) ** 2, rtol=1e-5)


@pytest.mark.parametrize(("lower", "upper"), [(0.3, np.inf), (3.5, np.inf), (-np.inf, -2), (-np.inf, np.inf)])
def test_an_open_ended_row_is_labelled_by_the_chance_of_its_limit(lower, upper):
    weight, mean, sd = np.array([[0.001, 0.6, 0.0015, 0.3975], [4, 0, -3, 0.5], [0.5, 1, 1, 0.8]])
    labels, _, mixture = allocated(weight, mean, sd, lower, upper, np.clip(0, lower, upper))
    chances = weight * (stats.norm.sf(lower, mean, sd) - stats.norm.sf(upper, mean, sd))
    counts = np.bincount(labels, minlength=weight.size)
    for count, chance in zip(counts, chances / chances.sum(), strict=True):
        assert stats.binomtest(count, labels.size, chance).pvalue > RARE / weight.size
    np.testing.assert_array_equal(mixture["count"][: weight.size], counts)


def test_rows_of_every_kind_in_one_arm_are_each_labelled_by_their_own_ends():
    weight, mean, sd = np.array([[0.002, 0.6, 0.0015, 0.3965], [4, 0, -3, 0.5], [0.5, 1, 1, 0.8]])
    ends = np.array([(0.5, np.inf), (3.5, np.inf), (-np.inf, -2), (0.25, 0.25), (3.5, 3.5), (-3, -3)])
    kinds = np.sort(np.arange(120_007) % 6)
    kinds[:30_000] = np.random.default_rng(0).permutation(kinds[:30_000])
    labels, _, mixture = allocated(weight, mean, sd, *ends[kinds].T, np.clip(0, *ends[kinds].T), kinds.size)
    for kind, (lower, upper) in enumerate(ends):
        law = stats.norm(mean, sd)
        chances = weight * (law.pdf(lower) if lower == upper else law.sf(lower) - law.sf(upper))
        for atom, chance in enumerate(chances / chances.sum()):
            own = labels[kinds == kind]
            assert stats.binomtest(np.count_nonzero(own == atom), own.size, chance).pvalue > RARE / 24
    np.testing.assert_array_equal(mixture["count"][: weight.size], np.bincount(labels))


@pytest.mark.parametrize(
    ("lower", "upper"),
    [(-np.inf, np.inf), (-1, np.inf), (-np.inf, -4.9), (0.5, 0.6), (-3, 2), (4.5, 7), (12, np.inf), (-45.1, -45)],
)
def test_imputed_values_against_scipy(lower, upper):
    _, values, _ = allocated([1], [1], [2], 1 + 2 * lower, 1 + 2 * upper, np.clip(1, 1 + 2 * lower, 1 + 2 * upper))
    assert stats.kstest(values, stats.truncnorm(lower, upper, 1, 2).cdf).pvalue > RARE


@pytest.mark.parametrize("alpha", [0.01, 1, 10, 300])
def test_sticks_are_broken_until_the_tolerance_whatever_the_concentration(alpha):
    rng, weight, n, squares = new_stream(1), np.empty(ROOM, np.float32), 1000, []
    for _ in range(2000):
        size = break_sticks(rng, weight, 0, 1.0, float(alpha), n)
        assert weight[size - 1] <= TOLERANCE / n * (1 + 1e-6)
        assert weight[:size].sum(dtype=float) == pytest.approx(1, abs=1e-5)
        squares.append((weight[:size].astype(float) ** 2).sum())
    assert_mean(squares, 1 / (1 + alpha))


def test_a_concentration_past_the_limit_is_refused():
    with pytest.raises(efbench.InputError, match="16,000 atoms"):
        efbench.fit([1, 2, 4], [2, 3, 5], prior={"alpha": (1e7, 1)}, draws=10)
