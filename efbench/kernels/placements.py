"""Ranks under any censoring: each observation is spread over its interval as the pooled NPMLE would have it.

An observation's placement is the share of the other arm below it, and its rank the share of both arms, ties by half.
"""

from typing import NamedTuple

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.kernels.jit import kernel


class PooledFits(NamedTuple):
    """Each row's NPMLE, as in `Fits`, but with the observations of each arm in any order."""

    first: Ints
    stop: Ints
    right: Floats
    cdf: Floats
    bins: Ints


class RankMoments(NamedTuple):
    """For each data set."""

    excess: Floats
    """The precedence of the spread observations, less ½."""
    squares_x: Floats
    squares_y: Floats
    cubes_x: Floats
    cubes_y: Floats
    """Of the placements' deviations from their arm's mean."""
    rank_variance: Floats
    rank_cubes: Floats
    """Of the ranks of both arms together."""
    uncensored_variance: Floats
    """What that would be if each observation's bin were known."""
    hidden_x: Floats
    hidden_y: Floats
    """The mean variance of a rank within an observation's interval: what each arm's own censoring takes from that."""
    reach: Floats
    """The largest distance of a rank from ½."""


@kernel(allocates=True)
def rank_moments(fits: PooledFits, floors: Floats, horizons: Floats, n_x: int, out: RankMoments) -> None:
    """The bins up to a row's floor form one tie, and those past its horizon another."""
    first, stop, right, cdf, bins = fits
    n = first.shape[1]
    below_x, below_y, below_both = np.empty(n + 1), np.empty(n + 1), np.empty(n + 1)
    for row in range(len(first)):
        edges, tops = cdf[row, : bins[row] + 1], right[row, : bins[row]]
        low, high = _count_up_to(tops, floors[row]), _count_up_to(tops, horizons[row])
        first_x, stop_x, first_y, stop_y = first[row, :n_x], stop[row, :n_x], first[row, n_x:], stop[row, n_x:]
        _integrate_share_below(first_x, stop_x, edges, low, high, below_x)
        _integrate_share_below(first_y, stop_y, edges, low, high, below_y)
        mean_x, out.squares_x[row], out.cubes_x[row], _ = _moments(first_x, stop_x, edges, below_y)
        mean_y, out.squares_y[row], out.cubes_y[row], _ = _moments(first_y, stop_y, edges, below_x)
        out.excess[row] = (mean_y - mean_x) / 2
        for j in range(edges.size):
            below_both[j] = (n_x * below_x[j] + (n - n_x) * below_y[j]) / n
        _, squares, out.rank_cubes[row], out.reach[row] = _moments(first[row], stop[row], edges, below_both)
        squared = below_x  # It is free again.
        squared[0] = 0.0
        for j in range(edges.size - 1):
            rise, mass = below_both[j + 1] - below_both[j], edges[j + 1] - edges[j]
            squared[j + 1] = squared[j] + (rise * min(rise / mass, 1.0) if mass > 0 else 0.0)
        out.hidden_x[row] = _mean_variance(first_x, stop_x, edges, below_both, squared)
        out.hidden_y[row] = _mean_variance(first_y, stop_y, edges, below_both, squared)
        tied = edges[low] ** 3 + (1 - edges[high]) ** 3
        for j in range(low, high):
            tied += (edges[j + 1] - edges[j]) ** 3
        out.rank_variance[row], out.uncensored_variance[row] = squares / (n - 1), (1 - tied) / 12 * n / (n - 1)


@kernel(inline=True)
def _count_up_to(values: Floats, limit: float) -> int:
    count = 0
    for i in range(values.size):
        count += values[i] <= limit
    return count


@kernel()
def _integrate_share_below(first: Ints, stop: Ints, cdf: Floats, low: int, high: int, out: Floats) -> None:
    """Up to each edge, ∫ (the arm's share below t) dH(t), for the pooled distribution H."""
    for j in range(cdf.size):
        out[j] = 0.0
    for i in range(first.size):  # First the steps of the arm's density with respect to H,
        start, end = np.uint64(first[i]), np.uint64(stop[i])
        density = 1 / (first.size * (cdf[end] - cdf[start]))
        out[start] += density
        out[end] -= density
    density = share = 0.0
    for j in range(cdf.size - 1):  # then its own distribution function,
        density, out[j] = density + out[j], share
        share += density * (cdf[j + 1] - cdf[j])
    out[cdf.size - 1] = share
    in_floor, past_horizon, total = out[low] / 2, (out[high] + share) / 2, 0.0
    for j in range(cdf.size - 1):  # and last the integral.
        middle = in_floor if j < low else past_horizon if j >= high else (out[j] + out[j + 1]) / 2
        out[j] = total
        total += middle * (cdf[j + 1] - cdf[j])
    out[cdf.size - 1] = total


@kernel(inline=True)
def _mean_variance(first: Ints, stop: Ints, cdf: Floats, integral: Floats, of_squares: Floats) -> float:
    total = 0.0
    for i in range(first.size):
        start, end = np.uint64(first[i]), np.uint64(stop[i])
        inverse = 1 / (cdf[end] - cdf[start])
        total += (of_squares[end] - of_squares[start]) * inverse - ((integral[end] - integral[start]) * inverse) ** 2
    return total / first.size


@kernel(inline=True)
def _moments(first: Ints, stop: Ints, cdf: Floats, integral: Floats) -> tuple[float, float, float, float]:
    """Of a share's mean over each observation's interval: its mean, its sums of squares and cubes, its reach from ½."""
    total = squares = cubes = reach = 0.0
    for i in range(first.size):
        start, end = np.uint64(first[i]), np.uint64(stop[i])
        distance = (integral[end] - integral[start]) / (cdf[end] - cdf[start]) - 0.5
        total, squares, cubes = total + distance, squares + distance**2, cubes + distance**3
        reach = max(reach, abs(distance))
    mean = total / first.size
    squares, cubes = max(squares - total * mean, 0.0), cubes - 3 * mean * squares + 2 * total * mean**2
    # Where nothing varies, rounding could leave cubes that no such squares allow.
    return 0.5 + mean, squares, min(max(cubes, -(squares**1.5)), squares**1.5), reach
