"""Tests on Kottas's models.

Their prior puts the precedence above ½, so a credible interval cannot test it. The posterior mean is
calibrated by permutation instead. The test is one-sided; a two-sided one fits the order that the ranks favour.
"""

from math import ceil
from typing import Literal

import numpy as np
from pydantic import Field

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.estimands.precedence import PRECEDENCE
from efbench.methods.bayesian.fit import Fit
from efbench.methods.bayesian.posterior_test import BayesianTest
from efbench.methods.contract import Alternative, Precise, Request, directed
from efbench.methods.rank_bound import MODEL_SHARE, Ranks
from efbench.models.npmle import pooled_fits

WEAK, STRONG, LEAST_SHARE = 0.9, 1.6, 1 / 8
"""Between these values of the ranks' statistic, a statistic's draws rise from the least share to all."""


class ConstrainedTest(BayesianTest):
    """A permutation test on {model}."""

    permutation_only = True
    assumes_direction = True
    draws_per_effective = 16
    """Permutation makes the p-value right however the chain mixes, so only the estimate is at stake."""

    calibration: Literal["auto", "permutation"] = Field(
        default="auto", description="Either way it permutes; `auto` also holds it to what the ranks support."
    )

    def evidence(self, arms: TwoArms, floors: Floats, horizons: Floats) -> Floats:
        return Ranks.of(arms, pooled_fits(arms), floors, horizons).statistic

    def first_draws(self, fit: Fit, draws: int, request: Request) -> int:
        """The p-value rests on the statistic's alone. Labels that need few of those also mix about twice as fast."""
        if self.draws or request.precise is not Precise.LEVEL:
            return draws
        return max(draws // 2, self.statistic_draws(fit, request.alternative))

    def first_fit(self, fit: Fit, draws: int, alternative: Alternative) -> tuple[Fit, Floats]:
        fitted = [(order, order.precedences(draws)) for order in _orders(fit, alternative)]
        first = self.statistic_draws(fit, alternative)
        return max(fitted, key=lambda pair: abs(self.permuted_statistic(pair[0], pair[1][:first])))

    def statistic_draws(self, fit: Fit, alternative: Alternative) -> int:
        """Labels that the ranks find weak give a statistic far below any critical value, and a rough one will do."""
        strength = directed(np.array(fit.evidence), alternative)
        return ceil(self.permutation_draws * np.interp(strength, [WEAK, STRONG], [LEAST_SHARE, 1]))

    def permuted_statistic(self, fit: Fit, draws: Floats) -> float:
        """Not studentised: a short chain's standard deviation adds more noise than it removes."""
        return float(draws.mean() - PRECEDENCE.null)

    def rank_shares(self, arms: TwoArms) -> Floats:
        """On complete data the permutations are exact for one distribution, and nearly so for a precedence of ½."""
        complete = arms.pooled.exact.all(axis=1) & (not self.stated_limits)
        return np.where(complete, 0 if self.tests_distribution else MODEL_SHARE, 1.0)


def _orders(fit: Fit, alternative: Alternative) -> list[Fit]:
    """Two-sided, the one that the ranks favour, or both where they are even."""
    if alternative != "two-sided":
        return [fit if alternative == "less" else fit.turned()]
    return [fit] * int(fit.evidence >= 0) + [fit.turned()] * int(fit.evidence <= 0)
