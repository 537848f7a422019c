"""The quantities that summarise a fit, as draws and as numbers."""

from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple

import numpy as np

from efbench.analysis.description import median_of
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
        return " ".join(f"{words} {end:z.6g}" for words, end in named if end is not None)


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


def extrapolated(post: Posterior) -> dict[str, str]:
    """By quantity, where it lies, if the data alone put it beyond a limit. Only the model can then give it a value."""
    found = {}
    for name, arm in (("median_x", post.arms.x), ("median_y", post.arms.y)):
        median = median_of(arm)
        if median == -np.inf:
            found[name] = f"below the detection limit of {arm.upper.min():.6g}"
        elif median == np.inf and not post.fitted.discrete:  # A discrete model says that it is not reached.
            found[name] = f"beyond {arm.lower.max():.6g}, where the data end"
    return found | ({"median_difference": "where a median lies beyond a limit"} if found else {})


def hyperparameters(post: Posterior) -> dict[str, Floats]:
    return {name: draws for name, draws in post.parameters.items() if not name.startswith("beta[")}


def estimates(draws: dict[str, Floats], level: float) -> dict[str, Estimate]:
    return {name: Estimate.of(values, level) for name, values in draws.items()}
