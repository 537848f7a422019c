"""Every model is also a test, of the same name."""

from functools import cache
from typing import Any, cast

from pydantic import Field, create_model

from efbench.methods.bayesian.ferguson import DirichletTest, FergusonTest, MixtureTest
from efbench.methods.bayesian.kottas import ConstrainedTest
from efbench.methods.bayesian.posterior_test import BayesianTest
from efbench.models.contract import MODELS, Model
from efbench.models.dirichlet import DirichletProcesses
from efbench.models.dpm import IndependentMixtures
from efbench.models.scale import Transform


class _MadeByName:
    """A class that is made at run time cannot be pickled, so a worker makes its own."""

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return _rebuild, (self.name, {name: getattr(self, name) for name in self.model_fields_set})


def _rebuild(name: str, options: dict[str, Any]) -> BayesianTest:
    return _test_class(MODELS[name])(**options)


def test_of_model(name: str) -> type[BayesianTest] | None:
    model = MODELS.find(name)
    return _test_class(model) if model else None


@cache
def _test_class(model: type[Model]) -> type[BayesianTest]:
    kind: Any = FergusonTest
    if model.constraint:
        kind = ConstrainedTest
    elif issubclass(model, DirichletProcesses):
        kind = DirichletTest
    elif model is IndependentMixtures:
        kind = MixtureTest
    options: dict[str, Any] = {"prior": (model.prior_class, Field(default_factory=model.prior_class))}
    if not model.discrete:
        options["transform"] = Transform, Field(default="auto", description="The scale on which the model is fitted.")
    summary = kind.__doc__.format(model=model.description)
    bases: Any = _MadeByName, kind
    made = cast(type[BayesianTest], create_model(model.__name__, __base__=bases, __doc__=summary, **options))
    made.model, made.name, made.takes, made.revision = model, model.name, model.takes, model.revision
    made.tests_distribution = model.orders_distributions
    return made
