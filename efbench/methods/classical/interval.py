"""Rank tests for any censoring: scores from the pooled NPMLE, with their permutation variance."""

from abc import abstractmethod

import numpy as np
from scipy.special import xlogy

from efbench.arrays import Floats, Ints
from efbench.data.arms import TwoArms
from efbench.data.sample import Censoring, Sample
from efbench.data.strata import by_stratum
from efbench.kernels.npmle import NO_MASS
from efbench.methods.asymptotic import standardised, z_test
from efbench.methods.classical.logrank import LOWER_HAZARD
from efbench.methods.contract import Method, Request, Results
from efbench.models.npmle import npmle_rows


class ScoreTest(Method):
    """An observation in (L, R] scores (g(L) − g(R)) / (S(L) − S(R)), which is high when it is early."""

    takes = Censoring.ANY
    takes_strata = True

    @abstractmethod
    def integrated_score(self, survival: Floats) -> Floats:
        """g, from the pooled survival S at the edges of Turnbull's bins."""

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        score, variance = np.zeros((2, arms.batch_size))
        for strata in by_stratum(arms):
            own_score, own_variance = _permutation_moments(self._scores(strata.arms.pooled), strata.arms.x.n)
            score, variance = score + strata.total(own_score), variance + strata.total(own_variance)
        return z_test(score, variance, request.alternative)

    def statistics(self, arms: TwoArms, orders: Ints, request: Request) -> Floats:
        if arms.strata is not None:
            return super().statistics(arms, orders, request)
        scores = self._scores(arms.pooled[None])[0]
        return standardised(*_permutation_moments(scores[orders], arms.x.n))

    def _scores(self, pooled: Sample) -> Floats:
        fits = npmle_rows(pooled)
        survival = 1 - fits.cdf[:, : fits.bins.max() + 1]
        survival[survival < NO_MASS] = 0
        integral, rows = self.integrated_score(survival), np.arange(len(survival))[:, None]
        before, after = (rows, fits.first), (rows, fits.stop)
        return (integral[before] - integral[after]) / (survival[before] - survival[after])


def _permutation_moments(scores: Floats, n_x: int) -> tuple[Floats, Floats]:
    """X's sum of centred scores, and its variance over relabellings."""
    n = scores.shape[1]
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred[:, :n_x].sum(axis=1), np.einsum("ri,ri->r", centred, centred) * (n_x * (n - n_x) / (n * (n - 1)))


class HazardScoreTest(ScoreTest):
    """One whose scores compare hazards."""

    @classmethod
    def claim(cls) -> str:
        return LOWER_HAZARD


class SunLogRank(HazardScoreTest):
    """Sun's log-rank test for interval-censored data."""

    name = "logrank-sun"

    def integrated_score(self, survival: Floats) -> Floats:
        before, after = survival[:, :-1], survival[:, 1:]
        hazard = np.divide(before - after, before, out=np.zeros_like(before), where=before > 0)
        integral = np.zeros_like(survival)
        integral[:, 1:] = -after * np.cumsum(hazard, axis=1)
        return integral


class FinkelsteinLogRank(HazardScoreTest):
    """Finkelstein's log-rank test for interval-censored data: the score test under proportional hazards."""

    name = "logrank-finkelstein"

    def integrated_score(self, survival: Floats) -> Floats:
        return np.asarray(xlogy(survival, survival))


class IntervalWilcoxon(ScoreTest):
    """The Wilcoxon-Mann-Whitney test for interval-censored data."""

    name = "wilcoxon-interval"

    def integrated_score(self, survival: Floats) -> Floats:
        return survival * (survival - 1)
