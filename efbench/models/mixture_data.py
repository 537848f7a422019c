"""The pooled data as a mixture sees them: on its own scale, with much-repeated values widened to bins."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.data.resolution import Resolution, discrete_bins, has_repeats
from efbench.data.sample import Sample
from efbench.kernels.scales import fill_fine_edges
from efbench.models.scale import Scale, Transform, inner_points, standardise

_TIES_THAT_MATTER = 0.01


@dataclass(frozen=True, eq=False)
class MixtureData:
    """A batch of data sets."""

    pooled: Sample
    scale: Scale
    observations: Sample
    typical: Floats
    """Each row's sorted inner points. They and the observations are on the standardised scale."""
    tied: Bools

    @classmethod
    def of(cls, pooled: Sample, transform: Transform) -> Self:
        scale, observations, typical = standardise(pooled, transform)
        tied, rows = np.zeros(len(typical), dtype=bool), np.flatnonzero(has_repeats(typical))
        if rows.size:
            observations = Sample(observations.lower.copy(), observations.upper.copy())
        for row in rows:
            widened, ties = discrete_bins(observations[row])
            observations.lower[row], observations.upper[row] = widened.lower, widened.upper
            tied[row] = ties >= _TIES_THAT_MATTER
        return cls(pooled, scale, observations, typical, tied)

    def balanced(self, n_x: int, fewest: int) -> Self:
        """With about as many typical points from each arm, lest a small and narrow one fall within a single bin."""
        count = max(min(n_x, self.pooled.n - n_x), fewest)
        if max(n_x, self.pooled.n - n_x) <= count:
            return self
        arms = (np.sort(points) for points in np.split(inner_points(self.observations), [n_x], axis=1))
        thinned = [own[:, np.linspace(0, own.shape[1] - 1, count).round().astype(int)] for own in arms]
        return replace(self, typical=np.sort(np.concatenate(thinned, axis=1)))

    def bin_edges(self, floors: Floats, horizons: Floats, visits: dict[int, Floats], most: int) -> Floats:
        """For each row, `most` standardised edges, which may repeat. Fine bins stand in for continuous values."""
        low, high = (self.scale.standardised(limits[:, None]).ravel() for limits in (floors, horizons))
        edges = np.empty((low.size, most))
        # A floor lies at -inf on the log scale even if it is 0, and a horizon only if it ties everything.
        fill_fine_edges(self.typical, low, np.maximum(high, -1e30), edges)
        for row in {*visits, *np.flatnonzero(self.tied).tolist()}:
            if row in visits:
                own = self.scale[row].standardised(Resolution(floors[row], horizons[row]).bounded(visits[row]))
            else:
                own = self._value_edges(row, floors[row], horizons[row], Resolution(low[row], high[row]))
            edges[row] = own[np.linspace(0, own.size - 1, most).round().astype(int)] if own.size else 0
        return np.clip(edges, -1e30, 1e30)

    def _value_edges(self, row: int, floor: float, horizon: float, limits: Resolution) -> Floats:
        """Those of the bins that discrete values stand for. A limit that falls on a value moves to its bin's top."""
        pooled, observations = self.pooled[row], self.observations[row]
        for name, limit in (("horizon", horizon), ("floor", floor)):
            tops = observations.upper[pooled.exact & (pooled.lower == limit)]
            if tops.size and (name == "horizon" or tops[0] < np.inf):
                limits = replace(limits, **{name: tops[0]})
        return limits.bounded(np.append(observations.lower, observations.upper))
