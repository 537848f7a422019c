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
from efbench.kernels.random import Stream, gamma, normal, normal_tail, uniform
from efbench.kernels.records import Record
from efbench.kernels.simd import lane, lanes
from efbench.kernels.special import normal_quantile
from efbench.kernels.sticks import MAX_ATOMS, draw_concentration, draw_weights

_ROOM = MAX_ATOMS + 24
_Doubles = Annotated[Floats, "f8", _ROOM]


class Process(Record):
    """A drawn Dirichlet process with base measure N(mu, tau2). Its atoms are sorted between steps."""

    size: int
    alpha: float
    mu: float
    tau2: float
    weight: Annotated[Singles, "f4", _ROOM]
    slot: Annotated[NDArray[np.int32], "i4", _ROOM]
    """Where the atom stands in Y's mixture, or -1."""
    atom: _Doubles
    beaten: _Doubles
    """The other process's mass below the atom."""
    wins: _Doubles
    """The observations of Y whose mean it is."""
    count: _Doubles
    """All of its draws: X's, the wins, and the losers."""


class ProcessPrior(NamedTuple):
    mu: tuple[float, float]
    tau2: tuple[float, float]
    alpha: tuple[float, float]


@kernel()
def sort_atoms(process: Process) -> None:
    """Insertion sort: the atoms are few and nearly in order."""
    for k in range(1, process.size):
        atom, weight, wins, count = process.atom[k], process.weight[k], process.wins[k], process.count[k]
        j = k
        while j > 0 and process.atom[j - 1] > atom:
            process.atom[j], process.weight[j] = process.atom[j - 1], process.weight[j - 1]
            process.wins[j], process.count[j] = process.wins[j - 1], process.count[j - 1]
            j -= 1
        process.atom[j], process.weight[j], process.wins[j], process.count[j] = atom, weight, wins, count


@kernel()
def add_winners(own: Process, other: Process, wins_ties: bool, sd: float, mixture: Atoms) -> None:
    """Append to Y's mixture each atom that can win, weighted by its own mass times the other's mass below it."""
    passed, beaten = 0, 0.0
    for k in range(own.size):
        atom = own.atom[k]
        while passed < other.size and (other.atom[passed] < atom or (wins_ties and other.atom[passed] == atom)):
            beaten += other.weight[passed]
            passed += 1
        own.beaten[k] = 1.0 if passed == other.size else beaten
        own.slot[k] = mixture.size if passed else -1
        if passed:
            slot = mixture.size
            mixture.weight[slot] = max(own.weight[k] * own.beaten[k], 1e-25)
            mixture.mean[slot], mixture.sd[slot] = atom, sd
            mixture.size += 1


@kernel()
def move_atom(rng: Stream, own: Process, other: Process, k: int, proposal: float) -> None:
    """Metropolis–Hastings, for a `proposal` drawn from the atom's normal conditional, which ignores the order.

    With the losers summed out, what remains of the likelihood is Π beaten^wins over both processes' atoms.
    """
    current, weight = own.atom[k], own.weight[k]
    beaten, log_ratio = 0.0, 0.0
    for j in range(other.size):
        beaten += other.weight[j] * (other.atom[j] < proposal)
        change = int(proposal < other.atom[j]) - int(current < other.atom[j])
        if change and other.wins[j]:
            log_ratio += other.wins[j] * math.log(
                _mass_below(own, other.atom[j], k, weight * (change > 0)) / other.beaten[j]
            )
    if own.wins[k]:
        log_ratio += own.wins[k] * math.log(beaten / own.beaten[k])
    if log_ratio >= 0 or math.log(uniform(rng)) < log_ratio:
        own.atom[k], own.beaten[k] = proposal, beaten
        for j in range(other.size):
            if (proposal < other.atom[j]) != (current < other.atom[j]):
                other.beaten[j] = _mass_below(own, other.atom[j], k, weight * (proposal < other.atom[j]))


@kernel(inline=True)
def _mass_below(process: Process, point: float, skipped: int, mass: float) -> float:
    """Summed afresh, since a running total would not return to exactly 0."""
    whole = float(mass)
    for k in range(process.size):
        whole += process.weight[k] * (process.atom[k] < point and k != skipped)
    return whole


@kernel()
def keep_occupied(process: Process) -> None:
    kept = 0
    for k in range(process.size):
        if process.count[k]:
            process.atom[kept], process.wins[kept] = process.atom[k], process.wins[k]
            process.count[kept] = process.count[k]
            kept += 1
    process.size = kept
    sort_atoms(process)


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
    for k in range(occupied, process.size):
        process.atom[k] = process.mu + math.sqrt(process.tau2) * normal(rng)
    sort_atoms(process)
