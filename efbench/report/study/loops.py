"""The nested-loop plot of Rücker and Schwarzer: every cell of a large grid along one axis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from efbench.arrays import Floats
from efbench.report.common.style import ALARM, LIGHT_GREY
from efbench.report.study.canvas import Drawing, apart, method_legend, panels, reference, room_for, short
from efbench.report.study.facets import even_parts, grouped, in_common
from efbench.report.study.grid import ADJUSTED, DIFFERENCE, POWER, Grid, Rate, of_y
from efbench.study.factors import SCENARIO, SIZE, Place, outermost

FEWEST_CELLS = 16
_MOST_CELLS, _MOST_FIGURES, _MOST_FACTORS, _MOST_LISTED = 250, 4, 7, 12
_CHARACTER = 0.052


@dataclass(frozen=True)
class Loop:
    grid: Grid
    rows: list[int]
    places: list[Place]
    paths: list[str]
    """The factors that vary, from the outermost loop in."""

    @classmethod
    def of(cls, grid: Grid, rows: Sequence[int]) -> "Loop":
        places = {row: outermost(grid.place(row)) for row in rows}
        shared = in_common(list(places.values()))
        paths = list(dict.fromkeys(path for place in places.values() for path in place if path not in shared))
        # The effect and n move power most, so nesting them first keeps the steps smooth.
        paths.sort(key=lambda path: (path != SCENARIO, not of_y(path), path != SIZE))
        nested = sorted(rows, key=lambda row: [grid.factors[p].ranks.get(places[row].get(p, ""), -1) for p in paths])
        return cls(grid, nested, [places[row] for row in nested], paths)

    @property
    def liberal(self) -> list[int]:
        return [int(method) for method in np.flatnonzero(self.grid["size_inflated"][self.rows].any(axis=0))]

    @property
    def tracks(self) -> list[str]:
        factors = apart([self.grid.factors[path].heading for path in self.paths[:_MOST_FACTORS]], 28)
        return factors + [f"{self.grid.short_labels[method]} †" for method in self.liberal] or [""]

    def legend(self) -> list[Artist]:
        return method_legend(self.grid, self.rows, markers=False)[: len(self.grid.labels)]

    def parts(self) -> list[list[int]]:
        """The rows of each figure. A figure ends only where a loop does."""
        if len(self.rows) <= _MOST_CELLS or not self.paths:
            return [self.rows]
        place = dict(zip(self.rows, self.places, strict=True))
        blocks = grouped(self.rows, lambda row: place[row].get(self.paths[0]))
        if (largest := max(map(len, blocks))) > _MOST_CELLS:
            return [part for block in blocks for part in Loop.of(self.grid, block).parts()]
        return [[row for block in some for row in block] for some in even_parts(blocks, _MOST_CELLS // largest)]

    def draw(self, axes: Axes, rate: Rate) -> None:
        grid = self.grid
        for method, pen in enumerate(grid.pens):
            _steps(axes, grid[rate.value][self.rows, method], pen.colour, 0.7 if len(grid.labels) > 6 else 1)
        axes.set(xlim=(0, len(self.rows)), xticks=[], ylabel=rate.label)
        axes.grid(visible=True, axis="y", color=LIGHT_GREY)
        if rate == DIFFERENCE:
            axes.set_ylabel(f"less that of\n{short(grid.plan.baseline, 26)}")
        else:
            axes.set_ylim(-0.02, 1.02)
        reference(axes, y=0 if rate == DIFFERENCE else grid.alpha)

    def draw_key(self, axes: Axes) -> str:
        """Returns, in words, the levels that found no room on their tracks."""
        words, paths = [], self.paths[:_MOST_FACTORS]
        inches = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi / len(self.rows)
        for position, path in enumerate(paths):
            factor, levels = self.grid.factors[path], [place.get(path) for place in self.places]
            listed = [factor.texts[level] for level in factor.levels if level in set(levels)]
            texts = ["" if level is None else factor.texts[level] for level in levels]
            if not _track(axes, position, texts, {text: rank for rank, text in enumerate(listed)}, inches):
                more = ", and so on" if len(listed) > _MOST_LISTED else ""
                words.append(f"From light to dark, {factor.heading} is {', '.join(listed[:_MOST_LISTED])}{more}.")
        for position, method in enumerate(self.liberal, len(paths)):
            _steps(axes, np.where(self.grid["size_inflated"][self.rows, method], position, np.nan), ALARM, 4)
        axes.set_yticks(range(len(self.tracks)), self.tracks)
        axes.set(ylim=(len(self.tracks) - 0.5, -0.5), xlim=(0, len(self.rows)), xticks=[])
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        return " ".join(words + (["A red bar shows where a method's size is too high."] if self.liberal else []))


def nested_loops(grid: Grid) -> Iterator[Drawing]:
    total = len(grid.effects)
    if total < FEWEST_CELLS:
        return
    known = ~np.isnan(grid[POWER.value]).all(axis=1)
    parts = [rows for rows in Loop.of(grid, grid.effects.tolist()).parts() if known[rows].any()]
    for number, rows in enumerate(parts[:_MOST_FIGURES], 1):
        drawing = _draw(Loop.of(grid, rows), f"nested-loop-{number}")
        which = f"the {total:,}" if len(rows) == total else f"{len(rows):,} of the {total:,}"
        caption = f"Nested-loop plot of {which} alternatives, one step each. {drawing.caption}"
        if number == _MOST_FIGURES < len(parts):
            caption += " The tables have the rest."
        yield drawing._replace(caption=caption)


def _draw(loop: Loop, name: str) -> Drawing:
    grid = loop.grid
    compared = not np.isnan(grid[DIFFERENCE.value][loop.rows][:, grid.rivals]).all()
    rates = [ADJUSTED, DIFFERENCE] if compared else [POWER]
    figure, stack = panels(
        [1.7] * len(rates) + [0.18 * len(loop.tracks)],
        left=max(0.85, room_for(loop.tracks)),
        bottom=0.1,
        legend=loop.legend(),
        heading=grid.factors.settings(in_common(loop.places)),
    )
    *upper, key = (row[0] for row in stack)
    for axes, rate in zip(upper, rates, strict=True):
        loop.draw(axes, rate)
    return Drawing(name, figure, f"The tracks below give each cell's setting. {loop.draw_key(key)}".rstrip())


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
