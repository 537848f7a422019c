"""Families on a finite set of values."""

from hashlib import sha256
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import BeforeValidator, Field, PrivateAttr, SerializationInfo, model_serializer
from scipy import special

from efbench.arrays import Floats
from efbench.data.law import LEVELS, Shape
from efbench.generate.family import Discrete
from efbench.generate.pilot import Pilot, read_pilot
from efbench.generate.spec import Count, Probability
from efbench.io.document import Files

_COLUMN_KEYS = (
    "column", "event", "event_code", "start", "end", "group", "arm", "where", "missing", "not_missing", "nondetect",
    "nondetect_code", "limit", "count", "independent", "date_order", "sheet", "decimal", "delimiter", "encoding",
)  # fmt: skip
Cell = str | int | float


def _as_conditions(where: Any) -> Any:
    """As text, since a spec must be hashable."""
    if isinstance(where, dict):
        return [f"{column}={value}" for column, value in where.items()]
    return [where] if isinstance(where, str) else where


Conditions = Annotated[
    tuple[str, ...], BeforeValidator(_as_conditions, json_schema_input_type=dict[str, Cell] | list[str] | str)
]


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
    file: str = Field(description="A CSV, Excel, SAS, SPSS or Stata file, relative to the file that names it.")
    column: str | None = Field(default=None, description="The values or times.")
    event: str | None = Field(default=None, description="The column that tells events from censored times.")
    event_code: str | None = Field(default=None, description="The code of an event, if it is not 1, TRUE or yes.")
    start: str | None = Field(default=None, description="Start dates, in place of `column`.")
    end: str | None = Field(default=None, description="End dates; the time is the days between.")
    group: str | None = Field(default=None, description="The column of arm labels.")
    arm: str | None = Field(default=None, description="The label of the rows to use.")
    where: Conditions | None = Field(default=None, description="By column, the rows to keep.")
    missing: Cell | tuple[Cell, ...] | None = Field(default=None, description="More codes for a missing cell.")
    not_missing: Cell | tuple[Cell, ...] | None = Field(
        default=None, description="Numbers such as -999 that are true values."
    )
    nondetect: str | None = Field(default=None, description="The column that marks a value as a detection limit.")
    nondetect_code: Cell | None = Field(default=None, description="The code of a non-detect, if not 1, TRUE or yes.")
    limit: Cell | None = Field(default=None, description="The detection limit of cells such as ND, or its column.")
    count: str | None = Field(default=None, description="The column of each row's number of subjects.")
    independent: bool = Field(default=False, description="Each row is a subject, though an identifier repeats.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    delimiter: str | None = None
    encoding: str | None = None
    smooth: bool | None = Field(
        default=None, description="Draw continuous values. By default only `samplesize` does, where an effect needs it."
    )
    _pilot: Pilot = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        if (self.group is None) != (self.arm is None):
            raise ValueError("give both group, the column of labels, and arm, the label to use")
        if self.column is None and (self.start is None or self.end is None):
            raise ValueError("give the column of values, or start and end")
        if self.event_code is not None and self.event is None:
            raise ValueError("event_code needs event, the column that holds it")
        columns = {name: getattr(self, name) for name in _COLUMN_KEYS}
        self._pilot = read_pilot((context or {}).get("files", Files()).find(self.file, "pilot file"), **columns)
        if self.smooth:
            self.landmarks()  # A pilot that cannot be smoothed is refused here, where the message gets its line.

    @model_serializer
    def _by_content(self, info: SerializationInfo) -> dict[str, Any]:
        source = {name: getattr(self, name) for name in ("file", *_COLUMN_KEYS)}
        content = {"sha256": sha256(self._pilot.content).hexdigest(), "censored": self._pilot.censored}
        parts = (source if info.context == "written" else content) | {"cure": self.cure or None, "smooth": self.smooth}
        given = {name: part for name, part in parts.items() if part is not None and part is not False}
        return {"family": self.family} | {
            name: list(part) if isinstance(part, tuple) else part for name, part in given.items()
        }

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
