"""The one decorator that compiles a kernel, and where its machine code is cached."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(*, allocates: bool = False, inline: bool = False) -> Callable[[Function], Function]:
    """Compile a function on first use.

    Unless it `allocates` arrays, a kernel runs without reference counting, which would dominate a microsecond's work.
    An `inline` kernel is a small step for other kernels, and cannot be called from Python.
    """

    def compile_lazily(function: Function) -> Function:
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
            _enable_cache(dispatcher, function.__module__.rpartition(".")[2])
        return cast(Function, dispatcher)

    return compile_lazily


class _QuickCache(caching.FunctionCache):  # type: ignore[misc]
    """Loads machine code without first importing all that numba can compile, which takes half a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _enable_cache(dispatcher: Any, module: str) -> None:
    chosen = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(Path(chosen or user_cache_path("efbench")) / _fingerprint(module))
    try:
        dispatcher._cache = _QuickCache(dispatcher.py_func)
    except RuntimeError:
        pass  # No folder is writable, so every process compiles for itself.
    finally:
        numba.config.CACHE_DIR = chosen


@cache
def _fingerprint(module: str) -> str:
    """A hash of a kernel module and those it imports: numba alone would keep a stale callee from another file."""
    path = Path(__file__).with_name(f"{module}.py")
    source = path.read_text(encoding="utf-8") if path.exists() else module
    imported = re.findall(r"^from efbench\.kernels\.(\w+) import", source, flags=re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_fingerprint, imported)]).encode()).hexdigest()[:16]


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
