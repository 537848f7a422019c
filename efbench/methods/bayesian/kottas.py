"""Tests on Kottas's models.

Their prior puts the precedence above ½, so a credible interval cannot test it. The studentised posterior mean is
calibrated by permutation instead. The test is one-sided; a two-sided one fits both orders and takes the stronger.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.resolution import censored_at
from efbench.data.sample import Sample
from efbench.methods.bayesian.posterior_test import BayesianTest, Labelling, studentised
from efbench.methods.classical.logrank import LogRank
from efbench.methods.contract import Alternative, Request
from efbench.models.contract import Model


class ConstrainedTest(BayesianTest):
    """A permutation test on {model}."""

    permutation_only = True
    assumes_direction = True

    calibration: Literal["auto", "permutation"] = Field(default="auto", description="Either way it permutes.")

    def prepare(self, arms: TwoArms) -> TwoArms:
        """The model ties the arms together, so what only one arm shows past the horizon would pass for an effect.

        Cutting it off costs power, and is needless where follow-up is alike: there a permutation test is exact.
        """
        if arms.known_complete:
            return arms
        request = Request("two-sided", np.zeros(arms.batch_size, np.uint64))
        differs = LogRank().evaluate(TwoArms(_follow_up(arms.x), _follow_up(arms.y)), request).pvalue < 0.05
        horizons = np.where(differs, self.limits(arms)[1], np.inf)
        return replace(arms, x=censored_at(arms.x, horizons), y=censored_at(arms.y, horizons))

    def precedences(self, model: Model, split: Labelling, seed: int, draws: int, alternative: Alternative) -> Floats:
        if alternative == "less":
            return super().precedences(model, split, seed, draws, alternative)
        backward = super().precedences(model, split.swapped(), seed, draws, alternative)
        if alternative == "two-sided":
            forward = super().precedences(model, split, seed, draws, alternative)
            first = self.permutation_draws
            if studentised(forward[:first], split) >= studentised(backward[:first], split):
                return forward
        return 1 - backward


def _follow_up(arm: Sample) -> Sample:
    """The times at which follow-up ends, of which an event hides one."""
    ended = arm.upper == np.inf
    return Sample.right_censored(np.where(ended, arm.lower, arm.upper), ended)
