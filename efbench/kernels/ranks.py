"""The Mann-Whitney count and its variances, for complete data."""

from typing import NamedTuple

from efbench.arrays import Floats
from efbench.kernels.jit import kernel
from efbench.kernels.tally import EVENTS_X, EVENTS_Y, RISK_X, RISK_Y, has_ties, tally, unpack


class PlacementSums(NamedTuple):
    """For each data set. An X's placement counts the Ys above it and a Y's the Xs below it, ties by half."""

    pairs: Floats
    """Mann and Whitney's U, to which either arm's placements sum."""
    squares_x: Floats
    squares_y: Floats
    """Of the placements' deviations from their mean."""
    ties: Floats
    """The sum of t³ − t over groups of t tied values."""


@kernel()
def placement_sums(keys: Floats, n_x: int, table: Floats, sums: PlacementSums) -> None:
    for row in range(keys.shape[0]):
        found = _with_ties(keys[row], n_x, table) if has_ties(keys[row]) else _without_ties(keys[row], n_x)
        sums.pairs[row], sums.squares_x[row], sums.squares_y[row], sums.ties[row] = found


@kernel(inline=True)
def _with_ties(keys: Floats, n_x: int, table: Floats) -> tuple[float, float, float, float]:
    size = tally(keys, n_x, table)
    count = ties = squares_x = squares_y = 0.0
    for j in range(size):
        count += table[EVENTS_X, j] * (table[RISK_Y, j] - table[EVENTS_Y, j] / 2)
    mean_x, mean_y = count / n_x, count / (keys.size - n_x)
    for j in range(size):
        here_x, here_y = table[EVENTS_X, j], table[EVENTS_Y, j]
        squares_x += here_x * (table[RISK_Y, j] - here_y / 2 - mean_x) ** 2
        squares_y += here_y * (n_x - table[RISK_X, j] + here_x / 2 - mean_y) ** 2
        ties += (here_x + here_y) ** 3 - (here_x + here_y)
    return count, squares_x, squares_y, ties


@kernel(inline=True)
def _without_ties(keys: Floats, n_x: int) -> tuple[float, float, float, float]:
    """One pass in whole numbers, which a million observations per arm do not overflow."""
    n_y = keys.size - n_x
    below, above, count, squares_x, squares_y = 0, n_y, 0, 0, 0
    for i in range(keys.size):
        in_y = unpack(keys[i])[2]
        count += -in_y & below
        squares_y += -in_y & below * below
        squares_x += in_y - 1 & above * above
        below, above = below + 1 - in_y, above - in_y
    return float(count), _centred(squares_x, count, n_x), _centred(squares_y, count, n_y), 0.0


@kernel(inline=True)
def _centred(squares: int, total: int, n: int) -> float:
    """squares − total² / n, without cancellation."""
    whole, rest = total // n, total % n
    return squares - whole * (total + rest) - rest * rest / n
