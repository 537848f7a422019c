"""Generate and test a task of replicates, in whichever process is given it."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from time import perf_counter
from typing import NamedTuple

import numpy as np

from efbench.data.arms import TwoArms
from efbench.data.sample import Censoring
from efbench.errors import InputError
from efbench.faults import MachineError, cause, is_machine_fault
from efbench.generate.design import Errors
from efbench.kernels.variates import count_censored
from efbench.methods.contract import Request, Results, Rule, Sharing
from efbench.methods.dispatch import run_method_safely
from efbench.plugins import fault_in_plugin
from efbench.study.execution.activity import Activity, Step
from efbench.study.execution.origin import origin
from efbench.study.spec.hypothesis import aim_of
from efbench.study.spec.keys import method_seeds, stream
from efbench.study.spec.load import Workload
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
    try:
        return _run_spans(task, activity)
    except Exception as error:
        if not is_machine_fault(error) or (step := activity.step(task.spans)) is None:
            raise
        place = describe(step, task.workload)
        raise MachineError(f"{fault_in_plugin(error) or cause(error)}, during {place}") from error
    finally:
        activity.rest()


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
    arms, errors = design.draw(stream(block.cell), block.start, block.stop)
    shares = _censored_shares(arms, [replicate - block.start for replicate in errors]) if design.kinds else {}
    outcome.measured[block.cell, DRAWING] = (perf_counter() - began) / design.drawn_for(block.stop - block.start)
    seconds = min(CALL_SECONDS, (task.workload.time_limit or np.inf) / 10)
    for position, method in enumerate(block.methods):
        start = block.start
        while start < block.stop:
            cost = outcome.measured.get((block.cell, method)) or task.expected.get((block.cell, method), np.inf)
            stop = min(block.stop, start + max(1, int(seconds / cost)))
            begin(position, start, stop)
            rows = slice(start - block.start, stop - block.start)
            done = run_span(task.workload, Span(block.cell, (method,), start, stop), arms[rows], errors)
            done.columns.update({name: share[rows] for name, share in shares.items()})
            outcome.computed.append(done)
            if done.segment.timed:
                outcome.measured[block.cell, method] = max(done.segment.seconds / done.segment.timed, 1e-9)
            yield done.segment
            start = stop


def run_span(workload: Workload, span: Span, arms: TwoArms, errors: Errors) -> SegmentValues:
    """Apply the span's one method to its data."""
    (key,) = span.methods
    design, method = workload.designs[span.cell], workload.methods[key]
    seeds = method_seeds(span.cell, key, span.start, span.stop)
    sharing = Sharing.ONE_EACH if design.continuous else Sharing.NONE
    request = Request(workload.alternative, seeds, workload.alpha, sharing, workload.hypothesis.margin, design.kinds)
    began = perf_counter()
    if errors:
        results = Results.of(len(seeds))
        for row, replicate in enumerate(range(span.start, span.stop)):
            error = errors.get(replicate)
            results.put(
                row, Results.failure(error) if error else run_method_safely(method, arms[[row]], request[[row]])
            )
    else:
        results = run_method_safely(method, arms, request)
    seconds = perf_counter() - began
    kind = key, design.kinds, design.continuous
    timing = (len(seeds), seconds) if kind in _warm else (0, 0.0)
    _warm.add(kind)
    columns = columns_of(results)
    if aim := aim_of(method, workload.hypothesis, design.kinds):
        columns["truth"] = design.truth(aim, results.resolutions)
    pooled = bool((results.rule == Rule.POOLED).any())
    segment = Segment(
        span.cell, key, span.start, span.stop, pooled, *timing, "error" in columns, origin(design, method)
    )
    return SegmentValues(segment, columns)


def columns_of(results: Results) -> Columns:
    values = vars(results)
    columns = {name: values[name] for name in FLOATS if name in values and not np.isnan(values[name]).all()}
    if results.errors:
        columns["error"] = np.array([results.errors.get(row) for row in range(results.status.size)], dtype=object)
    return columns | {"status": results.status, "rule": results.rule}


def _censored_shares(arms: TwoArms, without_data: list[int]) -> Columns:
    """Of each arm, the share not observed exactly; and of both together, the share that is right-censored."""
    inexact_x, right_x, inexact_y, right_y = counts = np.empty((4, arms.batch_size))
    count_censored(arms.x.lower, arms.x.upper, inexact_x, right_x)
    count_censored(arms.y.lower, arms.y.upper, inexact_y, right_y)
    counts[:, without_data] = np.nan
    right = (right_x + right_y) / arms.n
    return {"censored_x": inexact_x / arms.x.n, "censored_y": inexact_y / arms.y.n, "right_censored": right}
