"""Families of positive values."""

from itertools import pairwise
from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator
from scipy import special

from efbench.arrays import Floats
from efbench.data.law import Shape, stretch
from efbench.generate.family import ByHazard, Family, normals
from efbench.generate.spec import NonNegative, Number, Positive


class Exponential(ByHazard):
    location = "rate"
    family: Literal["exponential"]
    rate: Positive = 1.0

    def _log_survival(self, t: Floats) -> Floats:
        return -self.rate * t

    def _time_at(self, hazard: Floats) -> Floats:
        return hazard * (1 / self.rate)


class Weibull(ByHazard):
    location = "scale"
    family: Literal["weibull"]
    shape: Positive
    scale: Positive = 1.0

    def _log_survival(self, t: Floats) -> Floats:
        return -((t / self.scale) ** self.shape)

    def _time_at(self, hazard: Floats) -> Floats:
        return self.scale * hazard ** (1 / self.shape)


class LogNormal(Family):
    location = "meanlog"
    positive = True
    family: Literal["lognormal"]
    meanlog: Number = 0.0
    sdlog: Positive = 1.0

    def _cdf(self, t: Floats) -> Floats:
        return np.asarray(special.ndtr((np.log(t) - self.meanlog) / self.sdlog))

    def _log_survival(self, t: Floats) -> Floats:
        return np.asarray(special.log_ndtr((self.meanlog - np.log(t)) / self.sdlog))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(np.exp(self.meanlog + self.sdlog * special.ndtri(p)))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return np.exp(normals(rng, shape, self.meanlog, self.sdlog))


class Gamma(Family):
    location = "scale"
    positive = True
    family: Literal["gamma"]
    shape: Positive
    scale: Positive = 1.0

    def _cdf(self, t: Floats) -> Floats:
        return np.asarray(special.gammainc(self.shape, t / self.scale))

    def _log_survival(self, t: Floats) -> Floats:
        return np.asarray(np.log(special.gammaincc(self.shape, t / self.scale)))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(self.scale * special.gammaincinv(self.shape, p))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return stretch(rng.standard_gamma(self.shape, shape), self.scale)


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
