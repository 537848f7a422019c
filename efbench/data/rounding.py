"""Values that differ only by rounding are one value, as when a time is one age less another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.sample import Sample
from efbench.kernels.tally import ROUNDING

NEGLIGIBLE = 1e-9
"""Subtracting two dates can lose six of a number's sixteen digits, and nothing is measured to nine."""

Arms = TypeVar("Arms", bound=TwoArms)


def tie_rounded(arms: Arms, limits: Sequence[float] = ()) -> Arms:
    """One data set from outside, with each run of near-equal values and interval ends made equal."""
    lower, upper = snapped(np.stack([arms.pooled.lower, arms.pooled.upper]), limits)
    pooled = Sample(lower, lower if arms.known_complete else upper)
    return replace(arms, x=pooled[: arms.x.n], y=pooled[arms.x.n :])


def snapped(values: Floats, limits: Sequence[float] = ()) -> Floats:
    """Each value as the smallest of its run, or as the one of `limits`, such as a horizon, that is in the run.

    Neighbours are in one run if their gap is negligible beside both their own size and the spread of all the values.
    Size alone would tie timestamps, and spread alone the small end of data that span many powers of ten.
    """
    finite = np.isfinite(values)
    distinct = np.union1d(values[finite], limits)
    halves = distinct / 2  # No difference of these overflows.
    gaps, size = np.diff(halves), np.minimum(np.abs(halves[:-1]), np.abs(halves[1:]))
    if (gaps > NEGLIGIBLE * size).all():
        return values
    low, high = np.quantile(halves, [0.25, 0.75])
    apart = gaps > np.maximum(NEGLIGIBLE * np.minimum(size, high - low), ROUNDING * size)
    starts = np.append(True, apart)
    run, chosen = np.cumsum(starts) - 1, distinct[starts]
    chosen[run[np.searchsorted(distinct, limits)]] = limits
    tied = values.copy()
    tied[finite] = chosen[run[np.searchsorted(distinct, values[finite])]]
    return tied
