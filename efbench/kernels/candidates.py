"""Candidates for the second process of Kottas's model, and the likelihood of Y under each, with its labels summed out.

They all share the first process, so its kernels are found once for them all.
"""

import math
from typing import Annotated, Any

import numpy as np

from efbench.arrays import Singles
from efbench.kernels.allocation import Observations, limits_and_sides
from efbench.kernels.jit import kernel
from efbench.kernels.maxima import OfProcess, Process, fill_beaten
from efbench.kernels.records import Record, aligned
from efbench.kernels.simd import WIDTH, Lanes, lane_numbers, lanes, load, store, total, where
from efbench.kernels.special import HALF_LOG2E, LN2, exp2, log2, normal_cdf
from efbench.kernels.sticks import MAX_ATOMS

Candidates = Any
"""An array of `Candidate`."""
Kernels = Annotated[Singles, "f4", (MAX_ATOMS + 1) * WIDTH]
"""For a vector of observations, the kernel of each of θ's atoms."""
_FEW_ROWS = 75


class Candidate(Record):
    phi: Process
    theta_weight: OfProcess
    """That of each of θ's atoms in Y's mixture."""
    weight: OfProcess
    mean: OfProcess
    size: int
    """These three are of φ's atoms that can win."""
    log_likelihood: float


def new_candidates(n: int) -> Candidates:
    """The current process and its proposals. Each costs a pass over Y's n rows."""
    return aligned(1 + (3 if n <= _FEW_ROWS else 2), Candidate.dtype)


@kernel(inline=True)
def _weigh_atoms(candidate: Candidate, theta: Process) -> None:
    """As `add_winners` does, but θ's atoms keep their places."""
    phi, size = candidate.phi, 0
    fill_beaten(theta, phi, True)
    fill_beaten(phi, theta, False)
    for start in range(0, theta.size, WIDTH):
        store(candidate.theta_weight, start, load(theta.weight, start) * load(theta.beaten, start))
    for k in range(phi.size):
        candidate.weight[np.uint64(size)], candidate.mean[np.uint64(size)] = phi.weight[k] * phi.beaten[k], phi.atom[k]
        size += phi.beaten[k] > 0
    candidate.size = size


@kernel()
def fill_log_likelihoods(
    candidates: Candidates, rows: Observations, theta: Process, sd: float, kernels: Kernels
) -> None:
    """Up to a constant. As in `allocate`, an open-ended row counts by its limit, and any other by its value."""
    for i in range(candidates.size):
        _weigh_atoms(candidates[i], theta)
        candidates[i].log_likelihood = 0
    for start in range(0, rows.open_ended, WIDTH):
        limit, side = limits_and_sides(load(rows.lower, start), load(rows.upper, start))
        _add_rows(candidates, theta, kernels, True, limit, side * (1 / sd), rows.open_ended - start)
    slope = lanes(math.sqrt(HALF_LOG2E) / sd)
    for start in range(rows.open_ended, rows.n, WIDTH):
        _add_rows(candidates, theta, kernels, False, load(rows.value, start), slope, rows.n - start)


@kernel(inline=True)
def _add_rows(
    candidates: Candidates, theta: Process, kernels: Kernels, tails: bool, points: Lanes, slope: Lanes, count: int
) -> None:
    """One vector's, of which the first `count` are real."""
    for k in range(np.uint64(theta.size)):
        store(kernels, k * WIDTH, _kernel(tails, (theta.atom[k] - points) * slope))
    for i in range(candidates.size):
        candidate, chance = candidates[i], lanes(1e-30)
        for k in range(np.uint64(theta.size)):
            chance += load(kernels, k * WIDTH) * candidate.theta_weight[k]
        for k in range(np.uint64(candidate.size)):
            chance += _kernel(tails, (candidate.mean[k] - points) * slope) * candidate.weight[k]
        candidate.log_likelihood += total(where(lane_numbers() < count, log2(chance), 0.0)) * LN2


@kernel(inline=True)
def _kernel(tail: bool, distance: Lanes) -> Lanes:
    """A normal's tail, or its density as a share of its peak."""
    return normal_cdf(distance) if tail else exp2(0.0 - distance * distance)
