"""Permutation calibration, for any method."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from math import ceil, comb

import numpy as np

from efbench.arrays import Bools, Floats, Ints
from efbench.data.sample import Sample, pool
from efbench.methods.contract import Alternative, Method, Request, Results, Rule, Status, directed

_FEWEST_EXCEEDANCES = 20
_BATCH_VALUES = 2**20
_NEAR_EQUAL = 1e-9


def calibrate(method: Method, x: Sample, y: Sample, request: Request, results: Results) -> None:
    """Replace the p-values by permutation p-values, on the rows where the method's `calibration` asks for it."""
    always = method.calibration == "permutation" or method.permutation_only
    if method.calibration == "none" and not always:
        return
    wanted = (results.status == Status.OK) & (always or method.too_sparse(x, y))
    for row in np.flatnonzero(wanted):
        if always and request.poolable and method.pooling:
            results.permuted[row] = next(permuted_statistics(method, x[row], y[row], request[[row]], limit=1))[0]
            results.pvalue[row], results.rule[row] = np.nan, Rule.POOLED
        else:
            results.statistic[row], results.pvalue[row] = _permutation_test(method, x[row], y[row], request[[row]])
            results.rule[row] = Rule.PERMUTATION


def permuted_statistics(method: Method, x: Sample, y: Sample, request: Request, limit: int) -> Iterator[Floats]:
    """The statistics of up to `limit` random relabellings of one data set, in batches that grow."""
    rng = np.random.default_rng(request.seeds[0])
    pooled, done = pool(x, y), 0
    while done < limit:
        size = min(limit - done, max(_FEWEST_EXCEEDANCES, done // 2), max(1, _BATCH_VALUES // pooled.n))
        orders = rng.permuted(np.broadcast_to(np.arange(pooled.n), (size, pooled.n)), axis=1)
        yield _statistics(method, pooled, x.n, orders, request)
        done += size


def as_extreme(null: Floats, observed: float, alternative: Alternative) -> Bools:
    """Which null statistics are as extreme as the observed one. Near-equal ones are, and so are failures."""
    evidence = float(directed(np.asarray(observed), alternative))
    margin = _NEAR_EQUAL * max(1, abs(evidence)) if np.isfinite(evidence) else 0
    return ~(directed(null, alternative) < evidence - margin)


def pooled_pvalues(statistics: Floats, permuted: Floats, alternative: Alternative) -> Floats:
    """P-values of many statistics against one shared pool of permuted ones."""
    null = np.sort(directed(permuted, alternative))
    evidence = directed(statistics, alternative)
    margin = _NEAR_EQUAL * np.maximum(1, np.abs(np.where(np.isfinite(evidence), evidence, 0)))
    return (1 + null.size - np.searchsorted(null, evidence - margin)) / (1 + null.size)


def _permutation_test(method: Method, x: Sample, y: Sample, request: Request) -> tuple[float, float]:
    observed = float(method.statistics(x[None], y[None], request)[0])
    limit = method.permutations or _default_limit(request.alpha, x.n + y.n, method.is_costly(x, y))
    if max(x.n, y.n) <= limit and min(x.n, y.n) < 20 and comb(x.n + y.n, x.n) <= limit + 1:
        null = _statistics(method, pool(x, y), x.n, _all_orders(x.n, y.n), request)
        pvalue = float(as_extreme(null, observed, request.alternative).mean())
    else:
        batches = permuted_statistics(method, x, y, request, limit)
        null, pvalue = _sequential_pvalue(batches, observed, request.alternative, max(_FEWEST_EXCEEDANCES, limit // 20))
    if method.permutation_only and request.alternative != "two-sided":
        observed -= float(np.nanmean(null))
    return observed, pvalue


def _default_limit(alpha: float, n: int, costly: bool) -> int:
    """199 at the level 0.05. A smaller level gets more, as far as the cost of `n` observations allows."""
    wanted, affordable = (5 / alpha, 4e5 / n) if costly else (0.5 / alpha**2, 1e8 / n)
    return ceil(round(max(200, 1 / alpha, min(wanted, affordable, 1e6)), 6)) - 1


def _sequential_pvalue(
    batches: Iterator[Floats], observed: float, alternative: Alternative, enough: int
) -> tuple[Floats, float]:
    """Besag and Clifford's rule: stop at `enough` statistics as extreme as the observed one. Returns them all too."""
    null = np.empty(0)
    for batch in batches:
        null = np.concatenate([null, batch])
        extreme = np.flatnonzero(as_extreme(null, observed, alternative))
        if extreme.size >= enough:
            return null, enough / float(extreme[enough - 1] + 1)
    return null, (extreme.size + 1) / (null.size + 1)


def _all_orders(n_x: int, n_y: int) -> Ints:
    in_y = np.ones((comb(n_x + n_y, n_x), n_x + n_y), dtype=bool)
    np.put_along_axis(in_y, np.array(list(combinations(range(n_x + n_y), n_x))), False, axis=1)
    return np.argsort(in_y, axis=1, kind="stable")


def _statistics(method: Method, pooled: Sample, n_x: int, orders: Ints, request: Request) -> Floats:
    # One seed throughout makes a Monte Carlo statistic a function of the data alone, so equal data sets tie.
    same_seed = replace(request, seeds=np.repeat(request.seeds, len(orders)))
    return method.statistics(pooled[orders[:, :n_x]], pooled[orders[:, n_x:]], same_seed)
