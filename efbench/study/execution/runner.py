"""Compute what a folder lacks, and store it as it arrives."""

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from efbench.errors import InputError
from efbench.machine import worker_count
from efbench.progress import Progress
from efbench.study.execution.cluster import Cluster
from efbench.study.execution.engines import Engine, Here, Processes
from efbench.study.execution.failures import Doubts, Recovery, to_retry
from efbench.study.execution.schedule import Schedule, WorkKind
from efbench.study.execution.worker import Blame, Outcome, Task, describe
from efbench.study.spec.load import Workload
from efbench.study.store.folder import REPLICATES_FOLDER
from efbench.study.store.parquet import ReplicateWriter
from efbench.study.store.replicates import Span, Store
from efbench.waiting import waiting
from efbench.words import notify

MAX_JOBS = 1024
_ALONE_SECONDS = 1.0
"""A study that this process finishes in this time starts no workers, unless they were asked for."""
_NAMED = 3


@dataclass(frozen=True)
class Resources:
    jobs: int | None = None
    scheduler: str | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and 1 <= self.jobs <= MAX_JOBS):
            raise InputError(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {self.jobs!r}")


class Runner:
    def __init__(
        self, workload: Workload, folder: Path, resources: Resources, retry_failed: bool = False, trial: bool = False
    ) -> None:
        """A `trial` tries designs that the user did not ask for, so one in which every replicate fails is no error."""
        self.store = Store([folder], set_aside=True)
        self.schedule = Schedule(workload)
        self._writer = ReplicateWriter(folder / REPLICATES_FOLDER)
        self._resources, self._retry_failed, self._trial = resources, retry_failed, trial
        self._filled: dict[str, int] = {}
        self._compiled: set[WorkKind] = set()
        self._recovery = Recovery()
        self._doubts: Doubts | None = None
        self._progress = Progress(0, shown=False)

    def pending(self, wanted: list[Span]) -> list[Span]:
        """What `fill` would compute: the missing, and the failures that it has not yet tried again."""
        if self._trial:
            return self.store.missing(wanted)
        untried = (span._replace(start=max(span.start, self._filled.get(span.cell, 0))) for span in wanted)
        again = to_retry(self.store, untried, self._retry_failed, self.schedule.workload.time_limit)
        return [*again, *self.store.missing(wanted)]

    def fill(self, wanted: list[Span], whole: list[Span] | None = None) -> None:
        """Store all of `wanted`, which may be a shard of a `whole`. What was computed is saved even if this raises."""
        spans = self.pending(wanted)
        self._filled |= {span.cell: span.stop for span in wanted}
        if not spans:
            return
        self._doubts = None if self._trial else Doubts(self.schedule.workload, self.store, whole or wanted)
        self._progress = Progress(sum(span.size for span in spans), self._resources.progress)
        with ExitStack() as stack:
            stack.callback(self._progress.close)
            stack.callback(self._writer.flush)
            if address := self._resources.scheduler:
                self.schedule.start(spans)
                self._work(Cluster(address))
            else:
                self._work_locally(spans)
            for values in self._doubts.release() if self._doubts else ():
                self._writer.add(values)
        self.store.refresh()

    @cached_property
    def _jobs(self) -> int:
        return worker_count(self._resources.jobs)

    def _work_locally(self, spans: list[Span]) -> None:
        """Plug-ins always run in a worker process, where a crash costs one replicate, as does all that is timed."""
        workload = self.schedule.workload
        untimed = workload.time_limit is None
        trusted = untimed and all(self._built_in(span.cell, method) for span in spans for method in span.methods)
        if self._jobs == 1 and trusted:
            self.schedule.start(spans)
            self._work(Here())
            return
        firsts, rest = self._first_of_each_kind(spans)
        self.schedule.start(firsts)
        self._work(Here() if untimed else Processes(1))
        self.schedule.start(rest)
        if self._resources.jobs is None and trusted:
            self._work(Here(), _ALONE_SECONDS)
        self._work(Processes(self._jobs))

    def _built_in(self, cell: str, method: str) -> bool:
        workload = self.schedule.workload
        return not (workload.runs_plugin(cell, None) or workload.runs_plugin(cell, method))

    def _first_of_each_kind(self, spans: list[Span]) -> tuple[list[Span], list[Span]]:
        """Replicates to run before the rest, or every worker would compile the same kernels."""
        firsts: dict[Span, Span] = {}
        for span in sorted(spans, key=lambda span: self.schedule.values(span.cell)):
            kinds = {self.schedule.kind(span.cell, method): method for method in span.methods}
            new = {
                kind: key
                for kind, key in kinds.items()
                if kind not in self._compiled and self._built_in(span.cell, key)
            }
            if new:
                self._compiled.update(new)
                firsts[span] = Span(span.cell, tuple(new.values()), span.start, span.start + 1)
        rest = [part for span in spans for part in (span.without(firsts[span]) if span in firsts else [span])]
        return list(firsts.values()), rest

    def _work(self, engine: Engine, seconds: float = inf) -> None:
        """Empty the schedule's queue, or take tasks from it for so many `seconds`."""
        running: dict[Future[Outcome], Task] = {}
        queue, end = self.schedule.queue, monotonic() + seconds
        with closing(engine), waiting(lambda: self._under_way(engine) or engine.awaited()) as progressed:
            try:
                while running or (queue and monotonic() < end):
                    capacity = engine.capacity
                    while queue and len(running) < capacity and monotonic() < end:
                        task = self.schedule.next_task()
                        running[engine.submit(task)] = task
                    # An endless wait would leave results unsaved, and cannot be interrupted on Windows.
                    for future in wait(running, 0.2, FIRST_COMPLETED).done:
                        self._keep(running.pop(future), future.result(), engine.workers)
                        progressed()
                    self._writer.flush_if_due()
            except KeyboardInterrupt:
                if steps := self._under_way(engine):
                    notify(f"interrupted during {steps}")
                raise

    def _under_way(self, engine: Engine) -> str:
        steps = engine.steps()
        more = f"; and {len(steps) - _NAMED} more" if len(steps) > _NAMED else ""
        return "; ".join(describe(step, self.schedule.workload) for step in steps[:_NAMED]) + more

    def _keep(self, task: Task, outcome: Outcome, workers: int) -> None:
        if loss := outcome.loss:
            outcome = self._recovery.after(task, loss)
            place = f" on {describe(loss.step, task.workload)}" if loss.step else ""
            event = "the time limit passed" if loss.blame is Blame.TIME else f"a worker died ({loss.cause})"
            notify(f"{event}{place}; {'that is a failure' if outcome.computed else 'it is run again'}")
        self.schedule.queue.extendleft(reversed(outcome.left))
        for computed in outcome.computed:
            for values in self._doubts.pass_on(computed) if self._doubts else [computed]:
                self._writer.add(values)
        self.schedule.learn(outcome)
        self._progress.advance(
            sum(computed.segment.size for computed in outcome.computed), self.schedule.seconds_left() / workers
        )


@contextmanager
def scratch_runner(workload: Workload, resources: Resources) -> Iterator[Runner]:
    """A runner whose results are thrown away afterwards."""
    with TemporaryDirectory(prefix="efbench-") as folder:
        Path(folder, REPLICATES_FOLDER).mkdir()
        yield Runner(workload, Path(folder), resources, trial=True)
