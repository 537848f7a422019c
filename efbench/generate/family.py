"""What the distribution families share: a cured fraction, and for discrete ones a table of atoms."""

from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from efbench.arrays import Floats
from efbench.data.law import LEVELS, ROUNDING, Law, Shape
from efbench.generate.spec import Share, Spec
from efbench.kernels.variates import fill_normal


def normals(rng: Generator, shape: Shape, mean: float, sd: float) -> Floats:
    values = np.empty(shape)
    fill_normal(rng.bit_generator.random_raw(4), mean, sd, values.reshape(-1))
    return values


class Family(Spec, Law):
    """A subclass gives the law of those who are not cured."""

    positive: ClassVar[bool] = False
    location: ClassVar[str | None] = None
    """The parameter that moves it and keeps its shape, if it has one."""
    family: str
    cure: Share = Field(default=0.0, description="The share whose time is infinite. For time distributions only.")

    @abstractmethod
    def _cdf(self, t: Floats) -> Floats: ...

    @abstractmethod
    def _quantile(self, p: Floats) -> Floats: ...

    def _log_survival(self, t: Floats) -> Floats:
        """A family without an upper end keeps this exact far into its tail."""
        return np.log1p(-self._cdf(t))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return self._quantile(rng.random(shape))

    @model_validator(mode="after")
    def _only_times_are_cured(self) -> Self:
        if self.cure and not self.is_time:
            raise ValueError(f"cure needs a distribution of times, and this {self.family} one can be negative or 0")
        return self

    def smoothed(self) -> Self:
        """Without the ties that come only of resampling a pilot, unless the study asked for them."""
        return self

    @property
    def moved_by(self) -> str | None:
        """`location`, or the key that was given in its place."""
        return self.location

    @property
    def is_time(self) -> bool:
        return self.positive

    @property
    def has_atoms(self) -> bool:
        return False

    @property
    def cured_share(self) -> float:
        return self.cure

    @property
    def cured(self) -> bool:
        return self.cured_share > 0

    def uncured(self) -> Self:
        return self.changed({"cure": 0.0})

    def cdf(self, t: Floats) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            return (1 - self.cure) * self._cdf(np.maximum(t, 0) if self.positive else t)

    def log_survival(self, t: Floats) -> Floats:
        if self.cure:
            return super().log_survival(t)
        with np.errstate(divide="ignore", over="ignore"):
            return self._log_survival(np.maximum(t, 0) if self.positive else t)

    def quantile(self, p: Floats) -> Floats:
        if not self.cure:
            return self._quantile(p)
        among = p / (1 - self.cure)
        return np.where(among < 1, self._quantile(np.where(among < 1, among, 0.5)), np.inf)

    def landmarks(self) -> Floats:
        with np.errstate(over="ignore"):
            return np.unique(self._quantile(LEVELS))

    def draw(self, rng: Generator, shape: Shape) -> Floats:
        values = self._draw(rng, shape)
        return np.where(rng.random(shape) < self.cure, np.inf, values) if self.cure else values


class ByHazard(Family):
    """A distribution of times with a simple cumulative hazard, which is minus its log survival."""

    positive = True

    @abstractmethod
    def _log_survival(self, t: Floats) -> Floats: ...

    @abstractmethod
    def _time_at(self, hazard: Floats) -> Floats: ...

    def _cdf(self, t: Floats) -> Floats:
        return -np.expm1(self._log_survival(t))

    def _quantile(self, p: Floats) -> Floats:
        return self._time_at(-np.log1p(-p))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return self._time_at(rng.standard_exponential(shape))


class Discrete(Family):
    @abstractmethod
    def atoms(self) -> tuple[Floats, Floats]:
        """The increasing values, and the CDF at each, which ends at exactly 1."""

    @property
    def has_atoms(self) -> bool:
        return True

    def _cdf(self, t: Floats) -> Floats:
        values, cdf = self.atoms()
        return np.append(0, cdf)[np.searchsorted(values, t * (1 + ROUNDING * np.sign(t)), side="right")]

    def _quantile(self, p: Floats) -> Floats:
        values, cdf = self.atoms()
        return values[np.searchsorted(cdf, p)]

    def landmarks(self) -> Floats:
        values = self.atoms()[0]
        gaps = np.diff(values, prepend=values[0] - max(1, abs(values[0])))
        return np.union1d(values, values - np.maximum(1e-7 * gaps, 10 * ROUNDING * np.abs(values)))
