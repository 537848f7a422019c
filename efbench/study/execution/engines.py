"""Where tasks run on this machine: in this process, or in worker processes."""

import threading
from abc import ABC, abstractmethod
from concurrent.futures import Future, ThreadPoolExecutor

from efbench.study.execution.activity import Activity, Step
from efbench.study.execution.process import run_supervised
from efbench.study.execution.worker import Order, Outcome, Task, run_task
from efbench.study.store.replicates import Span


class Engine(ABC):
    @property
    @abstractmethod
    def workers(self) -> int: ...

    @property
    def capacity(self) -> int:
        """How many tasks to hand over at once, so that no worker idles while results are stored."""
        return 2 * self.workers

    @abstractmethod
    def submit(self, task: Task) -> Future[Outcome]: ...

    @abstractmethod
    def steps(self) -> list[Step]:
        """What the workers are doing, the oldest first. Any thread may ask, and it never waits."""

    def awaited(self) -> str:
        """What a run is waiting for when no step is under way."""
        return "a worker to start and load the study's code"

    @abstractmethod
    def close(self) -> None:
        """Abandon the tasks that are left."""


class Here(Engine):
    """This process. The work runs in a thread, since Ctrl-C could not interrupt a compiled kernel."""

    workers = capacity = 1

    def __init__(self) -> None:
        self._activity = Activity()
        self._spans: list[Span] = []

    def submit(self, task: Task) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        self._spans = task.spans
        threading.Thread(target=self._fulfil, args=(future, task), daemon=True).start()
        return future

    def _fulfil(self, future: Future[Outcome], task: Task) -> None:
        try:
            future.set_result(run_task(task, self._activity))
        except BaseException as error:
            future.set_exception(error)

    def steps(self) -> list[Step]:
        return [step] if (step := self._activity.step(self._spans)) else []

    def close(self) -> None:
        """The thread ends with its task, or with the process."""


class Processes(Engine):
    """A thread for each worker hands it tasks and watches over it."""

    def __init__(self, workers: int) -> None:
        self._workers, self._threads = workers, ThreadPoolExecutor(workers)
        self._steps: dict[int, Step | None] = {}
        self._wanted = True

    @property
    def workers(self) -> int:
        return self._workers

    def submit(self, task: Task) -> Future[Outcome]:
        return self._threads.submit(self._run, Order.of(task))

    def _run(self, order: Order) -> Outcome:
        def watch(step: Step | None) -> bool:
            self._steps[id(order)] = step
            return self._wanted

        try:
            return run_supervised(order, watch)
        finally:
            self._steps.pop(id(order), None)

    def steps(self) -> list[Step]:
        return [step for step in list(self._steps.values()) if step]

    def close(self) -> None:
        self._wanted = False
        self._threads.shutdown(cancel_futures=True)
