"""The posterior cumulants of the precedence between two Dirichlet process mixtures, for a batch of data sets.

Given a sweep's clusters, their sds and the fresh atoms, the weights are Dirichlet and the means normal. So the moments
that `linearised` asks for have a closed form.
"""

from typing import NamedTuple

import numpy as np

from efbench.arrays import Bools, Floats, Seeds, Singles
from efbench.kernels.allocation import Keys, Observations, PerAtom, filled
from efbench.kernels.cumulants import Four
from efbench.kernels.dpm import DpmPrior, DpmState, start, sweep
from efbench.kernels.jit import kernel
from efbench.kernels.linearised import (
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
from efbench.kernels.simd import WIDTH, Lanes, lanes, load, maximum, minimum, store, total
from efbench.kernels.special import normal_cdf, normal_cdf_and_density

EDGES = 2 * WIDTH
_RELAXATION = 0.8
_LUMPED = 1e-3
"""The last fresh atoms count as one, where that adds less than about this share to the variance."""
_UNSEEN_MODES, _MORE_IF_OPEN = 0.3, 0.6
"""A short chain may stay with one wide cluster where two narrow ones fit as well, and look precise. So a step counts
as adding this share of the posterior variance at least, and more where rows have an open end."""
_MOST_CORRECTION = 0.15
"""In posterior sds. A data set that the bins serve worse is left unsettled."""


class Chain(Record):
    rng: Stream
    state: DpmState
    level: PerAtom
    slope: PerAtom
    bend: PerAtom
    """For each cluster, L's products with the first three terms of its expansion."""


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
    warmup: int
    fewest: int
    """The sweeps before the first step, and the steps before the first look at their error."""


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
        seed_stream(x.chain.rng, batch.seeds[row], 0)
        seed_stream(y.chain.rng, batch.seeds[row], 1)
        _warm_up(x.chain, x.arm, rows_x, own, edges, batch.warmup)
        _warm_up(y.chain, y.arm, rows_y, own, edges, batch.warmup)
        take_reference(x.arm, y.arm)
        n = rows_x.n + rows_y.n
        least = _UNSEEN_MODES + min(2 * (rows_x.open_ended + rows_y.open_ended) / n, _MORE_IF_OPEN)
        done, wanted, interactions = 0, batch.fewest, 0.0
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
def _warm_up(chain: Chain, arm: Arm, rows: Observations, prior: DpmPrior, edges: Singles, sweeps: int) -> None:
    start(chain.rng, rows, prior, chain.state)
    for _ in range(sweeps):
        sweep(chain.rng, rows, prior, chain.state, 0.0)
    clear(arm)
    for number in range(REFERENCE_STEPS):
        _step(chain, arm, rows, prior, edges, number)


@kernel()
def _step(chain: Chain, arm: Arm, rows: Observations, prior: DpmPrior, edges: Singles, number: int) -> None:
    """A sweep. The fresh atoms together, and each cluster, then add an independent term."""
    sweep(chain.rng, rows, prior, chain.state, _RELAXATION)
    alpha, clusters = chain.state.alpha, chain.state.clusters
    shape, of_fresh = rows.n + alpha, 0.0
    for first in range(0, clusters.size, WIDTH):
        for products in (chain.level, chain.slope, chain.bend):
            store(products, first, lanes(0.0))
    for j in range(0, EDGES, WIDTH):
        edge, reference, slopes = load(edges, j), load(arm.reference, j + 1), load(arm.slopes, j + 1)
        fresh, rest = _fresh_atoms(chain.state, edge, shape)
        drawn, expected = _clusters(chain, edge, reference, slopes)
        of_fresh += total((fresh - reference) * slopes)
        store(arm.drawn, j + 1, drawn + (fresh - reference) * rest)
        store(arm.expected, j + 1, load(arm.expected, j + 1) + (expected + (fresh - reference) * alpha) * (1 / shape))
    summed = _weighted(alpha, (of_fresh, 0.0, 0.0, 0.0))
    for k in range(clusters.size):
        term = _weighted(np.float64(clusters.count[k]), _of_cluster(chain, k))
        summed = summed[0] + term[0], summed[1] + term[1], summed[2] + term[2], summed[3] + term[3]
    keep_step(arm, number, summed, shape)


@kernel(inline=True)
def _weighted(a: float, cumulants: Four) -> Four:
    """The cumulants of a Gamma(a) variate times an independent one that has these."""
    mean, variance, skew, excess = cumulants
    two = a * (a + 1)
    three, square = two * (a + 2), mean * mean
    return (
        a * mean,
        a * square + two * variance,
        mean * (2 * a * square + 6 * two * variance) + three * skew,
        6 * (a * square**2 + two * variance * (6 * square + (2 * a + 3) * variance))
        + three * (12 * mean * skew + (a + 3) * excess),
    )


@kernel(inline=True)
def _fresh_atoms(state: DpmState, edge: Lanes, shape: float) -> tuple[Lanes, float]:
    """Their distribution function, and their weight."""
    mixture, rest, below, left = state.mixture, 0.0, lanes(0.0), 1.0
    for k in range(state.clusters.size, mixture.size):
        rest += mixture.weight[k]
    for k in range(state.clusters.size, mixture.size):
        own, after = normal_cdf((edge - mixture.mean[k]) * (1 / mixture.sd[k])), left - mixture.weight[k] / rest
        if (after * state.alpha) ** 2 < _LUMPED * shape:
            return below + own * left, rest
        below, left = below + own * (left - after), after
    return below, rest


@kernel(inline=True)
def _clusters(chain: Chain, edge: Lanes, reference: Lanes, slopes: Lanes) -> tuple[Lanes, Lanes]:
    """Their distribution functions less the reference: as drawn and by weight, and in the mean and by count.

    Hermite's expansion in the normal variate Z of a cluster's mean is

    Φ((edge − mean) / sd) = Φ(z) − r φ(z) Z − r² z φ(z) (Z² − 1) / 2 − …,

    where z = (edge − centre) / width, r = spread / width and width² = sd² + spread².
    """
    mixture, clusters, drawn, expected = chain.state.mixture, chain.state.clusters, lanes(0.0), lanes(0.0)
    for k in range(np.uint64(clusters.size)):
        inverse = np.float32(1) / np.sqrt(mixture.sd[k] ** 2 + clusters.spread[k] ** 2)
        r, moved = clusters.spread[k] * inverse, (mixture.mean[k] - clusters.centre[k]) * inverse
        z = minimum(maximum((edge - clusters.centre[k]) * inverse, -12.0), 12.0)
        below, density = normal_cdf_and_density(z)
        chain.level[k] += total((below - reference) * slopes)
        chain.slope[k] -= total(density * slopes) * r
        chain.bend[k] -= total(density * slopes * z) * r * r
        drawn += (below - reference - density * moved) * mixture.weight[k]
        expected += (below - reference) * clusters.count[k]
    return drawn, expected


@kernel(inline=True)
def _of_cluster(chain: Chain, k: int) -> Four:
    """The cumulants of its ξ = level + a Z + b (Z² − 1)."""
    a, b = np.float64(chain.slope[k]), chain.bend[k] / 2
    return np.float64(chain.level[k]), a * a + 2 * b * b, b * (6 * a * a + 8 * b * b), 48 * b * b * (a * a + b * b)
