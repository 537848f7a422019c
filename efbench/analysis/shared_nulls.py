"""Permutation nulls that a screen's similar features share, since each alone could not reach the far tail."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import delayed

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.resolution import informative_rows
from efbench.data.sample import Censoring
from efbench.methods.contract import Alternative, Method, Request, Results, Rule, Sharing, Status
from efbench.methods.null import PermutationNull
from efbench.methods.permutation import permuted_statistics

_FIRST_POOL = 60
_SIMILAR = 1.15
_BEYOND_COSTLY, _BEYOND_CHEAP = 20, 400
"""A null is large enough when so many of its statistics pass its group's strongest feature."""

Workers = Callable[[Iterable[Any]], list[Any]]


@dataclass(frozen=True)
class Seeded:
    """One feature of a screen."""

    arms: TwoArms
    seed: int
    censoring: Censoring | None = None
    """That of the whole screen, where the method must treat every feature alike."""

    def request(self, alternative: Alternative, turn: int = 0) -> Request:
        seeds = np.array([self.seed + turn], np.uint64)
        return Request(alternative, seeds, sharing=Sharing.LATER, censoring=self.censoring)

    def pattern(self) -> tuple[int, ...]:
        """Features share a null if their arms, untied rows and distinct values agree in number within 15%."""
        pooled, unbounded = self.arms.pooled, np.array([np.inf])
        untied = informative_rows(pooled[None], -unbounded, unbounded)[0]
        counts = [self.arms.x.n, self.arms.y.n, untied, np.unique(pooled.upper).size]
        return tuple(np.round(np.log1p(counts) / np.log(_SIMILAR)).astype(int).tolist())


def calibrate_together(
    parallel: Workers, test: Method, data: list[Seeded], alternative: Alternative, results: Results
) -> None:
    """Give the rows whose rule is `POOLED` their permutation p-values, or keep a larger one that they have."""
    groups = defaultdict(list)
    for row in np.flatnonzero((results.status == Status.OK) & (results.rule == Rule.POOLED)).tolist():
        groups[data[row].pattern()].append(row)
    pools = [_Pool(test, [data[row] for row in rows], results.statistic[rows], alternative) for rows in groups.values()]
    while growing := [pool for pool in pools if pool.is_short()]:
        tasks = [(pool, task) for pool in growing for task in pool.next_tasks()]
        for (pool, _), statistics in zip(tasks, parallel(task for _, task in tasks), strict=True):
            pool.statistics = np.concatenate([pool.statistics, statistics])
    for pool, rows in zip(pools, groups.values(), strict=True):
        null = pool.null()
        results.pvalue[rows] = np.fmax(results.pvalue[rows], null.pvalues(pool.observed))
        results.statistic[rows] = null.centred(pool.observed) if test.permutation_only else pool.observed
        results.rule[rows] = Rule.PERMUTATION


class _Pool:
    """One group's permuted statistics. It triples until it reaches well past the strongest feature, or its limit."""

    def __init__(self, test: Method, members: list[Seeded], observed: Floats, alternative: Alternative) -> None:
        self.test, self.members, self.observed, self.alternative = test, members, observed, alternative
        self.statistics, self._turn = np.empty(0), 0
        costly = test.is_costly(members[0].arms)
        self._limit = test.permutations or (max(1000, 4 * len(members)) if costly else max(100_000, 80 * len(members)))
        self._beyond = _BEYOND_COSTLY if costly else _BEYOND_CHEAP

    def null(self) -> PermutationNull:
        sizes = min(member.arms.x.n for member in self.members), min(member.arms.y.n for member in self.members)
        return PermutationNull(self.statistics, self.alternative, tail_for=sizes)

    def is_short(self) -> bool:
        return self.statistics.size < self._limit and self.null().exceedances(self.observed).min() < self._beyond

    def next_tasks(self) -> list[Any]:
        """The permutations are dealt out to the members, at least ten each, since setting one up has a cost."""
        wanted = min(_FIRST_POOL * 3**self._turn, self._limit) - self.statistics.size
        self._turn += 1
        chosen = np.random.default_rng(self._turn).permutation(len(self.members))[: max(1, wanted // 10)]
        members, each = [self.members[at] for at in chosen], max(1, -(-wanted // chosen.size))
        return [delayed(_permute)(self.test, m.arms, m.request(self.alternative, self._turn), each) for m in members]


def _permute(test: Method, arms: TwoArms, request: Request, count: int) -> Floats:
    return np.concatenate(list(permuted_statistics(test, arms, request, count)))
