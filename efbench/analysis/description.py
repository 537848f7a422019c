"""What an analyst reports of each arm beside a p-value: its median and its restricted mean, from the data alone."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc, ndtri

from efbench.arrays import Floats
from efbench.data.limits import turned
from efbench.data.rounding import snapped
from efbench.data.sample import Censoring, Sample, as_sample
from efbench.errors import InputError
from efbench.models.npmle import npmle_rows

_HALF_WITHIN = 1.5e-8
_RESAMPLES = 1000
_RESAMPLED_VALUES = 2_000_000
_FEWEST_RESAMPLES = 100


@dataclass(frozen=True)
class Description:
    """The result of `describe`.

    A median or an end is inf where follow-up does not reach it, and -inf where it is below detection.

    Attributes
    ----------
    median : float
        The median.
    median_interval : (float, float) or None
        Its interval.
    level : float
        The coverage of both intervals.
    known : (float, float)
        The range in which the data place a median. An infinite one lies beyond its end.
    restricted_mean : float or None
        The mean up to `restricted_to`.
    restricted_mean_interval : (float, float) or None
        Its interval.
    restricted_to : float or None
        Values beyond this count as equal to it: later times, or for left-censored data lower values.

    Examples
    --------
    >>> import efbench
    >>> efbench.describe([1, 2, 3, 10], restricted_to=4).restricted_mean
    2.5
    """

    median: float
    median_interval: tuple[float, float] | None
    level: float
    known: tuple[float, float]
    restricted_mean: float | None = None
    restricted_mean_interval: tuple[float, float] | None = None
    restricted_to: float | None = None


class _KaplanMeier(NamedTuple):
    """At each time with an event."""

    times: Floats
    survival: Floats
    greenwood: Floats
    """The time's share of the variance of the log of survival."""

    @classmethod
    def of(cls, sample: Sample) -> "_KaplanMeier":
        times, events = np.unique(sample.lower[sample.exact], return_counts=True)
        risk = (sample.n - np.searchsorted(np.sort(sample.lower), times)).astype(np.float64)
        shares = np.divide(events, risk * (risk - events), out=np.zeros_like(risk), where=risk > events)
        return cls(times, np.cumprod(1 - events / risk, dtype=np.float64), shares)


def describe(sample: Any, *, restricted_to: float | None = None, level: float = 0.95) -> Description:
    """One arm's median and restricted mean, each with its interval.

    Parameters
    ----------
    sample : array_like, Sample or scipy.stats.CensoredData
        The arm.
    restricted_to : float, optional
        The time up to which the mean is taken. Without it there is no mean.
    level : float
        The coverage of the intervals.

    Returns
    -------
    Description

    Notes
    -----
    Both come from the Kaplan–Meier curve, as in R's `survfit`. For left-censored data the axis is turned round first.
    For other censoring the median is the NPMLE's, and its interval is a bootstrap one.

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> efbench.describe(arms.x).median
    265.0
    """
    if not 0 < level < 1:
        raise InputError(f"the level must lie between 0 and 1, not {level}")
    checked = as_sample(sample, "the sample")
    sample = Sample(*snapped(np.stack([checked.lower, checked.upper])))
    return described(sample, sample.censoring, restricted_to, level)


def described(sample: Sample, censoring: Censoring, restricted_to: float | None, level: float) -> Description:
    """`censoring` is that of both arms, so that a complete arm is described as the other one is."""
    if censoring in Censoring.RIGHT:
        return _by_kaplan_meier(sample, restricted_to, level)
    if censoring == Censoring.LEFT:
        found = _by_kaplan_meier(turned(sample), None if restricted_to is None else -restricted_to, level)
        mean = None if found.restricted_mean is None else -found.restricted_mean
        return Description(
            0.0 - found.median,
            _negated(found.median_interval),
            level,
            (float(sample.upper.min()), np.inf),
            mean,
            _negated(found.restricted_mean_interval),
            None if mean is None else restricted_to,
        )
    return _by_npmle(sample, level)


def median_of(sample: Sample) -> float:
    """The median alone, which takes no resampling."""
    if not (censoring := sample.censoring):
        ordered = np.sort(sample.lower)
        return float(ordered[sample.n // 2] / 2 + ordered[(sample.n - 1) // 2] / 2)
    if censoring in (Censoring.RIGHT, Censoring.LEFT):
        curve = _KaplanMeier.of(sample if censoring == Censoring.RIGHT else turned(sample))
        median = _crossing(curve.times, curve.survival)
        return median if censoring == Censoring.RIGHT else 0.0 - median
    return float(_npmle_medians(sample[None]).mean())


def _negated(interval: tuple[float, float] | None) -> tuple[float, float] | None:
    return None if interval is None else (0.0 - interval[1], 0.0 - interval[0])


def _by_kaplan_meier(sample: Sample, horizon: float | None, level: float) -> Description:
    curve, z, last = _KaplanMeier.of(sample), float(ndtri((1 + level) / 2)), float(sample.lower.max())
    # The band is symmetric in the log of survival, which has no variance to give once the curve is 0.
    reach = np.where(curve.survival > 0, np.exp(z * np.sqrt(curve.greenwood.cumsum())), np.nan)
    median, lower, upper = (_crossing(curve.times, curve.survival * factor) for factor in (1, 1 / reach, reach))
    interval, known = (min(lower, median), upper), (-np.inf, last)
    ends_censored = not curve.survival.size or curve.survival[-1] > 0
    if horizon is None or (ends_censored and horizon > last + 1e-9 * abs(last)):
        return Description(median, interval, level, known)
    within, end = curve.times <= horizon, min(horizon, last)
    widths = np.diff(curve.times[within], append=end)
    areas_after = (curve.survival[within] * widths)[::-1].cumsum()[::-1]
    mean = float(end - (1 - curve.survival[within]) @ widths)
    margin = z * float(np.sqrt(areas_after**2 @ curve.greenwood[within]))
    return Description(median, interval, level, known, mean, (mean - margin, mean + margin), horizon)


def _crossing(times: Floats, heights: Floats) -> float:
    """The time at which a curve falls to ½, or the middle of a stretch that it spends there."""
    reached = np.flatnonzero(heights < 0.5 + _HALF_WITHIN)
    if not reached.size:
        return np.inf
    first, lower = reached[0], reached[heights[reached] < heights[reached[0]]]
    flat = heights[first] > 0.5 - _HALF_WITHIN and lower.size
    return float(times[first] / 2 + times[lower[0]] / 2 if flat else times[first])


def _by_npmle(sample: Sample, level: float) -> Description:
    """The NPMLE places its median only within an interval. The middle of that is the estimate."""
    left, right = _npmle_medians(sample[None])[:, 0]
    ends = np.concatenate([sample.lower, sample.upper])
    known = float(ends[np.isfinite(ends)].min()), float(ends[np.isfinite(ends)].max())
    known = (right if left == -np.inf else known[0], left if right == np.inf else known[1])
    count, tail = min(_RESAMPLES, _RESAMPLED_VALUES // sample.n), _bootstrap_tail(sample.n, level)
    if count < _FEWEST_RESAMPLES or tail is None:
        return Description(float(left / 2 + right / 2), None, level, known)
    # Sorted, so that the interval does not depend on the order of the rows.
    ordered = sample[np.lexsort((sample.upper, sample.lower))]
    resamples = ordered[np.random.default_rng(0).integers(sample.n, size=(count, sample.n))]
    lefts, rights = _npmle_medians(resamples, whole_stretch=True)
    lower, upper = np.quantile(lefts, tail, method="lower"), np.quantile(rights, 1 - tail, method="higher")
    return Description(float(left / 2 + right / 2), (float(min(lower, left)), float(max(upper, right))), level, known)


def _bootstrap_tail(n: int, level: float) -> float | None:
    """The share of resampled medians to cut from each end, so that exact values would get the sign test's interval.

    The plain share would cover as little as 88% for a level of 95%. None if even the whole range is too short.
    """
    rank = np.count_nonzero(bdtr(np.arange(n), n, 0.5) <= (1 - level) / 2)
    return float(bdtrc((n - 1) // 2, n, (rank - 0.5) / n)) if rank else None


def _npmle_medians(batch: Sample, whole_stretch: bool = False) -> Floats:
    """Two rows: the left and the right end of the bin in which each NPMLE reaches ½, or of all its stay there."""
    fits = npmle_rows(batch)
    reaches, passes = ((fits.cdf[:, 1:] >= 0.5 + slack).argmax(axis=1) for slack in (-_HALF_WITHIN, _HALF_WITHIN))
    rows = np.arange(len(fits.bins))
    return np.array([fits.left[rows, reaches], fits.right[rows, passes if whole_stretch else reaches]])
