"""One streaming pass over the replicates, leaving the sums that every measure is computed from."""

from itertools import groupby

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.methods.contract import Rule, Status
from efbench.study.measures.critical import Critical, Ranks, Tail, critical_values, levels_around, ranks
from efbench.study.measures.progress import Progress
from efbench.study.measures.stopping import StoppingReader
from efbench.study.store.reader import usable, whole_cells
from efbench.study.store.replicates import ABSENT, Span, SpanValues

SHARES = ("censored_x", "censored_y", "right_censored")
_COLUMNS = ("pvalue", "statistic", "rule", "estimate", "lower", "upper", "truth", *SHARES)


class Pairs:
    """For methods a and b, over the replicates where neither failed: the sums of a, of a² and of a × b."""

    def __init__(self, cells: int, methods: int) -> None:
        self.first, self.square, self.product = np.zeros((3, cells, methods, methods))

    def add(self, cell: int, values: Floats, ok: Bools) -> None:
        product = _cross(values, values)
        self.product[cell] += product
        self.first[cell] += values.sum(axis=1)[:, None] if ok.all() else _cross(values, ok)
        self.square[cell] += product.diagonal()[:, None] if ok.all() else _cross(values**2, ok)


class PowerSums:
    """The count of a quantity's finite values, and the sums of their first four powers: `of[0]` to `of[4]`."""

    def __init__(self, cells: int, methods: int) -> None:
        self.of = np.zeros((5, cells, methods))

    def add(self, cell: int, values: Floats, ok: Bools) -> None:
        known = ok & np.isfinite(values)
        first = _zeroed(values, known)
        second = first * first
        higher = [np.einsum("ar,ar->a", *factors) for factors in ((first, first), (first, second), (second, second))]
        self.of[:, cell] += [_count(known), first.sum(axis=1), *higher]


class Sums:
    """Arrays over the distinct cells and methods: (cells, methods), or (cells, methods, methods) for pairs."""

    def __init__(self, cells: int, methods: int, progress: Progress | None) -> None:
        self.progress = progress
        self.reps, self.ok, self.uninformative, self.unresolved = np.zeros((4, cells, methods))
        self.by_posterior, self.by_permutation = np.zeros((2, cells, methods))
        self.with_shares = np.zeros((cells, methods))
        self.shares = {name: np.zeros((cells, methods)) for name in SHARES}
        self.both_ok = np.zeros((cells, methods, methods))
        self.rejected, self.adjusted = Pairs(cells, methods), Pairs(cells, methods)
        self.pool = np.zeros((cells, methods))
        """The size of the cell's pooled permutation null."""
        self.pool_slope, self.null_slope = np.zeros((2, cells, methods))
        """How fast the rejections rise with the level that the pool, or the matched null, sets."""
        self.estimate, self.error, self.width = (PowerSums(cells, methods) for _ in range(3))
        self.truth = np.zeros((cells, methods))
        """Summed over the replicates that `error` counts."""
        self._centres = np.full((cells, methods), np.nan)
        self.judged, self.covered = np.zeros((2, cells, methods))

    def add_counts(self, cell: int, stored: SpanValues, ok: Bools) -> None:
        status, rule = stored["status"], stored["rule"]
        self.reps[cell] += _count(status != ABSENT)
        self.ok[cell] += _count(ok)
        self.uninformative[cell] += _count(status == Status.UNINFORMATIVE)
        self.unresolved[cell] += _count(status == Status.UNRESOLVED)
        self.by_posterior[cell] += _count(ok & (rule == Rule.POSTERIOR))
        self.by_permutation[cell] += _count(ok & (rule == Rule.PERMUTATION))
        if SHARES[0] in stored.columns:
            known = ~np.isnan(stored[SHARES[0]])
            self.with_shares[cell] += _count(known)
            for name, total in self.shares.items():
                total[cell] += _zeroed(stored[name], known).sum(axis=1)

    def add_rejections(self, cell: int, stored: SpanValues, ok: Bools, alpha: float) -> None:
        self.rejected.add(cell, (ok & (stored["pvalue"] <= alpha)).astype(float), ok)
        self.both_ok[cell] += ok.shape[1] if ok.all() else _cross(ok.astype(float), ok)
        if self.pool[cell].any():
            low, _, high = levels_around(alpha, self.pool[cell])[:, :, None]
            near = ok & (stored["rule"] == Rule.POOLED) & (stored["pvalue"] > low) & (stored["pvalue"] <= high)
            self.pool_slope[cell] += _count(near) / (high - low)[:, 0]

    def add_adjusted(self, cell: int, keys: Ranks, ok: Bools, critical: Critical) -> None:
        low, middle, high = (critical.weights(keys, level) for level in range(3))
        self.null_slope[cell] += (high - low).sum(axis=1) / (critical.levels[2] - critical.levels[0])
        self.adjusted.add(cell, middle, ok)

    def add_estimates(self, cell: int, stored: SpanValues, ok: Bools) -> None:
        """Estimates are centred on the cell's first, so that rounding does not swamp their fourth power."""
        estimate, truth = stored["estimate"], stored["truth"]
        known, centres = ok & np.isfinite(estimate), self._centres[cell]
        unset = np.isnan(centres) & known.any(axis=1)
        centres[unset] = estimate[unset, known[unset].argmax(axis=1)]
        self.estimate.add(cell, estimate - centres[:, None], ok)
        self.truth[cell] += _zeroed(truth, known & np.isfinite(truth)).sum(axis=1)
        self.error.add(cell, estimate - truth, ok)
        if "lower" in stored.columns:
            lower, upper = stored["lower"], stored["upper"]
            with np.errstate(invalid="ignore"):
                width = upper - lower
            judged = ok & ~np.isnan(width + truth)
            self.width.add(cell, width, ok)
            self.judged[cell] += _count(judged)
            self.covered[cell] += _count(judged & covers(lower, upper, truth))


def covers(lower: Floats, upper: Floats, truth: Floats) -> Bools:
    """An end that is the truth but for rounding covers it, whatever the unit."""
    slack = 2e-12 * np.abs(truth)
    return np.asarray((lower <= truth + slack) & (truth - slack <= upper))


def add_up(reader: StoppingReader) -> Sums:
    plan, alpha = reader.plan, reader.alpha
    spans = whole_cells(plan)
    index = {span.cell: number for number, span in enumerate(spans)}
    cells = {cell.key: cell for cell in plan.cells}
    nulls = _critical_values(reader, [span for span in spans if cells[span.cell].on_boundary], alpha)
    progress = Progress(len(spans), plan.most_looks, len(plan.method_keys)) if plan.has_trials else None
    sums = Sums(len(spans), len(plan.method_keys), progress)
    for (key, method), size in reader.pool_sizes.items():
        sums.pool[index[key], plan.method_keys.index(method)] = size
    for stored in reader.read(spans, _COLUMNS):
        cell, number, ok = cells[stored.span.cell], index[stored.span.cell], usable(stored)
        sums.add_counts(number, stored, ok)
        sums.add_rejections(number, stored, ok, alpha)
        if progress and cell.trial:
            progress.add(number, stored, ok, alpha)
        if cell.null is not None:
            keys = ranks(np.where(ok, stored["pvalue"], np.inf), stored["statistic"], plan.alternative)
            sums.add_adjusted(number, keys, ok, nulls[cell.null])
        if "truth" in stored.columns or "estimate" in stored.columns:
            sums.add_estimates(number, stored, ok)
    return sums


def _critical_values(reader: StoppingReader, nulls: list[Span], alpha: float) -> dict[str, Critical]:
    found = {}
    by_cell = groupby(reader.read(nulls, ["pvalue", "statistic"]), key=lambda stored: stored.span.cell)
    for span, (_, reads) in zip(nulls, by_cell, strict=True):
        tails = [Tail(alpha, span.stop) for _ in span.methods]
        for stored in reads:
            keys = ranks(stored["pvalue"], stored["statistic"], reader.plan.alternative)
            for tail, row, ok in zip(tails, keys, usable(stored), strict=True):
                tail.add(row[ok])
        found[span.cell] = critical_values(tails)
    return found


def _zeroed(values: Floats, known: Bools) -> Floats:
    return values if known.all() else np.where(known, values, 0)


def _count(flags: Bools) -> Floats:
    return np.array([np.count_nonzero(row) for row in flags], dtype=float)


def _cross(first: Floats, second: Floats | Bools) -> Floats:
    # Not a matrix product, whose rounding depends on the number of threads.
    return np.asarray(np.einsum("ar,br->ab", first, second))
