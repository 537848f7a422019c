"""P-values and intervals from an estimate and its variance."""

from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from efbench.arrays import Floats
from efbench.methods.contract import Alternative, Results, Status, directed


def normal_pvalue(z: Floats, alternative: Alternative) -> Floats:
    tail: Floats = ndtr(-directed(z, alternative))
    return 2 * tail if alternative == "two-sided" else tail


def standardised(score: Floats, variance: Floats) -> Floats:
    """score / √variance, and 0 where nothing varies."""
    z: Floats = np.divide(score, np.sqrt(variance), out=np.zeros_like(score), where=variance > 0)
    return z


def z_test(score: Floats, variance: Floats, alternative: Alternative, **columns: Any) -> Results:
    """Refer a score to the normal distribution. A row without variance is uninformative."""
    z = standardised(score, variance)
    results = Results.of(len(z), statistic=z, pvalue=normal_pvalue(z, alternative), **columns)
    mark_uninformative(results, variance <= 0)
    return results


def mark_uninformative(results: Results, rows: Any) -> None:
    results.statistic[rows], results.pvalue[rows], results.status[rows] = 0, 1, Status.UNINFORMATIVE


def wald_interval(estimate: Floats, variance: Floats, level: float) -> tuple[Floats, Floats]:
    margin = ndtri((1 + level) / 2) * np.sqrt(variance)
    return estimate - margin, estimate + margin


def precedence_interval(estimate: Floats, variance: Floats, level: float, n: int) -> tuple[Floats, Floats]:
    """A Wald interval on the logit scale, or where that has no width, `distribution_free_interval`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        lower, upper = expit(wald_interval(logit(estimate), variance / (estimate * (1 - estimate)) ** 2, level))
    flat = ~(lower < upper)
    lower[flat], upper[flat] = distribution_free_interval(estimate[flat], level, n)
    return lower, upper


def distribution_free_interval(estimate: Floats, level: float, n: int) -> tuple[Floats, Floats]:
    """Wilson's interval for the smaller arm's size n: no estimate of a precedence p varies more than p (1 − p) / n."""
    return wilson_interval(estimate, ndtri((1 + level) / 2) ** 2 / n)


def wilson_interval(estimate: Floats, k: Floats) -> tuple[Floats, Floats]:
    """The shares p with (estimate − p)² ≤ k p (1 − p)."""
    margin = np.sqrt(k * estimate * (1 - estimate) + k**2 / 4)
    lower, upper = (estimate + k / 2 - margin) / (1 + k), (estimate + k / 2 + margin) / (1 + k)
    return np.clip(lower, 0, estimate), np.clip(upper, estimate, 1)


def least_variance(n_x: int, n_y: int) -> float:
    """A precedence's estimated variance when the arms share one tied pair. It stands in for 0 when they share none."""
    return 0.5 / (n_x * n_y) ** 2
