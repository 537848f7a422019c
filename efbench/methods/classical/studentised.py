"""Tests of complete data that let the arms' spreads differ, on Satterthwaite's degrees of freedom."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import binom, rel_entr, stdtr, stdtrit

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.risk import sorted_keys
from efbench.errors import InputError
from efbench.estimands.contrasts import MeanDifference
from efbench.estimands.precedence import PRECEDENCE
from efbench.kernels.tally import ROUNDING
from efbench.methods.asymptotic import distribution_free_interval, least_variance, mark_uninformative
from efbench.methods.classical.wilcoxon import placements
from efbench.methods.contract import Alternative, Method, Request, Results, Rule, directed


class Contrast(NamedTuple):
    estimate: Floats
    statistic: Floats
    error: Floats
    """The standard error; 0 if the arms are separated, or tied throughout."""
    share_x: Floats
    """X's share of the variance."""


class StudentisedTest(Method):
    takes_margin = True

    @abstractmethod
    def contrast(self, arms: TwoArms, margin: float | None) -> Contrast: ...

    def tail_without_variance(self, arms: TwoArms, estimate: Floats, margin: float | None) -> Floats:
        """Separated arms leave no variance to estimate, but only one relabelling is as extreme."""
        return np.full(estimate.size, 1 / binom(arms.n, arms.x.n))

    def check_design(self, n_x: int, n_y: int, continuous: bool, alternative: Alternative) -> None:
        if min(n_x, n_y) < 2:
            raise InputError(f"{self.name} needs at least 2 observations in each arm")

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        self.check_design(arms.x.n, arms.y.n, False, request.alternative)
        estimate, statistic, error, share = self.contrast(arms, request.margin)
        freedom = 1 / (share**2 / (arms.x.n - 1) + (1 - share) ** 2 / (arms.y.n - 1))
        evidence = directed(statistic, request.alternative)
        tail, flat = stdtr(freedom, -evidence), error == 0
        tail[flat] = np.where(evidence[flat] > 0, self.tail_without_variance(arms, estimate[flat], request.margin), 1)
        reach = stdtrit(freedom, (1 + self.level) / 2) * error
        results = Results.of(
            len(tail),
            statistic=statistic,
            pvalue=np.minimum(1, 2 * tail) if request.alternative == "two-sided" else tail,
            estimate=estimate,
            lower=np.where(flat, np.nan, estimate - reach),
            upper=np.where(flat, np.nan, estimate + reach),
            rule=np.where(flat, Rule.EXACT, Rule.ASYMPTOTIC),
        )
        mark_uninformative(results, flat & (statistic == 0))
        return results

    def batch_statistics(self, arms: TwoArms, request: Request) -> Floats:
        return self.contrast(arms, request.margin).statistic


class BrunnerMunzel(StudentisedTest):
    """The Brunner-Munzel test that the precedence is 1/2."""

    name = "brunner-munzel"
    estimand = PRECEDENCE

    def contrast(self, arms: TwoArms, margin: float | None) -> Contrast:
        found = placements(sorted_keys(arms), arms.x.n)
        estimate, variance = found.pairs / (arms.x.n * arms.y.n), found.variance_x + found.variance_y
        floored = np.where(variance > 0, variance, least_variance(arms.x.n, arms.y.n))
        excess = estimate - PRECEDENCE.under_null(margin)
        return Contrast(estimate, excess / np.sqrt(floored), np.sqrt(variance), found.variance_x / floored)

    def tail_without_variance(self, arms: TwoArms, estimate: Floats, margin: float | None) -> Floats:
        if margin is None:
            return super().tail_without_variance(arms, estimate, margin)
        # Relabellings say nothing of another precedence. Hoeffding's bound for the disjoint pairs holds for any laws.
        divergence = rel_entr(estimate, margin) + rel_entr(1 - estimate, 1 - margin)
        return np.asarray(np.exp(-min(arms.x.n, arms.y.n) * divergence))

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        results = super().evaluate(arms, request)
        flat = np.isnan(results.lower)
        results.lower[flat], results.upper[flat] = distribution_free_interval(
            results.estimate[flat], self.level, min(arms.x.n, arms.y.n)
        )
        results.lower, results.upper = np.maximum(results.lower, 0), np.minimum(results.upper, 1)
        return results


class Welch(StudentisedTest):
    """Welch's t test of the difference in means, Y less X."""

    name = "welch"
    estimand = MeanDifference()
    revision = "2"

    def contrast(self, arms: TwoArms, margin: float | None) -> Contrast:
        # In units of the largest value no square overflows, and rounding has a known size.
        _, exponent = np.frexp(np.maximum(np.abs(arms.x.lower).max(axis=1), np.abs(arms.y.lower).max(axis=1)))
        unit = np.ldexp(0.5, np.maximum(exponent, -1000))
        (mean_x, variance_x), (mean_y, variance_y) = _moments(arms.x.lower, unit), _moments(arms.y.lower, unit)
        difference, variance = mean_y - mean_x, variance_x + variance_y
        difference[(variance == 0) & (np.abs(difference) <= 2 * ROUNDING)] = 0
        excess = difference - (margin or 0) / unit
        excess[(variance == 0) & (np.abs(excess) <= 2 * ROUNDING)] = 0
        floored = np.where(variance > 0, variance, ROUNDING**2 / (arms.n))
        return Contrast(difference * unit, excess / np.sqrt(floored), np.sqrt(variance) * unit, variance_x / floored)


def _moments(values: Floats, unit: Floats) -> tuple[Floats, Floats]:
    """Each row's mean and that mean's variance, which is 0 if the values differ by rounding alone."""
    n = values.shape[1]
    scaled = values * (1 / unit)[:, None]
    mean = scaled.mean(axis=1)
    scaled -= mean[:, None]
    variance = np.einsum("ri,ri->r", scaled, scaled) / (n - 1)
    return mean, np.where(variance > (ROUNDING * mean) ** 2, variance / n, 0)
