"""The one decorator that compiles a kernel, and where its machine code is cached."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def kernel(*, allocates: bool = False, inline: bool = False) -> Callable[[Kernel], Kernel]:
    """Compile a function on first use.

    Unless it `allocates` arrays, a kernel runs without reference counting, which would dominate a microsecond's work.
    An `inline` kernel is a small step for other kernels, and cannot be called from Python.
    """

    def compile_lazily(function: Kernel) -> Kernel:
        dispatcher = numba.njit(
            function,
            error_model="numpy",
            nogil=True,
            forceinline=inline,
            no_cpython_wrapper=inline,
            no_cfunc_wrapper=True,
            _nrt=allocates,
        )
        if not inline:
            _enable_cache(dispatcher)
        return cast(Kernel, dispatcher)

    return compile_lazily


class _QuickCache(caching.FunctionCache):  # type: ignore[misc]
    """Loads machine code without first importing all that numba can compile, which takes half a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _enable_cache(dispatcher: Any) -> None:
    chosen = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(Path(chosen or user_cache_path("efbench")) / fingerprint())
    try:
        dispatcher._cache = _QuickCache(dispatcher.py_func)
    except RuntimeError:
        pass  # No folder is writable, so every process compiles for itself.
    finally:
        numba.config.CACHE_DIR = chosen


@cache
def fingerprint(folder: Path = Path(__file__).parent) -> str:
    """A hash of every kernel's source, however deep: numba alone would keep a stale callee from another file."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))).hexdigest()[:16]


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Explain the pause of a first run, once. The environment carries that to worker processes."""

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("efbench.")
        if ours and "EFBENCH_COMPILES_QUIETLY" not in os.environ:
            os.environ["EFBENCH_COMPILES_QUIETLY"] = "1"
            print("efbench: compiling for this machine; later runs start at once", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
