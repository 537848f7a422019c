"""The risk table of two right-censored arms, from which every rank test is computed.

An observation is packed into one float whose last two bits hold its arm and whether it is an event. One vectorised
sort of those keys then orders the pooled data, labels and all.
"""

import numpy as np

from efbench.arrays import Floats
from efbench.kernels.jit import kernel

TIME, RISK_X, RISK_Y, EVENTS_X, EVENTS_Y = range(5)
TABLE_ROWS = 5
ROUNDING = 4 * float(np.finfo(np.float64).eps)
"""Values this close, relative to their size, are equal but for rounding."""
_LARGEST = float(np.finfo(np.float64).max)


@kernel(inline=True)
def tied(smaller: float, larger: float) -> bool:
    return smaller == larger or larger - smaller <= ROUNDING * min(abs(smaller), abs(larger), _LARGEST)


@kernel()
def pack(lower: Floats, upper: Floats, horizons: Floats, arm: int, start: int, keys: Floats) -> None:
    """Write one arm's keys from column `start` on. An event past its row's horizon counts as censored."""
    for row in range(lower.shape[0]):
        last = min(horizons[row] + ROUNDING * abs(horizons[row]), _LARGEST)
        times, ends, packed = lower[row], upper[row], keys[row, start:]
        for i in range(times.size):
            bits = np.float64(min(max(times[i], -_LARGEST), _LARGEST)).view(np.int64)
            packed[i] = np.int64(bits & ~3 | 2 * (ends[i] <= last) | arm).view(np.float64)


@kernel()
def tally(keys: Floats, n_x: int, table: Floats) -> int:
    """Fill a column of `table` for each distinct event time among one data set's sorted keys; return their number."""
    size = risk = risk_x = events = events_y = 0
    left_x, time = n_x, 0.0
    for i in range(keys.size):
        bits = int(np.float64(keys[i]).view(np.int64))
        previous, time = time, np.int64(bits & ~3).view(np.float64)
        if i == 0 or not tied(previous, time):
            size += events > 0
            risk, risk_x, events, events_y = keys.size - i, left_x, 0, 0
        events += bits >> 1 & 1
        events_y += bits >> 1 & bits & 1
        left_x -= ~bits & 1
        # Written every time and kept only if it has an event: a branch here could not be predicted.
        table[TIME, size] = time
        table[RISK_X, size], table[RISK_Y, size] = risk_x, risk - risk_x
        table[EVENTS_X, size], table[EVENTS_Y, size] = events - events_y, events_y
    return size + (events > 0)
