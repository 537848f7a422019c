"""The factor by which Y's times are longer than X's, where one factor holds at every quantile."""

import numpy as np

from efbench.arrays import Floats
from efbench.data.law import Law, paired_strata
from efbench.data.resolution import Resolutions
from efbench.estimands.contract import Estimand

_LEVELS = np.linspace(0.005, 0.995, 100)


class TimeRatio(Estimand):
    name, label = "time-ratio", "time ratio"
    wording = "the time of {y} over that of {x}"
    claim = "{larger} has longer times than {smaller}"
    null = 1.0
    bounds = (0, np.inf)
    has_units = False
    stated_within_strata = True

    def value(self, x: Law, y: Law) -> float:
        """NaN if the ratio varies: what a model would then estimate depends on the model."""
        if x == y:
            return self.null
        of_x, of_y = x.quantile(_LEVELS), y.quantile(_LEVELS)
        finite = np.isfinite(of_x)
        if not finite.any() or (of_x <= 0).any() or (finite != np.isfinite(of_y)).any():
            return np.nan
        return _common(of_y[finite] / of_x[finite])

    def value_within_strata(self, x: Law, y: Law) -> float:
        return _common(np.array([self.value(of_x, of_y) for _, of_x, of_y in paired_strata(x, y)]))

    def truth_within_strata(self, x: Law, y: Law, resolutions: Resolutions) -> Floats:
        return np.full(resolutions.horizon.size, self.value_within_strata(x, y))


def _common(ratios: Floats) -> float:
    return float(np.median(ratios)) if np.ptp(ratios) <= 1e-6 * ratios.min() else np.nan
