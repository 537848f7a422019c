"""Tests of complete data that refer a contrast, over its standard error, to Student's t."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import binom, rel_entr, stdtr, stdtrit

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.risk import sorted_keys
from efbench.errors import InputError
from efbench.estimands.contract import Estimand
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
    freedom: Floats


def satterthwaite(share_x: Floats, n_x: int, n_y: int) -> Floats:
    """The degrees of freedom of a sum of two arms' variances, from X's share of it."""
    return 1 / (share_x**2 / max(n_x - 1, 1) + (1 - share_x) ** 2 / max(n_y - 1, 1))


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
        estimate, statistic, error, freedom = self.contrast(arms, request.margin)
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
        freedom = satterthwaite(found.variance_x / floored, arms.x.n, arms.y.n)
        return Contrast(estimate, excess / np.sqrt(floored), np.sqrt(variance), freedom)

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


class MeansTest(StudentisedTest):
    """A test of the difference between two means."""

    estimand: ClassVar[Estimand] = MeanDifference()

    def contrast(self, arms: TwoArms, margin: float | None) -> Contrast:
        # In units of the largest value no square overflows, and rounding has a known size.
        x, y = self.drawn_in(arms.x.lower), self.drawn_in(arms.y.lower)
        _, exponent = np.frexp(np.maximum(np.abs(x).max(axis=1), np.abs(y).max(axis=1)))
        unit = np.ldexp(0.5, np.maximum(exponent, -1000))
        (mean_x, variance_x), (mean_y, variance_y) = (self.moments(arm * (1 / unit)[:, None]) for arm in (x, y))
        difference, (variance, freedom) = mean_y - mean_x, self.combined(variance_x, variance_y, arms.x.n, arms.y.n)
        difference[(variance == 0) & (np.abs(difference) <= 2 * ROUNDING)] = 0
        excess = difference - (margin or 0) / unit
        excess[(variance == 0) & (np.abs(excess) <= 2 * ROUNDING)] = 0
        floored = np.where(variance > 0, variance, ROUNDING**2 / (arms.n))
        return Contrast(difference * unit, excess / np.sqrt(floored), np.sqrt(variance) * unit, freedom)

    def drawn_in(self, values: Floats) -> Floats:
        """An arm, as far as its values count."""
        return values

    def moments(self, values: Floats) -> tuple[Floats, Floats]:
        """Each row's mean and that mean's variance, which is 0 if the values differ by rounding alone."""
        n, mean = values.shape[1], values.mean(axis=1)
        deviations = values - mean[:, None]
        variance = np.einsum("ri,ri->r", deviations, deviations) / (n - 1)
        return mean, np.where(variance > (ROUNDING * mean) ** 2, variance / n, 0)

    def combined(self, variance_x: Floats, variance_y: Floats, n_x: int, n_y: int) -> tuple[Floats, Floats]:
        """The variance of the difference, and its degrees of freedom."""
        variance = variance_x + variance_y
        return variance, satterthwaite(variance_x / np.where(variance > 0, variance, 1), n_x, n_y)


class Welch(MeansTest):
    """Welch's t test of the difference in means, Y less X."""

    name = "welch"
    revision = "2"


class Student(MeansTest):
    """Student's t test of the difference in means, Y less X, which assumes that the arms have one variance."""

    name = "student"

    def combined(self, variance_x: Floats, variance_y: Floats, n_x: int, n_y: int) -> tuple[Floats, Floats]:
        freedom = n_x + n_y - 2
        pooled = (variance_x * n_x * (n_x - 1) + variance_y * n_y * (n_y - 1)) / freedom
        return pooled * (1 / n_x + 1 / n_y), np.full(pooled.size, float(freedom))
