"""Whose fault an exception is: the machine's and its installation's, or that of a method on its data."""

import builtins
import errno
import pickle
import re
import signal
from concurrent.futures import BrokenExecutor
from subprocess import CalledProcessError, TimeoutExpired


class MachineError(OSError):
    """The machine or the installation stopped the work. Once that is mended, the same command finishes it."""


_MACHINE = (
    *(MemoryError, OSError, ImportError, SystemError, BrokenExecutor, TimeoutExpired),
    *(EOFError, pickle.UnpicklingError),  # a damaged file
)
_SHORTAGES = (errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.EIO)
_IN_WORDS = re.compile(r"can't start new thread|out of memory|cannot allocate (memory|vector)|bad_alloc", re.IGNORECASE)
_NOT_STARTED = (126, 127)
"""A shell's statuses for a program that is missing or may not be run."""
_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT", "SIGBUS", "SIGILL", "SIGXCPU", "SIGXFSZ")
"""Signals that come of limits, schedulers, lost disks and code built for another processor."""


def is_machine_fault(error: BaseException) -> bool:
    """Whether the same data might well give a result on another day or another machine."""
    if isinstance(error, _MACHINE) or _IN_WORDS.search(str(error)):
        return True
    if isinstance(error, CalledProcessError):
        return error.returncode in _NOT_STARTED or killed_from_outside(error.returncode)
    if isinstance(error, BaseExceptionGroup):
        return any(map(is_machine_fault, error.exceptions))
    if error.__cause__ not in (None, error):
        return is_machine_fault(error.__cause__)
    # An error may have nothing to do with the one being handled, such as the fallback for an optional import.
    handled = error.__context__
    return isinstance(handled, MemoryError) or (isinstance(handled, OSError) and handled.errno in _SHORTAGES)


def was_machine_fault(stored: str) -> bool:
    """The same of a stored failure, since release 0.1.0 stored those too."""
    kinds = [*_MACHINE, *(kind for kind in vars(builtins).values() if isinstance(kind, type))]
    names = "|".join(kind.__name__ for kind in kinds if issubclass(kind, _MACHINE))
    last = next((line for line in reversed(stored.splitlines()) if re.match(r"[\w.]+(Error|Exception)\b", line)), "")
    return bool(re.match(rf"[\w.]*({names})\b", last) or _IN_WORDS.search(last) or "{SIGKILL(-9)" in stored)


def ending(status: int) -> str:
    """How a process ended, in words."""
    return next((sent.name for sent in signal.Signals if sent == -status), f"exit status {status}")


def killed_from_outside(status: int) -> bool:
    return ending(status) in _FROM_OUTSIDE


def cause(error: BaseException) -> str:
    """In one line, without a traceback."""
    text = " ".join(str(error).split())
    kind = "out of memory" if isinstance(error, MemoryError) else type(error).__name__
    return f"{kind}: {text}" if text else kind
