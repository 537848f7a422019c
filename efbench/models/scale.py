"""The scale on which a mixture is fitted: an increasing transform, then standardisation."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from efbench.arrays import Floats
from efbench.data.sample import Sample
from efbench.errors import InputError

Transform = Literal["auto", "log", "none"]

_NEARLY_AS_NORMAL = 0.85
"""The least share of `auto`'s correlation with normal scores at which a plainer scale will do."""
_ANCHORS = np.array([0, 1, 4, 8, 12, 16, 20, 24, 28, 31, 32])


@dataclass(frozen=True)
class Scale:
    """`auto` is asinh((x − origin) / unit). Priors are stated after the transform and before standardisation."""

    transform: Transform
    origin: float = 0
    unit: float = 1
    centre: float = 0
    spread: float = 1

    def transformed(self, values: Floats) -> Floats:
        if self.transform == "log":
            with np.errstate(divide="ignore"):
                return np.log(np.maximum(values, 0))
        return np.arcsinh((values - self.origin) / self.unit) if self.transform == "auto" else values

    def standardised(self, values: Floats) -> Floats:
        return (self.transformed(values) - self.centre) / self.spread

    def original(self, standardised: Floats) -> Floats:
        values = self.centre + self.spread * standardised
        with np.errstate(over="ignore"):
            if self.transform == "log":
                return np.exp(values)
            return self.origin + self.unit * np.sinh(values) if self.transform == "auto" else values

    def slope(self, values: Floats) -> Floats:
        """The derivative of `standardised`."""
        if self.transform == "log":
            return 1 / (np.where(values > 0, values, np.inf) * self.spread)
        stretch = np.hypot(self.unit, values - self.origin) if self.transform == "auto" else np.ones_like(values)
        return np.asarray(1 / (stretch * self.spread))


def plain_transform(pooled: Sample) -> Transform:
    return "log" if is_positive(pooled) else "none"


def default_transform(pooled: Sample) -> Transform:
    """The plain one, unless it leaves a tail or an outlier that would set the priors' range and hide the rest."""
    if not np.ptp(typical_values(pooled)):
        return plain_transform(pooled)
    plain, bent = (_normality(choose_scale(pooled, each), pooled) for each in (plain_transform(pooled), "auto"))
    return plain_transform(pooled) if plain >= _NEARLY_AS_NORMAL * bent else "auto"


def _normality(scale: Scale, pooled: Sample) -> float:
    values = np.sort(typical_values(Sample(scale.standardised(pooled.lower), scale.standardised(pooled.upper))))
    return float(np.corrcoef(*_against_normal_scores(values))[0, 1]) if np.ptp(values) else 1.0


def _against_normal_scores(ordered: Floats) -> tuple[Floats, Floats]:
    """33 order statistics, from the first to the last, and their normal scores."""
    from scipy.special import ndtri

    ranks = np.linspace(0, ordered.size - 1, 33)
    return np.interp(ranks, np.arange(ordered.size), ordered), ndtri((ranks + 0.625) / (ordered.size + 0.25))


def choose_scale(pooled: Sample, transform: Transform) -> Scale:
    scale = Scale(transform)
    if transform == "log" and not is_positive(pooled):
        smallest = np.where(pooled.lower == -np.inf, pooled.upper, pooled.lower).min()
        raise InputError(
            f"the log transform needs positive values, but the data go down to {smallest:g}; use `none` or `auto`"
        )
    if transform == "auto":
        scale = Scale(transform, *_most_normal(np.sort(typical_values(pooled))))
    values = typical_values(Sample(scale.transformed(pooled.lower), scale.transformed(pooled.upper)))
    centre = float(values.mean())
    reach = float(np.abs(values - centre).max())
    return replace(scale, centre=centre, spread=reach * float(((values - centre) / reach).std()) if reach else 1.0)


def is_positive(sample: Sample) -> bool:
    """Whether every value is known to be positive, or may be; an interval can start at 0."""
    return bool(((sample.upper > 0) & ((sample.lower >= 0) | (sample.lower == -np.inf))).all())


def inner_points(sample: Sample) -> Floats:
    """Each row's value, midpoint or only finite end; NaN if it has none."""
    with np.errstate(invalid="ignore"):
        middle = sample.lower / 2 + sample.upper / 2
    return np.where(middle == np.inf, sample.lower, np.where(middle == -np.inf, sample.upper, middle))


def typical_values(sample: Sample) -> Floats:
    points = inner_points(sample)
    known = points[np.isfinite(points)]
    return known if known.size else np.zeros(1)


def fenced_range(ordered: Floats) -> Floats:
    """The least and the greatest value, but no further out than Tukey's outer fences."""
    first, third = ordered[ordered.size // 4], ordered[-1 - ordered.size // 4]
    reach = 3 * (third - first) or np.inf
    return np.clip(ordered[[0, -1]], first - reach, third + reach)


def _most_normal(ordered: Floats) -> tuple[float, float]:
    """The origin and unit under which 33 order statistics correlate best with their normal scores.

    Candidates are order statistics and their distances, so the choice follows any change of the data's units.
    """
    reach = ordered[-1] - ordered[0]
    if not reach:
        return float(ordered[0]), 1.0
    points, scores = _against_normal_scores((ordered - ordered[0]) / reach)
    origins = points[_ANCHORS, None]
    units = np.abs(origins - origins.T)
    units[units < 1e-15] = 10  # in effect, no transform
    bent = np.arcsinh(((points - origins)[:, None, :] / units[..., None]).astype(np.float32))
    bent -= bent.mean(axis=-1, keepdims=True)
    fit = np.einsum("ijk,k", bent, scores) / np.sqrt(np.einsum("ijk,ijk->ij", bent, bent))
    row, column = np.unravel_index(fit.argmax(), fit.shape)
    return float(ordered[0] + reach * origins[row, 0]), float(reach * units[row, column])
