"""Dot plots: size, differences from the baseline, and the power of cells that lie on no curve."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from efbench.arrays import Ints
from efbench.report.study.canvas import (
    Drawing,
    Z,
    bars,
    method_legend,
    method_name,
    panels,
    points,
    reference,
    room_for,
    short,
    wrapped,
)
from efbench.report.study.grid import Grid, spread
from efbench.words import counted

_DOTS_WITH_BARS = 90
_DOTS_IN_A_STRIP = 300


def rings_note(grid: Grid, rows: Ints | list[int]) -> str:
    return " A red ring marks a size above α beyond Monte Carlo error." if grid["size_inflated"][rows].any() else ""


def size_plot(grid: Grid) -> Iterator[Drawing]:
    rows = grid.nulls
    if np.isnan(grid["rejection_rate"][rows]).all():
        return
    if len(rows) * len(grid.labels) <= _DOTS_WITH_BARS * 2 // 3:
        figure, (axes,) = _forest(grid, rows, [("rejection_rate", "rejection_mcse")])
        caption = "Size under each null, with 95% Monte Carlo intervals."
    else:
        figure, axes = _strips(grid, rows, "rejection_rate", list(range(len(grid.labels))))
        caption = f"Size under {_some_of(len(rows), 'null')}."
    reps = int(np.median(grid["reps"][rows].max(axis=1)))
    noise = Z * np.sqrt(grid.alpha * (1 - grid.alpha) / reps) if reps else 0
    axes.axvspan(grid.alpha - noise, grid.alpha + noise, color="#ececec", lw=0, zorder=0)
    reference(axes, x=grid.alpha)
    axes.set(xlabel="size", xlim=(-0.03 * grid.alpha, max(2 * grid.alpha, axes.get_xlim()[1])))
    caption += f" The size of an exact test falls in the grey band 19 times in 20, at {counted(reps, 'replicate')}."
    caption += " A ring marks" if grid["size_inflated"][rows].any() else " No point shows"
    yield Drawing("size", figure, f"{caption} a size that is too high once the number of nulls is allowed for.")


def difference_plot(grid: Grid) -> Iterator[Drawing]:
    rows, rivals = grid.effects, [method for method in range(len(grid.labels)) if method != grid.baseline]
    if np.isnan(grid["adjusted_difference"][np.ix_(rows, rivals)]).all():
        return
    baseline = grid.plan.baseline
    if len(rows) * len(grid.labels) <= _DOTS_WITH_BARS * 2 // 3:
        figure, (axes,) = _forest(grid, rows, [("adjusted_difference", "adjusted_difference_mcse")], grid.baseline)
        caption = f"Size-adjusted power less that of {baseline}, with a 95% Monte Carlo interval for each cell alone."
    else:
        figure, axes = _strips(grid, rows, "adjusted_difference", rivals)
        caption = f"Size-adjusted power less that of {baseline}, in {_some_of(len(rows), 'alternative')}."
    reference(axes, x=0)
    low, high = axes.get_xlim()
    axes.set_xlim(min(low, -0.03), max(high, 0.03))  # a trifle must not fill the plot
    axes.set_xlabel(f"size-adjusted power less that of {short(baseline)}")
    caption += " To the right of the dashed line a method is ahead." + rings_note(grid, rows)
    yield Drawing("difference", figure, caption)


def power_dots(grid: Grid, cells: list[int]) -> Iterator[Drawing]:
    """Two figures at most."""
    each = max(2, _DOTS_WITH_BARS // max(len(grid.labels), 3))
    shown: list[int] = spread(cells, 2 * each)
    for number, rows in enumerate(np.array_split(shown, -(-len(shown) // each)) if shown else [], 1):
        figure, pair = _forest(grid, rows, [("rejection_rate", "rejection_mcse"), ("adjusted_power", "adjusted_mcse")])
        for axes, name in zip(pair, ("power", "size-adjusted power"), strict=True):
            axes.set(xlabel=name, xlim=(-0.03, 1.03))
        caption = "Power and size-adjusted power in single cells, with 95% Monte Carlo intervals."
        caption += rings_note(grid, rows)
        if len(shown) < len(cells):
            caption += (
                f" Of {len(cells):,} cells that lie on no curve, {len(shown)} are drawn; the tables have the rest."
            )
        yield Drawing(f"power-cells-{number}", figure, caption)


def _some_of(count: int, noun: str) -> str:
    some = f"{_DOTS_IN_A_STRIP} evenly spaced" if count > _DOTS_IN_A_STRIP else "each"
    return f"{some} of {counted(count, noun)}, from top to bottom in the study's order. The black bar is the mean"


def _forest(grid: Grid, rows: Ints, measures: list[tuple[str, str]], omit: int = -1) -> tuple[Figure, list[Axes]]:
    """A band for each cell, with an interval for each method in it, and a panel for each measure."""
    methods = [method for method in range(len(grid.labels)) if method != omit]
    names = [wrapped(grid.parts(row), 44 if len(measures) == 1 else 36, 3) for row in rows]
    band = max(0.1 * len(methods) + 0.1, 0.125 * max(name.count("\n") + 1 for name in names) + 0.08)
    legend = [handle for at, handle in enumerate(method_legend(grid, rows, line="")) if at != omit]
    figure, (row_of_axes,) = panels(
        [band * len(rows)], len(measures), left=room_for(names), legend=legend, gaps=(0.3, 0)
    )
    at = np.arange(len(rows), dtype=np.float64)
    for axes, (measure, error) in zip(row_of_axes, measures, strict=True):
        for position, method in enumerate(methods):
            value, margin = grid[measure][rows, method], Z * grid[error][rows, method]
            y = at + (position - (len(methods) - 1) / 2) * 0.1 / band
            bars(axes, value - margin, value + margin, y, grid.pens[method].colour)
            points(axes, value, y, grid.pens[method], grid["size_inflated"][rows, method])
        _bands(axes, names if axes is row_of_axes[0] else [], len(rows))
    return figure, row_of_axes


def _strips(grid: Grid, rows: Ints, measure: str, methods: list[int]) -> tuple[Figure, Axes]:
    """A band for each method, with a dot for each cell in it."""
    names = [method_name(grid, method, rows) for method in methods]
    figure, ((axes,),) = panels([max(0.32, 1.2 / len(methods)) * len(methods)], left=room_for(names))
    values = grid[measure]
    for position, method in enumerate(methods):
        if np.isnan(values[rows, method]).all():
            continue
        # The extremes are what a reader looks for, so thinning keeps them.
        ends = rows[[np.nanargmin(values[rows, method]), np.nanargmax(values[rows, method])]]
        shown = np.union1d(spread(rows.tolist(), _DOTS_IN_A_STRIP), ends)
        y = position + (np.arange(len(shown)) - (len(shown) - 1) / 2) * 0.64 / len(shown)
        size = 3.5 if len(shown) <= 60 else 2.4
        points(axes, values[shown, method], y, grid.pens[method], grid["size_inflated"][shown, method], size, alpha=0.8)
        axes.plot(
            [np.nanmean(values[rows, method])] * 2, [position - 0.4, position + 0.4], color="black", lw=1.3, zorder=4
        )
    _bands(axes, names, len(methods))
    return figure, axes


def _bands(axes: Axes, names: list[str], count: int) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(count - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, pad=5)
    axes.hlines(
        np.arange(count - 1) + 0.5, 0, 1, transform=axes.get_yaxis_transform(), color="#d4d4d4", lw=0.5, zorder=1
    )
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
