"""What computed a result: the versions and the processor, any of which can change its last digits."""

import inspect
import json
import platform
import sys
import zlib
from functools import cache
from importlib.metadata import PackageNotFoundError, version

import numba
from llvmlite import binding
from numba.core.codegen import get_host_cpu_features
from numpy.lib.introspect import opt_func_info

from efbench.generate.design import Design
from efbench.generate.plugin import Generated
from efbench.methods.contract import Method
from efbench.methods.plugin import PluginMethod
from efbench.plugins.modules import imported_by
from efbench.version import __version__

_ALWAYS = ("numpy", "scipy", "numba")
_NO_ARITHMETIC = {"efbench", "pydantic"}


def origin(design: Design, method: Method) -> str:
    """As JSON, which is how it is compared and stored."""
    libraries = method.plugin.imports.libraries if isinstance(method, PluginMethod) else _imported(type(method))
    return _origin(libraries + design.plugin.imports.libraries if isinstance(design, Generated) else libraries)


@cache
def _imported(kind: type) -> tuple[str, ...]:
    tops = {name.partition(".")[0] for name in imported_by(inspect.getsource(sys.modules[kind.__module__]))}
    return tuple(sorted(tops - sys.stdlib_module_names - _NO_ARITHMETIC))


@cache
def _origin(libraries: tuple[str, ...]) -> str:
    versions = {name: found for name in (*_ALWAYS, *libraries) if (found := _version(name))}
    system = " ".join(filter(None, [platform.system(), *platform.libc_ver()]))
    own = {"efbench": __version__, "python": platform.python_version()}
    return json.dumps(own | versions | {"system": system, "processor": _processor()})


@cache
def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:  # It is installed under another name, as scikit-learn is.
        return str(getattr(sys.modules.get(name), "__version__", ""))


@cache
def _processor() -> str:
    """Its model, and a checksum of the instructions that numba and NumPy were allowed to use on it."""
    name, features = numba.config.CPU_NAME or binding.get_host_cpu_name(), numba.config.CPU_FEATURES
    chosen = [
        loop["current"] for loops in opt_func_info("^(exp|log|power)$", "float64").values() for loop in loops.values()
    ]
    used = repr((get_host_cpu_features() if features is None else features, chosen))
    return f"{platform.machine()} {name} ({zlib.crc32(used.encode()):08x})"
