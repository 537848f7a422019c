"""Where tasks run: in this process, in local worker processes, or on a Dask cluster."""

import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from efbench.errors import InputError
from efbench.study.execution.worker import Outcome, Task, run_task
from efbench.words import notify

Numbered = Iterable[tuple[int, Task]]
Outcomes = Generator[tuple[int, Outcome], None, None]


class WorkerDied(Exception):
    """The tasks that were running are lost, and the engine can be used again."""


@dataclass(frozen=True)
class Here:
    """This process. The work runs in a thread, since Ctrl-C could not interrupt a compiled kernel."""

    workers: int = 1

    def run(self, tasks: Numbered) -> Outcomes:
        for number, task in tasks:
            future: Future[Outcome] = Future()
            threading.Thread(target=_fulfil, args=(future, task), daemon=True).start()
            while not future.done():
                with suppress(TimeoutError):  # An endless wait cannot be interrupted on Windows.
                    future.exception(timeout=0.2)
            yield number, future.result()


def _fulfil(future: Future[Outcome], task: Task) -> None:
    try:
        future.set_result(run_task(task))
    except BaseException as error:
        future.set_exception(error)


@dataclass(frozen=True)
class Processes:
    workers: int

    def run(self, tasks: Numbered) -> Outcomes:
        from joblib import parallel_config
        from joblib.externals.loky.process_executor import TerminatedWorkerError

        with parallel_config("loky", inner_max_num_threads=1, initializer=_start_worker, initargs=(os.getpid(),)):
            # With n_jobs=1 joblib would use this process, so one worker is two that are given one task at a time.
            ahead = 1 if self.workers == 1 else 2 * self.workers
            yield from _through_joblib(tasks, TerminatedWorkerError, n_jobs=max(2, self.workers), pre_dispatch=ahead)


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.getppid() == parent or os.name == "posix":  # On Windows a launcher may stand between the two.
        threading.Thread(target=watch, daemon=True).start()


@dataclass(frozen=True)
class Cluster:
    client: Any

    @property
    def workers(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def run(self, tasks: Numbered) -> Outcomes:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError
        from joblib import parallel_config

        try:
            with parallel_config("dask", client=self.client) as config:
                # Told of a single worker, joblib would run the tasks in this process.
                config["backend"].effective_n_jobs = lambda n_jobs: max(2, self.workers)
                yield from _through_joblib(tasks, KilledWorker, n_jobs=-1, pre_dispatch=2 * self.workers)
        except FutureCancelledError as error:
            raise ConnectionError(f"Dask cancelled the work: {error.reason}") from None


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'efbench[cluster]'") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            notify(f"waiting for a worker to join {address}")
            client.wait_for_workers(1)
        yield Cluster(client)


def _through_joblib(tasks: Numbered, death: type[Exception], **settings: Any) -> Outcomes:
    from joblib import Parallel, delayed

    # As bytes inside the callable, a task is neither opened by Dask's scheduler nor left on a worker that may die.
    tasks = (delayed(partial(_run_pickled, number, pickle.dumps(task)))() for number, task in tasks)
    outcomes = Parallel(return_as="generator_unordered", batch_size=1, max_nbytes=None, **settings)(tasks)
    try:
        for outcome in outcomes:  # noqa: UP028  `yield from` would close it before the warning is silenced
            yield outcome
    except (death, WorkerDied) as error:
        raise WorkerDied(str(error)) from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # that tasks were cancelled
            outcomes.close()


def _run_pickled(number: int, task: bytes) -> tuple[int, Outcome]:
    try:
        return number, run_task(pickle.loads(task))
    except SystemExit as stop:
        raise WorkerDied(f"sys.exit({stop.code!r}) was called") from None


Engine = Here | Processes | Cluster
