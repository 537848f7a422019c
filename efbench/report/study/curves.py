"""Power curves: raw above, size-adjusted below."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from efbench.arrays import Floats
from efbench.report.common.style import WIDTH
from efbench.report.study.canvas import (
    CHARACTER,
    Drawing,
    Z,
    method_legend,
    panels,
    points,
    reference,
    short,
    tiling,
    title,
    wrapped,
)
from efbench.report.study.dots import power_dots, rings_note
from efbench.report.study.grid import Grid, of_y, settings, sizes, spread
from efbench.study.plan import Value, paired_with_size

MAX_CURVES = 12
_COLUMNS = 4
_EFFECTS = ("y.shift", "y.scale", "y.hazard_ratio")
_N = "n in X"


@dataclass(frozen=True)
class PowerCurve:
    title: list[str]
    axis: str
    x: Floats
    rows: list[int]


def power_figures(grid: Grid) -> Iterator[Drawing]:
    curves = [curve for rows in grid.scenario_rows.values() for curve in _curves(grid, rows)]
    shown: list[PowerCurve] = spread(curves, MAX_CURVES)
    _, columns = tiling(max(len(shown), 1), _COLUMNS)
    for number, start in enumerate(range(0, len(shown), columns), 1):
        drawing = _draw(grid, shown[start : start + columns], f"power-{number}")
        if len(shown) < len(curves):
            left_out = f"Of {len(curves):,} curves, {len(shown)} are drawn; the tables have the rest."
            drawing = drawing._replace(caption=f"{drawing.caption} {left_out}")
        yield drawing
    on_curves = {grid.cells[row].key for curve in curves for row in curve.rows}
    yield from power_dots(grid, [row for row in grid.effects.tolist() if grid.cells[row].key not in on_curves])


def _curves(grid: Grid, scenario: list[int]) -> Iterator[PowerCurve]:
    """A scenario's alternatives along its best axis, one curve for each setting of the others."""
    place = {row: grid.levels(row) | {_N: grid.cells[row].n_x} for row in scenario}
    effects = [row for row in scenario if not grid.cells[row].is_null]
    cells = [grid.cells[row] for row in scenario]
    paired = paired_with_size(cells, grid.axes[cells[0].scenario])
    if (axis := _best_axis([{at: place[row][at] for at in place[row] if at not in paired} for row in effects])) is None:
        return
    along = [axis, *paired] if axis == _N else [axis]
    groups = defaultdict(list)
    for row in effects:
        cell, others = grid.cells[row], {path: level for path, level in grid.levels(row).items() if path not in along}
        name = [cell.scenario] if len(grid.axes) > 1 else []
        if axis != _N:
            name.append(f"n = {sizes(cell)}")
        elif cell.n_x != cell.n_y:
            name.append(f"Y has {cell.n_y / cell.n_x:.3g} × n")
        if isinstance(place[row].get(axis), int | float):
            groups[(*name, *settings(others))].append(row)
    nulls = {grid.cells[row].key: row for row in scenario if grid.cells[row].is_null and axis in place[row]}
    for parts, rows in groups.items():
        if len(rows) > 1:
            null = nulls.get(grid.cells[rows[0]].null or "")
            if null is not None and axis in _EFFECTS and _lies_along(grid, axis, null, rows[0]):
                rows.append(null)
            rows.sort(key=lambda row: place[row][axis])
            equal = axis == _N and all(grid.cells[row].n_x == grid.cells[row].n_y for row in rows)
            yield PowerCurve(
                list(parts), "n per arm" if equal else axis, np.array([place[row][axis] for row in rows], float), rows
            )


def _lies_along(grid: Grid, axis: str, null: int, row: int) -> bool:
    """Whether a null belongs on a cell's curve: it has no effect at all, or differs on this axis alone."""
    moved = {path for path, level in grid.levels(null).items() if level != grid.levels(row).get(path)}
    return grid.cells[null].is_plain_null or moved == {axis}


def _best_axis(places: list[dict[str, Value]]) -> str | None:
    """The numeric axis with the most levels, counting an effect's null; Y's own wins a tie."""
    levels = defaultdict(set)
    for place in places:
        for path, level in place.items():
            if isinstance(level, int | float):
                levels[path].add(level)
    varied = [path for path in levels if len(levels[path]) > 1]
    return max(varied, key=lambda path: (len(levels[path]) + (path in _EFFECTS), of_y(path)), default=None)


def _draw(grid: Grid, curves: list[PowerCurve], name: str) -> Drawing:
    rows = [row for curve in curves for row in curve.rows]
    size = 8 if len(curves) < 3 else 7
    room = int(min(3.2, (WIDTH - 0.7) / len(curves)) / CHARACTER * 7.5 / size)
    titles = [wrapped(curve.title, room) for curve in curves]
    top, height = 0.26 + 0.125 * max(text.count("\n") for text in titles), 1.65 if len(curves) > 2 else 1.9
    alone = len(curves) == 1  # then the two measures stand side by side
    layout: dict[str, Any] = {"top": top, "legend": method_legend(grid, rows), "widest": 3.2}
    if alone:
        figure, (pair,) = panels([2.2], 2, gaps=(0.65, 0), **layout)
        raw, adjusted = pair[:1], pair[1:]
    else:
        figure, (raw, adjusted) = panels([height] * 2, len(curves), **layout)
    for curve, text, first, second in zip(curves, titles, raw, adjusted, strict=True):
        _panel(grid, first, curve, "rejection_rate", "rejection_mcse")
        _panel(grid, second, curve, "adjusted_power", "adjusted_mcse")
        first.tick_params(labelbottom=alone)
        for axes in (first, second) if alone else (first,):
            title(axes, text, size)
        for axes in (first, second) if alone else (second,):
            axes.set_xlabel(short(curve.axis, room))
    for axes in (*raw[1:], *adjusted[1:]):
        axes.tick_params(labelleft=False)
    raw[0].set_ylabel("rejection rate")
    adjusted[0].set_ylabel("size-adjusted power")
    caption = "Power without adjustment and at equal size, with pointwise 95% Monte Carlo bands. The dashed line is α."
    return Drawing(name, figure, caption + rings_note(grid, rows))


def _panel(grid: Grid, axes: Axes, curve: PowerCurve, measure: str, error: str) -> None:
    many = len(grid.labels) > 6
    for method, pen in enumerate(grid.pens):
        value, margin = grid[measure][curve.rows, method], Z * grid[error][curve.rows, method]
        low, high = np.clip([value - margin, value + margin], 0, 1)
        axes.fill_between(curve.x, low, high, color=pen.colour, alpha=0.08 if many else 0.15, lw=0)
        marked = grid["size_inflated"][curve.rows, method]
        points(
            axes, curve.x, value, pen, marked, 3 if many or len(curve.x) > 10 else 4, ls="-", lw=0.8 if many else 1.1
        )
    reference(axes, y=grid.alpha)
    axes.set(ylim=(-0.03, 1.04), yticks=[0, 0.25, 0.5, 0.75, 1])
    axes.grid(axis="y")
    axes.margins(x=0.07)
    logarithmic = curve.x[0] > 0 and curve.x[-1] / curve.x[0] >= 10 and np.median(curve.x) < 0.35 * curve.x[-1]
    if logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        ticks: list[float] = spread(curve.x.tolist(), 4)
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    else:
        axes.locator_params(axis="x", nbins=4)
        axes.xaxis.set_major_formatter("{x:g}")
