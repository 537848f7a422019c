"""Run a mixture sampler, in slices short enough for Ctrl-C to be heard."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from efbench.errors import InputError
from efbench.kernels.allocation import Keys, Observations, fill, room_for
from efbench.kernels.mixtures import Draws
from efbench.kernels.records import Trace
from efbench.models.contract import Length

_ROWS_PER_SLICE = 5_000_000
_USUAL_ATOMS = 32

Advance = Callable[[tuple[Draws, ...], Trace, int, int, int], int]
"""A sampler with its data and state bound: (draws, trace, first, stop, thin) → where it stopped."""


def observations_of(keys: Keys) -> Observations:
    """From one arm's `row_keys`, sorted: an order that does not depend on the user's."""
    room = room_for(keys.size)
    open_ended, censored = fill(room, keys)
    return room._replace(open_ended=open_ended, censored=censored)


def run_chain(advance: Advance, arms: int, fields: np.dtype, n: int, length: Length) -> tuple[tuple[Draws, ...], Trace]:
    """The mixtures of each of the sampler's `arms`, and its trace, which has these `fields`."""
    draws = tuple(new_draws(length.draws) for _ in range(arms))
    trace = np.empty(length.draws, fields)
    sweeps = max(1, _ROWS_PER_SLICE // (n + 500))
    # A warm-up slice writes draw 0, which the next slice writes again.
    slices = [(0, 1, min(sweeps, length.warmup - done)) for done in range(0, length.warmup, sweeps)]
    step = max(1, sweeps // length.thin)
    slices += [(first, min(first + step, length.draws), length.thin) for first in range(0, length.draws, step)]
    with too_many_atoms_refused():
        for first, stop, thin in slices:
            while (first := advance(draws, trace, first, stop, thin)) < stop:
                draws = tuple(doubled(arm) for arm in draws)
    return draws, trace


@contextmanager
def too_many_atoms_refused() -> Iterator[None]:
    try:
        yield
    except OverflowError as error:
        raise InputError(str(error)) from None


def new_draws(draws: int) -> Draws:
    return Draws(np.zeros(draws + 1, np.int64), *np.zeros((3, _USUAL_ATOMS * draws), np.float32))


def doubled(draws: Draws) -> Draws:
    return Draws(draws.starts, *(np.concatenate([column, np.zeros_like(column)]) for column in draws[1:]))
