"""The posterior cumulants of the precedence between two Dirichlet process mixtures, for a batch of data sets.

Given a sweep's clusters, their sds and the fresh atoms, the weights are Dirichlet and the means normal. So the moments
that `linearised` asks for have a closed form.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from efbench.arrays import Bools, Floats, Seeds, Singles
from efbench.kernels.allocation import Keys, Observations, filled
from efbench.kernels.cumulants import Four, cumulants_of, moments_of
from efbench.kernels.dpm import DpmPrior, DpmState, start, sweep
from efbench.kernels.jit import kernel
from efbench.kernels.linearised import (
    FEWEST_STEPS,
    MOST_STEPS,
    REFERENCE_STEPS,
    Aim,
    Arm,
    bilinear,
    clear,
    keep_step,
    steps_wanted,
    take_reference,
)
from efbench.kernels.random import Stream, seed_stream
from efbench.kernels.records import Record
from efbench.kernels.simd import WIDTH, lanes, load, maximum, minimum, store, total
from efbench.kernels.special import normal_cdf, normal_cdf_and_density

EDGES = 2 * WIDTH
_FIRST_SWEEPS, _SWEEPS_PER_STEP = 6, 2
_UNSEEN_MODES = 0.3
"""A short chain may stay with one wide cluster where two narrow ones fit as well, and look precise. So a step counts
as adding this share of the posterior variance at least, and more by the share of rows that have an open end."""
_MOST_CORRECTION = 0.15
"""In posterior sds. A data set that the bins serve worse is left unsettled."""


class Chain(Record):
    rng: Stream
    state: DpmState
    fresh: Annotated[Singles, "f4", EDGES + 2]
    """The distribution function of the fresh atoms, less the reference."""


class Batch(NamedTuple):
    """A row for each data set, on its own standardised scale."""

    keys: tuple[Keys, Keys]
    edges: Singles
    continuous: Bools
    """Where the bins between the floor and the horizon only stand in for the line."""
    centres: Floats
    rates: Floats
    """The two numbers of the prior that have units."""
    seeds: Seeds


class Room(NamedTuple):
    """For one arm of each data set in turn."""

    rows: Observations
    chain: Chain
    arm: Arm


@kernel()
def fill_cumulants(batch: Batch, prior: DpmPrior, aim: Aim, x: Room, y: Room, out: Floats) -> None:
    """`out` comes full of NaN, and keeps one in each row that is not settled."""
    for row in range(batch.seeds.size):
        own = DpmPrior(batch.centres[row], prior.shape, prior.alpha, prior.kappa, (prior.scale[0], batch.rates[row]))
        rows_x, rows_y = filled(x.rows, batch.keys[0][row]), filled(y.rows, batch.keys[1][row])
        edges = batch.edges[row]
        _warm_up(x.chain, x.arm, batch.seeds[row], 0, rows_x, own, edges)
        _warm_up(y.chain, y.arm, batch.seeds[row], 1, rows_y, own, edges)
        take_reference(x.arm, y.arm)
        n = rows_x.n + rows_y.n
        least = _UNSEEN_MODES + (rows_x.open_ended + rows_y.open_ended) / n
        done, wanted, interactions = 0, FEWEST_STEPS, 0.0
        while done < wanted <= MOST_STEPS:
            for number in range(done, wanted):
                _step(x.chain, x.arm, rows_x, own, edges, number)
                _step(y.chain, y.arm, rows_y, own, edges, number)
                interactions += bilinear(x.arm.drawn, y.arm.drawn) ** 2
            done, wanted = wanted, steps_wanted(x.arm, y.arm, wanted, interactions, n, least, aim, out[row])
        if batch.continuous[row]:
            lost = _lost_within_bins(x.arm, y.arm, done)
            out[row, 0] += lost if lost**2 <= _MOST_CORRECTION**2 * out[row, 1] else np.nan


@kernel(inline=True)
def _lost_within_bins(x: Arm, y: Arm, steps: int) -> float:
    """It grows as the square of their width. So it is a third of what joining them in pairs would lose (Richardson)."""
    lost = 0.0
    for j in range(3, EDGES - 1):
        lost += _mass(x, j, steps) * _mass(y, j + 1, steps) - _mass(x, j + 1, steps) * _mass(y, j, steps)
    # Every other pair would be joined, and a tie takes half of the order.
    return lost / 4 / 3


@kernel(inline=True)
def _mass(arm: Arm, j: int, steps: int) -> float:
    """The mean mass of the bin that ends at index j."""
    return float(arm.reference[j] - arm.reference[j - 1] + (arm.expected[j] - arm.expected[j - 1]) / steps)


@kernel()
def _warm_up(
    chain: Chain, arm: Arm, seed: np.uint64, stream: int, rows: Observations, prior: DpmPrior, edges: Singles
) -> None:
    seed_stream(chain.rng, seed, stream)
    start(chain.rng, rows, prior, chain.state)
    for _ in range(_FIRST_SWEEPS):
        sweep(chain.rng, rows, prior, chain.state)
    clear(arm)
    for number in range(REFERENCE_STEPS):
        _step(chain, arm, rows, prior, edges, number)


@kernel()
def _step(chain: Chain, arm: Arm, rows: Observations, prior: DpmPrior, edges: Singles, number: int) -> None:
    """The fresh atoms together, and each cluster, add an independent term."""
    for _ in range(_SWEEPS_PER_STEP):
        sweep(chain.rng, rows, prior, chain.state)
    alpha, clusters = chain.state.alpha, chain.state.clusters
    shape = rows.n + alpha
    summed = _weighted(alpha, (_add_fresh_atoms(chain, arm, edges, alpha / shape), 0.0, 0.0, 0.0))
    for k in range(clusters.size):
        term = _weighted(clusters.count[k], _add_cluster(chain, arm, edges, k, clusters.count[k] / shape))
        summed = summed[0] + term[0], summed[1] + term[1], summed[2] + term[2], summed[3] + term[3]
    keep_step(arm, number, summed, shape)


@kernel(inline=True)
def _add_cdf(curve: Singles, edges: Singles, mean: float, sd: float, weight: float) -> None:
    for j in range(0, EDGES, WIDTH):
        store(curve, j + 1, load(curve, j + 1) + normal_cdf((load(edges, j) - mean) * (1 / sd)) * weight)


@kernel(inline=True)
def _weighted(shape: float, cumulants: Four) -> Four:
    """The cumulants of a gamma variate times an independent one that has these."""
    first, second, third, fourth = moments_of(cumulants)
    two = shape * (shape + 1)
    three = two * (shape + 2)
    return cumulants_of((shape * first, two * second, three * third, three * (shape + 3) * fourth))


@kernel(inline=True)
def _add_fresh_atoms(chain: Chain, arm: Arm, edges: Singles, share: float) -> float:
    """Begin the draw with them, and return their L."""
    mixture, rest, value = chain.state.mixture, 0.0, lanes(0.0)
    for k in range(chain.state.clusters.size, mixture.size):
        rest += mixture.weight[k]
    for j in range(1, EDGES, WIDTH):
        store(chain.fresh, j, 0.0 - load(arm.reference, j))
    for k in range(chain.state.clusters.size, mixture.size):
        _add_cdf(chain.fresh, edges, mixture.mean[k], mixture.sd[k], mixture.weight[k] / rest)
    for j in range(1, EDGES, WIDTH):
        value += load(chain.fresh, j) * load(arm.slopes, j)
        store(arm.drawn, j, load(chain.fresh, j) * rest)
        store(arm.expected, j, load(arm.expected, j) + load(chain.fresh, j) * share)
    return float(total(value))


@kernel(inline=True)
def _add_cluster(chain: Chain, arm: Arm, edges: Singles, k: int, share: float) -> Four:
    """Add it to the draw, and return the cumulants of its ξ, from Hermite's expansion in its mean's normal variate Z:

    Φ((edge − mean) / sd) = Φ(z) − r φ(z) Z − r² z φ(z) (Z² − 1) / 2 − …,

    where z = (edge − centre) / width, r = spread / width and width² = sd² + spread².
    """
    mixture, clusters = chain.state.mixture, chain.state.clusters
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
