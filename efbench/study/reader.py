"""Stored replicates, with the p-values that depend on a whole cell derived."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from efbench.arrays import Bools, Floats
from efbench.methods.calibration import pooled_pvalues
from efbench.methods.contract import Rule, Status
from efbench.study.plan import Plan
from efbench.study.store import ABSENT, Piece, Store, Window


class Reader:
    def __init__(self, store: Store, plan: Plan, wanted: Iterable[Piece]) -> None:
        """`wanted` is all of each cell and method that counts, which may be less than is stored."""
        self.store, self.alternative = store, plan.alternative
        self._uncentred = {method.key for method in plan.methods if method.permutation_only}
        self.pools = self._read_pools(wanted)

    def _read_pools(self, wanted: Iterable[Piece]) -> dict[tuple[str, str], Floats]:
        pooled = (
            piece._replace(methods=(method,))
            for piece in wanted
            for method in piece.methods
            if any(segment.pooled for segment in self.store.segments(piece.cell, method))
        )
        parts = defaultdict(list)
        for window in self.store.windows(pooled, ["rule", "permuted"]):
            parts[window.piece.cell, window.piece.methods[0]].append(window["permuted"][_awaiting(window)])
        return {key: pool for key, values in parts.items() if (pool := np.sort(np.concatenate(values))).size}

    def windows(self, pieces: Iterable[Piece], names: Sequence[str], centred: bool = False) -> Iterator[Window]:
        """`centred` moves a statistic that has no natural zero by its pool's mean, so that its sign has a meaning."""
        for window in self.store.windows(pieces, [*names, *["statistic", "rule"] * bool(self.pools)]):
            for position, method in enumerate(window.piece.methods):
                if (pool := self.pools.get((window.piece.cell, method))) is None:
                    continue
                rows = position, _awaiting(window)[position]
                window["pvalue"][rows] = pooled_pvalues(window["statistic"][rows], pool, self.alternative)
                if centred and method in self._uncentred and self.alternative != "two-sided":
                    window["statistic"][rows] -= np.nanmean(pool)
            yield window


def _awaiting(window: Window) -> Bools:
    return np.asarray((window["rule"] == Rule.POOLED) & (window["status"] != Status.FAILED))


def usable(window: Window) -> Bools:
    """Which replicates are stored and did not fail."""
    return np.asarray((window["status"] == Status.OK) | (window["status"] == Status.UNINFORMATIVE))


def long_form(spans: Iterable[list[Window]], names: Sequence[str], labels: list[str]) -> dict[str, Any]:
    """Columns with a row per stored replicate. A span is one cell's consecutive windows; `span` numbers them."""
    parts = []
    for number, windows in enumerate(spans):
        stored = np.concatenate([window["status"] for window in windows], axis=1) != ABSENT
        method, offset = np.nonzero(stored)
        place = {"span": np.full(method.size, number), "method": method, "replicate": windows[0].piece.start + offset}
        parts.append(place | {name: np.concatenate([w[name] for w in windows], axis=1)[stored] for name in names})
    columns = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    columns["method"] = np.array(labels, dtype=object)[columns["method"]]
    columns["error"] = pd.Series(columns["error"], dtype=object)  # whether or not any is there
    for name, kind in (("status", Status), ("rule", Rule)):
        columns[name] = pd.Categorical.from_codes(columns[name], [member.name.lower() for member in kind])
    return columns


def whole_cells(plan: Plan) -> list[Piece]:
    methods = tuple(plan.method_keys)
    return [Piece(cell, methods, 0, reps) for cell, reps in plan.reps.items()]
