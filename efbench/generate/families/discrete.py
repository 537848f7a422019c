"""Families on a finite set of values."""

from hashlib import sha256
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, PrivateAttr, SerializationInfo, model_serializer
from scipy import special

from efbench.arrays import Floats
from efbench.data.law import LEVELS, Shape
from efbench.generate.family import Discrete
from efbench.generate.pilot import Pilot, read_pilot
from efbench.generate.spec import Count, Probability

_COLUMN_KEYS = ("column", "event", "event_code", "group", "arm")


class Binomial(Discrete):
    family: Literal["binomial"]
    trials: Annotated[Count, Field(le=100_000)]
    p: Probability

    def atoms(self) -> tuple[Floats, Floats]:
        counts = np.arange(self.trials + 1)
        return counts.astype(float), special.bdtr(counts, self.trials, self.p)

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return rng.binomial(self.trials, self.p, shape).astype(float)


class Empirical(Discrete):
    """Draws with replacement from a column of a pilot data set."""

    family: Literal["empirical"]
    file: str = Field(description="A CSV, TSV or xlsx file, relative to the file that names it.")
    column: str
    event: str | None = Field(default=None, description="The column that tells events from censored times.")
    event_code: str | None = Field(default=None, description="The code of an event, if it is not 1, TRUE or yes.")
    group: str | None = Field(default=None, description="The column of arm labels.")
    arm: str | None = Field(default=None, description="The label of the rows to use.")
    smooth: bool | None = Field(
        default=None, description="Draw continuous values. By default only `samplesize` does, where an effect needs it."
    )
    _pilot: Pilot = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        if (self.group is None) != (self.arm is None):
            raise ValueError("give both group, the column of labels, and arm, the label to use")
        if self.event_code is not None and self.event is None:
            raise ValueError("event_code needs event, the column that holds it")
        columns = {name: getattr(self, name) for name in _COLUMN_KEYS}
        self._pilot = read_pilot((context or {}).get("folder", "."), self.file, **columns)
        if self.smooth:
            self.landmarks()  # A pilot that cannot be smoothed is refused here, where the message gets its line.

    @model_serializer
    def _by_content(self, info: SerializationInfo) -> dict[str, Any]:
        source = {name: getattr(self, name) for name in ("file", *_COLUMN_KEYS)}
        content = {"sha256": sha256(self._pilot.content).hexdigest(), "censored": self._pilot.censored}
        parts = (source if info.context == "written" else content) | {"cure": self.cure, "smooth": self.smooth}
        return {"family": self.family} | {name: part for name, part in parts.items() if part}

    def smoothed(self) -> Self:
        return self.changed({"smooth": True}) if self.smooth is None else self

    @property
    def is_time(self) -> bool:
        return bool(self.atoms()[0][0] > 0)

    @property
    def has_atoms(self) -> bool:
        return not self.smooth or bool(self._pilot.smooth[1][0])

    def atoms(self) -> tuple[Floats, Floats]:
        return self._pilot.atoms

    def landmarks(self) -> Floats:
        if not self.smooth:
            return super().landmarks()
        knots = self._pilot.smooth[0]
        return np.union1d(np.append(knots, knots[0] - 1e-7 * (knots[1] - knots[0])), self._quantile(LEVELS))

    def _cdf(self, t: Floats) -> Floats:
        return np.interp(t, *self._pilot.smooth, left=0) if self.smooth else super()._cdf(t)

    def _quantile(self, p: Floats) -> Floats:
        return np.interp(p, *self._pilot.smooth[::-1]) if self.smooth else super()._quantile(p)

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        if self.smooth or self._pilot.censored:
            return super()._draw(rng, shape)
        return rng.choice(self._pilot.values, shape)
