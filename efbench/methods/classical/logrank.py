"""Weighted log-rank tests, with the hypergeometric variance."""

import numpy as np
from pydantic import Field

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.risk import empty_table, sorted_keys
from efbench.data.strata import by_stratum
from efbench.kernels.logrank import weighted_scores
from efbench.methods.asymptotic import z_test
from efbench.methods.contract import Request, Results
from efbench.methods.horizons import Horizon, horizons_of, stated
from efbench.methods.right_censored import RightCensoredTest

Powers = tuple[float, float, float]
"""(a, ρ, γ) in the weight nᵃ S(t−)^ρ (1 − S(t−))^γ."""
LOWER_HAZARD = "{larger} has a lower hazard than {smaller}, on balance over the times that this test stresses"
"""Hazards that cross can give any result, so a test of them does not show that one arm lives longer."""


def logrank_scores(arms: TwoArms, horizons: Floats, weights: list[Powers]) -> tuple[Floats, Floats]:
    """X's observed minus expected events, of shape (rows, weights), and their covariances; summed over strata."""
    rows, count, powers = arms.batch_size, len(weights), np.array(weights, dtype=np.float64)
    scores, covariances = np.zeros((rows, count)), np.zeros((rows, count, count))
    for strata in by_stratum(arms):
        keys = sorted_keys(strata.arms, strata.spread(horizons))
        own_scores, own_covariances = np.empty((len(keys), count)), np.empty((len(keys), count, count))
        work = np.empty((count + 2, keys.shape[1]))
        weighted_scores(keys, strata.arms.x.n, powers, empty_table(keys), work, own_scores, own_covariances)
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


class LogRank(HazardTest):
    """The log-rank test."""

    name = "logrank"

    def powers(self) -> Powers:
        return 0, 0, 0

    def evaluate_right(self, arms: TwoArms, request: Request) -> Results:
        horizons = horizons_of(self.horizon, arms)
        scores, covariances = logrank_scores(arms, horizons, [self.powers()])
        return z_test(scores[:, 0], covariances[:, 0, 0], request.alternative, horizon=stated(horizons))


class Gehan(LogRank):
    """The Gehan-Breslow test: log-rank weighted by the number at risk."""

    name = "gehan"

    def powers(self) -> Powers:
        return 1, 0, 0


class TaroneWare(LogRank):
    """The Tarone-Ware test: log-rank weighted by the square root of the number at risk."""

    name = "tarone-ware"

    def powers(self) -> Powers:
        return 0.5, 0, 0


class Peto(LogRank):
    """The Peto-Peto test: log-rank weighted by the pooled survival curve."""

    name = "peto"

    def powers(self) -> Powers:
        return 0, 1, 0


class FlemingHarrington(LogRank):
    """The Fleming-Harrington test: log-rank weighted by S^rho (1 - S)^gamma."""

    name = "fleming-harrington"

    rho: float = Field(default=0, ge=0, le=100, description="Stresses early differences.")
    gamma: float = Field(default=1, ge=0, le=100, description="Stresses late differences.")

    def powers(self) -> Powers:
        return 0, self.rho, self.gamma
