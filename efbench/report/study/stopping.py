"""The tables and figures of trials: their boundaries, where they stop and how long they take."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from efbench.report.common.style import GREY
from efbench.report.study.canvas import Drawing, method_legend, method_name, panels, room_for, tiling, title, wrapped
from efbench.report.study.facets import in_common, narrowed, pages
from efbench.report.study.formats import ERRORS, Entry, ReportTable, figures_for, number
from efbench.report.study.grid import Grid, of_y
from efbench.report.study.pivot import stub_entries, stub_of
from efbench.report.study.tables import MAX_ENTRIES, cut_note, digits_for
from efbench.study.factors import heading, outermost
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
    stub = stub_of(grid, rows[: MAX_ENTRIES // 12])
    header, body = stub.header, stub_entries(stub.names, stub.paths, to_the_end=True)
    for at, line in enumerate(body):
        line += (entries[at] for entries in shown.values())
    note = " ".join(filter(None, [stub.note, note, *cut_note(name, len(body), len(rows))]))
    naming = len(header) + len(shown.keys() & {"method", "look"})
    return ReportTable(name, caption, [*header, *shown], naming, body, note, data.drop(columns="cell"))


def _words(values: Any) -> list[Entry]:
    return [Entry(str(value)) for value in values]


def _means(grid: Grid, data: pd.DataFrame, names: tuple[str, ...]) -> dict[str, list[Entry]]:
    outcome, columns = grid.plan.layout.outcome, {}
    for name in names:
        is_time = name in ("duration", "date")
        means, sds = (data[column] / (outcome.divide_by if is_time else 1) for column in (name, f"{name}_sd"))
        digits = figures_for(means.max()) if is_time else 1
        if not is_time and not (sds > 1e-6).any():  # The design fixes it.
            sds, digits = sds * np.nan, 0
        entry = partial(number, digits=digits)
        columns[heading(name, outcome.unit if is_time else "")] = list(map(entry, means, sds))
    return columns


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
    shown |= _means(grid, data, PROGRESS)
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
    shown |= _means(grid, data, ("date", "events", "enrolled"))
    caption = "The chance of stopping at each look, and the mean date, events and patients of the trials that reach it."
    note = f"For chances, {ERRORS} For the means, {_SPREAD.lower()}"
    table = _table(grid, "stopping", caption, note, data, rows[wanted].tolist(), shown)
    return replace(table, attached=frozenset(range(len(table.header))[-2:]))  # The three means stay together.


class _Pictured(NamedTuple):
    rows: list[int]
    columns: int
    titles: list[str]
    shared: list[str]
    words: str
    """A caption's last words on which cells these are."""


def _pictured(grid: Grid, cells: list[int], effect: bool = True) -> _Pictured | None:
    """A few cells are all drawn. Of more, a regular grid is, with the other factors held."""
    at = {path: level for path, level in grid.plan.layout.at.items() if effect or not of_y(path)}
    if not (rows := grid.at(cells, at)):
        return None
    _, columns = tiling(len(rows), _COLUMNS)
    if len(rows) > _PANELS:
        rows = [row for row in rows if not grid.cells[row].is_null] or rows
        places = [outermost(grid.place(row, not grid.cells[row].is_plain_null)) for row in rows]
        kept = narrowed(grid, places, _COLUMNS**2)
        panels_of = pages(grid, [places[number] for number in kept], len(kept), len(kept))[0].panels
        rows = [rows[kept[number]] for line in panels_of for number in line]
        is_grid = len(panels_of) > 1 < len(panels_of[0])
        columns = len(panels_of[0]) if is_grid else tiling(len(rows), _COLUMNS)[1]
    shared = in_common([grid.place(row, not grid.cells[row].is_plain_null) for row in rows])
    titles = [wrapped(grid.parts(row, say_null=True, omit=list(shared)), 84 // columns, 3) for row in rows]
    words = f" These are {len(rows)} of {len(cells):,} cells." if len(rows) < len(cells) else ""
    if len(grid.labels) > _MOST_METHODS:
        words += f" Only the first {_MOST_METHODS} of {len(grid.labels)} methods are drawn."
    return _Pictured(rows, columns, titles, grid.factors.settings(shared), words)


def with_looks(grid: Grid) -> list[int]:
    return [row for row in grid.distinct.tolist() if grid.cells[row].looks > 1 and _has_results(grid, row)]


def with_durations(grid: Grid) -> list[int]:
    varies = np.nan_to_num(grid["duration_sd"]).any(axis=1) if grid.plan.has_trials else np.zeros(len(grid.cells))
    return [row for row in grid.distinct.tolist() if varies[row]]


def _has_results(grid: Grid, row: int) -> bool:
    return bool((grid["reps"][row] > grid["failed"][row]).any())


def _methods(grid: Grid) -> range:
    return range(min(len(grid.labels), _MOST_METHODS))


def _looks(grid: Grid, row: int, method: int) -> pd.DataFrame:
    looks = grid.results.looks
    own = (looks["cell"] == grid.cells[row].key) & (looks["method"] == grid.labels[method])
    return looks[own].head(grid.cells[row].looks)


def _draw(
    grid: Grid, shown: _Pictured, panel: Callable[[Grid, Axes, int], None], height: float, **layout: Any
) -> Figure:
    """A titled panel for each cell. Within a scenario they are on one scale, which the outer ones label."""
    columns, above = shown.columns, 0.13 + 0.13 * (1 + max(name.count("\n") for name in shown.titles))
    heights = [height] * -(-len(shown.rows) // columns)
    layout |= {"top": above, "gaps": (0.25, above + 0.25), "widest": 3.6, "heading": shown.shared}
    figure, tiles = panels(heights, columns, **layout)
    flat = [axes for line in tiles for axes in line]
    for spare in flat[len(shown.rows) :]:
        spare.remove()
    for at, (axes, row, name) in enumerate(zip(flat, shown.rows, shown.titles, strict=False)):
        panel(grid, axes, row)
        title(axes, name)
        axes.tick_params(labelleft=at % columns == 0)
        axes.set_ylabel("" if at % columns else axes.get_ylabel())
        axes.set_xlabel(axes.get_xlabel() if at + columns >= len(shown.rows) else "")
    sides, ends = np.array([(axes.get_xlim(), axes.get_ylim()) for axes in figure.axes]).swapaxes(0, 1)
    for axes in figure.axes:
        axes.set_ybound(ends.min(), ends.max())
        if len({grid.cells[row].scenario for row in shown.rows}) == 1:
            axes.set_xlim(sides.min(), sides.max())
    return figure


def boundary_legend(grid: Grid, rows: list[int]) -> list[Artist]:
    futility = Line2D([], [], color=GREY, marker="x", ls=":", label="futility bound")
    return method_legend(grid, rows)[: len(_methods(grid))] + ([futility] if _has_futility(grid, rows) else [])


def _has_futility(grid: Grid, rows: list[int]) -> bool:
    return any(_looks(grid, row, 0)["futility_z"].notna().any() for row in rows)


def boundary_panel(grid: Grid, axes: Axes, row: int) -> None:
    tables = [_looks(grid, row, method) for method in _methods(grid)]
    for table, pen in zip(tables, grid.pens, strict=False):
        axes.plot(table["share"], table["critical_z"], color=pen.colour, marker=pen.marker, ms=4, mew=0, lw=1)
    axes.plot(tables[0]["share"], tables[0]["futility_z"], color=GREY, marker="x", ls=":", ms=5)
    axes.margins(y=0.1)
    axes.set(xlim=(0, 1.05), xlabel="share of the events", ylabel="|z|" if grid.plan.sides == 2 else "z")


def boundary_plot(grid: Grid) -> Iterator[Drawing]:
    designs = [row for row in with_looks(grid) if grid.cells[row].null in (None, grid.cells[row].key)]
    if not (shown := _pictured(grid, designs, effect=False)):
        return
    # An alternative has the boundaries of its null, so the word would mislead.
    shown = shown._replace(titles=[name.removesuffix("null").rstrip(", \n") for name in shown.titles])
    figure = _draw(grid, shown, boundary_panel, 1.9, legend=boundary_legend(grid, shown.rows))
    caption = "The boundaries, with each look's p-value as a normal z. A trial rejects at or above its method's line."
    if _has_futility(grid, shown.rows):
        caption += " It stops for futility below the crosses."
    yield Drawing("boundaries", figure, caption + " Lines that nearly agree hide each other." + shown.words)


def stopping_legend(grid: Grid) -> list[Artist]:
    kinds = {"rejects": _EFFICACY, "stops for futility": _FUTILITY, "ends without rejecting": _NEITHER}
    if not grid.plan.has_futility:
        del kinds["stops for futility"]
    return [Patch(color=colour, label=kind) for kind, colour in kinds.items()]


def _method_names(grid: Grid) -> list[str]:
    return [method_name(grid, method, with_looks(grid)) for method in _methods(grid)]


def stopping_panel(grid: Grid, axes: Axes, row: int) -> None:
    names = _method_names(grid)
    for method in _methods(grid):
        _stacked_bar(axes, method, _looks(grid, row, method))
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel="share of trials")
    axes.set_yticks(range(len(names)), names)
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", ".25", ".5", ".75", "1"])
    axes.grid(False)


def stopping_plot(grid: Grid) -> Iterator[Drawing]:
    if not (shown := _pictured(grid, with_looks(grid))):
        return
    names = _method_names(grid)
    layout = {"left": room_for(names) + 0.05, "legend": stopping_legend(grid)}
    figure = _draw(grid, shown, stopping_panel, 0.25 + 0.24 * len(names), **layout)
    caption = "Where trials stop, and why. A part of a bar is one look, and has its number if there is room."
    yield Drawing("stopping", figure, caption + shown.words)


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


def duration_legend(grid: Grid, rows: list[int]) -> list[Artist]:
    return method_legend(grid, rows, markers=False)[: len(_methods(grid))] if grid.plan.most_looks > 1 else []


def duration_panel(grid: Grid, axes: Axes, row: int) -> None:
    by_method, outcome, last = grid.plan.most_looks > 1, grid.plan.layout.outcome, 0.0
    levels = np.linspace(0, 1, 401)
    for method in _methods(grid) if by_method else [int(grid["failed"][row].argmin())]:
        trials = grid.results.head(grid.cells[row].key, grid.labels[method], _TRIALS)
        if len(dates := trials["duration"][trials["status"] != "failed"].dropna()):
            ends = np.quantile(dates, levels, method="inverted_cdf") / outcome.divide_by
            axes.plot(ends, levels, color=grid.pens[method].colour if by_method else "black", lw=1.1, ds="steps-pre")
            last = max(last, ends[-3])  # One trial that drags on must not squeeze the rest.
    label = wrapped([heading("duration", outcome.unit)], 30, 1)
    axes.set(xlim=(0, 1.05 * last or None), ylim=(0, 1.02), xlabel=label, ylabel="share stopped")


def duration_plot(grid: Grid) -> Iterator[Drawing]:
    if not (shown := _pictured(grid, with_durations(grid))):
        return
    height = 1.6 if len(shown.rows) <= _PANELS else 1.2
    figure = _draw(grid, shown, duration_panel, height, legend=duration_legend(grid, shown.rows))
    caption = f"How long trials take: the share that has stopped by each date, in up to {_TRIALS:,} trials."
    yield Drawing("duration", figure, caption + shown.words)
