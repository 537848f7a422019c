"""A Dirichlet process mixture of normals for one arm, by blocked Gibbs sampling.

    x | m, s² ~ N(m, s²),   (m, s²) ~ G,   G ~ DP(α, G₀),
    G₀:  s² ~ InverseGamma(shape, scale),   m | s² ~ N(centre, s² / κ),
    α, κ and scale have gamma priors.

Each sweep redraws G whole from its conditional law given the clusters, so atoms have no order to get stuck in.
Imputed values pull each mean back to where it was, so means are over-relaxed (Adler), the more so the more is censored.
"""

import math
from typing import NamedTuple

import numpy as np

from efbench.arrays import Seeds
from efbench.kernels.allocation import Atoms, Keys, Observations, Tally, allocate, cluster_moments, filled
from efbench.kernels.jit import kernel
from efbench.kernels.mixtures import Draws, record
from efbench.kernels.random import Stream, gamma, gammas, normal, normals, seed_stream, uniform
from efbench.kernels.records import Record, Trace
from efbench.kernels.simd import WIDTH, lanes, maximum, minimum, sqrt, store
from efbench.kernels.sticks import draw_concentration, draw_weights

TRACE = np.dtype([(name, "f8") for name in ("alpha", "kappa", "scale", "clusters")])
# Beyond these, float32 could not tell a cluster's values apart, or square their distances.
_NARROWEST, _WIDEST = 1e-6, 1e12
_SEEDLINGS_SHARE = 0.5


class Clusters(Record):
    """The occupied atoms. They come first in the mixture that is drawn given them."""

    size: int
    count: Tally
    average: Tally
    squares: Tally
    """Of a cluster's values about their average."""
    last_mean: Tally
    last_sd: Tally
    """Those of the atom that gathered it."""
    centre: Tally
    spread: Tally
    """Given its new sd, an atom's mean is N(centre, spread²)."""


class DpmState(Record):
    mixture: Atoms
    clusters: Clusters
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
    """Begin with one wide cluster and a few narrow ones at random rows, and the hyperparameters at their prior means.

    A cluster that the data ask for grows within a few sweeps, but a large one that they do not is slow to wither.
    """
    state.alpha = prior.alpha[0] / prior.alpha[1]
    state.kappa = prior.kappa[0] / prior.kappa[1]
    state.scale = prior.scale[0] / prior.scale[1]
    mixture, n, first, second = state.mixture, max(rows.n, 1), 0.0, 0.0
    for value in rows.value[:n]:
        first, second = first + value / n, second + value * value / n
    sd = math.sqrt(max(second - first**2, 0.0) + state.scale / n)
    seedlings, skipped = 1 + int(2 * math.log(n)), rows.open_ended if rows.open_ended < rows.n else 0
    state.clusters.size = mixture.size = 1 + seedlings
    mixture.weight[0], mixture.mean[0], mixture.sd[0] = 1 - _SEEDLINGS_SHARE, first, sd
    for k in range(1, mixture.size):
        mixture.weight[k], mixture.sd[k] = _SEEDLINGS_SHARE / seedlings, sd / 4
        mixture.mean[k] = rows.value[skipped + int((k - uniform(rng)) / seedlings * (rows.n - skipped))]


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
            sweep(rng, rows, prior, state)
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
                sweep(rng, rows, prior, state)
            if not record(state.mixture, draws, row * count + draw):
                return row
    return len(keys)


@kernel()
def sweep(rng: Stream, rows: Observations, prior: DpmPrior, state: DpmState) -> None:
    mixture, clusters = state.mixture, state.clusters
    allocate(rng, rows, mixture)
    _gather_clusters(mixture, clusters)
    _draw_base_measure(rng, prior, state)
    state.alpha = draw_concentration(rng, state.alpha, prior.alpha, clusters.size, float(rows.n))
    _draw_occupied_atoms(rng, prior, state, -min(0.2 + 1.2 * rows.censored / max(rows.n, 1), 0.85))
    mixture.size = draw_weights(rng, mixture.weight, clusters.count, clusters.size, state.alpha, rows.n)
    _draw_fresh_atoms(rng, prior, state)


@kernel(inline=True)
def _gather_clusters(mixture: Atoms, clusters: Clusters) -> None:
    kept = np.uint64(0)
    for k in range(mixture.size):
        # An empty atom is written too, and then over: a branch could not be predicted.
        clusters.count[kept] = mixture.count[k]
        clusters.average[kept], clusters.squares[kept] = cluster_moments(mixture, k)
        clusters.last_mean[kept], clusters.last_sd[kept] = mixture.mean[k], mixture.sd[k]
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
def _draw_occupied_atoms(rng: Stream, prior: DpmPrior, state: DpmState, correlation: float) -> None:
    """Each from its normal/inverse-gamma posterior, with a normal variate that is correlated to the last one."""
    mixture, clusters, kappa = state.mixture, state.clusters, state.kappa
    for k in range(clusters.size):
        count, offset = clusters.count[k], clusters.average[k] - prior.centre
        share, root = count / (kappa + count), math.sqrt(kappa + count)
        rate = state.scale + (clusters.squares[k] + kappa * share * offset**2) / 2
        mixture.sd[k] = min(max(math.sqrt(rate / gamma(rng, prior.shape + count / 2)), _NARROWEST), _WIDEST)
        clusters.centre[k], clusters.spread[k] = prior.centre + share * offset, mixture.sd[k] / root
        last = (clusters.last_mean[k] - clusters.centre[k]) * root / clusters.last_sd[k]
        variate = correlation * last + math.sqrt(1 - correlation**2) * normal(rng)
        mixture.mean[k] = clusters.centre[k] + clusters.spread[k] * variate


@kernel(inline=True)
def _draw_fresh_atoms(rng: Stream, prior: DpmPrior, state: DpmState) -> None:
    """From the base measure."""
    mixture, widening = state.mixture, 1 / math.sqrt(state.kappa)
    for start in range(state.clusters.size, mixture.size, WIDTH):
        sd = minimum(maximum(sqrt(state.scale / gammas(rng, lanes(prior.shape))), _NARROWEST), _WIDEST)
        store(mixture.sd, start, sd)
        store(mixture.mean, start, prior.centre + minimum(sd * widening, _WIDEST) * normals(rng))
