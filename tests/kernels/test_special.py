import numba
import numpy as np
import pytest
from scipy import special, stats

from efbench.kernels import special as vector
from efbench.kernels.random import (
    exponential,
    gamma,
    new_stream,
    normal,
    normal_tail,
    normals,
    relaxed_gammas,
    shapes_to_gammas,
    uniforms,
)
from efbench.kernels.simd import WIDTH, lanes, load, store
from tests.reference.monte_carlo import assert_mean

RARE = 1e-4


@numba.njit
def _apply_all(values, out):
    for i in range(0, values.shape[1], WIDTH):
        store(out[0], i, vector.exp2(load(values[0], i)))
        store(out[1], i, vector.log2(load(values[1], i)))
        store(out[2], i, vector.normal_cdf(load(values[2], i)))
        store(out[3], i, vector.normal_cdf(load(values[3], i)))
        store(out[4], i, vector.normal_quantile(load(values[4], i)))


def test_float32_functions_keep_their_stated_relative_errors():
    size = 80_000
    tails = np.r_[np.geomspace(1e-15, 0.499, size // 2), 1 - np.geomspace(2.0**-24, 0.499, size // 2)]
    grids = np.linspace(-100, 126, size), np.geomspace(1e-30, 1e30, size), np.linspace(-2, 9, size)
    values = np.array([*grids, np.linspace(-11.4, -2, size), tails], np.float32)
    out = np.empty_like(values)
    _apply_all(values, out)
    exact = [np.exp2, np.log2, special.ndtr, special.ndtr, special.ndtri]
    for function, given, found, bound in zip(exact, values, out, [3e-7, 4e-7, 1e-6, 2e-5, 1e-5], strict=True):
        np.testing.assert_allclose(found, function(given.astype(float)), rtol=bound)


@numba.njit
def _draw_both(rng, out):
    for i in range(0, out.shape[1], WIDTH):
        store(out[0], i, uniforms(rng))
        store(out[1], i, normals(rng))


def test_uniforms_and_normals_have_their_laws_and_independent_lanes_and_streams():
    first, second = np.empty((2, 2, 400_000), np.float32)
    _draw_both(new_stream(1, 0), first)
    _draw_both(new_stream(1, 1), second)
    assert stats.kstest(first[0], "uniform").pvalue > RARE
    assert stats.kstest(first[1], "norm").pvalue > RARE
    columns = np.hstack([first[0].reshape(-1, 2 * WIDTH), second[0].reshape(-1, 2 * WIDTH)])
    correlations = np.corrcoef(columns.T)[np.triu_indices(4 * WIDTH, 1)]
    assert np.abs(correlations).max() * len(columns) ** 0.5 < stats.norm.isf(RARE / 2 / correlations.size)


@pytest.mark.parametrize("shape", [0.2, 0.99, 1, 2.5, 40, 1e6])
def test_gammas_against_scipy(shape):
    values = np.full(200_000, shape, np.float32)
    shapes_to_gammas(new_stream(2), values, values.size)
    assert stats.kstest(values.astype(float), stats.gamma(shape).cdf).pvalue > RARE


@numba.njit
def _draw_singly(rng, shape, out):
    for i in range(out.shape[1]):
        out[0, i], out[1, i], out[2, i] = gamma(rng, shape), normal(rng), exponential(rng)


@pytest.mark.parametrize("shape", [0.2, 0.99, 1, 2.5, 40, 1e6])
def test_single_variates_against_scipy(shape):
    drawn = np.empty((3, 200_000))
    _draw_singly(new_stream(2), float(shape), drawn)
    for values, law in zip(drawn, [stats.gamma(shape), stats.norm, stats.expon], strict=True):
        assert stats.kstest(values, law.cdf).pvalue > RARE


@numba.njit
def _relax(rng, shape, correlation, values, times):
    for start in range(0, values.size, WIDTH):
        for _ in range(times):
            store(values, start, relaxed_gammas(rng, WIDTH, lanes(shape), load(values, start), lanes(correlation)))


@pytest.mark.parametrize("shape", [0.2, 1, 2.5, 40, 1e6])
def test_relaxed_gammas_keep_their_law_and_swing_to_its_other_side(shape):
    last = np.random.default_rng(0).gamma(shape, size=320_000).astype(np.float32)
    _relax(new_stream(2), float(shape), -0.8, values := last.copy(), 1)
    assert stats.kstest(values.astype(float), stats.gamma(shape).cdf).pvalue > RARE
    assert shape < 1 or stats.spearmanr(last, values).statistic < -0.5


@pytest.mark.parametrize("start", [0, 1e-30, 1e30, np.inf])
def test_relaxed_gammas_come_back_from_anywhere(start):
    _relax(new_stream(2), 3.0, -0.8, values := np.full(16_000, start, np.float32), 200)
    assert stats.kstest(values.astype(float), stats.gamma(3).cdf).pvalue > RARE


@pytest.mark.parametrize(("lower", "mean"), [(12, 12.082214), (45, 45.022200)])
def test_far_tails(lower, mean):
    rng = new_stream(3)
    assert_mean([normal_tail(rng, float(lower), np.inf) for _ in range(20_000)], mean)
