"""What a search for power can solve for. Each is a whole number, with whose root the probit of power rises evenly."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import ceil, floor, inf
from typing import Any, Literal, NamedTuple

from efbench.errors import InputError
from efbench.generate.design import Design, TwoLaws
from efbench.generate.follow_up import date_of_events
from efbench.study.spec.events import events_of

Solve = Literal["patients", "events", "follow-up"]
Interval = tuple[int, int | None]
_NEARLY_ALL = 0.99
"""Of the events that a trial can ever expect, the share that a search may wait for: the last take for ever."""


class Limits(NamedTuple):
    """Of the values to try."""

    smallest: int
    first: int
    largest: int


class Unknown(ABC):
    @abstractmethod
    def limits(self) -> Limits: ...

    @abstractmethod
    def applied(self, value: int, design: Design) -> Design:
        """The cell's design, or its null's, with this value."""

    @abstractmethod
    def in_words(self, value: int) -> str: ...

    @abstractmethod
    def interval(self, ends: Interval | None) -> dict[str, Any]:
        """The entry of a record that gives the answer's interval."""


@dataclass(frozen=True)
class Patients(Unknown):
    """The size of the smaller arm. The arms keep their ratio."""

    design: Design
    max_n: int

    def _sizes(self, n: int) -> tuple[int, int]:
        smaller = min(self.design.n_x, self.design.n_y)
        return -(-n * self.design.n_x // smaller), -(-n * self.design.n_y // smaller)

    def limits(self) -> Limits:
        smaller, larger = sorted([self.design.n_x, self.design.n_y])
        fewest = max(2, self.design.smallest_arm)
        return Limits(fewest, smaller, max(fewest, self.max_n * smaller // larger))

    def applied(self, value: int, design: Design) -> Design:
        return design.resized(*self._sizes(value))

    def in_words(self, value: int) -> str:
        return "{:,} in X and {:,} in Y".format(*self._sizes(value))

    def interval(self, ends: Interval | None) -> dict[str, Any]:
        return {"n_x_interval": ends and [end and self._sizes(end)[0] for end in ends]}


@dataclass(frozen=True)
class EventCount(Unknown):
    """The events of a trial's final look, in both arms together."""

    design: TwoLaws

    def _events_by(self, date: float) -> float:
        return self.design.follow_up.events_by(self.design.x, self.design.y, date)

    def limits(self) -> Limits:
        largest = floor(_NEARLY_ALL * self._events_by(inf))
        stated = events_of(self.design)
        return Limits(2, stated.wanted if stated else largest, largest)

    def applied(self, value: int, design: Design) -> Design:
        assert isinstance(design, TwoLaws)
        return design.rescheduled(events=value)

    def in_words(self, value: int) -> str:
        return f"{value:,} events"

    def interval(self, ends: Interval | None) -> dict[str, Any]:
        return {"events_interval": ends and list(ends)}


class FollowUpTime(EventCount):
    """The time from the last entry to the final look. What is searched is the events that can be expected by then.

    `design` has no end. A trial that waits for events still does so, and any other is given an end.
    """

    @property
    def _accrual_end(self) -> float:
        return self.design.observation.accrual_end(self.design.n_x + self.design.n_y)

    def _date(self, events: int) -> float:
        return float(f"{date_of_events(self.design.follow_up, self.design.x, self.design.y, events):.6g}")

    def limits(self) -> Limits:
        smallest, first, largest = super().limits()
        return Limits(min(max(smallest, ceil(self._events_by(self._accrual_end))), largest), first, largest)

    def applied(self, value: int, design: Design) -> Design:
        assert isinstance(design, TwoLaws)
        if events_of(self.design):
            return design.rescheduled(events=value, end=None)
        return design.rescheduled(end=self._date(value))

    def in_words(self, value: int) -> str:
        return f"a follow-up of {self._date(value) - self._accrual_end:.3g}"

    def interval(self, ends: Interval | None) -> dict[str, Any]:
        return {"follow_up_interval": ends and [end and self._date(end) - self._accrual_end for end in ends]}


def unknown_of(design: Design, solve: Solve, max_n: int) -> Unknown:
    if solve == "patients":
        if (events := events_of(design)) and events.out_of_reach:
            raise InputError(f"{events.shortfall}; ask for fewer events, or enrol more patients")
        return Patients(design, max_n)
    if not (isinstance(design, TwoLaws) and design.trial):
        raise InputError(f"only a trial can be solved for its {solve}; give it `censoring: {{type: trial, ...}}`")
    if len({trial.end for trial in design.observation.trials}) > 1:
        raise InputError(f"to be solved for its {solve}, a trial must have one end for both arms")
    sought = EventCount(design) if solve == "events" else FollowUpTime(design.rescheduled(end=None))
    if sought.limits().largest < 2:
        raise InputError("the trial can expect hardly any events; enrol more patients")
    return sought
