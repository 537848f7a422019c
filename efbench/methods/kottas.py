"""Tests on Kottas's models.

Their prior puts the precedence above ½, so a credible interval cannot test it. The studentised posterior mean is
calibrated by permutation instead. The test is one-sided; a two-sided one fits both orders and takes the stronger.
"""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from efbench.arrays import Floats
from efbench.data.resolution import Resolution, censored_at
from efbench.data.sample import Sample
from efbench.methods.bayesian import BayesianTest, Sampler, studentised
from efbench.methods.contract import Alternative, Request
from efbench.methods.logrank import LogRank
from efbench.models.chains import Length
from efbench.models.kottas import OrderedMixtures
from efbench.models.priors import KottasPrior
from efbench.models.scale import Transform


class StochasticPrecedence(BayesianTest):
    """A permutation test on Kottas's stochastic precedence model."""

    name = "sp-dpm"
    permutation_only = True
    one_variance: ClassVar[bool] = False

    calibration: Literal["auto", "permutation"] = Field(default="auto", description="Either way it permutes.")
    transform: Transform = Field(default="auto", description="The scale on which the mixtures are fitted.")
    prior: KottasPrior = Field(default_factory=KottasPrior)

    def prepare(self, x: Sample, y: Sample) -> tuple[Sample, Sample]:
        """The model ties the arms together, so what only one arm shows past the horizon would pass for an effect.

        Cutting it off costs power, and is needless where follow-up is alike: there a permutation test is exact.
        """
        if x.lower is x.upper and y.lower is y.upper:
            return x, y
        request = Request("two-sided", np.zeros(len(x.lower), np.uint64))
        differs = LogRank().evaluate(_follow_up(x), _follow_up(y), request).pvalue < 0.05
        horizons = np.where(differs, self.limits(x, y)[1], np.inf)
        return censored_at(x, horizons), censored_at(y, horizons)

    def sampler(self, pooled: Sample, alternative: Alternative) -> Sampler:
        model = OrderedMixtures(pooled, self.transform, self.prior, one_variance=self.one_variance)

        def sample(rows_x: np.ndarray, rows_y: np.ndarray, resolution: Resolution, seed: int, draws: int) -> Floats:
            def ordered(first: np.ndarray, second: np.ndarray) -> Floats:
                chain = model.chain(seed, first, second, Length(draws, model.warmup))
                return model.precedence(chain.x, chain.y, resolution)

            def strength(precedence: Floats) -> float:
                return studentised(precedence[: self.permutation_draws], rows_x.size, rows_y.size)

            if alternative == "less":
                return ordered(rows_x, rows_y)
            backward = ordered(rows_y, rows_x)
            if alternative == "two-sided" and strength(forward := ordered(rows_x, rows_y)) >= strength(backward):
                return forward
            return 1 - backward

        return sample


class StochasticOrder(StochasticPrecedence):
    """A permutation test on Kottas's stochastic order model."""

    name = "so-dpm"
    one_variance = True


def _follow_up(arm: Sample) -> Sample:
    """The times at which follow-up ends, of which an event hides one."""
    ended = arm.upper == np.inf
    return Sample.right_censored(np.where(ended, arm.lower, arm.upper), ended)
