"""A probability law on the line, and the laws that effects make of another."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from efbench.arrays import Floats

Shape = tuple[int, ...]
_TAIL = np.geomspace(1e-12, 1e-4, 40)
LEVELS = np.concatenate([_TAIL, np.linspace(0, 1, 2001)[1:-1], 1 - _TAIL[::-1]])
"""The probabilities at which a continuous law is tabulated."""
_FAR = -20.0
"""Below this log survival, a CDF has few digits left."""
ROUNDING = 1e-15
"""Values that differ by this share of themselves are one value, as they are to the tests."""


class Law(ABC):
    """A cured subject's time is infinite, so `cdf` may end below 1."""

    @property
    @abstractmethod
    def has_atoms(self) -> bool: ...

    @property
    @abstractmethod
    def cured(self) -> bool: ...

    @abstractmethod
    def cdf(self, t: Floats) -> Floats: ...

    @abstractmethod
    def quantile(self, p: Floats) -> Floats: ...

    @abstractmethod
    def landmarks(self) -> Floats:
        """Increasing points with little mass between neighbours, except that two close ones enclose each atom."""

    @abstractmethod
    def describe(self) -> str: ...

    def log_survival(self, t: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log1p(-self.cdf(t))

    def draw(self, rng: Generator, shape: Shape) -> Floats:
        return self.quantile(rng.random(shape))

    def by_stratum(self) -> "list[tuple[float, Law]]":
        """Each stratum's share of the subjects, and its law."""
        return [(1.0, self)]


@dataclass(frozen=True)
class Derived(Law):
    base: Law

    @property
    def has_atoms(self) -> bool:
        return self.base.has_atoms

    @property
    def cured(self) -> bool:
        return self.base.cured


@dataclass(frozen=True)
class Affine(Derived):
    """The law of scale × X + shift."""

    scale: float = 1.0
    shift: float = 0.0

    def cdf(self, t: Floats) -> Floats:
        return self.base.cdf(self._undone(t))

    def log_survival(self, t: Floats) -> Floats:
        return self.base.log_survival(self._undone(t))

    def _undone(self, t: Floats) -> Floats:
        slack = ROUNDING * abs(self.shift) if self.has_atoms else 0
        return (t - self.shift + slack) / self.scale

    def quantile(self, p: Floats) -> Floats:
        return self.base.quantile(p) * self.scale + self.shift

    def landmarks(self) -> Floats:
        return landmarks(self.base) * self.scale + self.shift

    def draw(self, rng: Generator, shape: Shape) -> Floats:
        return stretch(self.base.draw(rng, shape), self.scale, self.shift)

    def describe(self) -> str:
        scaled = f" × {self.scale:g}" if self.scale != 1 else ""
        shifted = f" {'+' if self.shift > 0 else '−'} {abs(self.shift):g}" if self.shift else ""
        return f"{self.base.describe()}{scaled}{shifted}"


@dataclass(frozen=True)
class ScaledHazard(Derived):
    """S(t) up to the delay d, and S(d) (S(t) / S(d))^ratio after it."""

    ratio: float
    delay: float

    def _raised(self, log_survival: Floats, power: float) -> Floats:
        at_delay = float(self.base.log_survival(np.asarray(self.delay)))
        if at_delay == -np.inf:
            return log_survival
        return np.maximum(log_survival, at_delay) + power * np.minimum(log_survival - at_delay, 0)

    def cdf(self, t: Floats) -> Floats:
        return -np.expm1(self.log_survival(t))

    def log_survival(self, t: Floats) -> Floats:
        return self._raised(self.base.log_survival(t), self.ratio)

    def quantile(self, p: Floats) -> Floats:
        target = self._raised(np.log1p(-p), 1 / self.ratio)
        if self.has_atoms and self.base.log_survival(landmarks(self.base)[-1]) == -np.inf:  # It has no tail.
            return self.base.quantile(-np.expm1(target))
        values = self.base.quantile(-np.expm1(np.maximum(target, _FAR)))
        if (far := (target < _FAR) & np.isfinite(values)).any():
            values[far] = self._far_quantile(target[far], values[far])
        return values

    def _far_quantile(self, target: Floats, low: Floats) -> Floats:
        """A small ratio sends Y where X's CDF rounds to 1, so search X's log survival, from `low` up."""
        step = np.full_like(low, 1e-3 * abs(low[0]) or 1e-3)
        while (short := self.base.log_survival(low + step) > target).any():
            low, step = low + step * short, step * (1 + 3 * short)
        high = low + step
        for _ in range(60):
            middle = (low + high) / 2
            short = self.base.log_survival(middle) > target
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return high

    def landmarks(self) -> Floats:
        points = np.union1d(landmarks(self.base), self.quantile(np.linspace(0, 1, 1001)[1:-1]))
        return points[np.isfinite(points)]

    def describe(self) -> str:
        after = f" after {self.delay:g}" if np.isfinite(self.delay) else ""
        return f"{self.base.describe()} with hazard ratio {self.ratio:g}{after}"


@dataclass(frozen=True)
class FollowUp:
    """How long the subjects of two arms are followed. This one follows two equal arms for ever."""

    def followed(self, x: Law, y: Law, times: Floats) -> Floats:
        """A row for X and one for Y: how many subjects' follow-up would last to each time, but for their events."""
        return np.ones((2, times.size))

    def landmarks(self, x: Law, y: Law) -> Floats:
        """Points that an integral over the follow-up needs, besides those of the laws."""
        return np.empty(0)

    def detecting(self, x: Law, values: Floats) -> Floats:
        """A row for X and one for Y: how many subjects' detection limits lie below each value."""
        return np.ones((2, values.size))

    def fixed_limits(self) -> list[float]:
        """The detection limits that a whole arm shares."""
        return []


@lru_cache(maxsize=64)
def landmarks(law: Law) -> Floats:
    """A law's landmarks, kept: a grid derives many laws from one."""
    points = law.landmarks()
    if not np.isfinite(points).all():
        raise ValueError(f"{law.describe()} gives values too large for a computer's numbers")
    return points


@lru_cache(maxsize=1024)
def spread(law: Law) -> float:
    """A rough width, for any law: that of the middle 80% of its finite values, or failing that of them all."""
    points = landmarks(law)
    cdf = law.cdf(points)
    low, high = points[np.searchsorted(cdf, cdf[-1] * np.array([0.1, 0.9]))]
    return float(high - low or points[-1] - points[0] or 1)


def paired_strata(x: Law, y: Law) -> list[tuple[float, Law, Law]]:
    """Each stratum's share, and its law in either arm."""
    return [(share, of_x, of_y) for (share, of_x), (_, of_y) in zip(x.by_stratum(), y.by_stratum(), strict=True)]


def stretch(values: Floats, scale: float, shift: float = 0) -> Floats:
    """scale × values + shift, in place."""
    if scale != 1:
        values *= scale
    if shift != 0:
        values += shift
    return values
