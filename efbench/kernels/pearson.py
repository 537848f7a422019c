"""Tails and quantiles of the Pearson curve that has four given cumulants.

In standard deviations from the mean, with skewness γ and kurtosis β, its density f obeys

    f′ / f = −((10β − 12γ² − 18) x + γ (β + 3)) / (4β − 3γ² + γ (β + 3) x + (2β − 3γ² − 6) x²),

which is integrated outward from 0. That serves the normal, beta, gamma and t shapes alike.
"""

import math
from typing import NamedTuple

import numpy as np

from efbench.arrays import Floats
from efbench.kernels.jit import kernel

_STEP, _STEPS = 1 / 16, 112


class Tails(NamedTuple):
    """For each row."""

    below: Floats
    above: Floats
    """The chances on either side of a point."""
    lower: Floats
    upper: Floats
    """The ends of an equal-tailed interval."""


@kernel(allocates=True)
def fill_tails(skews: Floats, kurtoses: Floats, points: Floats, tail: float, out: Tails) -> None:
    """The `points` and the ends are in standard deviations from the mean."""
    density, below, above = np.empty((3, 2 * _STEPS + 1))
    for row in range(skews.size):
        _fill_density(skews[row], kurtoses[row], density)
        below[0] = above[0] = 0.0
        for j in range(2 * _STEPS):
            below[j + 1] = below[j] + density[j] + density[j + 1]
            above[j + 1] = above[j] + density[2 * _STEPS - j] + density[2 * _STEPS - j - 1]
        whole = below[2 * _STEPS]
        out.below[row], out.above[row] = (
            _mass_up_to(below, points[row]) / whole,
            _mass_up_to(above, -points[row]) / whole,
        )
        out.lower[row], out.upper[row] = _point_with(below, tail * whole), -_point_with(above, tail * whole)


@kernel(inline=True)
def _fill_density(skew: float, kurtosis: float, density: Floats) -> None:
    rate, lean = 10 * kurtosis - 12 * skew**2 - 18, skew * (kurtosis + 3)
    width, bend = 4 * kurtosis - 3 * skew**2, 2 * kurtosis - 3 * skew**2 - 6
    for side in (-1, 1):
        height = density[_STEPS] = 1.0
        for j in range(1, _STEPS + 1):
            x = side * (j - 0.5) * _STEP
            room, fall = width + x * (lean + bend * x), side * _STEP / 2 * (rate * x + lean)
            # Where the room runs out, so does the distribution.
            height *= (room - fall) / (room + fall) if room > abs(fall) else 0.0
            density[np.uint64(_STEPS + side * j)] = height


@kernel(inline=True)
def _mass_up_to(cumulative: Floats, point: float) -> float:
    position = min(max(point / _STEP + _STEPS, 0.0), 2 * _STEPS - 1e-9)
    j = math.floor(position)
    return float(cumulative[j] + (position - j) * (cumulative[j + 1] - cumulative[j]))


@kernel(inline=True)
def _point_with(cumulative: Floats, mass: float) -> float:
    j = 0
    while cumulative[j + 1] < mass:
        j += 1
    return float((j + (mass - cumulative[j]) / (cumulative[j + 1] - cumulative[j]) - _STEPS) * _STEP)
