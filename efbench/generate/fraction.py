"""Censoring times that censor a given share of X."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from efbench.arrays import Floats
from efbench.data.law import Affine, Law, Shape
from efbench.generate.family import Family


@dataclass(frozen=True)
class Moved:
    """X's law moved by one of two amounts. They differ only for discrete X, where no one amount meets the target."""

    near: Law
    far: Law
    share_far: float

    def draw(self, rng: Generator, shape: Shape) -> Floats:
        limits = self.near.draw(rng, shape)
        if self.share_far:
            return np.where(rng.random(shape) < self.share_far, self.far.draw(rng, shape), limits)
        return limits

    def cdf(self, t: Floats) -> Floats:
        return (1 - self.share_far) * self.near.cdf(t) + self.share_far * self.far.cdf(t)


@lru_cache(maxsize=256)
def moved(x: Family, above: float) -> Moved:
    """X's law, moved (on the log scale for times) until X exceeds it with probability `above`."""
    uncured = x.uncured()
    quantiles = uncured.quantile((np.arange(8192) + 0.5) / 8192)
    unit = 1.0 if x.is_time else float(quantiles[7372] - quantiles[819]) or 1.0

    def law(step: float) -> Affine:
        return Affine(uncured, scale=float(np.exp(step))) if x.is_time else Affine(uncured, shift=unit * step)

    def exceeds(step: float) -> float:
        return 1 - float(x.cdf(quantiles * law(step).scale + law(step).shift).mean())

    low, high = (-300.0, 301.0) if x.is_time else (-1e6, 1.1e6)
    while high - low > 1e-7:
        middle = (low + high) / 2
        low, high = (middle, high) if exceeds(middle) > above else (low, middle)
    jump = exceeds(low) - exceeds(high)
    return Moved(law(low), law(high), (exceeds(low) - above) / jump if jump > 1e-4 else 0.0)
