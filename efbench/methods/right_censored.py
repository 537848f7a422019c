"""Tests for right-censored data. They take left-censored data too, by turning the axis round."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.data.arms import TwoArms
from efbench.data.limits import just_below, turned
from efbench.data.sample import Censoring
from efbench.estimands.hazard_ratio import ReverseHazardRatio
from efbench.methods.contract import Method, Request, Results


class RightCensoredTest(Method):
    takes = Censoring.RIGHT
    turns = True

    @abstractmethod
    def evaluate_right(self, arms: TwoArms, request: Request) -> Results:
        """Test a batch of complete or right-censored data."""

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        turning = rows_to_turn(arms, request)
        if not (rows := np.flatnonzero(turning)).size:
            return self.evaluate_right(arms, request)
        if rows.size == arms.batch_size:
            return self.evaluate_left(arms, request)
        results, others = Results.of(arms.batch_size), np.flatnonzero(~turning)
        results.put_rows(rows, self.evaluate_left(arms[rows], request[rows]))
        results.put_rows(others, self.evaluate_right(arms[others], request[others]))
        return results

    def evaluate_left(self, arms: TwoArms, request: Request) -> Results:
        # The turned arms have changed places, which keeps a difference as it is and inverts a ratio.
        inverted = isinstance(self.turned_estimand, ReverseHazardRatio)
        margin = 1 / request.margin if inverted and request.margin else request.margin
        results = self.evaluate_right(self.turned_arms(arms), replace(request, margin=margin))
        if inverted:
            with np.errstate(divide="ignore"):
                results.estimate, results.lower, results.upper = 1 / np.array(
                    [results.estimate, results.upper, results.lower]
                )
        results.floor, results.horizon = _floors(arms, results.horizon), np.full(arms.batch_size, np.nan)
        return results

    def turned_arms(self, arms: TwoArms) -> TwoArms:
        """The arms also change places, so that a statistic and a one-sided test keep their direction."""
        strata = None if arms.strata is None else np.roll(arms.strata, arms.y.n, axis=-1)
        return TwoArms(turned(arms.y), turned(arms.x), strata)


def rows_to_turn(arms: TwoArms, request: Request) -> Bools:
    """Under a detection limit, a replicate that happens to have no value below it is turned like the rest."""
    if request.censoring is None:
        return arms.left_censored
    return np.full(arms.batch_size, request.censoring == Censoring.LEFT)


def _floors(arms: TwoArms, horizons: Floats) -> Floats:
    """A horizon on the turned axis is at a limit, or at a detected value, which it does not tie."""
    pooled = arms.pooled
    at_limit = ~pooled.exact & (turned(pooled).lower == horizons[:, None])
    floors = np.where(
        at_limit.any(axis=1), np.where(at_limit, pooled.upper, -np.inf).max(axis=1), just_below(-horizons)
    )
    return np.where(np.isfinite(horizons), floors, np.nan)
