"""Compute what a folder lacks, and store it as it arrives."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import count
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from efbench.errors import InputError
from efbench.generate.plugin import Generated
from efbench.methods.contract import Results, Status
from efbench.methods.registry import BUILT_IN
from efbench.study.engines import Engine, Here, Processes, WorkerDied, connect
from efbench.study.folder import SHARDS, notify
from efbench.study.load import Workload
from efbench.study.progress import Progress
from efbench.study.schedule import Kind, Schedule
from efbench.study.shard import Rows, Segment, ShardWriter
from efbench.study.store import Piece, Store
from efbench.study.worker import Chunk, Outcome, columns_of

MAX_JOBS = 1024
_ROUND_SECONDS = 60.0
"""joblib counts a cluster's workers once per call, so a long run calls it anew."""
_ALONE_SECONDS = 1.0
"""A study that this process finishes in this time starts no workers, unless they were asked for."""
_SPLIT = 32


@dataclass(frozen=True)
class Resources:
    jobs: int | None = None
    scheduler: str | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and 1 <= self.jobs <= MAX_JOBS):
            raise InputError(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {self.jobs!r}")


class Runner:
    def __init__(self, workload: Workload, folder: Path, resources: Resources) -> None:
        self.store = Store([folder], set_aside=True)
        self.schedule = Schedule(workload)
        self._writer = ShardWriter(folder / SHARDS)
        self._resources = resources
        self._compiled: set[Kind] = set()
        self._deaths = 0
        self._progress = Progress(0, shown=False)

    def fill(self, wanted: list[Piece]) -> None:
        """Store all of `wanted`. What was computed is saved even if this raises."""
        pieces = self.store.missing(wanted)
        if not pieces:
            return
        self.schedule.start(pieces)
        self._progress = Progress(sum(piece.size for piece in pieces), self._resources.progress)
        with ExitStack() as stack:
            stack.callback(self._progress.close)
            stack.callback(self._writer.flush)
            address = self._resources.scheduler
            engine = stack.enter_context(connect(address)) if address else self._local_engine(pieces)
            while self.schedule.queue:
                self._round(engine, _ROUND_SECONDS)
        self.store.refresh()

    def _local_engine(self, pieces: list[Piece]) -> Engine:
        """Plug-ins always run in a worker process, where a crash costs one replicate and not the run."""
        trusted = all(self._built_in(piece.cell, method) for piece in pieces for method in piece.methods)
        jobs = self._resources.jobs or available_cores()
        if jobs == 1 and trusted:
            return Here()
        self._compile()
        if self._resources.jobs is None and trusted:
            self._round(Here(), _ALONE_SECONDS)
        return Processes(jobs)

    def _built_in(self, cell: str, method: str) -> bool:
        workload = self.schedule.workload
        return workload.methods[method].name in BUILT_IN and not isinstance(workload.designs[cell], Generated)

    def _compile(self) -> None:
        """Run one replicate of each kind of work here, or every worker would compile the same kernels."""
        firsts = []
        for piece in sorted(self.schedule.queue, key=lambda piece: self.schedule.values(piece.cell)):
            for method in piece.methods:
                kind = self.schedule.kind(piece.cell, method)
                if kind not in self._compiled and self._built_in(piece.cell, method):
                    self._compiled.add(kind)
                    firsts.append(Piece(piece.cell, (method,), piece.start, piece.start + 1))
        for _, outcome in Here().run(enumerate(self.schedule.chunk_of([first]) for first in firsts)):
            self._keep(outcome, workers=1)
        self._writer.flush()
        self.store.refresh()
        self.schedule.start(self.store.missing(self.schedule.queue))

    def _round(self, engine: Engine, seconds: float) -> None:
        running: dict[int, Chunk] = {}
        workers, end = engine.workers, monotonic() + seconds

        def feed() -> Iterator[tuple[int, Chunk]]:
            for number in count():
                # joblib hands out work however many results wait, so stop if storing falls behind.
                if not self.schedule.queue or monotonic() > end or len(running) > 8 * workers:
                    return
                running[number] = chunk = self.schedule.next_chunk()
                yield number, chunk

        try:
            with closing(engine.run(feed())) as outcomes:
                for number, outcome in outcomes:
                    del running[number]
                    self._keep(outcome, workers)
                    self.schedule.queue.extendleft(reversed(outcome.left))
        except WorkerDied:
            notify("a worker died; its replicates are run again")
            self._writer.flush()
            self._recover(engine, list(running.values()))

    def _recover(self, engine: Engine, lost: list[Chunk]) -> None:
        """A first death may be an accident. After that, look for a replicate that causes them."""
        for chunk in lost:
            if self._deaths:
                for part in _split(chunk.pieces):
                    self._isolate(engine, part)
            else:
                self.schedule.queue.extendleft(reversed(chunk.pieces))
        self._deaths += 1

    def _isolate(self, engine: Engine, pieces: list[Piece], deaths: int = 0) -> None:
        """Run `pieces` with nothing else, narrowing down to a test that kills its worker twice on its own."""
        try:
            while pieces:
                ((_, outcome),) = engine.run([(0, self.schedule.chunk_of(pieces))])
                self._keep(outcome, workers=1)
                pieces = outcome.left
        except WorkerDied as death:
            if sum(piece.size for piece in pieces) > 1:
                for part in _split(pieces):
                    self._isolate(engine, part)
            elif not deaths:
                self._check_alive(engine)
                self._isolate(engine, pieces, deaths=1)
            else:
                self._keep(_failure(pieces[0], f"the worker process died each time: {death}"), workers=1)
                self._writer.flush()

    def _check_alive(self, engine: Engine) -> None:
        """Workers that cannot even start must not get replicates recorded as failed."""
        try:
            list(engine.run([(0, self.schedule.chunk_of([]))]))
        except WorkerDied as death:
            raise OSError(f"workers die even without work: {death}") from None

    def _keep(self, outcome: Outcome, workers: int) -> None:
        for rows in outcome.rows:
            self._writer.add(rows)
        self._writer.flush_if_due()
        self.schedule.learn(outcome)
        self._progress.advance(sum(rows.segment.size for rows in outcome.rows), self.schedule.seconds_left() / workers)


@contextmanager
def scratch_runner(workload: Workload, resources: Resources) -> Iterator[Runner]:
    """A runner whose results are thrown away afterwards."""
    with TemporaryDirectory(prefix="efbench-") as folder:
        Path(folder, SHARDS).mkdir()
        yield Runner(workload, Path(folder), resources)


def available_cores() -> int:
    """Within this process's CPU affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def _split(pieces: list[Piece]) -> list[list[Piece]]:
    step = ceil(sum(piece.size for piece in pieces) / _SPLIT)
    singles = (piece._replace(methods=(method,)) for piece in pieces for method in piece.methods)
    return [[part] for single in singles for part in single.cut(step)]


def _failure(piece: Piece, reason: str) -> Outcome:
    results = Results.of(1, status=Status.FAILED)
    results.errors[0] = reason
    segment = Segment(piece.cell, piece.methods[0], piece.start, piece.stop, pooled=False, timed=0, seconds=0.0)
    return Outcome([Rows(segment, columns_of(results))])
