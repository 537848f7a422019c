"""The strongest of four Fleming-Harrington tests."""

from functools import cache

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.data.arms import TwoArms
from efbench.kernels.maxnormal import largest_normal_tails
from efbench.methods.asymptotic import mark_uninformative, standardised
from efbench.methods.classical.logrank import HazardTest, Powers, logrank_scores
from efbench.methods.contract import Alternative, Request, Results, directed
from efbench.methods.horizons import horizons_of, stated
from efbench.methods.right_censored import rows_to_turn

# The first weight is the sum of the next two, so the four scores span three dimensions.
_WEIGHTS: list[Powers] = [(0, 0, 0), (0, 0, 1), (0, 1, 0), (0, 1, 1)]


class MaxCombo(HazardTest):
    """The strongest of the Fleming-Harrington tests (0,0), (0,1), (1,0) and (1,1)."""

    name = "maxcombo"

    def evaluate_right(self, arms: TwoArms, request: Request) -> Results:
        horizons = horizons_of(self.horizon, arms)
        statistic, covariances, varies = _strongest(arms, horizons, request.alternative)
        pvalue = combined_pvalues(statistic, covariances, request.alternative)
        results = Results.of(len(pvalue), statistic=statistic, pvalue=pvalue, horizon=stated(horizons))
        mark_uninformative(results, ~varies)
        return results

    def batch_statistics(self, arms: TwoArms, request: Request) -> Floats:
        arms = (
            self.turned_arms(arms) if rows_to_turn(arms, request).all() else arms
        )  # The rows are orders of one data set.
        return _strongest(arms, horizons_of(self.horizon, arms), request.alternative)[0]


def _strongest(arms: TwoArms, horizons: Floats, alternative: Alternative) -> tuple[Floats, Floats, Bools]:
    """Each row's z with the most evidence, the scores' covariances, and whether any score varies."""
    scores, covariances = logrank_scores(arms, horizons, _WEIGHTS)
    variances = np.einsum("rii->ri", covariances)
    z = standardised(scores, variances)
    best = np.where(variances > 0, directed(z, alternative), -np.inf).argmax(axis=1)
    return z[np.arange(len(z)), best], covariances, variances[:, 0] > 0


def combined_pvalues(statistic: Floats, covariances: Floats, alternative: Alternative) -> Floats:
    """The chance that the strongest of normal scores with these covariances, of rank 3 at most, is as strong."""
    variances = np.einsum("rii->ri", covariances)
    values, axes = np.linalg.eigh(standardised(covariances, variances[:, :, None] * variances[:, None, :]))
    vectors = axes[..., -3:] * np.sqrt(np.maximum(values[:, None, -3:], 0))
    if alternative == "two-sided":
        vectors = np.concatenate([vectors, -vectors], axis=1)
    tails = np.empty(len(statistic))
    largest_normal_tails(np.ascontiguousarray(vectors), directed(statistic, alternative), *_quadrature(), tails)
    return tails


@cache
def _quadrature() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(32)
