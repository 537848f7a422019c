"""Performance measures and their Monte Carlo errors, from the sums. Arrays are (cells, methods) or, for pairs, 3-d."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from efbench.arrays import Bools, Floats, Ints
from efbench.estimands.precedence import PRECEDENCE
from efbench.study.measures.sums import Pairs, PowerSums, Sums
from efbench.study.plan import MethodPlan, Plan, resolved_level

FALSE_MARKS = 0.025
"""The chance that a method which holds its size is marked anywhere in a study."""


@dataclass(frozen=True)
class Measures:
    single: dict[str, NDArray[Any]]
    paired: dict[str, Floats]
    """[cell, a, b] is method a less method b."""
    later: dict[str, NDArray[Any]]
    """Single measures that the summary puts last, so that the columns before them keep their places."""
    too_coarse: Bools
    """Alpha is below the smallest p-value that the stored draws or permutations can give."""
    simulated: Bools
    """Some p-values come from a number of draws or permutations that was fixed when the study ran."""
    of_trials: dict[str, Floats]
    """How far a trial has got when it stops. It is empty in a study without trials."""
    by_look: dict[str, Floats]
    """[cell, look, method]."""
    finest: Floats
    """The smallest p-value that a pool, or a stated number of draws or permutations, can give; 0 if there is none."""


def measure(sums: Sums, plan: Plan, alpha: float) -> Measures:
    index = {key: number for number, key in enumerate(plan.reps)}
    cells = {cell.key: cell for cell in plan.cells}
    nulls = np.array([index.get(cells[key].null or "", -1) for key in index])
    # A critical value comes from the boundary, but any null cell's own rejection rate is a size.
    is_null = np.array([cells[key].is_null for key in index])
    sized_by = np.where(is_null, np.arange(nulls.size), nulls)
    methods = list({method.key: method for method in plan.methods}.values())
    too_coarse = alpha < _finest(sums, methods, resolved_level(plan.alpha) / 5)  # no default count resolves less
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        rate, rate_error, difference, difference_error = _rejection(sums, alpha, too_coarse)
        adjusted = _adjusted(sums, alpha, nulls)
        single = {
            "reps": sums.reps.astype(np.int64),
            "failed": (sums.reps - sums.ok).astype(np.int64),
            "rejection_rate": rate,
            "rejection_mcse": rate_error,
            "adjusted_power": adjusted[0],
            "adjusted_mcse": adjusted[1],
            **_estimation(
                sums,
                np.array([method.judged_as_estimator or method.estimand == PRECEDENCE.label for method in methods]),
            ),
            "size": _of_null(rate, sized_by),
            "size_mcse": _of_null(rate_error, sized_by),
            "size_inflated": _of_null(_inflated(sums, rate, alpha, is_null), sized_by) == 1,
            "uninformative": sums.uninformative.astype(np.int64),
            **{
                name: np.where(sums.reps > 0, total / np.maximum(sums.with_shares, 1), np.nan)
                for name, total in sums.shares.items()
            },
        }
        later = {"unresolved": sums.unresolved.astype(np.int64), "truth": sums.truth / sums.error.of[0]}
    paired = {
        "difference": difference,
        "difference_mcse": difference_error,
        "adjusted_difference": adjusted[2],
        "adjusted_difference_mcse": adjusted[3],
    }
    of_trials, by_look = (sums.progress.at_stop(), sums.progress.by_look()) if sums.progress else ({}, {})
    for name in by_look.keys() & {"efficacy", "efficacy_mcse"}:
        by_look[name] = np.where(too_coarse[:, None], np.nan, by_look[name])
    simulated = sums.by_permutation + sums.by_posterior > 0
    return Measures(single, paired, later, too_coarse, simulated, of_trials, by_look, _finest(sums, methods, 0))


def _of_null(values: NDArray[Any], nulls: Ints) -> Floats:
    """Each cell's matched null's values; NaN for a cell that has none."""
    return np.where((nulls >= 0).reshape(-1, *[1] * (values.ndim - 1)), values[nulls], np.nan)


def _diagonal(pairs: Floats) -> Floats:
    return pairs.diagonal(axis1=1, axis2=2)


def _swapped(pairs: Floats) -> Floats:
    return pairs.swapaxes(1, 2)


def _moments(pairs: Pairs, count: Floats) -> tuple[Floats, Floats, Floats]:
    """For each pair (a, b): a's mean, the variance of that mean, and the covariance of the two means."""
    mean = pairs.first / count
    variance = np.maximum(pairs.square / count - mean**2, 0) / count
    return mean, variance, (pairs.product / count - mean * _swapped(mean)) / count


def _with_errors(mean: Floats, variance: Floats, covariance: Floats, own: Floats) -> tuple[Floats, ...]:
    """Each method's value and error, then each pair's. `own` is variance that no other method shares."""
    variance = variance + own[:, :, None]
    paired = np.maximum(variance + _swapped(variance) - 2 * covariance, 0) * (1 - np.eye(mean.shape[1]))
    return _diagonal(mean), np.sqrt(_diagonal(variance)), mean - _swapped(mean), np.sqrt(paired)


def _pool_variance(sums: Sums, alpha: float) -> Floats:
    """That of the true level of a critical value taken from a cell's pool of permuted statistics."""
    return np.where(sums.pool > 0, alpha * (1 - alpha) / sums.pool, 0)


def _rejection(sums: Sums, alpha: float, too_coarse: Bools) -> tuple[Floats, ...]:
    blank = np.where(too_coarse, np.nan, 0)
    mean, variance, covariance = _moments(sums.rejected, sums.both_ok)
    pool = (sums.pool_slope / sums.ok) ** 2 * _pool_variance(sums, alpha)
    return _with_errors(mean + blank[:, :, None], variance, covariance, pool + blank)


def _adjusted(sums: Sums, alpha: float, nulls: Ints) -> tuple[Floats, ...]:
    """By the delta method: the null's noise moves the true level, and power follows it with a measured slope."""
    mean, variance, covariance = _moments(sums.adjusted, sums.both_ok)
    slope, pool = sums.null_slope / sums.ok, _pool_variance(sums, alpha)
    variance = variance + slope[:, :, None] ** 2 * _of_null(variance, nulls)
    covariance = covariance + slope[:, :, None] * slope[:, None, :] * _of_null(covariance, nulls)
    known = np.where(np.isnan(variance), np.nan, 1)
    # A cell on the boundary sets its own critical value, so its adjusted rate is alpha without error.
    is_null = (nulls == np.arange(nulls.size))[:, None, None]
    noisy = known * ~is_null
    own = slope**2 * (pool + _of_null(pool, nulls)) * _diagonal(noisy)
    return _with_errors(known * np.where(is_null, alpha, mean), noisy * variance, noisy * covariance, own)


def _inflated(sums: Sums, rate: Floats, alpha: float, is_null: Bools) -> Bools:
    """An exact binomial test of each size, with Benjamini and Hochberg's rule over each method's null cells."""
    count = sums.ok / (1 + (sums.pool > 0))  # A pool doubles the variance of a size.
    pvalues = np.where(rate > 0, betainc(rate * count, (1 - rate) * count + 1, alpha), 1)
    tested = is_null[:, None] & ~np.isnan(rate)
    inflated = np.zeros(rate.shape, dtype=bool)
    for method in np.flatnonzero((tested & (pvalues <= FALSE_MARKS)).any(axis=0)):
        from scipy.stats import false_discovery_control  # It is slow to import, and most studies have no suspect.

        cells = tested[:, method]
        inflated[cells, method] = false_discovery_control(pvalues[cells, method]) <= FALSE_MARKS
    return inflated


def _finest(sums: Sums, methods: list[MethodPlan], default: float) -> Floats:
    """The smallest p-value that the draws or permutations can give; `default` if their number is not stated."""

    def smallest(option: str, tails: int) -> Floats:
        counts = [method.settings.get(option) for method in methods]
        return np.array([tails / (count + 1) if isinstance(count, int) else default for count in counts])

    limits = (
        np.where(sums.by_permutation > 0, smallest("permutations", 1), 0),
        np.where(sums.by_posterior > 0, smallest("draws", 2), 0),
        np.where(sums.pool > 0, 1 / (sums.pool + 1), 0),
    )
    return np.asarray(np.max(limits, axis=0))


def _mean(sums: PowerSums, power: int = 1) -> tuple[Floats, Floats]:
    """The mean of a power of something, and its Monte Carlo error."""
    count = sums.of[0]
    mean = sums.of[power] / count
    spread = np.maximum(sums.of[2 * power] / count - mean**2, 0)
    return mean, np.sqrt(spread / np.where(count > 1, count - 1, np.nan))


def _empirical_se(sums: Sums) -> tuple[Floats, Floats]:
    """Its error uses the fourth moment, since estimates near 0 or 1 are far from normal."""
    count = sums.estimate.of[0]
    m1, m2, m3, m4 = sums.estimate.of[1:] / count
    second = np.maximum(m2 - m1**2, 0)
    fourth = m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4
    se = np.sqrt(second * count / (count - 1))
    return se, _root_error(se, np.sqrt(np.maximum(fourth - second**2, 0) / count))


def _root_error(root: Floats, error_of_square: Floats) -> Floats:
    return np.where(root == 0, 0, error_of_square / (2 * root))


def _estimation(sums: Sums, judged: Bools) -> dict[str, Floats]:
    square, square_error = _mean(sums.error, 2)
    coverage = sums.covered / sums.judged
    pairs = {
        "bias": _mean(sums.error),
        "empirical_se": _empirical_se(sums),
        "rmse": (np.sqrt(square), _root_error(np.sqrt(square), square_error)),
        "coverage": (coverage, np.sqrt(coverage * (1 - coverage) / sums.judged)),
        "width": _mean(sums.width),
    }
    return {
        name + suffix: np.where(judged, values, np.nan)
        for name, pair in pairs.items()
        for suffix, values in zip(("", "_mcse"), pair, strict=True)
    }
