"""What every Bayesian model declares, and what its chain gives. `fit`, the tests and the reports know no more."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from efbench.arrays import Floats, Ints
from efbench.data.resolution import Resolution
from efbench.data.sample import Censoring, Sample
from efbench.models.laws import Laws
from efbench.models.priors import Prior
from efbench.models.scale import Transform
from efbench.registry import Registry


@dataclass(frozen=True)
class Length:
    draws: int
    warmup: int
    """In sweeps."""
    thin: int = 1


class Chain(ABC):
    """One chain's draws of both arms' distributions."""

    draws: int
    parameters: Mapping[str, Floats]
    """Hyperparameters and coefficients by name, on the transformed scale."""

    @abstractmethod
    def blocks(self) -> Iterator[tuple[Laws, Laws]]:
        """The distributions of X and of Y, some draws at a time."""

    @abstractmethod
    def precedence(self, resolution: Resolution, bins: int) -> Floats:
        """Of each draw. Where a continuous law must be summed over bins, about so many will do."""

    @abstractmethod
    def tie_edges(self, bins: int) -> Floats | None:
        """The edges of the bins within which values are tied, if the distributions or the data are discrete."""

    def lighter(self, draws: int) -> Self:
        """Itself with as few as `draws`, if each functional would otherwise cost much."""
        return self


class Model(ABC):
    """A model set up for the pooled data. Nothing in it depends on the arms, so one serves every permutation."""

    name: ClassVar[str]
    description: ClassVar[str]
    """A phrase that can follow "a test on"."""
    prior_class: ClassVar[type[Prior]] = Prior
    constraint: ClassVar[str | None] = None
    """In words, if the model assumes that X precedes Y. It is then tested by permutation, not by its interval."""
    orders_distributions: ClassVar[bool] = False
    """Under its constraint a precedence of ½ means one distribution, so that is the null of its test."""
    discrete: ClassVar[bool] = False
    """Its distributions lie on the data's own values: they have no density, take no transform and never extrapolate."""
    takes: ClassVar[Censoring] = Censoring.ANY
    takes_covariates: ClassVar[bool] = False
    warmup: ClassVar[int] = 0
    """The sweeps that a test's chain throws away."""
    revision: ClassVar[str] = "1"
    """That of its test."""

    def __init__(self, pooled: Sample, prior: Any, transform: Transform, covariates: Mapping[str, Floats]) -> None:
        self.pooled, self.transform, self.covariates = pooled, transform, covariates
        self.prior = prior
        """A subclass fills in the defaults that depend on the data."""

    @abstractmethod
    def chain(self, seed: int, rows_x: Ints, rows_y: Ints, length: Length) -> Chain:
        """Sample the posterior given these rows of the pooled data as each arm."""

    def precedences(
        self, seed: int, rows_x: Ints, rows_y: Ints, resolution: Resolution, bins: int
    ) -> Callable[[Length], Floats]:
        """Those of `chain`, as a function of its length. A model may spare the sweeps that an earlier call has made."""
        return lambda length: self.chain(seed, rows_x, rows_y, length).precedence(resolution, bins)

    @classmethod
    def borrowed_prior(cls, lender: "type[Model]", prior: Mapping[str, Any]) -> Mapping[str, Any]:
        """What this model can use of a prior that a user wrote for another."""
        return prior if lender.prior_class is cls.prior_class else {}


MODELS = Registry("model", Model, "efbench.models")
