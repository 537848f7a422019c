"""The posterior cumulants of the precedence, from the steps of two independent chains.

Over bins, the precedence is bilinear in the arms' distribution functions F and G. About a reference near their means,

    precedence = its value there + L_x(F) + L_y(G) + a small interaction,

with linear L. A sampler gives the moments of L in closed form, given a step's partition of the data. Little variance
is left between steps, so a few dozen of them will mostly do.
"""

import math
from typing import NamedTuple

import numpy as np

from efbench.arrays import Floats, Singles
from efbench.kernels.cumulants import Four, cumulants_of, moments_of
from efbench.kernels.jit import kernel
from efbench.kernels.records import aligned
from efbench.kernels.simd import WIDTH, lanes, load, store, total

FINEST_ERROR, COARSEST_ERROR = 0.052, 0.2
"""The Monte Carlo error allowed in the mean's distance from the null, in sds: near the level, and far from it."""
REFERENCE_STEPS, FEWEST_STEPS, MOST_STEPS = 3, 16, 4096
_BATCHES = 8
_USUAL_MEMORY = 2.0
"""The correlation between steps raises an error's variance by so much. A short chain cannot show that it is less."""


class Arm(NamedTuple):
    """The first five hold a value at each edge, from index 1 on and in whole vectors. Their two ends stand for ±∞."""

    reference: Singles
    slopes: Singles
    """L(F) is their product with F less the reference."""
    drawn: Singles
    """The latest draw of F, less the reference."""
    expected: Singles
    covariance: Singles
    """The mean of F less the reference, and the product of that with L, each summed over the steps."""
    sums: Floats
    """Of the first four moments of L."""
    means: Floats
    squares: Floats
    """The first two, by step."""


class Aim(NamedTuple):
    """Steps go where the mean lies about `critical` standard deviations from the `null`."""

    null: float
    critical: float
    anywhere: bool
    """Or else to every data set, since its distance itself will be read."""


def new_arm(edges: int) -> Arm:
    reference, slopes, drawn, expected, covariance = (aligned(edges + 2, at=1) for _ in range(5))
    return Arm(reference, slopes, drawn, expected, covariance, np.empty(4), np.empty(MOST_STEPS), np.empty(MOST_STEPS))


@kernel()
def clear(arm: Arm) -> None:
    """Before the steps that make the reference."""
    for j in range(arm.reference.size):
        arm.reference[j] = arm.slopes[j] = arm.drawn[j] = arm.expected[j] = 0


@kernel()
def take_reference(x: Arm, y: Arm) -> None:
    """From the steps so far, which are then forgotten."""
    for arm in (x, y):
        for j in range(arm.reference.size):
            arm.reference[j], arm.expected[j], arm.covariance[j] = arm.expected[j] / REFERENCE_STEPS, 0, 0
        arm.reference[-1] = 1
        arm.sums[0] = arm.sums[1] = arm.sums[2] = arm.sums[3] = 0
    for j in range(1, x.reference.size - 1):
        x.slopes[j] = (y.reference[j + 1] - y.reference[j - 1]) / 2
        y.slopes[j] = (x.reference[j - 1] - x.reference[j + 1]) / 2


@kernel(inline=True)
def bilinear(f: Singles, g: Singles) -> float:
    """The precedence less ½, for two distribution functions; the interaction, for two departures from them."""
    twice = lanes(0.0)
    for j in range(1, f.size - 1, WIDTH):
        twice += load(f, j) * load(g, j + 1) - load(f, j + 1) * load(g, j)
    return float(total(twice)) / 2


@kernel(inline=True)
def keep_step(arm: Arm, number: int, summed: Four, shape: float) -> None:
    """Dirichlet weights make L = Σ γ_k ξ_k over an independent Σ γ_k, for gamma variates γ.

    `summed` holds the cumulants of the first sum, and `shape` is that of the second.
    """
    moments, rising = moments_of(summed), 1.0
    for order in range(4):
        rising *= shape + order
        arm.sums[order] += moments[order] / rising
    arm.means[number], arm.squares[number] = moments[0] / shape, moments[1] / (shape * (shape + 1))
    drawn = lanes(0.0)
    for j in range(1, arm.drawn.size - 1, WIDTH):
        drawn += load(arm.drawn, j) * load(arm.slopes, j)
    for j in range(1, arm.drawn.size - 1, WIDTH):
        store(arm.covariance, j, load(arm.covariance, j) + load(arm.drawn, j) * total(drawn))


@kernel()
def steps_wanted(x: Arm, y: Arm, steps: int, interactions: float, n: int, least: float, aim: Aim, out: Floats) -> int:
    """As many in all as the `aim` asks for. If `steps` will do, the cumulants go to `out`.

    `interactions` is the sum of the draws' squared ones. The variance that a step adds counts as no less than `least`.
    """
    # Large clusters are slow to forget their start, so a chain that runs on drops its early steps.
    first = _BATCHES * (min((steps - FEWEST_STEPS) // 3, n // 6) // _BATCHES)
    found = _cumulants(x, y, first, steps, interactions / steps)
    needed = first + _steps_needed(x, y, first, steps, n, least, found, aim)
    if needed > steps:
        return _BATCHES * math.ceil(min(needed, 2 * steps) / _BATCHES)
    out[0], out[1], out[2], out[3] = found
    return steps


@kernel(inline=True)
def _of_arm(arm: Arm, steps: int) -> Four:
    return cumulants_of((arm.sums[0] / steps, arm.sums[1] / steps, arm.sums[2] / steps, arm.sums[3] / steps))


@kernel(inline=True)
def _mean_and_variance(arm: Arm, first: int, stop: int) -> tuple[float, float]:
    mean = square = 0.0
    for number in range(first, stop):
        mean, square = mean + arm.means[number], square + arm.squares[number]
    mean /= stop - first
    return mean, square / (stop - first) - mean**2


@kernel()
def _cumulants(x: Arm, y: Arm, first: int, steps: int, interaction: float) -> Four:
    """The interaction adds its own mean and variance, its covariance with the rest, and 6 E[L_x L_y itself] of skew."""
    of_x, of_y = _of_arm(x, steps), _of_arm(y, steps)
    offset = bilinear(x.expected, y.expected) / steps**2
    with_x = bilinear(x.covariance, y.expected) / steps**2 - of_x[0] * offset
    with_y = bilinear(x.expected, y.covariance) / steps**2 - of_y[0] * offset
    (mean_x, variance_x), (mean_y, variance_y) = (
        _mean_and_variance(x, first, steps),
        _mean_and_variance(y, first, steps),
    )
    mean = 0.5 + bilinear(x.reference, y.reference) + mean_x + mean_y + offset
    variance = variance_x + variance_y + interaction - offset**2 + 2 * (with_x + with_y)
    skew = bilinear(x.covariance, y.covariance) / steps**2 - of_x[0] * (with_y + of_y[0] * offset) - of_y[0] * with_x
    return mean, variance, of_x[2] + of_y[2] + 6 * skew, of_x[3] + of_y[3]


@kernel()
def _steps_needed(x: Arm, y: Arm, first: int, stop: int, n: int, least: float, found: Four, aim: Aim) -> float:
    sd = math.sqrt(max(found[1], 1e-30))
    distance = (found[0] - aim.null) / sd
    # An error matters less, the further the distance lies from the critical one.
    off = max(abs(abs(distance) - aim.critical) - 0.25, 0.0)
    tolerance = min(FINEST_ERROR + off / 4, COARSEST_ERROR)
    reach = math.copysign(min(abs(distance), aim.critical), distance)
    if aim.anywhere:
        tolerance, reach = FINEST_ERROR * 0.7, math.copysign(min(abs(distance), 2 * aim.critical), distance)
    (apart_x, batched_x), (apart_y, batched_y) = _noise(x, first, stop, sd, reach), _noise(y, first, stop, sd, reach)
    apart = apart_x + apart_y
    # Large clusters change slowly, and add an error that only a longer chain shows.
    unseen = min(apart * min(n / 40, 10), 0.5)
    return max(_USUAL_MEMORY * apart, batched_x + batched_y, unseen, least) / tolerance**2


@kernel(inline=True)
def _noise(arm: Arm, first: int, stop: int, sd: float, reach: float) -> tuple[float, float]:
    """The variance that an arm's step gives to (mean − `reach` × sd) / sd: if independent, and by batch means."""
    steps = stop - first
    size, mean = steps // _BATCHES, _mean_and_variance(arm, first, stop)[0]
    summed = of_steps = of_batches = 0.0
    for begin in range(first, stop, size):
        batch = 0.0
        for number in range(begin, begin + size):
            influence = arm.means[number] - reach * (arm.squares[number] - 2 * mean * arm.means[number]) / (2 * sd)
            batch, of_steps = batch + influence, of_steps + influence**2
        summed, of_batches = summed + batch, of_batches + batch**2 / size
    centre = summed**2 / steps
    return (of_steps - centre) / ((steps - 1) * sd**2), (of_batches - centre) / ((_BATCHES - 1) * sd**2)
