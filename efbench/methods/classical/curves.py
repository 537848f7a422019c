"""Tests that compare two Kaplan-Meier curves up to a horizon."""

import numpy as np
from pydantic import Field

from efbench.data.arms import TwoArms
from efbench.data.limits import STRICT_GAP
from efbench.data.risk import empty_curves, empty_table, known_until, sorted_keys
from efbench.estimands.contrasts import RestrictedMeanDifference
from efbench.kernels.curves import restricted_means
from efbench.kernels.tally import ROUNDING
from efbench.methods.asymptotic import wald_interval, z_test
from efbench.methods.contract import Request, Results
from efbench.methods.horizons import Horizon, horizons_of, refuse_extrapolation
from efbench.methods.right_censored import RightCensoredTest


class CurveTest(RightCensoredTest):
    horizon: Horizon = Field(default="auto", description="`none` goes as far as both curves are known.")


class RestrictedMean(CurveTest):
    """The difference in restricted mean survival time, Y less X."""

    name = "rmst"
    estimand = RestrictedMeanDifference()
    revision = "2"
    takes_margin = True

    @property
    def ignores_unfollowed(self) -> bool:
        return not self.permutes

    def evaluate_right(self, arms: TwoArms, request: Request) -> Results:
        known, last = known_until(arms), (arms.x.lower.max(axis=1), arms.y.lower.max(axis=1))
        if self.horizon == "auto":
            horizons = np.minimum(*last)
        elif self.horizon == "none":
            horizons = np.minimum(known, np.maximum(*last))
        else:
            horizons = horizons_of(self.horizon, arms)
        keys = sorted_keys(arms, horizons)
        difference, variance = np.empty((2, len(keys)))
        restricted_means(keys, arms.x.n, horizons, empty_table(keys), empty_curves(keys), difference, variance)
        lower, upper = wald_interval(difference, variance, self.level)
        excess = difference - (request.margin or 0)
        results = z_test(
            excess, variance, request.alternative, estimate=difference, lower=lower, upper=upper, horizon=horizons
        )
        for row in np.flatnonzero((variance == 0) & (np.abs(difference) > 2 * ROUNDING * np.abs(horizons))):
            cause = "each curve falls in one step or not at all, so there is no variance"
            results.put(int(row), Results.failure(f"rmst: {cause}", premature=True))
        refuse_extrapolation(self, results, horizons, known)
        return results

    def evaluate_left(self, arms: TwoArms, request: Request) -> Results:
        results = super().evaluate_left(arms, request)
        # The hair by which `<5` lies below 5 orders values, but is no difference of means.
        hair = np.abs(results.estimate) <= 2 * STRICT_GAP * np.abs(results.floor)
        results.estimate[hair] = 0
        if request.margin is None:
            results.statistic[hair] = 0
        return results
