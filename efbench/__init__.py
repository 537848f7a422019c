"""Simulation studies and data analysis with two-sample tests."""

from importlib import import_module
from typing import Any

from efbench import display
from efbench.version import __version__ as __version__

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Comparison": "efbench.analysis.comparison",
    "InputError": "efbench.errors",
    "Sample": "efbench.data.sample",
    "band": "efbench.models.posterior",
    "compare": "efbench.analysis.comparison",
    "describe": "efbench.analysis.description",
    "fit": "efbench.analysis.fitting",
    "read_arms": "efbench.io.arms",
    "read_features": "efbench.io.features",
    "generator": "efbench.generate.plugin",
    "learn_scores": "efbench.analysis.learned",
    "load_plugins": "efbench.plugins",
    "load_results": "efbench.api",
    "method": "efbench.methods.plugin",
    "plot": "efbench.plot",
    "run_study": "efbench.api",
    "screen": "efbench.analysis.screening",
    "sample_size": "efbench.study.planning.samplesize",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'efbench' has no attribute {name!r}")
    module = import_module(_HOMES[name])
    return module if name == "plot" else getattr(module, name)


def __dir__() -> list[str]:
    return __all__


def _as_html(result: Any) -> str:
    from efbench.report.notebook import as_html

    return as_html(result)


def _as_text(results: Any) -> str:
    from efbench.report.study.terminal import format_results

    return format_results(results)


display.as_html, display.as_text = _as_html, _as_text
