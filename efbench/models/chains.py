"""Run a mixture sampler, in slices short enough for Ctrl-C to be heard."""

from collections.abc import Callable

import numpy as np

from efbench.data.sample import Sample
from efbench.errors import InputError
from efbench.kernels.allocation import Observations, new_observations
from efbench.kernels.mixtures import Draws
from efbench.kernels.records import Trace
from efbench.models.contract import Length
from efbench.models.scale import inner_points

_ROWS_PER_SLICE = 5_000_000
_USUAL_ATOMS = 20

Advance = Callable[[tuple[Draws, ...], Trace, int, int, int], int]
"""A sampler with its data and state bound: (draws, trace, first, stop, thin) → where it stopped."""


def observations_of(standardised: Sample) -> Observations:
    """Censored rows must come first."""
    return new_observations(standardised.lower, standardised.upper, np.nan_to_num(inner_points(standardised)))


def sampler_order(standardised: Sample) -> np.ndarray:
    """Censored rows first, and otherwise an order that does not depend on the user's."""
    return np.lexsort((standardised.upper, standardised.lower, standardised.exact))


def run_chain(advance: Advance, arms: int, fields: np.dtype, n: int, length: Length) -> tuple[tuple[Draws, ...], Trace]:
    """The mixtures of each of the sampler's `arms`, and its trace, which has these `fields`."""
    draws = tuple(_new_draws(length.draws, _USUAL_ATOMS * length.draws) for _ in range(arms))
    trace = np.empty(length.draws, fields)
    sweeps = max(1, _ROWS_PER_SLICE // (n + 500))
    # A warm-up slice writes draw 0, which the next slice writes again.
    slices = [(0, 1, min(sweeps, length.warmup - done)) for done in range(0, length.warmup, sweeps)]
    step = max(1, sweeps // length.thin)
    slices += [(first, min(first + step, length.draws), length.thin) for first in range(0, length.draws, step)]
    try:
        for first, stop, thin in slices:
            while (first := advance(draws, trace, first, stop, thin)) < stop:
                draws = tuple(_doubled(arm) for arm in draws)
    except OverflowError as error:
        raise InputError(str(error)) from None
    return draws, trace


def _new_draws(draws: int, atoms: int) -> Draws:
    return Draws(np.zeros(draws + 1, np.int64), *np.zeros((3, atoms), np.float32))


def _doubled(draws: Draws) -> Draws:
    return Draws(draws.starts, *(np.concatenate([column, np.zeros_like(column)]) for column in draws[1:]))
