"""The tests that come with efbench: the classical ones, and one for each model."""

from efbench.methods.contract import Method
from efbench.registry import Registry

_CLASSICAL = Registry("method", Method, "efbench.methods.classical")


def built_in_class(name: str) -> type[Method] | None:
    if classical := _CLASSICAL.find(name):
        return classical
    from efbench.methods.bayesian.of_model import test_of_model  # The samplers take long to import.

    return test_of_model(name)


def built_in_names() -> list[str]:
    from efbench.models.contract import MODELS

    return [*MODELS.all(), *_CLASSICAL.all()]
