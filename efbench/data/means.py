"""The mean and the restricted means of a law, by quadrature between its landmarks."""

from functools import lru_cache

import numpy as np

from efbench.arrays import Floats
from efbench.data.law import Law, landmarks, spread

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)
_BEYOND = np.geomspace(1e-4, 1e80, 400)
"""Steps past the outermost landmarks, in units of their distance from the middle, for a heavy tail."""


class _Areas:
    """E min(X, t) = m + ∫ₘᵗ (1{s > m} − F(s)) ds − ∫ F below m, tabulated about a middle value m."""

    def __init__(self, law: Law) -> None:
        marks = landmarks(law)
        self.law, self.middle = law, float(marks[marks.size // 2])
        below, above = (max(abs(end - self.middle), spread(law)) * _BEYOND for end in marks[[0, -1]])
        points = np.concatenate([marks[0] - below, marks, marks[-1] + above])
        self.points = np.unique(points[np.isfinite(points)])
        areas = self._between(self.points[:-1], self.points[1:])
        self.total = np.concatenate([[0], np.cumsum(areas)])
        # A tail that still adds area this far out has no mean.
        self.low_ends, self.high_ends = np.abs(areas[[0, -1]]) < 1e-8 * spread(law)

    def _between(self, starts: Floats, ends: Floats) -> Floats:
        """−∫ F below the middle, and ∫ (1 − F) above it."""
        half = (ends - starts) / 2
        nodes, low = (starts + half)[:, None] + half[:, None] * _NODES, starts < self.middle
        heights = np.empty(nodes.shape)
        heights[low], heights[~low] = -self.law.cdf(nodes[low]), np.exp(self.law.log_survival(nodes[~low]))
        return np.asarray(half * (heights * _WEIGHTS).sum(axis=1))

    def up_to(self, horizons: Floats) -> Floats:
        before = np.maximum(np.searchsorted(self.points, horizons, side="right") - 1, 0)
        area = self.total[before] + self._between(self.points[before], horizons)
        return np.where(self.low_ends, np.minimum(horizons, self.middle) + area, np.nan)


@lru_cache(maxsize=16)
def _areas(law: Law) -> _Areas:
    with np.errstate(over="ignore", divide="ignore"):
        return _Areas(law)


def restricted_means(law: Law, horizons: Floats) -> Floats:
    """The mean of min(X, horizon) for each finite horizon."""
    return _areas(law).up_to(horizons)


@lru_cache(maxsize=2**17)
def mean_of(law: Law) -> float:
    """NaN if there is none, as with a cure or Cauchy's tails."""
    areas = _areas(law)
    return float(areas.middle + areas.total[-1]) if areas.low_ends and areas.high_ends else np.nan
