"""Generate and test a chunk of replicates, in whichever process is given it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

import efbench
from efbench.data.sample import Censoring
from efbench.errors import InputError
from efbench.generate.design import Batch, Design
from efbench.kernels.variates import count_censored
from efbench.methods.contract import PRECEDENCE, Request, Results, Rule, Status
from efbench.methods.testing import run_method_safely
from efbench.study.keys import method_seeds, stream
from efbench.study.load import Workload
from efbench.study.shard import FLOATS, Columns, Rows, Segment
from efbench.study.store import Piece

CALL_SECONDS = 0.05
"""A method is given as many replicates at once as it does in this time."""
DEADLINE_SECONDS = 1.0
"""A chunk that runs longer hands back the rest, so that a kill loses little however wrong its cost was guessed."""
DRAWING = "drawing"
"""Stands in for a method's key, in the cost of generating data."""

Costs = dict[tuple[str, str], float]
"""Seconds per replicate, by cell and method."""

_warm: set[tuple[str, Censoring, bool]] = set()


@dataclass(frozen=True)
class Chunk:
    workload: Workload
    pieces: list[Piece]
    expected: Costs
    version: str = efbench.__version__


@dataclass
class Outcome:
    rows: list[Rows] = field(default_factory=list)
    measured: Costs = field(default_factory=dict)
    left: list[Piece] = field(default_factory=list)
    """What there was no time for."""


def run_chunk(chunk: Chunk) -> Outcome:
    if chunk.version != efbench.__version__:
        raise InputError(f"a worker has efbench {efbench.__version__}, and this run has {chunk.version}")
    deadline, outcome = perf_counter() + DEADLINE_SECONDS, Outcome()
    for position, piece in enumerate(chunk.pieces):
        for block in piece.cut(chunk.workload.designs[piece.cell].block):
            for done in _run_block(chunk, block, outcome):
                if perf_counter() > deadline:
                    outcome.left = [*_rest(piece, block, done), *chunk.pieces[position + 1 :]]
                    return outcome
    return outcome


def _rest(piece: Piece, block: Piece, done: Segment) -> list[Piece]:
    later_methods = block.methods[block.methods.index(done.method) + 1 :]
    parts = (
        block._replace(methods=(done.method,), start=done.stop),
        block._replace(methods=later_methods),
        piece._replace(start=block.stop),
    )
    return [part for part in parts if part.size]


def _run_block(chunk: Chunk, block: Piece, outcome: Outcome) -> Iterator[Segment]:
    """Add the block's results to `outcome`, pausing after each call of a method."""
    began, design = perf_counter(), chunk.workload.designs[block.cell]
    batch = design.draw(stream(block.cell), block.start, block.stop)
    shares = _censored_shares(batch, design)
    outcome.measured[block.cell, DRAWING] = (perf_counter() - began) / design.drawn_for(block.stop - block.start)
    for method in block.methods:
        start = block.start
        while start < block.stop:
            cost = outcome.measured.get((block.cell, method)) or chunk.expected.get((block.cell, method), np.inf)
            stop = min(block.stop, start + max(1, int(CALL_SECONDS / cost)))
            rows = slice(start - block.start, stop - block.start)
            done = run_rows(chunk.workload, Piece(block.cell, (method,), start, stop), batch[rows])
            done.columns.update({name: share[rows] for name, share in shares.items()})
            outcome.rows.append(done)
            if done.segment.timed:
                outcome.measured[block.cell, method] = max(done.segment.seconds / done.segment.timed, 1e-9)
            yield done.segment
            start = stop


def run_rows(workload: Workload, piece: Piece, batch: Batch) -> Rows:
    """Apply the piece's one method to its data."""
    (key,) = piece.methods
    design, method = workload.designs[piece.cell], workload.methods[key]
    seeds = method_seeds(piece.cell, key, piece.start, piece.stop)
    request = Request(workload.alternative, seeds, workload.alpha, poolable=design.continuous)
    began = perf_counter()
    if batch.errors:
        results = Results.of(len(seeds), status=Status.FAILED)
        results.errors.update(batch.errors)
        for row in sorted(set(range(len(seeds))) - set(batch.errors)):
            results.put(row, run_method_safely(method, batch.x[[row]], batch.y[[row]], request[[row]]))
    else:
        results = run_method_safely(method, batch.x, batch.y, request)
    seconds = perf_counter() - began
    kind = key, design.kinds, design.continuous
    timing = (len(seeds), seconds) if kind in _warm else (0, 0.0)
    _warm.add(kind)
    columns = columns_of(results)
    if method.estimand == PRECEDENCE:
        columns["truth"] = design.truth(results)
    pooled = bool((results.rule == Rule.POOLED).any())
    return Rows(Segment(piece.cell, key, piece.start, piece.stop, pooled, *timing), columns)


def columns_of(results: Results) -> Columns:
    values = vars(results)
    columns = {name: values[name] for name in FLOATS if name in values and not np.isnan(values[name]).all()}
    if results.errors:
        columns["error"] = np.array([results.errors.get(row) for row in range(results.status.size)], dtype=object)
    return columns | {"status": results.status, "rule": results.rule}


def _censored_shares(batch: Batch, design: Design) -> Columns:
    """Of each arm, the share not observed exactly; and of both together, the share that is right-censored."""
    if not design.kinds:
        return {}
    x, y = counts = np.empty((2, 2, len(batch.x.lower)))
    count_censored(batch.x.lower, batch.x.upper, x)
    count_censored(batch.y.lower, batch.y.upper, y)
    counts[:, :, list(batch.errors)] = np.nan
    right = (x[1] + y[1]) / (design.n_x + design.n_y)
    return {"censored_x": x[0] / design.n_x, "censored_y": y[0] / design.n_y, "right_censored": right}
