"""Kottas's stochastic precedence model, by a partly collapsed blocked Gibbs sampler.

    x ~ N(θ, σ₁²),   y ~ N(max(θ′, φ), σ₂²),   θ, θ′ ~ G₁,   φ ~ G₂,   G_l ~ DP(α_l, N(μ_l, τ_l²)),

with normal, inverse gamma and gamma priors on μ_l, τ_l², σ_l² and α_l. With σ₁ = σ₂ it is the stochastic order model.
The posterior has two regimes: G₂ lies below G₁ and the arms coincide, or it does not. Proposing all of G₂ afresh from
its prior, with the labels summed out, crosses between them.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from efbench.arrays import Floats
from efbench.kernels.allocation import Atoms, Observations, allocate
from efbench.kernels.candidates import Candidates, Kernels, fill_log_likelihoods
from efbench.kernels.jit import kernel
from efbench.kernels.maxima import (
    Process,
    ProcessPrior,
    add_winners,
    copy_process,
    draw_losers,
    draw_process,
    keep_occupied,
    move_atom,
)
from efbench.kernels.mixtures import Draws, record
from efbench.kernels.random import Stream, exponential, gamma, normal, uniform
from efbench.kernels.records import Record, Trace
from efbench.kernels.regression import Regression, draw_coefficients
from efbench.kernels.simd import lanes, store

TRACE = np.dtype([(name, "f8", 2) for name in ("alpha", "mu", "tau2", "sigma2")])
"""Each is a pair: that of θ's process or of X, and that of φ's or of Y."""
_FIRST_ATOMS = 4


class OrderedState(Record):
    sigma2: Annotated[Floats, "f8", 2]
    theta: Process
    phi: Process
    x: Atoms
    y: Atoms
    kernels: Kernels


class OrderedPrior(NamedTuple):
    theta: ProcessPrior
    phi: ProcessPrior
    sigma2: tuple[tuple[float, float], tuple[float, float]]
    one_variance: bool


class Data(NamedTuple):
    rows: tuple[Observations, Observations]
    regression: Regression
    urn: NDArray[np.int32]
    """Room for one entry per observation."""
    candidates: Candidates
    """Room for the current φ and for each proposal."""


@kernel()
def start(rng: Stream, data: Data, prior: OrderedPrior, state: OrderedState) -> None:
    """Begin with each process on a few of its arm's rows, and the other parameters near their priors' centres."""
    for arm in range(2):
        process, own = (state.phi, prior.phi) if arm else (state.theta, prior.theta)
        rows = data.rows[arm]
        process.alpha, process.mu, process.tau2 = own.alpha[0] / own.alpha[1], own.mu[0], own.tau2[1] / own.tau2[0]
        process.size = _FIRST_ATOMS
        store(process.weight, 0, lanes(0.0))
        for k in range(_FIRST_ATOMS):
            # Never quite at a row, so that no two atoms tie.
            process.atom[k] = rows.value[int(uniform(rng) * rows.n)] + 1e-3 * uniform(rng)
            process.weight[k] = 1 / _FIRST_ATOMS
        state.sigma2[arm] = prior.sigma2[arm][1] / prior.sigma2[arm][0]
    _set_x(state)
    _set_y(state)


@kernel()
def sample(
    rng: Stream,
    data: Data,
    prior: OrderedPrior,
    state: OrderedState,
    draws: tuple[Draws, Draws],
    trace: Trace,
    coefficients: Floats,
    first: int,
    stop: int,
    thin: int,
) -> int:
    """Fill the draws from `first` to `stop`, `thin` sweeps apart. Returns `stop`, or where `draws` ran out of room."""
    for draw in range(first, stop):
        if not (record(state.x, draws[0], draw) and record(state.y, draws[1], draw)):
            return draw
        kept = trace[draw]
        for arm in range(2):
            process = state.phi if arm else state.theta
            kept.alpha[arm], kept.mu[arm], kept.tau2[arm] = process.alpha, process.mu, process.tau2
            kept.sigma2[arm] = state.sigma2[arm]
        for i, coefficient in enumerate(data.regression.beta):
            coefficients[draw, i] = coefficient
        for _ in range(thin):
            _sweep(rng, data, prior, state)
    return stop


@kernel(inline=True)
def _sweep(rng: Stream, data: Data, prior: OrderedPrior, state: OrderedState) -> None:
    x, y = data.rows
    allocate(rng, x, state.x)
    allocate(rng, y, state.y)
    _count_winners(state)
    _move_atoms(rng, state)
    _draw_variances(rng, x.n, y.n, prior, state)
    if data.regression.beta.size:
        draw_coefficients(rng, data.regression, data.rows, state.x, state.y)
    keep_occupied(state.theta)
    keep_occupied(state.phi)
    draw_losers(rng, state.theta, state.phi, data.urn)
    draw_losers(rng, state.phi, state.theta, data.urn)
    draw_process(rng, state.theta, prior.theta, x.n + y.n)
    draw_process(rng, state.phi, prior.phi, y.n)
    _propose_second_process(rng, data, prior, state)
    _set_x(state)
    _set_y(state)


@kernel(inline=True)
def _set_x(state: OrderedState) -> None:
    theta, x = state.theta, state.x
    x.size = theta.size
    for k in range(theta.size):
        x.weight[k], x.mean[k], x.sd[k] = theta.weight[k], theta.atom[k], math.sqrt(state.sigma2[0])


@kernel()
def _set_y(state: OrderedState) -> None:
    state.y.size = 0
    add_winners(state.theta, state.phi, True, math.sqrt(state.sigma2[1]), state.y)
    add_winners(state.phi, state.theta, False, math.sqrt(state.sigma2[1]), state.y)


@kernel(inline=True)
def _count_winners(state: OrderedState) -> None:
    for process in (state.theta, state.phi):
        for k in range(process.size):
            process.count[k] = process.wins[k] = state.y.count[process.slot[k]] if process.slot[k] >= 0 else 0
    for k in range(state.theta.size):
        state.theta.count[k] += state.x.count[k]


@kernel(inline=True)
def _move_atoms(rng: Stream, state: OrderedState) -> None:
    """Move each occupied atom, and its mixtures' tallies with it."""
    x, y = state.x, state.y
    for is_theta in (True, False):
        own, other = (state.theta, state.phi) if is_theta else (state.phi, state.theta)
        for k in range(own.size):
            if not own.count[k]:
                continue
            # Precision, and the precision-weighted distance from the atom, of the base measure and each arm's rows.
            precision, pull = 1 / own.tau2, (own.mu - own.atom[k]) / own.tau2
            if is_theta:
                precision, pull = precision + x.count[k] / state.sigma2[0], pull + x.sum[k] / state.sigma2[0]
            if own.wins[k]:
                precision, pull = precision + own.wins[k] / state.sigma2[1], pull + y.sum[own.slot[k]] / state.sigma2[1]
            move_atom(rng, own, other, k, own.atom[k] + pull / precision + normal(rng) / math.sqrt(precision))
            if is_theta:
                _recentre(x, k, own.atom[k])
            if own.wins[k]:
                _recentre(y, own.slot[k], own.atom[k])


@kernel(inline=True)
def _recentre(mixture: Atoms, k: int, mean: float) -> None:
    step = mean - mixture.mean[k]
    mixture.squares[k] += step * (step * mixture.count[k] - 2 * mixture.sum[k])
    mixture.mean[k] = mean


@kernel(inline=True)
def _draw_variances(rng: Stream, n_x: int, n_y: int, prior: OrderedPrior, state: OrderedState) -> None:
    """σ² ~ InverseGamma(shape + n/2, scale + Σ residual² / 2)."""
    squares_x, squares_y = 0.0, 0.0
    for k in range(state.x.size):
        squares_x += state.x.squares[k]
    for k in range(state.y.size):
        squares_y += state.y.squares[k]
    if prior.one_variance:
        n_x, squares_x = n_x + n_y, squares_x + squares_y
    (shape_x, scale_x), (shape_y, scale_y) = prior.sigma2
    state.sigma2[0] = min((scale_x + squares_x / 2) / gamma(rng, shape_x + n_x / 2), 1e20)
    state.sigma2[1] = min((scale_y + squares_y / 2) / gamma(rng, shape_y + n_y / 2), 1e20)
    if prior.one_variance:
        state.sigma2[1] = state.sigma2[0]
    state.x.sd[0], state.y.sd[0] = math.sqrt(state.sigma2[0]), math.sqrt(state.sigma2[1])


@kernel(inline=True)
def _propose_second_process(rng: Stream, data: Data, prior: OrderedPrior, state: OrderedState) -> None:
    """Independence Metropolis–Hastings from the prior of (α₂, μ₂, τ₂², G₂): the ratio is the likelihood ratio.

    No proposal depends on the step before it, so all are drawn first and weighed in one pass over Y.
    """
    rows, candidates, chosen = data.rows[1], data.candidates, 0
    copy_process(state.phi, candidates[0].phi)
    for i in range(1, candidates.size):
        proposal = candidates[i].phi
        proposal.size, proposal.tau2 = 0, 1
        draw_process(rng, proposal, prior.phi, rows.n)
    fill_log_likelihoods(candidates, rows, state.theta, math.sqrt(state.sigma2[1]), state.kernels)
    for i in range(1, candidates.size):
        if candidates[i].log_likelihood - candidates[chosen].log_likelihood > -exponential(rng):
            chosen = i
    copy_process(candidates[chosen].phi, state.phi)
