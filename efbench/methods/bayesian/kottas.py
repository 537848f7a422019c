"""Tests on Kottas's models.

Their prior puts the precedence above ½, so a credible interval cannot test it. The posterior mean is
calibrated by permutation instead. The test is one-sided; a two-sided one fits the order that the ranks favour.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.estimands.precedence import PRECEDENCE
from efbench.methods.bayesian.fit import Fit
from efbench.methods.bayesian.posterior_test import BayesianTest
from efbench.methods.contract import Alternative
from efbench.methods.rank_bound import MODEL_SHARE, Ranks
from efbench.models.npmle import pooled_fits


class ConstrainedTest(BayesianTest):
    """A permutation test on {model}."""

    permutation_only = True
    assumes_direction = True

    calibration: Literal["auto", "permutation"] = Field(
        default="auto", description="Either way it permutes; `auto` also holds it to what the ranks support."
    )

    def first_fit(self, fit: Fit, draws: int, alternative: Alternative) -> tuple[Fit, Floats]:
        orders = _favoured(fit) if alternative == "two-sided" else [fit if alternative == "less" else fit.turned()]
        fitted = [(order, order.precedences(draws)) for order in orders]
        return max(fitted, key=lambda pair: abs(self.permuted_statistic(*pair)))

    def permuted_statistic(self, fit: Fit, draws: Floats) -> float:
        """Not studentised: a short chain's standard deviation adds more noise than it removes."""
        return float(draws[: self.permutation_draws].mean() - PRECEDENCE.null)

    def rank_shares(self, arms: TwoArms) -> Floats:
        """On complete data the permutations are exact for one distribution, and nearly so for a precedence of ½."""
        complete = arms.pooled.exact.all(axis=1) & (not self.stated_limits)
        return np.where(complete, 0 if self.tests_distribution else MODEL_SHARE, 1.0)


def _favoured(fit: Fit) -> list[Fit]:
    """One order, or both where the ranks are even."""
    arms = TwoArms(fit.model.pooled[fit.rows_x], fit.model.pooled[fit.rows_y])[None]
    excess = Ranks.of(arms, pooled_fits(arms), fit.resolution.floor, fit.resolution.horizon).excess[0]
    return [fit] * int(excess >= 0) + [fit.turned()] * int(excess <= 0)
