"""The censoring of both arms together."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.random import Generator
from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from efbench.arrays import Floats, Ints
from efbench.data.arms import TwoArms
from efbench.generate.censoring import Complete, CurrentStatus, Left, Right, Visits
from efbench.generate.cohort import Look, event_dates
from efbench.generate.family import Family
from efbench.generate.spec import Spec
from efbench.generate.trial import Trial


def _spell_out(given: Any) -> Any:
    """No censoring may be written `none`, left empty, or given as a fraction of 0."""
    nil = isinstance(given, dict) and given in ({"type": "right", "fraction": 0}, {"type": "left", "fraction": 0})
    return {"type": "none"} if given is None or given == "none" or nil else given


AnyScheme = Annotated[
    Annotated[Complete | Right | Left | Visits | CurrentStatus | Trial, Field(discriminator="type")],
    BeforeValidator(_spell_out),
]


class Observation(Spec):
    """The censoring of both arms."""

    x: AnyScheme = Field(default=None, validate_default=True)
    y: AnyScheme = Field(default=None, validate_default=True)

    @model_validator(mode="after")
    def _one_analysis(self) -> Self:
        trials = [arm for arm in (self.x, self.y) if isinstance(arm, Trial)]
        if len(trials) == 2 and trials[0].schedule == trials[1].schedule:
            return self
        if any(trial.has_looks_or_rates for trial in trials):
            raise ValueError(
                "looks and accrual rates are for both arms together, so both must be trials with the same rates, "
                "events, end, looks and stopping rules"
            )
        if any(trial.events for trial in trials):
            raise ValueError("events are counted over both arms, so both must be trials with the same events and end")
        return self

    @property
    def trial(self) -> Trial | None:
        """X's, if both arms are in a trial. It has the schedule of both."""
        return self.x if isinstance(self.x, Trial) and isinstance(self.y, Trial) else None

    @property
    def trials(self) -> list[Trial]:
        return [arm for arm in (self.x, self.y) if isinstance(arm, Trial)]

    def accrual_end(self, patients: int) -> float:
        return max(trial.entry(patients).end for trial in self.trials)

    def rescheduled(self, **changes: Any) -> Self:
        """With other values for some keys of both arms' trials. They are trusted."""
        x, y = (trial.rescheduled(changes) for trial in self.trials)
        return self.changed({"x": x, "y": y})

    def observe(
        self, first: Floats, second: Floats, rng: Generator, x: Family, strata: Ints | None = None
    ) -> list[Look]:
        """What each look sees of both arms' values, the final look last."""
        if not (isinstance(self.x, Trial) and isinstance(self.y, Trial)):
            return [Look(TwoArms(self.x.observe(first, rng, x), self.y.observe(second, rng, x), strata))]
        patients = first.shape[1] + second.shape[1]
        of_x, of_y = self.x.enrol(first, rng, patients), self.y.enrol(second, rng, patients)
        if self.x.events:
            dates_x = dates_y = self.x.look_dates(event_dates(of_x, of_y), self.accrual_end(patients))
        else:
            dates_x, dates_y = self.x.fixed_look_dates(len(first)), self.y.fixed_look_dates(len(first))
        entry, looks = np.concatenate([of_x.entry, of_y.entry], axis=1), []
        for date_x, date_y in zip(dates_x, dates_y, strict=True):
            (arm_x, events_x, in_x), (arm_y, events_y, in_y) = of_x.known_on(date_x), of_y.known_on(date_y)
            absent = np.column_stack([arm_x.n - in_x, arm_y.n - in_y])
            arms = TwoArms(arm_x, arm_y, strata, entry)
            looks.append(Look(arms, np.maximum(date_x, date_y), events_x + events_y, in_x + in_y, absent))
        return looks

    def describe(self) -> str:
        return self.x.describe() if self.x == self.y else f"X: {self.x.describe()}; Y: {self.y.describe()}"


def _form(given: Any) -> str:
    return "<by arm>" if isinstance(given, dict) and "type" not in given and {"x", "y"} & set(given) else "<shared>"


SharedOrByArm = Annotated[
    Annotated[AnyScheme, Tag("<shared>")] | Annotated[Observation, Tag("<by arm>")], Discriminator(_form)
]
