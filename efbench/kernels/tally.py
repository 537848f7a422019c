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
    return (smaller == larger) | (larger - smaller <= ROUNDING * min(abs(smaller), abs(larger), _LARGEST))


@kernel()
def pack(lower: Floats, upper: Floats, arm: int, start: int, keys: Floats) -> None:
    """Write one arm's keys from column `start` on."""
    for row in range(lower.shape[0]):
        times, ends, packed = lower[row], upper[row], keys[row, start:]
        for i in range(times.size):
            bits = np.float64(min(max(times[i], -_LARGEST), _LARGEST)).view(np.int64)
            packed[i] = np.int64(bits & ~3 | 2 * (ends[i] <= _LARGEST) | arm).view(np.float64)


@kernel()
def censor_past(keys: Floats, horizons: Floats, out: Floats) -> None:
    """The same keys, but an event past its row's horizon counts as censored."""
    for row in range(keys.shape[0]):
        last, given, censored = horizons[row] + ROUNDING * abs(horizons[row]), keys[row], out[row]
        for i in range(given.size):
            bits = np.float64(given[i]).view(np.int64)
            censored[i] = np.int64(bits if unpack(given[i])[0] <= last else bits & ~2).view(np.float64)


@kernel(inline=True)
def unpack(key: float) -> tuple[float, int, int]:
    """A key's time, 1 if it is an event, and 1 if it is Y's."""
    bits = int(np.float64(key).view(np.int64))
    return np.int64(bits & ~3).view(np.float64), bits >> 1 & 1, bits & 1


@kernel(inline=True)
def has_ties(keys: Floats) -> bool:
    """A vectorised pass, after which continuous data can take a shorter way."""
    found = 0
    for i in range(keys.size - 1):
        found += tied(unpack(keys[i])[0], unpack(keys[i + 1])[0])
    return found > 0


@kernel()
def tally(keys: Floats, n_x: int, table: Floats) -> int:
    """Fill a column of `table` for each distinct event time among one data set's sorted keys; return their number."""
    # Each observation writes a column, which is kept only if it has an event: a branch could not be predicted.
    size, left_x, left_y = 0, float(n_x), float(keys.size - n_x)
    if not has_ties(keys):
        for i in range(keys.size):
            time, event, in_y = unpack(keys[i])
            is_y = float(in_y)
            _write(table, size, time, left_x, left_y, 1 - is_y, is_y)
            size, left_x, left_y = size + event, left_x - (1 - is_y), left_y - is_y
        return size
    previous, risk_x, risk_y, events, events_y = unpack(keys[0])[0], left_x, left_y, 0, 0
    for i in range(keys.size):
        time, event, in_y = unpack(keys[i])
        if not tied(previous, time):
            size, risk_x, risk_y, events, events_y = size + (events > 0), left_x, left_y, 0, 0
        events, events_y = events + event, events_y + (event & in_y)
        _write(table, size, time, risk_x, risk_y, float(events - events_y), float(events_y))
        previous, left_x, left_y = time, left_x - (1 - in_y), left_y - in_y
    return size + (events > 0)


@kernel(inline=True)
def _write(table: Floats, column: int, time: float, risk_x: float, risk_y: float, in_x: float, in_y: float) -> None:
    at = np.uint64(column)  # Unsigned, or numba would test each time for an index from the end.
    table[TIME, at], table[RISK_X, at], table[RISK_Y, at] = time, risk_x, risk_y
    table[EVENTS_X, at], table[EVENTS_Y, at] = in_x, in_y
