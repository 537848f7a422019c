"""The factor by which Y's times are longer than X's, where one factor holds at every quantile."""

import numpy as np

from efbench.data.law import Law
from efbench.estimands.contract import Estimand

_LEVELS = np.linspace(0.005, 0.995, 100)


class TimeRatio(Estimand):
    name, label = "time-ratio", "time ratio"
    wording = "the time of {y} over that of {x}"
    claim = "{larger} has longer times than {smaller}"
    null = 1.0
    bounds = (0, np.inf)
    has_units = False

    def value(self, x: Law, y: Law) -> float:
        """NaN if the ratio varies: what a model would then estimate depends on the model."""
        if x == y:
            return self.null
        of_x, of_y = x.quantile(_LEVELS), y.quantile(_LEVELS)
        finite = np.isfinite(of_x)
        if not finite.any() or (of_x <= 0).any() or (finite != np.isfinite(of_y)).any():
            return np.nan
        ratios = of_y[finite] / of_x[finite]
        return float(np.median(ratios)) if np.ptp(ratios) <= 1e-6 * ratios.min() else np.nan
