"""Where compiled kernels are kept. Whatever happens to the folder, it costs a recompilation at most.

numba's own cache trusts its files, and numbers them through an index that it changes without a lock, so two kinds of
processor can be handed each other's code. Here a file's name says all that its code depends on, and the file starts
with a checksum of that name and of the code.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize, sigutils
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from efbench.files import write_whole
from efbench.words import notify

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """One kernel's machine code, with a file for each signature and kind of processor."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import all that it can compile, which takes half a second. Loading needs only this.
        rtsys.initialize(context)
        path = self._path(signature, context.codegen())
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != _checksum(path, code):
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # Its code holds addresses within this process.
            return
        path, code = self._path(signature, compiled.codegen), serialize.dumps(compiled._reduce())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, _checksum(path, code) + code)
        except OSError as error:
            notify_once("EFBENCH_CACHE_FAILED", f"the next run will compile again ({error}); set NUMBA_CACHE_DIR")

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        versions = numba.__version__, llvmlite.__version__, np.__version__, sys.version
        place = function.__module__, function.__qualname__, function.__code__.co_firstlineno
        arguments = [str(kind) for kind in sigutils.normalize_signature(signature)[0]]
        key = repr((place, enclosed, arguments, codegen.magic_tuple(), versions))
        folder = Path(numba.config.CACHE_DIR or user_cache_path("efbench")) / fingerprint()
        return folder / f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + code).digest()


@cache
def fingerprint(folder: Path = Path(__file__).parent) -> str:
    """A hash of every kernel's source, however deep, since a kernel's code holds that of the kernels it calls."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))).hexdigest()[:16]


def notify_once(variable: str, message: str) -> None:
    """The environment `variable` tells worker processes that it has been said."""
    if variable not in os.environ:
        os.environ[variable] = "1"
        notify(message)
