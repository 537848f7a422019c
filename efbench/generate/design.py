"""What generates one cell's data sets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from efbench.arrays import Floats
from efbench.data.sample import Censoring, Sample
from efbench.generate.censoring import Observation
from efbench.generate.family import Family
from efbench.generate.law import Derived, Law
from efbench.generate.spec import Spec
from efbench.generate.truth import precedence_of, truth_of
from efbench.methods.contract import Results

BLOCK_VALUES = 131_072
BLOCK_REPLICATES = 2048


@dataclass(frozen=True)
class Batch:
    """Consecutive replicates."""

    x: Sample
    y: Sample
    errors: dict[int, str] = field(default_factory=dict)
    """By row, the traceback of a plug-in generator. Such a row holds no data."""

    def __getitem__(self, rows: slice) -> "Batch":
        errors = {row - rows.start: error for row, error in self.errors.items() if rows.start <= row < rows.stop}
        return Batch(self.x[rows], self.y[rows], errors)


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

    @property
    @abstractmethod
    def precedence(self) -> float | None: ...

    @abstractmethod
    def null(self) -> Self | None:
        """Y distributed as X, all else equal."""

    @abstractmethod
    def definition(self) -> Any:
        """All that decides the data, and nothing else, as JSON values."""

    @abstractmethod
    def mechanism(self) -> str: ...

    @abstractmethod
    def draw(self, stream: int, start: int, stop: int) -> Batch:
        """Replicates `start` to `stop`, which lie within one block."""

    def truth(self, results: Results) -> Floats:
        """The precedence that each replicate's estimate aims at; NaN where that is not known."""
        known = np.nan if self.precedence is None else self.precedence
        restricted = np.isfinite(results.floor) | np.isfinite(results.horizon)
        restricted[list(results.edges)] = True
        return np.where(restricted & (self != self.null()), np.nan, known)

    @property
    def block(self) -> int:
        """How many replicates are drawn together."""
        return max(1, min(BLOCK_VALUES // (self.n_x + self.n_y), BLOCK_REPLICATES))

    @property
    def events(self) -> int | None:
        """The number of events at which a trial is analysed."""
        return None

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
    def precedence(self) -> float:
        return precedence_of(self.x, self.y)[0]

    @property
    def events(self) -> int | None:
        return self.observation.events

    def null(self) -> Self:
        return replace(self, y=self.x)

    def definition(self) -> Any:
        return [self.n_x, self.n_y, _definition(self.x), _definition(self.y), _definition(self.observation)]

    def mechanism(self) -> str:
        return self.observation.describe()

    def draw(self, stream: int, start: int, stop: int) -> Batch:
        # The whole block is always drawn, so that a replicate's data do not depend on which others are wanted.
        number, first = divmod(start, self.block)
        rng = stream_rng(stream, number)
        values = self.x.draw(rng, (self.block, self.n_x)), self.y.draw(rng, (self.block, self.n_y))
        return Batch(*self.observation.observe(*values, rng, self.x))[first : first + stop - start]

    def drawn_for(self, wanted: int) -> int:
        return self.block

    def truth(self, results: Results) -> Floats:
        truth = super().truth(results)
        return truth_of(self.x, self.y).judged_by(results) if np.isnan(truth).any() else truth

    def resized(self, n_x: int, n_y: int) -> Self:
        """A trial that stops at a number of events keeps that number's share of its patients."""
        observation = self.observation
        if observation.events:
            events = {"events": max(1, round(observation.events * (n_x + n_y) / (self.n_x + self.n_y)))}
            arms = {"x": observation.x.model_copy(update=events), "y": observation.y.model_copy(update=events)}
            observation = observation.model_copy(update=arms)
        return replace(self, n_x=n_x, n_y=n_y, observation=observation)


@lru_cache(maxsize=1024)
def _definition(part: Spec | Derived) -> Any:
    if isinstance(part, Spec):
        return part.model_dump()
    return {**vars(part), "base": _definition(part.base)}
