"""The Kaplan-Meier estimate of the precedence, as a test."""

import numpy as np

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.risk import kaplan_meier_precedences, known_until
from efbench.estimands.precedence import PRECEDENCE
from efbench.methods.asymptotic import least_variance, precedence_interval, z_test
from efbench.methods.classical.curves import CurveTest
from efbench.methods.contract import Request, Results
from efbench.methods.horizons import horizons_of, refuse_extrapolation, stated


class KaplanMeierPrecedence(CurveTest):
    """Dobler and Pauly's studentised Kaplan-Meier estimate of the restricted precedence."""

    name = "km-precedence"
    estimand = PRECEDENCE
    takes_margin = True
    revision = "3"

    def evaluate_right(self, arms: TwoArms, request: Request) -> Results:
        known, horizons = known_until(arms), horizons_of(self.horizon, arms)
        if isinstance(self.horizon, str):
            horizons = np.minimum(horizons, known)
        estimate, variance = kaplan_meier_precedences(arms, horizons)
        null = PRECEDENCE.under_null(request.margin)
        least = least_variance(arms.x.n, arms.y.n)
        lower, upper = precedence_interval(
            estimate, variance * (variance > least / 2), self.level, min(arms.x.n, arms.y.n)
        )
        results = z_test(
            estimate - null,
            np.where(estimate == PRECEDENCE.null, variance, np.maximum(variance, least)),
            request.alternative,
            estimate=estimate,
            lower=lower,
            upper=upper,
            horizon=stated(horizons),
        )
        refuse_extrapolation(self, results, horizons, known)
        return results

    def rank_shares(self, arms: TwoArms) -> Floats:
        return np.ones(arms.batch_size)
