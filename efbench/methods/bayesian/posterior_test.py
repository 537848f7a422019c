"""What the Bayesian tests share: the resolution, the number of draws, and summaries of the precedence."""

from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from efbench.arrays import Bools, Floats, Ints
from efbench.data.arms import TwoArms
from efbench.data.resolution import Resolution, default_floors, informative_rows, visit_edges
from efbench.data.sample import Sample
from efbench.estimands.precedence import PRECEDENCE
from efbench.methods.contract import Alternative, Method, Request, Results, Rule, Status, pvalue_from_tails
from efbench.methods.horizons import Horizon, horizons_of
from efbench.models.contract import Length, Model
from efbench.models.priors import Prior

_ROW_DRAWS = 3e7
_BINS = 32
"""A mixture's restricted precedence is summed over so many."""


class Labelling(NamedTuple):
    """One way to split the pooled data of a model into arms."""

    rows_x: Ints
    rows_y: Ints
    resolution: Resolution

    def swapped(self) -> "Labelling":
        return Labelling(self.rows_y, self.rows_x, self.resolution)


class BayesianTest(Method):
    estimand = PRECEDENCE
    model: ClassVar[type[Model]]

    horizon: Horizon = Field(default="auto", description="Values above it are tied.")
    floor: Horizon = Field(default="auto", description="Values at or below it are tied.")
    draws: int | None = Field(default=None, ge=20, le=10_000_000, description="By default more for a smaller alpha.")
    permutation_draws: int = Field(default=300, ge=20, description="The draws behind a statistic that is permuted.")
    prior: Prior = Field(default_factory=Prior)

    def precedences(self, model: Model, split: Labelling, seed: int, draws: int, alternative: Alternative) -> Floats:
        """Posterior draws of the precedence."""
        chain = model.chain(seed, split.rows_x, split.rows_y, Length(draws, model.warmup))
        return chain.precedence(split.resolution, _BINS)

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        results = Results.of(arms.batch_size, rule=Rule.POSTERIOR)
        floors, horizons = self.limits(arms)
        rows_x, rows_y = np.split(np.arange(arms.n), [arms.x.n])
        informative = informative_rows(arms.pooled, floors, horizons) > 0
        permuted = self.permutation_only or self.calibration == "permutation"
        count = max(self._draws(arms.n, request.alpha), self.permutation_draws if permuted else 0)
        for row, seed in enumerate(request.seeds):
            if not informative[row]:
                results.status[row], results.statistic[row], results.pvalue[row] = Status.UNINFORMATIVE, 0, 1
                continue
            resolution = Resolution(floors[row], horizons[row], visit_edges(arms[row]))
            split = Labelling(rows_x, rows_y, resolution)
            draws = self.precedences(self._set_up(arms.pooled[row]), split, seed, count, request.alternative)
            results.statistic[row] = studentised(draws[: self.permutation_draws] if permuted else draws, split)
            results.pvalue[row] = _tail_probability(draws, request.alternative)
            results.estimate[row] = draws.mean()
            results.lower[row], results.upper[row] = _equal_tails(draws, self.level)
            if resolution.edges is not None:
                results.edges[row] = resolution.bounded(resolution.edges)
        results.floor[:] = np.where(np.isfinite(floors), floors, np.nan)
        results.horizon[:] = np.where(np.isfinite(horizons), horizons, np.nan)
        return results

    def statistics(self, arms: TwoArms, orders: Ints, request: Request) -> Floats:
        model, relabelled = self._set_up(arms.pooled), arms.relabelled(orders)
        floors, horizons = self.limits(relabelled)
        # Discrete data give the same arms under many orders, and those are fitted once.
        _, kinds = np.unique([arms.pooled.lower, arms.pooled.upper], axis=1, return_inverse=True)
        found: dict[bytes, float] = {}
        out = np.empty(len(orders))
        for row, order in enumerate(orders):
            key = np.sort(kinds.ravel()[order[: arms.x.n]]).tobytes()
            if key not in found:
                resolution = Resolution(floors[row], horizons[row], visit_edges(relabelled[row]))
                split = Labelling(order[: arms.x.n], order[arms.x.n :], resolution)
                draws = self.precedences(model, split, request.seeds[0], self.permutation_draws, request.alternative)
                found[key] = studentised(draws, split)
            out[row] = found[key]
        return out

    def is_costly(self, arms: TwoArms) -> bool:
        return True

    def limits(self, arms: TwoArms) -> tuple[Floats, Floats]:
        """Each row's floor and horizon."""
        horizons = horizons_of(self.horizon, arms)
        if self.floor == "auto":
            return np.minimum(default_floors(arms), horizons), horizons
        return np.minimum(np.full_like(horizons, -np.inf if self.floor == "none" else self.floor), horizons), horizons

    def has_fewer(self, arms: TwoArms, *, events: float | Floats, observations: int = 0) -> Bools:
        """The rows whose smaller arm has fewer `observations`, or can expect fewer informative `events`."""
        smaller = min(arms.x.n, arms.y.n)
        # Counted over both arms: one arm's own count depends on the very difference under test.
        expected = informative_rows(arms.pooled, *self.limits(arms)) * smaller / arms.n
        return np.asarray((expected < events) | (smaller < observations))

    def _set_up(self, pooled: Sample) -> Model:
        return self.model(pooled, self.prior, getattr(self, "transform", "none"), {})

    def _draws(self, n: int, alpha: float) -> int:
        """Twenty draws beyond the level at the least; on small data, enough to make the p-value's own error slight."""
        affordable = _ROW_DRAWS / n
        return self.draws or round(max(400, min(1 / alpha**2, affordable), min(20 / alpha, 20 * affordable)))


def studentised(draws: Floats, split: Labelling) -> float:
    return float((draws.mean() - PRECEDENCE.null) / max(draws.std(), smallest_sd(split.rows_x.size, split.rows_y.size)))


def smallest_sd(n_x: int, n_y: int) -> float:
    """Half of one pair's weight: it keeps the statistic finite when the arms do not overlap."""
    return 0.5 / (n_x * n_y)


def _tail_probability(draws: Floats, alternative: Alternative) -> float:
    """One is added to both counts, since a finite sample cannot show a probability of 0."""
    counts = np.array([np.count_nonzero(draws <= PRECEDENCE.null), np.count_nonzero(draws >= PRECEDENCE.null)])
    less, greater = (counts + 1) / (draws.size + 1)
    return float(pvalue_from_tails(less, greater, alternative))


def _equal_tails(draws: Floats, level: float) -> tuple[float, float]:
    """The order statistics at which the two-sided p-value crosses 1 − level, so that the two rules agree."""
    rank = max(0, int((1 - level) / 2 * (draws.size + 1) + 1e-9) - 1)
    ordered = np.sort(draws)
    return float(ordered[rank]), float(ordered[-1 - rank])
