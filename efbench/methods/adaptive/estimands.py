"""The two effects that `adaptive-dpm` estimates. Each has a true value only where the arms differ in nothing else."""

import numpy as np

from efbench.arrays import Floats
from efbench.data.law import Law
from efbench.estimands.contract import Estimand

_LEVELS = np.concatenate([[1e-6], (np.arange(200) + 0.5) / 200])


class Shift(Estimand):
    name = label = "shift"
    wording = "what is added to {x} to give {y}, if they differ in nothing else"

    def value(self, x: Law, y: Law) -> float:
        return _constant_gap(x.quantile(_LEVELS), y.quantile(_LEVELS))


class Ratio(Estimand):
    name = label = "ratio"
    wording = "what {x} is multiplied by to give {y}, if they differ in nothing else"
    null, bounds, has_units = 1.0, (0, np.inf), False

    def value(self, x: Law, y: Law) -> float:
        of_x, of_y = x.quantile(_LEVELS), y.quantile(_LEVELS)
        return float(np.exp(_constant_gap(np.log(of_x), np.log(of_y)))) if min(of_x[0], of_y[0]) > 0 else np.nan


class ShiftOrRatio(Estimand):
    """Stands for both, where it is not yet known which."""

    name, label = "shift-or-ratio", "shift or ratio"
    null = np.nan


SHIFT, RATIO = Shift(), Ratio()


def _constant_gap(of_x: Floats, of_y: Floats) -> float:
    """The one difference between the quantiles; NaN if there are several. Those of the cured are infinite."""
    finite = np.isfinite(of_x)
    if not finite.any() or (finite != np.isfinite(of_y)).any():
        return np.nan
    of_x, gaps = of_x[finite], of_y[finite] - of_x[finite]
    gap, typical = float(np.median(gaps)), np.median(np.abs(of_x - np.median(of_x)))
    return gap if (np.abs(gaps - gap) <= 1e-6 * (typical + abs(gap)) + 1e-9 * np.abs(of_x)).all() else np.nan
