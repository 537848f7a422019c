"""The half of a Gibbs sweep that visits the data: given a normal mixture, draw each observation's atom and value."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from efbench.arrays import Floats, Singles
from efbench.kernels.jit import kernel
from efbench.kernels.random import Stream, normal_tail, uniform, uniforms
from efbench.kernels.records import Record
from efbench.kernels.simd import (
    WIDTH,
    Lanes,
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

_HEAVY = 0.008
"""Atoms up to this weight are light."""
_FAR = -5.0

PerAtom = Annotated[Singles, "f4", ROOM]
Tally = Annotated[Floats, "f8", ROOM]


class Atoms(Record):
    """A mixture of normals, and the observations that each of its atoms holds."""

    size: int
    weight: PerAtom
    mean: PerAtom
    sd: PerAtom
    height: PerAtom
    slope: PerAtom
    """The log2 of an atom's weighted density, times √2π, is height − (slope (x − mean))²."""
    scratch: PerAtom
    heavy: Annotated[NDArray[np.int32], "i4", 200]
    count: Tally
    sum: Tally
    squares: Tally
    """The sum and the sum of squares are of the observations' distances from the atom's mean."""


class Observations(NamedTuple):
    """One arm's observations, censored ones first, padded to whole vectors."""

    n: int
    censored: int
    lower: Singles
    upper: Singles
    value: Singles
    label: Singles
    stragglers: NDArray[np.int32]
    """The rows whose atom is a light one."""


def new_observations(lower: Floats, upper: Floats, start: Floats) -> Observations:
    """`start` holds a value within each interval. Censored rows must come first."""
    n = lower.size
    table = np.zeros((4, n + WIDTH), np.float32)
    table[0, :n], table[1, :n], table[2, :n] = lower, upper, start
    return Observations(
        n, int(np.count_nonzero(lower < upper)), table[0], table[1], table[2], table[3], np.empty(n, np.int32)
    )


@kernel()
def allocate(rng: Stream, rows: Observations, mixture: Atoms) -> None:
    """Draw labels given values, then censored values given labels, and tally them by atom.

    Most atoms are too light to be worth a density at every observation. The sum of their peaks bounds them all, and
    only an observation whose uniform falls under that bound looks closer. This is rejection sampling, so it is exact.
    """
    prepare_densities(mixture)
    heavy, bound = 0, 1e-20
    for k in range(mixture.size):
        mixture.count[k] = mixture.sum[k] = mixture.squares[k] = 0
        if mixture.weight[k] > _HEAVY:
            mixture.heavy[heavy] = k
            heavy += 1
        else:
            bound += mixture.weight[k] / mixture.sd[k]
    stragglers = _draw_labels(rng, rows, mixture, heavy, bound)
    for start in range(0, rows.censored, WIDTH):
        _impute(rng, rows, mixture, start)
    _tally(rows, mixture, heavy, stragglers)


@kernel(inline=True)
def prepare_densities(mixture: Atoms) -> None:
    for start in range(0, mixture.size, WIDTH):
        real = lane_numbers() < mixture.size - start
        inverse = 1.0 / where(real, load(mixture.sd, start), 1.0)
        store(mixture.height, start, log2(where(real, load(mixture.weight, start), 1.0) * inverse))
        store(mixture.slope, start, inverse * math.sqrt(HALF_LOG2E))


@kernel(inline=True)
def weighted_density(mixture: Atoms, k: int, values: Lanes) -> Lanes:
    distance = (values - mixture.mean[k]) * mixture.slope[k]
    return exp2(mixture.height[k] - distance * distance)


@kernel(inline=True)
def _draw_labels(rng: Stream, rows: Observations, mixture: Atoms, heavy: int, bound: float) -> int:
    stragglers = 0
    for start in range(0, rows.n, WIDTH):
        values, running = load(rows.value, start), lanes(0.0)
        for slot in range(heavy):
            store(mixture.scratch, np.uint64(slot * WIDTH), running)
            running += weighted_density(mixture, np.uint32(mixture.heavy[np.uint64(slot)]), values)  # type: ignore[arg-type]
        target = uniforms(rng) * (running + bound)
        label = lanes(0.0)
        for slot in range(heavy):
            label = where(load(mixture.scratch, slot * WIDTH) <= target, mixture.heavy[np.uint64(slot)], label)
        real = lane_numbers() < rows.n - start
        store(rows.label, start, where(real, label, -1.0))
        undecided = flags(real & (target >= running))
        number = 0
        while undecided:
            if undecided & 1:
                k = _look_closer(rng, mixture, lane(values, number), lane(target - running, number))
                rows.label[start + number] = k
                rows.stragglers[stragglers] = start + number
                stragglers += mixture.weight[k] <= _HEAVY
            undecided, number = undecided >> 1, number + 1
    return stragglers


@kernel()
def _look_closer(rng: Stream, mixture: Atoms, value: float, excess: float) -> int:
    """The light atom under `excess`, or else a fresh draw among all atoms, safe when every density underflows."""
    density = mixture.scratch
    for start in range(0, mixture.size, WIDTH):
        distance = (value - load(mixture.mean, start)) * load(mixture.slope, start)
        store(density, start, load(mixture.height, start) - distance * distance)
    top = density[0]
    for k in range(1, mixture.size):
        top = max(top, density[k])
    light, whole = lanes(0.0), lanes(0.0)
    for start in range(0, mixture.size, WIDTH):
        relative = where(lane_numbers() < mixture.size - start, exp2(load(density, start) - top), 0.0)
        store(density, start, relative)
        light += where(load(mixture.weight, start) <= _HEAVY, relative, 0.0)
        whole += relative
    among_light = excess < total(light) * math.exp(top * LN2)
    target = uniform(rng) * total(light if among_light else whole)
    for k in range(mixture.size):
        if not among_light or mixture.weight[k] <= _HEAVY:
            chosen = k
            target -= density[k]
            if target < 0:
                break
    return chosen


@kernel(inline=True)
def _impute(rng: Stream, rows: Observations, mixture: Atoms, start: int) -> None:
    """Draw eight values from their atoms' truncated normals, by inversion in the lower tail, where it is accurate."""
    mean, sd = lanes(0.0), lanes(1.0)
    for number in range(WIDTH):
        k = np.uint64(max(0, int(rows.label[start + number])))
        mean = where(lane_numbers() == number, mixture.mean[k], mean)
        sd = where(lane_numbers() == number, mixture.sd[k], sd)
    lower, upper, inverse = load(rows.lower, start), load(rows.upper, start), 1.0 / sd
    a, b = (lower - mean) * inverse, (upper - mean) * inverse
    mirrored = a + b > 0.0
    a, b, sd = where(mirrored, 0.0 - b, a), where(mirrored, 0.0 - a, b), where(mirrored, 0.0 - sd, sd)
    below = normal_cdf(a) if flags(a > -np.inf) else lanes(0.0)
    z = normal_quantile(minimum(below + uniforms(rng) * (normal_cdf(b) - below), 1 - 2.0**-24))
    if flags(b < _FAR):
        for number in range(WIDTH):
            if lane(b, number) < _FAR:
                z = where(lane_numbers() == number, -normal_tail(rng, -lane(b, number), -lane(a, number)), z)
    store(rows.value, start, minimum(maximum(mean + sd * z, lower), upper))


@kernel(inline=True)
def _tally(rows: Observations, mixture: Atoms, heavy: int, stragglers: int) -> None:
    for slot in range(heavy):
        k = mixture.heavy[slot]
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
