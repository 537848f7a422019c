"""Families of positive values."""

from itertools import pairwise
from math import log
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator
from scipy import special

from efbench.arrays import Floats
from efbench.data.law import Shape, stretch
from efbench.generate.family import ByHazard, Family, normals
from efbench.generate.spec import NonNegative, Number, Positive


class WithMedian(Family):
    """A family whose `median` may stand in for its `location`."""

    location: ClassVar[str]
    median: Positive | None = Field(default=None, description="With a cure, that of those who are not cured.")

    @model_validator(mode="after")
    def _one_location(self) -> Self:
        if self.median is not None and self.location in self.model_fields_set:
            raise ValueError(f"give either median or {self.location}")
        return self

    @property
    def moved_by(self) -> str:
        return self.location if self.median is None else "median"


class Exponential(WithMedian, ByHazard):
    location = "rate"
    family: Literal["exponential"]
    rate: Positive = 1.0

    @property
    def _rate(self) -> float:
        return self.rate if self.median is None else log(2) / self.median

    def _log_survival(self, t: Floats) -> Floats:
        return -self._rate * t

    def _time_at(self, hazard: Floats) -> Floats:
        return hazard * (1 / self._rate)


class Weibull(WithMedian, ByHazard):
    location = "scale"
    family: Literal["weibull"]
    shape: Positive
    scale: Positive = 1.0

    @property
    def _scale(self) -> float:
        return self.scale if self.median is None else float(self.median / np.log(2) ** (1 / self.shape))

    def _log_survival(self, t: Floats) -> Floats:
        return -((t / self._scale) ** self.shape)

    def _time_at(self, hazard: Floats) -> Floats:
        return self._scale * hazard ** (1 / self.shape)


class LogNormal(WithMedian):
    location = "meanlog"
    positive = True
    family: Literal["lognormal"]
    meanlog: Number = 0.0
    sdlog: Positive = 1.0

    @property
    def _meanlog(self) -> float:
        return self.meanlog if self.median is None else log(self.median)

    def _cdf(self, t: Floats) -> Floats:
        return np.asarray(special.ndtr((np.log(t) - self._meanlog) / self.sdlog))

    def _log_survival(self, t: Floats) -> Floats:
        return np.asarray(special.log_ndtr((self._meanlog - np.log(t)) / self.sdlog))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(np.exp(self._meanlog + self.sdlog * special.ndtri(p)))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return np.exp(normals(rng, shape, self._meanlog, self.sdlog))


class Gamma(WithMedian):
    location = "scale"
    positive = True
    family: Literal["gamma"]
    shape: Positive
    scale: Positive = 1.0

    @property
    def _scale(self) -> float:
        return self.scale if self.median is None else float(self.median / special.gammaincinv(self.shape, 0.5))

    def _cdf(self, t: Floats) -> Floats:
        return np.asarray(special.gammainc(self.shape, t / self._scale))

    def _log_survival(self, t: Floats) -> Floats:
        return np.asarray(np.log(special.gammaincc(self.shape, t / self._scale)))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(self._scale * special.gammaincinv(self.shape, p))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return stretch(rng.standard_gamma(self.shape, shape), self._scale)


class PiecewiseExponential(ByHazard):
    family: Literal["piecewise-exponential"]
    rates: tuple[NonNegative, ...] = Field(description="The hazard before, between and after the breaks.")
    breaks: tuple[Positive, ...]

    @model_validator(mode="after")
    def _pieces_fit(self) -> Self:
        if len(self.rates) != len(self.breaks) + 1:
            raise ValueError(f"{len(self.breaks)} breaks need {len(self.breaks) + 1} rates, not {len(self.rates)}")
        if any(later <= earlier for earlier, later in pairwise(self.breaks)):
            raise ValueError("breaks must increase")
        if self.rates[-1] == 0:
            raise ValueError("the last rate must be above 0; use cure for those who never have the event")
        return self

    def _pieces(self) -> tuple[Floats, Floats, Floats]:
        """Each piece's start, its rate, and the cumulative hazard at its start."""
        starts, rates = np.array([0, *self.breaks], dtype=float), np.array(self.rates)
        return starts, rates, np.concatenate([[0], np.cumsum(rates[:-1] * np.diff(starts))])

    def _log_survival(self, t: Floats) -> Floats:
        starts, rates, hazards = self._pieces()
        piece = np.searchsorted(starts, t, side="right") - 1
        return np.asarray(-hazards[piece] - rates[piece] * (t - starts[piece]))

    def _time_at(self, hazard: Floats) -> Floats:
        starts, rates, hazards = self._pieces()
        piece = np.searchsorted(hazards, hazard, side="right") - 1
        return np.asarray(starts[piece] + (hazard - hazards[piece]) / rates[piece])
