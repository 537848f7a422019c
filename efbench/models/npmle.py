"""The nonparametric maximum likelihood estimate (NPMLE) of a distribution, under any censoring."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.data.arms import TwoArms
from efbench.data.limits import just_below
from efbench.data.risk import kaplan_meier_precedences, sorted_keys
from efbench.data.sample import Sample
from efbench.kernels.npmle import NO_MASS, fit_rows, fit_sorted_rows
from efbench.kernels.placements import PooledFits
from efbench.kernels.tally import ROUNDING


@dataclass(frozen=True, eq=False)
class Npmle:
    """The intervals (left, right] that hold mass, in order. Equal ends are a point."""

    left: Floats
    right: Floats
    mass: Floats
    log_likelihood: float


class Fits(NamedTuple):
    """The NPMLE of each row of a batch, on Turnbull's bins (left, right]."""

    first: Ints
    stop: Ints
    """An observation covers the bins from `first` up to, but not including, `stop`."""
    left: Floats
    right: Floats
    cdf: Floats
    """The mass below each bin; 1 from the row's last bin on."""
    bins: Ints


def npmle(sample: Sample) -> Npmle:
    """Fit one data set of exact, left-, right- and interval-censored values, until the optimality conditions hold."""
    first, stop, left, right, cdf, bins = (column[0] for column in npmle_rows(sample[None]))
    mass = np.diff(cdf[: bins + 1])
    held = np.flatnonzero(mass > NO_MASS)
    log_likelihood = float(np.log(cdf[stop] - cdf[first]).sum())
    return Npmle(left[held], right[held], mass[held] / mass[held].sum(), log_likelihood)


def npmle_rows(batch: Sample) -> Fits:
    rows, n = batch.lower.shape
    ends = np.ascontiguousarray(np.concatenate([batch.lower, batch.upper], axis=1), dtype=np.float64)
    first, stop = np.empty((2, rows, n), np.int64)
    left, right = np.zeros((2, rows, n))
    fits = Fits(first, stop, left, right, np.ones((rows, n + 1)), np.empty(rows, np.int64))
    fit_rows(ends, np.argsort(ends, axis=1), *fits)
    if not fits.bins.all():
        raise ArithmeticError("the NPMLE did not converge")
    return fits


def pooled_fits(arms: TwoArms) -> PooledFits:
    """Rows of exact and right-censored values take a way that is ten times as quick."""
    others = ~(arms.x.exact_or_right_censored & arms.y.exact_or_right_censored)
    rows, n = arms.batch_size, arms.n
    first, stop = np.empty((2, rows, n), np.int64)
    fits = PooledFits(first, stop, np.empty((rows, n)), np.empty((rows, n + 1)), np.empty(rows, np.int64))
    if not others.all():
        fit_sorted_rows(sorted_keys(arms), arms.x.n, *fits)
    if others.any():
        general = npmle_rows(arms.pooled[others])
        for name, column in zip(fits._fields, fits, strict=True):
            column[others] = getattr(general, name)
    return fits


def npmle_precedences(arms: TwoArms, floors: Floats, horizons: Floats) -> Floats:
    """Between each arm's own NPMLE. Bins that overlap are tied, and so is all that lies beyond a floor or a horizon."""
    others = ~(arms.x.exact_or_right_censored & arms.y.exact_or_right_censored) | (floors > -np.inf)
    found = np.empty(arms.batch_size) if others.all() else kaplan_meier_precedences(arms, horizons)[0]
    if others.any():
        x, y, limits = npmle_rows(arms.x[others]), npmle_rows(arms.y[others]), (floors[others], horizons[others])
        found[others] = (1 + _chance_below(x, y, *limits) - _chance_below(y, x, *limits)) / 2
    return found


def _chance_below(first: Fits, second: Fits, floors: Floats, horizons: Floats) -> Floats:
    """That the first arm's bin lies wholly below the second's."""
    floors, horizons = floors[:, None], horizons[:, None]
    tops = np.where(first.right > horizons, np.inf, np.maximum(first.right, floors))
    bottoms = np.where(second.left == second.right, just_below(second.left, ROUNDING), second.left)
    bottoms = np.where(second.right <= floors, -np.inf, np.minimum(bottoms, horizons))
    order = np.argsort(np.hstack([tops, bottoms]), kind="stable")
    masses = np.take_along_axis(np.hstack([np.diff(first.cdf), np.diff(second.cdf)]), order, axis=1)
    of_first = order < tops.shape[1]
    return np.asarray((np.cumsum(masses * of_first, axis=1) * masses * ~of_first).sum(axis=1))
