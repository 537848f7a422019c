"""Dot plots: size, differences from the baseline, and the power of cells that lie on no curve."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from efbench.arrays import Ints
from efbench.report.common.style import LIGHT_GREY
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
from efbench.report.study.facets import even_parts, narrowed
from efbench.report.study.grid import ADJUSTED, DIFFERENCE, POWER, Grid, Rate, spread
from efbench.words import counted

_DOTS_WITH_BARS = 90
_DOTS_IN_A_STRIP = 300


@dataclass(frozen=True)
class Dots:
    grid: Grid
    rows: Ints
    methods: list[int]
    by_cell: bool
    """Each cell has a band, with an interval for each method in it. Else each method has, with a dot for each cell."""

    @classmethod
    def of(cls, grid: Grid, rows: Ints | Sequence[int], methods: list[int] | None = None) -> "Dots":
        few = len(rows) * len(grid.labels) <= _DOTS_WITH_BARS * 2 // 3
        return cls(grid, np.array(rows), list(range(len(grid.labels))) if methods is None else methods, few)

    @property
    def names(self) -> list[str]:
        if self.by_cell:
            return [wrapped(self.grid.parts(row), 40, 3) for row in self.rows]
        return [method_name(self.grid, method, self.rows) for method in self.methods]

    @property
    def band(self) -> float:
        """Its height in inches."""
        if not self.by_cell:
            return max(0.32, 1.2 / len(self.methods))
        return max(0.1 * len(self.methods) + 0.1, 0.125 * max(name.count("\n") + 1 for name in self.names) + 0.08)

    def legend(self) -> list[Artist]:
        handles, left_out = (
            method_legend(self.grid, self.rows, line=""),
            {*range(len(self.grid.labels))} - {*self.methods},
        )
        return [handle for at, handle in enumerate(handles) if at not in left_out] if self.by_cell else []

    def figure(self, columns: int = 1) -> tuple[Figure, list[Axes]]:
        height, left = self.band * len(self.names), room_for(self.names)
        figure, (row_of_axes,) = panels([height], columns, left=left, legend=self.legend(), gaps=(0.3, 0))
        return figure, row_of_axes

    def draw(self, axes: Axes, rate: Rate) -> Axes:
        (self._intervals if self.by_cell else self._strips)(axes, rate)
        names = self.names
        axes.set_yticks(range(len(names)), names)
        axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=rate.label)
        axes.tick_params(axis="y", length=0, pad=5)
        between = np.arange(len(names) - 1) + 0.5
        axes.hlines(between, 0, 1, transform=axes.get_yaxis_transform(), color="#d4d4d4", lw=0.5, zorder=1)
        axes.spines["left"].set_visible(False)
        axes.grid(visible=True, axis="x", color=LIGHT_GREY)
        axes.locator_params(axis="x", nbins=6)
        return axes

    def _intervals(self, axes: Axes, rate: Rate) -> None:
        grid, rows, step = self.grid, self.rows, 0.1 / self.band
        for position, method in enumerate(self.methods):
            value, margin = grid[rate.value][rows, method], Z * grid[rate.error][rows, method]
            y = np.arange(len(rows), dtype=np.float64) + (position - (len(self.methods) - 1) / 2) * step
            bars(axes, value - margin, value + margin, y, grid.pens[method].colour)
            points(axes, value, y, grid.pens[method], grid["size_inflated"][rows, method])

    def _strips(self, axes: Axes, rate: Rate) -> None:
        grid, rows, values = self.grid, self.rows, self.grid[rate.value]
        for position, method in enumerate(self.methods):
            if np.isnan(values[rows, method]).all():
                continue
            # The extremes are what a reader looks for, so thinning keeps them.
            ends = rows[[np.nanargmin(values[rows, method]), np.nanargmax(values[rows, method])]]
            shown = np.union1d(spread(rows.tolist(), _DOTS_IN_A_STRIP), ends)
            y = position + (np.arange(len(shown)) - (len(shown) - 1) / 2) * 0.64 / len(shown)
            size, marked = 3.5 if len(shown) <= 60 else 2.4, grid["size_inflated"][shown, method]
            points(axes, values[shown, method], y, grid.pens[method], marked, size, alpha=0.8)
            mean = np.nanmean(values[rows, method])
            axes.plot([mean, mean], [position - 0.4, position + 0.4], color="black", lw=1.3, zorder=4)


def rings_note(grid: Grid, rows: Ints | list[int]) -> str:
    return " A red ring marks a size above α beyond Monte Carlo error." if grid["size_inflated"][rows].any() else ""


def size_panel(dots: Dots, axes: Axes) -> Axes:
    alpha, reps = dots.grid.alpha, dots.grid.usual_reps(dots.rows)
    dots.draw(axes, POWER)
    noise = Z * np.sqrt(alpha * (1 - alpha) / reps)
    axes.axvspan(alpha - noise, alpha + noise, color="#ececec", lw=0, zorder=0)
    reference(axes, x=alpha)
    axes.set(xlabel="size", xlim=(-0.03 * alpha, max(2.03 * alpha, axes.get_xlim()[1])))
    return axes


def size_plot(grid: Grid) -> Iterator[Drawing]:
    rows = grid.nulls
    if np.isnan(grid[POWER.value][rows]).all():
        return
    dots = Dots.of(grid, rows)
    figure, (axes,) = dots.figure()
    size_panel(dots, axes)
    which = "each null, with 95% Monte Carlo intervals" if dots.by_cell else _some_of(len(rows), "null")
    caption = f"Size under {which}. The dashed line is α = {grid.alpha:g}. The size of an exact test falls in the grey "
    caption += f"band 19 times in 20, at {counted(grid.usual_reps(rows), 'replicate')}."
    caption += " A ring marks" if grid["size_inflated"][rows].any() else " No point shows"
    yield Drawing("size", figure, f"{caption} a size that is too high once the number of nulls is allowed for.")


def difference_panel(dots: Dots, axes: Axes) -> Axes:
    dots.draw(axes, DIFFERENCE)
    reference(axes, x=0)
    low, high = axes.get_xlim()
    axes.set_xlim(min(low, -0.03), max(high, 0.03))  # a trifle must not fill the plot
    axes.set_xlabel(f"size-adjusted power less that of {short(dots.grid.plan.baseline)}")
    return axes


def difference_plot(grid: Grid) -> Iterator[Drawing]:
    rows = grid.effects
    if np.isnan(grid[DIFFERENCE.value][rows][:, grid.rivals]).all():
        return
    dots = Dots.of(grid, rows, grid.rivals)
    figure, (axes,) = dots.figure()
    difference_panel(dots, axes)
    each = "with a 95% Monte Carlo interval for each cell alone"
    caption = f"Size-adjusted power less that of {grid.plan.baseline}, "
    caption += each if dots.by_cell else f"in {_some_of(len(rows), 'alternative')}"
    caption += ". To the right of the dashed line a method is ahead." + rings_note(grid, rows)
    yield Drawing("difference", figure, caption)


def power_dots(grid: Grid, cells: list[int]) -> Iterator[Drawing]:
    """Two figures at most."""
    each, known = max(2, _DOTS_WITH_BARS // max(len(grid.labels), 3)), ~np.isnan(grid[POWER.value]).all(axis=1)
    cells = [row for row in cells if known[row]]
    shown = [cells[at] for at in narrowed(grid, [grid.place(row) for row in cells], 2 * each)]
    for number, rows in enumerate(map(list, even_parts(shown, each)), 1):
        rates = [rate for rate in (POWER, ADJUSTED) if not np.isnan(grid[rate.value][rows]).all()]
        dots = Dots(grid, np.array(rows), list(range(len(grid.labels))), by_cell=True)
        figure, pair = dots.figure(len(rates))
        for axes, rate in zip(pair, rates, strict=True):
            dots.draw(axes, rate).set_xlim(-0.03, 1.03)
            axes.tick_params(labelleft=axes is pair[0])
        caption = "Power and size-adjusted power" if ADJUSTED in rates else "Power"
        caption += f" in single cells, with 95% Monte Carlo intervals.{rings_note(grid, rows)}"
        if len(shown) < len(cells):
            caption += f" Of {len(cells):,} cells on no curve, {len(shown)} are drawn; the tables have the rest."
        yield Drawing(f"power-cells-{number}", figure, caption)


def _some_of(count: int, noun: str) -> str:
    some = f"{_DOTS_IN_A_STRIP} evenly spaced" if count > _DOTS_IN_A_STRIP else "each"
    return f"{some} of {counted(count, noun)}, from top to bottom in the study's order. The black bar is the mean"
