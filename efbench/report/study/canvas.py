"""Panels and legends, laid out in inches: a layout engine would draw every figure twice more."""

import textwrap
from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from efbench.arrays import Bools, Floats, Ints
from efbench.report.common.escape import figure_text, one_line, shortened, shortened_apart
from efbench.report.common.style import ALARM, CHARACTER, GREY, WIDTH, Pen
from efbench.report.study.grid import Grid

Z = 1.96
_LEGEND_LINE = 0.165


class Drawing(NamedTuple):
    name: str
    figure: Figure
    caption: str


def short(text: str, most: int = 30) -> str:
    return figure_text(shortened(text, most))


def apart(names: Sequence[str], most: int) -> list[str]:
    return [figure_text(name) for name in shortened_apart(names, most)]


def wrapped(parts: Sequence[str], room: int, most_lines: int = 4) -> str:
    """A name on lines of `room` characters, broken between its parts if that will do."""
    lines: list[str] = []
    for part in map(one_line, parts):
        if lines and len(lines[-1]) + 2 + len(part) <= room:
            lines[-1] += f", {part}"
        elif len(part) > room and max(map(len, sides := part.replace(" = ", "\n= ", 1).split("\n"))) <= room:
            lines += sides
        else:
            lines += textwrap.wrap(part, room)
    if len(lines) > most_lines:
        lines = textwrap.wrap(", ".join(map(one_line, parts)), room)
        lines[most_lines - 1 :] = [" ".join(lines[most_lines - 1 :])] if len(lines) >= most_lines else []
    return "\n".join(short(line, room) for line in lines)


def room_for(labels: Iterable[str]) -> float:
    return 0.2 + CHARACTER * max(len(line) for label in labels for line in label.split("\n"))


def tiling(count: int, most_columns: int) -> tuple[int, int]:
    """The fewest rows for so many panels, and the columns that fill them most evenly."""
    rows = ceil(count / most_columns)
    return rows, ceil(count / rows)


def panels(
    heights: Sequence[float],
    columns: int = 1,
    *,
    left: float = 0.55,
    right: float = 0.15,
    top: float = 0.1,
    bottom: float = 0.42,
    gaps: tuple[float, float] = (0.16, 0.16),
    legend: Sequence[Artist] = (),
    heading: Sequence[str] = (),
    widest: float = WIDTH,
) -> tuple[Figure, list[list[Axes]]]:
    """Rows of panels under a legend, and a `heading` of what they share. `gaps` part the columns and the rows."""
    entry = 0.55 + CHARACTER * max((len(str(handle.get_label())) for handle in legend), default=0)
    lines = ceil(len(legend) / max(1, int(WIDTH / entry)))
    below_legend, words = lines * _LEGEND_LINE + (0.1 if legend else 0), wrapped(heading, 105)
    top += below_legend + (0.05 + 0.135 * (words.count("\n") + 1) if words else 0)
    total = top + sum(heights) + gaps[1] * (len(heights) - 1) + bottom
    width = min(widest, (WIDTH - left - right - gaps[0] * (columns - 1)) / columns)
    left += (WIDTH - left - right - columns * width - (columns - 1) * gaps[0]) / 2
    figure, rows, edge = Figure((WIDTH, total)), [], total - top
    for height in heights:
        starts = (left + column * (width + gaps[0]) for column in range(columns))
        rows.append(
            [figure.add_axes((x / WIDTH, (edge - height) / total, width / WIDTH, height / total)) for x in starts]
        )
        edge -= height + gaps[1]
    for axes in figure.axes:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axes.set_axisbelow(True)
    if legend:
        figure.legend(
            handles=legend, loc="upper center", ncols=ceil(len(legend) / lines), borderaxespad=0.1, columnspacing=1.4
        )
    if words:
        figure.text(0.5, 1 - (below_legend + 0.02) / total, words, ha="center", va="top")
    return figure, rows


def title(axes: Axes, text: str, size: float = 8) -> None:
    axes.set_title(text, y=1, fontsize=size)  # a fixed y spares measuring every label


def method_name(grid: Grid, method: int, rows: Ints | list[int]) -> str:
    name = grid.short_labels[method]
    return f"{name} †" if grid["size_inflated"][rows, method].any() else name


def method_legend(grid: Grid, rows: Ints | list[int], line: str = "-", markers: bool = True) -> list[Artist]:
    """The methods, and the mark for excess size if it occurs in `rows`."""
    handles: list[Artist] = [
        Line2D(
            [], [], color=pen.colour, marker=pen.marker if markers else "", ls=line, label=method_name(grid, at, rows)
        )
        for at, pen in enumerate(grid.pens)
    ]
    if grid["size_inflated"][rows].any():
        handles.append(Line2D([], [], ls="", label="† size too high", **_ring(4)))
    return handles


def points(axes: Axes, x: Floats, y: Floats, pen: Pen, marked: Bools, size: float = 4, **style: Any) -> None:
    """A method's markers, ringed where its size is too high."""
    style.setdefault("ls", "")
    axes.plot(x, y, color=pen.colour, marker=pen.marker, ms=size, mew=0, zorder=3, **style)
    if marked.any():
        axes.plot(x[marked], y[marked], ls="", zorder=2.9, **_ring(size))


def _ring(size: float) -> dict[str, Any]:
    return {"marker": "o", "ms": 2.1 * size, "mfc": "none", "mec": ALARM, "mew": 0.2 * size}


def bars(axes: Axes, low: Floats, high: Floats, y: Floats, colour: str, width: float = 0.9) -> None:
    """Horizontal segments as one path, which is far quicker to draw and smaller to store than one each."""
    gap = np.full(len(y), np.nan)
    axes.plot(np.c_[low, high, gap].ravel(), np.c_[y, y, gap].ravel(), color=colour, lw=width, solid_capstyle="butt")


def reference(axes: Axes, *, x: float | None = None, y: float | None = None) -> None:
    style: dict[str, Any] = {"color": GREY, "lw": 0.7, "ls": (0, (4, 2)), "zorder": 1.8}
    if x is not None:
        axes.axvline(x, **style)
    if y is not None:
        axes.axhline(y, **style)
