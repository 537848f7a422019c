"""A Dirichlet process mixture of normals for one arm, by blocked Gibbs sampling.

    x | m, s² ~ N(m, s²),   (m, s²) ~ G,   G ~ DP(α, G₀),
    G₀:  s² ~ InverseGamma(shape, scale),   m | s² ~ N(centre, s² / κ),
    α, κ and scale have gamma priors.

Each sweep redraws G whole from its conditional law given the clusters, so atoms have no order to get stuck in.
Imputed values pull each mean back to where it was, so means are over-relaxed (Adler), the more so the more is censored.
Before that, the sweep proposes to split or merge atoms.
"""

import math
from typing import NamedTuple

import numpy as np

from efbench.arrays import Seeds
from efbench.kernels.allocation import NARROWEST, WIDEST, Atoms, Keys, Observations, PerAtom, allocate, filled
from efbench.kernels.jit import kernel
from efbench.kernels.mixtures import Draws, record
from efbench.kernels.random import Stream, gamma, relaxed_gammas, relaxed_normals, seed_stream, uniform
from efbench.kernels.records import Record, Trace
from efbench.kernels.simd import WIDTH, lane_numbers, lanes, load, maximum, minimum, sqrt, store, total, where
from efbench.kernels.split_merge import Base, split_or_merge
from efbench.kernels.sticks import ROOM, break_sticks, draw_concentration

TRACE = np.dtype([(name, "f8") for name in ("alpha", "kappa", "scale", "clusters")])
_SEEDLINGS_SHARE, _SWEEPS_TO_ROOT, _STILL_FALLING = 0.9, 6, 100
_ROWS_PER_MOVE, _MOST_MOVES = 200, 4


class Clusters(Record):
    """The occupied atoms. They come first in the mixture that is drawn given them."""

    size: int
    count: PerAtom
    sum: PerAtom
    squares: PerAtom
    """Of the distances of a cluster's values from `last_mean`."""
    last_weight: PerAtom
    last_mean: PerAtom
    last_sd: PerAtom
    """Those of the atom that gathered it."""
    centre: PerAtom
    spread: PerAtom
    """Given its new sd, an atom's mean is N(centre, spread²)."""


class DpmState(Record):
    mixture: Atoms
    clusters: Clusters
    labels: PerAtom
    """The label of each atom's rows. Fresh atoms have −2 and down, as −1 pads the rows; split ones `ROOM` and up."""
    alpha: float
    kappa: float
    scale: float


class DpmPrior(NamedTuple):
    centre: float
    shape: float
    alpha: tuple[float, float]
    kappa: tuple[float, float]
    scale: tuple[float, float]


@kernel()
def start(rng: Stream, rows: Observations, prior: DpmPrior, state: DpmState) -> None:
    """Begin with one wide cluster and several narrow ones at random rows, and the hyperparameters at their prior means.

    Clusters that the data do not ask for soon merge, but a chain that starts without a mode can miss it for long.
    """
    state.alpha = prior.alpha[0] / prior.alpha[1]
    state.kappa = prior.kappa[0] / prior.kappa[1]
    state.scale = prior.scale[0] / prior.scale[1]
    mixture, n, first, second = state.mixture, max(rows.n, 1), 0.0, 0.0
    for value in rows.value[:n]:
        first, second = first + value / n, second + value * value / n
    sd = math.sqrt(max(second - first**2, 0.0) + state.scale / n)
    seedlings, skipped = 4 + int(math.log(n)), rows.open_ended if rows.open_ended < rows.n else 0
    state.clusters.size = mixture.size = 1 + seedlings
    mixture.weight[0], mixture.mean[0], mixture.sd[0] = 1 - _SEEDLINGS_SHARE, first, sd
    for k in range(1, mixture.size):
        mixture.weight[k], mixture.sd[k] = _SEEDLINGS_SHARE / seedlings, sd / 5
        mixture.mean[k] = rows.value[skipped + int((k - uniform(rng)) / seedlings * (rows.n - skipped))]
    # An outlier or a vague prior can start the scale many powers of ten too high.
    before = np.inf
    while state.scale < before / _STILL_FALLING:
        before = state.scale
        for _ in range(_SWEEPS_TO_ROOT):
            _gibbs(rng, rows, prior, state, 0.0)


@kernel()
def sample(
    rng: Stream,
    rows: Observations,
    prior: DpmPrior,
    state: DpmState,
    draws: Draws,
    trace: Trace,
    first: int,
    stop: int,
    thin: int,
) -> int:
    """Fill the draws from `first` to `stop`, `thin` sweeps apart. Returns `stop`, or where `draws` ran out of room."""
    for draw in range(first, stop):
        if not record(state.mixture, draws, draw):
            return draw
        kept = trace[draw]
        kept.alpha, kept.kappa, kept.scale, kept.clusters = state.alpha, state.kappa, state.scale, state.clusters.size
        for _ in range(thin):
            sweep(rng, rows, prior, state, 0.0)
    return stop


@kernel()
def sample_rows(
    rng: Stream,
    keys: Keys,
    room: Observations,
    seeds: Seeds,
    prior: DpmPrior,
    state: DpmState,
    draws: Draws,
    first: int,
    length: tuple[int, int, int],
) -> int:
    """A chain for each row of sorted `keys` from `first` on. Returns their number, or where `draws` ran out of room."""
    count, warmup, thin = length
    for row in range(first, len(keys)):
        rows = filled(room, keys[row])
        seed_stream(rng, seeds[row], 0)
        start(rng, rows, prior, state)
        for draw in range(count):
            for _ in range(thin if draw else warmup):
                sweep(rng, rows, prior, state, 0.0)
            if not record(state.mixture, draws, row * count + draw):
                return row
    return len(keys)


@kernel()
def sweep(rng: Stream, rows: Observations, prior: DpmPrior, state: DpmState, relaxation: float) -> None:
    """Each occupied atom's variates have a correlation of about −`relaxation` to their last ones, or its mean's more.

    That steadies averages over the chain, but not counts in its tails.
    """
    base = Base(state.alpha, prior.centre, state.kappa, prior.shape, state.scale)
    for move in range(min(1 + rows.n // _ROWS_PER_MOVE, _MOST_MOVES)):
        split_or_merge(rng, rows, state.mixture, state.labels, ROOM + move, base)
    _gibbs(rng, rows, prior, state, relaxation)


@kernel()
def _gibbs(rng: Stream, rows: Observations, prior: DpmPrior, state: DpmState, relaxation: float) -> None:
    allocate(rng, rows, state.mixture)
    _gather_clusters(state)
    _draw_base_measure(rng, prior, state)
    state.alpha = draw_concentration(rng, state.alpha, prior.alpha, state.clusters.size, float(rows.n))
    _draw_weights(rng, state, rows.n, relaxation)
    against_imputation = min(0.2 + 1.2 * rows.censored / max(rows.n, 1), 0.85)
    _draw_atoms(rng, prior, state, relaxation, max(relaxation, against_imputation))


@kernel(inline=True)
def _gather_clusters(state: DpmState) -> None:
    mixture, clusters, kept = state.mixture, state.clusters, np.uint64(0)
    for k in range(mixture.size):
        # An empty atom is written too, and then over: a branch could not be predicted.
        clusters.count[kept], clusters.sum[kept] = mixture.count[k], mixture.sum[k]
        clusters.squares[kept], clusters.last_weight[kept] = mixture.squares[k], mixture.weight[k]
        clusters.last_mean[kept], clusters.last_sd[kept] = mixture.mean[k], mixture.sd[k]
        state.labels[kept] = k
        kept += np.uint64(mixture.count[k] > 0)
    clusters.size = int(kept)


@kernel(inline=True)
def _draw_base_measure(rng: Stream, prior: DpmPrior, state: DpmState) -> None:
    """Given k occupied atoms, κ ~ Gamma(k / 2, Σ (m − centre)² / 2s²) and scale ~ Gamma(k shape, Σ 1 / s²), each with
    its prior's two numbers added."""
    clusters, precisions, distances = state.clusters, 0.0, 0.0
    for k in range(clusters.size):
        precision = 1 / clusters.last_sd[k] ** 2
        precisions += precision
        distances += precision * (clusters.last_mean[k] - prior.centre) ** 2
    state.kappa = gamma(rng, prior.kappa[0] + clusters.size / 2) / (prior.kappa[1] + distances / 2)
    state.scale = gamma(rng, prior.scale[0] + clusters.size * prior.shape) / (prior.scale[1] + precisions)


@kernel(inline=True)
def _draw_weights(rng: Stream, state: DpmState, n: int, relaxation: float) -> None:
    """Dirichlet, from gamma variates. The last ones are the last weights, scaled to a sum that is Gamma(n)."""
    mixture, clusters, occupied = state.mixture, state.clusters, 0.0
    for k in range(clusters.size):
        occupied += clusters.last_weight[k]
    whole = rest = gamma(rng, state.alpha) if n else 1.0
    scaling = gamma(rng, float(n)) / occupied if n else 0.0
    for start in range(0, clusters.size, WIDTH):
        real = lane_numbers() < clusters.size - start
        shape, last = load(clusters.count, start), load(clusters.last_weight, start) * scaling
        drawn = where(
            real, relaxed_gammas(rng, min(clusters.size - start, WIDTH), shape, last, lanes(-relaxation)), 0.0
        )
        store(mixture.weight, start, drawn)
        whole += total(drawn)
    for start in range(0, clusters.size, WIDTH):
        store(mixture.weight, start, load(mixture.weight, start) * (1 / whole))
    mixture.size = break_sticks(rng, mixture.weight, clusters.size, rest / whole, state.alpha, n)


@kernel(inline=True)
def _draw_atoms(rng: Stream, prior: DpmPrior, state: DpmState, sds_relaxation: float, means_relaxation: float) -> None:
    """Each from its normal/inverse-gamma posterior. That of a fresh atom is the base measure."""
    mixture, clusters, kappa = state.mixture, state.clusters, min(max(state.kappa, WIDEST**-2), WIDEST)
    _empty_the_rest(state, prior.centre)
    for start in range(0, mixture.size, WIDTH):
        count, summed, last_mean = (
            load(clusters.count, start),
            load(clusters.sum, start),
            load(clusters.last_mean, start),
        )
        atoms, held, last_sd = min(mixture.size - start, WIDTH), minimum(count, 1.0), load(clusters.last_sd, start)
        average, to_centre, inverse = summed / maximum(count, 1.0), prior.centre - last_mean, 1.0 / (count + kappa)
        within = maximum(load(clusters.squares, start) - average * summed, 0.0)
        rate = state.scale + (within + count * inverse * kappa * (average - to_centre) * (average - to_centre)) * 0.5
        drawn = relaxed_gammas(
            rng, atoms, prior.shape + count * 0.5, rate / (last_sd * last_sd), held * -sds_relaxation
        )
        sd = minimum(maximum(sqrt(rate / drawn), NARROWEST), WIDEST)
        move, spread = (summed + to_centre * kappa) * inverse, minimum(sd * sqrt(inverse), WIDEST)
        variate = relaxed_normals(rng, atoms, (0.0 - move) / (last_sd * sqrt(inverse)), held * -means_relaxation)
        store(mixture.sd, start, sd)
        store(mixture.mean, start, last_mean + move + spread * variate)
        store(clusters.centre, start, last_mean + move)
        store(clusters.spread, start, spread)


@kernel(inline=True)
def _empty_the_rest(state: DpmState, centre: float) -> None:
    """Give each fresh atom a cluster with no rows."""
    clusters = state.clusters
    for start in range(0, state.mixture.size, WIDTH):
        held = lane_numbers() < clusters.size - start
        for tally in (clusters.count, clusters.sum, clusters.squares):
            store(tally, start, where(held, load(tally, start), 0.0))
        store(clusters.last_mean, start, where(held, load(clusters.last_mean, start), centre))
        store(clusters.last_sd, start, where(held, load(clusters.last_sd, start), 1.0))
        store(state.labels, start, where(held, load(state.labels, start), (-2.0 - start) - lane_numbers()))
