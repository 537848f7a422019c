"""Which failures are stored, and which stop the run. Only what a method does with its data is stored."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from efbench.errors import InputError
from efbench.faults import MachineError, was_machine_fault
from efbench.methods.contract import Results, Status
from efbench.study.execution.activity import Step
from efbench.study.execution.origin import origin
from efbench.study.execution.worker import Blame, Loss, Outcome, Task, columns_of, describe
from efbench.study.spec.load import Workload
from efbench.study.store.parquet import Segment, SegmentValues
from efbench.study.store.replicates import Span, Store
from efbench.words import last_line

_DIED = "the worker process died each time"
_OVERDUE = "it took longer than the study's time_limit, in seconds: "
_REFUSED = re.compile(rf"(?:efbench\.errors\.InputError: |efbench\.plugins\.guard\.PluginExit: |(?={_DIED}))(.*)")
_NUMBER = re.compile(r"-?\d[\d.e+-]*")
_FEWEST_SURE, _SURE = 8, 32
"""A failure is taken as sure once it has met so many replicates of a cell and spared none, or all of a smaller cell."""


class Recovery:
    """Decides what follows when a worker is lost."""

    def __init__(self) -> None:
        self._strikes: Counter[tuple[str, tuple[str, ...], int, bool]] = Counter()

    def after(self, task: Task, loss: Loss) -> Outcome:
        """The failure to store, if there is one by now, and the spans to run again."""
        step, workload = loss.step, task.workload
        suspect = step.span if step else task.spans[0]
        self._strikes[strike := (suspect.cell, suspect.methods, suspect.start, step is None)] += 1
        if step is None:
            if self._strikes[strike] > 2:
                raise MachineError(f"workers die before they can begin any work ({loss.cause})")
            return Outcome(left=task.spans)
        rest = [part for span in task.spans for part in span.without(suspect)]
        if loss.blame is not Blame.TIME:
            if self._strikes[strike] == 1:  # It may be an accident.
                return Outcome(left=[suspect, *rest])
            if loss.blame is Blame.MACHINE or not workload.runs_plugin(
                suspect.cell, None if step.drawing else suspect.methods[0]
            ):
                hint = "; it may have run out of memory, so try fewer --jobs" if loss.cause == "SIGKILL" else ""
                raise MachineError(f"a worker died twice ({loss.cause}) on {describe(step, workload)}{hint}")
        if suspect.stop - suspect.start > 1:
            return Outcome(left=[*suspect.cut(1), *rest])
        reason = f"{_OVERDUE}{workload.time_limit!r}" if loss.blame is Blame.TIME else f"{_DIED} ({loss.cause})"
        return Outcome(list(_failed(step, workload, reason)), left=rest)


def _failed(step: Step, workload: Workload, reason: str) -> Iterator[SegmentValues]:
    cell, methods, start, stop = step.span
    for method in methods:
        made_by = origin(workload.designs[cell], workload.methods[method])
        segment = Segment(cell, method, start, stop, False, 0, 0.0, failures=True, origin=made_by)
        yield SegmentValues(segment, columns_of(Results.failure(reason)))


class Doubts:
    """Holds back a cell's first results for as long as a method refuses each, or dies on each, for the same reason."""

    def __init__(self, workload: Workload, store: Store, wanted: Iterable[Span]) -> None:
        self._workload, self._store = workload, store
        self._reps = {span.cell: span.stop - span.start for span in wanted}
        self._held: dict[tuple[str, str], list[SegmentValues]] = defaultdict(list)
        self._cleared: set[tuple[str, str]] = set()

    def pass_on(self, values: SegmentValues) -> list[SegmentValues]:
        """What can now be stored. Raises once the failure is sure."""
        cell, method = pair = values.segment.cell, values.segment.method
        if pair in self._cleared:
            return [values]
        (held := self._held[pair]).append(values)
        reasons = [_refusal(error) for part in held for error in part.columns.get("error", [None])]
        # A reason may quote the data, as the log transform's does.
        if not all(reasons) or len({_NUMBER.sub("", reason) for reason in reasons}) > 1 or self._store.segments(*pair):
            self._cleared.add(pair)
            return self._held.pop(pair)
        if (count := sum(part.segment.size for part in held)) >= min(_SURE, max(_FEWEST_SURE, self._reps[cell])):
            name, place = self._workload.methods[method].name, self._workload.cell_name(cell)
            raise InputError(f"{name} cannot work in {place}, where {count} of {count} replicates failed: {reasons[0]}")
        return []

    def release(self) -> list[SegmentValues]:
        """At the end: too few to judge by."""
        return [values for held in self._held.values() for values in held]


def _refusal(error: str | None) -> str:
    found = _REFUSED.match(last_line(error or ""))
    return found[1] if found else ""


def to_retry(store: Store, wanted: Iterable[Span], everything: bool, time_limit: float | None) -> Iterator[Span]:
    """Stored failures: all of them, or else those of an earlier release's machine and of a shorter time limit."""

    @cache
    def worth_it(error: str) -> bool:
        if error.startswith(_OVERDUE):
            return time_limit is None or time_limit > float(error.removeprefix(_OVERDUE))
        return was_machine_fault(error)

    spans = (
        span._replace(methods=(method,))
        for span in wanted
        for method in span.methods
        if any(segment.failures for segment in store.segments(span.cell, method))
    )
    for stored in store.read(spans, ["error"]):
        again = stored["status"][0] == Status.FAILED
        if not everything:
            again[again] = [worth_it(str(error)) for error in stored["error"][0][again]]
        edges = stored.span.start + np.flatnonzero(np.diff(again, prepend=False, append=False))
        yield from (stored.span._replace(start=start, stop=stop) for start, stop in edges.reshape(-1, 2).tolist())
