"""The Kaplan-Meier estimate of the precedence, as a test."""

import numpy as np

from efbench.arrays import Bools
from efbench.data.arms import TwoArms
from efbench.data.risk import empty_table, known_until, sorted_keys
from efbench.estimands.precedence import PRECEDENCE
from efbench.kernels.curves import restricted_precedences
from efbench.methods.asymptotic import least_variance, precedence_interval, z_test
from efbench.methods.classical.curves import CurveTest, empty_curves
from efbench.methods.contract import Request, Results
from efbench.methods.horizons import horizons_of, stated

_ENOUGH_EVENTS = 15
_ENOUGH_PER_ARM = 30


class KaplanMeierPrecedence(CurveTest):
    """Dobler and Pauly's studentised Kaplan-Meier estimate of the restricted precedence."""

    name = "km-precedence"
    estimand = PRECEDENCE

    def evaluate_right(self, arms: TwoArms, request: Request) -> Results:
        known, horizons = known_until(arms), horizons_of(self.horizon, arms)
        if isinstance(self.horizon, str):
            horizons = np.minimum(horizons, known)
        keys = sorted_keys(arms, horizons)
        estimate, variance = np.empty((2, len(keys)))
        restricted_precedences(keys, arms.x.n, empty_table(keys), empty_curves(keys), estimate, variance)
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
