"""Choices between an observation's two ends. NumPy's `where` would mispredict half of them."""

import numpy as np

from efbench.arrays import Floats
from efbench.kernels.jit import kernel


@kernel()
def fill_inner_points(lower: Floats, upper: Floats, out: Floats) -> None:
    for i in range(out.size):
        low, high = lower[i], upper[i]
        middle = low / 2 + high / 2
        out[i] = low if middle == np.inf else high if middle == -np.inf else middle


@kernel()
def fill_last_seen(lower: Floats, upper: Floats, out: Floats) -> None:
    """The upper end, or the lower one of a right-censored observation."""
    for i in range(out.size):
        low, high = lower[i], upper[i]
        out[i] = low if high == np.inf else high


@kernel()
def fill_censoring_times(lower: Floats, upper: Floats, out: Floats) -> None:
    """-inf where an observation is not right-censored."""
    for i in range(out.size):
        low = lower[i]
        out[i] = low if upper[i] == np.inf else -np.inf
