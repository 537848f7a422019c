"""The tables with one row per method."""

from math import isnan

import numpy as np
import pandas as pd

from efbench.arrays import Bools, Floats
from efbench.report.study.findings import can_rank, cellwise, mean_sizes
from efbench.report.study.formats import BLANK, ERRORS, Entry, ReportTable, duration, number
from efbench.report.study.grid import Grid
from efbench.words import counted


class _Columns:
    """A table in the making."""

    def __init__(self, labels: list[str]) -> None:
        self.data = pd.DataFrame({"method": labels})
        self.shown = {"method": [Entry(label) for label in labels]}
        self.notes = [ERRORS]

    def rates(self, name: str, values: Floats, errors: Floats, marked: Bools, sign: bool = False) -> None:
        self.data[name], self.data[f"{name} mcse"] = values, errors
        entries = zip(values, errors, marked.tolist(), strict=True)
        self.shown[name] = [number(value, error, 3, "†" if mark else "", sign) for value, error, mark in entries]

    def counts(self, name: str, values: "np.ndarray") -> None:
        self.data[name] = values
        self.shown[name] = [BLANK if isnan(value) else Entry(f"{value:,.0f}") for value in values]

    def table(self, name: str, caption: str) -> ReportTable:
        rows = [list(row) for row in zip(*self.shown.values(), strict=True)]
        return ReportTable(name, caption, list(self.shown), 1, rows, " ".join(self.notes), self.data)


def overview_table(grid: Grid) -> ReportTable:
    columns, marked = _Columns(grid.labels), np.zeros(len(grid.labels), dtype=bool)
    if len(grid.boundary):
        marked = _add_size(columns, grid)
    rows, _ = grid.ranked
    if len(rows):
        error = np.sqrt((grid["rejection_mcse"][rows] ** 2).sum(axis=0)) / len(rows)
        columns.rates("mean power", grid["rejection_rate"][rows].mean(axis=0), error, marked)
        columns.rates("size-adjusted", *grid.average(grid["adjusted_power"], grid["adjusted_mcse"], rows), marked)
        columns.notes.append(f"Power is averaged over {counted(len(rows), 'alternative')}.")
        if len(rows) > 1:
            columns.notes.append("Size-adjusted errors are upper bounds.")
    if can_rank(grid):
        _add_differences(columns, grid, marked)
    return columns.table("overview", f"Size and power of each method, {grid.level}.")


def _add_size(columns: _Columns, grid: Grid) -> Bools:
    """Returns which methods are too liberal."""
    mean, error, too_high = mean_sizes(grid)
    inflated = grid["size_inflated"][grid.nulls].any(axis=0)
    columns.rates("mean size" if len(grid.boundary) > 1 else "size", mean, error, too_high)
    if len(grid.nulls) > 1:
        worst = grid.nulls[np.nan_to_num(grid["rejection_rate"][grid.nulls], nan=-1).argmax(axis=0)]
        pick = worst, np.arange(len(grid.labels))
        columns.rates("largest size", grid["rejection_rate"][pick], grid["rejection_mcse"][pick], inflated)
        columns.notes.append(f"Size is over {len(grid.nulls):,} nulls, the largest of which is high partly by chance.")
    if len(grid.boundary) < len(grid.nulls):
        columns.notes.append("The mean leaves out nulls in which the effect goes the other way.")
    columns.data["size_inflated"] = marked = inflated | too_high
    if marked.any():
        columns.notes.append(f"† The size is above {grid.alpha:g} beyond Monte Carlo error, in a cell or on average.")
    return np.asarray(marked)


def _add_differences(columns: _Columns, grid: Grid, marked: Bools) -> None:
    gap, error = grid.average(grid["adjusted_difference"], grid["adjusted_difference_mcse"], grid.ranked[0])
    gap[grid.baseline] = error[grid.baseline] = np.nan
    columns.rates("difference", gap, error, marked, sign=True)
    for name, sign in (("ahead", 1), ("behind", -1)):
        columns.counts(name, np.where(np.isnan(gap), np.nan, (cellwise(grid) == sign).sum(axis=0)))
    columns.notes.append(
        f"The difference is from {grid.plan.baseline} at equal size. Ahead and behind count the cells in which it is "
        "beyond noise, allowing for the number of comparisons."
    )


def failure_table(grid: Grid) -> ReportTable:
    columns = _Columns(grid.labels)
    for measure in ("reps", "failed", "uninformative", "unresolved"):
        columns.counts("tests" if measure == "reps" else measure, grid[measure][grid.distinct].sum(axis=0))
    timed = grid["timed"][grid.distinct]
    weights = timed / np.maximum(timed.sum(axis=0), 1)
    seconds = np.where(timed.any(axis=0), np.nansum(weights * grid["seconds_per_test"][grid.distinct], axis=0), np.nan)
    error = np.sqrt((np.where(timed > 0, weights * grid["seconds_mcse"][grid.distinct], 0) ** 2).sum(axis=0))
    columns.data["ms per test"], columns.data["ms per test mcse"] = 1000 * seconds, 1000 * error
    columns.shown["ms per test"] = list(map(duration, seconds, error))
    columns.notes = [
        "A failed test is left out of the rates. An uninformative one, such as with no events, counts as not "
        "rejecting, and so does an unresolved one, whose chain did not mix. A time has its error in parentheses where "
        "every cell was timed in two batches or more."
    ]
    return columns.table("failures", "Failures and time, over all cells.")
