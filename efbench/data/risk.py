"""Order batches of complete or right-censored data for the kernels that work on a risk table."""

import numpy as np

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.sample import Sample
from efbench.kernels.curves import restricted_precedences
from efbench.kernels.ends import fill_censoring_times, fill_last_seen
from efbench.kernels.tally import ROUNDING, TABLE_ROWS, censor_past, tally


def sorted_keys(arms: TwoArms, horizons: Floats | None = None) -> Floats:
    """Each row's pooled observations, packed and sorted."""
    if horizons is None or (horizons == np.inf).all():
        return arms.packed
    keys = np.empty_like(arms.packed)
    censor_past(arms.packed, horizons, keys)
    return keys


def empty_table(keys: Floats) -> Floats:
    return np.empty((TABLE_ROWS, keys.shape[-1]))


def empty_curves(keys: Floats) -> Floats:
    return np.empty((2, keys.shape[1] + 1))


def kaplan_meier_precedences(arms: TwoArms, horizons: Floats) -> tuple[Floats, Floats]:
    """Each row's estimate, with the values past its horizon tied, and the variance of that."""
    keys = sorted_keys(arms, horizons)
    estimates, variances = np.empty((2, len(keys)))
    restricted_precedences(keys, arms.x.n, empty_table(keys), empty_curves(keys), estimates, variances)
    return estimates, variances


def risk_table(keys: Floats, n_x: int) -> Floats:
    """One data set's event times, numbers at risk in X and Y, and events in X and Y."""
    table = empty_table(keys)
    return table[:, : tally(keys, n_x, table)]


def known_until(arms: TwoArms) -> Floats:
    """The earliest time at which a curve stops short of 0; inf if both reach it."""
    return np.minimum(_stops_short(arms.x), _stops_short(arms.y))


def followed_until(arm: Sample) -> Floats:
    """Under any censoring, the last time at which a subject was seen; inf if none is right-censored."""
    seen = np.empty(arm.lower.shape)
    fill_last_seen(arm.lower.ravel(), arm.upper.ravel(), seen.ravel())
    return np.where((arm.upper == np.inf).any(axis=-1), seen.max(axis=-1), np.inf)


def _stops_short(arm: Sample) -> Floats:
    censored_at = np.empty(arm.lower.shape)
    fill_censoring_times(arm.lower.ravel(), arm.upper.ravel(), censored_at.ravel())
    last, last_censored = arm.lower.max(axis=1), censored_at.max(axis=1)
    return np.where(last_censored >= last - ROUNDING * np.abs(last), last, np.inf)
