"""The data-generating mechanisms, in words and in pictures."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from efbench.report.common.escape import shortened_apart
from efbench.report.study.canvas import Drawing, panels, room_for, tiling, title, wrapped
from efbench.report.study.facets import grouped, in_common, narrowed, without
from efbench.report.study.grid import Grid, of_y
from efbench.study.factors import SCENARIO, SIZE, Place, heading, size_level
from efbench.study.plan import Outline

MAX_SCENARIOS = 100
_PICTURES, _COLUMNS, _CURVES, _LISTED = 12, 2, 6, 6


@dataclass(frozen=True)
class Mechanism:
    name: str
    description: str
    facts: dict[str, str]


@dataclass(frozen=True)
class LawPicture:
    x: str
    rows: list[int]
    """A cell for each Y that is drawn."""
    shared: Place
    whole: bool
    """It has every distribution of its scenario."""
    others: int = 0
    """How many more scenarios it serves, which differ only in their censoring."""


def mechanisms(grid: Grid) -> list[Mechanism]:
    found, rows = [], grid.scenario_rows
    for scenario in grid.plan.scenarios[:MAX_SCENARIOS]:
        cells, curves = [grid.cells[row] for row in rows[scenario.name]], grid.plan.curves
        facts = {
            "n per arm": [grid.factors[SIZE].texts[size_level(cell)] for cell in cells],
            "X": [curves[cell.x].description for cell in cells if cell.x],
            "Y": [
                _second(curves[cell.x], curves[cell.y])
                for cell in cells
                if cell.x and cell.y and not cell.is_plain_null
            ],
            "Censoring" if cells[0].x else "Generator": [cell.mechanism for cell in cells],
        }
        name = grid.factors[SCENARIO].texts[scenario.name]
        found.append(Mechanism(name, scenario.description, {k: _listed(v) for k, v in facts.items() if v}))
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


def pictures(grid: Grid, rows: list[int]) -> list[LawPicture]:
    found = [_picture(grid, own) for own in grouped(rows, lambda row: grid.cells[row].scenario)]
    alike = grouped(found, lambda picture: (picture.x, *(grid.cells[row].y for row in picture.rows)))
    return [replace(first, others=len(others)) for first, *others in alike]


def _picture(grid: Grid, scenario: list[int]) -> LawPicture:
    cells, x = grid.cells, grid.cells[scenario[0]].x or ""
    own = [row for row in scenario if cells[row].x == x]
    differ = list({cells[row].y: row for row in own if cells[row].y != x}.values())
    rows = differ if len(differ) <= _CURVES else [row for row in differ if not cells[row].is_null] or differ
    rows = [rows[at] for at in narrowed(grid, [_of_laws(grid, row) for row in rows], _CURVES)]
    shared = in_common([_of_laws(grid, row) for row in rows or own[:1]])
    shared = shared if len(rows) > 1 else without(shared, filter(of_y, shared))
    return LawPicture(x, rows, shared, len(rows) == len(differ) and len(own) == len(scenario))


def _of_laws(grid: Grid, row: int) -> Place:
    return {path: level for path, level in grid.place(row).items() if path.partition(".")[0] in (SCENARIO, "x", "y")}


def law_plot(grid: Grid) -> Iterator[Drawing]:
    found = pictures(grid, [row for row in grid.at(range(len(grid.cells)), grid.plan.layout.at) if grid.cells[row].x])
    if not (shown := found[:_PICTURES]):
        return
    count, columns = tiling(len(shown), _COLUMNS)
    room = 0.25 + room_for(name for picture in shown for name in _names(grid, picture, 22))
    titles = [wrapped(_title(grid, picture), 64 // columns, 3) for picture in shown]
    above = 0.13 + 0.13 * (1 + max(text.count("\n") for text in titles))
    layout: dict[str, Any] = {"top": above, "right": room, "widest": 3.8}
    figure, tiles = panels([1.9 if count < 3 else 1.4] * count, columns, gaps=(0.5 + room, above + 0.45), **layout)
    flat = [axes for row in tiles for axes in row]
    for axes, picture, text in zip(flat, shown, titles, strict=False):
        handles = law_panel(grid, axes, picture, 22)
        spacing = {"handlelength": 1.5, "labelspacing": 0.3, "borderaxespad": 0.2, "handletextpad": 0.5}
        axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), fontsize=7, **spacing)
        title(axes, text)
    for spare in flat[len(shown) :]:
        spare.remove()
    caption = "The distributions before censoring: X in black, and Y in colour where it differs."
    if not all(picture.whole for picture in shown):
        caption += f" A panel shows one X of its scenario, and up to {_CURVES} of its Ys."
    if len(shown) < len(found):
        caption += f" These are the first {len(shown)} of {len(found):,} pictures."
    yield Drawing("distributions", figure, caption)


def _title(grid: Grid, picture: LawPicture) -> list[str]:
    parts = grid.factors.settings(picture.shared)
    return [f"{parts[0]} and {picture.others} more", *parts[1:]] if picture.others else parts


def _names(grid: Grid, picture: LawPicture, room: int) -> list[str]:
    own = [{path: level for path, level in grid.levels(row).items() if of_y(path)} for row in picture.rows]
    names = [", ".join(grid.factors.settings(without(place, picture.shared))) or "Y" for place in own]
    return [wrapped(name.split(", "), room, 9) for name in shortened_apart(["X", *names], 2 * room)]


def law_panel(grid: Grid, axes: Axes, picture: LawPicture, room: int = 40) -> list[Artist]:
    """Returns the entries of its legend, on lines of `room` characters."""
    x, outcome = grid.plan.curves[picture.x], grid.plan.layout.outcome
    curves = [x, *(grid.plan.curves[grid.cells[row].y or ""] for row in picture.rows)]
    names, handles = _names(grid, picture, room), list[Artist]()
    colours = ["black", *colormaps["viridis"](np.linspace(0.3, 0.85, len(picture.rows)))]
    kinds = {curve.discrete for curve in curves}
    survival = all(curve.is_time for curve in curves) or len(kinds) > 1
    for curve, name, colour in zip(curves, names, colours, strict=True):
        per_unit = 1 if curve.discrete else outcome.divide_by
        height = 1 - np.array(curve.cdf) if survival else np.array(curve.density) * per_unit
        shape = {"drawstyle": "steps-post"} if survival else {"marker": "o", "ms": 3, "lw": 0.5, "ls": ":"}
        style: dict[str, Any] = {
            "color": colour,
            "label": name,
            "zorder": 2 + (curve is x),
            **(shape if curve.discrete else {}),
        }
        handles += axes.plot(np.array(curve.points) / outcome.divide_by, height, **style)
    axes.set_xlabel(wrapped([heading(outcome.name or ("time" if x.is_time else "value"), outcome.unit)], 40, 1))
    axes.set_ylabel("survival" if survival else "probability" if x.discrete else "density")
    if survival:
        nearly_all = x.points[int(np.searchsorted(x.cdf, 0.97 * x.cdf[-1]))] / outcome.divide_by
        axes.set(ylim=(0, 1.02), xlim=(0 if x.is_time else None, nearly_all if x.is_time else None))
    else:
        axes.set_ylim(0, None)
    axes.locator_params(nbins=4)
    axes.locator_params(axis="x", integer=x.discrete)
    return handles
