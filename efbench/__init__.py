"""Simulation studies and data analysis with two-sample tests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from efbench import display
from efbench.version import __version__ as __version__

# Each name is imported on first use, so that the command line starts quickly. Type checkers read the first branch.
if TYPE_CHECKING:
    from efbench import plot as plot
    from efbench.analysis.comparison import Comparison as Comparison
    from efbench.analysis.comparison import compare as compare
    from efbench.analysis.description import Description as Description
    from efbench.analysis.description import describe as describe
    from efbench.analysis.fitting import fit as fit
    from efbench.analysis.learned import LearnedScores as LearnedScores
    from efbench.analysis.learned import learn_scores as learn_scores
    from efbench.analysis.screening import screen as screen
    from efbench.api import load_results as load_results
    from efbench.api import run_study as run_study
    from efbench.data.sample import Sample as Sample
    from efbench.errors import InputError as InputError
    from efbench.generate.plugin import generator as generator
    from efbench.io.arms import LabelledArms as LabelledArms
    from efbench.io.arms import read_arms as read_arms
    from efbench.io.features import Features as Features
    from efbench.io.features import read_features as read_features
    from efbench.methods.plugin import method as method
    from efbench.models.mixture_posterior import MixturePosterior as MixturePosterior
    from efbench.models.posterior import Posterior as Posterior
    from efbench.models.posterior import band as band
    from efbench.plugins import load_plugins as load_plugins
    from efbench.study.measures.results import StudyResults as StudyResults
    from efbench.study.planning.samplesize import sample_size as sample_size
else:
    _HOMES = {
        "Comparison": "efbench.analysis.comparison",
        "Description": "efbench.analysis.description",
        "Features": "efbench.io.features",
        "InputError": "efbench.errors",
        "LabelledArms": "efbench.io.arms",
        "LearnedScores": "efbench.analysis.learned",
        "MixturePosterior": "efbench.models.mixture_posterior",
        "Posterior": "efbench.models.posterior",
        "Sample": "efbench.data.sample",
        "StudyResults": "efbench.study.measures.results",
        "band": "efbench.models.posterior",
        "compare": "efbench.analysis.comparison",
        "describe": "efbench.analysis.description",
        "fit": "efbench.analysis.fitting",
        "generator": "efbench.generate.plugin",
        "learn_scores": "efbench.analysis.learned",
        "load_plugins": "efbench.plugins",
        "load_results": "efbench.api",
        "method": "efbench.methods.plugin",
        "plot": "efbench.plot",
        "read_arms": "efbench.io.arms",
        "read_features": "efbench.io.features",
        "run_study": "efbench.api",
        "sample_size": "efbench.study.planning.samplesize",
        "screen": "efbench.analysis.screening",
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
