"""Posterior draws of a normal mixture, and their functionals."""

from typing import NamedTuple

import numpy as np

from efbench.arrays import Floats, Ints, Singles
from efbench.kernels.allocation import Atoms
from efbench.kernels.jit import kernel
from efbench.kernels.simd import WIDTH, Lanes, lane_numbers, lanes, load, sqrt, store, total, where
from efbench.kernels.special import normal_cdf, normal_cdf_and_density

CDF, SURVIVAL, DENSITY = range(3)


class Draws(NamedTuple):
    """Draw d has the atoms from `starts[d]` to `starts[d + 1]`. The arrays reach a vector past the last atom."""

    starts: Ints
    weight: Singles
    mean: Singles
    sd: Singles


@kernel(inline=True)
def record(mixture: Atoms, draws: Draws, draw: int) -> bool:
    """Store a mixture as draw number `draw`, if there is room."""
    first = draws.starts[draw]
    if first + mixture.size + WIDTH > draws.weight.size:
        return False
    for start in range(0, mixture.size, WIDTH):
        store(draws.weight, first + start, load(mixture.weight, start))
        store(draws.mean, first + start, load(mixture.mean, start))
        store(draws.sd, first + start, load(mixture.sd, start))
    draws.starts[draw + 1] = first + mixture.size
    return True


@kernel(inline=True)
def _atoms(draws: Draws, start: int, stop: int) -> tuple[Lanes, Lanes, Lanes]:
    real = lane_numbers() < stop - start
    weight, mean = where(real, load(draws.weight, start), 0.0), where(real, load(draws.mean, start), 0.0)
    return weight, mean, where(real, load(draws.sd, start), 1.0)


@kernel()
def precedence(x: Draws, y: Draws, out: Floats) -> None:
    """P(X < Y) = Σ_k Σ_l w_k v_l Φ((m_l − m_k) / √(s_k² + s_l²)), summed as its distance from ½."""
    for draw in range(out.size):
        excess = 0.0
        for start in range(y.starts[draw], y.starts[draw + 1], WIDTH):
            weight, mean, sd = _atoms(y, start, y.starts[draw + 1])
            below = lanes(0.0)
            for k in range(np.uint64(x.starts[draw]), np.uint64(x.starts[draw + 1])):
                below += (normal_cdf((mean - x.mean[k]) / sqrt(sd * sd + x.sd[k] * x.sd[k])) - 0.5) * x.weight[k]
            excess += total(below * weight)
        out[draw] = min(max(0.5 + excess, 0.0), 1.0)


@kernel()
def evaluate(draws: Draws, curve: int, points: Singles, out: Singles) -> None:
    """A `curve` of each draw at its own row of `points`, or at the only row. Observations are whole vectors."""
    sign = -1.0 if curve == SURVIVAL else 1.0
    for draw in range(out.shape[0]):
        row, values = points[min(draw, points.shape[0] - 1)], out[draw]
        for start in range(0, row.size, WIDTH):
            store(values, start, lanes(0.0))
        for k in range(draws.starts[draw], draws.starts[draw + 1]):
            weight, mean, inverse = draws.weight[k], draws.mean[k], np.float32(sign / draws.sd[k])
            for start in range(0, row.size, WIDTH):
                below, density = normal_cdf_and_density((load(row, start) - mean) * inverse)
                term = density * inverse if curve == DENSITY else below
                store(values, start, load(values, start) + term * weight)


@kernel()
def quantiles(draws: Draws, probabilities: Floats, out: Floats) -> None:
    """Newton's method within a shrinking bracket, starting from the last probability's answer."""
    for draw in range(out.shape[0]):
        first, stop = draws.starts[draw], draws.starts[draw + 1]
        lowest, highest = np.inf, -np.inf
        for k in range(first, stop):
            lowest = min(lowest, draws.mean[k] - 12 * draws.sd[k])
            highest = max(highest, draws.mean[k] + 12 * draws.sd[k])
        point = float(draws.mean[first])
        for column, probability in enumerate(probabilities):
            if 0 < probability < 1:
                out[draw, column] = point = _invert(draws, first, stop, probability, point, lowest, highest)
            else:
                out[draw, column] = np.inf if probability > 0 else -np.inf


@kernel(inline=True)
def _invert(draws: Draws, first: int, stop: int, probability: float, point: float, low: float, high: float) -> float:
    # Work in the nearer tail, where float32 is accurate.
    sign, tail = (1.0, probability) if probability <= 0.5 else (-1.0, 1 - probability)
    for _ in range(100):
        mass, slope = lanes(0.0), lanes(0.0)
        for start in range(first, stop, WIDTH):
            weight, mean, sd = _atoms(draws, start, stop)
            beyond, density = normal_cdf_and_density((point - mean) / sd * sign)
            mass += beyond * weight
            slope += density * weight / sd
        excess = sign * (total(mass) - tail)
        low, high = (low, point) if excess > 0 else (point, high)
        if abs(excess) < 2e-6 * tail or high - low < 1e-7 * abs(point):
            break
        newton = point - excess / total(slope)
        point = newton if low < newton < high else (low + high) / 2
    return point
