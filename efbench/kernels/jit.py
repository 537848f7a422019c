"""The one decorator that compiles a kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from efbench.kernels.cache import KernelCache, notify_once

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
            dispatcher._cache = KernelCache(function)
        return cast(Kernel, dispatcher)

    return compile_lazily


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Explain the pause of a first run, once."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("efbench."):
            notify_once("EFBENCH_COMPILES_QUIETLY", "compiling for this machine; later runs start at once")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
