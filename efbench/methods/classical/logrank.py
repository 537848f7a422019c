"""Weighted log-rank tests, with the hypergeometric variance."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.risk import empty_table, sorted_keys
from efbench.data.strata import by_stratum
from efbench.kernels.logrank import weighted_scores
from efbench.methods.asymptotic import z_test
from efbench.methods.contract import Request, Results
from efbench.methods.horizons import Horizon, horizons_of, stated
from efbench.methods.right_censored import RightCensoredTest

LOWER_HAZARD = "{larger} has a lower hazard than {smaller}, on balance over the times that this test stresses"
"""Hazards that cross can give any result, so a test of them does not show that one arm lives longer."""
Power = Annotated[float, Field(ge=0, le=100)]


class Weight(NamedTuple):
    """n^of_risk S^rho (1 − S)^gamma, from the pooled number at risk and survival just before each event."""

    of_risk: float = 0
    rho: float = 0
    gamma: float = 0
    least_survival: float = 0
    until: float = np.inf
    """S falls no lower than the one, and stays as it was just before the other."""


def logrank_scores(arms: TwoArms, horizons: Floats, weights: list[Weight]) -> tuple[Floats, Floats]:
    """X's observed minus expected events, of shape (rows, weights), and their covariances; summed over strata."""
    rows, count = arms.batch_size, len(weights)
    if arms.strata is None:
        keys, forms = sorted_keys(arms, horizons), np.array(weights, dtype=np.float64)
        scores, covariances, work = (
            np.empty((rows, count)),
            np.empty((rows, count, count)),
            np.empty((count + 2, arms.n)),
        )
        weighted_scores(keys, arms.x.n, forms, empty_table(keys), work, scores, covariances)
        return scores, covariances
    scores, covariances = np.zeros((rows, count)), np.zeros((rows, count, count))
    for strata in by_stratum(arms):
        own_scores, own_covariances = logrank_scores(strata.arms, strata.spread(horizons), weights)
        scores += strata.total(own_scores)
        covariances += strata.total(own_covariances)
    return scores, covariances


class HazardTest(RightCensoredTest):
    """A test that compares hazards up to a horizon."""

    takes_strata = True

    horizon: Horizon = Field(default="none", description="Events after it count as censored.")

    @classmethod
    def claim(cls) -> str | None:
        return cls.estimand.claim if cls.estimand else LOWER_HAZARD

    @property
    def ignores_unfollowed(self) -> bool:
        return self.horizon != "auto" and not self.permutes


class LogRank(HazardTest):
    """The log-rank test."""

    name = "logrank"

    def weight(self) -> Weight:
        return Weight()

    @property
    def is_canonical(self) -> bool:
        return self.weight() == Weight() and self.horizon == "none"

    def evaluate_right(self, arms: TwoArms, request: Request) -> Results:
        horizons = horizons_of(self.horizon, arms)
        scores, covariances = logrank_scores(arms, horizons, [self.weight()])
        return z_test(scores[:, 0], covariances[:, 0, 0], request.alternative, horizon=stated(horizons))


class Gehan(LogRank):
    """The Gehan-Breslow test: log-rank weighted by the number at risk."""

    name = "gehan"

    def weight(self) -> Weight:
        return Weight(of_risk=1)


class TaroneWare(LogRank):
    """The Tarone-Ware test: log-rank weighted by the square root of the number at risk."""

    name = "tarone-ware"

    def weight(self) -> Weight:
        return Weight(of_risk=0.5)


class Peto(LogRank):
    """The Peto-Peto test: log-rank weighted by the pooled survival curve."""

    name = "peto"

    def weight(self) -> Weight:
        return Weight(rho=1)


class FlemingHarrington(LogRank):
    """The Fleming-Harrington test: log-rank weighted by S^rho (1 - S)^gamma."""

    name = "fleming-harrington"

    rho: Power = Field(default=0, description="Stresses early differences.")
    gamma: Power = Field(default=1, description="Stresses late differences.")

    def weight(self) -> Weight:
        return Weight(rho=self.rho, gamma=self.gamma)


class ModestlyWeighted(LogRank):
    """Magirr and Burman's modestly weighted test: log-rank weighted by 1 / S, up to a time or a survival."""

    name = "modestly-weighted"
    options_on_axis = ("horizon", "t_star")

    t_star: float | None = Field(default=None, description="The time at which the weights stop growing.")
    s_star: float | None = Field(
        default=None, gt=0, le=1, description="The pooled survival at which they do; 0.5 if neither is given."
    )

    @model_validator(mode="after")
    def _one_stop(self) -> Self:
        if self.t_star is not None and self.s_star is not None:
            raise ValueError("give either t_star or s_star")
        return self

    def weight(self) -> Weight:
        if self.t_star is None:
            return Weight(rho=-1, least_survival=self.s_star or 0.5)
        return Weight(rho=-1, until=self.t_star)
