"""Yuen's test of trimmed means."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from pydantic import Field

from efbench.arrays import Floats
from efbench.data.law import Law
from efbench.data.means import mean_of
from efbench.errors import InputError
from efbench.estimands.contract import Estimand
from efbench.methods.classical.studentised import MeansTest
from efbench.methods.contract import Alternative

_LEVELS = 10_000


@dataclass(frozen=True)
class TrimmedMeanDifference(Estimand):
    """No study can state its hypothesis in it, since each method has its own `trim`."""

    name, label = "trimmed-mean-difference", "trimmed mean difference"
    wording = "the trimmed mean of {y} less that of {x}"
    claim = "{larger} has a larger trimmed mean than {smaller}"

    trim: float = 0.2

    def value(self, x: Law, y: Law) -> float:
        of_x, of_y = _trimmed_mean(x, self.trim), _trimmed_mean(y, self.trim)
        return of_y - of_x if np.isfinite([of_x, of_y]).all() else np.nan


@lru_cache(maxsize=1024)
def _trimmed_mean(law: Law, trim: float) -> float:
    if not trim:
        return mean_of(law)
    return float(law.quantile(trim + (1 - 2 * trim) * (np.arange(_LEVELS) + 0.5) / _LEVELS).mean())


class Yuen(MeansTest):
    """Yuen's test of the difference in trimmed means, Y less X."""

    name = "yuen"
    estimand = TrimmedMeanDifference()

    trim: float = Field(default=0.2, ge=0, lt=0.5, description="The share cut from each end of an arm, rounded down.")

    @property
    def effects(self) -> tuple[Estimand, ...]:
        return (TrimmedMeanDifference(trim=self.trim),)

    def check_design(self, n_x: int, n_y: int, continuous: bool, alternative: Alternative) -> None:
        if min(self._kept(n_x), self._kept(n_y)) < 2:
            raise InputError(f"{self.name} needs at least 2 observations in each arm after trimming")

    def drawn_in(self, values: Floats) -> Floats:
        """Winsorised, and in order."""
        ordered, cut = np.sort(values, axis=1), self._cut(values.shape[1])
        return np.clip(ordered, ordered[:, [cut]], ordered[:, [-1 - cut]])

    def moments(self, values: Floats) -> tuple[Floats, Floats]:
        n = values.shape[1]
        cut, kept = self._cut(n), self._kept(n)
        return values[:, cut : n - cut].mean(axis=1), super().moments(values)[1] * (n * (n - 1) / (kept * (kept - 1)))

    def combined(self, variance_x: Floats, variance_y: Floats, n_x: int, n_y: int) -> tuple[Floats, Floats]:
        return super().combined(variance_x, variance_y, self._kept(n_x), self._kept(n_y))

    def _cut(self, n: int) -> int:
        return int(self.trim * n)

    def _kept(self, n: int) -> int:
        return n - 2 * self._cut(n)
