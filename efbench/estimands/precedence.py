"""The precedence, P(X < Y) + ½ P(X = Y), at any resolution."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from efbench.arrays import Floats
from efbench.data.law import Law, landmarks
from efbench.data.resolution import Resolutions
from efbench.estimands.contract import TENDS_TO_BE_LARGER, Estimand


class Precedence(Estimand):
    name = label = "precedence"
    wording = "the precedence P({x} < {y})"
    claim = TENDS_TO_BE_LARGER
    null = 0.5
    bounds = (0, 1)
    has_units = False
    takes_horizon = True
    style = ".3f"

    def value(self, x: Law, y: Law) -> float:
        if self.horizon is None or x == y:
            return overlap_of(x, y).precedence
        return float(_table(x, y).restricted(np.array([-np.inf]), np.array([self.horizon]))[0])

    def truth(self, x: Law, y: Law, resolutions: Resolutions) -> Floats:
        if x == y or not resolutions.limited.any():
            return np.full(resolutions.floor.size, self.value(x, y))
        return _table(x, y).at(resolutions)

    def describe(self, x: str, y: str) -> str:
        return f"Precedence, P({x} < {y})"


PRECEDENCE = Precedence()


def precedence_over_bins(cdf_x: Floats, cdf_y: Floats) -> Floats:
    """P(X < Y) + ½ P(X and Y share a bin), from both distribution functions at the edges, along the last axis."""
    # Summed as the distance from ½, so that equal distributions give exactly ½.
    if not cdf_x.shape[-1]:
        return np.full(cdf_x.shape[:-1], PRECEDENCE.null)
    gap = cdf_x - cdf_y
    ahead = np.einsum("...j,...j", gap[..., :-1], cdf_y[..., 1:])
    behind = np.einsum("...j,...j", gap[..., 1:], cdf_y[..., :-1])
    return np.asarray(np.clip(PRECEDENCE.null + (ahead - behind + gap[..., -1]).astype(np.float64) / 2, 0, 1))


class PrecedenceTable:
    """A cumulative table of P(X < Y) + ½ P(X = Y) over the landmarks of both laws."""

    def __init__(self, x: Law, y: Law) -> None:
        self.x, self.y = x, y
        self.points = np.concatenate([[-np.inf], np.union1d(landmarks(x), landmarks(y))])
        self.f, self.g = x.cdf(self.points), y.cdf(self.points)
        self.cumulative = np.concatenate([[0], np.cumsum(_bin_shares(self.f, self.g))])

    @property
    def distance(self) -> float:
        return float(np.abs(self.f - self.g).max())

    @property
    def precedence(self) -> float:
        """Two cured subjects are tied."""
        return float(self.cumulative[-1] + (1 - self.g[-1]) * (1 + self.f[-1]) / 2)

    def restricted(self, floor: Floats, horizon: Floats) -> Floats:
        """With values at or below `floor` tied, and those above `horizon` too."""
        f_low, g_low, below = self._up_to(np.minimum(floor, horizon))
        f_high, g_high, within = self._up_to(horizon)
        return f_low * g_low / 2 + within - below + (1 - g_high) * (1 + f_high) / 2

    def over_bins(self, edges: Floats) -> float:
        """With values tied within each bin between the increasing `edges`, the two open-ended bins included."""
        f, g = (np.concatenate([[0], law.cdf(edges), [1]]) for law in (self.x, self.y))
        return float(_bin_shares(f, g).sum())

    def at(self, resolutions: Resolutions) -> Floats:
        """For each replicate, the precedence at the resolution that the method used."""
        floor, horizon = resolutions.bounds
        limited = np.isfinite(floor) | np.isfinite(horizon)
        truth = np.full(floor.size, self.precedence)
        if limited.any():
            truth[limited] = self.restricted(floor[limited], horizon[limited])
        for row, edges in resolutions.edges.items():
            ends = np.array([floor[row], horizon[row]])
            truth[row] = self.over_bins(np.union1d(np.clip(edges, *ends), ends[np.isfinite(ends)]))
        return truth

    def _up_to(self, t: Floats) -> tuple[Floats, Floats, Floats]:
        """Both CDFs at `t`, and the part of the precedence that has Y ≤ t."""
        before = np.searchsorted(self.points, t, side="right") - 1
        f, g = self.x.cdf(t), self.y.cdf(t)
        return f, g, self.cumulative[before] + (g - self.g[before]) * (f + self.f[before]) / 2


def _bin_shares(f: Floats, g: Floats) -> Floats:
    """Each bin's P(Y in it) × (P(X below it) + ½ P(X in it)), from both CDFs at the bins' edges."""
    return np.diff(g) * (f[:-1] + f[1:]) / 2


_table = lru_cache(maxsize=16)(PrecedenceTable)


class Overlap(NamedTuple):
    precedence: float
    distance: float
    """The largest gap between the two distribution functions."""

    @property
    def same_law(self) -> bool:
        return self.distance == 0


@lru_cache(maxsize=2**17)
def overlap_of(x: Law, y: Law) -> Overlap:
    """Unlike the tables, these are small enough to keep."""
    if x == y or (table := _table(x, y)).distance < 1e-13:
        return Overlap(PRECEDENCE.null, 0.0)
    return Overlap(table.precedence, table.distance)
