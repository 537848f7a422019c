"""The posterior cumulants of the precedence between two Dirichlet process mixtures, for a batch of data sets.

Over bins, the precedence is bilinear in the arms' distribution functions F and G. About a reference near their means,

    precedence = its value there + L_x(F) + L_y(G) + a small interaction,

with linear L. Given a sweep's clusters, their sds and the fresh atoms, the weights are Dirichlet and the means normal,
so the moments of L have a closed form. Little variance is left between sweeps, and a few dozen of them will mostly do.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from efbench.arrays import Floats, Seeds, Singles
from efbench.kernels.allocation import Keys, Observations, filled
from efbench.kernels.cumulants import Four, cumulants_of, moments_of
from efbench.kernels.dpm import DpmPrior, DpmState, start, sweep
from efbench.kernels.jit import kernel
from efbench.kernels.random import Stream, seed_stream
from efbench.kernels.records import Record
from efbench.kernels.simd import WIDTH, lanes, load, maximum, minimum, store, total
from efbench.kernels.special import normal_cdf, normal_cdf_and_density

EDGES = 2 * WIDTH
FINEST_ERROR, COARSEST_ERROR = 0.055, 0.2
"""The Monte Carlo error allowed in the mean's distance from the null, in sds: near the level, and far from it."""
_SWEEPS_PER_STEP = 2
_FIRST_SWEEPS, _REFERENCE_STEPS = 6, 3
_FEWEST_STEPS, _MOST_STEPS = 16, 2048
_BATCHES = 8
_USUAL_MEMORY = 2.0
"""The correlation between steps raises an error's variance by so much. A short chain cannot show that it is less."""
Curve = Annotated[Singles, "f4", EDGES + 2]
"""A value at each edge, from index 1 on. The two ends stand for ±∞."""


class Arm(Record):
    rng: Stream
    state: DpmState
    reference: Curve
    slopes: Curve
    """L(F) is their product with F less the reference."""
    fresh: Curve
    drawn: Curve
    """The latest draw of F, to first order in the means, less the reference."""
    expected: Curve
    covariance: Curve
    """The mean of F less the reference, and the product of that with L, each summed over the steps."""
    sums: Annotated[Floats, "f8", 4]
    """Of the first four moments of L."""
    means: Annotated[Floats, "f8", _MOST_STEPS]
    squares: Annotated[Floats, "f8", _MOST_STEPS]
    """The first two, by step."""


class Batch(NamedTuple):
    """A row for each data set, on its own standardised scale."""

    keys: tuple[Keys, Keys]
    edges: Singles
    centres: Floats
    rates: Floats
    """The two numbers of the prior that have units."""
    seeds: Seeds


class Aim(NamedTuple):
    """Sweeps go where the mean lies about `critical` standard deviations from the `null`."""

    null: float
    critical: float


@kernel()
def fill_cumulants(
    batch: Batch, prior: DpmPrior, aim: Aim, room: tuple[Observations, Observations], x: Arm, y: Arm, out: Floats
) -> None:
    """A row of `out` stays as it is if the most steps do not settle it."""
    for row in range(batch.seeds.size):
        own = DpmPrior(batch.centres[row], prior.shape, prior.alpha, prior.kappa, (prior.scale[0], batch.rates[row]))
        rows_x, rows_y = filled(room[0], batch.keys[0][row]), filled(room[1], batch.keys[1][row])
        edges = batch.edges[row]
        _warm_up(x, batch.seeds[row], 0, rows_x, own, edges)
        _warm_up(y, batch.seeds[row], 1, rows_y, own, edges)
        _set_slopes(x, y.reference, 0.5)
        _set_slopes(y, x.reference, -0.5)
        done, wanted, interactions = 0, _FEWEST_STEPS, 0.0
        while done < wanted <= _MOST_STEPS:
            for number in range(done, wanted):
                _add_step(x, rows_x, own, edges, number)
                _add_step(y, rows_y, own, edges, number)
                interactions += _bilinear(x.drawn, y.drawn) ** 2
            found = _cumulants(x, y, wanted, interactions / wanted)
            done, wanted = wanted, _steps_wanted(x, y, wanted, rows_x.n + rows_y.n, found, aim)
        if wanted <= done:
            out[row, 0], out[row, 1], out[row, 2], out[row, 3] = found


@kernel()
def _warm_up(arm: Arm, seed: np.uint64, stream: int, rows: Observations, prior: DpmPrior, edges: Singles) -> None:
    """Its last steps make the reference."""
    seed_stream(arm.rng, seed, stream)
    start(arm.rng, rows, prior, arm.state)
    for _ in range(_FIRST_SWEEPS):
        sweep(arm.rng, rows, prior, arm.state)
    for j in range(EDGES + 2):
        arm.reference[j] = arm.slopes[j] = arm.drawn[j] = arm.expected[j] = 0
    for number in range(_REFERENCE_STEPS):
        _add_step(arm, rows, prior, edges, number)
    for j in range(EDGES + 2):
        arm.reference[j], arm.expected[j], arm.covariance[j] = arm.expected[j] / _REFERENCE_STEPS, 0, 0
    arm.reference[EDGES + 1] = 1
    arm.sums[0] = arm.sums[1] = arm.sums[2] = arm.sums[3] = 0


@kernel(inline=True)
def _add_cdf(curve: Singles, edges: Singles, mean: float, sd: float, weight: float) -> None:
    for j in range(0, EDGES, WIDTH):
        store(curve, j + 1, load(curve, j + 1) + normal_cdf((load(edges, j) - mean) * (1 / sd)) * weight)


@kernel(inline=True)
def _set_slopes(arm: Arm, other: Singles, factor: float) -> None:
    for j in range(1, EDGES + 1):
        arm.slopes[j] = factor * (other[j + 1] - other[j - 1])


@kernel(inline=True)
def _bilinear(f: Singles, g: Singles) -> float:
    """The precedence less ½, for two distribution functions; the interaction, for two departures from them."""
    twice = lanes(0.0)
    for j in range(0, EDGES, WIDTH):
        twice += load(f, j + 1) * load(g, j + 2) - load(f, j + 2) * load(g, j + 1)
    return float(total(twice)) / 2


@kernel()
def _add_step(arm: Arm, rows: Observations, prior: DpmPrior, edges: Singles, number: int) -> None:
    """L = Σ w_k ξ_k is Σ γ_k ξ_k over an independent Σ γ_k, for gamma variates γ, and the terms' cumulants add."""
    for _ in range(_SWEEPS_PER_STEP):
        sweep(arm.rng, rows, prior, arm.state)
    alpha, clusters = arm.state.alpha, arm.state.clusters
    summed = _weighted(alpha, (_add_fresh_atoms(arm, edges, alpha / (rows.n + alpha)), 0.0, 0.0, 0.0))
    for k in range(clusters.size):
        term = _weighted(clusters.count[k], _add_cluster(arm, edges, k, clusters.count[k] / (rows.n + alpha)))
        summed = summed[0] + term[0], summed[1] + term[1], summed[2] + term[2], summed[3] + term[3]
    moments, rising = moments_of(summed), 1.0
    for order in range(4):
        rising *= rows.n + alpha + order
        arm.sums[order] += moments[order] / rising
    arm.means[number] = moments[0] / (rows.n + alpha)
    arm.squares[number] = moments[1] / ((rows.n + alpha) * (rows.n + alpha + 1))
    drawn = lanes(0.0)
    for j in range(1, EDGES, WIDTH):
        drawn += load(arm.drawn, j) * load(arm.slopes, j)
    for j in range(1, EDGES, WIDTH):
        store(arm.covariance, j, load(arm.covariance, j) + load(arm.drawn, j) * total(drawn))


@kernel(inline=True)
def _weighted(shape: float, cumulants: Four) -> Four:
    """The cumulants of a gamma variate times an independent one that has these."""
    first, second, third, fourth = moments_of(cumulants)
    two = shape * (shape + 1)
    three = two * (shape + 2)
    return cumulants_of((shape * first, two * second, three * third, three * (shape + 3) * fourth))


@kernel(inline=True)
def _add_fresh_atoms(arm: Arm, edges: Singles, share: float) -> float:
    """Begin the draw with them, and return their L."""
    mixture, rest, value = arm.state.mixture, 0.0, lanes(0.0)
    for k in range(arm.state.clusters.size, mixture.size):
        rest += mixture.weight[k]
    for j in range(1, EDGES, WIDTH):
        store(arm.fresh, j, 0.0 - load(arm.reference, j))
    for k in range(arm.state.clusters.size, mixture.size):
        _add_cdf(arm.fresh, edges, mixture.mean[k], mixture.sd[k], mixture.weight[k] / rest)
    for j in range(1, EDGES, WIDTH):
        value += load(arm.fresh, j) * load(arm.slopes, j)
        store(arm.drawn, j, load(arm.fresh, j) * rest)
        store(arm.expected, j, load(arm.expected, j) + load(arm.fresh, j) * share)
    return float(total(value))


@kernel(inline=True)
def _add_cluster(arm: Arm, edges: Singles, k: int, share: float) -> Four:
    """Add it to the draw, and return the cumulants of its ξ, from Hermite's expansion in its mean's normal variate Z:

    Φ((edge − mean) / sd) = Φ(z) − r φ(z) Z − r² z φ(z) (Z² − 1) / 2 − …,

    where z = (edge − centre) / width, r = spread / width and width² = sd² + spread².
    """
    mixture, clusters = arm.state.mixture, arm.state.clusters
    inverse = 1 / math.sqrt(float(mixture.sd[k]) ** 2 + clusters.spread[k] ** 2)
    r, moved = clusters.spread[k] * inverse, (mixture.mean[k] - clusters.centre[k]) * inverse
    level, slope, bend = lanes(0.0), lanes(0.0), lanes(0.0)
    for j in range(0, EDGES, WIDTH):
        z = minimum(maximum((load(edges, j) - clusters.centre[k]) * inverse, -12.0), 12.0)
        below, density = normal_cdf_and_density(z)
        below, slopes = below - load(arm.reference, j + 1), load(arm.slopes, j + 1)
        level, slope, bend = level + below * slopes, slope + density * slopes, bend + density * slopes * z
        store(arm.drawn, j + 1, load(arm.drawn, j + 1) + (below - density * moved) * mixture.weight[k])
        store(arm.expected, j + 1, load(arm.expected, j + 1) + below * share)
    a, b = -r * total(slope), -r * r / 2 * total(bend)
    return float(total(level)), a * a + 2 * b * b, b * (6 * a * a + 8 * b * b), 48 * b * b * (a * a + b * b)


@kernel(inline=True)
def _of_arm(arm: Arm, steps: int) -> Four:
    return cumulants_of((arm.sums[0] / steps, arm.sums[1] / steps, arm.sums[2] / steps, arm.sums[3] / steps))


@kernel()
def _cumulants(x: Arm, y: Arm, steps: int, interaction: float) -> Four:
    """The interaction adds its own mean and variance, its covariance with the rest, and 6 E[L_x L_y itself] of skew."""
    of_x, of_y = _of_arm(x, steps), _of_arm(y, steps)
    offset = _bilinear(x.expected, y.expected) / steps**2
    with_x = _bilinear(x.covariance, y.expected) / steps**2 - of_x[0] * offset
    with_y = _bilinear(x.expected, y.covariance) / steps**2 - of_y[0] * offset
    mean = 0.5 + _bilinear(x.reference, y.reference) + of_x[0] + of_y[0] + offset
    variance = of_x[1] + of_y[1] + interaction - offset**2 + 2 * (with_x + with_y)
    skew = _bilinear(x.covariance, y.covariance) / steps**2 - of_x[0] * (with_y + of_y[0] * offset) - of_y[0] * with_x
    return mean, variance, of_x[2] + of_y[2] + 6 * skew, of_x[3] + of_y[3]


@kernel()
def _steps_wanted(x: Arm, y: Arm, steps: int, n: int, found: Four, aim: Aim) -> int:
    """As many in all as the error of the distance from the null asks for; no more than `steps` if those will do."""
    sd = math.sqrt(max(found[1], 1e-30))
    distance = (found[0] - aim.null) / sd
    # An error matters less, the further the distance lies from the critical one.
    off = max(abs(abs(distance) - aim.critical) - 0.25, 0.0)
    tolerance = min(FINEST_ERROR + off / 4, COARSEST_ERROR)
    reach = math.copysign(min(abs(distance), aim.critical), distance)
    (apart_x, batched_x), (apart_y, batched_y) = _noise(x, steps, sd, reach), _noise(y, steps, sd, reach)
    apart = apart_x + apart_y
    # Large clusters change slowly, and add an error that only a longer chain shows.
    unseen = min(apart * min(n / 40, 10), 0.5)
    needed = max(_USUAL_MEMORY * apart, batched_x + batched_y, unseen) / tolerance**2
    return steps if needed <= steps else _BATCHES * math.ceil(min(needed, 2 * steps) / _BATCHES)


@kernel(inline=True)
def _noise(arm: Arm, steps: int, sd: float, reach: float) -> tuple[float, float]:
    """The variance that an arm's step gives to (mean − `reach` × sd) / sd: if independent, and by batch means."""
    size, mean = steps // _BATCHES, arm.sums[0] / steps
    summed = of_steps = of_batches = 0.0
    for first in range(0, steps, size):
        batch = 0.0
        for number in range(first, first + size):
            influence = arm.means[number] - reach * (arm.squares[number] - 2 * mean * arm.means[number]) / (2 * sd)
            batch, of_steps = batch + influence, of_steps + influence**2
        summed, of_batches = summed + batch, of_batches + batch**2 / size
    centre = summed**2 / steps
    return (of_steps - centre) / ((steps - 1) * sd**2), (of_batches - centre) / ((_BATCHES - 1) * sd**2)
