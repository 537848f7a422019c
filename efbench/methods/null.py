"""From a statistic to its permutation p-value, whether the null is one data set's, a study cell's or a screen's."""

from dataclasses import dataclass
from functools import cached_property
from math import exp, lgamma

import numpy as np

from efbench.arrays import Bools, Floats, Ints
from efbench.methods.contract import Alternative, directed

FEWEST_BEYOND = 10
"""With fewer null statistics than this beyond an observed one, a fitted tail does better than counting."""
_NEAR_EQUAL = 1e-9


@dataclass(frozen=True, eq=False)
class PermutationNull:
    statistics: Floats
    alternative: Alternative
    counted: int | None = None
    """The p-value is the plain share among the first so many: they are every relabelling, or they end where Besag and
    Clifford's rule stopped. Otherwise all count, and so does the observed statistic."""
    tail_for: tuple[int, int] | None = None
    """The sizes of the arms, if p-values are to go on past the null's reach."""

    def pvalues(self, observed: Floats) -> Floats:
        beyond = self.exceedances(observed)
        if self.counted:
            return beyond / self.counted
        pvalues = (1 + beyond) / (1 + self.statistics.size)
        if self.tail_for and (far := beyond < FEWEST_BEYOND).any():
            pvalues[far] = self._continued(observed[far], pvalues[far], *self.tail_for)
        return pvalues

    def centred(self, observed: Floats) -> Floats:
        """A one-sided statistic with no natural zero, moved so that its sign has a meaning."""
        return observed if self.alternative == "two-sided" else observed - float(np.nanmean(self.statistics))

    def exceedances(self, observed: Floats) -> Ints:
        """How many null statistics are as extreme as each observed one. Near-equal ones are, and so are failures."""
        return self._sorted.size - np.searchsorted(self._sorted, self._least_extreme(observed))

    def as_extreme(self, observed: Floats) -> Bools:
        """Which of them are, for one observed statistic."""
        return ~(directed(self.statistics, self.alternative) < self._least_extreme(observed))

    @cached_property
    def _sorted(self) -> Floats:
        return np.sort(directed(self.statistics[: self.counted], self.alternative))

    def _least_extreme(self, observed: Floats) -> Floats:
        evidence = directed(observed, self.alternative)
        least = evidence - _NEAR_EQUAL * np.maximum(1, np.abs(np.where(np.isfinite(evidence), evidence, 0)))
        return np.where(np.isnan(least), -np.inf, least)

    def _continued(self, observed: Floats, counted: Floats, n_x: int, n_y: int) -> Floats:
        """By an exponential tail, fitted after a transform that makes Student's t nearly normal.

        A normal tail falls faster than any exponential one, so this errs towards large p-values.
        """
        size = self.statistics.size
        top = _normalised(self._sorted[-max(5 * FEWEST_BEYOND, size // 200) :], n_x, n_y)
        if not (top.size > FEWEST_BEYOND and np.isfinite(top).all() and top[-1] > top[0]):
            return counted
        beyond = _normalised(directed(observed, self.alternative), n_x, n_y) - top[-FEWEST_BEYOND]
        continued = (FEWEST_BEYOND + 1) / (size + 1) * np.exp(-beyond / (top[1:] - top[0]).mean())
        splits = exp(min(lgamma(n_x + n_y + 1) - lgamma(n_x + 1) - lgamma(n_y + 1), 690))
        least = (2 if self.alternative == "two-sided" and n_x == n_y else 1) / splits
        return np.asarray(np.minimum(np.maximum(continued, least), 1))


def _normalised(statistics: Floats, n_x: int, n_y: int) -> Floats:
    freedom = max(min(n_x, n_y) - 1, 1)
    return np.asarray(np.sign(statistics) * np.sqrt(freedom * np.log1p(statistics**2 / freedom)))
