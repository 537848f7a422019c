"""The scale on which a mixture is fitted: an increasing transform, then standardisation."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import ndtri

from efbench.arrays import Floats, Ints
from efbench.data.sample import Sample
from efbench.errors import InputError
from efbench.kernels.ends import fill_inner_points
from efbench.kernels.scales import ORDER_STATISTICS, fill_mean_and_sd, fill_most_normal

Transform = Literal["auto", "log", "none"]

_EVEN = np.linspace(0, 1, ORDER_STATISTICS)
_NEARLY_AS_NORMAL = 0.85
"""The least share of `auto`'s correlation with normal scores at which a plainer scale will do."""


@dataclass(frozen=True)
class Scale:
    """`auto` is asinh((x − origin) / unit). Priors are stated after the transform and before standardisation."""

    transform: Transform
    origin: Any = 0
    unit: Any = 1
    centre: Any = 0
    spread: Any = 1
    """Each is a number, or for a batch a column with one for each data set."""

    def __getitem__(self, row: int) -> "Scale":
        columns = self.origin, self.unit, self.centre, self.spread
        return Scale(self.transform, *(column[row].item() for column in columns))

    def transformed(self, values: Floats) -> Floats:
        if self.transform == "log":
            with np.errstate(divide="ignore"):
                return np.log(np.maximum(values, 0))
        return np.arcsinh((values - self.origin) / self.unit) if self.transform == "auto" else values

    def standardised(self, values: Floats) -> Floats:
        return self.centred(self.transformed(values))

    def centred(self, transformed: Floats) -> Floats:
        return np.asarray((transformed - self.centre) / self.spread)

    def original(self, standardised: Floats) -> Floats:
        values = self.centre + self.spread * standardised
        with np.errstate(over="ignore"):
            if self.transform == "log":
                return np.asarray(np.exp(values))
            return np.asarray(self.origin + self.unit * np.sinh(values) if self.transform == "auto" else values)

    def slope(self, values: Floats) -> Floats:
        """The derivative of `standardised`."""
        if self.transform == "log":
            return np.asarray(1 / (np.where(values > 0, values, np.inf) * self.spread))
        stretch = np.hypot(self.unit, values - self.origin) if self.transform == "auto" else np.ones_like(values)
        return np.asarray(1 / (stretch * self.spread))


def plain_transform(pooled: Sample) -> Transform:
    return "log" if pooled.positive else "none"


def default_transform(pooled: Sample) -> Transform:
    """The plain one, unless it leaves a tail or an outlier that would set the priors' range and hide the rest."""
    if not np.ptp(typical_values(pooled)):
        return plain_transform(pooled)
    plain, bent = (_normality(pooled, each) for each in (plain_transform(pooled), "auto"))
    return plain_transform(pooled) if plain >= _NEARLY_AS_NORMAL * bent else "auto"


def _normality(pooled: Sample, transform: Transform) -> float:
    ordered = standardise(pooled[None], transform)[2][0]
    values = ordered[~np.isnan(ordered)]
    if not values.size or not np.ptp(values):
        return 1.0
    points = np.quantile(values, _EVEN)
    return float(np.corrcoef(points, _normal_scores(values.size))[0, 1])


def _normal_scores(n: Ints | int) -> Floats:
    """Those of evenly spaced order statistics, from the first to the last."""
    return np.asarray(ndtri((_EVEN * (n - 1) + 0.625) / (n + 0.25)))


def standardise(pooled: Sample, transform: Transform) -> tuple[Scale, Sample, Floats]:
    """Each data set's scale, and on it the observations and their sorted inner points."""
    if transform == "log" and not pooled.positive.all():
        smallest = np.where(pooled.lower == -np.inf, pooled.upper, pooled.lower).min()
        raise InputError(
            f"the log transform needs positive values, but the data go down to {smallest:g}; use `none` or `auto`"
        )
    origin, unit, centre, spread = np.ones((4, len(pooled.lower)))
    scale = Scale(transform, origin[:, None], unit[:, None], centre[:, None], spread[:, None])
    if transform == "auto":
        ordered = np.sort(inner_points(pooled))
        fill_most_normal(ordered, _normal_scores(np.count_nonzero(~np.isnan(ordered), axis=1)[:, None]), origin, unit)
    transformed = pooled.mapped(scale.transformed)
    ordered = np.sort(inner_points(transformed))
    fill_mean_and_sd(ordered, centre, spread)
    return scale, transformed.mapped(scale.centred), scale.centred(ordered)


def inner_points(sample: Sample) -> Floats:
    """Each row's value, midpoint or only finite end; NaN if it has none."""
    points = np.empty(sample.lower.shape)
    fill_inner_points(sample.lower.ravel(), sample.upper.ravel(), points.ravel())
    return points


def typical_values(sample: Sample) -> Floats:
    points = inner_points(sample)
    known = points[np.isfinite(points)]
    return known if known.size else np.zeros(1)


def fenced_range(ordered: Floats) -> Floats:
    """The least and the greatest value, but no further out than Tukey's outer fences."""
    first, third = ordered[ordered.size // 4], ordered[-1 - ordered.size // 4]
    reach = 3 * (third - first) or np.inf
    return np.clip(ordered[[0, -1]], first - reach, third + reach)
