"""A Dirichlet process on ordered atoms under any censoring, by Gibbs sampling.

A sweep places each censored observation at one of the atoms that it may lie at, and then draws the Dirichlet weights.
"""

from typing import NamedTuple

from efbench.arrays import Floats, Ints, Singles
from efbench.kernels.jit import kernel
from efbench.kernels.linearised import (
    FEWEST_STEPS,
    MOST_STEPS,
    REFERENCE_STEPS,
    Aim,
    Arm,
    bilinear,
    clear,
    keep_step,
    steps_wanted,
    take_reference,
)
from efbench.kernels.random import Stream, shapes_to_gammas, uniform, uniforms
from efbench.kernels.simd import WIDTH, lane_numbers, lanes, load, store, total, where

WARMUP = 30


class GibbsState(NamedTuple):
    """One arm's."""

    rng: Stream
    ranges: Ints
    """In each row, the first and the last atom that some censored observations may lie at, and their number."""
    known: Singles
    """The prior mass at each atom, plus the observations that are known to be there."""
    shapes: Singles
    """The same with the censored observations, as last placed."""
    cdf: Floats
    """0, and then the running mass, unnormalised."""
    scratch: Singles
    thin: int


@kernel()
def sample(state: GibbsState, out: Floats) -> None:
    """Draws of the distribution function over the atoms, a row of `out` each."""
    for draw in range(len(out)):
        advance(state, 1)
        for j in range(state.known.size):
            out[draw, j] = state.cdf[j + 1] / state.cdf[-1]


@kernel()
def advance(state: GibbsState, draws: int) -> None:
    rng, ranges, known, shapes, cdf, scratch, thin = state
    for _ in range(draws * thin):
        for j in range(known.size):
            shapes[j] = known[j]
        for i in range(len(ranges)):
            first, last, size = ranges[i, 0], ranges[i, 1], ranges[i, 2]
            if (last - first) * (size + 100) < 500 * size:  # their costs, in twentieths of a nanosecond
                _place_together(rng, cdf, first, last, size, shapes, scratch)
            else:
                _place_singly(rng, cdf, first, last, size, shapes)
        for j in range(known.size):
            scratch[j] = shapes[j]
        shapes_to_gammas(rng, scratch, known.size)
        for j in range(known.size):
            cdf[j + 1] = cdf[j] + scratch[j]


@kernel()
def fill_cumulants(
    states: tuple[GibbsState, GibbsState], x: Arm, y: Arm, below: Ints, n: int, aim: Aim, out: Floats
) -> None:
    """Of the precedence over bins, whose edges have so many atoms `below` them. `out` stays as it is if unsettled."""
    for state, arm in ((states[0], x), (states[1], y)):
        advance(state, WARMUP - REFERENCE_STEPS)
        clear(arm)
        for number in range(REFERENCE_STEPS):
            _step(state, arm, below, number)
    take_reference(x, y)
    done, wanted, interactions = 0, FEWEST_STEPS, 0.0
    while done < wanted <= MOST_STEPS:
        for number in range(done, wanted):
            _step(states[0], x, below, number)
            _step(states[1], y, below, number)
            interactions += bilinear(x.drawn, y.drawn) ** 2
        done, wanted = wanted, steps_wanted(x, y, wanted, interactions, n, 0.0, aim, out)


@kernel()
def _step(state: GibbsState, arm: Arm, below: Ints, number: int) -> None:
    """Each atom has a fixed ξ, and a gamma variate of shape a gives γ ξ the r-th cumulant (r − 1)! a ξ^r."""
    advance(state, 1)
    shape = xi = 0.0
    for k in range(state.known.size):
        shape += state.shapes[k]
    for j in range(1, below.size + 1):
        xi += arm.slopes[j] * (1 - arm.reference[j])
    first = second = third = fourth = passed = 0.0
    for j in range(below.size + 1):
        mass = 0.0
        for k in range(below[j - 1] if j else 0, below[j] if j < below.size else state.known.size):
            mass += state.shapes[k]
        first, second, third, fourth = (
            first + mass * xi,
            second + mass * xi**2,
            third + mass * xi**3,
            fourth + mass * xi**4,
        )
        if j < below.size:
            passed, xi = passed + mass, xi - arm.slopes[j + 1]
            arm.expected[j + 1] += passed / shape - arm.reference[j + 1]
            arm.drawn[j + 1] = state.cdf[below[j]] / state.cdf[-1] - arm.reference[j + 1]
    keep_step(arm, number, (first, second, 2 * third, 6 * fourth), shape)


@kernel(inline=True)
def _place_together(
    rng: Stream, cdf: Floats, first: int, last: int, size: int, counts: Singles, drawn: Singles
) -> None:
    """Count the uniforms below each atom's end."""
    for i in range(0, size, WIDTH):
        store(drawn, i, where(lane_numbers() < size - i, uniforms(rng), 2.0))
    placed, scale = 0.0, 1 / (cdf[last + 1] - cdf[first])
    for j in range(first, last):
        end, below = (cdf[j + 1] - cdf[first]) * scale, lanes(0.0)
        for i in range(0, size, WIDTH):
            below += where(load(drawn, i) < end, 1.0, 0.0)
        counts[j] += total(below) - placed
        placed = total(below)
    counts[last] += size - placed


@kernel(inline=True)
def _place_singly(rng: Stream, cdf: Floats, first: int, last: int, size: int, counts: Singles) -> None:
    """Find each uniform's atom by bisection."""
    for _ in range(size):
        low, width = first, last - first + 1
        target = cdf[first] + uniform(rng) * (cdf[last + 1] - cdf[first])
        while width > 1:
            half = width >> 1
            low += half * (cdf[low + half] <= target)
            width -= half
        counts[low] += 1
