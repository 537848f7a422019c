"""What the four Bayesian tests share: the resolution, the number of draws, and summaries of the precedence."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from pydantic import Field

from efbench.arrays import Bools, Floats
from efbench.data.resolution import Resolution, default_floors, visit_edges
from efbench.data.sample import Censoring, Sample, pool
from efbench.methods.contract import PRECEDENCE, Alternative, Method, Request, Results, Rule, Status, pvalue_from_tails
from efbench.methods.horizons import Horizon, horizons_of

_ROW_DRAWS = 3e7

Sampler = Callable[[np.ndarray, np.ndarray, Resolution, int, int], Floats]
"""For one pooled data set: (rows of X, rows of Y, resolution, seed, draws) → draws of the precedence."""


class BayesianTest(Method):
    takes = Censoring.ANY
    estimand = PRECEDENCE

    horizon: Horizon = Field(default="auto", description="Values above it are tied.")
    floor: Horizon = Field(default="auto", description="Values at or below it are tied.")
    draws: int | None = Field(default=None, ge=20, le=10_000_000, description="By default more for a smaller alpha.")
    permutation_draws: int = Field(default=300, ge=20, description="The draws behind a statistic that is permuted.")

    @abstractmethod
    def sampler(self, pooled: Sample, alternative: Alternative) -> Sampler: ...

    def evaluate(self, x: Sample, y: Sample, request: Request) -> Results:
        results = Results.of(len(request.seeds), rule=Rule.POSTERIOR)
        floors, horizons = self.limits(x, y)
        pooled, rows = pool(x, y), np.arange(x.n + y.n)
        informative = informative_rows(pooled, floors, horizons) > 0
        permuted = self.permutation_only or self.calibration == "permutation"
        count = max(self._draws(pooled.n, request.alpha), self.permutation_draws * permuted)
        for row, seed in enumerate(request.seeds):
            resolution = _resolution(x[row], y[row], floors[row], horizons[row])
            if not informative[row]:
                results.status[row], results.statistic[row], results.pvalue[row] = Status.UNINFORMATIVE, 0, 1
                continue
            draws = self.sampler(pooled[row], request.alternative)(rows[: x.n], rows[x.n :], resolution, seed, count)
            results.statistic[row] = studentised(draws[: self.permutation_draws] if permuted else draws, x.n, y.n)
            results.pvalue[row] = _tail_probability(draws, request.alternative)
            results.estimate[row] = draws.mean()
            results.lower[row], results.upper[row] = _equal_tails(draws, self.level)
            if resolution.edges is not None:
                results.edges[row] = resolution.bounded(resolution.edges)
        results.floor[:] = np.where(np.isfinite(floors), floors, np.nan)
        results.horizon[:] = np.where(np.isfinite(horizons), horizons, np.nan)
        return results

    def statistics(self, x: Sample, y: Sample, request: Request) -> Floats:
        # The rows are permutations of one data set: it is set up once, and relabellings that are equal are fitted once.
        floors, horizons = self.limits(x, y)
        pooled = pool(x, y)
        codes = np.empty(pooled.lower.shape, np.complex128)
        codes.real, codes.imag = pooled.lower, pooled.upper
        order = np.argsort(codes[0])
        rows = order[np.searchsorted(codes[0, order], codes)]
        sampler, found = self.sampler(pooled[0], request.alternative), {}
        out = np.empty(len(rows))
        for row, seed in enumerate(request.seeds):
            key = np.sort(rows[row, : x.n]).tobytes()
            if key not in found:
                resolution = _resolution(x[row], y[row], floors[row], horizons[row])
                draws = sampler(rows[row, : x.n], rows[row, x.n :], resolution, seed, self.permutation_draws)
                found[key] = studentised(draws, x.n, y.n)
            out[row] = found[key]
        return out

    def is_costly(self, x: Sample, y: Sample) -> bool:
        return True

    def limits(self, x: Sample, y: Sample) -> tuple[Floats, Floats]:
        """Each row's floor and horizon."""
        horizons = horizons_of(self.horizon, x, y)
        if self.floor == "auto":
            return np.minimum(default_floors(x, y), horizons), horizons
        return np.minimum(np.full_like(horizons, -np.inf if self.floor == "none" else self.floor), horizons), horizons

    def has_fewer(self, x: Sample, y: Sample, *, events: float | Floats, observations: int = 0) -> Bools:
        """The rows whose smaller arm has fewer `observations`, or can expect fewer informative `events`."""
        smaller = min(x.n, y.n)
        # Counted over both arms: one arm's own count depends on the very difference under test.
        expected = informative_rows(pool(x, y), *self.limits(x, y)) * smaller / (x.n + y.n)
        return np.asarray((expected < events) | (smaller < observations))

    def _draws(self, n: int, alpha: float) -> int:
        """Twenty draws beyond the level at the least; on small data, enough to make the p-value's own error slight."""
        affordable = _ROW_DRAWS / n
        return self.draws or round(max(400, min(1 / alpha**2, affordable), min(20 / alpha, 20 * affordable)))


def informative_rows(pooled: Sample, floors: Floats, horizons: Floats) -> Floats:
    """Per data set, the observations outside the largest tie; all right-censored ones count as one tie."""
    ends = np.where(pooled.upper > horizons[:, None], np.inf, np.maximum(pooled.upper, floors[:, None]))
    ends.sort(axis=1)
    positions = np.arange(pooled.n)
    starts = np.pad(ends[:, 1:] != ends[:, :-1], [(0, 0), (1, 0)])
    longest = (positions - np.maximum.accumulate(starts * positions, axis=1)).max(axis=1) + 1
    return np.asarray(pooled.n - longest, dtype=np.float64)


def studentised(draws: Floats, n_x: int, n_y: int) -> float:
    return float((draws.mean() - 0.5) / max(draws.std(), smallest_sd(n_x, n_y)))


def smallest_sd(n_x: int, n_y: int) -> float:
    """Half of one pair's weight: it keeps the statistic finite when the arms do not overlap."""
    return 0.5 / (n_x * n_y)


def _resolution(x: Sample, y: Sample, floor: float, horizon: float) -> Resolution:
    return Resolution(floor, horizon, None if x.lower is x.upper and y.lower is y.upper else visit_edges(x, y))


def _tail_probability(draws: Floats, alternative: Alternative) -> float:
    """One is added to both counts, since a finite sample cannot show a probability of 0."""
    counts = np.array([np.count_nonzero(draws <= 0.5), np.count_nonzero(draws >= 0.5)])
    less, greater = (counts + 1) / (draws.size + 1)
    return float(pvalue_from_tails(less, greater, alternative))


def _equal_tails(draws: Floats, level: float) -> tuple[float, float]:
    """The order statistics at which the two-sided p-value crosses 1 − level, so that the two rules agree."""
    rank = max(0, int((1 - level) / 2 * (draws.size + 1) + 1e-9) - 1)
    ordered = np.sort(draws)
    return float(ordered[rank]), float(ordered[-1 - rank])
