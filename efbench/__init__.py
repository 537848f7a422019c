"""Simulation studies and data analysis with two-sample tests."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Comparison": "efbench.methods.comparison",
    "InputError": "efbench.errors",
    "Sample": "efbench.data.sample",
    "band": "efbench.models.posterior",
    "compare": "efbench.methods.comparison",
    "fit": "efbench.models.fitting",
    "read_arms": "efbench.data.arms",
    "generator": "efbench.generate.plugin",
    "load_plugins": "efbench.plugins",
    "load_results": "efbench.study.run",
    "method": "efbench.methods.plugin",
    "plot": "efbench.report.plot",
    "run_study": "efbench.study.run",
    "screen": "efbench.methods.screening",
    "sample_size": "efbench.study.samplesize",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'efbench' has no attribute {name!r}")
    module = import_module(_HOMES[name])
    return module if name == "plot" else getattr(module, name)


def __dir__() -> list[str]:
    return __all__
