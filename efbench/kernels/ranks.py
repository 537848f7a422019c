"""The Mann-Whitney count and its variances, for complete data."""

from efbench.arrays import Floats
from efbench.kernels.jit import kernel
from efbench.kernels.tally import EVENTS_X, EVENTS_Y, RISK_X, RISK_Y, tally


@kernel()
def placement_sums(keys: Floats, n_x: int, table: Floats, sums: Floats) -> None:
    """For each row: U, each arm's sum of squared deviations of its placements, and the sum of t³ − t over ties.

    An X's placement counts the Ys above it and a Y's the Xs below it, ties by half. Either arm's sum to U.
    """
    n_y = keys.shape[1] - n_x
    for row in range(keys.shape[0]):
        size = tally(keys[row], n_x, table)
        count = ties = squares_x = squares_y = 0.0
        for j in range(size):
            count += table[EVENTS_X, j] * (table[RISK_Y, j] - table[EVENTS_Y, j] / 2)
        mean_x, mean_y = count / n_x, count / n_y
        for j in range(size):
            here_x, here_y = table[EVENTS_X, j], table[EVENTS_Y, j]
            squares_x += here_x * (table[RISK_Y, j] - here_y / 2 - mean_x) ** 2
            squares_y += here_y * (n_x - table[RISK_X, j] + here_x / 2 - mean_y) ** 2
            ties += (here_x + here_y) ** 3 - (here_x + here_y)
        sums[0, row], sums[1, row], sums[2, row], sums[3, row] = count, squares_x, squares_y, ties
