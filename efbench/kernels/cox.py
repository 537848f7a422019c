"""Cox's partial likelihood for the arm alone, with Efron's rule for ties."""

from math import exp, inf, nan
from typing import NamedTuple

from efbench.arrays import Floats, Ints
from efbench.kernels.jit import kernel
from efbench.kernels.tally import EVENTS_X, EVENTS_Y, RISK_X, RISK_Y, tally

_MOST_STEPS = 200
_LONGEST_STEP = 2.0
_SETTLED = 1e-10


class CoxFits(NamedTuple):
    """One entry per data set."""

    coefficient: Floats
    """The log hazard ratio of Y to X; NaN where the likelihood has no maximum."""
    information: Floats
    null_score: Floats
    null_information: Floats


@kernel()
def fit_cox(keys: Floats, n_x: int, null: float, table: Floats, fits: CoxFits) -> None:
    """Fit each row, and score it at the coefficient `null`."""
    for row in range(keys.shape[0]):
        _fit_row(table, tally(keys[row], n_x, table), null, fits, row)


@kernel()
def append_tables(keys: Floats, n_x: int, table: Floats, tables: Floats, sizes: Ints) -> None:
    """Add each row's risk table to that of its data set. Every data set has as many rows, one after another."""
    each = keys.shape[0] // sizes.size
    for row in range(keys.shape[0]):
        size, owner = tally(keys[row], n_x, table), row // each
        for part in range(table.shape[0]):
            for j in range(size):
                tables[owner, part, sizes[owner] + j] = table[part, j]
        sizes[owner] += size


@kernel()
def fit_tables(tables: Floats, sizes: Ints, null: float, fits: CoxFits) -> None:
    for row in range(sizes.size):
        _fit_row(tables[row], sizes[row], null, fits, row)


@kernel()
def _fit_row(table: Floats, size: int, null: float, fits: CoxFits, row: int) -> None:
    fits.null_score[row], fits.null_information[row] = _derivatives(table, size, null)
    fits.coefficient[row], fits.information[row] = _maximum(table, size) if _bounded(table, size) else (nan, nan)


@kernel(inline=True)
def _bounded(table: Floats, size: int) -> bool:
    """Whether each arm has an event while some of the other are at risk."""
    in_x = in_y = 0.0
    for j in range(size):
        in_x += table[EVENTS_X, j] * table[RISK_Y, j]
        in_y += table[EVENTS_Y, j] * table[RISK_X, j]
    return in_x > 0 and in_y > 0


@kernel()
def _derivatives(table: Floats, size: int, coefficient: float) -> tuple[float, float]:
    """The score and the information. The k-th of d tied events sees k / d of them gone from the risk set."""
    ratio, score, information = exp(coefficient), 0.0, 0.0
    for j in range(size):
        events = table[EVENTS_X, j] + table[EVENTS_Y, j]
        score += table[EVENTS_Y, j]
        for k in range(int(events)):
            weight_x = table[RISK_X, j] - k / events * table[EVENTS_X, j]
            weight_y = (table[RISK_Y, j] - k / events * table[EVENTS_Y, j]) * ratio
            share_y = weight_y / (weight_x + weight_y)
            score -= share_y
            information += share_y * (1 - share_y)
    return score, information


@kernel()
def _maximum(table: Floats, size: int) -> tuple[float, float]:
    """By Newton's method. The score falls, so its signs bracket the root, and a step outside that bisects."""
    coefficient, low, high = 0.0, -inf, inf
    for _ in range(_MOST_STEPS):
        score, information = _derivatives(table, size, coefficient)
        step = min(max(score / information, -_LONGEST_STEP), _LONGEST_STEP)
        if abs(step) < _SETTLED or high - low < _SETTLED:
            return coefficient + step, information
        low, high = (coefficient, high) if score > 0 else (low, coefficient)
        coefficient = coefficient + step if low < coefficient + step < high else (low + high) / 2
    return nan, nan
