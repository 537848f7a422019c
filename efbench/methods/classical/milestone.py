"""The difference of two Kaplan-Meier curves at one time."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.limits import turned
from efbench.data.risk import empty_curves, empty_table, known_until, sorted_keys
from efbench.data.sample import Sample
from efbench.data.strata import EqualStrata, by_stratum
from efbench.estimands.contrasts import SurvivalDifference
from efbench.kernels.curves import survivals_at
from efbench.kernels.proportions import score_tests
from efbench.methods.asymptotic import wald_interval, z_test
from efbench.methods.contract import Request, Results
from efbench.methods.horizons import Time, refuse_extrapolation
from efbench.methods.right_censored import RightCensoredTest


class _Survivals(NamedTuple):
    """Each of shape (rows, strata, 2), for X and Y."""

    survival: Floats
    greenwood: Floats
    size: Floats
    """The number of subjects, all followed to the end, that would tell as much."""


class Milestone(RightCensoredTest):
    """The difference in survival at one time, Y less X."""

    name = "milestone"
    estimand = SurvivalDifference()
    takes_margin = takes_strata = True
    horizon_option = "at"

    at: Time = Field(default="auto", description="The time. `auto` is the median of all times, censored or not.")
    variance: Literal["score", "greenwood"] = Field(
        default="score", description="As it would be under the null, or as each curve shows it, for Wald's test."
    )

    def evaluate_right(self, arms: TwoArms, request: Request) -> Results:
        rows, strata = arms.batch_size, list(by_stratum(arms))
        known = np.hstack([known_until(own.arms).reshape(rows, -1) for own in strata]).min(axis=1)
        if self.at == "auto":
            times = np.hstack([own.arms.pooled.lower.reshape(rows, -1) for own in strata])
            at = np.minimum(np.median(times, axis=1), known)
        else:
            at = np.full(rows, self.at)
        found = _Survivals(*np.concatenate([_survivals(own, at) for own in strata], axis=2))
        weights = np.concatenate([np.full(own.count, own.arms.x.n * own.arms.y.n / own.arms.n) for own in strata])
        results = self._test(found, weights / weights.sum(), request)
        results.horizon = at
        refuse_extrapolation(self, results, at, known)
        return results

    def _test(self, found: _Survivals, weights: Floats, request: Request) -> Results:
        estimate, null = (np.diff(found.survival)[..., 0] * weights).sum(axis=1), request.margin or 0.0
        if self.variance == "score":
            variance, lower, upper = columns = np.empty((3, estimate.size))
            score_tests(found.survival, found.size, weights, null, ndtri((1 + self.level) / 2), columns)
        else:
            variance = (found.greenwood.sum(axis=2) * weights**2).sum(axis=1)
            lower, upper = np.clip(wald_interval(estimate, variance, self.level), -1, 1)
        results = z_test(estimate - null, variance, request.alternative, estimate=estimate, lower=lower, upper=upper)
        for row in np.flatnonzero((variance == 0) & (estimate != 0)):
            cause = "each curve is at 0 or 1, so Greenwood's variance is 0; use `variance: score`"
            results.put(int(row), Results.failure(f"{self.name}: {cause}", premature=True))
        return results

    def evaluate_left(self, arms: TwoArms, request: Request) -> Results:
        """The share above `at` is what the turned curve has lost just before it."""
        if self.at == "auto":
            results = super().evaluate_left(arms, request)
            results.floor, results.horizon = results.horizon, results.floor
            return results
        before = float(turned(Sample(np.array(-np.inf), np.array(self.at))).lower)
        results = self.changed({"at": before}).evaluate_right(self.turned_arms(arms), request)
        results.horizon[:] = self.at
        for row in np.flatnonzero(np.isnan(results.estimate)):
            results.errors[int(row)] = f"{self.name}: an arm's lowest limit hides how many lie above {self.at:g}"
        return results


def _survivals(strata: EqualStrata, at: Floats) -> Floats:
    horizons = strata.spread(at)
    keys, found = sorted_keys(strata.arms, horizons), np.empty((3, horizons.size, 2))
    survivals_at(keys, strata.arms.x.n, horizons, empty_table(keys), empty_curves(keys), found)
    return found.reshape(3, at.size, strata.count, 2)
