"""The law of a subject who is drawn from one of several laws."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from efbench.arrays import Floats
from efbench.data.law import ROUNDING, Law, Shape, landmarks

_BISECTIONS = 26


@dataclass(frozen=True)
class Blend(Law):
    shares: tuple[float, ...]
    parts: tuple[Law, ...]

    @property
    def has_atoms(self) -> bool:
        return any(part.has_atoms for part in self.parts)

    @property
    def cured(self) -> bool:
        return any(part.cured for part in self.parts)

    def cdf(self, t: Floats) -> Floats:
        parts = zip(self.shares, self.parts, strict=True)
        return np.asarray(np.minimum(1, sum(share * part.cdf(t) for share, part in parts)))

    def log_survival(self, t: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            parts = zip(np.log(self.shares), self.parts, strict=True)
        return np.asarray(np.minimum(0, np.logaddexp.reduce([log + part.log_survival(t) for log, part in parts])))

    def quantile(self, p: Floats) -> Floats:
        """By bisection between two landmarks. An atom is a landmark, and so comes out exactly."""
        points = landmarks(self)
        cdf = self.cdf(points)
        above = np.clip(np.searchsorted(cdf, p), 1, points.size - 1)
        low, high = points[above - 1], points[above]
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            reached = self.cdf(middle) >= p
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        on_atom = self.has_atoms & (points[above] - high <= 4 * ROUNDING * np.abs(high))
        return np.where(self.cured & (p > cdf[-1]), np.inf, np.where(on_atom, points[above], high))

    def landmarks(self) -> Floats:
        return np.unique(np.concatenate([part.landmarks() for part in self.parts]))

    def draw(self, rng: Generator, shape: Shape) -> Floats:
        chosen, values = rng.choice(len(self.parts), shape, p=self.shares), np.empty(shape)
        for index, part in enumerate(self.parts):
            mine = chosen == index
            values[mine] = part.draw(rng, (int(mine.sum()),))
        return values

    def describe(self) -> str:
        parts = zip(self.shares, self.parts, strict=True)
        return " and ".join(f"{100 * share:.3g}% {part.describe()}" for share, part in parts)


class InStrata(Blend):
    """A blend in which each subject's part is known."""

    def describe(self) -> str:
        return f"strata of {super().describe()}"

    def by_stratum(self) -> list[tuple[float, Law]]:
        return list(zip(self.shares, self.parts, strict=True))
