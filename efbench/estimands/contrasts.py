"""Differences of one summary of each arm, Y's less X's."""

import numpy as np

from efbench.arrays import Floats
from efbench.data.law import Law
from efbench.data.means import mean_of, restricted_means
from efbench.data.resolution import Resolutions
from efbench.estimands.contract import Estimand


class MeanDifference(Estimand):
    name, label = "mean-difference", "mean difference"
    wording = "the mean of {y} less that of {x}"
    claim = "{larger} has a larger mean than {smaller}"

    def value(self, x: Law, y: Law) -> float:
        return mean_of(y) - mean_of(x)


class MedianDifference(Estimand):
    name, label = "median-difference", "median difference"
    wording = "the median of {y} less that of {x}"
    claim = "{larger} has a larger median than {smaller}"

    def value(self, x: Law, y: Law) -> float:
        of_x, of_y = (float(law.quantile(np.array([0.5]))[0]) for law in (x, y))
        return of_y - of_x if np.isfinite([of_x, of_y]).all() else np.nan


class RestrictedMeanDifference(Estimand):
    name, label = "rmst-difference", "restricted mean difference"
    wording = "the restricted mean of {y} less that of {x}"
    claim = "{larger} has a larger restricted mean than {smaller}"
    takes_horizon = needs_horizon = True

    def value(self, x: Law, y: Law) -> float:
        return np.nan if self.horizon is None else float(self._at(x, y, np.array([self.horizon]))[0])

    def truth(self, x: Law, y: Law, resolutions: Resolutions) -> Floats:
        # By default every replicate has a horizon of its own, so they are taken together.
        truth, own = np.full(resolutions.horizon.size, self.value(x, y)), np.isfinite(resolutions.horizon)
        truth[own] = self._at(x, y, resolutions.horizon[own])
        if (floored := np.isfinite(resolutions.floor)).any():  # max(X, floor) is X + floor − min(X, floor).
            whole = 0 if x == y else mean_of(y) - mean_of(x)
            truth[floored] = whole - self._at(x, y, resolutions.floor[floored])
        return truth

    def _at(self, x: Law, y: Law, horizons: Floats) -> Floats:
        return np.zeros(horizons.size) if x == y else restricted_means(y, horizons) - restricted_means(x, horizons)


class SurvivalDifference(Estimand):
    name, label = "survival-difference", "survival difference"
    wording = "the survival of {y} less that of {x}"
    claim = "{larger} has a higher survival than {smaller}"
    bounds = (-1, 1)
    has_units = False
    takes_horizon = needs_horizon = True

    def value(self, x: Law, y: Law) -> float:
        at = np.array([self.horizon])
        return np.nan if self.horizon is None else float((x.cdf(at) - y.cdf(at))[0])

    def truth(self, x: Law, y: Law, resolutions: Resolutions) -> Floats:
        truth, own = np.full(resolutions.horizon.size, self.value(x, y)), np.isfinite(resolutions.horizon)
        truth[own] = x.cdf(resolutions.horizon[own]) - y.cdf(resolutions.horizon[own])
        return truth

    @property
    def reach(self) -> str:
        return "" if self.horizon is None else f" at {self.horizon:g}"
