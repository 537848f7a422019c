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

from efbench.kernels.allocation import Atoms, Observations, PerAtom, allocate, cluster_moments
from efbench.kernels.jit import kernel
from efbench.kernels.mixtures import Draws, record
from efbench.kernels.random import Stream, normals, shapes_to_gammas
from efbench.kernels.records import Record, Trace
from efbench.kernels.simd import WIDTH, lane_numbers, load, maximum, minimum, sqrt, store, where
from efbench.kernels.sticks import break_sticks, dirichlet

TRACE = np.dtype([(name, "f8") for name in ("alpha", "kappa", "scale", "clusters")])
# Beyond these, float32 could not tell a cluster's values apart, or square their distances.
_NARROWEST, _WIDEST = 1e-6, 1e12


class DpmState(Record):
    alpha: float
    kappa: float
    scale: float
    clusters: float
    variates: PerAtom
    """Gamma shapes, and then the variates drawn for them."""
    centre: PerAtom
    strength: PerAtom
    rate: PerAtom
    """With the two above, each atom's conditional law: s² = rate / Gamma, and m ~ N(centre, s² / strength)."""
    last: PerAtom
    """Where each mean stood in that law, for over-relaxation."""
    mixture: Atoms


class DpmPrior(NamedTuple):
    centre: float
    shape: float
    alpha: tuple[float, float]
    kappa: tuple[float, float]
    scale: tuple[float, float]


@kernel()
def start(rng: Stream, rows: Observations, prior: DpmPrior, state: DpmState) -> None:
    """Begin with three clusters at random rows, and the hyperparameters at their prior means."""
    state.alpha = prior.alpha[0] / prior.alpha[1]
    state.kappa = prior.kappa[0] / prior.kappa[1]
    state.scale = prior.scale[0] / prior.scale[1]
    mixture = state.mixture
    state.clusters = mixture.size = 3
    for k in range(3):
        mixture.weight[k], mixture.sd[k] = 1 / 3, math.sqrt(state.scale / prior.shape)
        mixture.mean[k] = rows.value[rng.words[k] % max(rows.n, 1)]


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
        kept.alpha, kept.kappa, kept.scale, kept.clusters = state.alpha, state.kappa, state.scale, state.clusters
        for _ in range(thin):
            allocate(rng, rows, state.mixture)
            _draw_mixture(rng, rows.n, -min(0.2 + 1.2 * rows.censored / max(rows.n, 1), 0.85), prior, state)
    return stop


@kernel(inline=True)
def _draw_mixture(rng: Stream, n: int, correlation: float, prior: DpmPrior, state: DpmState) -> None:
    mixture, variates = state.mixture, state.variates
    occupied = _condition_on_clusters(prior, state)
    # Every shape is known by now, so the gamma variates of a sweep come in as few vectors as can be:
    # k for the weights, one for the rest, three for the hyperparameters and k for the precisions.
    hyper, precisions = occupied + 1, occupied + 4
    variates[occupied] = state.alpha + 1
    variates[hyper] = prior.alpha[0] + occupied
    variates[hyper + 1] = prior.kappa[0] + occupied / 2
    variates[hyper + 2] = prior.scale[0] + occupied * prior.shape
    for k in range(occupied):
        variates[precisions + k] = prior.shape + variates[k] / 2
    shapes_to_gammas(rng, variates, precisions + occupied)

    log_rest = dirichlet(rng, mixture.weight, variates, occupied, state.alpha)
    state.alpha = variates[hyper] / (prior.alpha[1] - log_rest)
    mixture.size = break_sticks(rng, mixture.weight, occupied, math.exp(log_rest), state.alpha, n)
    _draw_atoms(rng, state, 0, occupied, precisions, correlation)
    _draw_base_measure(prior, state, occupied, variates[hyper + 1], variates[hyper + 2])

    fresh = mixture.size - occupied
    for k in range(fresh):
        variates[k] = prior.shape
        state.centre[k], state.strength[k], state.rate[k] = prior.centre, state.kappa, state.scale
    shapes_to_gammas(rng, variates, fresh)
    _draw_atoms(rng, state, occupied, fresh, 0, 0.0)
    state.clusters = occupied


@kernel(inline=True)
def _condition_on_clusters(prior: DpmPrior, state: DpmState) -> int:
    """List each occupied atom's count and normal/inverse-gamma posterior; returns how many there are."""
    mixture, occupied = state.mixture, 0
    for k in range(mixture.size):
        count = mixture.count[k]
        if count > 0:
            mean, squares = cluster_moments(mixture, k)
            strength, offset = state.kappa + count, mean - prior.centre
            state.variates[occupied], state.strength[occupied] = count, strength
            state.centre[occupied] = prior.centre + offset * count / strength
            state.rate[occupied] = state.scale + (squares + state.kappa * count / strength * offset * offset) / 2
            state.last[occupied] = (mixture.mean[k] - state.centre[occupied]) / mixture.sd[k]
            occupied += 1
    return occupied


@kernel(inline=True)
def _draw_atoms(rng: Stream, state: DpmState, first: int, count: int, variates: int, correlation: float) -> None:
    """s² = rate / Gamma(shape), m ~ N(centre, s² / strength), with a normal variate correlated to the last one."""
    mixture = state.mixture
    for k in range(0, count, WIDTH):
        real = lane_numbers() < count - k
        variance = where(real, load(state.rate, k), 1.0) / where(real, load(state.variates, variates + k), 1.0)
        sd = minimum(maximum(sqrt(variance), _NARROWEST), _WIDEST)
        root = sqrt(where(real, load(state.strength, k), 1.0))
        noise = normals(rng) * math.sqrt(1 - correlation * correlation)
        if correlation:
            noise += where(real, load(state.last, k), 0.0) * root * correlation
        store(mixture.sd, first + k, sd)
        store(mixture.mean, first + k, where(real, load(state.centre, k), 0.0) + minimum(sd / root, _WIDEST) * noise)


@kernel(inline=True)
def _draw_base_measure(prior: DpmPrior, state: DpmState, occupied: int, for_kappa: float, for_scale: float) -> None:
    """κ and the scale are conjugate, given the occupied atoms."""
    mixture, precisions, distances = state.mixture, 0.0, 0.0
    for k in range(occupied):
        precision = 1 / float(mixture.sd[k]) ** 2
        precisions += precision
        distances += precision * (mixture.mean[k] - prior.centre) ** 2
    state.kappa = for_kappa / (prior.kappa[1] + distances / 2)
    state.scale = for_scale / (prior.scale[1] + precisions)
