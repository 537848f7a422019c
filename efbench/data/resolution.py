"""The resolution at which both arms were observed: two values that the data cannot order are a tie."""

from math import ceil

import numpy as np

from efbench.arrays import Floats
from efbench.data.sample import Sample

AT_RISK = 10


def default_horizons(x: Sample, y: Sample) -> Floats:
    """For each row of two batches, the earliest time at which an arm whose follow-up ends runs short; else inf."""
    return np.minimum(_runs_short(x), _runs_short(y))


def _runs_short(arm: Sample) -> Floats:
    """When an arm falls to about `AT_RISK` at risk, or a quarter of a small arm; inf if none of it is censored."""
    keep = min(AT_RISK, ceil(arm.n / 4))
    last = np.partition(arm.lower, arm.n - keep, axis=-1)[..., arm.n - keep]
    return np.where((arm.upper == np.inf).any(axis=-1), last, np.inf)
