"""What the mixture models share: their view of the data, and the precedence of their draws."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.data.resolution import Resolution
from efbench.data.sample import Sample
from efbench.errors import InputError
from efbench.estimands.precedence import precedence_over_bins
from efbench.models.contract import Chain, Length, Model
from efbench.models.laws import Laws, NormalMixtures
from efbench.models.mixture_data import MixtureData
from efbench.models.scale import Transform

_WIDEST_SPREAD = 1e140
"""Priors hold its square."""


class MixtureModel(Model):
    """Each arm is a mixture of normals on a transformed and standardised scale."""

    def __init__(self, pooled: Sample, prior: Any, transform: Transform, covariates: Mapping[str, Floats]) -> None:
        super().__init__(pooled, prior, transform, covariates)
        self.data = MixtureData.of(pooled[None], transform)
        self.scale, self.tied = self.data.scale[0], bool(self.data.tied[0])
        if not 1 / _WIDEST_SPREAD < self.scale.spread < _WIDEST_SPREAD:
            raise InputError(f"no prior can be stated for a spread of {self.scale.spread:.3g}; use other units")
        self.observations = self.data.observations[0]
        """On the standardised scale."""

    @property
    def typical(self) -> Floats:
        """The observations' sorted inner points."""
        known = self.data.typical[~np.isnan(self.data.typical)]
        return known if known.size else np.zeros(1)

    @abstractmethod
    def chain(self, seed: int, rows_x: Ints, rows_y: Ints, length: Length) -> "MixtureChain":
        """With no rows, it samples the prior."""

    def bin_edges(self, resolution: Resolution, most: int) -> Floats:
        """On the standardised scale."""
        visits = {} if resolution.edges is None else {0: resolution.edges}
        return np.unique(
            self.data.bin_edges(np.array([resolution.floor]), np.array([resolution.horizon]), visits, most)
        )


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
        return precedence_over_bins(self.x.standardised_cdf(edges), self.y.standardised_cdf(edges))

    def tie_edges(self, bins: int) -> Floats | None:
        return self.model.scale.original(self.model.bin_edges(Resolution(), bins)) if self.model.tied else None

    def shifted(self, shifts: Floats) -> "MixtureChain":
        """Each draw moved by its own amount, on the standardised scale."""
        return replace(self, x=self.x.shifted(shifts), y=self.y.shifted(shifts))
