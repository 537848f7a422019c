"""A batch of simulated trials, and what each look at them sees."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.sample import Sample
from efbench.kernels.trials import date_events, follow


@dataclass(frozen=True, eq=False)
class Cohort:
    """One arm's patients, with a row for each trial."""

    values: Floats
    entry: Floats
    dropout: Floats

    def known_on(self, dates: Floats) -> tuple[Sample, Floats, Floats]:
        """The arm on each trial's date, with its numbers of events and of patients who have entered."""
        (lower, upper), counts = np.empty((2, *self.values.shape)), np.empty((2, len(dates)))
        follow(self.values, self.entry, self.dropout, dates, lower, upper, counts)
        return Sample(lower, upper), counts[0], counts[1]


def event_dates(x: Cohort, y: Cohort) -> Floats:
    """Of both arms; infinite for those whose event is never seen."""
    n_x = x.values.shape[1]
    dates = np.empty((len(x.values), n_x + y.values.shape[1]))
    date_events(x.values, x.entry, x.dropout, 0, dates)
    date_events(y.values, y.entry, y.dropout, n_x, dates)
    return dates


@dataclass(frozen=True, eq=False)
class Look:
    """A batch of data sets at one analysis. Data that are not a trial's have one look, with their arms alone."""

    arms: TwoArms
    """Every patient has a place here. One who has not entered is censored at 0."""
    date: Floats | None = None
    events: Floats | None = None
    enrolled: Floats | None = None
    absent: Floats | None = None
    """A column for each arm: how many have not entered, and so are to be left out of the data."""

    def __getitem__(self, rows: Any) -> "Look":
        facts = (None if fact is None else fact[rows] for fact in (self.date, self.events, self.enrolled, self.absent))
        return Look(self.arms[rows], *facts)

    @property
    def progress(self) -> dict[str, Floats]:
        """Under the names that results give them."""
        facts = {"duration": self.date, "events": self.events, "enrolled": self.enrolled}
        return {name: values for name, values in facts.items() if values is not None}

    def without_strata(self) -> "Look":
        return self if self.arms.strata is None else replace(self, arms=replace(self.arms, strata=None))

    def data_set(self, row: int) -> TwoArms:
        """One replicate without its absent patients, as a batch of one."""
        arms = self.arms[row]
        if self.absent is None or arms.entry is None:
            return arms[None]
        # By the order of entry, since the arms may end on different dates.
        by_arm = zip(np.split(arms.entry, [arms.x.n]), self.absent[row], strict=True)
        in_x, in_y = (entry.argsort().argsort() < entry.size - absent for entry, absent in by_arm)
        present = np.concatenate([in_x, in_y])
        strata = None if arms.strata is None else arms.strata[present]
        return TwoArms(arms.x[in_x], arms.y[in_y], strata, arms.entry[present])[None]
