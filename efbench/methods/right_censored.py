"""Tests for right-censored data. They take left-censored data too, by turning the axis round."""

from abc import abstractmethod

import numpy as np

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.limits import just_below, turned
from efbench.data.sample import Censoring
from efbench.methods.contract import Method, Request, Results


class RightCensoredTest(Method):
    takes = Censoring.RIGHT
    turns = True

    @abstractmethod
    def evaluate_right(self, arms: TwoArms, request: Request) -> Results:
        """Test a batch of complete or right-censored data."""

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        if not (rows := np.flatnonzero(arms.left_censored)).size:
            return self.evaluate_right(arms, request)
        if rows.size == arms.batch_size:
            return self.evaluate_left(arms, request)
        results, others = Results.of(arms.batch_size), np.flatnonzero(~arms.left_censored)
        results.put_rows(rows, self.evaluate_left(arms[rows], request[rows]))
        results.put_rows(others, self.evaluate_right(arms[others], request[others]))
        return results

    def evaluate_left(self, arms: TwoArms, request: Request) -> Results:
        results = self.evaluate_right(turned_arms(arms), request)
        results.floor, results.horizon = _floors(arms, results.horizon), np.full(arms.batch_size, np.nan)
        return results


def turned_arms(arms: TwoArms) -> TwoArms:
    """The arms also change places, so that a statistic, an estimate and a one-sided test all keep their direction."""
    strata = None if arms.strata is None else np.roll(arms.strata, arms.y.n, axis=-1)
    return TwoArms(turned(arms.y), turned(arms.x), strata)


def _floors(arms: TwoArms, horizons: Floats) -> Floats:
    """A horizon on the turned axis is at a limit, or at a detected value, which it does not tie."""
    pooled = arms.pooled
    at_limit = ~pooled.exact & (turned(pooled).lower == horizons[:, None])
    floors = np.where(
        at_limit.any(axis=1), np.where(at_limit, pooled.upper, -np.inf).max(axis=1), just_below(-horizons)
    )
    return np.where(np.isfinite(horizons), floors, np.nan)
