"""Whether a trial can have the events that it is to be analysed at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, sqrt

from scipy.special import ndtr

from efbench.generate.design import Design, TwoLaws
from efbench.study.plan import Cell

_RARELY = 0.05


@dataclass(frozen=True)
class Events:
    wanted: int
    possible: float
    """Those that it can expect by its end date or, if it has none, ever."""
    patients: int
    end: float | None

    @property
    def expected(self) -> int:
        return min(self.wanted, round(self.possible))

    @property
    def out_of_reach(self) -> bool:
        """A trial with an end date is meant to stop there if it must."""
        return self.end is None and self.expected < self.wanted

    @property
    def shortfall(self) -> str | None:
        """In words, unless the trial nearly always has its events."""
        by = "however long they are followed" if self.end is None else f"by the end at {self.end:g}"
        limit = f"{self.patients:,} patients can yield about {self.possible:,.0f} events {by}"
        if self.expected < self.wanted:
            return f"{limit}, not {self.wanted:,}"
        sd = sqrt(max(self.possible * (1 - self.possible / self.patients), 1e-12))
        short = float(ndtr((self.wanted - 0.5 - self.possible) / sd))
        return f"{limit}, so about {short:.0%} of trials fall short of {self.wanted:,}" if short > _RARELY else None


def events_of(design: Design) -> Events | None:
    """None unless it is a trial that is analysed at a number of events."""
    if not (isinstance(design, TwoLaws) and (trial := design.trial) and trial.events):
        return None
    patients, possible = design.n_x + design.n_y, design.follow_up.events_by(design.x, design.y, inf)
    return Events(trial.event_counts(patients)[-1], possible, patients, trial.end)


def events_caution(cells: Sequence[Cell], designs: Mapping[str, Design]) -> str | None:
    """For the first trial that may wait in vain for its events, having no end date to stop at."""
    for cell in cells:
        design = designs[cell.key]
        if cell.added or not design.trial or design.trial.end is not None:
            continue
        if (events := events_of(design)) and events.shortfall:
            return f"In {cell.describe()}: {events.shortfall}. A trial that falls short is analysed at its last event."
    return None
