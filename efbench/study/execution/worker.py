"""Generate and test a task of replicates, in whichever process is given it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from efbench.data.arms import TwoArms
from efbench.data.sample import Censoring
from efbench.errors import InputError
from efbench.generate.design import Errors
from efbench.kernels.variates import count_censored
from efbench.methods.contract import Request, Results, Rule, Sharing
from efbench.methods.dispatch import run_method_safely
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
    version: str = __version__


@dataclass
class Outcome:
    computed: list[SegmentValues] = field(default_factory=list)
    measured: Costs = field(default_factory=dict)
    left: list[Span] = field(default_factory=list)
    """What there was no time for."""


def run_task(task: Task) -> Outcome:
    if task.version != __version__:
        raise InputError(f"a worker has efbench {__version__}, and this run has {task.version}")
    deadline, outcome = perf_counter() + DEADLINE_SECONDS, Outcome()
    for position, span in enumerate(task.spans):
        for block in span.cut(task.workload.designs[span.cell].block):
            for done in _run_block(task, block, outcome):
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


def _run_block(task: Task, block: Span, outcome: Outcome) -> Iterator[Segment]:
    """Add the block's results to `outcome`, pausing after each call of a method."""
    began, design = perf_counter(), task.workload.designs[block.cell]
    arms, errors = design.draw(stream(block.cell), block.start, block.stop)
    shares = _censored_shares(arms, [replicate - block.start for replicate in errors]) if design.kinds else {}
    outcome.measured[block.cell, DRAWING] = (perf_counter() - began) / design.drawn_for(block.stop - block.start)
    for method in block.methods:
        start = block.start
        while start < block.stop:
            cost = outcome.measured.get((block.cell, method)) or task.expected.get((block.cell, method), np.inf)
            stop = min(block.stop, start + max(1, int(CALL_SECONDS / cost)))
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
    request = Request(workload.alternative, seeds, workload.alpha, sharing, workload.hypothesis.margin)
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
    if aim := aim_of(method, workload.hypothesis):
        columns["truth"] = design.truth(aim, results.resolutions)
    pooled = bool((results.rule == Rule.POOLED).any())
    return SegmentValues(Segment(span.cell, key, span.start, span.stop, pooled, *timing), columns)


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
