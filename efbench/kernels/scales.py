"""What a mixture needs to know of each data set in a batch before its sampler starts. Sorted rows end in any NaNs."""

import math

import numpy as np

from efbench.arrays import Floats, Singles
from efbench.kernels.jit import kernel
from efbench.kernels.simd import WIDTH, Lanes, lanes, load, maximum, sqrt, store, where
from efbench.kernels.special import LN2, log2
from efbench.kernels.tally import tied

ORDER_STATISTICS = 33
_ANCHORS = (0, 1, 4, 8, 12, 16, 20, 24, 28, 31, 32)
_CANDIDATES = len(_ANCHORS) ** 2
_FARTHEST = 1e18
"""Float32 can square it."""


@kernel(inline=True)
def _known(ordered: Floats) -> int:
    size = ordered.size
    while size and math.isnan(ordered[size - 1]):
        size -= 1
    return size


@kernel(inline=True)
def _at_rank(ordered: Floats, rank: float) -> float:
    below = int(rank)
    step = ordered[min(below + 1, ordered.size - 1)] - ordered[below]
    return float(ordered[below] + (rank - below) * step)


@kernel()
def fill_mean_and_sd(ordered: Floats, mean: Floats, sd: Floats) -> None:
    """The sd is 1 where nothing varies. In units of the range, no square overflows."""
    for row in range(len(ordered)):
        values = ordered[row, : _known(ordered[row])]
        mean[row], sd[row] = values[0] if values.size else 0.0, 1.0
        reach = values[-1] - values[0] if values.size else 0.0
        if reach > 0:
            middle, first, second = values[values.size // 2], 0.0, 0.0
            for value in values:
                offset = (value - middle) / reach
                first, second = first + offset, second + offset * offset
            mean[row] = middle + reach * (first / values.size)
            sd[row] = reach * math.sqrt(second / values.size - (first / values.size) ** 2)


@kernel(allocates=True)
def fill_most_normal(ordered: Floats, scores: Floats, origin: Floats, unit: Floats) -> None:
    """The asinh((x − origin) / unit) under which some order statistics correlate best with their normal `scores`.

    Candidates are order statistics and their distances, so the choice follows any change of the data's units.
    """
    points = np.empty(ORDER_STATISTICS)
    units, fits = np.ones(_CANDIDATES + WIDTH, np.float32), np.empty(_CANDIDATES + WIDTH, np.float32)
    offsets = np.zeros((ORDER_STATISTICS, _CANDIDATES + WIDTH), np.float32)
    for row in range(len(ordered)):
        values = ordered[row, : _known(ordered[row])]
        origin[row], unit[row] = values[0] if values.size else 0.0, 1.0
        if not values.size or values[-1] == values[0]:
            continue
        for i in range(ORDER_STATISTICS):
            points[i] = _at_rank(values, i * (values.size - 1) / (ORDER_STATISTICS - 1))
        _list_candidates(points, offsets, units)
        for start in range(0, _CANDIDATES, WIDTH):
            store(fits, start, _normality(offsets, start, 1.0 / load(units, start), scores[row]))
        best = 0
        for candidate in range(_CANDIDATES):
            best = candidate if fits[candidate] > fits[best] else best
        anchor, other = _ANCHORS[best // len(_ANCHORS)], _ANCHORS[best % len(_ANCHORS)]
        origin[row], unit[row] = points[anchor], _unit(points, anchor, other)


@kernel(inline=True)
def _unit(points: Floats, anchor: int, other: int) -> float:
    """Their distance, or else one so long that there is in effect no transform."""
    low, high = points[min(anchor, other)], points[max(anchor, other)]
    return float(10 * (points[-1] - points[0]) if tied(low, high) else high - low)


@kernel(inline=True)
def _list_candidates(points: Floats, offsets: Singles, units: Singles) -> None:
    """Each origin's are in its own shortest unit, so that a far outlier cannot round the other values together."""
    for number, anchor in enumerate(_ANCHORS):
        first, shortest = number * len(_ANCHORS), np.inf
        for other in _ANCHORS:
            shortest = min(shortest, _unit(points, anchor, other))
        for i in range(ORDER_STATISTICS):
            store(offsets[i], first, lanes(min(max((points[i] - points[anchor]) / shortest, -_FARTHEST), _FARTHEST)))
        for position, other in enumerate(_ANCHORS):
            units[first + position] = min(_unit(points, anchor, other) / shortest, 10 * _FARTHEST)


@kernel(inline=True)
def _normality(offsets: Singles, start: int, inverse_unit: Lanes, scores: Floats) -> Lanes:
    """A multiple of the correlation. The scores sum to 0."""
    first, second, product = lanes(0.0), lanes(0.0), lanes(0.0)
    for i in range(ORDER_STATISTICS):
        x = load(offsets[i], start) * inverse_unit
        bent = log2(maximum(x, 0.0 - x) + sqrt(x * x + 1.0)) * where(x < 0.0, -LN2, LN2)
        first, second, product = first + bent, second + bent * bent, product + bent * scores[i]
    return product / sqrt(second - first * first * (1 / ORDER_STATISTICS))


@kernel(allocates=True)
def fill_fine_edges(ordered: Floats, floors: Floats, horizons: Floats, out: Floats) -> None:
    """Edges that share out the distinct values between each row's limits, and reach a little beyond the values."""
    points, last = np.empty(ordered.shape[1] + 4), out.shape[1] - 1
    for row in range(len(ordered)):
        values, low, high = ordered[row, : _known(ordered[row])], floors[row], horizons[row]
        least, greatest = (values[0], values[-1]) if values.size else (0.0, 0.0)
        points[0] = min(max(least - 3, low), high)
        size = _append_within(points, 1, least - 1, low, high)
        for value in values:
            size = _append_within(points, size, value, low, high)
        size = _append_within(points, size, greatest + 1, low, high)
        size = _append_within(points, size, greatest + 3, low, high)
        for j in range(1, last):
            out[row, j] = _at_rank(points[:size], (j - 1) * (size - 1) / (last - 2))
        out[row, 0], out[row, last] = (
            low if low > -np.inf else out[row, 1],
            high if high < np.inf else out[row, last - 1],
        )


@kernel(inline=True)
def _append_within(points: Floats, size: int, value: float, low: float, high: float) -> int:
    points[size] = min(max(value, low), high)
    return size + int(points[size] > points[size - 1])
