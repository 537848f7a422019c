"""The shift between the arms, with its interval: the shifts that a rank test on learned scores does not reject.

A large effect would smear the pooled shape, so Wilcoxon's test first brings the arms together. Scores favour the shift
at which they were learned. So each end of the interval has its own, learned a standard error to its side. They are
taken as a function of the rank, which makes their variance known at every shift.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from efbench.arrays import Floats, Ints, Seeds
from efbench.methods.adaptive.scores import BODY, EDGES, spread_scores, wilcoxon_scores
from efbench.methods.adaptive.search import Scoring, Search
from efbench.methods.adaptive.shapes import Warp
from efbench.methods.adaptive.subjects import Bins, Subjects

_CENTRAL = 0.5
"""The estimate lies midway between the shifts with this deviate and its negative. Coarse data have no single root."""
_ROUGH, _PRECISION = 1 / 8, 1 / 128
_LENSES = BODY._replace(strength=5.5, draws=16), EDGES._replace(strength=5, bound=4, draws=16)
"""Smoother than the test's, since these scores have seen the labels."""


@dataclass(frozen=True)
class RankScores:
    """A score for each rank, as its integral at evenly spaced shares from 0 to 1."""

    integral: Floats

    @classmethod
    def learned(cls, aligned: Subjects, seeds: Seeds) -> Self:
        pooled = aligned.unstratified()
        bins = pooled.bins()
        scores = sum(lens.scores(lens.fit(pooled, seeds), pooled, bins) for lens in _LENSES)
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
    levelled = subjects.levelled()
    of_x, of_y = (Warp.of(levelled.values[:, arm], edged=False).centre[:, 0] for arm in (~subjects.in_y, subjects.in_y))
    unit = Warp.of(subjects.without_shift(of_y - of_x).levelled().values, edged=False).unit[:, 0]
    step = unit / np.sqrt(subjects.variance_weights.sum())
    low, high = Search(subjects, of_y - of_x, step).interval(_ranks, _ranks, 1, _ROUGH)
    bounded = np.isfinite(high - low)
    low, high, step = np.where(bounded, [low, high, (high - low) / 2], [of_y - of_x - step, of_y - of_x + step, step])
    below, above = (RankScores.learned(subjects.without_shift(end), seeds) for end in (low, high))
    start, scores = low / 2 + high / 2, RankScores((below.integral + above.integral) / 2)
    search = Search(subjects, start, step)
    estimate = _midway(*search.interval(scores, scores, _CENTRAL, _ROUGH))
    lower, upper = search.interval(below, above, ndtri((1 + level) / 2), _PRECISION)
    # Two scores can cross each other's ends where the data hardly bound the shift.
    lower, upper = np.minimum(lower, upper), np.maximum(lower, upper)
    return Shifts(np.clip(estimate, lower, upper), lower, upper, scores)


def misfit(subjects: Subjects, shifts: Floats, scorings: list[Scoring]) -> Floats:
    """How much the arms still differ with the shift taken out: a sum of squared deviates; inf without a shift."""
    aligned = subjects.without_shift(np.nan_to_num(shifts))
    bins, rows = aligned.bins(), np.arange(shifts.size)
    scores = [wilcoxon_scores(bins), spread_scores(bins), *(scoring(bins, rows) for scoring in scorings)]
    return np.where(np.isnan(shifts), np.inf, sum(aligned.deviate_parts(own).sum(axis=1) ** 2 for own in scores))


def _ranks(bins: Bins, rows: Ints) -> Floats:
    return wilcoxon_scores(bins)


def _midway(low: Floats, high: Floats) -> Floats:
    bounded = np.isfinite(low) & np.isfinite(high)
    return np.where(bounded, np.where(bounded, low, 0) / 2 + np.where(bounded, high, 0) / 2, np.nan)
