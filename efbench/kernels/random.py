"""Random numbers for the samplers: a xoshiro128+ stream in each lane, and one splitmix64 stream for scalars.

Normal and exponential variates that are wanted a few at a time come from stocks, which are refilled by the vector.
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from efbench.arrays import Singles
from efbench.kernels.jit import kernel
from efbench.kernels.records import Record
from efbench.kernels.simd import (
    WIDTH,
    Lanes,
    first_flag,
    flags,
    lane,
    lane_numbers,
    lanes,
    load,
    maximum,
    minimum,
    reinterpret,
    sqrt,
    store,
    where,
)
from efbench.kernels.special import LN2, exp2, log2, normal_quantile

_STOCK = 8 * WIDTH


class Stream(Record):
    words: Annotated[NDArray[np.uint32], "u4", 4 * WIDTH]
    normals: Annotated[Singles, "f4", _STOCK + WIDTH]
    exponentials: Annotated[Singles, "f4", _STOCK + WIDTH]
    normals_left: int
    exponentials_left: int
    counter: Annotated[np.uint64, "u8"]


_ONE_BITS = 0x3F800000
_LEAST = 1e-30


@kernel(inline=True)
def _splitmix(rng: Stream) -> np.uint64:
    rng.counter += np.uint64(0x9E3779B97F4A7C15)
    bits = (rng.counter ^ (rng.counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint64(bits ^ (bits >> np.uint64(31)))


@kernel()
def seed_stream(rng: Stream, seed: np.uint64, stream: int) -> None:
    rng.normals_left = rng.exponentials_left = 0
    rng.counter = seed
    rng.counter = _splitmix(rng) + np.uint64(stream)
    rng.counter = _splitmix(rng)
    for i in range(4 * WIDTH):
        rng.words[i] = _splitmix(rng) >> np.uint64(32)


def new_stream(seed: int | np.uint64, stream: int = 0) -> Stream:
    """One of the independent streams that belong to `seed`."""
    rng = Stream.new()
    seed_stream(rng, np.uint64(seed), stream)
    return rng


@kernel(inline=True)
def uniform(rng: Stream) -> float:
    """In the open interval (0, 1)."""
    return float((np.int64(_splitmix(rng) >> np.uint64(12)) + 0.5) * 2.0**-52)


@kernel(inline=True)
def uniforms(rng: Stream) -> Lanes:
    """The midpoints of 2^23 equal bins of (0, 1)."""
    words = rng.words
    a, b, c, d = load(words, 0), load(words, WIDTH), load(words, 2 * WIDTH), load(words, 3 * WIDTH)
    drawn = a + d
    c, d = c ^ a, d ^ b
    store(words, 0, a ^ d)
    store(words, WIDTH, b ^ c)
    store(words, 2 * WIDTH, c ^ (b << 9))
    store(words, 3 * WIDTH, (d << 11) | ((d >> 21) & 0x7FF))
    return reinterpret(((drawn >> 9) & 0x7FFFFF) | _ONE_BITS) - (1 - 2.0**-24)


@kernel(inline=True)
def normals(rng: Stream) -> Lanes:
    return normal_quantile(uniforms(rng))


@kernel()
def _stock_normals(rng: Stream) -> None:
    for start in range(0, _STOCK, WIDTH):
        store(rng.normals, start, normals(rng))
    rng.normals_left = _STOCK


@kernel()
def _stock_exponentials(rng: Stream) -> None:
    for start in range(0, _STOCK, WIDTH):
        store(rng.exponentials, start, log2(uniforms(rng)) * -LN2)
    rng.exponentials_left = _STOCK


@kernel(inline=True)
def _take_normals(rng: Stream, count: int) -> np.uint64:
    """Where in the stock they begin."""
    if rng.normals_left < count:
        _stock_normals(rng)
    rng.normals_left -= count
    return np.uint64(rng.normals_left)


@kernel(inline=True)
def _take_exponentials(rng: Stream, count: int) -> np.uint64:
    if rng.exponentials_left < count:
        _stock_exponentials(rng)
    rng.exponentials_left -= count
    return np.uint64(rng.exponentials_left)


@kernel(inline=True)
def normal(rng: Stream) -> float:
    return float(np.float64(rng.normals[_take_normals(rng, 1)]))


@kernel(inline=True)
def exponential(rng: Stream) -> float:
    return float(np.float64(rng.exponentials[_take_exponentials(rng, 1)]))


@kernel(inline=True)
def relaxed_normals(rng: Stream, count: int, last: Lanes, correlation: Lanes) -> Lanes:
    """In the first `count` lanes, standard normal variates if the `last` ones are (Adler)."""
    fresh = where(lane_numbers() < count, load(rng.normals, _take_normals(rng, count)), 0.0)
    return correlation * last + sqrt(1.0 - correlation * correlation) * fresh


@kernel()
def gamma(rng: Stream, shape: float) -> float:
    """One variate, by the method of `gammas`."""
    drawn = _first_accepted(rng, shape - 1 / 3 if shape >= 1 else shape + 2 / 3, normal(rng), exponential(rng), 0.0)
    return drawn if shape >= 1 else max(drawn * math.exp(-exponential(rng) / shape), _LEAST)


@kernel(inline=True)
def _first_accepted(rng: Stream, d: float, z: float, allowance: float, correlation: float) -> float:
    """d (1 + z / √9d)³, once the exponential `allowance` exceeds z's cost. A bound on that mostly spares the log."""
    c = 1 / math.sqrt(9 * d)
    while True:
        step = c * z
        root = 1 + step
        if allowance * min(root, 1.0) > 0.75 * d * step**4:
            break
        if root > 0 and allowance > d * (step * (step * (step - 1.5) + 3) - 3 * math.log1p(step)):
            break
        z, allowance = correlation * z + math.sqrt(1 - correlation**2) * normal(rng), exponential(rng)
    return d * root**3


@kernel(inline=True)
def relaxed_gammas(rng: Stream, count: int, shape: Lanes, last: Lanes, correlation: Lanes) -> Lanes:
    """In the first `count` lanes, gamma variates if the `last` ones are, and about so correlated to them.

    The normal variate behind each moves on until it is accepted again, which leaves its law as it was.
    """
    d = maximum(shape, 1.0) - 1 / 3
    width = sqrt(d * 9.0)
    z = relaxed_normals(rng, count, (exp2(log2(last / d) * (1 / 3)) - 1.0) * width, correlation)
    step, allowance = z * (1.0 / width), load(rng.exponentials, _take_exponentials(rng, count))
    root = step + 1.0
    drawn, cost = d * root * root * root, step * step * (step * step) * (d * 0.75)
    doubtful = flags((lane_numbers() < count) & ((allowance * minimum(root, 1.0) <= cost) | (shape < 1.0)))
    while doubtful:
        k, doubtful = first_flag(doubtful), doubtful & (doubtful - 1)
        own = _in_doubt(rng, lane(shape, k), lane(z, k), lane(allowance, k), lane(correlation, k))
        drawn = where(lane_numbers() == k, own, drawn)
    return drawn


@kernel()
def _in_doubt(rng: Stream, shape: float, z: float, allowance: float, correlation: float) -> float:
    if shape < 1:
        return gamma(rng, np.float64(shape))
    return _first_accepted(rng, shape - 1 / 3, np.float64(z), np.float64(allowance), np.float64(correlation))


@kernel()
def gammas(rng: Stream, shape: Lanes) -> Lanes:
    """Marsaglia and Tsang's method; a shape a below 1 takes Gamma(a + 1) U^(1/a)."""
    small = shape < 1.0
    d = where(small, shape + 1.0, shape) - 1 / 3
    c = (1 / 3) / sqrt(d)
    drawn = lanes(0.0)
    while flags(drawn == 0.0):
        z = normals(rng)
        step = c * z
        root = step + 1.0
        # The log acceptance ratio, d (3 log(1 + s) - 3s + 3s²/2 - s³), by its series where it would cancel.
        series = step * step * step * step * (step * (step * -0.5 + 0.6) - 0.75)
        direct = log2(root) * (3 * LN2) - step * (step * (step - 1.5) + 3.0)
        ratio = d * where(step * step < 0.0025, series, direct)
        accepted = (drawn == 0.0) & (root > 1e-6) & (log2(uniforms(rng)) * LN2 < ratio)
        drawn = where(accepted, d * root * root * root, drawn)
    if flags(small):
        drawn = where(small, exp2(log2(drawn) + log2(uniforms(rng)) / shape), drawn)
    return drawn


@kernel()
def shapes_to_gammas(rng: Stream, values: Singles, count: int) -> None:
    """Replace each of the first `count` values by a gamma variate of that shape."""
    for start in range(0, count, WIDTH):
        store(values, start, gammas(rng, where(lane_numbers() < count - start, load(values, start), 100.0)))


@kernel()
def normal_tail(rng: Stream, lower: float, upper: float) -> float:
    """A standard normal in (lower, upper], for any lower > 0 however far out, by rejection from an exponential."""
    reach = -math.expm1(-lower * (upper - lower))
    while True:
        excess = -math.log1p(-reach * uniform(rng)) / lower
        if not math.log(uniform(rng)) > -0.5 * excess * excess:
            return lower + excess
