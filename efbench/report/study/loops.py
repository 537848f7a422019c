"""The nested-loop plot of Rücker and Schwarzer: every cell of a large grid along one axis."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes

from efbench.arrays import Floats, Ints
from efbench.report.study.canvas import CHARACTER, Drawing, method_legend, panels, reference, short
from efbench.report.study.grid import Grid, level_text, sizes
from efbench.report.style import ALARM, GREY, WIDTH

FEWEST_CELLS = 12
_USUAL_CELLS, _MOST_CELLS, _MOST_FIGURES, _MOST_FACTORS = 120, 250, 4, 7


def nested_loops(grid: Grid) -> Iterator[Drawing]:
    total = len(grid.effects)
    if total < FEWEST_CELLS:
        return
    shown = grid.effects[: _MOST_CELLS * _MOST_FIGURES]
    parts = np.array_split(shown, min(_MOST_FIGURES, -(-len(shown) // _USUAL_CELLS)))
    for number, rows in enumerate(parts):
        first = sum(map(len, parts[:number])) + 1
        which = f"all {total:,}" if len(parts) == 1 else f"{first:,} to {first + len(rows) - 1:,} of {total:,}"
        yield _draw(grid, rows, f"nested-loop-{number + 1}", which)


def _draw(grid: Grid, rows: Ints, name: str, which: str) -> Drawing:
    factors, inflated = _factors(grid, rows), grid["size_inflated"][rows]
    liberal = np.flatnonzero(inflated.any(axis=0)).tolist()
    paired = len(grid.labels) > 1 and not np.isnan(grid["adjusted_difference"][rows]).all()
    measures = ["adjusted_power", "adjusted_difference"] if paired else ["rejection_rate"]
    tracks = [short(path, 18) for path in factors] + [f"{short(grid.labels[method], 16)} †" for method in liberal]
    left = max(0.7, 0.15 + CHARACTER * max(map(len, tracks), default=0))
    legend = method_legend(grid, rows, markers=False)[: len(grid.labels)]
    heights = [1.7] * len(measures) + [0.2 * max(len(tracks), 1)]
    figure, stack = panels(heights, left=left, bottom=0.1, legend=legend)
    *upper, key = (row[0] for row in stack)
    for axes, measure in zip(upper, measures, strict=True):
        for method, look in enumerate(grid.looks):
            _steps(axes, grid[measure][rows, method], look.colour, 0.7 if len(grid.labels) > 6 else 1)
        axes.grid(axis="y")
    upper[0].set(ylabel="size-adjusted power" if paired else "power", ylim=(-0.02, 1.02))
    if paired:
        reference(upper[1], y=0)
        upper[1].set_ylabel(f"less {short(grid.plan.baseline, 22)}")
    for position, levels in enumerate(factors.values()):
        _track(key, position, levels, (WIDTH - left - 0.15) / len(rows))
    for position, method in enumerate(liberal, len(factors)):
        _steps(key, np.where(inflated[:, method], position, np.nan), ALARM, 4)
    key.set_yticks(range(len(tracks)), tracks)
    key.set_ylim(max(len(tracks), 1) - 0.5, -0.5)
    key.tick_params(length=0)
    key.spines[:].set_visible(False)
    for axes in figure.axes:
        axes.set(xlim=(0, len(rows)), xticks=[])
    caption = (
        f"Nested-loop plot of the alternatives ({which}), one step each. The tracks below give each cell's setting; "
        "where a level's name does not fit, darker is later in the study's list."
    )
    return Drawing(name, figure, caption + " A red bar shows where a method's size is too high." * bool(len(liberal)))


def _steps(axes: Axes, values: Floats, colour: str, width: float) -> None:
    edges = np.repeat(np.arange(len(values) + 1), 2)[1:-1]
    axes.plot(edges, np.repeat(values, 2), color=colour, lw=width, solid_capstyle="butt")


def _factors(grid: Grid, rows: Ints) -> dict[str, list[str]]:
    """Each cell's level of each factor, the slowest factor first. A cell without that factor has an empty level."""
    levels = [grid.levels(row) for row in rows]
    factors = {"scenario": [grid.cells[row].scenario for row in rows]} if len(grid.axes) > 1 else {}
    factors["n"] = [sizes(grid.cells[row]) for row in rows]
    for path in dict.fromkeys(path for level in levels for path in level):
        factors[path] = [level_text(level.get(path, "")) for level in levels]
    return dict(list(factors.items())[:_MOST_FACTORS])


def _track(axes: Axes, position: int, levels: list[str], inches: float) -> None:
    """A row of shaded blocks, named where there is room. `inches` is the width of one cell."""
    order = {level: rank for rank, level in enumerate(dict.fromkeys(level for level in levels if level))}
    lengths = [(level, len(list(run))) for level, run in groupby(levels)]
    starts = np.cumsum([0, *(length for _, length in lengths)])
    runs = [(level, start, length) for (level, length), start in zip(lengths, starts, strict=False) if level]
    shades = [str(0.93 - 0.3 * order[level] / max(len(order) - 1, 1)) for level, _, _ in runs]
    axes.broken_barh([run[1:] for run in runs], (position - 0.42, 0.84), facecolors=shades, edgecolor="white", lw=0.3)
    named = [
        (level, start, length) for level, start, length in runs if length * inches > 0.052 * min(len(level), 12) + 0.02
    ]
    for level, start, length in named:
        text = short(level, max(12, int(length * inches / 0.055)))
        axes.text(start + length / 2, position + 0.04, text, ha="center", va="center", size=6)
    if not named:
        listed = short(", ".join(order), 70)
        box = {"facecolor": "white", "edgecolor": GREY, "lw": 0.3, "pad": 1.2}
        axes.text(len(levels) * 0.995, position + 0.04, listed, ha="right", va="center", size=6, bbox=box)
