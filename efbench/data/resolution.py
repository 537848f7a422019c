"""The resolution at which both arms were observed: two values that the data cannot order are a tie.

Left to the prior, the order of such values would decide the test. One partition of the line covers the end of
follow-up, detection limits, visit schedules and discrete values.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.data.arms import TwoArms
from efbench.data.limits import just_below
from efbench.data.sample import Sample
from efbench.kernels.ends import fill_last_seen

AT_RISK = 10
_REPEATS = 3
_CROWD = 8


@dataclass(frozen=True)
class Resolution:
    """Values at or below `floor` are tied, and so are those above `horizon`."""

    floor: float = -np.inf
    horizon: float = np.inf
    edges: Floats | None = None
    """Where visits or discrete values limit the resolution between the two: the edges of the bins."""

    def bounded(self, points: Floats) -> Floats:
        """The edges of a partition at `points`, with the floor and the horizon in force."""
        edges = np.unique(np.clip(np.append(points, [self.floor, self.horizon]), self.floor, self.horizon))
        return np.asarray(edges[np.isfinite(edges)])

    @property
    def unlimited(self) -> bool:
        return self.edges is None and self.floor == -np.inf and self.horizon == np.inf


class Resolutions(NamedTuple):
    """The resolution at which each data set of a batch was compared."""

    floor: Floats
    horizon: Floats
    """NaN where there is none, as is the floor."""
    edges: dict[int, Floats]
    """By row, where visits limit the resolution."""

    @property
    def limited(self) -> Bools:
        limited = np.isfinite(self.floor) | np.isfinite(self.horizon)
        limited[list(self.edges)] = True
        return np.asarray(limited)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The floors and the horizons, infinite where there is none."""
        return np.fmax(self.floor, -np.inf), np.fmin(self.horizon, np.inf)

    def of_rows(self, chosen: Bools) -> "Resolutions":
        places = np.cumsum(chosen) - 1
        edges = {int(places[row]): own for row, own in self.edges.items() if chosen[row]}
        return Resolutions(self.floor[chosen], self.horizon[chosen], edges)

    def by_horizon(self, restricted: Callable[[float], float], unlimited: float) -> Floats:
        """A value for each data set, from its horizon if it has one; NaN where anything else limits it."""
        values = np.full(self.horizon.size, unlimited)
        for horizon in np.unique(self.horizon[np.isfinite(self.horizon)]):
            values[self.horizon == horizon] = restricted(float(horizon))
        values[np.isfinite(self.floor)] = values[list(self.edges)] = np.nan
        return values


def default_horizons(arms: TwoArms) -> Floats:
    """For each row of a batch, the earliest time at which an arm whose follow-up ends runs short; else inf."""
    x, y = arms.x, arms.y
    return np.minimum(_runs_short(x.lower, x.upper), _runs_short(y.lower, y.upper))


def default_floors(arms: TwoArms) -> Floats:
    """The same from below, for detection limits; else -inf."""
    x, y = arms.x, arms.y
    if not arms.left_censored.any():
        return np.full(x.lower.shape[:-1], -np.inf)
    floors = np.maximum(-_runs_short(-x.upper, -x.lower), -_runs_short(-y.upper, -y.lower))
    # A floor at a detected value would tie it with all below. That is no loss for a lone value, but it is for one that
    # repeats or is a limit too. So there the floor lies just below, unless a row says ≤ of that very value.
    pooled, at, below = arms.pooled, floors[..., None], just_below(floors)
    detected, bounded = (((pooled.upper == at) & kind).any(axis=-1) for kind in (pooled.exact, ~pooled.exact))
    shared = ((pooled.upper >= below[..., None]) & (pooled.upper <= at)).sum(axis=-1) > 1
    return np.where(detected & shared & ~bounded, below, floors)


def _runs_short(lower: Floats, upper: Floats) -> Floats:
    """When an arm falls to `AT_RISK` at risk, or to a quarter of a small arm; inf if none of it is censored."""
    open_ended = upper == np.inf
    if not open_ended.any():
        return np.full(lower.shape[:-1], np.inf)
    rank = lower.shape[-1] - min(AT_RISK, ceil(lower.shape[-1] / 4))
    last_seen = np.empty(lower.shape)
    fill_last_seen(lower.ravel(), upper.ravel(), last_seen.ravel())
    last_seen.partition(rank)
    return np.where(open_ended.any(axis=-1), last_seen[..., rank], np.inf)


def visit_edges(arms: TwoArms) -> dict[int, Floats]:
    """By row of a batch, the times that both arms resolve, unless exact values resolve every time."""
    if arms.known_complete:
        return {}
    rows = np.flatnonzero(_is_visited(arms.x) | _is_visited(arms.y)).tolist()
    return {row: _resolved_times(arms.x[row], arms.y[row]) for row in rows}


def _resolved_times(x: Sample, y: Sample) -> Floats:
    ends = [_finite_ends(arm) for arm in (x, y)]
    times = np.union1d(*ends)
    shared = _resolves(x, ends[0], ends[1], times) & _resolves(y, ends[1], ends[0], times)
    # Schedules that never meet say something only through the order of their visits, so every visit is needed.
    # The first time does not count as a meeting: it may be the origin.
    return times[shared] if shared[1:].any() else times


def _finite_ends(arm: Sample) -> Floats:
    ends = np.concatenate([arm.lower[~arm.exact], arm.upper])
    return np.sort(ends[np.isfinite(ends)])


def _is_visited(arm: Sample) -> Bools:
    """Whether an event is known from visits alone. Beside exact values, a left-censored one is the floor's concern."""
    exact = arm.exact
    bounded = ~exact & (arm.upper < np.inf)
    return np.asarray((bounded & ((arm.lower > -np.inf) | ~exact.any(axis=-1, keepdims=True))).any(axis=-1))


def _resolves(arm: Sample, own: Floats, other: Floats, times: Floats) -> Bools:
    """An arm resolves its own visits, times that it mostly sees exactly, and gaps with few of the other's visits."""
    coarse = arm[~arm.exact & _is_visited(arm)]
    covering = np.searchsorted(np.sort(coarse.lower), times) - np.searchsorted(np.sort(coarse.upper), times, "right")
    fenced = np.concatenate([[-np.inf], own, [np.inf]])
    after = np.searchsorted(fenced, times)
    crowd = np.searchsorted(other, fenced[after]) - np.searchsorted(other, fenced[after - 1], "right")
    few = crowd <= _CROWD * max(1, other.size / max(own.size, 1))
    return np.asarray((fenced[after] == times) | (covering <= 4 * np.count_nonzero(arm.exact)) | few)


def has_repeats(ordered: Floats) -> Bools:
    """The rows of sorted values in which `discrete_bins` may find one to widen."""
    return np.asarray((ordered[:, _REPEATS - 1 :] == ordered[:, : 1 - _REPEATS]).any(axis=1))


def discrete_bins(pooled: Sample) -> tuple[Sample, float]:
    """Widen each much-repeated exact value to a bin that reaches halfway to its neighbours, or to infinity.

    A continuous model would collapse onto such a value. Also returns the chance that two observations share a bin.
    """
    exact = pooled.exact
    values, which, counts = np.unique(pooled.lower[exact], return_inverse=True, return_counts=True)
    repeated = counts >= _REPEATS
    if not repeated.any():
        return pooled, 0.0
    if 2 * counts[repeated].sum() >= counts.sum():
        repeated[:] = True
    halfway = np.concatenate([[-np.inf], values[:-1] / 2 + values[1:] / 2, [np.inf]])
    # An outermost value has no neighbour, but censored rows beyond it must stay beyond it.
    if (below := pooled.upper[pooled.upper < values[0]]).size:
        halfway[0] = below.max()
    if (above := pooled.lower[(pooled.lower >= values[-1]) & ~exact]).size:
        halfway[-1] = above.min()
    bottoms, tops = np.where(repeated, halfway[:-1], values), np.where(repeated, halfway[1:], values)
    # A censored row holds a value's whole bin or none of it, unless that would leave it nothing.
    lower, upper = (_to_edge(ends, values, bottoms, tops) for ends in (pooled.lower, pooled.upper))
    lower, upper = np.where(lower < upper, [lower, upper], [pooled.lower, pooled.upper])
    lower[exact], upper[exact] = bottoms[which], tops[which]
    return Sample(lower, upper), float(((counts[repeated] / pooled.n) ** 2).sum())


def _to_edge(ends: Floats, values: Floats, bottoms: Floats, tops: Floats) -> Floats:
    """Move each end that falls inside a bin to the edge on its own side of the bin's value."""
    at = np.minimum(np.searchsorted(tops, ends), values.size - 1)
    inside = (bottoms[at] < ends) & (ends < tops[at])
    return np.where(inside, np.where(ends < values[at], bottoms[at], tops[at]), ends)


def all_tied(pooled: Sample, floors: Floats, horizons: Floats) -> Bools:
    """The data sets that have no `informative_rows`."""
    extremes = np.column_stack([pooled.upper.min(axis=1), pooled.upper.max(axis=1)])
    return np.asarray(informative_rows(Sample(extremes, extremes), floors, horizons) == 0)


def informative_rows(pooled: Sample, floors: Floats, horizons: Floats) -> Floats:
    """Per data set, the observations outside the largest tie; all right-censored ones count as one tie."""
    ends = np.where(pooled.upper > horizons[:, None], np.inf, np.maximum(pooled.upper, floors[:, None]))
    ends.sort(axis=1)
    positions = np.arange(pooled.n)
    starts = np.pad(ends[:, 1:] != ends[:, :-1], [(0, 0), (1, 0)])
    longest = (positions - np.maximum.accumulate(starts * positions, axis=1)).max(axis=1) + 1
    return np.asarray(pooled.n - longest, dtype=np.float64)
