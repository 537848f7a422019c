"""What the plots of a fit draw: grids that suit the data, credible bands on them, and the data's own curves."""

from dataclasses import replace
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from efbench.arrays import Floats
from efbench.data.sample import Sample
from efbench.models.npmle import npmle
from efbench.models.posterior import Band, Posterior, band
from efbench.models.scale import typical_values

Curve = Literal["survival", "hazard", "cdf", "density"]

_POINTS = 160
_BINS = 24
_LARGE, _ENOUGH_DRAWS = 2000, 1000
_MOST_CORNERS = 1500


class Axis(NamedTuple):
    """A horizontal axis."""

    low: float
    high: float
    logged: bool

    def grid(self, points: int) -> Floats:
        return (np.geomspace if self.logged else np.linspace)(self.low, self.high, points)


def axis_of(post: Posterior, curve: Curve) -> Axis:
    """Censored survival and hazard run over follow-up. The rest show the tails too, logged where that suits."""
    pooled = post.arms.pooled
    values, positive = typical_values(pooled), bool(pooled.positive)
    if curve in ("survival", "hazard") and positive and pooled.censoring and not post.arms.has_detection_limits:
        ends = np.concatenate([values, pooled.upper[pooled.upper < np.inf]])
        return Axis(0, float(ends.max()) * 1.02 or 1, False)
    values = values[values > 0] if positive and values.max() > 0 else values
    skewed = post.transform == "log" or post.arms.has_detection_limits or values.max() > 10 * np.median(values)
    logged = bool(positive and values.min() > 0 and skewed)
    low, first, third, high = np.quantile(np.log(values) if logged else values, [0, 0.25, 0.75, 1])
    if third > first and not post.arms.has_detection_limits:  # A few outliers should not squeeze the rest into a line.
        low, high = max(low, first - 8 * (third - first)), min(high, third + 8 * (third - first))
    margin = (high - low or abs(high) or 1) * (0.3 if pooled.censoring else 0.15)
    ends = np.array([low - margin, high + margin])
    low, high = np.exp(ends) if logged else ends
    return Axis(max(float(low), 0) if positive else float(low), float(high), logged)


def lighter(post: Posterior) -> Posterior:
    """A chain may make its draws anew for each curve, at a cost that grows with the data; a picture needs fewer."""
    if post.arms.n < _LARGE:
        return post
    return replace(post, sampled=[chain.lighter(-(-_ENOUGH_DRAWS // post.chains)) for chain in post.sampled])


@lru_cache(maxsize=8)
def bands(post: Posterior, curve: Curve, level: float) -> tuple[Floats, Band, Band]:
    """A grid, and each arm's band on it. On a logged axis a density is that of the log."""
    axis = axis_of(post, curve)
    if post.fitted.discrete and curve in ("hazard", "density"):  # histograms, which need wide bins
        grid = axis.grid(2 * _BINS + 1)[1::2]
    else:
        grid = axis.grid(_POINTS)
    stretch = grid if axis.logged and curve == "density" else 1
    x, y = (band(draws * stretch, level) for draws in getattr(lighter(post), curve)(grid))
    return grid, x, y


def empirical_cdf(arm: Sample) -> tuple[Floats, Floats]:
    """The corners of the NPMLE, which for right-censored data is Kaplan-Meier. Within an interval it is a line."""
    fit = npmle(arm)
    points = np.column_stack([fit.left, fit.right]).ravel()
    heights = np.repeat(np.append(0, fit.mass.cumsum()), 2)[1:-1]
    known = np.flatnonzero(np.isfinite(points))
    kept = known[np.linspace(0, known.size - 1, min(known.size, _MOST_CORNERS)).round().astype(int)]
    return points[kept], heights[kept]


def undetected_below(arm: Sample) -> float | None:
    """The limit below which the data say nothing of an arm's shape; None if its lowest value was detected."""
    lowest = arm.upper == arm.upper.min()
    return float(arm.upper.min()) if (arm.lower[lowest] == -np.inf).any() else None


def empirical_name(*arms: Sample) -> str:
    if all(arm.exact.all() for arm in arms):
        return "Empirical"
    return "Kaplan–Meier" if all((arm.exact | (arm.upper == np.inf)).all() for arm in arms) else "NPMLE"


def histogram(arm: Sample, axis: Axis) -> tuple[Floats, Floats]:
    """Heights and bin edges. Censored values enter through the NPMLE, less any mass that it leaves unplaced."""
    edges = axis.grid(int(np.clip(2 * np.sqrt(arm.n), 12, 40)) + 1)
    points, heights = empirical_cdf(arm)
    below = np.interp(edges, points, heights) if points.size else np.zeros_like(edges)
    return np.diff(below) / np.diff(np.log(edges) if axis.logged else edges), edges


def empirical_roc(x: Sample, y: Sample) -> tuple[Floats, Floats]:
    """False and true positive rates of complete data."""
    cutoffs = np.unique(np.concatenate([x.lower, y.lower]))
    cutoffs = np.append(cutoffs[:: -(-cutoffs.size // _MOST_CORNERS)], np.inf)
    false, true = (1 - np.searchsorted(np.sort(arm.lower), cutoffs) / arm.n for arm in (x, y))
    return false, true


def smoothed(draws: Floats, tail: float) -> tuple[Floats, Floats]:
    """A density of the finite draws, less a `tail` on each side. Reflection keeps a constraint's edge sharp."""
    from scipy.ndimage import gaussian_filter1d

    finite = draws[np.isfinite(draws)]
    low, high = np.quantile(finite, [tail, 1 - tail])
    if high - low <= 1e-9 * abs(high):
        margin = 0.05 * abs(high) or 1
        low, high = low - margin, high + margin
    counts, edges = np.histogram(finite, 300, (low, high))
    heights = gaussian_filter1d(counts / (draws.size * np.diff(edges)), 6, mode="reflect")
    return np.linspace(low, high, heights.size), heights
