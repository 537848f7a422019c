"""The data-generating mechanisms, in words and in pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from efbench.report.study.canvas import Drawing, panels, short, tiling, title
from efbench.report.study.grid import Grid, of_y, settings, sizes, spread
from efbench.study.plan import Outline

MAX_SCENARIOS = 100
_PICTURES, _COLUMNS, _CURVES, _LISTED = 12, 3, 4, 6


@dataclass(frozen=True)
class Mechanism:
    name: str
    description: str
    facts: dict[str, str]


def mechanisms(grid: Grid) -> list[Mechanism]:
    found, rows = [], grid.scenario_rows
    for scenario in grid.plan.scenarios[:MAX_SCENARIOS]:
        cells, curves = [grid.cells[row] for row in rows[scenario.name]], grid.plan.curves
        facts = {
            "n per arm": [sizes(cell) for cell in cells],
            "X": [curves[cell.x].description for cell in cells if cell.x],
            "Y": [
                _second(curves[cell.x], curves[cell.y])
                for cell in cells
                if cell.x and cell.y and not cell.is_plain_null
            ],
            "Censoring" if cells[0].x else "Generator": [cell.mechanism for cell in cells],
        }
        found.append(Mechanism(scenario.name, scenario.description, {k: _listed(v) for k, v in facts.items() if v}))
    return found


def _second(x: Outline, y: Outline) -> str:
    if y is x:
        return "as X"
    effect = y.description.removeprefix(f"{x.description} ")
    return y.description if effect == y.description else f"X {effect}"


def _listed(items: list[str]) -> str:
    distinct = list(dict.fromkeys(items))
    shown = "; ".join(distinct[:_LISTED])
    return f"{shown}; and {len(distinct) - _LISTED:,} more" if len(distinct) > _LISTED else shown


def law_plot(grid: Grid) -> Iterator[Drawing]:
    # Scenarios that differ only in their censoring share a picture.
    pictures: dict[tuple[str, ...], tuple[list[str], list[int]]] = {}
    complete = True
    for scenario, rows in grid.scenario_rows.items():
        if x := grid.cells[rows[0]].x:
            others = {grid.cells[row].y or "": row for row in rows if grid.cells[row].x == x != grid.cells[row].y}
            chosen: list[int] = spread(list(others.values()), _CURVES)
            complete &= len(chosen) == len(others) and all(grid.cells[row].x == x for row in rows)
            pictures.setdefault((x, *others), ([], chosen))[0].append(scenario)
    shown = list(pictures.items())[:_PICTURES]
    if not shown:
        return
    count, columns = tiling(len(shown), _COLUMNS)
    figure, tiles = panels(
        [1.75 if count < 3 else 1.4] * count, columns, top=0.25, bottom=0.3, gaps=(0.6, 0.55), widest=4
    )
    flat = [axes for row in tiles for axes in row]
    for axes, ((x, *_), (scenarios, rows)) in zip(flat, shown, strict=False):
        _picture(grid, axes, grid.plan.curves[x], rows)
        first = short(scenarios[0], 26)
        title(axes, f"{first} and {len(scenarios) - 1} more" if len(scenarios) > 1 else first)
    for spare in flat[len(shown) :]:
        spare.remove()
    caption = "The distributions before censoring: X in black, and Y in colour where it differs."
    if not complete:
        caption += f" A panel shows a scenario's first X and up to {_CURVES} of its Ys."
    if len(shown) < len(pictures):
        caption += f" These are the first {len(shown)} of {len(pictures):,} pictures."
    yield Drawing("distributions", figure, caption)


def _picture(grid: Grid, axes: Axes, x: Outline, rows: list[int]) -> None:
    curves = [x, *(grid.plan.curves[grid.cells[row].y or ""] for row in rows)]
    levels = [{path[2:] or "Y": level for path, level in grid.levels(row).items() if of_y(path)} for row in rows]
    names = ["X", *(", ".join(settings(level)) or "Y" for level in levels)]
    colours = ["black", *colormaps["viridis"](np.linspace(0.3, 0.85, len(rows)))]
    kinds = {curve.discrete for curve in curves}
    survival = all(curve.is_time for curve in curves) or len(kinds) > 1
    for curve, name, colour in zip(curves, names, colours, strict=True):
        height = 1 - np.array(curve.cdf) if survival else curve.density
        shape = {"drawstyle": "steps-post"} if survival else {"marker": "o", "ms": 3, "lw": 0.5, "ls": ":"}
        axes.plot(
            curve.points,
            height,
            color=colour,
            label=short(name, 32),
            zorder=2 + (curve is x),
            **shape if curve.discrete else {},
        )
    axes.set_ylabel("survival" if survival else "probability" if x.discrete else "density")
    if survival:
        nearly_all = x.points[int(np.searchsorted(x.cdf, 0.97 * x.cdf[-1]))]
        axes.set(ylim=(0, 1.02), xlim=(0 if x.is_time else None, nearly_all if x.is_time else None))
    else:
        axes.set_ylim(0, axes.get_ylim()[1] * (1 + 0.11 * len(curves)))  # room for the legend
    axes.locator_params(nbins=4)
    axes.locator_params(axis="x", integer=x.discrete)
    axes.legend(loc="upper right", fontsize=6.5, handlelength=1.2, labelspacing=0.2, borderaxespad=0, handletextpad=0.5)
