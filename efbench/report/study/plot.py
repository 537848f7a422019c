"""A study's figures, one panel at a time, for `efbench.plot`. The report draws its own with the same functions."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from efbench.arrays import Ints
from efbench.errors import InputError, unknown
from efbench.report.common.legends import axes_or_new, legend_above
from efbench.report.common.style import GREY
from efbench.report.study import curves, diagnostics, dots, laws, loops
from efbench.report.study import stopping as trials
from efbench.report.study.canvas import apart, method_legend, wrapped
from efbench.report.study.facets import in_common, narrowed, without
from efbench.report.study.grid import ADJUSTED, POWER, Grid
from efbench.report.study.page import study_drawings
from efbench.study.factors import Place
from efbench.study.measures.results import StudyResults
from efbench.study.plan import Value

Levels = Mapping[str, Value] | None
_DASHES = ("-", "--", ":", "-.")
_TITLE_CHARACTERS = 60


def power(
    results: StudyResults, ax: Axes | None = None, *, axis: str | None = None, at: Levels = None, adjusted: bool = False
) -> Axes:
    """Draw each method's power along one factor, with 95% Monte Carlo bands.

    Parameters
    ----------
    results : StudyResults
        From `efbench.run_study` or `efbench.load_results`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    axis : str, optional
        The factor along the axis, by path or by name. By default, the report's.
    at : dict, optional
        Levels of other factors to keep to, such as ``{"n": 25}``. Up to four settings that remain are told apart by
        dashes. Beyond that, factors are held at their first level, as the title says.
    adjusted : bool
        Draw size-adjusted power in place of the rejection rate.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> results = efbench.run_study("quickstart", reps=100, jobs=1, report=False)
    >>> efbench.plot.power(results, at={"n": 25}).get_xlabel()
    'shift'
    """
    grid, rate = _grid(results), ADJUSTED if adjusted else POWER
    path, place = grid.factors.called(axis).path if axis else grid.plan.layout.axis, _place(grid, at)
    found = curves.power_curves(grid, path, without(place, [path]) if at is None else place)
    if axis and not (found := [curve for curve in found if curve.axis == path]):
        raise InputError(f"no power curve runs along {axis}: it needs two alternatives that differ in that alone")
    if not found:
        rows = _some(grid, grid.effects, at, "alternative", rate.value)
        plot, ax = dots.Dots.of(grid, rows), axes_or_new(ax)
        plot.draw(ax, rate).set_xlim(-0.03, 1.03)
        return _finish(grid, ax, plot.legend())
    found = [curve for curve in found if (curve.label, curve.ticks) == (found[0].label, found[0].ticks)]
    shown = [found[number] for number in narrowed(grid, [curve.place for curve in found], len(_DASHES))]
    rows = _some(grid, [row for curve in shown for row in curve.rows], {}, "alternative", rate.value)
    ax, shared = axes_or_new(ax), in_common([curve.place for curve in shown])
    for curve, dashes in zip(shown, _DASHES, strict=False):
        curves.power_panel(grid, ax, curve, rate, dashes)
    legend = method_legend(grid, rows)
    if len(shown) > 1:
        names = apart([", ".join(grid.factors.settings(without(curve.place, shared))) for curve in shown], 60)
        legend += [Line2D([], [], color=GREY, ls=ls, label=name) for name, ls in zip(names, _DASHES, strict=False)]
    return _finish(grid, ax, legend, shared)


def size(results: StudyResults, ax: Axes | None = None, *, at: Levels = None) -> Axes:
    """Draw each method's rejection rate under each null, over the band in which an exact test's would fall.

    Parameters
    ----------
    results : StudyResults
        From `efbench.run_study` or `efbench.load_results`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    at : dict, optional
        Levels of factors to keep to, such as ``{"n": 25}``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> results = efbench.run_study("quickstart", reps=100, jobs=1, report=False)
    >>> efbench.plot.size(results).get_xlabel()
    'size'
    """
    grid = _grid(results)
    plot = dots.Dots.of(grid, _some(grid, grid.nulls, at or {}, "null"))
    return _finish(grid, dots.size_panel(plot, axes_or_new(ax)), plot.legend())


def difference(results: StudyResults, ax: Axes | None = None, *, at: Levels = None) -> Axes:
    """Draw each method's size-adjusted power less that of the study's baseline.

    Parameters
    ----------
    results : StudyResults
        From `efbench.run_study` or `efbench.load_results`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    at : dict, optional
        Levels of factors to keep to, such as ``{"n": 25}``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> results = efbench.run_study("quickstart", reps=100, jobs=1, report=False)
    >>> efbench.plot.difference(results).get_xlabel()
    'size-adjusted power less that of wilcoxon'
    """
    grid = _grid(results)
    if not grid.rivals:
        raise InputError("a difference needs two methods, and this study has one")
    plot = dots.Dots.of(grid, _some(grid, grid.effects, at or {}, "alternative", "adjusted_difference"), grid.rivals)
    return _finish(grid, dots.difference_panel(plot, axes_or_new(ax)), plot.legend())


def nested_loop(results: StudyResults, ax: Axes | None = None, *, at: Levels = None, adjusted: bool = False) -> Axes:
    """Draw the power in every alternative, one step each, over tracks that give each one's setting.

    Parameters
    ----------
    results : StudyResults
        From `efbench.run_study` or `efbench.load_results`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    at : dict, optional
        Levels of factors to keep to, such as ``{"n": 25}``.
    adjusted : bool
        Draw size-adjusted power in place of the rejection rate.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> results = efbench.run_study("quickstart", reps=100, jobs=1, report=False)
    >>> efbench.plot.nested_loop(results).get_ylabel()
    'rejection rate'
    """
    grid, rate = _grid(results), ADJUSTED if adjusted else POWER
    loop, ax = loops.Loop.of(grid, _some(grid, grid.effects, at or {}, "alternative", rate.value)), axes_or_new(ax)
    loop.draw(ax, rate)
    height = 0.07 * len(loop.tracks)
    ax.set_xlabel(wrapped([loop.draw_key(ax.inset_axes((0, -height - 0.02, 1, height)))], 80, 8), fontsize="small")
    ax.xaxis.set_label_coords(0.5, -height - 0.04)
    return _finish(grid, ax, loop.legend())


def uniformity(results: StudyResults, ax: Axes | None = None, *, method: str | None = None, at: Levels = None) -> Axes:
    """Draw how far one method's p-values are from uniform under the nulls.

    Parameters
    ----------
    results : StudyResults
        From `efbench.run_study` or `efbench.load_results`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    method : str, optional
        A method's label. By default, the first that has such results.
    at : dict, optional
        Levels of factors to keep to, such as ``{"n": 25}``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> results = efbench.run_study("quickstart", reps=100, jobs=1, report=False)
    >>> efbench.plot.uniformity(results, method="logrank").get_title()
    'logrank'
    """
    grid = _grid(results)
    rows = np.array(_some(grid, grid.boundary, at or {}, "null"))
    chosen, ax = _method(grid, method, rows, "rejection_rate"), axes_or_new(ax)
    diagnostics.uniformity_panel(grid, ax, chosen, rows)
    return ax


def zip_plot(results: StudyResults, ax: Axes | None = None, *, method: str | None = None, at: Levels = None) -> Axes:
    """Draw one method's intervals in one cell, stacked by how nearly they miss the truth.

    Parameters
    ----------
    results : StudyResults
        From `efbench.run_study` or `efbench.load_results`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    method : str, optional
        A method's label. By default, the first that has such results.
    at : dict, optional
        Levels that pick the cell, such as ``{"n": 25}``. The first that has them is drawn, as the title says.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> results = efbench.run_study("quickstart", reps=100, jobs=1, report=False)
    >>> efbench.plot.zip_plot(results, at={"n": 25, "y.shift": 1}).get_ylabel()
    'centile'
    """
    grid = _grid(results)
    row = _one(grid, grid.distinct, at, "cell with intervals", "coverage")
    chosen, ax = _method(grid, method, np.array([row]), "coverage"), axes_or_new(ax)
    diagnostics.zip_panel(grid, ax, row, chosen)
    ax.set_title(wrapped([grid.labels[chosen], *grid.parts(row, say_null=True)], _TITLE_CHARACTERS))
    return ax


def distributions(results: StudyResults, ax: Axes | None = None, *, at: Levels = None) -> Axes:
    """Draw one distribution of X, and up to six of Y that go with it.

    Parameters
    ----------
    results : StudyResults
        From `efbench.run_study` or `efbench.load_results`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    at : dict, optional
        Levels of factors to keep to. The first scenario and the first X that have them are drawn.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> results = efbench.run_study("quickstart", reps=100, jobs=1, report=False)
    >>> efbench.plot.distributions(results).get_ylabel()
    'density'
    """
    grid = _grid(results)
    rows = _some(grid, [row for row, cell in enumerate(grid.cells) if cell.x], at, "cell with known distributions")
    picture, ax = laws.pictures(grid, rows)[0], axes_or_new(ax)
    return _finish(grid, ax, laws.law_panel(grid, ax, picture), picture.shared)


def boundaries(results: StudyResults, ax: Axes | None = None, *, at: Levels = None) -> Axes:
    """Draw a trial's stopping boundaries.

    Parameters
    ----------
    results : StudyResults
        From `efbench.run_study` or `efbench.load_results`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    at : dict, optional
        Levels that pick the cell, such as ``{"n": 25}``. The first that has them is drawn, as the title says.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> results = efbench.run_study("delayed-effect-trial", reps=100, jobs=1, report=False)
    >>> efbench.plot.boundaries(results).get_xlabel()
    'share of the events'
    """
    grid = _grid(results)
    row, ax = _one(grid, trials.with_looks(grid), at, "trial with interim looks"), axes_or_new(ax)
    trials.boundary_panel(grid, ax, row)
    return _finish(grid, ax, trials.boundary_legend(grid, [row]), grid.place(row, effect=False))


def stopping(results: StudyResults, ax: Axes | None = None, *, at: Levels = None) -> Axes:
    """Draw the share of trials that stop at each look, and why, for each method.

    Parameters
    ----------
    results : StudyResults
        From `efbench.run_study` or `efbench.load_results`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    at : dict, optional
        Levels that pick the cell, such as ``{"n": 25}``. The first that has them is drawn, as the title says.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> results = efbench.run_study("delayed-effect-trial", reps=100, jobs=1, report=False)
    >>> efbench.plot.stopping(results, at={"y.delay": 3}).get_xlabel()
    'share of trials'
    """
    grid = _grid(results)
    row, ax = _one(grid, trials.with_looks(grid), at, "trial with interim looks"), axes_or_new(ax)
    trials.stopping_panel(grid, ax, row)
    return _finish(grid, ax, trials.stopping_legend(grid), row)


def duration(results: StudyResults, ax: Axes | None = None, *, at: Levels = None) -> Axes:
    """Draw the share of trials that have stopped by each date.

    Parameters
    ----------
    results : StudyResults
        From `efbench.run_study` or `efbench.load_results`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    at : dict, optional
        Levels that pick the cell, such as ``{"n": 25}``. The first that has them is drawn, as the title says.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> results = efbench.run_study("delayed-effect-trial", reps=100, jobs=1, report=False)
    >>> efbench.plot.duration(results, at={"y.delay": 3}).get_ylabel()
    'share stopped'
    """
    grid = _grid(results)
    row, ax = _one(grid, trials.with_durations(grid), at, "trial whose duration varies"), axes_or_new(ax)
    trials.duration_panel(grid, ax, row)
    return _finish(grid, ax, trials.duration_legend(grid, [row]), row)


def report_figures(results: StudyResults) -> dict[str, Figure]:
    """Build every figure of a study's report, with all its panels.

    Parameters
    ----------
    results : StudyResults
        From `efbench.run_study` or `efbench.load_results`.

    Returns
    -------
    dict of matplotlib.figure.Figure
        By the name of its file in the report.

    Examples
    --------
    >>> import efbench
    >>> results = efbench.run_study("quickstart", reps=100, jobs=1, report=False)
    >>> len(efbench.plot.report_figures(results)["power-1"].axes)
    4
    """
    return {drawing.name: drawing.figure for _, drawing in study_drawings(_grid(results))}


def _grid(results: StudyResults) -> Grid:
    if not isinstance(results, StudyResults):
        raise InputError(f"expected the results of run_study or load_results, not a {type(results).__name__}")
    return Grid(results)


def _place(grid: Grid, at: Levels) -> Place:
    if not isinstance(at, Mapping | None):
        raise InputError(f"at takes factors with their levels, such as {{'n': 25}}, not {at!r}")
    return grid.plan.layout.at if at is None else grid.factors.place_called(at)


def _some(grid: Grid, rows: Ints | list[int], at: Levels, kind: str, measure: str = "rejection_rate") -> list[int]:
    """Those of the rows that lie at the levels and have results."""
    place, known = _place(grid, at), ~np.isnan(grid[measure]).all(axis=1)
    found = grid.at(rows, place)
    if not known[found].any():
        where = f" at {', '.join(grid.factors.settings(place))}" if place else ""
        raise InputError(f"this study has no {kind}{where}" + (f" with a known {measure}" if found else ""))
    return [row for row in found if known[row]]


def _one(grid: Grid, rows: Ints | list[int], at: Levels, kind: str, measure: str = "rejection_rate") -> int:
    """An alternative comes before a null, which may well have its levels too."""
    return min(_some(grid, rows, at, kind, measure), key=lambda row: grid.cells[row].is_null)


def _method(grid: Grid, label: str | None, rows: Ints, measure: str) -> int:
    known = ~np.isnan(grid[measure][rows]).all(axis=0)
    if label is None:
        return int(known.argmax())
    if label not in grid.labels:
        raise InputError(unknown("method", label, grid.labels))
    if not known[grid.labels.index(label)]:
        raise InputError(f"{label} has no {measure} there")
    return grid.labels.index(label)


def _finish(grid: Grid, ax: Axes, legend: Sequence[Artist], shown: Place | int | None = None) -> Axes:
    """The title names what is `shown`: a setting, or the cell in a row."""
    legend_above(ax, legend)
    if shown is not None:
        parts = grid.parts(shown, say_null=True) if isinstance(shown, int) else grid.factors.settings(shown)
        ax.set_title(wrapped(parts, _TITLE_CHARACTERS))
    return ax
