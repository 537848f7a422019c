"""The true precedence of two laws, at any resolution."""

from functools import lru_cache

import numpy as np

from efbench.arrays import Floats
from efbench.generate.law import Law, landmarks
from efbench.methods.contract import Results


class Truth:
    """A cumulative table of P(X < Y) + ½ P(X = Y) over the landmarks of both laws."""

    def __init__(self, x: Law, y: Law) -> None:
        self.x, self.y = x, y
        self.points = np.concatenate([[-np.inf], np.union1d(landmarks(x), landmarks(y))])
        self.f, self.g = x.cdf(self.points), y.cdf(self.points)
        self.cumulative = np.concatenate([[0], np.cumsum(_cells(self.f, self.g))])

    @property
    def same_law(self) -> bool:
        return bool(np.abs(self.f - self.g).max() < 1e-13)

    @property
    def precedence(self) -> float:
        """Two cured subjects are tied."""
        return float(self.cumulative[-1] + (1 - self.g[-1]) * (1 + self.f[-1]) / 2)

    def restricted(self, floor: Floats, horizon: Floats) -> Floats:
        """With values at or below `floor` tied, and those above `horizon` too."""
        f_low, g_low, below = self._up_to(np.minimum(floor, horizon))
        f_high, g_high, within = self._up_to(horizon)
        return f_low * g_low / 2 + within - below + (1 - g_high) * (1 + f_high) / 2

    def over_cells(self, edges: Floats) -> float:
        """With values tied within each cell between the increasing `edges`, the two open-ended cells included."""
        f, g = (np.concatenate([[0], law.cdf(edges), [1]]) for law in (self.x, self.y))
        return float(_cells(f, g).sum())

    def judged_by(self, results: Results) -> Floats:
        """For each replicate, the precedence at the resolution that the method used."""
        floor = np.where(np.isnan(results.floor), -np.inf, results.floor)
        horizon = np.where(np.isnan(results.horizon), np.inf, results.horizon)
        limited = np.isfinite(floor) | np.isfinite(horizon)
        truth = np.full(floor.size, self.precedence)
        if limited.any():
            truth[limited] = self.restricted(floor[limited], horizon[limited])
        for row, edges in results.edges.items():
            ends = np.array([floor[row], horizon[row]])
            truth[row] = self.over_cells(np.union1d(np.clip(edges, *ends), ends[np.isfinite(ends)]))
        return truth

    def _up_to(self, t: Floats) -> tuple[Floats, Floats, Floats]:
        """Both CDFs at `t`, and the part of the precedence that has Y ≤ t."""
        before = np.searchsorted(self.points, t, side="right") - 1
        f, g = self.x.cdf(t), self.y.cdf(t)
        return f, g, self.cumulative[before] + (g - self.g[before]) * (f + self.f[before]) / 2


def _cells(f: Floats, g: Floats) -> Floats:
    """Each cell's P(Y in it) × (P(X below it) + ½ P(X in it)), from both CDFs at the cells' edges."""
    return np.diff(g) * (f[:-1] + f[1:]) / 2


truth_of = lru_cache(maxsize=16)(Truth)


@lru_cache(maxsize=2**17)
def precedence_of(x: Law, y: Law) -> tuple[float, bool]:
    """The precedence, and whether the laws are the same. Unlike the tables, these are small enough to keep."""
    if x == y or (truth := truth_of(x, y)).same_law:
        return 0.5, True
    return truth.precedence, False
