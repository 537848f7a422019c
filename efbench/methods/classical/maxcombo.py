"""The strongest of several Fleming-Harrington tests."""

from functools import cache
from typing import Any

import numpy as np
from pydantic import Field, ValidatorFunctionWrapHandler, field_validator
from scipy.special import ndtri

from efbench.arrays import Floats, Ints
from efbench.data.arms import TwoArms
from efbench.kernels.maxnormal import largest_normal_tails, sampled_normal_tails
from efbench.methods.asymptotic import mark_uninformative, standardised
from efbench.methods.classical.logrank import HazardTest, Power, Weight, logrank_scores
from efbench.methods.contract import Alternative, Request, Results, directed
from efbench.methods.horizons import horizons_of, stated
from efbench.methods.right_censored import rows_to_turn

_MOST_WEIGHTS = 10
_POINTS = 2**13


class MaxCombo(HazardTest):
    """The strongest of several Fleming-Harrington tests: by default (0,0), (0,1), (1,0) and (1,1)."""

    name = "maxcombo"

    weights: tuple[tuple[Power, Power], ...] = Field(
        default=((0, 0), (0, 1), (1, 0), (1, 1)),
        min_length=1,
        max_length=_MOST_WEIGHTS,
        description="Pairs of rho and gamma.",
    )

    @field_validator("weights", mode="wrap")
    @classmethod
    def _as_pairs(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given)
        except ValueError:
            raise ValueError(
                f"must be 1 to {_MOST_WEIGHTS} pairs of rho and gamma, each from 0 to 100, as in [[0, 0], [0, 1]]"
            ) from None

    @property
    def contenders(self) -> list[str]:
        return [f"Fleming–Harrington ({rho:g}, {gamma:g})" for rho, gamma in self.weights]

    def evaluate_right(self, arms: TwoArms, request: Request) -> Results:
        horizons = horizons_of(self.horizon, arms)
        statistic, best, covariances = self._strongest(arms, horizons, request.alternative)
        pvalue = combined_pvalues(statistic, covariances, request.alternative)
        varies = covariances[np.arange(best.size), best, best] > 0
        winner = np.where(varies, best + 1, np.nan)
        results = Results.of(len(pvalue), statistic=statistic, pvalue=pvalue, horizon=stated(horizons), winner=winner)
        mark_uninformative(results, ~varies)
        return results

    def batch_statistics(self, arms: TwoArms, request: Request) -> Floats:
        # The rows are orders of one data set, so all are turned or none.
        arms = self.turned_arms(arms) if rows_to_turn(arms, request).all() else arms
        return self._strongest(arms, horizons_of(self.horizon, arms), request.alternative)[0]

    def _strongest(self, arms: TwoArms, horizons: Floats, alternative: Alternative) -> tuple[Floats, Ints, Floats]:
        """Each row's z with the most evidence, which weight gave it, and the scores' covariances."""
        weights = [Weight(rho=rho, gamma=gamma) for rho, gamma in self.weights]
        scores, covariances = logrank_scores(arms, horizons, weights)
        variances = np.einsum("rii->ri", covariances)
        z = standardised(scores, variances)
        best = np.where(variances > 0, directed(z, alternative), -np.inf).argmax(axis=1)
        return z[np.arange(len(z)), best], best, covariances


def combined_pvalues(statistic: Floats, covariances: Floats, alternative: Alternative) -> Floats:
    """The chance that the strongest of normal scores with these covariances is as strong.

    The first default weight is the sum of the next two, so the four span three dimensions, which quadrature can take.
    """
    bounds, both_sides, tails = directed(statistic, alternative), alternative == "two-sided", np.empty(len(statistic))
    largest_normal_tails(covariances, bounds, both_sides, tails)
    if (rows := np.flatnonzero(np.isnan(tails))).size:
        sampled = np.empty(rows.size)
        sampled_normal_tails(covariances[rows], bounds[rows], both_sides, _normal_points(covariances.shape[1]), sampled)
        tails[rows] = sampled
    return tails


@cache
def _normal_points(dimensions: int) -> Floats:
    """Sobol's points, each moved to the middle of its box. They need no seed, so a p-value rests on the data alone."""
    from scipy.stats import qmc

    return np.asarray(ndtri(qmc.Sobol(dimensions, scramble=False).random(_POINTS) + 0.5 / _POINTS))
