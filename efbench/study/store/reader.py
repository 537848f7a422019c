"""Stored replicates, with the p-values that depend on a whole cell derived."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from efbench.arrays import Bools
from efbench.methods.contract import Rule, Status
from efbench.methods.null import PermutationNull
from efbench.study.plan import Plan
from efbench.study.store.replicates import ABSENT, Span, SpanValues, Store


class Reader:
    def __init__(self, store: Store, plan: Plan, wanted: Iterable[Span]) -> None:
        """`wanted` is all of each cell and method that counts, which may be less than is stored."""
        self.store, self.alternative = store, plan.alternative
        self._uncentred = {method.key for method in plan.methods if method.permutation_only}
        self.pools = self._read_pools(wanted)

    def _read_pools(self, wanted: Iterable[Span]) -> dict[tuple[str, str, int], PermutationNull]:
        """By cell, method and look."""
        pooled = (
            span._replace(methods=(method,))
            for span in wanted
            for method in span.methods
            if any(segment.pooled for segment in self.store.segments(span.cell, method))
        )
        parts = defaultdict(list)
        for stored in self.store.read(pooled, ["rule", "permuted"]):
            for number, look in enumerate(stored.every_look or [stored]):
                parts[stored.span.cell, stored.span.methods[0], number].append(look["permuted"][_awaiting(look)])
        pools = {key: np.sort(np.concatenate(values)) for key, values in parts.items()}
        return {key: PermutationNull(pool, self.alternative) for key, pool in pools.items() if pool.size}

    def read(self, spans: Iterable[Span], names: Sequence[str], centred: bool = False) -> Iterator[SpanValues]:
        """`centred` moves a statistic that has no natural zero by its pool's mean, so that its sign has a meaning."""
        for stored in self.store.read(spans, [*names, "statistic", "rule"] if self.pools else names):
            for number, look in enumerate(stored.every_look or [stored]):
                self._derive(look, number, centred)
            yield stored

    def _derive(self, stored: SpanValues, look: int, centred: bool) -> None:
        for position, method in enumerate(stored.span.methods):
            if (pool := self.pools.get((stored.span.cell, method, look))) is None:
                continue
            rows = position, _awaiting(stored)[position]
            # A p-value that is stored beside a pooled statistic is that of the ranks, below which none goes.
            pvalues, bound = pool.pvalues(stored["statistic"][rows]), stored["pvalue"][rows]
            stored["pvalue"][rows] = np.fmax(pvalues, bound)
            stored["rule"][rows] = np.where(bound > pvalues, Rule.RANKS, Rule.POOLED)
            if centred and method in self._uncentred:
                stored["statistic"][rows] = pool.centred(stored["statistic"][rows])


def _awaiting(stored: SpanValues) -> Bools:
    return np.asarray((stored["rule"] == Rule.POOLED) & (stored["status"] != Status.FAILED))


def usable(stored: SpanValues) -> Bools:
    """Which replicates are stored and did not fail."""
    return np.asarray((stored["status"] != ABSENT) & (stored["status"] != Status.FAILED))


def long_form(spans: Iterable[list[SpanValues]], names: Sequence[str], labels: list[str]) -> dict[str, Any]:
    """Columns with a row per stored replicate, from the reads of each span. The column `span` numbers them."""
    parts = []
    for number, reads in enumerate(spans):
        present = np.concatenate([read["status"] for read in reads], axis=1) != ABSENT
        method, offset = np.nonzero(present)
        place = {"span": np.full(method.size, number), "method": method, "replicate": reads[0].span.start + offset}
        parts.append(place | {name: np.concatenate([read[name] for read in reads], axis=1)[present] for name in names})
    columns = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    columns["method"] = np.array(labels, dtype=object)[columns["method"]]
    columns["error"] = pd.Series(columns["error"], dtype=object)  # whether or not any is there
    for name, kind in (("status", Status), ("rule", Rule)):
        columns[name] = pd.Categorical.from_codes(columns[name], [member.name.lower() for member in kind])
    return columns


def whole_cells(plan: Plan) -> list[Span]:
    methods = tuple(plan.method_keys)
    return [Span(cell, methods, 0, reps) for cell, reps in plan.reps.items()]
