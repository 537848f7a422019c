"""Power curves, in regular grids of panels."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from efbench.arrays import Floats
from efbench.report.common.style import CHARACTER, LIGHT_GREY, WIDTH
from efbench.report.study.canvas import Drawing, Z, method_legend, panels, points, reference, title, wrapped
from efbench.report.study.dots import power_dots, rings_note
from efbench.report.study.facets import Page, grouped, narrowed, pages, without
from efbench.report.study.grid import ADJUSTED, ALLOCATION, POWER, Grid, Rate, allocation, of_y, spread
from efbench.study.factors import SCENARIO, SIZE, Place, outermost
from efbench.study.plan import Value, paired_with_size

MOST_GRIDS = 8
_ROWS, _COLUMNS = 5, 4
_EFFECTS = ("y.shift", "y.scale", "y.hazard_ratio")


@dataclass(frozen=True)
class PowerCurve:
    place: Place
    """Its levels of the factors that are not along the axis."""
    axis: str
    label: str
    x: Floats
    ticks: list[str]
    """The levels, if they are words."""
    rows: list[int]


class _Panel(NamedTuple):
    curve: PowerCurve
    rate: Rate


def power_figures(grid: Grid) -> Iterator[Drawing]:
    layout = grid.plan.layout
    curves = power_curves(grid, layout.axis, layout.at)
    grids = [
        (own, page)
        for own in grouped(curves, lambda curve: (curve.axis, curve.label, _has(grid, curve, ADJUSTED)))
        for page in pages(grid, [curve.place for curve in own], _ROWS, _COLUMNS)
    ]
    if len(grids) > MOST_GRIDS:
        settings = grouped(grids, lambda pair: frozenset(pair[1].shared.items()))
        kept = narrowed(grid, [own[0][1].shared for own in settings], MOST_GRIDS)
        grids = [pair for at in kept for pair in settings[at]][:MOST_GRIDS]
    drawn, left_out = sum(len(row) for _, page in grids for row in page.panels), ""
    if drawn < len(curves):
        left_out = f" The figures show {drawn} of {len(curves):,} curves, and the tables have them all."
    for number, (own, page) in enumerate(grids, 1):
        for drawing in _figures(grid, own, page, number):
            yield drawing._replace(caption=drawing.caption + left_out)
    on_curves = {grid.cells[row].key for curve in curves for row in curve.rows}
    yield from power_dots(
        grid, [row for row in grid.at(grid.effects, layout.at) if grid.cells[row].key not in on_curves]
    )


def power_curves(grid: Grid, axis: str, at: Place) -> list[PowerCurve]:
    """One for each setting of the other factors. A scenario that does not vary `axis` takes its own best one."""
    scenarios = [list(range(len(grid.cells)))] if axis == SCENARIO else grid.scenario_rows.values()
    return [curve for rows in scenarios for curve in _curves(grid, rows, axis, at) if _has(grid, curve, POWER)]


def _has(grid: Grid, curve: PowerCurve, rate: Rate) -> bool:
    return not np.isnan(grid[rate.value][curve.rows]).all()


def _curves(grid: Grid, scenario: list[int], wanted: str, at: Place) -> Iterator[PowerCurve]:
    cells, place = [grid.cells[row] for row in scenario], {row: grid.place(row) for row in scenario}
    effects = grid.at([row for row in scenario if not grid.cells[row].is_null], at)
    paired = paired_with_size(cells, grid.axes[cells[0].scenario])
    if len({place[row].get(wanted) for row in effects} - {None}) > 1:
        axis = wanted
    elif not (axis := _best_axis(grid, [without(place[row], paired) | {SIZE: grid.cells[row].n_x} for row in effects])):
        return
    along = [SIZE, *paired] if axis in (SIZE, *paired) else [axis]

    def others(row: int) -> Place:
        ratio = allocation(grid.cells[row])
        uneven: Place = {ALLOCATION: ratio} if SIZE in along and any(allocation(cell) != 1 for cell in cells) else {}
        return (
            outermost({path: level for path, level in without(place[row], along).items() if not inside(path)}) | uneven
        )

    def inside(path: str) -> bool:
        return path.startswith(f"{axis}.")

    nulls = {grid.cells[row].key: row for row in scenario if grid.cells[row].is_null and axis in place[row]}
    for rows in grouped((row for row in effects if axis in place[row]), lambda row: tuple(others(row).items())):
        if len(rows) > 1:
            null = nulls.get(grid.cells[rows[0]].null or "")
            joins = null is not None and axis in _EFFECTS and _lies_along(grid, axis, null, rows[0])
            yield _curve(grid, others(rows[0]), axis, [*rows, null] if null is not None and joins else rows)


def _curve(grid: Grid, place: Place, axis: str, rows: list[int]) -> PowerCurve:
    factor, level = grid.factors[axis], {row: grid.place(row)[axis] for row in rows}
    label, positions = factor.heading, {row: factor.positions.get(level[row]) for row in rows}
    if axis == SIZE:
        uneven = None in positions.values()
        positions = {row: grid.cells[row].n_x for row in rows} if uneven else positions
        label = "n in X" if uneven else "n per arm" if label == SIZE else label
    if None in positions.values():
        rows = sorted(rows, key=lambda row: factor.ranks[level[row]])
        return PowerCurve(
            place, axis, label, np.arange(len(rows), dtype=float), [factor.texts[level[row]] for row in rows], rows
        )
    rows = sorted(rows, key=lambda row: positions[row] or 0)
    in_words = axis != SIZE and any(level[row] in factor.worded for row in rows)
    ticks = [factor.texts[level[row]] for row in rows] if in_words else []
    return PowerCurve(place, axis, label, np.array([positions[row] for row in rows], float), ticks, rows)


def _lies_along(grid: Grid, axis: str, null: int, row: int) -> bool:
    """Whether a null belongs on a cell's curve: it has no effect at all, or differs on this axis alone."""
    moved = {path for path, level in grid.levels(null).items() if level != grid.levels(row).get(path)}
    return grid.cells[null].is_plain_null or moved == {axis}


def _best_axis(grid: Grid, places: list[Place]) -> str:
    """The numeric factor with the most levels, counting an effect's null; Y's own wins a tie."""
    levels: dict[str, set[Value]] = defaultdict(set)
    for place in places:
        for path, level in without(place, [grid.plan.layout.rows, grid.plan.layout.columns]).items():
            if isinstance(level, int | float):
                levels[path].add(level)

    def merit(path: str) -> tuple[int, bool, int, bool]:
        return len(levels[path]) + (path in _EFFECTS), of_y(path), len(levels[path]), path != SIZE

    return max((path for path in levels if len(levels[path]) > 1), key=merit, default="")


def _figures(grid: Grid, curves: list[PowerCurve], page: Page, number: int) -> Iterator[Drawing]:
    """A single row or column of curves leaves room for both rates. A grid takes a figure for each."""
    matrix = [[curves[at] for at in row] for row in page.panels]
    rates = [POWER, ADJUSTED] if _has(grid, matrix[0][0], ADJUSTED) else [POWER]
    both = "Power without adjustment" + (" and at equal size" if ADJUSTED in rates else "")
    if len(matrix[0]) == 1:
        layout = [[_Panel(curve, rate) for rate in rates] for (curve,) in matrix]
        yield _draw(grid, layout, replace(page, across=[{} for _ in rates]), f"power-{number}", both)
    elif len(matrix) == 1:
        layout = [[_Panel(curve, rate) for curve in matrix[0]] for rate in rates]
        yield _draw(grid, layout, replace(page, down=[{} for _ in rates]), f"power-{number}", both)
    else:
        named = {POWER: ("power", "Power without adjustment"), ADJUSTED: ("adjusted-power", "Size-adjusted power")}
        for rate in rates:
            name, lead = named[rate]
            yield _draw(
                grid, [[_Panel(curve, rate) for curve in row] for row in matrix], page, f"{name}-{number}", lead
            )


def _draw(grid: Grid, layout: list[list[_Panel]], page: Page, name: str, lead: str) -> Drawing:
    rows, first = [row for line in layout for panel in line for row in panel.curve.rows], layout[0]
    height = 2.2 if len(layout) == 1 else 1.7 if len(layout) == 2 else 1.35
    room = int(min(3.2, (WIDTH - 1.2) / len(first)) / CHARACTER)
    titles = [wrapped(grid.factors.settings(place), room) for place in page.across]
    sides = [wrapped(grid.factors.settings(place), int(height / CHARACTER)) for place in page.down]
    label, shared = wrapped([first[0].curve.label], room), grid.factors.settings(page.shared)
    side_by_side = first[0].rate != first[-1].rate
    axes_differ = any(
        (panel.curve.x.tolist(), panel.curve.ticks) != (above.curve.x.tolist(), above.curve.ticks)
        for line in layout
        for panel, above in zip(line, first, strict=True)
    )
    ticks = 0.12 * max(_lines(_tick_labels(panel.curve, room)) for line in layout for panel in line)
    figure, tiles = panels(
        [height] * len(layout),
        len(first),
        top=0.1 + 0.135 * _lines(titles),
        right=0.15 + 0.135 * _lines(sides),
        bottom=0.17 + ticks + 0.135 * _lines([label]),
        gaps=(0.65 if side_by_side else 0.2, 0.16 + ticks * axes_differ),
        legend=method_legend(grid, rows),
        heading=shared,
        widest=3.2,
    )
    for line, row_of_axes, side in zip(layout, tiles, sides, strict=True):
        for column, (panel, axes) in enumerate(zip(line, row_of_axes, strict=True)):
            power_panel(grid, axes, panel.curve, panel.rate, room=room)
            is_last, has_scale = line is layout[-1], side_by_side or not column
            axes.tick_params(labelbottom=is_last or axes_differ, labelleft=has_scale)
            axes.set(xlabel=label if is_last else "", ylabel=panel.rate.label if has_scale else "")
        row_of_axes[-1].annotate(
            side, (1, 0.5), (5, 0), "axes fraction", "offset points", rotation=-90, va="center", ma="center"
        )
    for axes, text in zip(tiles[0], titles, strict=True):
        title(axes, text)
    where = f", for {', '.join(shared)}" if shared else ""
    caption = f"{lead} {grid.level}{where}. Bands are pointwise 95% Monte Carlo intervals, and the dashed line is α."
    return Drawing(name, figure, caption + rings_note(grid, rows))


def _lines(texts: list[str]) -> int:
    return max((text.count("\n") + 1 for text in texts if text), default=0)


def _tick_labels(curve: PowerCurve, room: int) -> list[str]:
    return [wrapped([tick], max(6, room // len(curve.ticks))) for tick in curve.ticks] or ["0"]


def power_panel(grid: Grid, axes: Axes, curve: PowerCurve, rate: Rate, dashes: str = "-", room: int = 60) -> None:
    """`room` is the panel's width in characters."""
    many = len(grid.labels) > 6
    for method, pen in enumerate(grid.pens):
        value, margin = grid[rate.value][curve.rows, method], Z * grid[rate.error][curve.rows, method]
        low, high = np.clip([value - margin, value + margin], 0, 1)
        axes.fill_between(curve.x, low, high, color=pen.colour, alpha=0.08 if many else 0.15, lw=0)
        marked, size = grid["size_inflated"][curve.rows, method], 3 if many or len(curve.x) > 10 else 4
        points(
            axes, curve.x, value, pen, marked, size, ls=dashes, lw=0.8 if many else 1.1, label=grid.short_labels[method]
        )
    reference(axes, y=grid.alpha)
    axes.set(ylim=(-0.03, 1.04), yticks=[0, 0.25, 0.5, 0.75, 1], xlabel=wrapped([curve.label], room), ylabel=rate.label)
    axes.grid(visible=True, axis="y", color=LIGHT_GREY)
    axes.margins(x=0.5 / len(curve.x) if curve.ticks else 0.07)
    logarithmic = curve.x[0] > 0 and curve.x[-1] / curve.x[0] >= 10 and np.median(curve.x) < 0.35 * curve.x[-1]
    if curve.ticks:
        axes.set_xticks(curve.x, _tick_labels(curve, room))
    elif logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        ticks: list[float] = spread(curve.x.tolist(), 4)
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    else:
        if _can_mark_each(curve.x, room):
            axes.set_xticks(curve.x)
        else:
            axes.locator_params(axis="x", nbins=4)
        axes.xaxis.set_major_formatter("{x:g}")


def _can_mark_each(x: Floats, room: int) -> bool:
    widest = max(len(f"{value:g}") for value in x)
    return bool(widest <= 5 and np.diff(x).min() * room * 0.85 >= (widest + 1.5) * np.ptp(x) > 0)
