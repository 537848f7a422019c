"""One streaming pass over the replicates, leaving the sums that every measure is computed from."""

from itertools import groupby

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.methods.contract import Rule, Status
from efbench.study.critical import Critical, Tail, critical_values, levels_around, ranks
from efbench.study.plan import Plan
from efbench.study.reader import Reader, usable, whole_cells
from efbench.study.store import ABSENT, Piece, Window

SHARES = ("censored_x", "censored_y", "right_censored")
_COLUMNS = ("pvalue", "statistic", "rule", "estimate", "lower", "upper", "truth", *SHARES)


class Sums(dict[str, Floats]):
    """By name, arrays over distinct cells and methods: (cells, methods), or (cells, methods, methods) for pairs."""

    def __init__(self, cells: int, methods: int) -> None:
        self.shape = cells, methods

    def __missing__(self, name: str) -> Floats:
        pairs = name.startswith("pair")
        return self.setdefault(name, np.zeros((*self.shape, self.shape[1]) if pairs else self.shape))


def add_up(reader: Reader, plan: Plan, alpha: float) -> Sums:
    pieces = whole_cells(plan)
    index = {piece.cell: number for number, piece in enumerate(pieces)}
    cells = {cell.key: cell for cell in plan.cells}
    nulls = _critical_values(reader, [piece for piece in pieces if cells[piece.cell].is_null], alpha)
    sums = Sums(len(pieces), len(plan.method_keys))
    for (key, method), pool in reader.pools.items():
        sums["pool"][index[key], plan.method_keys.index(method)] = pool.size
    for window in reader.windows(pieces, _COLUMNS):
        cell, ok = cells[window.piece.cell], usable(window)
        found = _counts(window, ok) | _rejections(window, ok, alpha, sums["pool"][index[cell.key]])
        if cell.null is not None:
            found |= _adjusted(window, ok, nulls[cell.null], reader)
        if "truth" in window.columns or "estimate" in window.columns:
            found |= _estimation(window, ok, cell.true_precedence or 0.5)
        for name, values in found.items():
            sums[name][index[cell.key]] += values
    return sums


def _critical_values(reader: Reader, nulls: list[Piece], alpha: float) -> dict[str, Critical]:
    found = {}
    by_cell = groupby(reader.windows(nulls, ["pvalue", "statistic"]), key=lambda window: window.piece.cell)
    for piece, (_, windows) in zip(nulls, by_cell, strict=True):
        tails = [Tail(alpha, piece.stop) for _ in piece.methods]
        for window in windows:
            keys = ranks(window["pvalue"], window["statistic"], reader.alternative)
            for tail, row, ok in zip(tails, keys, usable(window), strict=True):
                tail.add(row[ok])
        found[piece.cell] = critical_values(tails)
    return found


def _counts(window: Window, ok: Bools) -> dict[str, Floats]:
    status, rule = window["status"], window["rule"]
    flags = {
        "reps": status != ABSENT,
        "ok": ok,
        "uninformative": status == Status.UNINFORMATIVE,
        "posterior": ok & (rule == Rule.POSTERIOR),
        "permutation": ok & (rule == Rule.PERMUTATION),
    }
    counts = {name: _count(flag) for name, flag in flags.items()}
    if SHARES[0] in window.columns:
        known = ~np.isnan(window[SHARES[0]])
        counts["with shares"] = _count(known)
        counts |= {name: _zeroed(window[name], known).sum(axis=1) for name in SHARES}
    return counts


def _rejections(window: Window, ok: Bools, alpha: float, pool: Floats) -> dict[str, Floats]:
    rejected = (ok & (window["pvalue"] <= alpha)).astype(float)
    found = _pairs("rejected", rejected, ok)
    found["pair ok"] = np.full((len(ok), len(ok)), ok.shape[1]) if ok.all() else _cross(ok.astype(float), ok)
    if pool.any():
        low, _, high = levels_around(alpha, pool)[:, :, None]
        near = ok & (window["rule"] == Rule.POOLED) & (window["pvalue"] > low) & (window["pvalue"] <= high)
        found["pool slope"] = _count(near) / (high - low)[:, 0]
    return found


def _adjusted(window: Window, ok: Bools, critical: Critical, reader: Reader) -> dict[str, Floats]:
    keys = ranks(np.where(ok, window["pvalue"], np.inf), window["statistic"], reader.alternative)
    low, middle, high = (critical.weights(keys, level) for level in range(3))
    slope = (high - low).sum(axis=1) / (critical.levels[2] - critical.levels[0])
    return _pairs("adjusted", middle, ok) | {"null slope": slope}


def _pairs(name: str, values: Floats, ok: Bools) -> dict[str, Floats]:
    """For methods a and b, over the replicates where neither failed: the sums of a, of a² and of a × b."""
    product = _cross(values, values)
    if ok.all():
        first, square = values.sum(axis=1)[:, None], product.diagonal()[:, None]
    else:
        first, square = _cross(values, ok), _cross(values**2, ok)
    return {f"pair {name}": first, f"pair {name} square": square, f"pair {name} product": product}


def _estimation(window: Window, ok: Bools, centre: float) -> dict[str, Floats]:
    """Power sums. Estimates are centred near their mean, so that rounding does not swamp the fourth."""
    estimate, truth = window["estimate"], window["truth"]
    found = _powers("estimate", estimate - centre, ok, (1, 2, 3, 4)) | _powers("error", estimate - truth, ok, (1, 2, 4))
    if "lower" in window.columns:
        lower, upper = window["lower"], window["upper"]
        with np.errstate(invalid="ignore"):
            width = upper - lower
        judged = ok & ~np.isnan(width + truth)
        covered = judged & (lower <= truth + 1e-12) & (truth - 1e-12 <= upper)
        found |= _powers("width", width, ok, (1, 2)) | {"judged": _count(judged), "covered": _count(covered)}
    return found


def _powers(name: str, values: Floats, ok: Bools, powers: tuple[int, ...]) -> dict[str, Floats]:
    known = ok & np.isfinite(values)
    first = _zeroed(values, known)
    second = first * first
    factors = {2: (first, first), 3: (first, second), 4: (second, second)}
    sums = {f"{name} {power}": np.einsum("ar,ar->a", *factors[power]) for power in powers[1:]}
    return {f"{name} 0": _count(known), f"{name} 1": first.sum(axis=1), **sums}


def _zeroed(values: Floats, known: Bools) -> Floats:
    return values if known.all() else np.where(known, values, 0)


def _count(flags: Bools) -> Floats:
    return np.array([np.count_nonzero(row) for row in flags], dtype=float)


def _cross(first: Floats, second: Floats | Bools) -> Floats:
    # Not a matrix product, whose rounding depends on the number of threads.
    return np.asarray(np.einsum("ar,br->ab", first, second))
