"""A probability law on the line, and the laws that effects make of another."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from efbench.arrays import Floats

Shape = tuple[int, ...]
_TAIL = np.geomspace(1e-12, 1e-4, 40)
LEVELS = np.concatenate([_TAIL, np.linspace(0, 1, 2001)[1:-1], 1 - _TAIL[::-1]])
"""The probabilities at which a continuous law is tabulated."""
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

    def draw(self, rng: Generator, shape: Shape) -> Floats:
        return self.quantile(rng.random(shape))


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
        slack = ROUNDING * abs(self.shift) if self.has_atoms else 0
        return self.base.cdf((t - self.shift + slack) / self.scale)

    def quantile(self, p: Floats) -> Floats:
        return self.base.quantile(p) * self.scale + self.shift

    def landmarks(self) -> Floats:
        return self.base.landmarks() * self.scale + self.shift

    def draw(self, rng: Generator, shape: Shape) -> Floats:
        return stretch(self.base.draw(rng, shape), self.scale, self.shift)

    def describe(self) -> str:
        scaled = f" × {self.scale:g}" * (self.scale != 1)
        shifted = f" {'+' if self.shift > 0 else '−'} {abs(self.shift):g}" * (self.shift != 0)
        return f"{self.base.describe()}{scaled}{shifted}"


@dataclass(frozen=True)
class HazardRatio(Derived):
    """S(t) up to the delay d, and S(d) (S(t) / S(d))^ratio after it."""

    ratio: float
    delay: float

    def _raise(self, p: Floats, power: float) -> Floats:
        early = float(self.base.cdf(np.asarray(self.delay)))
        if early >= 1:
            return p
        with np.errstate(divide="ignore"):
            late = -np.expm1(power * np.log1p(-np.clip((p - early) / (1 - early), 0, 1)))
        return np.minimum(p, early) + (1 - early) * late

    def cdf(self, t: Floats) -> Floats:
        return self._raise(self.base.cdf(t), self.ratio)

    def quantile(self, p: Floats) -> Floats:
        return self.base.quantile(np.minimum(self._raise(p, 1 / self.ratio), 1 - 2**-53))

    def landmarks(self) -> Floats:
        points = np.union1d(self.base.landmarks(), self.quantile(LEVELS))
        return points[np.isfinite(points)]

    def describe(self) -> str:
        after = f" after {self.delay:g}" if np.isfinite(self.delay) else ""
        return f"{self.base.describe()} with hazard ratio {self.ratio:g}{after}"


def stretch(values: Floats, scale: float, shift: float = 0) -> Floats:
    """scale × values + shift, in place."""
    if scale != 1:
        values *= scale
    if shift != 0:
        values += shift
    return values
