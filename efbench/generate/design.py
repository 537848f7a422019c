"""What generates one cell's data sets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Self

import numpy as np
from scipy.special import bdtrc

from efbench.arrays import Floats, Ints
from efbench.data.arms import TwoArms
from efbench.data.law import Law, spread
from efbench.data.resolution import Resolutions
from efbench.data.sample import Censoring
from efbench.estimands.contract import Estimand
from efbench.estimands.hypothesis import Hypothesis
from efbench.estimands.precedence import overlap_of
from efbench.generate.cohort import Look
from efbench.generate.family import Family
from efbench.generate.follow_up import Censored
from efbench.generate.observation import Observation
from efbench.generate.strata import draw_by_stratum, stratum_sizes
from efbench.generate.trial import Trial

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

    def looks(self, stream: int, start: int, stop: int) -> tuple[list[Look], Errors]:
        """The same replicates at each of their analyses, the final one last."""
        arms, errors = self.draw(stream, start, stop)
        return [Look(arms)], errors

    @abstractmethod
    def truth(self, estimand: Estimand, resolutions: Resolutions, look: int = -1, stratified: bool = False) -> Floats:
        """What each replicate's estimate aims at, by a `stratified` method or another; NaN where that is not known."""

    @property
    def trial(self) -> Trial | None:
        return None

    @property
    def strata_count(self) -> int:
        return 1

    @property
    def smallest_arm(self) -> int:
        """The fewest subjects that fill every stratum."""
        return 1

    @property
    def has_strata(self) -> bool:
        return self.strata_count > 1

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
        if self.trial:
            self.trial.check_size(self.n_x + self.n_y)

    def check_strata(self) -> None:
        if not (sizes := stratum_sizes(self.x, smaller := min(self.n_x, self.n_y))).all():
            raise ValueError(f"an arm of {smaller} is too small to have a subject in stratum {sizes.argmin() + 1}")

    @property
    def trial(self) -> Trial | None:
        return self.observation.trial

    def chance_of_ending_in_accrual(self) -> float:
        """That a trial's final look comes before its accrual is over, or a little more."""
        assert self.trial
        patients = self.n_x + self.n_y
        if any(trial.end and trial.end < trial.entry(patients).end for trial in self.observation.trials):
            return 1
        if not (self.trial.events and (accrued := self.observation.accrual_end(patients))):
            return 0
        share = min(self.follow_up.events_by(self.x, self.y, accrued) / patients, 1)
        return float(bdtrc(self.trial.event_counts(patients)[-1] - 1, patients, share))

    @property
    def strata_count(self) -> int:
        return len(self.x.by_stratum())

    @property
    def smallest_arm(self) -> int:
        return next(n for n in count(1) if stratum_sizes(self.x, n).all())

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
        return self.value_at(-1, estimand)

    def value_at(self, look: int, estimand: Estimand) -> float:
        estimand = estimand.under(replace(self.follow_up, look=look))
        within = self.has_strata and estimand.stated_within_strata
        return (estimand.value_within_strata if within else estimand.value)(self.x, self.y)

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
        return self.looks(stream, start, stop)[0][-1].arms, {}

    def looks(self, stream: int, start: int, stop: int) -> tuple[list[Look], Errors]:
        # The whole block is always drawn, so that a replicate's data do not depend on which others are wanted.
        number, first = divmod(start, self.block)
        rng, shapes = stream_rng(stream, number), ((self.block, self.n_x), (self.block, self.n_y))
        if self.has_strata:
            values = draw_by_stratum(self.x, rng, shapes[0]), draw_by_stratum(self.y, rng, shapes[1])
        else:
            values = self.x.draw(rng, shapes[0]), self.y.draw(rng, shapes[1])
        looks = self.observation.observe(*values, rng, self.x, self._strata() if self.has_strata else None)
        return [look[first : first + stop - start] for look in looks], {}

    def _strata(self) -> Ints:
        sizes = [stratum_sizes(self.x, n) for n in (self.n_x, self.n_y)]
        codes = np.concatenate([np.repeat(np.arange(own.size), own) for own in sizes])
        return np.broadcast_to(codes, (self.block, codes.size))

    def drawn_for(self, wanted: int) -> int:
        return self.block

    def truth(self, estimand: Estimand, resolutions: Resolutions, look: int = -1, stratified: bool = False) -> Floats:
        estimand = estimand.under(replace(self.follow_up, look=look))
        within = stratified and self.has_strata
        return (estimand.truth_within_strata if within else estimand.truth)(self.x, self.y, resolutions)

    def resized(self, n_x: int, n_y: int) -> Self:
        """A trial that stops at a number of events keeps that number's share of its patients."""
        resized = replace(self, n_x=n_x, n_y=n_y)
        if self.trial and (events := self.trial.events or 0) >= 1:
            return resized.rescheduled(events=max(1, round(events * (n_x + n_y) / (self.n_x + self.n_y))))
        return resized

    def rescheduled(self, **changes: Any) -> Self:
        """With other values for some keys of its trial."""
        return replace(self, observation=self.observation.rescheduled(**changes))
