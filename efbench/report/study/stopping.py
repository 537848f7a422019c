"""The tables and figures of trials: their boundaries, where they stop and how long they take."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from efbench.report.common.style import GREY
from efbench.report.study.canvas import Drawing, method_legend, method_name, panels, short, tiling, title, wrapped
from efbench.report.study.formats import ERRORS, Entry, ReportTable, figures_for, number
from efbench.report.study.grid import Grid, spread
from efbench.report.study.tables import MAX_ENTRIES, cut_note, digits_for, stub_of
from efbench.study.store.parquet import PROGRESS

_PANELS, _COLUMNS, _MOST_METHODS, _TRIALS = 6, 3, 12, 5000
_EFFICACY, _FUTILITY, _NEITHER = "#0072b2", "#e69f00", "#d9d9d9"
_SPREAD = "Standard deviations over trials are in parentheses."


def trial_tables(grid: Grid) -> list[ReportTable]:
    if not grid.plan.has_trials:
        return []
    return [_durations(grid), *([_boundaries(grid), _stopping(grid)] if grid.plan.most_looks > 1 else [])]


def _rows_of_looks(grid: Grid) -> list[int]:
    """For each row of the results' looks, its cell's place in the grid."""
    return [row for row, cell in enumerate(grid.cells) if cell.trial for _ in range(cell.looks * len(grid.labels))]


def _table(
    grid: Grid, name: str, caption: str, note: str, data: pd.DataFrame, rows: list[int], shown: dict[str, list[Entry]]
) -> ReportTable:
    """`data` has a row for each of `rows`, and so has each column that is `shown`."""
    header, body = stub_of(grid, rows[: MAX_ENTRIES // 12])
    for at, line in enumerate(body):
        line += (entries[at] for entries in shown.values())
    note = " ".join([note, *cut_note(name, len(body), len(rows))])
    stub = len(header) + len(shown.keys() & {"method", "look"})
    return ReportTable(name, caption, [*header, *shown], stub, body, note, data.drop(columns="cell"))


def _words(values: Any) -> list[Entry]:
    return [Entry(str(value)) for value in values]


def _means(data: pd.DataFrame, name: str) -> list[Entry]:
    digits = figures_for(data[name].max()) if name in ("duration", "date") else 1
    return [number(mean, sd, digits) for mean, sd in zip(data[name], data[f"{name}_sd"], strict=True)]


def _durations(grid: Grid) -> ReportTable:
    summary, methods = grid.results.summary, len(grid.labels)
    rows = np.repeat(np.arange(len(grid.cells)), methods)
    # Without interim looks a trial takes as long whatever the method, so the one that failed least stands for all.
    fullest = grid["failed"].argmin(axis=1)
    wanted = [
        bool(cell.trial) and (cell.looks > 1 or method == fullest[row])
        for row, cell in enumerate(grid.cells)
        for method in range(methods)
    ]
    measures = [f"{name}{end}" for name in PROGRESS for end in ("", "_mcse", "_sd")]
    data = summary.loc[wanted, [*summary.loc[:, :"method"], *measures, "cell"]].reset_index(drop=True)
    data["method"] = data["method"].where([grid.cells[row].looks > 1 for row in rows[wanted]], "any")
    shown = {"method": _words(data["method"])} if grid.plan.most_looks > 1 else {}
    shown |= {name: _means(data, name) for name in PROGRESS}
    caption = "The mean date, events and patients when the trial stops."
    note = f"{_SPREAD} Events and patients are for both arms together."
    return _table(grid, "duration", caption, note, data, rows[wanted].tolist(), shown)


def _boundaries(grid: Grid) -> ReportTable:
    looks, rows = grid.results.looks, np.array(_rows_of_looks(grid))
    # A cell has the boundaries of its matched null.
    wanted = [cell.looks > 1 and cell.null in (None, cell.key) for cell in (grid.cells[row] for row in rows)]
    data = looks.loc[wanted, [*looks.loc[:, :"futility_z"], "cell"]].reset_index(drop=True)
    shown = {
        "method": _words(data["method"]),
        "look": _words(data["look"]),
        "share of events": [number(share) for share in data["share"]],
        "α spent": [Entry(f"{spent:.3g}") for spent in data["alpha_spent"]],
        "critical z": [number(z) for z in data["critical_z"].replace(np.inf, np.nan)],
        "nominal level": [Entry(f"{level:.3g}") for level in data["nominal_level"]],
    }
    if grid.plan.has_futility:
        shown["futility z"] = [number(z, digits=2) for z in data["futility_z"]]
    note = "A look rejects if its own p-value is at most the nominal level. An alternative has its matched null's rows."
    return _table(grid, "boundaries", f"The boundaries, {grid.level}.", note, data, rows[wanted].tolist(), shown)


def _stopping(grid: Grid) -> ReportTable:
    looks, rows = grid.results.looks, np.array(_rows_of_looks(grid))
    wanted = [grid.cells[row].looks > 1 for row in rows]
    data = looks.loc[wanted].drop(columns=looks.loc[:, "share":"futility_z"].columns).reset_index(drop=True)
    chances = ["efficacy", *(["futility"] if grid.plan.has_futility else []), "stopped"]
    shown = {"method": _words(data["method"]), "look": _words(data["look"])}
    chance = partial(number, digits=digits_for(data["efficacy_mcse"].to_numpy()))
    shown |= {name: list(map(chance, data[name], data[f"{name}_mcse"])) for name in chances}
    shown |= {name: _means(data, name) for name in ("date", "events", "enrolled")}
    caption = "The chance of stopping at each look, and the mean date, events and patients of the trials that reach it."
    note = f"For chances, {ERRORS} For the means, {_SPREAD.lower()}"
    return _table(grid, "stopping", caption, note, data, rows[wanted].tolist(), shown)


def _pictured(grid: Grid, rows: list[int]) -> tuple[list[int], str]:
    """Some of the cells, and a caption's last words on which."""
    shown: list[int] = spread(rows, _PANELS)
    words = f" These are {len(shown)} of {len(rows):,} cells." if len(shown) < len(rows) else ""
    if len(grid.labels) > _MOST_METHODS:
        words += f" Only the first {_MOST_METHODS} of {len(grid.labels)} methods are drawn."
    return shown, words


def _methods(grid: Grid) -> range:
    return range(min(len(grid.labels), _MOST_METHODS))


def _looks(grid: Grid, row: int, method: int) -> pd.DataFrame:
    looks = grid.results.looks
    own = (looks["cell"] == grid.cells[row].key) & (looks["method"] == grid.labels[method])
    return looks[own].head(grid.cells[row].looks)


def _tiles(grid: Grid, rows: list[int], height: float, **layout: Any) -> tuple[Any, list[Axes], int]:
    """A titled panel for each cell. Only the first of a row has labels on its vertical axis."""
    count, columns = tiling(len(rows), _COLUMNS)
    names = [wrapped(grid.parts(row, say_null=True), 84 // columns, 3) for row in rows]
    above = 0.13 + 0.13 * (1 + max(name.count("\n") for name in names))
    figure, tiles = panels([height] * count, columns, top=above, gaps=(0.22, above + 0.42), widest=3.6, **layout)
    flat = [axes for line in tiles for axes in line]
    for spare in flat[len(rows) :]:
        spare.remove()
    for at, (axes, name) in enumerate(zip(flat, names, strict=False)):
        title(axes, name)
        axes.tick_params(labelleft=at % columns == 0)
    return figure, flat[: len(rows)], columns


def boundary_plot(grid: Grid) -> Iterator[Drawing]:
    designs = {cell.null or cell.key: row for row, cell in enumerate(grid.cells) if cell.null in (None, cell.key)}
    rows, which = _pictured(grid, [row for row in designs.values() if grid.cells[row].looks > 1])
    if not rows:
        return
    legend = method_legend(grid, rows)[: len(_methods(grid))]
    tables = [[_looks(grid, row, method) for method in _methods(grid)] for row in rows]
    if has_futility := any(own[0]["futility_z"].notna().any() for own in tables):
        legend.append(Line2D([], [], color=GREY, marker="x", ls=":", label="futility"))
    figure, tiles, columns = _tiles(grid, rows, 1.9, legend=legend)
    bounds = pd.concat([table[name] for own in tables for table in own for name in ("critical_z", "futility_z")])
    bounds = bounds[np.isfinite(bounds)]
    for at, (axes, own) in enumerate(zip(tiles, tables, strict=True)):
        for table, pen in zip(own, grid.pens, strict=False):
            axes.plot(table["share"], table["critical_z"], color=pen.colour, marker=pen.marker, ms=4, mew=0, lw=1)
        axes.plot(own[0]["share"], own[0]["futility_z"], color=GREY, marker="x", ls=":", ms=5)
        axes.set(xlim=(0, 1.05), ylim=(bounds.min() - 0.3, bounds.max() + 0.3), xlabel="share of the events")
        axes.set_ylabel("" if at % columns else "|z|" if grid.plan.sides == 2 else "z")
    caption = "The boundaries, with each look's p-value as a normal z. A trial rejects at or above its method's line."
    if has_futility:
        caption += " It stops for futility below the crosses."
    yield Drawing("boundaries", figure, caption + " Lines that nearly agree hide each other." + which)


def stopping_plot(grid: Grid) -> Iterator[Drawing]:
    rows, which = _pictured(grid, [row for row in grid.distinct.tolist() if grid.cells[row].looks > 1])
    if not rows:
        return
    kinds = {"rejects": _EFFICACY, "stops for futility": _FUTILITY, "ends without rejecting": _NEITHER}
    if not grid.plan.has_futility:
        del kinds["stops for futility"]
    names = [short(method_name(grid, method, rows), 24) for method in _methods(grid)]
    layout = {"legend": [Patch(color=colour, label=kind) for kind, colour in kinds.items()]}
    figure, tiles, _ = _tiles(grid, rows, 0.25 + 0.24 * len(names), left=0.25 + 0.065 * max(map(len, names)), **layout)
    for axes, row in zip(tiles, rows, strict=True):
        for method in _methods(grid):
            _stacked_bar(axes, method, _looks(grid, row, method))
        axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel="share of trials")
        axes.set_yticks(range(len(names)), names)
        axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", ".25", ".5", ".75", "1"])
        axes.grid(False)
    caption = "Where trials stop, and why. A part of a bar is one look, and has its number if there is room."
    yield Drawing("stopping", figure, caption + which)


def _stacked_bar(axes: Axes, place: int, looks: pd.DataFrame) -> None:
    left, neither = 0.0, looks["stopped"] - looks["efficacy"] - looks["futility"]
    for colour, chances in ((_EFFICACY, looks["efficacy"]), (_FUTILITY, looks["futility"]), (_NEITHER, neither)):
        for look, chance in zip(looks["look"], chances, strict=True):
            if chance > 1e-9:
                axes.barh(place, chance, 0.75, left, color=colour, edgecolor="white", lw=0.6)
                if chance > 0.05:
                    ink = "white" if colour == _EFFICACY else "black"
                    axes.text(left + chance / 2, place, str(look), color=ink, size=7, ha="center", va="center_baseline")
                left += chance


def duration_plot(grid: Grid) -> Iterator[Drawing]:
    varies = np.nan_to_num(grid["duration_sd"]).any(axis=1) if grid.plan.has_trials else np.zeros(len(grid.cells))
    rows, which = _pictured(grid, [row for row in grid.distinct.tolist() if varies[row]])
    if not rows:
        return
    by_method = grid.plan.most_looks > 1
    legend = method_legend(grid, rows, markers=False)[: len(_methods(grid))] if by_method else []
    figure, tiles, columns = _tiles(grid, rows, 1.6, legend=legend)
    levels = np.linspace(0, 1, 401)
    for at, (axes, row) in enumerate(zip(tiles, rows, strict=True)):
        for method in _methods(grid) if by_method else [int(grid["failed"][row].argmin())]:
            trials = grid.results.head(grid.cells[row].key, grid.labels[method], _TRIALS)
            if len(dates := trials["duration"][trials["status"] != "failed"].dropna()):
                ends = np.quantile(dates, levels, method="inverted_cdf")
                axes.plot(
                    ends, levels, color=grid.pens[method].colour if by_method else "black", lw=1.1, ds="steps-pre"
                )
        axes.set(ylim=(0, 1.02), xlabel="date", ylabel="" if at % columns else "share stopped")
    caption = f"How long trials take: the share that has stopped by each date, in up to {_TRIALS:,} trials."
    yield Drawing("duration", figure, caption + which)
