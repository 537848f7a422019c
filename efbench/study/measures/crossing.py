"""The chances that a trial's z crosses its boundaries, by Armitage, McPherson and Rowe's recursion.

The z at each look is standard normal, and depends on earlier looks only through the one before: a Markov chain. With
correlations √(t_k / t_{k+1}) between neighbours, for information t, that is the canonical joint distribution.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil, pi, sqrt
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from efbench.arrays import Floats

CLOSEST = 0.999
"""Looks that are more alike count as this alike, which errs towards higher boundaries."""
_LOWEST, _HIGHEST = -6.5, 9.0
_NODES_PER_SD = 1.6
_BISECTIONS = 42


@dataclass(frozen=True)
class Continuing:
    """The trials that have crossed no boundary, as masses at quadrature points of z. A row for each set of bounds."""

    points: Floats
    masses: Floats

    @classmethod
    def at_start(cls, rows: int) -> Self:
        return cls(np.zeros((rows, 1)), np.ones((rows, 1)))

    def above(self, bounds: Floats, correlation: float) -> Floats:
        """The chance of getting to the next look, and of a z above the bound there."""
        tails = ndtr((correlation * self.points - bounds[:, None]) / _innovation(correlation))
        return np.asarray((self.masses * tails).sum(axis=1))

    def between(self, lower: Floats, upper: Floats, correlation: float, onward: float) -> "Continuing":
        """Those that go on from the next look. `onward` is its correlation with the look after it."""
        sd = _innovation(correlation)
        low, high = np.clip(lower, _LOWEST, _HIGHEST), np.clip(np.maximum(lower, upper), _LOWEST, _HIGHEST)
        nodes, weights = _legendre(16 + ceil(_NODES_PER_SD * (_HIGHEST - _LOWEST) / min(sd, _innovation(onward))))
        half = (high - low)[:, None] / 2
        points = low[:, None] + half * (nodes + 1)
        density = [
            (np.exp(-(((new[:, None] - correlation * old) / sd) ** 2) / 2) * masses).sum(axis=1)
            for new, old, masses in zip(points, self.points, self.masses, strict=True)
        ]
        return Continuing(points, np.array(density) / (sd * sqrt(2 * pi)) * half * weights)


def critical_values(spent: Floats, correlations: Sequence[float], two_sided: bool) -> Floats:
    """The z at which each look spends its part. `spent` is cumulative and per side, with a row for each level."""
    links = [0.0, *(min(correlation, CLOSEST) for correlation in correlations), 0.0]
    going, bounds = Continuing.at_start(len(spent)), np.empty(spent.shape)
    for look, part in enumerate(np.diff(spent, prepend=0).T):
        # The root lies between the bounds that would hold if earlier looks overlapped this one wholly or not at all.
        high = -ndtri(np.maximum(part, 1e-300))
        low = np.minimum(-ndtri(np.minimum(part + (1 + two_sided) * (spent[:, look] - part), 1 - 1e-9)), high)
        for _ in range(_BISECTIONS if look else 0):
            middle = (low + high) / 2
            too_low = going.above(middle, links[look]) > part
            low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
        bounds[:, look] = high
        going = going.between(-high if two_sided else np.full_like(high, -np.inf), high, *links[look : look + 2])
    return bounds


def chances_of_going_on(lower: Floats, upper: Floats, correlations: Sequence[float]) -> Floats:
    """For each look, the chance that z has stayed between its bounds up to and at that look."""
    links = [0.0, *(min(correlation, CLOSEST) for correlation in correlations), 0.0]
    going, chances = Continuing.at_start(1), []
    for look in range(len(lower)):
        going = going.between(lower[[look]], upper[[look]], *links[look : look + 2])
        chances.append(going.masses.sum())
    return np.array(chances)


def _innovation(correlation: float) -> float:
    return sqrt(1 - correlation**2)


@cache
def _legendre(count: int) -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(count)
