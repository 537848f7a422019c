"""The quantities that summarise a fit, as draws and as numbers."""

from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple

import numpy as np

from efbench.arrays import Floats
from efbench.data.resolution import default_floors, default_horizons
from efbench.models.posterior import Posterior, band


class Limits(NamedTuple):
    """Values at or below the floor, and those above the horizon, count as tied in the restricted precedence."""

    horizon: float | None
    floor: float | None

    @classmethod
    def of(cls, post: Posterior, horizon: float | None = None) -> "Limits":
        """Where follow-up ends, unless a `horizon` is given, and where detection does."""
        arms = post.arms[None]
        top = float(default_horizons(arms)[0]) if horizon is None else horizon
        bottom = min(float(default_floors(arms)[0]), top)
        return cls(top if isfinite(top) else None, bottom if isfinite(bottom) else None)

    def __str__(self) -> str:
        named = (("from", self.floor), ("up to", self.horizon))
        return " ".join(f"{words} {end:g}" for words, end in named if end is not None)


@dataclass(frozen=True)
class Estimate:
    """NaN where too many draws leave it undefined, and infinite where a median is not reached."""

    mean: float
    median: float
    lower: float
    upper: float

    @classmethod
    def of(cls, draws: Floats, level: float) -> "Estimate":
        defined = draws[~np.isnan(draws)]
        if defined.size < draws.size * (1 + level) / 2:
            return cls(*[np.nan] * 4)
        with np.errstate(invalid="ignore"):
            return cls(*map(float, band(defined[None], level)))


def quantities(post: Posterior, limits: Limits) -> dict[str, Floats]:
    found = {"precedence": post.precedence()}
    if str(limits):
        found["restricted_precedence"] = post.precedence(*limits)
    found["median_x"], found["median_y"] = post.quantile(0.5)
    return found | {"median_difference": post.median_difference()}


def hyperparameters(post: Posterior) -> dict[str, Floats]:
    return {name: draws for name, draws in post.parameters.items() if not name.startswith("beta[")}


def estimates(draws: dict[str, Floats], level: float) -> dict[str, Estimate]:
    return {name: Estimate.of(values, level) for name, values in draws.items()}
