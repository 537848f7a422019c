"""Drawing and censoring a study's data, where NumPy would take longer than a rank test of them."""

import math

import numpy as np

from efbench.arrays import Floats, Seeds
from efbench.kernels.jit import kernel

_LAYERS = 256
_TAIL = 3.6541528853610088
"""Where the tail starts when 256 layers of equal area cover the half-normal curve."""
Sfc64 = tuple[np.uint64, np.uint64, np.uint64, np.uint64]


def _layer_widths() -> Floats:
    """From the base, whose width stands for its rectangle and the tail together, up to 0."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    widths = [area / height, _TAIL]
    while len(widths) < _LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.array([*widths, 0])


_WIDTHS = _layer_widths()
_HEIGHTS = np.exp(-(_WIDTHS**2) / 2)


@kernel(inline=True)
def _sfc64(state: Sfc64) -> tuple[np.uint64, Sfc64]:
    a, b, c, counter = state
    bits = a + b + counter
    rotated = (c << np.uint64(24)) | (c >> np.uint64(40))
    return bits, (b ^ (b >> np.uint64(11)), c + (c << np.uint64(3)), rotated + bits, counter + np.uint64(1))


@kernel(inline=True)
def _uniform(state: Sfc64) -> tuple[float, Sfc64]:
    bits, state = _sfc64(state)
    return float((np.int64(bits >> np.uint64(12)) + 0.5) * 2.0**-52), state


@kernel(inline=True)
def _normal(state: Sfc64) -> tuple[float, Sfc64]:
    """Marsaglia and Tsang's ziggurat. The layer and the position come from different bits."""
    while True:
        bits, state = _sfc64(state)
        layer = bits & np.uint64(_LAYERS - 1)
        above = layer + np.uint64(1)
        z = (np.int64(bits) >> 10) * 2.0**-53 * _WIDTHS[layer]
        if abs(z) < _WIDTHS[above]:
            return z, state
        u, state = _uniform(state)
        while layer == 0:
            v, state = _uniform(state)
            excess = -math.log(u) / _TAIL
            if -2 * math.log(v) > excess * excess:
                return math.copysign(_TAIL + excess, z), state
            u, state = _uniform(state)
        if _HEIGHTS[layer] + u * (_HEIGHTS[above] - _HEIGHTS[layer]) < math.exp(-z * z / 2):
            return z, state


@kernel()
def fill_normal(words: Seeds, mean: float, sd: float, out: Floats) -> None:
    """`words` are four random words, which start the stream."""
    state = words[0], words[1], words[2], words[3]
    for i in range(out.size):
        z, state = _normal(state)
        out[i] = mean + sd * z


@kernel()
def censor_right(values: Floats, limits: Floats) -> None:
    """In place: `limits` become the lower ends, and `values` the upper."""
    for i in range(values.size):
        value, limit = values[i], limits[i]
        limits[i], values[i] = min(value, limit), np.inf if value > limit else value


@kernel()
def count_censored(lower: Floats, upper: Floats, inexact: Floats, right: Floats) -> None:
    """For each row, how many observations are not exact, and how many are right-censored."""
    for row in range(lower.shape[0]):
        not_exact = open_above = 0
        for i in range(lower.shape[1]):
            not_exact += lower[row, i] != upper[row, i]
            open_above += upper[row, i] == np.inf
        inexact[row], right[row] = not_exact, open_above
