"""Figures drawn from single replicates: p-values under the null, and the zip plot of intervals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from efbench.arrays import Ints
from efbench.report.common.style import ALARM, GREY
from efbench.report.study.canvas import Drawing, Z, apart, bars, panels, reference, tiling, title, wrapped
from efbench.report.study.grid import Grid, spread
from efbench.words import counted

_MOST_METHODS, _MOST_ZIPS, _OTHER_NULLS, _COLUMNS = 16, 4, 5, 4
_PVALUES, _INTERVALS, _DRAWN_INTERVALS = 10_000, 5000, 150
_LEVELS = np.linspace(0, 1, 121) ** 2
_TICKS = (0, 0.05, 0.25, 0.5, 1)


class _Excess(NamedTuple):
    extent: float
    noise: float
    pooled: bool


def uniformity_panel(grid: Grid, axes: Axes, method: int, nulls: Ints) -> _Excess:
    """Returns how far its lines and its band reach, and whether some p-values came from a pooled null."""
    noise = Z * np.sqrt(_LEVELS * (1 - _LEVELS) / min(_PVALUES, grid.usual_reps(nulls)))
    worst, extent, pooled = int(nulls[np.nanargmax(grid["rejection_rate"][nulls, method])]), 0.0, False
    axes.fill_between(np.sqrt(_LEVELS), -noise, noise, color="#e6e6e6", lw=0)
    others: list[int] = spread(nulls.tolist(), _OTHER_NULLS)
    for row in [*(row for row in others if row != worst), worst]:
        replicates = _replicates(grid, row, method, _PVALUES)
        pvalues, pooled = np.sort(replicates["pvalue"].dropna()), pooled or (replicates["rule"] == "pooled").any()
        if len(pvalues):
            excess = np.searchsorted(pvalues, _LEVELS, side="right") / len(pvalues) - _LEVELS
            width, opacity = (1.3, 1) if row == worst else (0.6, 0.45)
            axes.plot(np.sqrt(_LEVELS), excess, color=grid.pens[method].colour, lw=width, alpha=opacity)
            extent = max(extent, float(np.abs(excess).max()))
    reference(axes, x=grid.alpha**0.5, y=0)
    axes.set_xticks(np.sqrt(_TICKS), [f"{tick:g}".removeprefix("0" if tick else "") for tick in _TICKS])
    axes.set(xlabel="p (square-root scale)", ylabel="excess over uniform", xlim=(0, 1))
    title(axes, _title(grid, method, nulls))
    return _Excess(extent, float(noise.max()), pooled)


def _title(grid: Grid, method: int, rows: Ints) -> str:
    return wrapped([grid.labels[method] + (" †" if grid["size_inflated"][rows, method].any() else "")], 24, 3)


def uniformity_plot(grid: Grid) -> Iterator[Drawing]:
    nulls = grid.boundary
    measured = np.flatnonzero(~np.isnan(grid["rejection_rate"][nulls]).all(axis=0))
    methods = measured[:_MOST_METHODS].tolist()
    if not methods:
        return
    figure, tiles = _tiles(len(methods), 1 + max(_title(grid, method, nulls).count("\n") for method in methods))
    drawn = [uniformity_panel(grid, axes, method, nulls) for axes, method in zip(tiles, methods, strict=True)]
    extent, noise, pooled = map(max, zip(*drawn, strict=True))
    # One wild method must not flatten the others.
    limit = 1.08 * max(1.5 * noise, min(extent, 4 * noise))
    _finish(tiles, ylim=(-limit, limit))
    caption = (
        "P-values under the null: the share at or below p, less p. Above zero a test is liberal, and below it "
        "conservative or discrete. The grey band is the noise of an exact test (pointwise 95%, at "
        f"{counted(min(_PVALUES, grid.usual_reps(nulls)), 'replicate')})."
    )
    if pooled:
        caption += " P-values from a pooled permutation null, as some here are, are about 1.4 times as noisy."
    if grid.plan.has_futility:
        caption += " Stopping for futility makes large p-values conservative."
    if len(nulls) > 1:
        beside = f", beside {_OTHER_NULLS} of the {len(nulls):,} nulls" if len(nulls) > _OTHER_NULLS else ""
        caption += f" The heavy line is the null with the method's largest size{beside}."
    if extent > limit:
        caption += " Lines that leave a panel are cut off."
    yield Drawing("uniformity", figure, caption + _first_of(len(methods), len(measured)))


def zip_plot(grid: Grid) -> Iterator[Drawing]:
    coverage = grid["coverage"]
    covering = np.flatnonzero(~np.isnan(coverage).all(axis=0))
    typical, lowest = [], []
    for method in covering[:_MOST_ZIPS].tolist():
        rows = grid.distinct[~np.isnan(coverage[grid.distinct, method])]
        order = rows[np.argsort(coverage[rows, method], kind="stable")].tolist()
        typical.append((order[len(order) // 2], method))
        lowest.append((order[0], method))
    pairs = list(dict.fromkeys(typical + lowest))
    if not pairs:
        return
    names = [wrapped(grid.parts(row, say_null=True), 27) for row, _ in pairs]
    labels = apart(grid.labels, 18)
    lines = 1 + max(name.count("\n") for name in names)
    figure, panel_of = _tiles(len(pairs), title_lines=1 + lines)
    for axes, name, (row, method) in zip(panel_of, names, pairs, strict=True):
        zip_panel(grid, axes, row, method)
        title(axes, f"{labels[method]}: {coverage[row, method]:.3f}")
        axes.title.set_y(1 + 0.085 * lines)
        axes.text(0.5, 1.03, name, transform=axes.transAxes, ha="center", va="bottom", size=6.5, color=GREY)
    _finish(panel_of)
    caption = (
        "Zip plot of the intervals, in each method's cell of median and then of lowest coverage, as "
        f"the titles give. Up to {_DRAWN_INTERVALS} evenly ranked intervals are stacked by how nearly they miss the "
        "truth. Those that miss are dark red, and start at the dashed line if coverage is nominal; a lopsided top "
        "shows bias. The lowest of many cells is low partly by chance."
    )
    yield Drawing("zip", figure, caption + _first_of(min(len(covering), _MOST_ZIPS), len(covering)))


def zip_panel(grid: Grid, axes: Axes, row: int, method: int) -> None:
    replicates, colour = _replicates(grid, row, method, _INTERVALS), grid.pens[method].colour
    ends = replicates[["lower", "estimate", "upper"]].sub(replicates["truth"], axis=0).dropna().to_numpy()
    low, error, high = ends.T
    # The error as a share of the interval's reach towards the truth: above 1 exactly when it misses.
    strain = np.abs(error) / np.maximum(np.where(error > 0, error - low, high - error), 1e-12)
    misses = (low > 1e-12) | (high < -1e-12)
    drawn = min(len(ends), _DRAWN_INTERVALS)
    centiles = (np.arange(drawn) + 0.5) / drawn
    chosen = np.lexsort((strain, misses))[(centiles * len(ends)).astype(int)]
    for part, shade in ((~misses[chosen], f"{colour}70"), (misses[chosen], ALARM)):
        bars(axes, low[chosen][part], high[chosen][part], 100 * centiles[part], shade, 0.6)
    reference(axes, x=0, y=100 * grid.plan.methods[method].level)
    axes.set(xlabel="interval less the truth", ylabel="centile", ylim=(0, 100))
    axes.locator_params(axis="x", nbins=4, symmetric=True)
    axes.xaxis.set_major_formatter("{x:g}")


def _replicates(grid: Grid, row: int, method: int, count: int) -> pd.DataFrame:
    found = grid.results.head(grid.cells[row].key, grid.labels[method], count)
    return found[found["status"] != "failed"]


def _first_of(shown: int, total: int) -> str:
    return f" Only the first {shown} of {total} methods are drawn." if shown < total else ""


def _tiles(count: int, title_lines: int = 1) -> tuple[Figure, list[Axes]]:
    rows, columns = tiling(count, _COLUMNS)
    above = 0.13 + 0.12 * title_lines
    figure, grid = panels([1.4] * rows, columns, left=0.7, top=above, gaps=(0.2, above + 0.28), widest=2.6)
    tiles = [axes for row in grid for axes in row]
    for spare in tiles[count:]:
        spare.remove()
    return figure, tiles[:count]


def _finish(tiles: list[Axes], **limits: tuple[float, float]) -> None:
    """Label the outer axes alone."""
    _, columns = tiling(len(tiles), _COLUMNS)
    for at, axes in enumerate(tiles):
        axes.set(**limits, ylabel="" if at % columns else axes.get_ylabel())
        axes.set_xlabel(axes.get_xlabel() if at + columns >= len(tiles) else "")
        axes.tick_params(labelleft=at % columns == 0)
