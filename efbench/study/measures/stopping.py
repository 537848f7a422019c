"""Stored replicates, with each trial taken at the look where it stops.

Every look of every trial is stored, so that the stopping rule can be applied afterwards, and at any level.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from efbench.arrays import Bools, Floats, Ints
from efbench.errors import InputError
from efbench.methods.contract import Status
from efbench.study.measures.boundaries import Boundaries, Correlations, boundaries, canonical, z_of
from efbench.study.measures.correlation import measured_correlations
from efbench.study.measures.critical import ranks
from efbench.study.plan import Plan, TrialPlan
from efbench.study.spec.keys import stream
from efbench.study.spec.stored import StoredDesigns
from efbench.study.store.parquet import PROGRESS
from efbench.study.store.reader import Reader, usable
from efbench.study.store.replicates import Span, SpanValues, Store

_MOST_MEASURED = 65_536
"""The null trials that a correlation is measured on."""


class StoppingReader:
    """A trial gains the columns `look`, from 1, and `futile`. Its `pvalue` is then that of the trial as a whole."""

    def __init__(self, store: Store, plan: Plan, wanted: list[Span], alpha: float) -> None:
        self.plan, self.alpha = plan, alpha
        self._reader, self._designs = Reader(store, plan, wanted), StoredDesigns(plan)
        self._cells = {cell.key: cell for cell in plan.cells}
        self._canonical = {method.key for method in plan.methods if method.canonical}
        self._correlations: dict[tuple[str, str], Correlations] = {}

    @cached_property
    def pool_sizes(self) -> dict[tuple[str, str], int]:
        """By cell and method. Of a trial, it is the pool of the last look that has one."""
        return {(cell, method): pool.statistics.size for (cell, method, _), pool in sorted(self._reader.pools.items())}

    def boundaries(self, cell: str, method: str) -> Boundaries:
        """A cell has the boundaries of its matched null."""
        trial, null = self._cells[cell].trial, self._cells[cell].null
        assert trial
        if method in self._canonical or len(trial.shares) == 1:
            return boundaries(trial, canonical(trial), self.alpha, self.plan.sides)
        if null and (null, method) not in self._correlations:
            self._correlations[null, method] = self._measure(null, method, len(trial.shares))
        unrelated = tuple(map(tuple, np.eye(len(trial.shares)).tolist()))
        return boundaries(trial, self._correlations[null, method] if null else unrelated, self.alpha, self.plan.sides)

    def _measure(self, null: str, method: str, looks: int) -> Correlations:
        span = Span(null, (method,), 0, min(self._cells[null].reps, _MOST_MEASURED))
        parts = []
        for stored in self._reader.read([span], ["pvalue", "statistic"]):
            keys = [ranks(look["pvalue"], look["statistic"], self.plan.alternative) for look in stored.looks(looks)]
            parts.append(np.array(keys)[:, usable(stored)])
        return measured_correlations(np.concatenate(parts, axis=1), self.plan.sides == 2)

    def read(self, spans: Sequence[Span], names: Sequence[str], centred: bool = False) -> Iterator[SpanValues]:
        needed = ("pvalue", *PROGRESS) if self.plan.has_trials else ()
        for stored in self._reader.read(spans, [*names, *needed], centred):
            trial = self._cells[stored.span.cell].trial
            yield stored if trial is None else self._stopped(stored, trial)

    def _stopped(self, stored: SpanValues, trial: TrialPlan) -> SpanValues:
        looks, shape = stored.looks(len(trial.shares)), stored["status"].shape
        if len(looks) == 1:
            self._supply_progress(stored)
            return SpanValues(stored.span, stored.columns | {"look": np.ones(shape), "futile": np.zeros(shape)}, looks)
        stop, futile, pvalue = np.empty(shape, np.int64), np.empty(shape), np.empty(shape)
        tested = held(looks) & np.array([look["status"] == Status.OK for look in looks])
        z = z_of(np.array([look["pvalue"] for look in looks]), self.plan.sides)
        for row, method in enumerate(stored.span.methods):
            rule = self.boundaries(stored.span.cell, method)
            stop[row], futile[row], pvalue[row] = apply_rule(rule, z[:, row], tested[:, row])
        names = {name for look in looks for name in look.columns}
        columns = {name: np.choose(stop, [look[name] for look in looks]) for name in names}
        columns |= {"look": stop + 1.0, "futile": futile, "pvalue": np.where(usable(stored), pvalue, np.nan)}
        return SpanValues(stored.span, columns, looks)

    def _supply_progress(self, stored: SpanValues) -> None:
        """Format 1 kept no dates, so its trials are drawn again for them. Those stay blank if that cannot be done."""
        cell, _, start, _ = stored.span
        if not (usable(stored) & np.isnan(stored["duration"])).any():
            return
        try:
            design = self._designs[self._cells[cell]]
        except InputError:
            return
        for block in stored.span.cut(design.block):
            (look,), _ = design.looks(stream(cell), block.start, block.stop)
            for name, values in look.progress.items():
                stored[name][:, block.start - start : block.stop - start] = values


def held(looks: Sequence[SpanValues]) -> Bools:
    """For each look, where it takes place: an interim look that would not come before the final one does not."""
    final = looks[-1]["duration"]
    return np.array([*(look["duration"] < final for look in looks[:-1]), np.ones(final.shape, dtype=bool)])


def apply_rule(rule: Boundaries, z: Floats, tested: Bools) -> tuple[Ints, Bools, Floats]:
    """From a row of z for each look: the look at which each trial stops, whether for futility, and its p-value.

    That is the smallest alpha at which it would have rejected at some look, having obeyed the futility bounds.
    """
    z = np.where(tested, z, -np.inf)
    crossed, futile = z >= rule.z[:, None], tested & (z < rule.futility[:, None])
    stops = crossed | futile
    stops[-1] = True
    stop, trials = stops.argmax(axis=0), np.arange(z.shape[1])
    given_up = np.cumsum(futile, axis=0) > futile
    pvalues = np.where(given_up, 1, [rule.pvalues(look, row) for look, row in enumerate(z)])
    return stop, (futile & ~crossed)[stop, trials], pvalues.min(axis=0)
