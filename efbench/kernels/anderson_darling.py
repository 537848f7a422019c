"""The two-sample Anderson-Darling statistic, in Scholz and Stephens's form for ties."""

import math

from efbench.arrays import Floats
from efbench.kernels.jit import kernel
from efbench.kernels.tally import EVENTS_X, EVENTS_Y, RISK_X, RISK_Y, tally


@kernel()
def signed_roots(keys: Floats, n_x: int, table: Floats, roots: Floats) -> None:
    """±√A² for each row, where A² = (n − 1) / (n n_x n_y) Σ t (n M − n_x B)² / (B (n − B) − n t / 4).

    The sum is over groups of t tied values. B counts the values below a group and half of those in it, and M counts
    X's alone. The sign is that of Wilcoxon's statistic. NaN if all values are tied.
    """
    n = keys.shape[1]
    for row in range(keys.shape[0]):
        size, total, direction = tally(keys[row], n_x, table), 0.0, 0.0
        for j in range(size):
            tied = table[EVENTS_X, j] + table[EVENTS_Y, j]
            below = n - table[RISK_X, j] - table[RISK_Y, j] + tied / 2
            gap = n * (n_x - table[RISK_X, j] + table[EVENTS_X, j] / 2) - n_x * below
            total += tied * gap * gap / (below * (n - below) - n * tied / 4)
            direction += tied * gap
        root = math.sqrt(total * (n - 1) / n / n_x / (n - n_x))
        roots[row] = root if direction >= 0 else -root
