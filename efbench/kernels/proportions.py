"""Miettinen and Nurminen's score test for a difference of proportions, Y's less X's, over one stratum or several."""

from math import acos, cos, pi, sqrt

from efbench.arrays import Floats
from efbench.kernels.jit import kernel

_BISECTIONS = 36


@kernel()
def score_tests(shares: Floats, sizes: Floats, weights: Floats, null: float, z: float, found: Floats) -> None:
    """For each row, the variance of the weighted difference were it `null`, and the ends of its interval at ± z.

    `shares` and `sizes` have the shape (rows, strata, 2), the `weights` sum to 1, and `found` has three rows.
    """
    for row in range(len(shares)):
        estimate = 0.0
        for stratum in range(weights.size):
            estimate += weights[stratum] * (shares[row, stratum, 1] - shares[row, stratum, 0])
        found[0, row] = _variance(shares[row], sizes[row], weights, null)
        for end in range(2):
            inside, outside = estimate, 2.0 * end - 1
            for _ in range(_BISECTIONS):
                middle = (inside + outside) / 2
                if (middle - estimate) ** 2 > z * z * _variance(shares[row], sizes[row], weights, middle):
                    outside = middle
                else:
                    inside = middle
            found[1 + end, row] = outside


@kernel()
def _variance(shares: Floats, sizes: Floats, weights: Floats, difference: float) -> float:
    variance = 0.0
    for stratum in range(weights.size):
        n_x, n_y = sizes[stratum, 0], sizes[stratum, 1]
        of_y = _likeliest(shares[stratum, 0], shares[stratum, 1], n_x / n_y, difference)
        of_x = of_y - difference
        own = of_x * (1 - of_x) / n_x + of_y * (1 - of_y) / n_y
        variance += weights[stratum] ** 2 * own * (n_x + n_y) / (n_x + n_y - 1)
    return variance


@kernel(inline=True)
def _likeliest(share_x: float, share_y: float, ratio: float, difference: float) -> float:
    """Y's likeliest proportion given the difference: a root of Farrington and Manning's cubic. `ratio` is n_x / n_y."""
    if difference == 0:
        return (share_y + ratio * share_x) / (1 + ratio)
    b = -(1 + ratio + share_y + ratio * share_x + difference * (ratio + 2)) / (1 + ratio)
    c = (difference**2 + difference * (2 * share_y + ratio + 1) + share_y + ratio * share_x) / (1 + ratio)
    d = -share_y * difference * (1 + difference) / (1 + ratio)
    radius = sqrt(max(b * b / 9 - c / 3, 1e-100))
    angle = acos(min(max((b**3 / 27 - b * c / 6 + d / 2) / radius**3, -1.0), 1.0))
    return min(max(2 * radius * cos((pi + angle) / 3) - b / 3, difference, 0.0), 1 + difference, 1.0)
