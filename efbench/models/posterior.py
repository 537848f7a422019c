"""A fitted model, and its functionals: written once for all four models."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from efbench.arrays import Floats
from efbench.data.resolution import Resolution
from efbench.data.sample import Sample
from efbench.errors import InputError
from efbench.models.diagnostics import Diagnostics, diagnose
from efbench.models.laws import Laws

Pair = tuple[Floats, Floats]


class Band(NamedTuple):
    """Pointwise summaries of draws."""

    mean: Floats
    median: Floats
    lower: Floats
    upper: Floats


def band(draws: Floats, level: float = 0.95) -> Band:
    """Summarise any functional's draws, of shape (chains, draws, ...), with an equal-tailed credible band."""
    pooled = np.moveaxis(draws.reshape(-1, *draws.shape[2:]), 0, -1)
    # Order statistics, so that an infinite draw is never interpolated.
    ranks = np.round(np.array([0.5, (1 - level) / 2, (1 + level) / 2]) * (pooled.shape[-1] - 1)).astype(int)
    ordered = np.sort(np.ascontiguousarray(pooled), axis=-1)
    return Band(pooled.mean(axis=-1), *(ordered[..., rank][()] for rank in ranks))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Posterior(ABC):
    """Every functional has shape (chains, draws), then that of its grid, and is on the data's own scale.

    Curves and quantiles come as a pair, for X and for Y. `efbench.band` summarises any of them.
    """

    model: str
    x: Sample
    y: Sample
    transform: str
    prior: dict[str, Any]
    """As used, with every default filled in."""
    chains: int
    draws: int
    parameters: dict[str, Floats]
    """Hyperparameters and coefficients by name, on the transformed scale."""

    @abstractmethod
    def _blocks(self) -> Iterator[tuple[Laws, Laws]]:
        """The drawn distributions of both arms, a block of draws at a time, chain after chain."""

    @abstractmethod
    def _precedence(self, resolution: Resolution) -> Floats: ...

    @property
    @abstractmethod
    def _cells(self) -> Floats | None:
        """The edges of the cells within which values are tied, if the distributions are discrete."""

    def precedence(self, horizon: float | None = None, floor: float | None = None) -> Floats:
        """P(X < Y) + ½ P(X = Y). Values above a `horizon` count as tied, and so do those at or below a `floor`."""
        if horizon is None and floor is None:
            return self._whole_precedence.copy()
        resolution = Resolution(-np.inf if floor is None else floor, np.inf if horizon is None else horizon)
        if not resolution.floor <= resolution.horizon:
            raise InputError(f"the floor ({floor}) must be a number no larger than the horizon ({horizon})")
        return self._precedence(resolution).reshape(self.chains, self.draws)

    def cdf(self, grid: ArrayLike) -> Pair:
        return self._per_arm(lambda laws, points: laws.cdf(points), grid)

    def survival(self, grid: ArrayLike) -> Pair:
        return self._per_arm(lambda laws, points: laws.survival(points), grid)

    def density(self, grid: ArrayLike) -> Pair:
        """For `ef-dp`, whose draws are discrete, the histogram with a bin around each point of the grid."""
        return self._per_arm(lambda laws, points: laws.density(points), grid)

    def hazard(self, grid: ArrayLike) -> Pair:
        """NaN where a draw leaves no one at risk."""

        def ratio(laws: Laws, points: Floats) -> Floats:
            survival = laws.survival(points)
            return laws.density(points) / np.where(survival > 0, survival, np.nan)

        return self._per_arm(ratio, grid)

    def quantile(self, probability: ArrayLike) -> Pair:
        """For `ef-dp`, inf where a draw does not reach the probability before follow-up ends."""
        return self._per_arm(lambda laws, points: laws.quantile(points), _probabilities(probability))

    def median_difference(self) -> Floats:
        """Y's median less X's; NaN where neither is reached."""
        median_x, median_y = self.quantile(0.5)
        with np.errstate(invalid="ignore"):
            return median_y - median_x

    def roc(self, grid: ArrayLike) -> Floats:
        """P(Y > c) at the cut-offs c where P(X > c) takes the grid's values; straight across ties."""
        cells = self._cells

        def curve(x: Laws, y: Laws, rates: Floats) -> Floats:
            if cells is None:
                return y.survival(x.quantile(1 - rates))
            corners = zip(x.survival(cells)[:, ::-1], y.survival(cells)[:, ::-1], strict=True)
            return np.array([np.interp(rates, np.r_[0, false, 1], np.r_[0, true, 1]) for false, true in corners])

        return self._over_grid(curve, _probabilities(grid))

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """R-hat and effective sample sizes of the precedence, both medians and any coefficients."""
        return diagnose(self._monitored())

    def __repr__(self) -> str:
        summary = band(self.precedence())
        return (
            f"<{self.model} fit, transform {self.transform}, {self.chains} × {self.draws} draws: "
            f"precedence {summary.mean:.3f} (95% interval {summary.lower:.3f} to {summary.upper:.3f})>"
        )

    def _repr_html_(self) -> str:
        from efbench.report.notebook import posterior_html

        return posterior_html(self)

    @cached_property
    def _whole_precedence(self) -> Floats:
        return self._precedence(Resolution()).reshape(self.chains, self.draws)

    def _monitored(self) -> dict[str, Floats]:
        median_x, median_y = self.quantile(0.5)
        coefficients = {name: draws for name, draws in self.parameters.items() if name.startswith("beta[")}
        return {"precedence": self.precedence(), "median_x": median_x, "median_y": median_y} | coefficients

    def _per_arm(self, functional: Callable[[Laws, Floats], Floats], grid: ArrayLike) -> Pair:
        both = self._over_grid(lambda x, y, points: np.array([functional(x, points), functional(y, points)]), grid)
        return both[0], both[1]

    def _over_grid(self, functional: Callable[[Laws, Laws, Floats], Floats], grid: ArrayLike) -> Floats:
        points = np.asarray(grid, dtype=np.float64)
        if np.isnan(points).any():
            raise InputError("the grid holds a NaN")
        values = np.concatenate([functional(x, y, points.flatten()) for x, y in self._blocks()], axis=-2)
        return values.reshape(*values.shape[:-2], self.chains, self.draws, *points.shape)


def _probabilities(given: ArrayLike) -> Floats:
    values = np.asarray(given, dtype=np.float64)
    if not ((values >= 0) & (values <= 1)).all():
        raise InputError("probabilities must lie between 0 and 1")
    return values
