"""Tasks on a Dask cluster. Each Dask worker runs them in a process of ours, so that no replicate can bring it down."""

import uuid
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

from efbench.errors import InputError
from efbench.faults import MachineError, cause
from efbench.study.execution.activity import Step
from efbench.study.execution.engines import Engine
from efbench.study.execution.process import run_supervised
from efbench.study.execution.worker import Order, Outcome, Task
from efbench.study.store.replicates import Span
from efbench.waiting import waiting
from efbench.words import notify

_COUNT_SECONDS = 2.0
"""How often the cluster's workers are counted anew."""
_REPORT_SECONDS = 2.0
"""A task that runs this long starts to report what it is doing."""


class Cluster(Engine):
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'efbench[cluster]'") from None
        try:
            with waiting(lambda: f"the Dask scheduler at {address} to answer"):
                self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._address, self._topic = address, f"efbench-{uuid.uuid4().hex}"
        self._futures: dict[str, Any] = {}
        self._steps: dict[str, Step] = {}
        self._threads, self._counted = 1, -_COUNT_SECONDS
        self._client.subscribe_topic(self._topic, self._hear)

    @property
    def workers(self) -> int:
        if monotonic() - self._counted >= _COUNT_SECONDS:
            try:
                threads = sum(self._client.nthreads().values())
            except Exception as error:  # Dask has many for a scheduler that has gone.
                raise self._stopped(error) from None
            if self._threads and not threads:
                notify(f"waiting for a worker to join {self._address}")
            self._threads, self._counted = threads, monotonic()
        return max(1, self._threads)

    def submit(self, task: Task) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        key = f"efbench-{uuid.uuid4().hex}"
        # Inside the callable, a task is neither opened by Dask's scheduler nor left on a worker that may die.
        work = partial(_run_on_worker, Order.of(task), key, self._topic)
        try:
            self._futures[key] = theirs = self._client.submit(work, key=key)
        except Exception as error:
            raise self._stopped(error) from None
        theirs.add_done_callback(partial(self._settle, future))
        return future

    def _settle(self, future: Future[Outcome], theirs: Any) -> None:
        try:
            answer = theirs.result()
        except BaseException as error:  # A cancellation is no Exception.
            answer = self._stopped(error)
        self._futures.pop(theirs.key, None)
        self._steps.pop(theirs.key, None)
        if isinstance(answer, Exception):
            future.set_exception(answer)
        else:
            future.set_result(answer)

    def _stopped(self, error: BaseException) -> OSError:
        from distributed import KilledWorker

        if isinstance(error, KilledWorker):
            return MachineError(
                f"{error.allowed_failures + 1} Dask workers died in turn on one task, the last at "
                f"{error.last_worker.address}. Their logs may say why, such as a lack of memory"
            )
        if isinstance(error, ImportError):
            return MachineError(f"the cluster lacks efbench or one of its libraries: {cause(error)}")
        return ConnectionError(f"Dask cancelled the work at {self._address}: {cause(error)}")

    def _hear(self, event: tuple[float, Any]) -> None:
        key, (cell, methods, start, stop), drawing = event[1]
        if key in self._futures:
            self._steps[key] = Step(Span(cell, tuple(methods), start, stop), drawing)

    def steps(self) -> list[Step]:
        return [step for key, step in list(self._steps.items()) if key in self._futures and self._threads]

    def awaited(self) -> str:
        return (
            f"a result from the Dask cluster at {self._address}"
            if self._threads
            else f"a worker to join {self._address}"
        )

    def close(self) -> None:
        """The scheduler then cancels this client's tasks, which their workers notice."""
        with suppress(OSError):
            self._client.close(timeout=5)


def _run_on_worker(order: Order, key: str, topic: str) -> Outcome | Exception:
    """Our own errors come back as values, so that whatever the future raises is Dask's."""
    from distributed import Status, get_worker

    worker, began, reported = get_worker(), monotonic(), None

    def watch(step: Step | None) -> bool:
        nonlocal reported
        if step and step != reported and monotonic() - began >= _REPORT_SECONDS:
            reported = step
            worker.log_event(topic, (key, tuple(step.span), step.drawing))
        cancelled = getattr(worker.state.tasks.get(key), "state", "cancelled") == "cancelled"
        return not cancelled and worker.status not in (Status.closing, Status.closed)

    try:
        return run_supervised(order, watch)
    except Exception as error:
        return error
