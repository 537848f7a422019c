"""Families on the whole line, or on any part of it."""

from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import model_validator
from scipy import special

from efbench.arrays import Floats
from efbench.data.law import Shape, stretch
from efbench.generate.family import Family, normals
from efbench.generate.spec import Number, Positive


class Normal(Family):
    location = "mean"
    family: Literal["normal"]
    mean: Number = 0.0
    sd: Positive = 1.0

    def _cdf(self, t: Floats) -> Floats:
        return np.asarray(special.ndtr((t - self.mean) / self.sd))

    def _log_survival(self, t: Floats) -> Floats:
        return np.asarray(special.log_ndtr((self.mean - t) / self.sd))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(self.mean + self.sd * special.ndtri(p))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return normals(rng, shape, self.mean, self.sd)


class StudentT(Family):
    location = "loc"
    family: Literal["t"]
    df: Positive
    loc: Number = 0.0
    scale: Positive = 1.0

    def _cdf(self, t: Floats) -> Floats:
        return np.asarray(special.stdtr(self.df, (t - self.loc) / self.scale))

    def _log_survival(self, t: Floats) -> Floats:
        return np.asarray(np.log(special.stdtr(self.df, (self.loc - t) / self.scale)))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(self.loc + self.scale * special.stdtrit(self.df, p))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return stretch(rng.standard_t(self.df, shape), self.scale, self.loc)


class Uniform(Family):
    family: Literal["uniform"]
    low: Number = 0.0
    high: Number = 1.0

    @model_validator(mode="after")
    def _ends_in_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        return self

    @property
    def is_time(self) -> bool:
        return self.low >= 0

    def _cdf(self, t: Floats) -> Floats:
        return np.clip((t - self.low) / (self.high - self.low), 0, 1)

    def _quantile(self, p: Floats) -> Floats:
        return self.low + p * (self.high - self.low)
