"""Families on a finite set of values."""

from hashlib import sha256
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field, PrivateAttr, SerializationInfo, model_serializer
from scipy import special

from efbench.arrays import Floats
from efbench.data.law import Shape
from efbench.generate.family import Discrete
from efbench.generate.pilot import read_pilot
from efbench.generate.spec import Count, Probability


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
    _sorted: bytes = PrivateAttr(default=b"")

    def model_post_init(self, context: Any) -> None:
        self._sorted = read_pilot((context or {}).get("folder", "."), self.file, self.column)

    @model_serializer
    def _by_content(self, info: SerializationInfo) -> dict[str, Any]:
        source = {"file": self.file, "column": self.column}
        content = source if info.context == "written" else {"sha256": sha256(self._sorted).hexdigest()}
        return {"family": self.family, **content, **({"cure": self.cure} if self.cure else {})}

    @property
    def is_time(self) -> bool:
        return bool(np.frombuffer(self._sorted)[0] > 0)

    def atoms(self) -> tuple[Floats, Floats]:
        values = np.frombuffer(self._sorted)
        last = np.flatnonzero(np.diff(values, append=np.inf))
        return values[last], (last + 1) / values.size

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return rng.choice(np.frombuffer(self._sorted), shape)
