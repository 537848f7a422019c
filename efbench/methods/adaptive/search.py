"""The shifts at which a rank test's deviate, which falls as the shift grows, crosses a level."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.methods.adaptive.subjects import Bins, Subjects

Scoring = Callable[[Bins, Ints], Floats]
"""The subjects' scores, from the bins of some rows of the batch."""
_SHORTEST, _LONGEST = 1 / 64, 4
"""For its precision an interval counts as so many first steps long, at the least and at the most."""
_MOST_TURNS = 120


class _Bracket(NamedTuple):
    """About one end of an interval. Each array has a row for a shift below the crossing, and a row for one above."""

    scoring: Scoring
    level: float
    shifts: Floats
    deviates: Floats


class Search:
    """From a `start` for each data set, by a `step` of about a standard error."""

    def __init__(self, subjects: Subjects, start: Floats, step: Floats) -> None:
        self._subjects, self._start, self._step = subjects, start, step
        self._bins_at_start = subjects.without_shift(start).bins()
        ends = np.concatenate([subjects.values.lower, subjects.values.upper], axis=1)
        finite = np.isfinite(ends)
        self._range = ends.max(axis=1, where=finite, initial=-np.inf) - ends.min(axis=1, where=finite, initial=np.inf)

    def interval(
        self, for_lower: Scoring, for_upper: Scoring, deviate: float, precision: float
    ) -> tuple[Floats, Floats]:
        """Each end lies outside its crossing, so that one at a jump of tied data is not cut off.

        It does so by at most `precision` times the interval's length, in shifts or else in deviates.
        """
        low, high = self._bracket(for_lower, deviate), self._bracket(for_upper, -deviate)
        for turn in range(_MOST_TURNS):
            with np.errstate(invalid="ignore"):
                length = np.fmin(high.shifts[0] - low.shifts[1], _LONGEST * self._step)
            widths = precision * np.maximum(length, _SHORTEST * self._step)
            if not sum(self._narrow(end, widths, 2 * precision, halve=turn > 1) for end in (low, high)):
                break
        ends = np.array([low.shifts[0], high.shifts[1]])
        ends[np.abs(ends) < 1e-12 * self._step] = 0  # Steps out and back can miss it by rounding.
        return ends[0], ends[1]

    def _try(self, bracket: _Bracket, shifts: Floats, rows: Ints) -> None:
        moved = self._subjects[rows].without_shift(shifts)
        deviates = moved.deviate_parts(bracket.scoring(moved.bins(), rows)).sum(axis=1)
        side = np.where(deviates > bracket.level, 0, 1)
        bracket.shifts[side, rows], bracket.deviates[side, rows] = shifts, deviates

    def _bracket(self, scoring: Scoring, level: float) -> _Bracket:
        """By ever longer steps. Past the data's range nothing changes any more, so there an end stays infinite."""
        at_start = self._subjects.deviate_parts(scoring(self._bins_at_start, np.arange(self._start.size))).sum(axis=1)
        upwards, sign = at_start > level, np.where(at_start > level, 1.0, -1.0)
        shifts = np.where([upwards, ~upwards] & (self._range > 0), self._start, [[-np.inf], [np.inf]])
        bracket, rows = _Bracket(scoring, level, shifts, np.tile(at_start, (2, 1))), np.flatnonzero(self._range > 0)
        reach = self._step * np.minimum(1.25 * np.abs(at_start - level) + 0.1, _LONGEST)
        while rows.size:
            trial = self._start[rows] + sign[rows] * reach[rows]
            self._try(bracket, trial, rows)
            rows = rows[np.isinf(shifts[:, rows]).any(axis=0) & (sign[rows] * trial <= self._range[rows])]
            reach[rows] *= 2
        return bracket

    def _narrow(self, bracket: _Bracket, widths: Floats, slack: float, halve: bool) -> int:
        """Try one more shift where the end is not yet found, and return the number of those rows.

        On large data the deviate is nearly linear, so a line through the bracket aims just outside the crossing.
        """
        _, level, (below, above), deviates = bracket
        past = np.abs(deviates[0 if level > 0 else 1]) > abs(level) * (1 + slack)
        if (rows := np.flatnonzero(np.isfinite(above - below) & (above - below > widths) & past)).size:
            before, after = deviates[:, rows]
            share = 0.5 if halve else np.clip((before - level * (1 + slack / 2)) / (before - after), 0.02, 0.98)
            self._try(bracket, below[rows] + share * (above - below)[rows], rows)
        return rows.size
