"""Functionals of two Kaplan-Meier curves up to a horizon, with Greenwood's variances by the delta method."""

from efbench.arrays import Floats
from efbench.kernels.jit import kernel
from efbench.kernels.tally import EVENTS_X, EVENTS_Y, RISK_X, RISK_Y, TIME, tally, tied, unpack


@kernel()
def restricted_means(
    keys: Floats, n_x: int, horizons: Floats, table: Floats, curves: Floats, estimates: Floats, variances: Floats
) -> None:
    """For each row, the area under Y's curve less that under X's, and its variance. `curves` is (2, n + 1)."""
    for row in range(keys.shape[0]):
        size = _kaplan_meier(keys[row], n_x, table, curves)
        area_x = area_y = variance = 0.0
        until = horizons[row]
        for j in range(size - 1, -1, -1):
            width, until = until - table[TIME, j], table[TIME, j]
            area_x += curves[0, j + 1] * width
            area_y += curves[1, j + 1] * width
            variance += _greenwood(table, j, area_x, area_y)
        estimates[row], variances[row] = area_y - area_x, variance


@kernel()
def restricted_precedences(
    keys: Floats, n_x: int, table: Floats, curves: Floats, estimates: Floats, variances: Floats
) -> None:
    """For each row, P(X < Y) + ½ P(X = Y) with all that outlasts the last event tied, and its variance."""
    for row in range(keys.shape[0]):
        size = _kaplan_meier(keys[row], n_x, table, curves)
        # The chance that both outlast the current time and that X, or Y, then comes first.
        x_first = y_first = curves[0, size] * curves[1, size] / 2
        variance = 0.0
        for j in range(size - 1, -1, -1):
            after_x, after_y = curves[0, j + 1], curves[1, j + 1]
            middle_x, middle_y = (curves[0, j] + after_x) / 2, (curves[1, j] + after_y) / 2
            variance += _greenwood(table, j, after_x * middle_y - x_first, after_y * middle_x - y_first)
            x_first += (curves[0, j] - after_x) * middle_y
            y_first += (curves[1, j] - after_y) * middle_x
        estimates[row], variances[row] = x_first / (x_first + y_first), variance


@kernel()
def survivals_at(keys: Floats, n_x: int, horizons: Floats, table: Floats, curves: Floats, found: Floats) -> None:
    """Each arm's survival at the horizon, its variance and its effective size, into `found` of shape (3, rows, 2).

    The size is the n at which a proportion would vary as much. An arm that happens to show no late event would hide
    its losses to censoring, so the size is at most what it would be had the arm the pooled hazards.
    """
    for row in range(keys.shape[0]):
        count = _kaplan_meier(keys[row], n_x, table, curves)
        for arm in range(2):
            survival, variance = curves[arm, count], 0.0
            for j in range(count):
                variance += _greenwood(table, j, survival * (1 - arm), survival * arm)
            size = _pooled_size(table, curves, count, arm) if count else _outlasting(keys[row], horizons[row], arm)
            if variance > 0:
                size = min(size, survival * (1 - survival) / variance)
            found[0, row, arm], found[1, row, arm], found[2, row, arm] = survival, variance, max(size, 1.0)


@kernel(inline=True)
def _pooled_size(table: Floats, curves: Floats, count: int, arm: int) -> float:
    """The harmonic mean of the arm's number not yet censored, weighted by the steps of 1 / S in the pooled curve."""
    pooled, uncensored, total = 1.0, 1.0, 0.0
    for j in range(count):
        if table[RISK_X + arm, j] > 0:
            uncensored = table[RISK_X + arm, j] / curves[arm, j]
        hazard = (table[EVENTS_X, j] + table[EVENTS_Y, j]) / (table[RISK_X, j] + table[RISK_Y, j])
        total = (1 - hazard) * total + hazard / uncensored  # It is S times the weighted sum, so S may reach 0.
        pooled *= 1 - hazard
    return (1 - pooled) / total


@kernel(inline=True)
def _outlasting(keys: Floats, horizon: float, arm: int) -> float:
    count = 0.0
    for i in range(keys.size):
        time, _, in_y = unpack(keys[i])
        count += in_y == arm and (time >= horizon or tied(time, horizon))
    return count


@kernel()
def _kaplan_meier(keys: Floats, n_x: int, table: Floats, curves: Floats) -> int:
    """Tally one data set, and write each arm's survival before the first event time and after each."""
    size = tally(keys, n_x, table)
    survival_x = survival_y = curves[0, 0] = curves[1, 0] = 1.0
    for j in range(size):
        survival_x *= 1 - table[EVENTS_X, j] / max(table[RISK_X, j], 1.0)
        survival_y *= 1 - table[EVENTS_Y, j] / max(table[RISK_Y, j], 1.0)
        curves[0, j + 1], curves[1, j + 1] = survival_x, survival_y
    return size


@kernel(inline=True)
def _greenwood(table: Floats, j: int, slope_x: float, slope_y: float) -> float:
    """Time j's share of a variance, given the derivatives in each arm's log chance of surviving it."""
    risk_x, risk_y, events_x, events_y = table[RISK_X, j], table[RISK_Y, j], table[EVENTS_X, j], table[EVENTS_Y, j]
    share_x = slope_x**2 * events_x / max(risk_x * (risk_x - events_x), 1.0)
    return float(share_x + slope_y**2 * events_y / max(risk_y * (risk_y - events_y), 1.0))
