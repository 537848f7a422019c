"""The nested-loop plot of Rücker and Schwarzer: every cell of a large grid along one axis."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes

from efbench.arrays import Floats, Ints
from efbench.report.common.style import ALARM, WIDTH
from efbench.report.study.canvas import Drawing, method_legend, panels, reference, room_for, short
from efbench.report.study.grid import Grid, level_text, of_y, sizes

FEWEST_CELLS = 16
_USUAL_CELLS, _MOST_CELLS, _MOST_FIGURES, _MOST_FACTORS, _MOST_LISTED = 140, 250, 4, 7, 12
_CHARACTER = 0.052

Setting = dict[str, str]
Order = dict[str, dict[str, int]]
"""By factor, the rank of each level in the study's own lists."""


def nested_loops(grid: Grid) -> Iterator[Drawing]:
    total = len(grid.effects)
    if total < FEWEST_CELLS:
        return
    settings = {row: _setting(grid, row) for row in grid.effects.tolist()}
    order: Order = {}
    for setting in settings.values():
        for factor, level in setting.items():
            ranks = order.setdefault(factor, {})
            ranks.setdefault(level, len(ranks))
    nested = sorted(settings, key=lambda row: [order[factor][level] for factor, level in settings[row].items()])
    shown, done = nested[: _MOST_CELLS * _MOST_FIGURES], 0
    for number, rows in enumerate(np.array_split(shown, min(_MOST_FIGURES, -(-len(shown) // _USUAL_CELLS))), 1):
        which = f"the {total:,}" if len(rows) == total else f"{done + 1:,} to {done + len(rows):,} of the {total:,}"
        done += len(rows)
        drawing = _draw(grid, rows, _factors([settings[row] for row in rows]), order, f"nested-loop-{number}")
        caption = f"Nested-loop plot of {which} alternatives, one step each. {drawing.caption}"
        if done == len(shown) < total:
            caption += " The tables have the rest."
        yield drawing._replace(caption=caption)


def _setting(grid: Grid, row: int) -> Setting:
    """From the outermost loop in. The effect and n move power most, so nesting them first keeps the steps smooth."""
    cell, levels = grid.cells[row], {path: level_text(level) for path, level in grid.levels(row).items()}
    scenario = {"scenario": cell.scenario} if len(grid.axes) > 1 else {}
    return scenario | {path: level for path, level in levels.items() if of_y(path)} | {"n": sizes(cell)} | levels


def _factors(settings: list[Setting]) -> dict[str, list[str]]:
    """Each cell's level of each factor, or nothing where it lacks that factor."""
    names = dict.fromkeys(factor for setting in settings for factor in setting)
    ordered = sorted(names, key=lambda factor: (factor != "scenario", not of_y(factor), factor != "n"))
    return {factor: [setting.get(factor, "") for setting in settings] for factor in ordered[:_MOST_FACTORS]}


def _draw(grid: Grid, rows: Ints, factors: dict[str, list[str]], order: Order, name: str) -> Drawing:
    inflated = grid["size_inflated"][rows]
    liberal = np.flatnonzero(inflated.any(axis=0)).tolist()
    tracks = [short(path, 20) for path in factors] + [f"{short(grid.labels[method], 18)} †" for method in liberal]
    measures = {"rejection_rate": "power"}
    if len(grid.labels) > 1 and not np.isnan(grid["adjusted_difference"][rows]).all():
        less = f"less {short(grid.plan.baseline, 22)}"
        measures = {"adjusted_power": "size-adjusted power", "adjusted_difference": less}
    left, legend = max(0.7, room_for(tracks)), method_legend(grid, rows, markers=False)[: len(grid.labels)]
    figure, stack = panels([1.7] * len(measures) + [0.18 * len(tracks)], left=left, bottom=0.1, legend=legend)
    *upper, key = (row[0] for row in stack)
    for axes, (measure, label) in zip(upper, measures.items(), strict=True):
        for method, pen in enumerate(grid.pens):
            _steps(axes, grid[measure][rows, method], pen.colour, 0.7 if len(grid.labels) > 6 else 1)
        axes.set_ylabel(label)
        axes.grid(axis="y")
    upper[0].set_ylim(-0.02, 1.02)
    reference(upper[-1], y=0 if len(upper) > 1 else grid.alpha)
    caption = "The tracks below give each cell's setting."
    for position, (factor, levels) in enumerate(factors.items()):
        if not _track(key, position, levels, order[factor], (WIDTH - left - 0.15) / len(rows)):
            listed = sorted(set(levels) - {""}, key=order[factor].__getitem__)
            more = ", and so on" if len(listed) > _MOST_LISTED else ""
            caption += f" From light to dark, {factor} is {', '.join(listed[:_MOST_LISTED])}{more}."
    for position, method in enumerate(liberal, len(factors)):
        _steps(key, np.where(inflated[:, method], position, np.nan), ALARM, 4)
    key.set_yticks(range(len(tracks)), tracks)
    key.set_ylim(len(tracks) - 0.5, -0.5)
    key.tick_params(length=0)
    key.spines[:].set_visible(False)
    for axes in figure.axes:
        axes.set(xlim=(0, len(rows)), xticks=[])
    if liberal:
        caption += " A red bar shows where a method's size is too high."
    return Drawing(name, figure, caption)


def _steps(axes: Axes, values: Floats, colour: str, width: float) -> None:
    edges = np.repeat(np.arange(len(values) + 1), 2)[1:-1]
    axes.plot(edges, np.repeat(values, 2), color=colour, lw=width, solid_capstyle="butt")


def _track(axes: Axes, position: int, levels: list[str], ranks: dict[str, int], inches: float) -> bool:
    """A row of shaded blocks, `inches` wide for each cell. Returns whether each level's name found room."""
    runs, start = [], 0
    for level, run in groupby(levels):
        length = len(list(run))
        if level:
            runs.append((level, start, length))
        start += length
    shades = [str(0.93 - 0.33 * ranks[level] / max(len(ranks) - 1, 1)) for level, _, _ in runs]
    axes.broken_barh([run[1:] for run in runs], (position - 0.42, 0.84), facecolors=shades, edgecolor="white", lw=0.3)
    named = {""}
    for level, start, length in runs:
        room = int((length * inches - 0.02) / _CHARACTER)
        if room >= min(len(level), 12):
            axes.text(start + length / 2, position + 0.04, short(level, room), ha="center", va="center", size=6)
            named.add(level)
    return named >= set(levels)
