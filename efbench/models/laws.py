"""Blocks of drawn distributions, on the data's own scale. Every result has a row per draw."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from efbench.arrays import Floats, Singles
from efbench.kernels import mixtures
from efbench.kernels.mixtures import Draws
from efbench.kernels.simd import WIDTH
from efbench.models.scale import Scale


class Laws(Protocol):
    def cdf(self, points: Floats) -> Floats: ...
    def survival(self, points: Floats) -> Floats: ...
    def density(self, points: Floats) -> Floats: ...
    def quantile(self, probabilities: Floats) -> Floats: ...


@dataclass(frozen=True)
class NormalMixtures:
    """Points are one vector for all draws, or a row for each."""

    draws: Draws
    scale: Scale

    @classmethod
    def of(cls, weight: Floats, mean: Floats, sd: Floats, scale: Scale) -> "NormalMixtures":
        """From arrays of shape (draws, atoms), on the standardised scale."""
        columns = (np.append(column, np.zeros(WIDTH)).astype(np.float32) for column in (weight, mean, sd))
        return cls(Draws(np.arange(0, weight.size + 1, weight.shape[1]), *columns), scale)

    def __len__(self) -> int:
        return self.draws.starts.size - 1

    def cdf(self, points: Floats) -> Floats:
        return self.standardised_cdf(self.scale.standardised(points))

    def standardised_cdf(self, standardised: Floats) -> Floats:
        return np.minimum(self._evaluate(mixtures.CDF, standardised), 1, dtype=np.float64)

    def survival(self, points: Floats) -> Floats:
        return np.minimum(self._evaluate(mixtures.SURVIVAL, self.scale.standardised(points)), 1, dtype=np.float64)

    def density(self, points: Floats) -> Floats:
        return self._evaluate(mixtures.DENSITY, self.scale.standardised(points)) * self.scale.slope(points)

    def quantile(self, probabilities: Floats) -> Floats:
        out = np.empty((len(self), probabilities.size))
        mixtures.quantiles(self.draws, probabilities, out)
        return self.scale.original(out)

    def precedence(self, other: "NormalMixtures") -> Floats:
        out = np.empty(len(self))
        mixtures.precedence(self.draws, other.draws, out)
        return out

    def shifted(self, shifts: Floats) -> "NormalMixtures":
        """Each draw moved by its own amount, on the standardised scale."""
        mean = self.draws.mean.copy()
        mean[: self.draws.starts[-1]] += np.repeat(shifts, np.diff(self.draws.starts))
        return NormalMixtures(self.draws._replace(mean=mean), self.scale)

    def _evaluate(self, curve: int, standardised: Floats) -> Singles:
        rows = np.atleast_2d(np.clip(standardised, -1e30, 1e30))
        columns = rows.shape[1]
        padded = np.zeros((len(rows), -(-columns // WIDTH) * WIDTH), np.float32)
        padded[:, :columns] = rows
        out = np.empty((len(self), padded.shape[1]), np.float32)
        mixtures.evaluate(self.draws, curve, padded, out)
        return out[:, :columns]


@dataclass(frozen=True)
class Steps:
    """Discrete distributions. What `cumulative` leaves at the last atom lies past the end of follow-up."""

    atoms: Floats
    cumulative: Floats

    def cdf(self, points: Floats) -> Floats:
        from_zero = np.pad(self.cumulative, [(0, 0), (1, 0)])
        return from_zero[:, np.searchsorted(self.atoms, points, side="right")]

    def survival(self, points: Floats) -> Floats:
        return 1 - self.cdf(points)

    def density(self, points: Floats) -> Floats:
        """A discrete law has none, so this is its histogram, with a bin around each point."""
        centres, back = np.unique(points, return_inverse=True)
        if centres.size < 2:
            return np.full((len(self.cumulative), points.size), np.nan)
        padded = np.concatenate([[2 * centres[0] - centres[1]], centres, [2 * centres[-1] - centres[-2]]])
        edges = (padded[:-1] + padded[1:]) / 2
        return np.asarray(np.diff(self.cdf(edges)) / np.diff(edges))[:, back]

    def quantile(self, probabilities: Floats) -> Floats:
        reached = np.array([np.searchsorted(row, probabilities) for row in self.cumulative])
        return np.asarray(np.append(self.atoms, np.inf)[reached])
