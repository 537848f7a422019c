"""Keep a plug-in from printing among our output, ending our process, or keeping us waiting in silence."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from functools import cache, wraps
from typing import Any, TypeVar, cast

from efbench.waiting import waiting

Call = TypeVar("Call", bound=Callable[..., Any])
BLAMED = "efbench_plugin"
"""The attribute that names an error's plug-in, and stays with it from one process to another."""


class PluginExit(Exception):
    """A plug-in tried to end the process."""


_supervisor: Callable[[int], None] | None = None
_lock = threading.Lock()
_depth = 0
_guards = ExitStack()


def supervise(hear: Callable[[int], None]) -> None:
    """For a worker process, whose parent does the guarding. It is to `hear` of each `announce`."""
    global _supervisor
    _supervisor = hear


def announce(token: Any) -> None:
    """A plug-in is about to be called for the replicate that has this seed or number."""
    if _supervisor:
        _supervisor(int(token))


def calls_plugin(method: Call) -> Call:
    """Marks a method that runs its object's `plugin`."""

    @wraps(method)
    def call(owner: Any, *arguments: Any) -> Any:
        try:
            if _supervisor:
                return method(owner, *arguments)
            with guarded(owner.plugin.name):
                return method(owner, *arguments)
        except SystemExit as stop:
            error = PluginExit(f"the plug-in {owner.plugin.name} exited with the status {stop.code!r}")
            raise error.with_traceback(stop.__traceback__) from None
        except Exception as error:
            vars(error).setdefault(BLAMED, owner.plugin.name)
            raise

    return cast(Call, call)


@contextmanager
def guarded(name: str) -> Iterator[None]:
    """Within it stdout leads to stderr, and `os._exit` raises SystemExit. Threads and nested calls share one guard."""
    global _depth
    with _lock:
        if not (_depth or _supervisor):
            _guards.enter_context(waiting(lambda: f"the plug-in {name}"))
            _guards.enter_context(_stdout_to_stderr())
            _guards.enter_context(_exit_as_exception())
        _depth += 1
    try:
        yield
    finally:
        with _lock:
            _depth -= 1
            if not _depth:
                _guards.close()


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """The descriptor too, to which compiled code and child processes write."""
    _flush()
    with ExitStack() as stack:
        with suppress(OSError):  # A process may have been started without either.
            stack.callback(os.close, real := os.dup(1))
            os.dup2(2, 1)
            stack.callback(os.dup2, real, 1)
        stack.callback(_flush)
        with redirect_stdout(sys.stderr):
            yield


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.__stdout__)):
        stream.flush()
    _c_library().fflush(None)


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


@contextmanager
def _exit_as_exception() -> Iterator[None]:
    real, ours = os._exit, os.getpid()

    def leave(status: int) -> None:
        (sys.exit if os.getpid() == ours else real)(status)  # A forked child must really end.

    vars(os)["_exit"] = leave
    try:
        yield
    finally:
        vars(os)["_exit"] = real
