"""P-values far into the tail, from a permutation null that similar data sets share."""

from math import exp, lgamma

import numpy as np

from efbench.arrays import Floats
from efbench.data.sample import Sample, pool
from efbench.methods.bayesian import informative_rows
from efbench.methods.calibration import pooled_pvalues
from efbench.methods.contract import Alternative, directed

EXCEEDANCES = 10
"""With fewer null statistics than this beyond an observed one, its p-value comes from a fitted tail."""
_SIMILAR = 1.15


def pattern(x: Sample, y: Sample) -> tuple[int, ...]:
    """Data sets share a null if their arms, their untied rows and their distinct values agree in number within 15%."""
    pooled, unbounded = pool(x, y), np.array([np.inf])
    counts = [x.n, y.n, informative_rows(pooled[None], -unbounded, unbounded)[0], np.unique(pooled.upper).size]
    return tuple(np.round(np.log1p(counts) / np.log(_SIMILAR)).astype(int).tolist())


def exceedances(null: Floats, statistics: Floats, alternative: Alternative) -> Floats:
    return np.round(pooled_pvalues(statistics, null, alternative) * (null.size + 1)) - 1


def tail_pvalues(null: Floats, statistics: Floats, alternative: Alternative, n_x: int, n_y: int) -> Floats:
    """Permutation p-values, continued past the pool's reach by an exponential tail.

    The tail is fitted after a transform that makes Student's t nearly normal. A normal tail falls faster than any
    exponential one, so the continuation errs towards large p-values.
    """
    pvalues = pooled_pvalues(statistics, null, alternative)
    far = exceedances(null, statistics, alternative) < EXCEEDANCES
    top = _normalised(np.sort(directed(null, alternative))[-max(5 * EXCEEDANCES, null.size // 200) :], n_x, n_y)
    if not (far.any() and np.isfinite(top).all() and top[-1] > top[0] and top.size > EXCEEDANCES):
        return pvalues
    beyond = _normalised(directed(statistics[far], alternative), n_x, n_y) - top[-EXCEEDANCES]
    continued = (EXCEEDANCES + 1) / (null.size + 1) * np.exp(-beyond / (top[1:] - top[0]).mean())
    splits = exp(min(lgamma(n_x + n_y + 1) - lgamma(n_x + 1) - lgamma(n_y + 1), 690))
    pvalues[far] = np.maximum(continued, (2 if alternative == "two-sided" and n_x == n_y else 1) / splits)
    return pvalues


def _normalised(statistics: Floats, n_x: int, n_y: int) -> Floats:
    freedom = max(min(n_x, n_y) - 1, 1)
    return np.asarray(np.sign(statistics) * np.sqrt(freedom * np.log1p(statistics**2 / freedom)))
