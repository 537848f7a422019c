"""The half of a Gibbs sweep that visits the data: given a normal mixture, draw each observation's atom and value."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from efbench.arrays import Floats, Singles
from efbench.kernels.jit import kernel
from efbench.kernels.random import Stream, normal_tail, uniforms
from efbench.kernels.records import Record, aligned
from efbench.kernels.simd import (
    WIDTH,
    Lanes,
    first_flag,
    flags,
    gather,
    lane,
    lane_numbers,
    lanes,
    load,
    maximum,
    minimum,
    store,
    total,
    where,
)
from efbench.kernels.special import HALF_LOG2E, exp2, log2, normal_cdf, normal_quantile
from efbench.kernels.sticks import ROOM

NARROWEST, WIDEST = 1e-6, 1e12
"""Beyond these sds, float32 could not tell a cluster's values apart, or square their distances."""
_FAR = -5.0
_UNDERFLOW = 1e-27
"""Under this chance from all the atoms, a row is labelled by its value's log densities."""

PerAtom = Annotated[Singles, "f4", ROOM]
Tally = Annotated[Floats, "f8", ROOM]
Keys = NDArray[np.uint64]


class Atoms(Record):
    """A mixture of normals, and the observations that each of its atoms holds."""

    size: int
    weight: PerAtom
    mean: PerAtom
    sd: PerAtom
    inverse_sd: PerAtom
    height: PerAtom
    slope: PerAtom
    """The log2 of an atom's weighted density, times √2π, is height − (slope (x − mean))²."""
    heavy: int
    order: Annotated[NDArray[np.uint32], "u4", ROOM]
    number: PerAtom
    """The atoms' numbers, with the `heavy` ones first: to index by, and to put in lanes."""
    running: Annotated[Singles, "f4", ROOM * WIDTH]
    """For a vector of observations, the sum of the densities before each atom in that order."""
    count: Tally
    sum: Tally
    squares: Tally
    """The sum and the sum of squares are of the observations' distances from the atom's mean."""


class Observations(NamedTuple):
    """One arm's observations, padded to whole vectors: those with an infinite end, other censored ones, exact ones."""

    n: int
    open_ended: int
    censored: int
    """The first two kinds together."""
    lower: Singles
    upper: Singles
    value: Singles
    label: Singles
    stragglers: NDArray[np.uint32]
    """The rows that need a closer look, and after it those whose atom is a light one."""


def room_for(n: int) -> Observations:
    """For n observations, which `fill` then gives."""
    table = aligned(4 * (n // WIDTH + 2) * WIDTH).reshape(4, -1)
    table[:] = 0
    return Observations(n, 0, 0, table[0], table[1], table[2], table[3], np.zeros(n + WIDTH, np.uint32))


def row_keys(lower: Floats, upper: Floats) -> Keys:
    """Each row as one number: its kind, and 31 bits of each end. Sorted, they are in the samplers' order."""
    keys = np.empty(lower.shape, np.uint64)
    _pack(lower.reshape(-1), upper.reshape(-1), keys.reshape(-1))
    return keys


@kernel()
def _pack(lower: Floats, upper: Floats, keys: Keys) -> None:
    for i in range(keys.size):
        low, high = np.float32(lower[i]).view(np.uint32) >> 1, np.float32(upper[i]).view(np.uint32) >> 1
        kind = np.int64(upper[i] - lower[i] < np.inf) + np.int64(low == high)
        keys[i] = np.uint64(kind << 62 | np.int64(low) << 31 | np.int64(high))


@kernel()
def fill(rows: Observations, keys: Keys) -> tuple[int, int]:
    """From sorted `row_keys`; returns the two counts. Each row starts at its midpoint or its only finite end."""
    open_ended = censored = 0
    for i in range(rows.n):
        key = np.int64(keys[i])
        lower, upper = np.uint32(key >> 31 << 1).view(np.float32), np.uint32(key << 1).view(np.float32)
        low, high = lower if lower > -np.inf else upper, upper if upper < np.inf else lower
        rows.lower[i], rows.upper[i], rows.value[i] = lower, upper, low / 2 + high / 2 if low <= high else 0
        open_ended, censored = open_ended + int(key >> 62 == 0), censored + int(key >= 0)
    return open_ended, censored


@kernel(inline=True)
def filled(rows: Observations, keys: Keys) -> Observations:
    open_ended, censored = fill(rows, keys)
    return Observations(rows.n, open_ended, censored, rows.lower, rows.upper, rows.value, rows.label, rows.stragglers)


@kernel()
def allocate(rng: Stream, rows: Observations, mixture: Atoms) -> None:
    """Draw labels, then censored values given labels, and tally them by atom.

    Most atoms are too light to be worth a density at every observation. The sum of their peaks bounds them all, and
    only an observation whose uniform falls under that bound looks closer. This is rejection sampling, so it is exact.
    """
    prepare_densities(mixture)
    light_weight, light_peaks = _put_heavy_first(mixture, rows.n)
    stragglers = _draw_labels(rng, rows, mixture, True, light_weight, 0)
    stragglers = _draw_labels(rng, rows, mixture, False, light_peaks, stragglers)
    store(rows.label, rows.n, lanes(-1.0))
    for start in range(0, rows.censored, WIDTH):
        _impute(rng, rows, mixture, start)
    _tally(rows, mixture, stragglers)


@kernel(inline=True)
def _put_heavy_first(mixture: Atoms, n: int) -> tuple[float, float]:
    """Returns the sums of the light atoms' weights and peaks. At the limit, closer looks cost as much as a density."""
    limit, weights, peaks, light = 0.002 + 0.1 / max(n, 1), 1e-20, 1e-20, mixture.size
    heavy = 0
    for k in range(mixture.size):
        mixture.count[k] = mixture.sum[k] = mixture.squares[k] = 0
        is_heavy = mixture.weight[k] > limit
        slot = np.uint64(heavy if is_heavy else light - 1)
        mixture.order[slot] = mixture.number[slot] = k
        heavy, light = heavy + is_heavy, light - (not is_heavy)
        weight = mixture.weight[k] * (not is_heavy)
        weights, peaks = weights + weight, peaks + weight * mixture.inverse_sd[k]
    mixture.heavy = heavy
    return weights, peaks


@kernel(inline=True)
def prepare_densities(mixture: Atoms) -> None:
    for start in range(0, mixture.size, WIDTH):
        real = lane_numbers() < mixture.size - start
        inverse = 1.0 / where(real, load(mixture.sd, start), 1.0)
        store(mixture.inverse_sd, start, inverse)
        store(mixture.height, start, log2(where(real, load(mixture.weight, start), 1.0) * inverse))
        store(mixture.slope, start, inverse * math.sqrt(HALF_LOG2E))


@kernel(inline=True)
def _log_density(mixture: Atoms, k: int, values: Lanes) -> Lanes:
    distance = (values - mixture.mean[k]) * mixture.slope[k]
    return mixture.height[k] - distance * distance


@kernel(inline=True)
def limits_and_sides(lower: Lanes, upper: Lanes) -> tuple[Lanes, Lanes]:
    """Of open-ended rows, with the side on which their values lie."""
    above = lower > -np.inf
    return where(above, lower, upper), where(above, 1.0, -1.0)


@kernel(inline=True)
def _weighted_tail(mixture: Atoms, k: int, limit: Lanes, side: Lanes) -> Lanes:
    return normal_cdf((mixture.mean[k] - limit) * side * mixture.inverse_sd[k]) * mixture.weight[k]


@kernel(inline=True)
def _draw_labels(rng: Stream, rows: Observations, mixture: Atoms, open_ended: bool, bound: float, listed: int) -> int:
    """Of the open-ended rows, or of the others. Stragglers go after those `listed`; returns their number in all.

    An open-ended row's imputed value is summed out, since it would hold the row in the atom that drew it.
    """
    first, stop = (0, rows.open_ended) if open_ended else (rows.open_ended, rows.n)
    lower, upper = (rows.lower, rows.upper) if open_ended else (rows.value, rows.value)
    undecided, heavy = listed, lanes(0.0)
    for start in range(first, stop, WIDTH):
        # Under one detection limit or one end of follow-up, the sums of the vector before still hold.
        if not (open_ended and start and _repeats(lower, start) and _repeats(upper, start)):
            ends = load(lower, start), load(upper, start)
            heavy = _accumulate(mixture, 0, mixture.heavy, open_ended, ends[0], ends[1], lanes(0.0))
        target = uniforms(rng) * (heavy + bound)
        store(rows.label, start, _atom_under(mixture, mixture.heavy, target))
        undecided = _list(rows, undecided, start, flags((lane_numbers() < stop - start) & (target >= heavy)))
    for start in range(listed, undecided, WIDTH):
        ends = gather(lower, rows.stragglers, start), gather(upper, rows.stragglers, start)
        real = lane_numbers() < undecided - start
        label, light = _look_closer(rng, mixture, open_ended, ends[0], ends[1], bound)
        far = real & (label < 0.0)
        if flags(far):
            far_label, far_light = _labels_far_out(rng, mixture, gather(rows.value, rows.stragglers, start))
            label, light = where(far, far_label, label), light & ~flags(far) | far_light & flags(far)
        for number in range(min(undecided - start, WIDTH)):
            row = rows.stragglers[np.uint64(start + number)]
            rows.label[row], rows.stragglers[np.uint64(listed)] = lane(label, number), row
            listed += light >> number & 1
    return listed


@kernel(inline=True)
def _repeats(ends: Singles, start: int) -> bool:
    return bool(flags(load(ends, start) == load(ends, start - WIDTH)) == 2**WIDTH - 1)


@kernel(inline=True)
def _list(rows: Observations, listed: int, start: int, flagged: int) -> int:
    """Add the flagged rows of a vector to the stragglers. The first takes no branch, which could not be predicted."""
    while True:
        rows.stragglers[np.uint64(listed)] = start + first_flag(flagged or 1)
        listed, flagged = listed + (flagged != 0), flagged & (flagged - 1)
        if not flagged:
            return listed


@kernel(inline=True)
def _accumulate(
    mixture: Atoms, first: int, stop: int, open_ended: bool, lower: Lanes, upper: Lanes, running: Lanes
) -> Lanes:
    """Add the chances that some atoms of the order give to open-ended rows, or their densities at values."""
    limit, side = limits_and_sides(lower, upper)
    for slot in range(np.uint64(first), np.uint64(stop)):
        store(mixture.running, slot * WIDTH, running)
        k = mixture.order[slot]
        running += _weighted_tail(mixture, k, limit, side) if open_ended else exp2(_log_density(mixture, k, lower))
    return running


@kernel(inline=True)
def _atom_under(mixture: Atoms, stop: int, target: Lanes) -> Lanes:
    label = lanes(0.0)
    for slot in range(np.uint64(stop)):
        label = where(load(mixture.running, slot * WIDTH) <= target, mixture.number[slot], label)
    return label


@kernel(inline=True)
def _look_closer(
    rng: Stream, mixture: Atoms, open_ended: bool, lower: Lanes, upper: Lanes, bound: float
) -> tuple[Lanes, int]:
    """A light atom with the chance that they have of their `bound`, or else any; −1 where all underflow."""
    heavy = _accumulate(mixture, 0, mixture.heavy, open_ended, lower, upper, lanes(0.0))
    whole = _accumulate(mixture, mixture.heavy, mixture.size, open_ended, lower, upper, heavy)
    label, light = _any_atom(rng, mixture, where(uniforms(rng) * bound < whole - heavy, heavy, 0.0), heavy, whole)
    return where(whole < _UNDERFLOW, -1.0, label), light


@kernel()
def _labels_far_out(rng: Stream, mixture: Atoms, values: Lanes) -> tuple[Lanes, int]:
    """Relative to the largest density, which cannot underflow."""
    top, heavy, whole = lanes(-np.inf), lanes(0.0), lanes(0.0)
    for k in range(mixture.size):
        top = maximum(top, _log_density(mixture, k, values))
    for slot in range(mixture.size):
        store(mixture.running, slot * WIDTH, whole)
        whole += exp2(_log_density(mixture, mixture.order[slot], values) - top)
        heavy = whole if slot < mixture.heavy else heavy
    return _any_atom(rng, mixture, lanes(0.0), heavy, whole)


@kernel(inline=True)
def _any_atom(rng: Stream, mixture: Atoms, least: Lanes, heavy: Lanes, whole: Lanes) -> tuple[Lanes, int]:
    """One whose running sum lies past `least`, with the flags of the light ones."""
    target = least + uniforms(rng) * (whole - least)
    return _atom_under(mixture, mixture.size, target), flags(target >= heavy) * (mixture.heavy < mixture.size)


@kernel(inline=True)
def _impute(rng: Stream, rows: Observations, mixture: Atoms, start: int) -> None:
    """Draw values from their atoms' truncated normals, by inversion in the lower tail, where it is accurate."""
    label, mean, sd = load(rows.label, start), lanes(0.0), lanes(1.0)
    for k in range(mixture.size):
        mean, sd = where(label == k, mixture.mean[k], mean), where(label == k, mixture.sd[k], sd)
    lower, upper, inverse = load(rows.lower, start), load(rows.upper, start), 1.0 / sd
    a, b = (lower - mean) * inverse, (upper - mean) * inverse
    mirrored = a + b > 0.0
    a, b, sd = where(mirrored, 0.0 - b, a), where(mirrored, 0.0 - a, b), where(mirrored, 0.0 - sd, sd)
    below = normal_cdf(a) if flags((a > -np.inf) & (a < b)) else lanes(0.0)
    z = normal_quantile(minimum(below + uniforms(rng) * (normal_cdf(b) - below), 1 - 2.0**-24))
    far = flags((b < _FAR) & (a < b))
    while far:
        number, far = first_flag(far), far & (far - 1)
        z = where(lane_numbers() == number, -normal_tail(rng, -lane(b, number), -lane(a, number)), z)
    store(rows.value, start, minimum(maximum(mean + sd * z, lower), upper))


@kernel(inline=True)
def _tally(rows: Observations, mixture: Atoms, stragglers: int) -> None:
    for slot in range(mixture.heavy):
        k = mixture.order[slot]
        # Float32 carries only short partial sums.
        for first in range(0, rows.n, 64 * WIDTH):
            count, distances, squares = lanes(0.0), lanes(0.0), lanes(0.0)
            for start in range(first, min(rows.n, first + 64 * WIDTH), WIDTH):
                own = load(rows.label, start) == mixture.number[slot]
                distance = where(own, load(rows.value, start) - mixture.mean[k], 0.0)
                count += where(own, 1.0, 0.0)
                distances += distance
                squares += distance * distance
            mixture.count[k] += total(count)
            mixture.sum[k] += total(distances)
            mixture.squares[k] += total(squares)
    for row in rows.stragglers[:stragglers]:
        k = int(rows.label[row])
        distance = rows.value[row] - mixture.mean[k]
        mixture.count[k] += 1
        mixture.sum[k] += distance
        mixture.squares[k] += distance * distance
