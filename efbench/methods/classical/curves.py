"""Tests that compare two Kaplan-Meier curves up to a horizon."""

import numpy as np
from pydantic import Field

from efbench.arrays import Bools, Floats
from efbench.data.arms import TwoArms
from efbench.data.risk import empty_table, known_until, sorted_keys
from efbench.data.sample import Censoring
from efbench.estimands.contrasts import RestrictedMeanDifference
from efbench.estimands.precedence import PRECEDENCE
from efbench.kernels.curves import restricted_means, restricted_precedences
from efbench.kernels.tally import ROUNDING
from efbench.methods.asymptotic import least_variance, precedence_interval, wald_interval, z_test
from efbench.methods.contract import Method, Request, Results
from efbench.methods.horizons import Horizon, horizons_of, stated

_ENOUGH_EVENTS = 15
_ENOUGH_PER_ARM = 30


class CurveTest(Method):
    """A test of curves, which are unknown past the end of an arm's follow-up."""

    takes = Censoring.RIGHT

    horizon: Horizon = Field(default="auto", description="`none` goes as far as both curves are known.")

    def _refuse_extrapolation(self, results: Results, horizons: Floats, known: Floats) -> None:
        for row in np.flatnonzero(horizons > known + ROUNDING * np.abs(known)):
            cause = f"the horizon {horizons[row]:g} is past the end of an arm's follow-up, at {known[row]:g}"
            results.put(int(row), Results.failure(f"{self.name}: {cause}"))


class RestrictedMean(CurveTest):
    """The difference in restricted mean survival time, Y less X."""

    name = "rmst"
    estimand = RestrictedMeanDifference()

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        known, last = known_until(arms), (arms.x.lower.max(axis=1), arms.y.lower.max(axis=1))
        if self.horizon == "auto":
            horizons = np.minimum(*last)
        elif self.horizon == "none":
            horizons = np.minimum(known, np.maximum(*last))
        else:
            horizons = horizons_of(self.horizon, arms)
        keys = sorted_keys(arms, horizons)
        difference, variance = np.empty((2, len(keys)))
        restricted_means(keys, arms.x.n, horizons, empty_table(keys), _empty_curves(keys), difference, variance)
        lower, upper = wald_interval(difference, variance, self.level)
        results = z_test(
            difference, variance, request.alternative, estimate=difference, lower=lower, upper=upper, horizon=horizons
        )
        for row in np.flatnonzero((variance == 0) & (np.abs(difference) > 2 * ROUNDING * np.abs(horizons))):
            results.put(
                int(row), Results.failure("rmst: each curve falls in one step or not at all, so there is no variance")
            )
        self._refuse_extrapolation(results, horizons, known)
        return results


class KaplanMeierPrecedence(CurveTest):
    """Dobler and Pauly's studentised Kaplan-Meier estimate of the restricted precedence."""

    name = "km-precedence"
    estimand = PRECEDENCE

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        known, horizons = known_until(arms), horizons_of(self.horizon, arms)
        if isinstance(self.horizon, str):
            horizons = np.minimum(horizons, known)
        keys = sorted_keys(arms, horizons)
        estimate, variance = np.empty((2, len(keys)))
        restricted_precedences(keys, arms.x.n, empty_table(keys), _empty_curves(keys), estimate, variance)
        least = least_variance(arms.x.n, arms.y.n)
        lower, upper = precedence_interval(
            estimate, variance * (variance > least / 2), self.level, min(arms.x.n, arms.y.n)
        )
        results = z_test(
            estimate - PRECEDENCE.null,
            np.where(estimate == PRECEDENCE.null, variance, np.maximum(variance, least)),
            request.alternative,
            estimate=estimate,
            lower=lower,
            upper=upper,
            horizon=stated(horizons),
        )
        self._refuse_extrapolation(results, horizons, known)
        return results

    def too_sparse(self, arms: TwoArms) -> Bools:
        # Events are counted over both arms: one arm's own count depends on the very difference under test.
        horizons = horizons_of(self.horizon, arms)[:, None]
        events = sum((arm.exact & (arm.lower <= horizons)).sum(axis=1) for arm in (arms.x, arms.y))
        smaller = min(arms.x.n, arms.y.n)
        return np.asarray((events * smaller / (arms.n) < _ENOUGH_EVENTS) | (smaller < _ENOUGH_PER_ARM))


def _empty_curves(keys: Floats) -> Floats:
    return np.empty((2, keys.shape[1] + 1))
