"""X in strata, each with its own share of the subjects and its own distribution."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Discriminator, Field, Tag, model_validator

from efbench.arrays import Floats, Ints
from efbench.data.blend import InStrata
from efbench.data.law import Law, Shape
from efbench.generate.distributions import Blended, Distribution, checked_shares
from efbench.generate.spec import Positive


class Strata(Blended):
    family: Literal["strata"] = "strata"
    strata: tuple[Distribution, ...] = Field(min_length=2, max_length=100, description="Each one's distribution.")
    shares: tuple[Positive, ...] | None = Field(default=None, description="Equal by default. They sum to 1.")

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        checked_shares(self.shares, len(self.strata), "shares", "strata")
        if self.cure:
            raise ValueError("give cure to each stratum")
        return self

    @property
    def blend(self) -> InStrata:
        return InStrata(checked_shares(self.shares, len(self.strata), "shares", "strata"), self.strata)

    def by_stratum(self) -> list[tuple[float, Law]]:
        return self.blend.by_stratum()

    def describe(self) -> str:
        return self.blend.describe()

    def smoothed(self) -> Self:
        return self.changed({"strata": tuple(stratum.smoothed() for stratum in self.strata)})

    def uncured(self) -> Self:
        return self.changed({"strata": tuple(stratum.uncured() for stratum in self.strata)})

    @property
    def is_time(self) -> bool:
        return all(stratum.is_time for stratum in self.strata)

    @property
    def cured_share(self) -> float:
        return float(np.dot(self.blend.shares, [stratum.cure for stratum in self.strata]))


def stratum_sizes(law: Law, n: int) -> Ints:
    """Randomisation within strata gives each arm every stratum's share, rounded by the largest remainders."""
    exact = n * np.array([share for share, _ in law.by_stratum()])
    sizes: Ints = np.floor(exact + 1e-9).astype(np.int64)
    sizes[np.argsort(np.round(sizes - exact, 9), kind="stable")[: n - sizes.sum()]] += 1
    return sizes


def draw_by_stratum(law: Law, rng: Generator, shape: Shape) -> Floats:
    """An arm's values, stratum after stratum."""
    rows, n = shape
    parts = zip(law.by_stratum(), stratum_sizes(law, n).tolist(), strict=True)
    return np.concatenate([stratum.draw(rng, (rows, size)) for (_, stratum), size in parts], axis=1)


def _form(given: Any) -> str:
    return "<strata>" if isinstance(given, dict) and "strata" in given else "<whole>"


FirstArm = Annotated[Annotated[Distribution, Tag("<whole>")] | Annotated[Strata, Tag("<strata>")], Discriminator(_form)]
