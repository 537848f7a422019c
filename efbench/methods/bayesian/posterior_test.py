"""What the Bayesian tests share: the resolution, the number of draws, and summaries of the precedence."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from efbench.arrays import Bools, Floats, Ints
from efbench.data.arms import TwoArms
from efbench.data.resolution import Resolution, Resolutions, all_tied, default_floors, visit_edges
from efbench.data.sample import Sample
from efbench.estimands.precedence import PRECEDENCE
from efbench.methods.asymptotic import mark_uninformative
from efbench.methods.bayesian.fit import DRAWS_PER_EFFECTIVE, Fit
from efbench.methods.contract import (
    Alternative,
    ByStatistics,
    Method,
    Request,
    Results,
    Rule,
    Status,
    pvalue_from_tails,
)
from efbench.methods.horizons import Horizon, horizons_of, stated
from efbench.methods.rank_bound import cannot_order
from efbench.models.contract import Model
from efbench.models.priors import Prior

EFFECTIVE_BEYOND = 125
"""A counted p-value near the level rests on so many effective draws in its tail."""
NEAR = 4
"""A first count is rough, so any within this factor of the level is taken for near."""
_ROW_DRAWS = 3e7


class BayesianTest(Method):
    estimand = PRECEDENCE
    model: ClassVar[type[Model]]
    draws_per_effective: ClassVar[int] = DRAWS_PER_EFFECTIVE

    horizon: Horizon = Field(default="auto", description="Values above it are tied.")
    floor: Horizon = Field(default="auto", description="Values at or below it are tied.")
    draws: int | None = Field(default=None, ge=20, le=10_000_000, description="By default more for a smaller alpha.")
    permutation_draws: int = Field(default=300, ge=20, description="The most draws behind a permuted statistic.")
    prior: Prior = Field(default_factory=Prior)

    def evidence(self, arms: TwoArms, floors: Floats, horizons: Floats) -> Floats:
        """For each row's `Fit`."""
        return np.zeros(arms.batch_size)

    def first_draws(self, fit: Fit, draws: int, request: Request) -> int:
        """How many of the test's `draws` will do, if they hold as many effective ones as all of them must."""
        return draws

    def first_fit(self, fit: Fit, draws: int, alternative: Alternative) -> tuple[Fit, Floats]:
        """The fit that the test rests on, and its draws from a plain chain."""
        return fit, fit.precedences(draws)

    def statistic_draws(self, fit: Fit, alternative: Alternative) -> int:
        return self.permutation_draws

    def permuted_statistic(self, fit: Fit, draws: Floats) -> float:
        """Of the first `statistic_draws` of a plain chain: one function of the data and of their permutations."""
        return fit.studentised(draws, PRECEDENCE.null)

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        floors, horizons = self.limits(arms)
        results = Results.of(arms.batch_size, rule=Rule.POSTERIOR, floor=stated(floors), horizon=stated(horizons))
        mark_uninformative(results, all_tied(arms.pooled, floors, horizons) | cannot_order(arms))
        visits, informative = visit_edges(arms), results.status == Status.OK
        for row, edges in visits.items():
            if informative[row]:
                results.edges[row] = Resolution(floors[row], horizons[row]).bounded(edges)
        self.test_rows(informative, arms, Resolutions(floors, horizons, visits), request, results)
        return results

    def test_rows(self, rows: Bools, arms: TwoArms, limits: Resolutions, request: Request, results: Results) -> None:
        """Fill in their results, by counting a chain's draws."""
        for row, fit in self.fits(rows, arms, limits, request):
            self._test(fit, request, results, row)
            if self.permutes and self.is_costly(arms[row]):
                results.relabellings[row] = _Refits(self, arms[row], request[[row]], fit.model)

    def fits(self, rows: Bools, arms: TwoArms, limits: Resolutions, request: Request) -> Iterator[tuple[int, Fit]]:
        rows_x, rows_y = np.split(np.arange(arms.n), [arms.x.n])
        evidence = self.evidence(arms, limits.floor, limits.horizon)
        for row in np.flatnonzero(rows).tolist():
            resolution = Resolution(limits.floor[row], limits.horizon[row], limits.edges.get(row))
            yield (
                row,
                Fit(self._set_up(arms.pooled[row]), rows_x, rows_y, resolution, request.seeds[row], evidence[row]),
            )

    def _test(self, fit: Fit, request: Request, results: Results, row: int) -> None:
        null = PRECEDENCE.under_null(request.margin)
        count = max(self._draws(fit.model.pooled.n, request.alpha), self.permutation_draws if self.permutes else 0)
        fit, plain = self.first_fit(fit, self.first_draws(fit, count, request), request.alternative)
        if (mixed := fit.well_mixed(plain, self.draws_per_effective * plain.size / count)) is None:
            results.status[row], results.statistic[row], results.pvalue[row] = Status.UNRESOLVED, 0, 1
            return
        fit, draws = mixed
        near = is_near(_tail_probability(draws, null, request.alternative), request.alpha, NEAR)
        if near and not (self.draws or self.permutes):
            draws = fit.enough_of(draws, EFFECTIVE_BEYOND / request.alpha)
        first = plain[: self.statistic_draws(fit, request.alternative)]
        results.statistic[row] = self.permuted_statistic(fit, first) if self.permutes else fit.studentised(draws, null)
        results.pvalue[row] = _tail_probability(draws, null, request.alternative)
        results.estimate[row] = draws.mean()
        results.lower[row], results.upper[row] = _equal_tails(draws, self.level)

    def statistics(self, arms: TwoArms, orders: Ints, request: Request) -> Floats:
        return self.refitted(self._set_up(arms.pooled), arms, orders, request)

    def refitted(self, model: Model, arms: TwoArms, orders: Ints, request: Request) -> Floats:
        relabelled = arms.relabelled(orders)
        (floors, horizons), visits = self.limits(relabelled), visit_edges(relabelled)
        evidence = self.evidence(relabelled, floors, horizons)
        # Discrete data give the same arms under many orders, and those are fitted once.
        lower, upper = (np.searchsorted(np.sort(ends), ends) for ends in (arms.pooled.lower, arms.pooled.upper))
        kinds = lower * arms.n + upper
        found: dict[bytes, float] = {}
        out = np.empty(len(orders))
        for row, order in enumerate(orders):
            key = np.sort(kinds[order[: arms.x.n]]).tobytes()
            if key not in found:
                resolution = Resolution(floors[row], horizons[row], visits.get(row))
                fit = Fit(model, order[: arms.x.n], order[arms.x.n :], resolution, request.seeds[0], evidence[row])
                draws = self.statistic_draws(fit, request.alternative)
                found[key] = self.permuted_statistic(*self.first_fit(fit, draws, request.alternative))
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

    def _set_up(self, pooled: Sample) -> Model:
        return self.model(pooled, self.prior, getattr(self, "transform", "none"), {})

    def _draws(self, n: int, alpha: float) -> int:
        """Twenty draws beyond the level at the least, and more where they are cheap."""
        affordable = _ROW_DRAWS / n
        return self.draws or round(max(400, min(1 / alpha**2, affordable), min(20 / alpha, 20 * affordable)))


@dataclass(frozen=True)
class _Refits(ByStatistics):
    """With the model that the data set's own test has set up."""

    method: BayesianTest
    model: Model

    def at(self, orders: Ints) -> Floats:
        return self.method.refitted(self.model, self.arms, orders, self.request)


def is_near(pvalue: Floats | float, alpha: float, factor: float) -> Bools:
    return np.asarray((alpha / factor < pvalue) & (pvalue < alpha * factor))


def _tail_probability(draws: Floats, null: float, alternative: Alternative) -> float:
    """One is added to both counts, since a finite sample cannot show a probability of 0."""
    counts = np.array([np.count_nonzero(draws <= null), np.count_nonzero(draws >= null)])
    less, greater = (counts + 1) / (draws.size + 1)
    return float(pvalue_from_tails(less, greater, alternative))


def _equal_tails(draws: Floats, level: float) -> tuple[float, float]:
    """The order statistics at which the two-sided p-value crosses 1 − level, so that the two rules agree."""
    rank = max(0, int((1 - level) / 2 * (draws.size + 1) + 1e-9) - 1)
    ordered = np.sort(draws)
    return float(ordered[rank]), float(ordered[-1 - rank])
