"""What generates one cell's data sets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.law import Law, spread
from efbench.data.resolution import Resolutions
from efbench.data.sample import Censoring
from efbench.estimands.contract import Estimand
from efbench.estimands.hypothesis import Hypothesis
from efbench.estimands.precedence import overlap_of
from efbench.generate.censoring import Observation
from efbench.generate.family import Family
from efbench.generate.follow_up import Censored

BLOCK_VALUES = 131_072
BLOCK_REPLICATES = 2048
NEGLIGIBLE = 5e-4
"""An estimand is at its null value if it is off by this share of the difference between the arms, or less.

So a boundary can be written to four digits, and an effect is not null merely because it is small.
"""


Errors = dict[int, str]
"""By replicate, the traceback of a plug-in generator. Such a replicate's row holds no data."""


@dataclass(frozen=True)
class Design(ABC):
    n_x: int
    n_y: int

    @property
    @abstractmethod
    def kinds(self) -> Censoring: ...

    @property
    @abstractmethod
    def continuous(self) -> bool: ...

    @abstractmethod
    def value(self, estimand: Estimand) -> float:
        """The estimand's true value; NaN if it has none, or that is not known."""

    @abstractmethod
    def tolerance(self, hypothesis: Hypothesis) -> float:
        """How near its null value the estimand must be, to count as at it."""

    @abstractmethod
    def check_suits(self, hypothesis: Hypothesis) -> None:
        """Raise ValueError if the hypothesis needs a value of its estimand that the design lacks."""

    @abstractmethod
    def without_effect(self) -> Self | None:
        """Y distributed as X, all else equal."""

    @property
    def same_law(self) -> bool:
        return self == self.without_effect()

    @abstractmethod
    def definition(self) -> list[Any]:
        """All that decides the data, and nothing else."""

    @abstractmethod
    def mechanism(self) -> str: ...

    @abstractmethod
    def draw(self, stream: int, start: int, stop: int) -> tuple[TwoArms, Errors]:
        """Replicates `start` to `stop`, which lie within one block."""

    @abstractmethod
    def truth(self, estimand: Estimand, resolutions: Resolutions) -> Floats:
        """What each replicate's estimate aims at; NaN where that is not known."""

    @property
    def block(self) -> int:
        """How many replicates are drawn together."""
        return max(1, min(BLOCK_VALUES // (self.n_x + self.n_y), BLOCK_REPLICATES))

    def drawn_for(self, wanted: int) -> int:
        """How many replicates `draw` makes to give `wanted`."""
        return wanted

    def resized(self, n_x: int, n_y: int) -> Self:
        return replace(self, n_x=n_x, n_y=n_y)


def stream_rng(stream: int, number: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64([stream, number]))


@dataclass(frozen=True)
class TwoLaws(Design):
    """A law for each arm, and their censoring."""

    x: Family
    y: Law
    observation: Observation

    def check(self) -> None:
        """Raise ValueError if the censoring does not suit the laws or the sizes."""
        for name, law, scheme in (("X", self.x, self.observation.x), ("Y", self.y, self.observation.y)):
            if (law.cured or self.x.cured) and not scheme.ends:
                raise ValueError(f"with a cure, some times are infinite: {name} needs censoring that ends follow-up")
            scheme.check(self.x)
        if (self.observation.events or 0) > self.n_x + self.n_y:
            raise ValueError(f"{self.n_x + self.n_y} patients cannot have {self.observation.events} events")

    @property
    def kinds(self) -> Censoring:
        return self.observation.x.kinds | self.observation.y.kinds

    @property
    def continuous(self) -> bool:
        return not (self.x.has_atoms or self.y.has_atoms)

    @property
    def follow_up(self) -> Censored:
        return Censored(self.observation, self.n_x, self.n_y)

    def value(self, estimand: Estimand) -> float:
        return estimand.under(self.follow_up).value(self.x, self.y)

    def tolerance(self, hypothesis: Hypothesis) -> float:
        unit = spread(self.x) if hypothesis.estimand.has_units else 1
        return NEGLIGIBLE * overlap_of(self.x, self.y).distance * unit

    def check_suits(self, hypothesis: Hypothesis) -> None:
        if np.isnan(self.value(estimand := hypothesis.estimand)):
            arms = f"{self.x.describe()} and {self.y.describe()}"
            raise ValueError(f"the {estimand.label} of {arms} is not a finite number; choose another estimand")

    def without_effect(self) -> Self:
        return replace(self, y=self.x)

    def definition(self) -> list[Any]:
        return [self.n_x, self.n_y, self.x, self.y, self.observation]

    def mechanism(self) -> str:
        return self.observation.describe()

    def draw(self, stream: int, start: int, stop: int) -> tuple[TwoArms, Errors]:
        # The whole block is always drawn, so that a replicate's data do not depend on which others are wanted.
        number, first = divmod(start, self.block)
        rng = stream_rng(stream, number)
        values = self.x.draw(rng, (self.block, self.n_x)), self.y.draw(rng, (self.block, self.n_y))
        return self.observation.observe(*values, rng, self.x)[first : first + stop - start], {}

    def drawn_for(self, wanted: int) -> int:
        return self.block

    def truth(self, estimand: Estimand, resolutions: Resolutions) -> Floats:
        return estimand.under(self.follow_up).truth(self.x, self.y, resolutions)

    def resized(self, n_x: int, n_y: int) -> Self:
        """A trial that stops at a number of events keeps that number's share of its patients."""
        observation = self.observation
        if observation.events:
            events = {"events": max(1, round(observation.events * (n_x + n_y) / (self.n_x + self.n_y)))}
            arms = {"x": observation.x.model_copy(update=events), "y": observation.y.model_copy(update=events)}
            observation = observation.model_copy(update=arms)
        return replace(self, n_x=n_x, n_y=n_y, observation=observation)
