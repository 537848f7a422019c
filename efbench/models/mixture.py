"""What the mixture models share: their view of the data, and the precedence of their draws."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np

from efbench.arrays import Floats
from efbench.data.resolution import Resolution, discrete_cells, precedence_over_cells
from efbench.data.sample import Sample
from efbench.models.chains import Chain, Length
from efbench.models.laws import NormalMixtures
from efbench.models.priors import Prior
from efbench.models.scale import Transform, choose_scale, typical_values

_TIES_THAT_MATTER = 0.01


class Mixture(ABC):
    """A model set up for the pooled data. Nothing here depends on the arms, so one serves every permutation."""

    warmup: ClassVar[int]
    prior: Prior
    """With every default filled in."""

    def __init__(self, pooled: Sample, transform: Transform) -> None:
        self.covariates: dict[str, Floats] = {}
        self.scale = choose_scale(pooled, transform)
        self.original = pooled
        standardised = Sample(self.scale.standardised(pooled.lower), self.scale.standardised(pooled.upper))
        self.observations, ties = discrete_cells(standardised)
        """On the standardised scale."""
        self.discrete = ties >= _TIES_THAT_MATTER
        self.typical = np.sort(typical_values(standardised))

    @abstractmethod
    def chain(self, seed: int, rows_x: np.ndarray, rows_y: np.ndarray, length: Length) -> Chain:
        """Sample the posterior given these rows of the pooled data as each arm; with none, the prior."""

    def cell_edges(self, resolution: Resolution, most: int) -> Floats:
        """At most about `most` edges for `resolution`. Where it is continuous, fine cells stand in for it."""
        if resolution.edges is not None:
            edges = resolution.bounded(resolution.edges)
        elif self.discrete:
            edges = self._widened(resolution).bounded(self.value_edges)
        else:
            low, high = self.scale.standardised(np.array([resolution.floor, resolution.horizon]))
            points = np.concatenate([self.typical[0] - [3, 1], self.typical, self.typical[-1] + [1, 3]])
            points = np.unique(np.clip(points, low, high))
            spread = np.interp(np.linspace(0, points.size - 1, most - 2), np.arange(points.size), points)
            edges = resolution.bounded(self.scale.original(spread))
        return edges if edges.size <= most else edges[np.linspace(0, edges.size - 1, most).round().astype(int)]

    def precedence(self, x: NormalMixtures, y: NormalMixtures, resolution: Resolution, cells: int = 32) -> Floats:
        if resolution.unlimited and not self.discrete:
            return x.precedence(y)
        edges = self.cell_edges(resolution, cells)
        return precedence_over_cells(x.cdf(edges), y.cdf(edges))

    @cached_property
    def value_edges(self) -> Floats:
        """The edges of the cells that discrete values stand for, on the data's scale."""
        ends = np.unique([self.observations.lower, self.observations.upper])
        return self.scale.original(ends[np.isfinite(ends)])

    def _widened(self, resolution: Resolution) -> Resolution:
        """A limit that falls on a discrete value moves to the top of that value's cell."""
        limits = []
        for limit in (resolution.floor, resolution.horizon):
            tops = self.observations.upper[self.original.exact & (self.original.lower == limit)]
            limits.append(float(self.scale.original(tops[:1])[0]) if tops.size else limit)
        return Resolution(limits[0] if limits[0] < np.inf else resolution.floor, limits[1])
