"""Generate and test a task of replicates, in whichever process is given it."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, partial
from time import perf_counter
from typing import NamedTuple

import numpy as np
from numba.core.event import install_timer

from efbench.data.sample import Censoring
from efbench.errors import InputError
from efbench.faults import MachineError, cause, is_machine_fault
from efbench.generate.cohort import Look
from efbench.generate.design import Errors
from efbench.kernels.variates import count_censored
from efbench.methods.contract import Method, Request, Results, Rule, Sharing
from efbench.methods.dispatch import run_method_safely
from efbench.plugins import fault_in_plugin
from efbench.study.execution.activity import Activity, Step
from efbench.study.execution.looks import run_at_looks
from efbench.study.execution.origin import origin
from efbench.study.spec.hypothesis import aim_of, effect_in
from efbench.study.spec.keys import method_seeds, stream
from efbench.study.spec.load import Workload
from efbench.study.spec.trials import trial_plan
from efbench.study.store.parquet import FLOATS, Columns, Segment, SegmentValues
from efbench.study.store.replicates import Span
from efbench.version import __version__

CALL_SECONDS = 0.05
"""A method is given as many replicates at once as it does in this time."""
DEADLINE_SECONDS = 1.0
"""A task that runs longer hands back the rest, so that a kill loses little however wrong its cost was guessed."""
DRAWING = "drawing"
"""Stands in for a method's key, in the cost of generating data."""

Costs = dict[tuple[str, str], float]
"""Seconds per replicate, by cell and method."""

_warm: set[tuple[str, Censoring, bool]] = set()


@dataclass(frozen=True)
class Task:
    workload: Workload
    spans: list[Span]
    expected: Costs
    crew: str = ""
    """Only workers of the same crew are reused. Each run with plug-ins has its own, so no module is left over."""
    version: str = __version__


@dataclass(frozen=True)
class Order:
    """A task as bytes, with what its supervisor must know: only the worker process is to run a plug-in's code."""

    task: bytes
    spans: list[Span]
    crew: str
    time_limit: float | None

    @classmethod
    def of(cls, task: Task) -> "Order":
        return cls(pickle.dumps(task), task.spans, task.crew, task.workload.time_limit)


class Blame(Enum):
    MACHINE = auto()
    CODE = auto()
    TIME = auto()


class Loss(NamedTuple):
    """The end of a worker, and so of its whole task."""

    step: Step | None
    blame: Blame
    cause: str


@dataclass
class Outcome:
    computed: list[SegmentValues] = field(default_factory=list)
    measured: Costs = field(default_factory=dict)
    left: list[Span] = field(default_factory=list)
    """What there was no time for."""
    loss: Loss | None = None


def run_task(task: Task, activity: Activity) -> Outcome:
    if task.version != __version__:
        raise InputError(f"a worker has efbench {__version__}, and this run has {task.version}")
    _keep_freed_memory()
    try:
        return _run_spans(task, activity)
    except Exception as error:
        if not is_machine_fault(error) or (step := activity.step(task.spans)) is None:
            raise
        place = describe(step, task.workload)
        raise MachineError(f"{fault_in_plugin(error) or cause(error)}, during {place}") from error
    finally:
        activity.rest()


@cache
def _keep_freed_memory() -> None:
    """glibc hands back free memory beyond twice the largest array freed so far, and each block would fault it in anew.

    That took half the time of a log-rank trial. An array that is never touched raises the limit, and costs nothing.
    """
    np.empty(24 * 2**20, np.uint8)


def describe(step: Step, workload: Workload) -> str:
    cell, methods, start, stop = step.span
    work = "the drawing of" if step.drawing else f"{workload.methods[methods[0]].name} on"
    replicates = f"replicate {start}" if stop == start + 1 else f"replicates {start} to {stop - 1}"
    return f"{work} {replicates} of {workload.cell_name(cell)}"


def _run_spans(task: Task, activity: Activity) -> Outcome:
    deadline, outcome = perf_counter() + DEADLINE_SECONDS, Outcome()
    for position, span in enumerate(task.spans):
        for block in span.cut(task.workload.designs[span.cell].block):
            for done in _run_block(task, block, outcome, partial(activity.begin, position)):
                if perf_counter() > deadline:
                    outcome.left = [*_rest(span, block, done), *task.spans[position + 1 :]]
                    return outcome
    return outcome


def _rest(span: Span, block: Span, done: Segment) -> list[Span]:
    later_methods = block.methods[block.methods.index(done.method) + 1 :]
    parts = (
        block._replace(methods=(done.method,), start=done.stop),
        block._replace(methods=later_methods),
        span._replace(start=block.stop),
    )
    return [part for part in parts if part.size]


def _run_block(
    task: Task, block: Span, outcome: Outcome, begin: Callable[[int | None, int, int], None]
) -> Iterator[Segment]:
    """Add the block's results to `outcome`, pausing after each call of a method."""
    began, design = perf_counter(), task.workload.designs[block.cell]
    begin(None, block.start, block.stop)
    looks, errors = design.looks(stream(block.cell), block.start, block.stop)
    without_data = [replicate - block.start for replicate in errors]
    facts = _interleaved([_facts(look, without_data) for look in looks]) if design.kinds else {}
    outcome.measured[block.cell, DRAWING] = (perf_counter() - began) / design.drawn_for(block.stop - block.start)
    seconds = min(CALL_SECONDS, (task.workload.time_limit or np.inf) / 10)
    for position, method in enumerate(block.methods):
        start = block.start
        while start < block.stop:
            cost = outcome.measured.get((block.cell, method)) or task.expected.get((block.cell, method), np.inf)
            stop = min(block.stop, start + max(1, int(seconds / cost)))
            begin(position, start, stop)
            rows = slice(start - block.start, stop - block.start)
            done = run_span(task.workload, Span(block.cell, (method,), start, stop), [at[rows] for at in looks], errors)
            stored = slice(rows.start * len(looks), rows.stop * len(looks))
            done.columns.update({name: values[stored] for name, values in facts.items()})
            outcome.computed.append(done)
            if done.segment.timed:
                outcome.measured[block.cell, method] = max(done.segment.seconds / done.segment.timed, 1e-9)
            yield done.segment
            start = stop


def run_span(workload: Workload, span: Span, looks: list[Look], errors: Errors) -> SegmentValues:
    """Apply the span's one method to its data."""
    (key,) = span.methods
    design, method = workload.designs[span.cell], workload.methods[key]
    seeds = method_seeds(span.cell, key, span.start, span.stop)
    sharing = Sharing.ONE_EACH if design.continuous else Sharing.NONE
    margin, effect = workload.hypothesis.margin, effect_in(design, method)
    request = Request(workload.alternative, seeds, workload.alpha, sharing, margin, design.kinds, effect)
    looks = looks if method.takes_strata else [look.without_strata() for look in looks]
    # A path that few replicates take is compiled long after the first call, and is no replicate's cost.
    compiling: list[float] = []
    began = perf_counter()
    with install_timer("numba:compiler_lock", compiling.append):
        if trial := trial_plan(design):
            found = run_at_looks(method, looks, trial, request)
        else:
            found = [_run_on_drawn(method, looks[0], request, span, errors)]
    seconds = max(perf_counter() - began - sum(compiling), 0)
    kind = key, design.kinds, design.continuous
    timing = (len(seeds), seconds) if kind in _warm else (0, 0.0)
    _warm.add(kind)
    parts = [columns_of(results) for results in found]
    if aim := effect or aim_of(method, workload.hypothesis, design.kinds):
        for look, (part, results) in enumerate(zip(parts, found, strict=True)):
            part["truth"] = design.truth(aim, results.resolutions, look, method.takes_strata)
    columns, pooled = _interleaved(parts), any((results.rule == Rule.POOLED).any() for results in found)
    if trial:
        columns["look"] = np.tile(np.arange(1, len(looks) + 1, dtype=np.int8), len(seeds))
    segment = Segment(
        span.cell, key, span.start, span.stop, pooled, *timing, "error" in columns, len(looks), origin(design, method)
    )
    return SegmentValues(segment, columns)


def _run_on_drawn(method: Method, look: Look, request: Request, span: Span, errors: Errors) -> Results:
    """A replicate whose generator failed fails for every method."""
    if not errors:
        return run_method_safely(method, look.arms, request)
    results = Results.of(len(request.seeds))
    for row, replicate in enumerate(range(span.start, span.stop)):
        error = errors.get(replicate)
        results.put(
            row, Results.failure(error) if error else run_method_safely(method, look.arms[[row]], request[[row]])
        )
    return results


def _interleaved(looks: list[Columns]) -> Columns:
    """As they are stored: the rows of one replicate's looks, and then those of the next."""
    if len(looks) == 1:
        return looks[0]
    blank = np.full(len(next(iter(looks[0].values()))), np.nan)
    names = dict.fromkeys(name for look in looks for name in look)
    return {name: np.column_stack([look.get(name, blank) for look in looks]).ravel() for name in names}


def columns_of(results: Results) -> Columns:
    values = vars(results)
    columns = {name: values[name] for name in FLOATS if name in values and not np.isnan(values[name]).all()}
    if results.errors:
        columns["error"] = np.array([results.errors.get(row) for row in range(results.status.size)], dtype=object)
    return columns | {"status": results.status, "rule": results.rule}


def _facts(look: Look, without_data: list[int]) -> Columns:
    """Of each arm, the share not observed exactly; of both, the share that is right-censored; a trial's progress."""
    arms = look.arms
    inexact_x, right_x, inexact_y, right_y = counts = np.empty((4, arms.batch_size))
    count_censored(arms.x.lower, arms.x.upper, inexact_x, right_x)
    count_censored(arms.y.lower, arms.y.upper, inexact_y, right_y)
    counts[:, without_data] = np.nan
    absent_x, absent_y = (0, 0) if look.absent is None else look.absent.T
    shares = {
        "censored_x": (inexact_x - absent_x) / np.maximum(arms.x.n - absent_x, 1),
        "censored_y": (inexact_y - absent_y) / np.maximum(arms.y.n - absent_y, 1),
        "right_censored": (right_x + right_y - absent_x - absent_y) / np.maximum(arms.n - absent_x - absent_y, 1),
    }
    return shares | look.progress
