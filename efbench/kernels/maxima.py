"""The two Dirichlet processes of Kottas's model, and the law of max(θ, φ).

Each of Y's observations has a winner, the larger of its θ and φ, and a loser. The data speak only of the winner; the
loser is a left-censored draw from the other process.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from efbench.arrays import Floats, Singles
from efbench.kernels.allocation import Atoms
from efbench.kernels.jit import kernel
from efbench.kernels.random import Stream, exponential, gamma, normal, normal_tail, normals, uniform
from efbench.kernels.records import Record
from efbench.kernels.simd import WIDTH, Lanes, flags, lane, lane_numbers, lanes, load, store, total, where
from efbench.kernels.special import normal_quantile
from efbench.kernels.sticks import MAX_ATOMS, draw_concentration, draw_weights

_ROOM = MAX_ATOMS + 2 * WIDTH
_ONE = np.uint64(1)
OfProcess = Annotated[Singles, "f4", _ROOM]


class Process(Record):
    """A drawn Dirichlet process with base measure N(mu, tau2). Past its last atom, a vector's weights are 0."""

    size: int
    alpha: float
    mu: float
    tau2: float
    weight: OfProcess
    atom: OfProcess
    beaten: OfProcess
    """The other process's mass below the atom."""
    wins: OfProcess
    """The observations of Y whose mean it is."""
    count: Annotated[Floats, "f8", _ROOM]
    """All of its draws: X's, the wins, and the losers."""
    slot: Annotated[NDArray[np.int32], "i4", _ROOM]
    """Where the atom stands in Y's mixture, or -1."""


class ProcessPrior(NamedTuple):
    mu: tuple[float, float]
    tau2: tuple[float, float]
    alpha: tuple[float, float]


@kernel(inline=True)
def copy_process(source: Process, target: Process) -> None:
    target.size, target.alpha, target.mu, target.tau2 = source.size, source.alpha, source.mu, source.tau2
    for start in range(0, source.size, WIDTH):
        store(target.atom, start, load(source.atom, start))
        store(target.weight, start, load(source.weight, start))


@kernel(inline=True)
def fill_beaten(own: Process, other: Process, wins_ties: bool) -> None:
    for start in range(0, own.size, WIDTH):
        atoms, beaten = load(own.atom, start), lanes(0.0)
        for j in range(other.size):
            beaten += where(atoms >= other.atom[j] if wins_ties else atoms > other.atom[j], other.weight[j], 0.0)
        store(own.beaten, start, beaten)


@kernel(inline=True)
def add_winners(own: Process, other: Process, wins_ties: bool, sd: float, mixture: Atoms) -> None:
    """Append to Y's mixture each atom that can win, weighted by its own mass times the other's mass below it."""
    fill_beaten(own, other, wins_ties)
    slot = mixture.size
    for k in range(own.size):
        # One that cannot win is written too, and then over: a branch could not be predicted.
        mixture.weight[np.uint64(slot)] = max(own.weight[k] * own.beaten[k], np.float32(1e-25))
        mixture.mean[np.uint64(slot)], mixture.sd[np.uint64(slot)] = own.atom[k], sd
        own.slot[k] = slot if own.beaten[k] > 0 else -1
        slot += own.beaten[k] > 0
    mixture.size = slot


@kernel()
def move_atom(rng: Stream, own: Process, other: Process, k: int, proposal: float) -> None:
    """Metropolis–Hastings, for a `proposal` drawn from the atom's normal conditional, which ignores the order.

    With the losers summed out, what remains of the likelihood is Π beaten^wins over both processes' atoms.
    """
    current, own.atom[k] = own.atom[k], proposal
    low, high, crossed = min(current, own.atom[k]), max(current, own.atom[k]), 0
    for start in range(0, other.size, WIDTH):
        crossed |= flags((load(other.atom, start) >= low) & (load(other.atom, start) <= high) & _real(other, start))
    if not crossed:
        return
    beaten = _mass_below(other, own.atom[k])
    log_ratio = own.wins[k] * math.log(beaten / own.beaten[k]) if own.wins[k] else 0.0
    for j in range(other.size):
        if other.wins[j] and low <= other.atom[j] <= high:
            log_ratio += other.wins[j] * math.log(_mass_below(own, other.atom[j]) / other.beaten[j])
    if not log_ratio > -exponential(rng):
        own.atom[k] = current
        return
    own.beaten[k] = beaten
    for j in range(other.size):
        if other.wins[j] and low <= other.atom[j] <= high:
            other.beaten[j] = _mass_below(own, other.atom[j])


@kernel(inline=True)
def _real(process: Process, start: int) -> Lanes:
    return lane_numbers() < process.size - start


@kernel(inline=True)
def _mass_below(process: Process, point: float) -> float:
    """Summed afresh, since a running total would not return to exactly 0."""
    mass = lanes(0.0)
    for start in range(0, process.size, WIDTH):
        mass += where(load(process.atom, start) < point, load(process.weight, start), 0.0)
    return float(np.float64(total(mass)))


@kernel()
def keep_occupied(process: Process) -> None:
    """In ascending order. By insertion, since they are few."""
    kept = 0
    for k in range(process.size):
        atom, wins, count = process.atom[k], process.wins[k], process.count[k]
        if not count:
            continue
        j, kept = np.uint64(kept), kept + 1
        while j and process.atom[j - _ONE] > atom:
            process.atom[j], process.wins[j] = process.atom[j - _ONE], process.wins[j - _ONE]
            process.count[j], j = process.count[j - _ONE], j - _ONE
        process.atom[j], process.wins[j], process.count[j] = atom, wins, count
    process.size = kept


@kernel()
def draw_losers(rng: Stream, own: Process, other: Process, urn: NDArray[np.int32]) -> None:
    """Draw the loser of each of the other process's wins from this one's Pólya urn, with its weights summed out.

    Going up from the lowest winner makes the sequential draw exact, as each earlier loser lies below all later winners.
    """
    known, admitted, balls, tau = own.size, 0, 0, math.sqrt(own.tau2)
    for j in range(other.size):
        if not other.wins[j]:
            continue
        while admitted < known and own.atom[admitted] < other.atom[j]:
            for _ in range(int(own.count[admitted])):
                urn[balls] = admitted
                balls += 1
            admitted += 1
        limit = (other.atom[j] - own.mu) / tau
        below = 0.5 * math.erfc(-limit / math.sqrt(2))
        for _ in range(int(other.wins[j])):
            ball = np.uint64(uniform(rng) * (balls + own.alpha * below))
            if ball < balls:
                k = urn[ball]
            else:
                k = own.size
                if k == MAX_ATOMS:
                    raise OverflowError("the concentration needs more than 16,000 atoms; give `alpha` a smaller prior")
                own.atom[k], own.wins[k], own.count[k] = own.mu + tau * _normal_below(rng, limit, below), 0, 0
                own.size += 1
            own.count[np.uint32(k)] += 1
            urn[np.uint64(balls)] = k
            balls += 1


@kernel(inline=True)
def _normal_below(rng: Stream, limit: float, mass: float) -> float:
    if limit < -3:
        return -normal_tail(rng, -limit, np.inf)
    p = min(max(uniform(rng) * mass, 1e-15), 1 - 2.0**-24)
    return min(float(lane(normal_quantile(lanes(p)), 0)), limit - 1e-9)


@kernel()
def draw_process(rng: Stream, process: Process, prior: ProcessPrior, n: int) -> None:
    """Draw μ, τ², α and then the whole process, given its occupied atoms. With none, this is a draw from the prior."""
    occupied, atoms, draws = process.size, 0.0, 0.0
    for k in range(occupied):
        atoms, draws = atoms + process.atom[k], draws + process.count[k]
    precision = 1 / prior.mu[1] + occupied / process.tau2
    centre = (prior.mu[0] / prior.mu[1] + atoms / process.tau2) / precision
    process.mu = centre + normal(rng) / math.sqrt(precision)
    squares = 0.0
    for k in range(occupied):
        squares += (process.atom[k] - process.mu) ** 2
    process.tau2 = min((prior.tau2[1] + squares / 2) / gamma(rng, prior.tau2[0] + occupied / 2), 1e20)
    process.alpha = draw_concentration(rng, process.alpha, prior.alpha, occupied, draws)
    process.size = draw_weights(rng, process.weight, process.count, occupied, process.alpha, n)
    store(process.weight, process.size, lanes(0.0))
    for start in range(occupied, process.size, WIDTH):
        store(process.atom, start, process.mu + math.sqrt(process.tau2) * normals(rng))
