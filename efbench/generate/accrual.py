"""When a trial's patients enter."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from numpy.random import Generator
from pydantic import Discriminator, Field, Tag, model_validator

from efbench.arrays import Floats
from efbench.data.law import Shape
from efbench.generate.spec import NonNegative, Positive, Spec
from efbench.kernels.trials import enter


class AccrualRates(Spec):
    """Patients enter at these rates until all have entered."""

    rates: tuple[NonNegative, ...] = Field(
        min_length=1, max_length=1000, description="Patients per time unit, in both arms together."
    )
    breaks: tuple[Positive, ...] = Field(default=(), description="The dates at which the rate changes.")

    @model_validator(mode="after")
    def _pieces_fit(self) -> Self:
        if len(self.breaks) != len(self.rates) - 1:
            raise ValueError(f"give one break fewer than rates: {len(self.rates) - 1}, not {len(self.breaks)}")
        if any(later <= earlier for earlier, later in pairwise(self.breaks)):
            raise ValueError("breaks must increase")
        if not self.rates[-1]:
            raise ValueError("the last rate holds until all have entered, so it must be above 0")
        return self


Accrual = Annotated[
    Annotated[NonNegative, Tag("<period>")] | Annotated[AccrualRates, Tag("<rates>")],
    Discriminator(lambda given: "<rates>" if isinstance(given, dict | AccrualRates) else "<period>"),
]


@dataclass(frozen=True, eq=False)
class Entry:
    """The law of a patient's date of entry. The share that has entered rises linearly from each date to the next."""

    dates: Floats
    shares: Floats

    @classmethod
    def of(cls, accrual: float | AccrualRates, patients: int) -> Self:
        if not isinstance(accrual, AccrualRates):
            return cls(np.array([0.0, accrual]), np.array([0.0, 1.0]))
        starts, rates = np.array([0.0, *accrual.breaks]), np.array(accrual.rates)
        entered = np.append(0, np.cumsum(rates[:-1] * np.diff(starts)))
        pieces = int(np.searchsorted(entered, patients))
        end = starts[pieces - 1] + (patients - entered[pieces - 1]) / rates[pieces - 1]
        return cls(np.append(starts[:pieces], end), np.append(entered[:pieces] / patients, 1))

    @property
    def end(self) -> float:
        return float(self.dates[-1])

    def share_by(self, dates: Floats) -> Floats:
        return np.interp(dates, self.dates, self.shares) if self.end else (dates >= 0).astype(float)

    def draw(self, rng: Generator, shape: Shape) -> Floats:
        entry = rng.random(shape)
        enter(self.shares, self.dates, entry)
        return entry
