"""The pooled density, fitted on a scale that suits its body or on one that finds its edges."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from efbench.arrays import Bools, Floats, Seeds
from efbench.data.sample import Sample
from efbench.methods.adaptive.predictive import predictive_mixtures
from efbench.methods.adaptive.subjects import Bins
from efbench.models.laws import NormalMixtures
from efbench.models.scale import inner_points

MOST_FITTED = 400
"""Of more observations, so many evenly spaced ones show the shape as well as a short chain can learn it."""
_NEAR_AN_EDGE = 4
_NARROW = 0.05
"""In standard deviations. The chance of a narrower bin is better had from the density than from two float32 tails."""
_LEAST_DENSITY, _LEAST_CHANCE = 1e-12, 1e-6


@dataclass(frozen=True)
class Warp:
    """An increasing map for each row: asinh to draw heavy tails in, a logit to push edges out, then standardisation.

    Normal kernels can follow neither a heavy tail nor a sharp edge on the data's own scale.
    """

    centre: Floats
    unit: Floats
    """The interquartile range, in which `bend` and all densities are measured."""
    bend: Floats
    low: Floats
    high: Floats
    """The edges, after the asinh; infinite where there is none."""
    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, values: Sample, edged: bool) -> Self:
        points = np.sort(inner_points(values), axis=1)
        last = np.maximum(np.isfinite(points).sum(axis=1, keepdims=True) - 1, 0)
        points = np.nan_to_num(points)

        def ranked(rank: np.ndarray) -> tuple[Floats, Floats]:
            """The point so many from the bottom, and that so many from the top."""
            rank = np.minimum(rank, last // 2)
            return np.take_along_axis(points, rank, axis=1), np.take_along_axis(points, last - rank, axis=1)

        (least, most), (first, third), middles = ranked(0 * last), ranked((last + 1) // 4), ranked(last)
        centre = middles[0] / 2 + middles[1] / 2
        reach = np.maximum(most - centre, centre - least)
        unit = np.where(third > first, third - first, np.where(reach > 0, reach, 1))
        # Normal data reach about two units from their centre, and are hardly bent.
        bend = 0.4 + (4 * unit / np.maximum(reach, unit)) ** 2
        none, zero = np.full_like(centre, np.inf), np.zeros_like(centre)
        warp = cls(centre, unit, bend, -none, none, zero, zero + 1)
        if edged:
            inside = [warp(end) for end in ranked(_NEAR_AN_EDGE + 0 * last)]
            ends = warp(values.lower.min(axis=1, keepdims=True)), warp(values.upper.max(axis=1, keepdims=True))
            low, high = (
                np.where(end != near, end + (end - near) / 2, none) for end, near in zip(ends, inside, strict=True)
            )
            warp = replace(warp, low=np.where(low < np.inf, low, -np.inf), high=high)
        known = np.arange(values.n) <= last
        warped = np.where(known, warp(points), 0)
        mean = warped.sum(axis=1, keepdims=True) / (last + 1)
        sd = np.sqrt((np.where(known, warped - mean, 0) ** 2).sum(axis=1, keepdims=True) / (last + 1))
        return replace(warp, mean=mean, sd=np.where(sd > 1e-9, sd, 1))

    @property
    def has_edge(self) -> Bools:
        return np.asarray(np.isfinite(self.low) | np.isfinite(self.high))[:, 0]

    def __call__(self, values: Floats) -> Floats:
        """Infinite beyond an edge."""
        bent = np.arcsinh((values - self.centre) / self.unit / self.bend)
        if self.has_edge.any():
            bent = np.clip(bent, self.low, self.high)
            above, below = self._room(bent)
            with np.errstate(divide="ignore"):
                logit = np.log(above) - np.log(below)
            bent = np.where(self.has_edge[:, None] & np.isfinite(bent), logit, bent)
        return (bent - self.mean) / self.sd

    def slope(self, values: Floats) -> Floats:
        """Per unit; 0 beyond an edge."""
        distances = (values - self.centre) / self.unit
        slope = 1 / (np.hypot(self.bend, distances) * self.sd)
        if self.has_edge.any():
            above, below = self._room(np.arcsinh(distances / self.bend))
            inside = (above > 0) & (below > 0)
            with np.errstate(divide="ignore", invalid="ignore"):
                stretch = np.where(inside, np.isfinite(self.low) / above + np.isfinite(self.high) / below, 0)
            slope = np.where(self.has_edge[:, None], slope * stretch, slope)
        return np.asarray(slope)

    def _room(self, bent: Floats) -> tuple[Floats, Floats]:
        """The distances from the lower and from the upper edge; 1 where there is none."""
        with np.errstate(invalid="ignore"):
            above, below = bent - self.low, self.high - bent
        return np.where(np.isfinite(self.low), above, 1), np.where(np.isfinite(self.high), below, 1)


@dataclass(frozen=True)
class Shape:
    """A density for each row of a batch."""

    warp: Warp
    mixtures: NormalMixtures

    @classmethod
    def fit(cls, values: Sample, seeds: Seeds, edged: bool, draws: int) -> Self:
        """It depends on the values alone, and not on their order, which would show the arms."""
        warp = Warp.of(values, edged)
        ends = values.lower, values.upper
        if values.n > MOST_FITTED:
            ranks = ((np.arange(MOST_FITTED) + 0.5) * values.n / MOST_FITTED).astype(np.int64)
            chosen = np.lexsort((values.upper, values.lower, values.exact))[:, ranks]
            ends = np.take_along_axis(ends[0], chosen, axis=1), np.take_along_axis(ends[1], chosen, axis=1)
        return cls(warp, predictive_mixtures(Sample(*map(warp, ends)), seeds, draws))

    def density(self, points: Floats) -> Floats:
        """Per unit of the warp."""
        return np.asarray(self.mixtures.density(self.warp(points)) * self.warp.slope(points))

    def shift_scores(self, bins: Bins, strength: float, information: float, bound: float) -> Floats:
        """For each bin, the log likelihood ratio of the density moved up against the density moved down.

        The two lie `strength` standard errors of Wilcoxon's estimate apart, where `information` is n_x n_y / n. The
        scores are squeezed to within ± `bound`, since the fit knows little of the far tails.
        """
        spans, points = bins.spans, np.nan_to_num(inner_points(bins.spans))
        sides = np.isfinite(spans.lower) / 2 + np.isfinite(spans.upper) / 2
        height = (bins.mass * sides * self.density(points)).sum(axis=1) / bins.mass.sum(axis=1)
        half = self.warp.unit / np.maximum(height, 1e-3)[:, None] * (strength / (2 * np.sqrt(12 * information)))
        up, down = (np.maximum(self.density(points + move), _LEAST_DENSITY) for move in (-half, half))
        if (wide := ~spans.exact).any():
            with np.errstate(invalid="ignore"):
                wide &= self.warp(spans.upper) - self.warp(spans.lower) > _NARROW
            # Most rows have few wide bins, so those are gathered.
            columns = np.argsort(~wide, axis=1, kind="stable")[:, : max(wide.sum(axis=1).max(), 1)]
            at = np.arange(len(wide))[:, None], columns
            for heights, move in ((up, -half), (down, half)):
                below, upto = (self.mixtures.cdf(self.warp(end[at] + move)) for end in (spans.lower, spans.upper))
                heights[at] = np.where(wide[at], np.maximum(upto - below, _LEAST_CHANCE), heights[at])
        return np.asarray(bound * np.tanh(np.log(up / down) / bound))
