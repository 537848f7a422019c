"""Run a task in a worker process, and find out which replicate it was on if it dies or overstays its time."""

import multiprocessing
import multiprocessing.resource_tracker
import os
import pickle
import platform
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.reduction import ForkingPickler
from typing import Any

from efbench.errors import InputError
from efbench.faults import MachineError, cause, ending, is_machine_fault, killed_from_outside
from efbench.plugins.guard import supervise
from efbench.study.execution.activity import SLOTS, Activity, Step
from efbench.study.execution.worker import Blame, Loss, Order, Outcome, run_task

_TICK = 0.05
_IDLE_SECONDS = 300.0
"""A worker waits this long for another task, from this run or a later one."""
_SPARE_WORKERS = 2
_ONE_THREAD = dict.fromkeys(
    [
        "VECLIB_MAXIMUM_THREADS",
        *(f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")),
    ],
    "1",
)
_PREPARING = ("<frozen importlib._bootstrap>", "compiler_lock.py")
"""While one of these is on the stack, Python is importing or numba is compiling."""

Watcher = Callable[[Step | None], bool]
"""Told now and then what the worker is doing, it says whether the task is still wanted."""

_idle: list["_Worker"] = []
_lock = threading.Lock()


def run_supervised(order: Order, watch: Watcher) -> Outcome:
    worker = _take(order.crew)
    try:
        outcome = worker.run(order, watch)
    except BaseException:
        worker.kill()
        raise
    if outcome.loss:
        worker.kill()
    else:
        worker.rested = time.monotonic()
        with _lock:
            _idle.append(worker)
    return outcome


def _take(crew: str) -> "_Worker":
    with _lock:
        for worker in [worker for worker in _idle if not worker.ready]:
            _idle.remove(worker)
            worker.kill()
        if found := next((worker for worker in _idle if worker.crew == crew), None):
            _idle.remove(found)
            return found
        if len(_idle) > _SPARE_WORKERS:
            _idle.pop(0).kill()
        return _Worker(crew)


class _Worker:
    def __init__(self, crew: str) -> None:
        # loky's processes start afresh, yet do not run the user's script again.
        from joblib.externals.loky.backend import get_context

        self.crew, self.rested = crew, time.monotonic()
        slots = multiprocessing.RawArray("Q", SLOTS)
        self._activity = Activity(slots)
        self._connection, theirs = multiprocessing.Pipe()
        arguments = _Inherited(theirs), _Inherited(slots), os.getpid()
        self._process = get_context("loky").Process(target=_serve, args=arguments, env=_ONE_THREAD, daemon=True)
        _allow_children()
        with theirs, _interrupts_held():
            self._process.start()

    @property
    def ready(self) -> bool:
        return self._process.exitcode is None and time.monotonic() - self.rested < 0.9 * _IDLE_SECONDS

    def run(self, order: Order, watch: Watcher) -> Outcome:
        try:
            self._connection.send_bytes(order.task)
            if loss := self._wait(order, watch):
                return Outcome(loss=loss)
            answer: Outcome | Exception = self._connection.recv()
        except (EOFError, ConnectionError):
            return Outcome(loss=self._death(order))
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _wait(self, order: Order, watch: Watcher) -> Loss | None:
        activity, position, spent = self._activity, None, 0.0
        while True:
            before, excused = time.monotonic(), activity.excused
            if self._connection.poll(_TICK):
                return None
            if self._process.exitcode is not None:
                return self._death(order)
            if activity.position == position:
                # A long tick means that we were suspended, and the worker with us.
                spent += min(time.monotonic() - before, 10 * _TICK) - (activity.excused - excused)
            else:
                position, spent = activity.position, 0.0
            step = activity.step(order.spans)
            if not watch(step):
                return Loss(None, Blame.MACHINE, "the run was stopped")
            if step and order.time_limit and spent > order.time_limit and activity.position == position:
                return Loss(step, Blame.TIME, "")

    def _death(self, order: Order) -> Loss:
        # Its pipe closes before it has ended, and another thread may be collecting its status.
        deadline = time.monotonic() + 10
        while (status := self._process.exitcode) is None and time.monotonic() < deadline:
            time.sleep(0.005)
        if status is None:
            return Loss(self._activity.step(order.spans), Blame.CODE, "its pipe was closed")
        outside = killed_from_outside(status) and not self._activity.self_killed
        return Loss(self._activity.step(order.spans), Blame.MACHINE if outside else Blame.CODE, ending(status))

    def kill(self) -> None:
        """And whatever a plug-in has started."""
        from joblib.externals.loky.backend.utils import kill_process_tree

        if self._process.exitcode is None:
            kill_process_tree(self._process)
        self._connection.close()


class _Inherited:
    """A pipe or shared memory on its way to a child. The standard library's pickler hands it over on any system."""

    def __init__(self, resource: Any) -> None:
        self._resource = resource

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (bytes(ForkingPickler.dumps(self._resource)),)


def _allow_children() -> None:
    """Dask's workers and ours are daemons, which may have no children lest those outlive them. Ours do not."""
    if multiprocessing.current_process().daemon:
        multiprocessing.current_process().daemon = False


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A child inherits this, so Ctrl-C cannot draw a traceback from one that is still starting."""
    if sys.platform == "win32":
        yield
        return
    from joblib.externals.loky.backend import resource_tracker

    # Starting either would let the signal through again.
    resource_tracker.ensure_running()
    multiprocessing.resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(connection: Any, slots: Any, parent: int) -> None:
    """A worker's life. It leaves Ctrl-C to its parent, and prints only to stderr."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    activity = Activity(slots)
    supervise(activity.announce)
    _allow_children()
    _note_self_kills(activity)
    threading.Thread(target=_keep_watch, args=(activity, parent, threading.get_ident()), daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while connection.poll(_IDLE_SECONDS):
            connection.send(_answer(connection.recv_bytes(), activity))


def _answer(task: bytes, activity: Activity) -> Outcome | Exception:
    try:
        return run_task(pickle.loads(task), activity)
    except (InputError, MachineError) as error:
        return error
    except Exception as error:  # Any other might not survive pickling.
        if is_machine_fault(error):
            return MachineError(f"a worker on {platform.node()} cannot take up the work: {cause(error)}")
        return RuntimeError(traceback.format_exc())


def _note_self_kills(activity: Activity) -> None:
    """A signal that a plug-in sends to its own process is its doing, and not the machine's."""
    send = os.kill

    def kill(process: int, number: int) -> None:
        if number and process == os.getpid():
            activity.note_self_kill()
        send(process, number)

    vars(os)["kill"] = kill


def _keep_watch(activity: Activity, parent: int, thread: int) -> None:
    """End with the parent, and keep account of the time that the working `thread` spends getting ready."""
    # On Windows a launcher may stand between the two.
    while os.getppid() == parent or os.name != "posix":
        before = time.monotonic()
        time.sleep(_TICK)
        stack = traceback.walk_stack(sys._current_frames().get(thread))
        if any(frame.f_code.co_filename.endswith(_PREPARING) for frame, _ in stack):
            activity.excuse(time.monotonic() - before)
    os._exit(1)
