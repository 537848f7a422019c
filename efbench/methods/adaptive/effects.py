"""The shift between the arms, with its interval: the shifts that a rank test on learned scores does not reject.

Hodges and Lehmann's estimate first brings the arms together, since a large effect would smear the pooled shape. The
scores are then taken as a function of the rank, so that their variance is known at every shift.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from efbench.arrays import Floats, Ints, Seeds
from efbench.methods.adaptive.scores import BODY, EDGES, spread_scores, wilcoxon_scores
from efbench.methods.adaptive.shapes import Shape, Warp
from efbench.methods.adaptive.subjects import Bins, Subjects

_CENTRAL = 0.5
"""The estimate lies midway between the shifts with this deviate and its negative. Coarse data have no single root."""
_ROUGH_HALVINGS, _CENTRAL_HALVINGS, _HALVINGS = 2, 4, 6
_LENSES = BODY._replace(strength=5.5), EDGES._replace(strength=5, bound=4)
"""Smoother than the test's. These scores have seen the labels, and sharp ones would favour the shift they began at."""

Scoring = Callable[[Bins, Ints], Floats]
"""The subjects' scores, from the bins of some rows of the batch."""


@dataclass(frozen=True)
class RankScores:
    """A score for each rank, as its integral at evenly spaced shares from 0 to 1."""

    integral: Floats

    @classmethod
    def learned(cls, aligned: Subjects, seeds: Seeds) -> Self:
        pooled = aligned.unstratified()
        bins = pooled.bins()
        scores = sum(lens.scores(Shape.fit(pooled.values, seeds, lens.edged), pooled, bins) for lens in _LENSES)
        shares, integral = np.linspace(0, 1, bins.cdf.shape[1]), bins.integral(np.asarray(scores))
        return cls(np.array([np.interp(shares, *own) for own in zip(bins.cdf, integral, strict=True)]))

    def __call__(self, bins: Bins, rows: Ints) -> Floats:
        steps = self.integral.shape[1] - 1
        position = bins.cdf * steps
        below = np.minimum(position.astype(np.int64), steps - 1)
        at = below + (steps + 1) * rows[:, None]
        before, after = self.integral.take(at), self.integral.take(at + 1)
        return bins.averages(before + (after - before) * (position - below))


class Shifts(NamedTuple):
    estimate: Floats
    """NaN where the data bound the shift on one side at most."""
    lower: Floats
    upper: Floats
    scores: RankScores


def estimate_shifts(subjects: Subjects, seeds: Seeds, level: float) -> Shifts:
    warp = Warp.of(subjects.levelled().values, edged=False)
    step = warp.unit[:, 0] / np.sqrt(subjects.variance_weights.sum())
    ranks = _Search(subjects, lambda bins, _: wilcoxon_scores(bins), np.zeros(len(seeds)), step)
    low, high = ranks.interval(1, _ROUGH_HALVINGS)
    start = np.nan_to_num(_midway(low, high))
    step = np.where(np.isfinite(high - low), (high - low) / 2, step)
    scores = RankScores.learned(subjects.without_shift(start), seeds)
    learned = _Search(subjects, scores, start, step)
    estimate, (lower, upper) = (
        _midway(*learned.interval(_CENTRAL, _CENTRAL_HALVINGS)),
        learned.interval(ndtri((1 + level) / 2)),
    )
    return Shifts(np.clip(estimate, lower, upper), lower, upper, scores)


def misfit(subjects: Subjects, shifts: Floats, scorings: list[Scoring]) -> Floats:
    """How much the arms still differ with the shift taken out: a sum of squared deviates; inf without a shift."""
    aligned = subjects.without_shift(np.nan_to_num(shifts))
    bins, rows = aligned.bins(), np.arange(shifts.size)
    scores = [wilcoxon_scores(bins), spread_scores(bins), *(scoring(bins, rows) for scoring in scorings)]
    return np.where(np.isnan(shifts), np.inf, sum(aligned.deviate_parts(own).sum(axis=1) ** 2 for own in scores))


def _midway(low: Floats, high: Floats) -> Floats:
    bounded = np.isfinite(low) & np.isfinite(high)
    return np.where(bounded, np.where(bounded, low, 0) / 2 + np.where(bounded, high, 0) / 2, np.nan)


class _Search:
    """For the shifts at which a rank test's deviate, which falls as the shift grows, crosses a level."""

    def __init__(self, subjects: Subjects, scoring: Scoring, start: Floats, step: Floats) -> None:
        self._subjects, self._scoring, self._start, self._step = subjects, scoring, start, step
        self._at_start = self._deviates(start, np.arange(start.size))
        ends = np.concatenate([subjects.values.lower, subjects.values.upper], axis=1)
        finite = np.isfinite(ends)
        self._range = ends.max(axis=1, where=finite, initial=-np.inf) - ends.min(axis=1, where=finite, initial=np.inf)

    def interval(self, deviate: float, halvings: int = _HALVINGS) -> tuple[Floats, Floats]:
        """Each end lies just outside its crossing, so that one at a jump of tied data is not cut off."""
        return self._bracket(deviate, halvings)[0], self._bracket(-deviate, halvings)[1]

    def _deviates(self, shifts: Floats, rows: Ints) -> Floats:
        moved = self._subjects[rows].without_shift(shifts)
        return np.asarray(moved.deviate_parts(self._scoring(moved.bins(), rows)).sum(axis=1))

    def _bracket(self, level: float, halvings: int) -> tuple[Floats, Floats]:
        """Step outwards until the level is crossed, then halve. Past the data's range nothing changes any more."""
        side = np.where(self._at_start > level, 1.0, -1.0)
        near, far, step = self._start.copy(), side * np.inf, self._step.copy()
        rows = np.flatnonzero(self._range > 0)
        while rows.size:
            trial = near[rows] + side[rows] * step[rows]
            crossed = (self._deviates(trial, rows) > level) == (side[rows] < 0)
            far[rows[crossed]], near[rows[~crossed]] = trial[crossed], trial[~crossed]
            rows = rows[~crossed & (side[rows] * trial <= self._range[rows])]
            step[rows] = np.maximum(step[rows], np.abs(near - self._start)[rows])
        rows = np.flatnonzero(np.isfinite(far))
        for _ in range(halvings if rows.size else 0):
            trial = near[rows] / 2 + far[rows] / 2
            crossed = (self._deviates(trial, rows) > level) == (side[rows] < 0)
            far[rows[crossed]], near[rows[~crossed]] = trial[crossed], trial[~crossed]
        near = np.where(self._range > 0, near, -far)
        ends = np.sort([near, far], axis=0)
        ends[np.abs(ends) < 1e-12 * self._step] = 0  # Steps out and back can miss it by rounding.
        return ends[0], ends[1]
