"""Permutation calibration, for any method."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.methods.contract import Method, Precise, Relabellings, Request, Results, Rule, Sharing, Status
from efbench.methods.null import PermutationNull
from efbench.progress import Progress

REVISION = 2
"""Changes whenever the p-values of a permuted method do."""
FEWEST_TO_POOL = 10
"""The distinct event times or visits that a replicate needs, to share its cell's null."""
_FEWEST_EXCEEDANCES = 10
_BATCH_VALUES = 2**20
_QUICK_BATCH, _COSTLY_BATCH = 250, 40


def calibrate(method: Method, arms: TwoArms, request: Request, results: Results) -> None:
    """Replace the p-values by permutation p-values, if the method or its `calibration` asks for them.

    One whose rule is `RANKS` is a bound, and stands if it is the larger.
    """
    if not method.permutes:
        return
    wanted, prepared, results.relabellings = results.status == Status.OK, results.relabellings, {}
    bounds = np.where(results.rule == Rule.RANKS, results.pvalue, np.nan)
    if request.sharing is Sharing.LATER:
        results.pvalue[wanted], results.rule[wanted] = bounds[wanted], Rule.POOLED
        return
    for row in np.flatnonzero(wanted):
        own, own_request = arms[row], request[[row]]
        relabellings = prepared.get(int(row)) or method.relabellings(own, own_request)
        if request.sharing is Sharing.ONE_EACH and method.pooling and _is_fine_grained(own):
            results.permuted[row] = next(_in_batches(relabellings, own.n, own_request, limit=1))[0]
            results.pvalue[row], results.rule[row] = bounds[row], Rule.POOLED
        else:
            observed = relabellings.at(np.arange(arms.n)[None])
            null = _own_null(method, relabellings, own, own_request, observed)
            results.statistic[[row]] = null.centred(observed) if method.permutation_only else observed
            if not (pvalue := null.pvalues(observed)[0]) < bounds[row]:
                results.pvalue[row], results.rule[row] = pvalue, Rule.PERMUTATION


def permuted_statistics(method: Method, arms: TwoArms, request: Request, limit: int) -> Iterator[Floats]:
    """The statistics of up to `limit` random relabellings of one data set, in batches that grow."""
    return _in_batches(method.relabellings(arms, request), arms.n, request, limit)


def _in_batches(
    relabellings: Relabellings, n: int, request: Request, limit: int, most: int | None = None
) -> Iterator[Floats]:
    rng, done = np.random.default_rng(request.seeds[0]), 0
    fewest = _QUICK_BATCH if relabellings.quick else _FEWEST_EXCEEDANCES
    while done < limit:
        size = min(limit - done, max(fewest, done // 2), max(1, _BATCH_VALUES // n), most or limit)
        yield relabellings.random(rng, size)
        done += size


def _is_fine_grained(arms: TwoArms) -> bool:
    """Censoring can leave continuous data with few distinct values. Their null is lumpy, and a pool would smooth it."""
    ends = arms.pooled.upper
    return np.unique(ends[ends < np.inf]).size >= FEWEST_TO_POOL


def _own_null(
    method: Method, relabellings: Relabellings, arms: TwoArms, request: Request, observed: Floats
) -> PermutationNull:
    """Every relabelling if they are few. Else random ones, until enough are as extreme: Besag and Clifford's rule."""
    costly = method.is_costly(arms) and not relabellings.quick
    default = _default_limit(request.alpha, arms.n, method.is_costly(arms))
    limit = method.permutations or max(default, _quick_limit(arms.n) if relabellings.quick else 0)
    if (orders := arms.all_orders(most=limit + 1)) is not None:
        return PermutationNull(relabellings.at(orders), request.alternative, counted=len(orders))
    enough, null = max(_FEWEST_EXCEEDANCES, limit // 20), PermutationNull(np.empty(0), request.alternative)
    most = _COSTLY_BATCH if costly else None
    with Progress(
        limit, request.precise is Precise.EVERYTHING, f"permutations of {method.name}", after=0.5
    ) as progress:
        for batch in _in_batches(relabellings, arms.n, request, limit, most):
            null = replace(null, statistics=np.concatenate([null.statistics, batch]))
            extreme = np.flatnonzero(null.as_extreme(observed))
            if extreme.size >= enough:
                return replace(null, counted=int(extreme[enough - 1]) + 1)
            progress.advance(batch.size)
    return null


def _default_limit(alpha: float, n: int, costly: bool) -> int:
    """199 at the level 0.05. A smaller level gets more, as far as the cost of `n` observations allows."""
    wanted, affordable = (5 / alpha, 4e5 / n) if costly else (0.5 / alpha**2, 1e8 / n)
    return ceil(round(max(200, 1 / alpha, min(wanted, affordable, 1e6)), 6)) - 1


def _quick_limit(n: int) -> int:
    """The noise of 199 permutations costs a point of power. Quick ones are 999 up to 400 observations, then fewer."""
    return 200 * min(5, 2000 // n) - 1
