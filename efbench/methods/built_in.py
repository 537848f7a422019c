"""The tests that come with efbench: the classical ones, one for each model, and the adaptive one."""

from efbench.methods.contract import Method
from efbench.registry import Registry

_CLASSICAL = Registry("method", Method, "efbench.methods.classical")
_ADAPTIVE = Registry("method", Method, "efbench.methods.adaptive")
RESERVED = {
    "ef-dp", "ef-dpm", "sp-dpm", "so-dpm", "wilcoxon", "brunner-munzel", "welch", "logrank", "gehan", "tarone-ware",
    "peto", "fleming-harrington", "maxcombo", "cox", "rmst", "km-precedence", "logrank-sun", "logrank-finkelstein",
    "wilcoxon-interval",
}  # fmt: skip
"""The names of the first release. A later method gives way to a plug-in of its name, which may well be older."""


def built_in_class(name: str) -> type[Method] | None:
    if classical := _CLASSICAL.find(name):
        return classical
    from efbench.methods.bayesian.of_model import test_of_model  # The samplers take long to import.

    return test_of_model(name) or _ADAPTIVE.find(name)


def built_in_names() -> list[str]:
    from efbench.models.contract import MODELS

    return [*MODELS.all(), *_ADAPTIVE.all(), *_CLASSICAL.all()]
