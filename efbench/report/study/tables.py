"""The tables of a study's report."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from efbench.arrays import Floats, Ints
from efbench.report.study.formats import ERRORS, Entry, ReportTable, duration, number
from efbench.report.study.grid import Grid
from efbench.report.study.overview import failure_table, overview_table
from efbench.report.study.pivot import Series, pivot, stub_entries, stub_of
from efbench.study.measures.results import cell_columns, true_values
from efbench.study.plan import Layout

MAX_ENTRIES = 6000
"""Of a table as it is shown. Its CSV file has them all."""


class Measure(NamedTuple):
    name: str
    value: str
    error: str
    caption: str
    is_power: bool = False


_SIZE = Measure("size", "rejection_rate", "rejection_mcse", "Size: the rejection rate under each null, {level}.", True)
_POWER = (
    Measure("power", "rejection_rate", "rejection_mcse", "Power without adjustment, {level}.", True),
    Measure("adjusted-power", "adjusted_power", "adjusted_mcse", "Size-adjusted power, {level}.", True),
)
_PAIRED = (
    Measure("difference", "difference", "difference_mcse", "Unadjusted power less that of {baseline}.", True),
    Measure(
        "adjusted-difference", "adjusted_difference", "adjusted_difference_mcse",
        "Size-adjusted power less that of {baseline}, on the same data sets.", True,
    ),
)  # fmt: skip
_ESTIMATION = (
    Measure("coverage", "coverage", "coverage_mcse", "Coverage of each method's intervals, for its own estimand."),
    Measure("bias", "bias", "bias_mcse", "Bias of each method's estimate, on its own scale."),
    Measure("empirical-se", "empirical_se", "empirical_se_mcse", "Empirical standard error of the estimate."),
    Measure("rmse", "rmse", "rmse_mcse", "Root mean squared error of the estimate."),
    Measure("width", "width", "width_mcse", "Mean width of the intervals."),
    Measure("truth", "truth", "", "The true value that each method's estimates aim at, averaged over their horizons."),
)
_TIME = Measure("time", "seconds_per_test", "seconds_mcse", "Milliseconds per test, on the machines of this run.")


def rate_tables(grid: Grid) -> list[ReportTable]:
    """Size, power and size-adjusted power."""
    is_null, methods = np.array([cell.is_null for cell in grid.cells]), list(range(len(grid.labels)))
    wanted = [(_SIZE, np.flatnonzero(is_null)), *((measure, np.flatnonzero(~is_null)) for measure in _POWER)]
    return [_by_cell(grid, measure, rows, methods) for measure, rows in wanted if len(rows)]


def study_tables(grid: Grid) -> list[ReportTable]:
    every = np.arange(len(grid.cells))
    is_null = np.array([cell.is_null for cell in grid.cells])
    methods = list(range(len(grid.labels)))
    estimators = [method for method in methods if not np.isnan(grid["empirical_se"][:, method]).all()]
    wanted = [
        *((measure, every[~is_null], grid.rivals) for measure in _PAIRED),
        *((measure, every, estimators) for measure in _ESTIMATION),
        (_TIME, every, methods),
    ]
    by_cell = [_by_cell(grid, measure, rows, columns) for measure, rows, columns in wanted if len(rows) and columns]
    return [overview_table(grid), *rate_tables(grid), *by_cell, failure_table(grid), _cells(grid)]


def digits_for(errors: Floats) -> int:
    """Enough decimals to show a typical error."""
    typical = np.median(errors[errors > 0]) if (errors > 0).any() else 1
    return 3 if typical >= 0.003 else 4 if typical >= 0.0003 else 5


def cut_note(name: str, shown: int, total: int) -> list[str]:
    return [f"These are the first {shown:,} of {total:,} rows; {name}.csv has them all."] if shown < total else []


def _by_cell(grid: Grid, measure: Measure, rows: Ints, methods: list[int]) -> ReportTable:
    pick = np.ix_(rows, np.array(methods))
    values, failed, reps = (grid[name][pick] for name in (measure.value, "failed", "reps"))
    errors = grid[measure.error][pick] if measure.error else np.full(values.shape, np.nan)
    inflated = grid["size_inflated"][pick] & measure.is_power
    with_baseline = measure.name == "difference"  # a liberal baseline flatters itself here too
    if with_baseline:
        inflated = inflated | grid["size_inflated"][rows, grid.baseline, None]
    shown, digits = rows[: MAX_ENTRIES // (len(methods) + 2)].tolist(), digits_for(errors)
    sign = measure in _PAIRED or measure.name == "bias"
    layout = Layout() if measure is _TIME else grid.plan.layout
    in_note = not layout.table_errors and not np.isnan(errors).all()

    def entry(value: float, error: float, marked: bool, failures: int, count: int) -> Entry:
        if measure is _TIME:
            return duration(value, error)
        if failures == count > 0:
            return Entry(f"{failures:,} failed")
        return number(
            value, np.nan if in_note else error, digits, ("†" if marked else "") + ("‡" if failures else ""), sign
        )

    labels, parts_shown = [grid.labels[method] for method in methods], (values, errors, inflated, failed, reps)
    published = _published(grid, rows) if measure.value == "rejection_rate" else {}
    series = [
        Series(label, list(map(entry, *(array[: len(shown), at].tolist() for array in parts_shown))))
        for at, label in enumerate(labels)
    ]
    laid = pivot(grid, shown, _with_published(grid, series, published), layout)
    whose = "This method's or the baseline's" if with_baseline else "This method's"
    notes = [laid.note] if laid.note else []
    if measure.error:
        notes.append(f"Monte Carlo errors are at most {np.nanmax(errors):.{digits}f}." if in_note else ERRORS)
    if inflated.any():
        notes.append(f"† {whose} size is above {grid.alpha:g} beyond Monte Carlo error.")
    if failed.any() and measure is not _TIME:
        notes.append("‡ Some replicates failed and are left out.")
    if published:
        notes.append(f"Published: {grid.plan.published_source}.")
    notes += cut_note(measure.name, len(shown), len(rows))
    scale = 1000 if measure is _TIME else 1
    parts = {"": scale * values, " mcse": scale * errors} | ({" size_inflated": inflated} if measure.is_power else {})
    columns = [(label + suffix, part[:, at]) for at, label in enumerate(labels) for suffix, part in parts.items()]
    caption = measure.caption.format(level=grid.level, baseline=grid.plan.baseline)
    data = _data(grid, rows, [*columns, *((f"{heading} (published)", rates) for heading, rates in published.items())])
    return ReportTable(
        measure.name, caption, laid.header, laid.stub, laid.rows, " ".join(notes), data, laid.groups, laid.attached
    )


def _with_published(grid: Grid, series: list[Series], published: dict[str, list[float]]) -> list[Series]:
    """A published column stands beside the method that should agree with it, under that method's name."""
    method_of = grid.plan.published_methods
    uses = Counter(method_of.values())
    beside: dict[str, list[Series]] = {own.name: [own] for own in series} | {"": []}
    for heading, rates in published.items():
        label = method_of.get(heading, "")
        name = label if uses[label] == 1 else heading
        beside[label].append(Series(f"{name} (published)", list(map(number, rates)), follows=bool(label)))
    return [own for group in beside.values() for own in group]


def _published(grid: Grid, rows: Ints) -> dict[str, list[float]]:
    rates = [grid.cells[row].published for row in rows]
    headings = dict.fromkeys(heading for cell in rates for heading in cell)
    return {heading: [cell.get(heading, np.nan) for cell in rates] for heading in headings}


def _data(grid: Grid, rows: Ints, columns: list[tuple[str, Any]]) -> pd.DataFrame:
    """From pairs, since a method's label may repeat the name of another column."""
    names = cell_columns([grid.cells[row] for row in rows], grid.plan.parameters).drop(columns="cell")
    return pd.concat([names, *(pd.Series(values, name=name) for name, values in columns)], axis=1)


def _cells(grid: Grid) -> ReportTable:
    rows, fullest = np.arange(len(grid.cells)), grid["reps"].argmax(axis=1)
    truths = {heading: np.array(values, dtype=float) for heading, values in true_values(grid.plan, "true ").items()}
    columns = {
        "null": [cell.null_word for cell in grid.cells],
        **truths,
        "censored in X": grid["censored_x"][rows, fullest],
        "censored in Y": grid["censored_y"][rows, fullest],
        "right-censored": grid["right_censored"][rows, fullest],
        "replicates": grid["reps"][rows, fullest],
    }
    data = _data(grid, rows, list(columns.items()))
    shares = [name for name in list(columns)[-4:-1] if np.nansum(columns[name])]
    stub = stub_of(grid, rows[: MAX_ENTRIES // 10].tolist(), say_added=True)
    header, body = stub.header, stub_entries(stub.names, stub.paths)
    for at, line in enumerate(body):
        line += (number(columns[name][at]) for name in (*truths, *shares))
        line.append(Entry(f"{columns['replicates'][at]:,}"))
    notes = [
        stub.note or "n is per arm, or X + Y.",
        "A null is added where the grid lacked one to match an alternative.",
    ]
    if any(cell.interior for cell in grid.cells):
        notes.append("Inside the null, the effect goes the other way.")
    if shares:
        notes.append("Censored is the share reached of values not observed exactly.")
    if grid.plan.most_looks > 1:
        notes.append("With interim looks it is the share at stopping, under the first method.")
    note = " ".join(notes + cut_note("cells", len(body), len(rows)))
    names = [*header, *truths, *shares, "replicates"]
    return ReportTable("cells", "The cells of the design.", names, len(header), body, note, data)
