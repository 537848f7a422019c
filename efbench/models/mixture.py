"""What the mixture models share: their view of the data, and the precedence of their draws."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.data.resolution import Resolution, discrete_bins
from efbench.data.sample import Sample
from efbench.estimands.precedence import precedence_over_bins
from efbench.models.contract import Chain, Length, Model
from efbench.models.laws import Laws, NormalMixtures
from efbench.models.scale import Transform, choose_scale, typical_values

_TIES_THAT_MATTER = 0.01


class MixtureModel(Model):
    """Each arm is a mixture of normals on a transformed and standardised scale."""

    def __init__(self, pooled: Sample, prior: Any, transform: Transform, covariates: Mapping[str, Floats]) -> None:
        super().__init__(pooled, prior, transform, covariates)
        self.scale = choose_scale(pooled, transform)
        standardised = Sample(self.scale.standardised(pooled.lower), self.scale.standardised(pooled.upper))
        self.observations, ties = discrete_bins(standardised)
        """On the standardised scale."""
        self.tied = ties >= _TIES_THAT_MATTER
        self.typical = np.sort(typical_values(standardised))

    @abstractmethod
    def chain(self, seed: int, rows_x: Ints, rows_y: Ints, length: Length) -> "MixtureChain":
        """With no rows, it samples the prior."""

    def bin_edges(self, resolution: Resolution, most: int) -> Floats:
        """At most about `most` edges for `resolution`. Where it is continuous, fine bins stand in for it."""
        if resolution.edges is not None:
            edges = resolution.bounded(resolution.edges)
        elif self.tied:
            edges = self._widened(resolution).bounded(self.value_edges)
        else:
            low, high = self.scale.standardised(np.array([resolution.floor, resolution.horizon]))
            points = np.concatenate([self.typical[0] - [3, 1], self.typical, self.typical[-1] + [1, 3]])
            points = np.unique(np.clip(points, low, high))
            spread = np.interp(np.linspace(0, points.size - 1, most - 2), np.arange(points.size), points)
            edges = resolution.bounded(self.scale.original(spread))
        return edges if edges.size <= most else edges[np.linspace(0, edges.size - 1, most).round().astype(int)]

    @cached_property
    def value_edges(self) -> Floats:
        """The edges of the bins that discrete values stand for, on the data's scale."""
        ends = np.unique([self.observations.lower, self.observations.upper])
        return self.scale.original(ends[np.isfinite(ends)])

    def _widened(self, resolution: Resolution) -> Resolution:
        """A limit that falls on a discrete value moves to the top of that value's bin."""
        limits = []
        for limit in (resolution.floor, resolution.horizon):
            tops = self.observations.upper[self.pooled.exact & (self.pooled.lower == limit)]
            limits.append(float(self.scale.original(tops[:1])[0]) if tops.size else limit)
        return Resolution(limits[0] if limits[0] < np.inf else resolution.floor, limits[1])


@dataclass(eq=False)
class MixtureChain(Chain):
    model: MixtureModel
    x: NormalMixtures
    y: NormalMixtures
    parameters: Mapping[str, Floats]

    def __post_init__(self) -> None:
        self.draws = len(self.x)

    def blocks(self) -> Iterator[tuple[Laws, Laws]]:
        yield self.x, self.y

    def precedence(self, resolution: Resolution, bins: int) -> Floats:
        if resolution.unlimited and not self.model.tied:
            return self.x.precedence(self.y)
        edges = self.model.bin_edges(resolution, bins)
        return precedence_over_bins(self.x.cdf(edges), self.y.cdf(edges))

    def tie_edges(self, bins: int) -> Floats | None:
        return self.model.bin_edges(Resolution(), bins) if self.model.tied else None

    def shifted(self, shifts: Floats) -> "MixtureChain":
        """Each draw moved by its own amount, on the standardised scale."""
        return replace(self, x=self.x.shifted(shifts), y=self.y.shifted(shifts))
