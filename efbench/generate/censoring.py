"""How a study observes the values of one arm."""

from abc import abstractmethod
from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Discriminator, Field, Tag, model_validator

from efbench.arrays import Floats
from efbench.data.law import Law, Shape
from efbench.data.sample import Censoring, Sample
from efbench.generate.distributions import Distribution
from efbench.generate.family import Family
from efbench.generate.fraction import moved
from efbench.generate.spec import NonNegative, Number, Share, Spec
from efbench.kernels.variates import censor_right

Time = Annotated[
    Annotated[Number, Tag("<number>")] | Annotated[Distribution, Tag("<law>")],
    Discriminator(lambda given: "<law>" if isinstance(given, dict | Family) else "<number>"),
]


class Scheme(Spec):
    """The censoring of one arm."""

    kinds: ClassVar[Censoring]

    @abstractmethod
    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        """Censor a batch of values, which may be overwritten. `x` is the first arm's distribution."""

    @property
    def ends(self) -> bool:
        """Follow-up ends for everyone, the cured too."""
        return True

    def lasts(self, times: Floats, x: Family, date: float, patients: int) -> Floats:
        """The chance that right censoring spares a subject until each time. A trial is analysed on `date`."""
        return np.ones(times.size)

    def fixed_ends(self, date: float) -> list[float]:
        """The times at which that chance drops to 0."""
        return []

    def check(self, x: Family) -> None:
        """Raise ValueError if the scheme cannot be met."""


class Complete(Scheme):
    kinds = Censoring.NONE
    type: Literal["none"]

    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        return Sample(values, values)

    @property
    def ends(self) -> bool:
        return False

    def describe(self) -> str:
        return "none"


class OneSided(Scheme):
    at: Time | None = Field(default=None, description="A fixed limit, or the distribution of each subject's own.")
    fraction: Share | None = Field(default=None, description="The share of X to censor.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.at is None) == (self.fraction is None):
            raise ValueError("give either at or fraction")
        return self

    def _limits(self, rng: Generator, shape: Shape, x: Family) -> Floats | float:
        if self.at is not None:
            return draw_time(self.at, rng, shape)
        above = self.fraction if self.kinds == Censoring.RIGHT else 1 - (self.fraction or 0)
        return moved(x, above).draw(rng, shape)


class Right(OneSided):
    kinds = Censoring.RIGHT
    type: Literal["right"]

    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        limits = self._limits(rng, values.shape, x)
        lower = limits if isinstance(limits, np.ndarray) else np.full(values.shape, limits)
        censor_right(values.reshape(-1), lower.reshape(-1))
        return Sample(lower, values)

    def lasts(self, times: Floats, x: Family, date: float, patients: int) -> Floats:
        return 1 - moved(x, self.fraction).cdf(times) if self.at is None else outlasts(self.at, times)

    def fixed_ends(self, date: float) -> list[float]:
        return [self.at] if isinstance(self.at, float) else []

    @property
    def ends(self) -> bool:
        return not (isinstance(self.at, Family) and self.at.cured)

    def check(self, x: Family) -> None:
        if self.fraction is not None and self.fraction <= x.cured_share:
            raise ValueError(f"fraction must be above X's cure ({x.cured_share:g}), as the cured are always censored")


class Left(OneSided):
    kinds = Censoring.LEFT
    type: Literal["left"]

    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        limits = self._limits(rng, values.shape, x)
        return Sample(np.where(values <= limits, -np.inf, values), np.maximum(values, limits))

    def detects(self, values: Floats, x: Family) -> Floats:
        """The chance that a subject's limit lies below each value."""
        if self.at is None:
            return moved(x, 1 - (self.fraction or 0)).cdf(values)
        return 1 - outlasts(self.at, values)

    @property
    def ends(self) -> bool:
        return False

    def check(self, x: Family) -> None:
        if isinstance(self.at, Family) and self.at.cured:
            raise ValueError("a detection limit cannot have a cure")


class Visits(Scheme):
    kinds = Censoring.ANY
    type: Literal["interval"]
    visits: tuple[Number, ...] = Field(min_length=1, max_length=10_000, description="The scheduled times.")
    miss: Share = Field(default=0.0, description="The chance of missing each visit.")
    jitter: NonNegative = Field(default=0.0, description="A visit falls uniformly within this of its schedule.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if any(later <= earlier for earlier, later in pairwise(self.visits)):
            raise ValueError("visits must increase")
        return self

    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        lower, upper = np.full(values.shape, -np.inf), np.full(values.shape, np.inf)
        for scheduled in self.visits:
            time = scheduled + (rng.uniform(-self.jitter, self.jitter, values.shape) if self.jitter else 0)
            attended = rng.random(values.shape) >= self.miss if self.miss else True
            found = values <= time
            lower = np.maximum(lower, np.where(attended & ~found, time, -np.inf))
            upper = np.minimum(upper, np.where(attended & found, time, np.inf))
        return Sample(lower, upper)


class CurrentStatus(Scheme):
    kinds = Censoring.LEFT | Censoring.RIGHT
    type: Literal["current-status"]
    at: Time = Field(description="The time of each subject's one inspection.")

    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        time = draw_time(self.at, rng, values.shape)
        found = values <= time
        return Sample(np.where(found, -np.inf, time), np.where(found, time, np.inf))

    def check(self, x: Family) -> None:
        if isinstance(self.at, Family) and self.at.cured:
            raise ValueError("an inspection time cannot have a cure")


def outlasts(end: Law | float, times: Floats) -> Floats:
    return 1 - end.cdf(times) if isinstance(end, Law) else (times <= end).astype(float)


def draw_time(time: Law | float, rng: Generator, shape: Shape) -> Floats | float:
    return time.draw(rng, shape) if isinstance(time, Law) else time
