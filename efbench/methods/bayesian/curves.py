"""A posterior's tails and interval from its first four cumulants, which spares drawing from it."""

from typing import NamedTuple, Self

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.kernels.pearson import Tails, fill_tails

FEWEST_SUBJECTS = 8
"""A variance that rests on fewer leaves the posterior with corners, which no smooth curve follows."""
_USUAL_CRITICAL = 1.96


class Curves(NamedTuple):
    """Pearson's, for each data set. NaN where there is none."""

    mean: Floats
    sd: Floats
    skew: Floats
    excess: Floats
    """The kurtosis, less the normal curve's."""

    @classmethod
    def of(cls, cumulants: Floats) -> Self:
        """From a row of four for each."""
        mean, variance, third, fourth = cumulants.T
        variance = np.where((variance > 1e-30) & ~np.isnan(mean), variance, np.nan)
        return cls(mean, np.sqrt(variance), third / variance**1.5, fourth / variance**2)

    @property
    def fair(self) -> Bools:
        """Those whose 95% interval is as good as that of 400 draws: its ends are within about a tenth of an sd."""
        bell_shaped = self.excess > self.skew**2 - 1
        return np.asarray(bell_shaped & (np.abs(self.skew) < 1.5) & (self.excess < 4))

    def close(self, smaller_arm: int, critical: float) -> Bools:
        """Those whose tail is within a few percent, `critical` standard deviations out."""
        further = max(critical / _USUAL_CRITICAL, 1)
        # One subject moves the precedence by up to half of its share of its arm.
        subjects = (2 * smaller_arm * self.sd) ** 2
        near_normal = (np.abs(self.skew) < 0.6 / further) & (np.abs(self.excess) < 0.6 / further**2)
        return np.asarray(near_normal & (subjects >= FEWEST_SUBJECTS * further**2))

    def tails(self, point: float, level: float) -> Tails:
        """Those that are not `fair` get a normal curve's."""
        skew, excess = np.where(self.fair, [self.skew, self.excess], 0)
        found = Tails(*np.empty((4, skew.size)))
        fill_tails(skew, excess + 3, np.nan_to_num((point - self.mean) / self.sd), (1 - level) / 2, found)
        return found._replace(lower=self.mean + self.sd * found.lower, upper=self.mean + self.sd * found.upper)
