"""The half of a Gibbs sweep that visits the data: given a normal mixture, draw each observation's atom and value."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from efbench.arrays import Floats, Singles
from efbench.kernels.jit import kernel
from efbench.kernels.random import Stream, normal_tail, uniforms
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
    store,
    total,
    where,
)
from efbench.kernels.special import HALF_LOG2E, LN2, exp2, log2, normal_cdf, normal_quantile
from efbench.kernels.sticks import ROOM

_FAR = -5.0
_UNDERFLOW = 1e-27
"""Under this chance of its limit, a row is labelled by its value."""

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
    """The atoms, with the `heavy` ones first."""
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
    """The rows whose atom is a light one."""


def room_for(n: int) -> Observations:
    """For n observations, which `fill` then gives."""
    table = np.zeros((4, n + WIDTH), np.float32)
    return Observations(n, 0, 0, table[0], table[1], table[2], table[3], np.empty(n, np.uint32))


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
    stragglers = 0
    for start in range(0, rows.open_ended, WIDTH):
        real = lane_numbers() < rows.open_ended - start
        label, light = _labels_given_limits(rng, rows, start, real, mixture, light_weight)
        stragglers = _keep_labels(rows, start, where(real, label, -1.0), light, stragglers)
    for start in range(rows.open_ended, rows.n, WIDTH):
        real = lane_numbers() < rows.n - start
        label, light = _labels_given_values(rng, load(rows.value, start), real, mixture, light_peaks)
        stragglers = _keep_labels(rows, start, where(real, label, -1.0), light, stragglers)
    store(rows.label, rows.n, lanes(-1.0))
    for start in range(0, rows.censored, WIDTH):
        _impute(rng, rows, mixture, start)
    _tally(rows, mixture, stragglers)


@kernel(inline=True)
def _put_heavy_first(mixture: Atoms, n: int) -> tuple[float, float]:
    """Returns the sums of the light atoms' weights and peaks. At the limit, closer looks cost as much as a density."""
    limit, weights, peaks, light = 0.002 + 0.1 / max(n, 1), 1e-20, 1e-20, mixture.size
    mixture.heavy = 0
    for k in range(mixture.size):
        mixture.count[k] = mixture.sum[k] = mixture.squares[k] = 0
        is_heavy = mixture.weight[k] > limit
        mixture.order[np.uint64(mixture.heavy if is_heavy else light - 1)] = k
        mixture.heavy, light = mixture.heavy + is_heavy, light - (not is_heavy)
        weight = mixture.weight[k] * (not is_heavy)
        weights, peaks = weights + weight, peaks + weight * mixture.inverse_sd[k]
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


@kernel()
def log_likelihood(rows: Observations, mixture: Atoms) -> float:
    """Up to a constant. As in `allocate`, an open-ended row counts by its limit, and any other by its value."""
    prepare_densities(mixture)
    whole = 0.0
    for start in range(0, rows.open_ended, WIDTH):
        (limit, side), chance = _limits(rows, start), lanes(1e-35)
        for k in range(mixture.size):
            chance += _weighted_tail(mixture, k, limit, side)
        whole += total(where(lane_numbers() < rows.open_ended - start, log2(chance), 0.0))
    for start in range(rows.open_ended, rows.n, WIDTH):
        values, density = load(rows.value, start), lanes(0.0)
        for k in range(mixture.size):
            density += exp2(_log_density(mixture, k, values))
        whole += total(where(lane_numbers() < rows.n - start, log2(density), 0.0))
    return whole * LN2


@kernel(inline=True)
def _limits(rows: Observations, start: int) -> tuple[Lanes, Lanes]:
    """Of open-ended rows, with the side on which their values lie."""
    above = load(rows.lower, start) > -np.inf
    return where(above, load(rows.lower, start), load(rows.upper, start)), where(above, 1.0, -1.0)


@kernel(inline=True)
def _weighted_tail(mixture: Atoms, k: int, limit: Lanes, side: Lanes) -> Lanes:
    return normal_cdf((mixture.mean[k] - limit) * side * mixture.inverse_sd[k]) * mixture.weight[k]


@kernel(inline=True)
def _keep_labels(rows: Observations, start: int, label: Lanes, light: int, stragglers: int) -> int:
    store(rows.label, start, label)
    while light:
        rows.stragglers[np.uint64(stragglers)] = start + first_flag(light)
        stragglers, light = stragglers + 1, light & (light - 1)
    return stragglers


@kernel(inline=True)
def _labels_given_values(rng: Stream, values: Lanes, real: Lanes, mixture: Atoms, bound: float) -> tuple[Lanes, int]:
    """With the flags of the light ones."""
    heavy = _accumulate(mixture, 0, mixture.heavy, values, lanes(0.0), lanes(0.0))
    target = uniforms(rng) * (heavy + bound)
    label, undecided = _atom_under(mixture, mixture.heavy, target), flags(real & (target >= heavy))
    if not undecided:
        return label, 0
    closer, light = _look_closer(rng, mixture, values, target - heavy)
    return where(target >= heavy, closer, label), light & undecided


@kernel(inline=True)
def _labels_given_limits(
    rng: Stream, rows: Observations, start: int, real: Lanes, mixture: Atoms, bound: float
) -> tuple[Lanes, int]:
    """The same with the imputed values summed out, which would otherwise hold each row in the atom that drew it."""
    limit, side = _limits(rows, start)
    heavy = _accumulate_tails(mixture, 0, mixture.heavy, limit, side, lanes(0.0))
    target = uniforms(rng) * (heavy + bound)
    if not flags(real & (target >= heavy)):
        return _atom_under(mixture, mixture.heavy, target), 0
    whole = _accumulate_tails(mixture, mixture.heavy, mixture.size, limit, side, heavy)
    target = where(target < whole, target, uniforms(rng) * whole)
    label, light = _atom_under(mixture, mixture.size, target), flags(real & (target >= heavy))
    beyond_all = real & (whole < _UNDERFLOW)
    if flags(beyond_all):
        closer, closer_light = _look_closer(rng, mixture, load(rows.value, start), lanes(np.inf))
        label, light = where(beyond_all, closer, label), light & ~flags(beyond_all) | closer_light & flags(beyond_all)
    return label, light * (mixture.heavy < mixture.size)


@kernel(inline=True)
def _accumulate_tails(mixture: Atoms, first: int, stop: int, limit: Lanes, side: Lanes, running: Lanes) -> Lanes:
    for slot in range(np.uint64(first), np.uint64(stop)):
        store(mixture.running, slot * WIDTH, running)
        running += _weighted_tail(mixture, mixture.order[slot], limit, side)
    return running


@kernel(inline=True)
def _accumulate(mixture: Atoms, first: int, stop: int, values: Lanes, unit: Lanes, running: Lanes) -> Lanes:
    """Add the densities of some atoms of the order, as multiples of 2 to the power `unit`."""
    for slot in range(np.uint64(first), np.uint64(stop)):
        store(mixture.running, slot * WIDTH, running)
        running += exp2(_log_density(mixture, mixture.order[slot], values) - unit)
    return running


@kernel(inline=True)
def _atom_under(mixture: Atoms, stop: int, target: Lanes) -> Lanes:
    label = lanes(0.0)
    for slot in range(np.uint64(stop)):
        label = where(load(mixture.running, slot * WIDTH) <= target, mixture.order[slot], label)
    return label


@kernel(inline=True)
def _look_closer(rng: Stream, mixture: Atoms, values: Lanes, excess: Lanes) -> tuple[Lanes, int]:
    """A light atom if `excess` lies under their density, or else any; with the flags of the light ones.

    It works relative to the largest density, and so is safe when all of them underflow.
    """
    top = lanes(-np.inf)
    for k in range(mixture.size):
        top = maximum(top, _log_density(mixture, k, values))
    heavy = _accumulate(mixture, 0, mixture.heavy, values, top, lanes(0.0))
    whole = _accumulate(mixture, mixture.heavy, mixture.size, values, top, heavy)
    least = where(excess < (whole - heavy) * exp2(top), heavy, 0.0)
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
                own = load(rows.label, start) == k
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


@kernel(inline=True)
def cluster_moments(mixture: Atoms, k: int) -> tuple[float, float]:
    """The mean of an occupied atom's observations, and their sum of squares about it."""
    shift = mixture.sum[k] / mixture.count[k]
    return mixture.mean[k] + shift, max(mixture.squares[k] - shift * mixture.sum[k], 0.0)
