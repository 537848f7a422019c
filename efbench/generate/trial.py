"""A trial as a study file states it: its accrual, its dropout, when it is analysed and when it may stop."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from efbench.arrays import Floats
from efbench.data.sample import Censoring, Sample
from efbench.generate.accrual import Accrual, AccrualRates, Entry
from efbench.generate.censoring import Scheme, Time, draw_time, outlasts
from efbench.generate.cohort import Cohort
from efbench.generate.family import Family
from efbench.generate.spec import NUMERIC, Count, Number, Positive

MAX_LOOKS = 20
Spending = Literal["obrien-fleming", "pocock", "hwang-shih-decani"]


def _part(share: float, whole: int) -> int:
    """A half is rounded up, also where the product falls a hair short of it."""
    return max(1, int(share * whole + 0.5 + 1e-9))


def _not_ambiguous(given: Any) -> Any:
    if isinstance(given, float) and given == 1:
        raise ValueError("1.0 could be one event or all of them; give a count, or a share below 1")
    return given


Events = Annotated[
    Annotated[Count, Tag("<count>")] | Annotated[float, Field(gt=0, lt=1), Tag("<share>")],
    Discriminator(lambda given: "<share>" if isinstance(given, float) and 0 < given < 1 else "<count>"),
    BeforeValidator(_not_ambiguous),
]
Futility = Annotated[
    Annotated[Number, Tag("<all>")] | Annotated[tuple[Number | None, ...], Tag("<each>")],
    Discriminator(lambda given: "<each>" if isinstance(given, list | tuple) else "<all>"),
]


class Trial(Scheme):
    kinds = Censoring.RIGHT
    type: Literal["trial"]
    accrual: Accrual = Field(default=0.0, description="The time over which patients enter, or their rates.")
    dropout: Time | None = Field(default=None, description="The time from entry to dropping out.")
    events: Events | None = Field(
        default=None, description="Analyse at this many events in both arms together, or at this share of the patients."
    )
    end: Positive | None = Field(default=None, description="Analyse at this time after accrual starts, at the latest.")
    looks: tuple[Positive, ...] = Field(default=(), description="Look at the data at these shares of `events`.")
    dates: tuple[Positive, ...] = Field(default=(), description="Look at the data on these dates.")
    spending: Spending = Field(default="obrien-fleming", description="How the looks share alpha.")
    gamma: Annotated[float, Field(ge=-40, le=40), NUMERIC] = Field(
        default=-4.0, description="Of hwang-shih-decani spending. The lower, the less is spent early."
    )
    futility: Futility | None = Field(
        default=None, description="Stop at an interim look if z is below this: one number, or one for each."
    )

    @model_validator(mode="after")
    def _is_analysed(self) -> Self:
        if self.events is None and self.end is None:
            raise ValueError("a trial needs events or end, to say when it is analysed")
        return self

    @model_validator(mode="after")
    def _looks_fit(self) -> Self:
        if self.looks and self.dates:
            raise ValueError("give either looks, which are shares of the events, or dates")
        if max(self.looks, default=0) > 1:
            raise ValueError("looks are shares of the events, such as [0.5, 0.75, 1]; for dates, use the key `dates`")
        if self.looks and self.events is None:
            raise ValueError("looks are shares of `events`, which is missing; for dates, use the key `dates`")
        if any(later <= earlier for earlier, later in pairwise(self.looks or self.dates)):
            raise ValueError(f"{'looks' if self.looks else 'dates'} must increase")
        if self.end is not None and max(self.dates, default=0) > self.end:
            raise ValueError(f"the look at {self.dates[-1]:g} comes after the trial's end at {self.end:g}")
        if self.interims >= MAX_LOOKS:
            raise ValueError(f"a trial can have up to {MAX_LOOKS} looks, not {self.interims + 1}")
        return self

    @model_validator(mode="after")
    def _rules_fit(self) -> Self:
        if "gamma" in self.model_fields_set and self.spending != "hwang-shih-decani":
            raise ValueError("gamma needs `spending: hwang-shih-decani`")
        if not (self.looks or self.dates) and ("spending" in self.model_fields_set or self.futility is not None):
            raise ValueError("spending and futility need interim looks; give looks or dates")
        if isinstance(self.futility, tuple) and len(self.futility) != self.interims:
            raise ValueError(
                f"futility needs one entry for each interim look: {self.interims}, not {len(self.futility)}; "
                "null stands for no bound"
            )
        return self

    @property
    def interim_dates(self) -> tuple[float, ...]:
        return tuple(date for date in self.dates if date != self.end)

    @property
    def interims(self) -> int:
        """The number of looks before the final one."""
        return len(self.interim_dates) + sum(share < 1 for share in self.looks)

    @property
    def futility_bounds(self) -> tuple[float | None, ...]:
        return self.futility[: self.interims] if isinstance(self.futility, tuple) else (self.futility,) * self.interims

    @property
    def has_looks_or_rates(self) -> bool:
        return bool(self.looks or self.dates) or isinstance(self.accrual, AccrualRates)

    @property
    def schedule(self) -> tuple[object, ...]:
        """What two arms must share, to be analysed together."""
        rates = self.accrual if isinstance(self.accrual, AccrualRates) else None
        return rates, self.events, self.end, self.looks, self.dates, self.spending, self.gamma, self.futility

    def rescheduled(self, changes: dict[str, Any]) -> Self:
        """A last date that stood for the end does not outlive it."""
        return self.changed(changes | ({"dates": self.interim_dates} if "end" in changes else {}))

    def event_counts(self, patients: int) -> list[int]:
        """The events that each look waits for. If the interim looks are at dates, only the final one has an entry."""
        if self.events is None:
            return []
        final = _part(self.events, patients) if self.events < 1 else int(self.events)
        return [*(_part(share, final) for share in self.looks if share < 1), final]

    def entry(self, patients: int) -> Entry:
        return Entry.of(self.accrual, patients)

    def enrol(self, values: Floats, rng: Generator, patients: int) -> Cohort:
        """One arm, of a trial with so many `patients` in all."""
        entry = self.entry(patients).draw(rng, values.shape)
        dropout = np.inf if self.dropout is None else draw_time(self.dropout, rng, values.shape)
        return Cohort(values, entry, dropout if isinstance(dropout, np.ndarray) else np.full(values.shape, dropout))

    def look_dates(self, event_dates: Floats, accrued: float) -> Floats:
        """A row for each look, from a row of both arms' dates for each trial. None comes after the final look."""
        event_dates.sort(axis=1)
        *interims, final = event_dates[:, np.array(self.event_counts(event_dates.shape[1])) - 1].T
        final = np.minimum(final, self.end or np.inf)
        if np.isinf(final).any():  # Too few events will ever be seen: analyse at the last, once all have entered.
            final = np.where(np.isinf(final), event_dates.max(1, where=event_dates < np.inf, initial=accrued), final)
        return np.array([*(np.minimum(date, final) for date in (*interims, *self.interim_dates)), final])

    def fixed_look_dates(self, trials: int) -> Floats:
        """The same, if no look waits for events."""
        assert self.end
        return np.repeat(np.minimum([*self.interim_dates, self.end], self.end)[:, None], trials, axis=1)

    def observe(self, values: Floats, rng: Generator, x: Family) -> Sample:
        """When the other arm is not in a trial."""
        return self.enrol(values, rng, values.shape[1]).known_on(self.fixed_look_dates(len(values))[-1])[0]

    def lasts(self, times: Floats, x: Family, date: float, patients: int) -> Floats:
        entered = self.entry(patients).share_by(min(date, self.end or np.inf) - times)
        return np.asarray(entered * outlasts(np.inf if self.dropout is None else self.dropout, times))

    def fixed_ends(self, date: float) -> list[float]:
        return [min(date, self.end or np.inf), *([self.dropout] if isinstance(self.dropout, float) else [])]

    def check(self, x: Family) -> None:
        dropout = self.dropout
        if not (dropout.is_time if isinstance(dropout, Family) else dropout is None or dropout > 0):
            raise ValueError("dropout must be a positive time, or a distribution of times")
        if not x.is_time:
            raise ValueError(f"a trial needs a distribution of times, and {x.describe()} can be negative or 0")

    def check_size(self, patients: int) -> None:
        counts = self.event_counts(patients)
        if counts and counts[-1] > patients:
            raise ValueError(f"{patients} patients cannot have {counts[-1]} events")
        for earlier, later in pairwise(counts):
            if earlier == later:
                raise ValueError(f"of {counts[-1]} events, two looks would both fall at event {later}")
