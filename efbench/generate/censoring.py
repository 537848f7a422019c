"""How a study observes its values."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.law import Law, Shape
from efbench.data.sample import Censoring, Sample
from efbench.generate.distributions import Distribution
from efbench.generate.family import Family
from efbench.generate.fraction import moved
from efbench.generate.spec import Count, NonNegative, Number, Positive, Share, Spec
from efbench.kernels.variates import censor_right

Time = Annotated[
    Annotated[Number, Tag("<number>")] | Annotated[Distribution, Tag("<law>")],
    Discriminator(lambda given: "<law>" if isinstance(given, dict | Family) else "<number>"),
]


class Scheme(Spec):
    """The censoring of one arm."""

    kinds: ClassVar[Censoring]

    @abstractmethod
    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        """Censor a batch of values, which may be overwritten. `x` is the first arm's distribution."""

    @property
    def ends(self) -> bool:
        """Follow-up ends for everyone, the cured too."""
        return True

    def lasts(self, times: Floats, x: Family, date: float) -> Floats:
        """The chance that right censoring spares a subject until each time. A trial is analysed by `date`."""
        return np.ones(times.size)

    def fixed_ends(self, date: float) -> list[float]:
        """The times at which that chance drops to 0."""
        return []

    def check(self, x: Family) -> None:
        """Raise ValueError if the scheme cannot be met."""


class Complete(Scheme):
    kinds = Censoring.NONE
    type: Literal["none"]

    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        return Sample(values, values)

    @property
    def ends(self) -> bool:
        return False

    def describe(self) -> str:
        return "none"


class OneSided(Scheme):
    at: Time | None = Field(default=None, description="A fixed limit, or the distribution of each subject's own.")
    fraction: Share | None = Field(default=None, description="The share of X to censor.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.at is None) == (self.fraction is None):
            raise ValueError("give either at or fraction")
        return self

    def _limits(self, rng: Generator, shape: Shape, x: Family) -> Floats | float:
        if self.at is not None:
            return _draw(self.at, rng, shape)
        above = self.fraction if self.kinds == Censoring.RIGHT else 1 - (self.fraction or 0)
        return moved(x, above).draw(rng, shape)


class Right(OneSided):
    kinds = Censoring.RIGHT
    type: Literal["right"]

    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        limits = self._limits(rng, values.shape, x)
        lower = limits if isinstance(limits, np.ndarray) else np.full(values.shape, limits)
        censor_right(values.reshape(-1), lower.reshape(-1))
        return Sample(lower, values)

    def lasts(self, times: Floats, x: Family, date: float) -> Floats:
        return 1 - moved(x, self.fraction).cdf(times) if self.at is None else _outlasts(self.at, times)

    def fixed_ends(self, date: float) -> list[float]:
        return [self.at] if isinstance(self.at, float) else []

    @property
    def ends(self) -> bool:
        return not (isinstance(self.at, Family) and self.at.cured)

    def check(self, x: Family) -> None:
        if self.fraction is not None and self.fraction <= x.cure:
            raise ValueError(f"fraction must be above X's cure ({x.cure:g}), since the cured are always censored")


class Left(OneSided):
    kinds = Censoring.LEFT
    type: Literal["left"]

    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        limits = self._limits(rng, values.shape, x)
        return Sample(np.where(values <= limits, -np.inf, values), np.maximum(values, limits))

    def detects(self, values: Floats, x: Family) -> Floats:
        """The chance that a subject's limit lies below each value."""
        if self.at is None:
            return moved(x, 1 - (self.fraction or 0)).cdf(values)
        return 1 - _outlasts(self.at, values)

    @property
    def ends(self) -> bool:
        return False

    def check(self, x: Family) -> None:
        if isinstance(self.at, Family) and self.at.cured:
            raise ValueError("a detection limit cannot have a cure")


class Visits(Scheme):
    kinds = Censoring.ANY
    type: Literal["interval"]
    visits: tuple[Number, ...] = Field(min_length=1, max_length=10_000, description="The scheduled times.")
    miss: Share = Field(default=0.0, description="The chance of missing each visit.")
    jitter: NonNegative = Field(default=0.0, description="A visit falls uniformly within this of its schedule.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if any(later <= earlier for earlier, later in pairwise(self.visits)):
            raise ValueError("visits must increase")
        return self

    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        lower, upper = np.full(values.shape, -np.inf), np.full(values.shape, np.inf)
        for scheduled in self.visits:
            time = scheduled + (rng.uniform(-self.jitter, self.jitter, values.shape) if self.jitter else 0)
            attended = rng.random(values.shape) >= self.miss if self.miss else True
            found = values <= time
            lower = np.maximum(lower, np.where(attended & ~found, time, -np.inf))
            upper = np.minimum(upper, np.where(attended & found, time, np.inf))
        return Sample(lower, upper)


class CurrentStatus(Scheme):
    kinds = Censoring.LEFT | Censoring.RIGHT
    type: Literal["current-status"]
    at: Time = Field(description="The time of each subject's one inspection.")

    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        time = _draw(self.at, rng, values.shape)
        found = values <= time
        return Sample(np.where(found, -np.inf, time), np.where(found, time, np.inf))

    def check(self, x: Family) -> None:
        if isinstance(self.at, Family) and self.at.cured:
            raise ValueError("an inspection time cannot have a cure")


class Trial(Scheme):
    kinds = Censoring.RIGHT
    type: Literal["trial"]
    accrual: NonNegative = Field(default=0.0, description="Patients enter uniformly over this time.")
    dropout: Time | None = Field(default=None, description="The time from entry to dropping out.")
    events: Count | None = Field(default=None, description="Analyse at this many events in both arms together.")
    end: Positive | None = Field(default=None, description="Analyse at this time after accrual starts, at the latest.")

    @model_validator(mode="after")
    def _is_analysed(self) -> Self:
        if self.events is None and self.end is None:
            raise ValueError("a trial needs events or end, to say when it is analysed")
        return self

    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        return self.enrol(values, rng).analysed_at(self.end or np.inf)

    def lasts(self, times: Floats, x: Family, date: float) -> Floats:
        to_spare = min(date, self.end or np.inf) - times
        entered = np.clip(to_spare / self.accrual, 0, 1) if self.accrual else to_spare >= 0
        return np.asarray(entered * _outlasts(np.inf if self.dropout is None else self.dropout, times))

    def fixed_ends(self, date: float) -> list[float]:
        return [min(date, self.end or np.inf), *([self.dropout] if isinstance(self.dropout, float) else [])]

    def enrol(self, values: Floats, rng: Generator) -> "Cohort":
        entry = rng.uniform(0, self.accrual, values.shape)
        dropout = np.inf if self.dropout is None else _draw(self.dropout, rng, values.shape)
        return Cohort(values, entry, dropout, np.where(values <= dropout, entry + values, np.inf))

    def analysis_date(self, event_dates: Floats, accrued: float) -> Floats:
        """For each row of both arms' dates, as a column: that of the last event wanted, or the `end` if earlier."""
        assert self.events
        date = np.minimum(np.partition(event_dates, self.events - 1)[:, [self.events - 1]], self.end or np.inf)
        if np.isinf(date).any():  # Too few events will ever be seen: analyse at the last, once all have entered.
            last = event_dates.max(1, where=event_dates < np.inf, initial=accrued, keepdims=True)
            date = np.where(np.isinf(date), last, date)
        return np.asarray(date)

    def check(self, x: Family) -> None:
        dropout = self.dropout
        if not (dropout.is_time if isinstance(dropout, Family) else dropout is None or dropout > 0):
            raise ValueError("dropout must be a positive time, or a distribution of times")
        if not x.is_time:
            raise ValueError(f"a trial needs a distribution of times, and {x.describe()} can be negative or 0")


@dataclass(frozen=True)
class Cohort:
    values: Floats
    entry: Floats
    dropout: Floats | float
    event_dates: Floats
    """Infinite for those whose event is never seen."""

    def analysed_at(self, date: Floats | float) -> Sample:
        """A patient who has not entered by then is censored at 0."""
        seen = self.event_dates <= date
        followed = np.maximum(np.minimum(self.dropout, date - self.entry), 0)
        return Sample.right_censored(np.where(seen, self.values, followed), seen)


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
        analyses = {(arm.events, arm.end) if isinstance(arm, Trial) else (None, None) for arm in (self.x, self.y)}
        if len(analyses) > 1 and any(events for events, _ in analyses):
            raise ValueError("events are counted over both arms, so both must be trials with the same events and end")
        return self

    @property
    def events(self) -> int | None:
        return self.x.events if isinstance(self.x, Trial) else None

    def observe(self, first: Floats, second: Floats, rng: Generator, x: Family) -> TwoArms:
        if not (isinstance(self.x, Trial) and isinstance(self.y, Trial)):
            return TwoArms(self.x.observe(first, rng, x), self.y.observe(second, rng, x))
        of_x, of_y = self.x.enrol(first, rng), self.y.enrol(second, rng)
        dates: list[Floats | float] = [self.x.end or np.inf, self.y.end or np.inf]
        if self.x.events:
            event_dates = np.concatenate([of_x.event_dates, of_y.event_dates], axis=1)
            dates = [self.x.analysis_date(event_dates, accrued=max(self.x.accrual, self.y.accrual))] * 2
        entry = np.concatenate([of_x.entry, of_y.entry], axis=1)
        return TwoArms(of_x.analysed_at(dates[0]), of_y.analysed_at(dates[1]), entry=entry)

    def describe(self) -> str:
        return self.x.describe() if self.x == self.y else f"X: {self.x.describe()}; Y: {self.y.describe()}"


def _form(given: Any) -> str:
    return "<by arm>" if isinstance(given, dict) and "type" not in given and {"x", "y"} & set(given) else "<shared>"


SharedOrByArm = Annotated[
    Annotated[AnyScheme, Tag("<shared>")] | Annotated[Observation, Tag("<by arm>")], Discriminator(_form)
]


def _outlasts(end: Law | float, times: Floats) -> Floats:
    return 1 - end.cdf(times) if isinstance(end, Law) else (times <= end).astype(float)


def _draw(time: Law | float, rng: Generator, shape: Shape) -> Floats | float:
    return time.draw(rng, shape) if isinstance(time, Law) else time
