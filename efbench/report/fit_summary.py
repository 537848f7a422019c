"""The quantities that summarise a fit, as draws, as numbers and as table rows."""

from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple

import numpy as np

from efbench.arrays import Floats
from efbench.data.resolution import default_floors, default_horizons
from efbench.models.fits import MixturePosterior
from efbench.models.posterior import Posterior, band


class Limits(NamedTuple):
    """Values at or below the floor, and those above the horizon, count as tied in the restricted precedence."""

    horizon: float | None
    floor: float | None

    @classmethod
    def of(cls, post: Posterior, horizon: float | None = None) -> "Limits":
        """Where follow-up ends, unless a `horizon` is given, and where detection does."""
        x, y = post.x[None], post.y[None]
        top = float(default_horizons(x, y)[0]) if horizon is None else horizon
        bottom = min(float(default_floors(x, y)[0]), top)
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

    def cells(self, decimals: int | None = None) -> list[str]:
        """The mean, the median and the interval, by default to as many decimals as the interval's width warrants."""
        if decimals is None:
            scales = (self.upper - self.lower, abs(self.lower), 1)
            decimals = 2 - int(np.floor(np.log10(next(scale for scale in scales if isfinite(scale) and scale > 0))))
        mean, median, lower, upper = (_number(value, decimals) for value in vars(self).values())
        bounded = isfinite(self.lower) or isfinite(self.upper)
        return [mean if isfinite(self.mean) else "–", median, f"{lower} to {upper}" if bounded else "–"]


def quantities(post: Posterior, limits: Limits) -> dict[str, Floats]:
    found = {"precedence": post.precedence()}
    if str(limits):
        found["restricted_precedence"] = post.precedence(*limits)
    found["median_x"], found["median_y"] = post.quantile(0.5)
    return found | {"median_difference": post.median_difference()}


def coefficients(post: Posterior) -> dict[str, Floats]:
    return post.coefficients if isinstance(post, MixturePosterior) else {}


def hyperparameters(post: Posterior) -> dict[str, Floats]:
    return {name: draws for name, draws in post.parameters.items() if not name.startswith("beta[")}


def estimates(draws: dict[str, Floats], level: float) -> dict[str, Estimate]:
    return {name: Estimate.of(values, level) for name, values in draws.items()}


def estimate_table(found: dict[str, Estimate], level: float, names: dict[str, str] | None = None) -> list[list[str]]:
    """A header and a row for each estimate. `names` are those of `quantity_names`."""
    rows = [["", "Mean", "Median", f"{100 * level:g}% interval"]]
    for key, estimate in found.items():
        rows.append([names[key] if names else key, *estimate.cells(3 if names and "precedence" in key else None)])
    return rows


def quantity_names(post: Posterior, labels: tuple[str, str], limits: Limits) -> dict[str, str]:
    whole = "over all that was observed" if post.model == "ef-dp" else "extrapolated"
    return {
        "precedence": f"Precedence (AUC), {whole}" if str(limits) else "Precedence (AUC)",
        "restricted_precedence": f"Precedence, restricted: {limits}",
        "median_x": f"Median of {labels[0]}",
        "median_y": f"Median of {labels[1]}",
        "median_difference": f"Difference of medians, {labels[1]} less {labels[0]}",
    }


def _number(value: float, decimals: int) -> str:
    if not isfinite(value):
        return "not reached"
    if abs(value) >= 1e9 or decimals > 7:
        return f"{value:.4g}".replace("-", "−")
    return f"{value:z,.{max(decimals, 0)}f}".replace("-", "−")
