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
from efbench.methods.contract import Results
from efbench.methods.plugin import PluginMethod
from efbench.study.execution.engines import Engine, Here, Processes, WorkerDied, connect
from efbench.study.execution.progress import Progress
from efbench.study.execution.schedule import Schedule, WorkKind
from efbench.study.execution.worker import Outcome, Task, columns_of
from efbench.study.spec.load import Workload
from efbench.study.store.folder import REPLICATES_FOLDER
from efbench.study.store.parquet import ReplicateWriter, Segment, SegmentValues
from efbench.study.store.replicates import Span, Store
from efbench.words import notify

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
        self._writer = ReplicateWriter(folder / REPLICATES_FOLDER)
        self._resources = resources
        self._compiled: set[WorkKind] = set()
        self._deaths = 0
        self._progress = Progress(0, shown=False)

    def fill(self, wanted: list[Span]) -> None:
        """Store all of `wanted`. What was computed is saved even if this raises."""
        spans = self.store.missing(wanted)
        if not spans:
            return
        self.schedule.start(spans)
        self._progress = Progress(sum(span.size for span in spans), self._resources.progress)
        with ExitStack() as stack:
            stack.callback(self._progress.close)
            stack.callback(self._writer.flush)
            address = self._resources.scheduler
            engine = stack.enter_context(connect(address)) if address else self._local_engine(spans)
            while self.schedule.queue:
                self._round(engine, _ROUND_SECONDS)
        self.store.refresh()

    def _local_engine(self, spans: list[Span]) -> Engine:
        """Plug-ins always run in a worker process, where a crash costs one replicate and not the run."""
        trusted = all(self._built_in(span.cell, method) for span in spans for method in span.methods)
        jobs = self._resources.jobs or available_cores()
        if jobs == 1 and trusted:
            return Here()
        self._compile()
        if self._resources.jobs is None and trusted:
            self._round(Here(), _ALONE_SECONDS)
        return Processes(jobs)

    def _built_in(self, cell: str, method: str) -> bool:
        workload = self.schedule.workload
        return not (isinstance(workload.methods[method], PluginMethod) or isinstance(workload.designs[cell], Generated))

    def _compile(self) -> None:
        """Run one replicate of each kind of work here, or every worker would compile the same kernels."""
        firsts = []
        for span in sorted(self.schedule.queue, key=lambda span: self.schedule.values(span.cell)):
            for method in span.methods:
                kind = self.schedule.kind(span.cell, method)
                if kind not in self._compiled and self._built_in(span.cell, method):
                    self._compiled.add(kind)
                    firsts.append(Span(span.cell, (method,), span.start, span.start + 1))
        for _, outcome in Here().run(enumerate(self.schedule.task_of([first]) for first in firsts)):
            self._keep(outcome, workers=1)
        self._writer.flush()
        self.store.refresh()
        self.schedule.start(self.store.missing(self.schedule.queue))

    def _round(self, engine: Engine, seconds: float) -> None:
        running: dict[int, Task] = {}
        workers, end = engine.workers, monotonic() + seconds

        def feed() -> Iterator[tuple[int, Task]]:
            for number in count():
                # joblib hands out work however many results wait, so stop if storing falls behind.
                if not self.schedule.queue or monotonic() > end or len(running) > 8 * workers:
                    return
                running[number] = task = self.schedule.next_task()
                yield number, task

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

    def _recover(self, engine: Engine, lost: list[Task]) -> None:
        """A first death may be an accident. After that, look for a replicate that causes them."""
        for task in lost:
            if self._deaths:
                for part in _split(task.spans):
                    self._isolate(engine, part)
            else:
                self.schedule.queue.extendleft(reversed(task.spans))
        self._deaths += 1

    def _isolate(self, engine: Engine, spans: list[Span], deaths: int = 0) -> None:
        """Run `spans` with nothing else, narrowing down to a test that kills its worker twice on its own."""
        try:
            while spans:
                ((_, outcome),) = engine.run([(0, self.schedule.task_of(spans))])
                self._keep(outcome, workers=1)
                spans = outcome.left
        except WorkerDied as death:
            if sum(span.size for span in spans) > 1:
                for part in _split(spans):
                    self._isolate(engine, part)
            elif not deaths:
                self._check_alive(engine)
                self._isolate(engine, spans, deaths=1)
            else:
                self._keep(_failure(spans[0], f"the worker process died each time: {death}"), workers=1)
                self._writer.flush()

    def _check_alive(self, engine: Engine) -> None:
        """Workers that cannot even start must not get replicates recorded as failed."""
        try:
            list(engine.run([(0, self.schedule.task_of([]))]))
        except WorkerDied as death:
            raise OSError(f"workers die even without work: {death}") from None

    def _keep(self, outcome: Outcome, workers: int) -> None:
        for computed in outcome.computed:
            self._writer.add(computed)
        self._writer.flush_if_due()
        self.schedule.learn(outcome)
        self._progress.advance(
            sum(computed.segment.size for computed in outcome.computed), self.schedule.seconds_left() / workers
        )


@contextmanager
def scratch_runner(workload: Workload, resources: Resources) -> Iterator[Runner]:
    """A runner whose results are thrown away afterwards."""
    with TemporaryDirectory(prefix="efbench-") as folder:
        Path(folder, REPLICATES_FOLDER).mkdir()
        yield Runner(workload, Path(folder), resources)


def available_cores() -> int:
    """Within this process's CPU affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def _split(spans: list[Span]) -> list[list[Span]]:
    step = ceil(sum(span.size for span in spans) / _SPLIT)
    singles = (span._replace(methods=(method,)) for span in spans for method in span.methods)
    return [[part] for single in singles for part in single.cut(step)]


def _failure(span: Span, reason: str) -> Outcome:
    segment = Segment(span.cell, span.methods[0], span.start, span.stop, pooled=False, timed=0, seconds=0.0)
    return Outcome([SegmentValues(segment, columns_of(Results.failure(reason)))])
