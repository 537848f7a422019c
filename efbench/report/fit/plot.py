"""Plots of a fit, for `efbench.plot`. Each draws on the given matplotlib axes, or on new ones, and returns them.

Curves are posterior means with pointwise credible bands at `level`; `level=None` leaves the bands out. `arms` is "xy",
"x" or "y", and `data` adds what the data alone say.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from efbench.arrays import Floats
from efbench.data.sample import Sample
from efbench.errors import InputError, unknown
from efbench.estimands.precedence import PRECEDENCE
from efbench.models.posterior import Band, Posterior, band
from efbench.report.common.escape import figure_text
from efbench.report.common.legends import axes_or_new, legend_above
from efbench.report.common.style import ARM_COLOURS, GREY, PALETTE
from efbench.report.fit import curves
from efbench.report.fit.curves import Curve, axis_of, lighter, smoothed

Shown = Literal["xy", "x", "y"]
Labels = tuple[str, str]

_XY = ("X", "Y")
_INK, _JOINT = "#222222", PALETTE[8]
_MOST_MARKS, _LONGEST_ROW_NAME = 200, 10


class _Arm(NamedTuple):
    position: int
    sample: Sample
    style: dict[str, Any]


def survival(
    post: Posterior,
    ax: Axes | None = None,
    *,
    arms: Shown = "xy",
    labels: Labels = _XY,
    level: float | None = 0.95,
    data: bool = True,
    at_risk: bool = True,
) -> Axes:
    """Draw a fit's survival curves, over Kaplan–Meier's or the NPMLE.

    Parameters
    ----------
    post : Posterior
        From `efbench.fit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    arms : {"xy", "x", "y"}
        The arms to draw.
    labels : (str, str)
        The names of X and Y.
    level : float or None
        The credible band's probability at each point. None draws no band.
    data : bool
        Draw the data's own curve too.
    at_risk : bool
        Put the numbers at risk below the axis.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
    >>> efbench.plot.survival(post, labels=arms.labels).get_ylabel()
    'Survival'
    """
    ax = _distribution(post, ax, "survival", arms, labels, level, data)
    if at_risk and not post.arms.has_detection_limits:
        _numbers_at_risk(ax, list(_chosen(post, arms, labels)))
    return ax


def cdf(
    post: Posterior,
    ax: Axes | None = None,
    *,
    arms: Shown = "xy",
    labels: Labels = _XY,
    level: float | None = 0.95,
    data: bool = True,
) -> Axes:
    """Draw a fit's distribution functions, over the empirical ones.

    Parameters
    ----------
    post : Posterior
        From `efbench.fit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    arms : {"xy", "x", "y"}
        The arms to draw.
    labels : (str, str)
        The names of X and Y.
    level : float or None
        The credible band's probability at each point. None draws no band.
    data : bool
        Draw the data's own curve too.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
    >>> efbench.plot.cdf(post, level=None).get_ylabel()
    'Distribution function'
    """
    return _distribution(post, ax, "cdf", arms, labels, level, data)


def density(
    post: Posterior,
    ax: Axes | None = None,
    *,
    arms: Shown = "xy",
    labels: Labels = _XY,
    level: float | None = 0.95,
    data: bool = True,
    prior: Posterior | None = None,
) -> Axes:
    """Draw a fit's densities, over histograms.

    Parameters
    ----------
    post : Posterior
        From `efbench.fit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    arms : {"xy", "x", "y"}
        The arms to draw.
    labels : (str, str)
        The names of X and Y.
    level : float or None
        The credible band's probability at each point. None draws no band.
    data : bool
        Draw a histogram of the data too.
    prior : Posterior, optional
        From `post.sample_prior()`, to draw the prior beside the posterior.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
    >>> efbench.plot.density(post, arms="x").get_ylabel()
    'Density of the log'
    """
    ax, axis = _curves(post, ax, "density", arms, labels, level), axis_of(post, "density")
    for arm in _chosen(post, arms, labels):
        colour = GREY if len(arms) == 1 else arm.style["color"]
        if data:
            ax.stairs(*curves.histogram(arm.sample, axis), fill=True, color=colour, alpha=0.2, lw=0, zorder=0)
        if prior:
            grid, *both = curves.bands(prior, "density", 0.95)
            ax.plot(grid, both[arm.position].mean, ":", color=_data_colour(arms, arm), label="Prior predictive")
    return _finish(ax, ylabel="Density of the log" if axis.logged else "Density", ylim=(0, None))


def hazard(
    post: Posterior, ax: Axes | None = None, *, arms: Shown = "xy", labels: Labels = _XY, level: float | None = 0.95
) -> Axes:
    """Draw a fit's hazards.

    Parameters
    ----------
    post : Posterior
        From `efbench.fit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    arms : {"xy", "x", "y"}
        The arms to draw.
    labels : (str, str)
        The names of X and Y.
    level : float or None
        The credible band's probability at each point. None draws no band.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
    >>> efbench.plot.hazard(post, labels=arms.labels).get_ylabel()
    'Hazard'
    """
    return _finish(_curves(post, ax, "hazard", arms, labels, level), ylabel="Hazard", ylim=(0, None))


def roc(post: Posterior, ax: Axes | None = None, *, level: float | None = 0.95, data: bool = True) -> Axes:
    """Draw the ROC curve for calling Y by a large value. Only complete data have an empirical curve.

    Parameters
    ----------
    post : Posterior
        From `efbench.fit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    level : float or None
        The credible band's probability at each point. None draws no band.
    data : bool
        Draw the data's own curve too.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
    >>> efbench.plot.roc(post).get_xlabel()
    'False positive rate'
    """
    ax, rates = axes_or_new(ax), np.linspace(0, 1, 61) ** 2
    ax.plot([0, 1], [0, 1], color=GREY, lw=0.5)
    _band(ax, rates, band(lighter(post).roc(rates), level or 0.95), level, color=_JOINT, label="Posterior mean")
    if data and not (post.arms.censoring):
        ax.plot(*curves.empirical_roc(post.arms.x, post.arms.y), color=_INK, lw=0.7, label="Empirical")
    return _finish(ax, xlabel="False positive rate", ylabel="True positive rate", xlim=(-0.01, 1), ylim=(0, 1.01))


def precedence(
    post: Posterior,
    ax: Axes | None = None,
    *,
    prior: Posterior | None = None,
    horizon: float | None = None,
    floor: float | None = None,
) -> Axes:
    """Draw the posterior density of the precedence, which is the area under the ROC curve.

    Parameters
    ----------
    post : Posterior
        From `efbench.fit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    prior : Posterior, optional
        From `post.sample_prior()`, to draw the prior beside the posterior.
    horizon, floor : float, optional
        With either, the precedence that ties the values beyond it is drawn too.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
    >>> efbench.plot.precedence(post, horizon=365).get_xlabel()
    'Precedence (AUC)'
    """
    shown = {"Posterior": (post.precedence(), "-")}
    if horizon is not None or floor is not None:
        shown["Restricted"] = post.precedence(horizon, floor), "--"
    if prior:
        shown["Prior"] = prior.precedence(), ":"
    ax = axes_or_new(ax)
    for label, (draws, dashes) in shown.items():
        _draws(ax, draws, tail=0, fill=label == "Posterior", color=_JOINT, linestyle=dashes, label=label)
    # A constraint piles draws up at ½, in a spike that would dwarf the rest.
    points, heights = np.vstack([line.get_xydata() for line in ax.lines[-len(shown) :]]).T
    top = min(
        1.05 * heights.max(),
        2 * max(heights[np.abs(points - PRECEDENCE.null) > 0.02].max(initial=0), np.quantile(heights, 0.9)),
    )
    ax.axvline(PRECEDENCE.null, color=GREY, lw=0.5)
    return _finish(ax, xlabel="Precedence (AUC)", ylabel="Density", ylim=(0, top or None))


def medians(post: Posterior, ax: Axes | None = None, *, labels: Labels = _XY) -> Axes:
    """Draw the posterior density of each arm's median.

    Parameters
    ----------
    post : Posterior
        From `efbench.fit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    labels : (str, str)
        The names of X and Y.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
    >>> efbench.plot.medians(post, labels=arms.labels).get_xlabel()
    'Median'
    """
    ax, both = axes_or_new(ax), lighter(post).quantile(0.5)
    skewed = post.arms.has_detection_limits or axis_of(post, "survival").logged
    logged = skewed and all(((draws > 0) & (draws < np.inf)).all() for draws in both)
    for arm in _chosen(post, "xy", labels):
        _draws(ax, both[arm.position], logged=logged, **arm.style)
    if logged:
        low, high = np.quantile(np.concatenate([line.get_xdata() for line in ax.lines[-2:]]), [0, 1])
        _log_axis(ax, low, high)
    _shade_undetected(ax, post, [post.arms.x, post.arms.y])
    return _finish(ax, xlabel="Median", ylabel="Density of the log" if logged else "Density", ylim=(0, None))


def median_difference(post: Posterior, ax: Axes | None = None) -> Axes:
    """Draw the posterior density of Y's median less X's.

    Parameters
    ----------
    post : Posterior
        From `efbench.fit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
    >>> efbench.plot.median_difference(post).get_xlabel()
    'Difference of medians'
    """
    return _effect(axes_or_new(ax), lighter(post).median_difference(), "Difference of medians")


def coefficient(post: Posterior, name: str, ax: Axes | None = None) -> Axes:
    """Draw the posterior density of a covariate's effect per unit, on the transformed scale.

    Parameters
    ----------
    post : Posterior
        From `efbench.fit`.
    name : str
        The covariate.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> x, y = [1.0, 2.1, 2.9, 4.2, 5.0], [2.0, 3.2, 3.9, 5.1, 6.2]
    >>> ages = {"age": [30, 40, 50, 60, 70]}
    >>> post = efbench.fit(x, y, "sp-dpm", covariates=(ages, ages), draws=200, rng=1)
    >>> efbench.plot.coefficient(post, "age").get_xlabel()
    'age'
    """
    known = post.coefficients
    if name not in known:
        raise InputError(unknown("covariate", name, known) if known else "this fit has no covariates")
    return _effect(axes_or_new(ax), known[name], figure_text(name))


def trace(draws: Floats, ax: Axes | None = None) -> Axes:
    """Draw each chain's path, thinned to about 400 points.

    Parameters
    ----------
    draws : ndarray
        Of shape (chains, draws), such as `post.precedence()`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
    >>> len(efbench.plot.trace(post.precedence()).lines)
    4
    """
    ax, kept = axes_or_new(ax), np.arange(0, draws.shape[1], max(1, draws.shape[1] // 400))
    ax.plot(kept + 1, draws[: len(PALETTE), kept].T, lw=0.4, alpha=0.7)
    if (finite := draws[np.isfinite(draws)]).size:  # One wild draw should not flatten the rest.
        low, high = np.quantile(finite, [0.005, 0.995])
        if low < high:
            ax.set_ylim(low - (high - low) / 4, high + (high - low) / 4)
    return _finish(ax, xlabel="Draw", xlim=(0, draws.shape[1]))


def can_draw(draws: Floats) -> bool:
    """Whether enough draws are finite for a picture of them."""
    return bool(np.isfinite(draws).mean() > 0.05)


def _chosen(post: Posterior, arms: Shown, labels: Labels) -> Iterator[_Arm]:
    if arms not in ("xy", "x", "y"):
        raise InputError(f"arms must be 'xy', 'x' or 'y', not {arms!r}")
    for position in map("xy".index, arms):
        dashes = "--" if position and len(arms) == 2 else "-"
        style = {"color": ARM_COLOURS[position], "linestyle": dashes, "label": figure_text(labels[position])}
        yield _Arm(position, (post.arms.x, post.arms.y)[position], style)


def _curves(post: Posterior, ax: Axes | None, curve: Curve, arms: Shown, labels: Labels, level: float | None) -> Axes:
    ax, axis = axes_or_new(ax), axis_of(post, curve)
    grid, *both = curves.bands(post, curve, level or 0.95)
    for arm in _chosen(post, arms, labels):
        # A discrete model knows nothing of an arm past its follow-up, or below its lowest limit.
        sample, limit = arm.sample, curves.undetected_below(arm.sample)
        unknown = (sample.upper[sample.lower.argmax()] == np.inf) & (grid > sample.lower.max())
        if limit is not None and post.arms.has_detection_limits:
            unknown |= grid < limit
        _band(ax, np.where(unknown & post.fitted.discrete, np.nan, grid), both[arm.position], level, **arm.style)
    if axis.logged:
        _log_axis(ax, axis.low, axis.high)
    ax.set_xlim(axis.low, axis.high)
    _shade_undetected(ax, post, [arm.sample for arm in _chosen(post, arms, labels)])
    return ax


def _log_axis(ax: Axes, low: float, high: float) -> None:
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.minorticks_off()
    if high < 300 * low:
        ax.xaxis.set_major_locator(MaxNLocator(5) if high < 5 * low else LogLocator(subs=(1, 2, 5)))


def _shade_undetected(ax: Axes, post: Posterior, samples: list[Sample]) -> None:
    """Mark where the curve of any of these arms is the model's alone."""
    limits = [limit for sample in samples if (limit := curves.undetected_below(sample)) is not None]
    low, high = ax.get_xlim()
    if post.arms.has_detection_limits and limits and max(limits) > low:
        ax.axvspan(low, max(limits), fill=False, hatch="///", color="#cccccc", lw=0, zorder=0, label="Extrapolated")
        ax.set_xlim(low, high)


def _numbers_at_risk(ax: Axes, arms: list[_Arm]) -> None:
    """A row for each arm, in its colour: the subjects known to be free of the event until each tick."""
    low, high = ax.get_xlim()
    ticks = [tick for tick in ax.get_xticks() if low <= tick <= high]
    ax.set_xticks(ticks)
    line = 1.25 * ax.xaxis.label.get_fontproperties().get_size_in_points()
    named = len(arms) > 1 and all(len(arm.style["label"]) <= _LONGEST_ROW_NAME for arm in arms)
    for row, arm in enumerate(arms):
        drop, colour = (3.1 + row) * line, arm.style["color"]
        below: dict[str, Any] = {"textcoords": "offset points", "va": "top", "color": colour, "fontsize": "small"}
        for tick in ticks:
            count = np.count_nonzero(arm.sample.lower >= tick)
            ax.annotate(f"{count:,}", (tick, 0), (0, -drop), xycoords=("data", "axes fraction"), ha="center", **below)
        gap = -line * (0.6 + 0.2 * len(f"{arm.sample.n:,}"))
        name = arm.style["label"] if named else "At risk"
        ax.annotate(name, (0, 0), (gap, -drop), xycoords="axes fraction", ha="right", **below)
    if named:
        below["color"] = _INK
        ax.annotate("At risk", (0, 0), (gap, -2.1 * line), xycoords="axes fraction", ha="right", **below)


def _distribution(
    post: Posterior, ax: Axes | None, curve: Curve, arms: Shown, labels: Labels, level: float | None, data: bool
) -> Axes:
    ax = _curves(post, ax, curve, arms, labels, level)
    for arm in _chosen(post, arms, labels) if data else ():
        points, heights = curves.empirical_cdf(arm.sample)
        if not points.size:
            continue
        shown, colour = 1 - heights if curve == "survival" else heights, _data_colour(arms, arm)
        start = min(ax.get_xlim()[0], points[0]) if heights[0] == 0 else points[0]
        ax.plot(
            np.append(start, points),
            np.append(shown[0], shown),
            color=colour,
            lw=0.7,
            label=curves.empirical_name(arm.sample),
        )
        censored = np.unique(arm.sample.lower[arm.sample.upper == np.inf])
        if curve == "survival" and censored.size <= _MOST_MARKS:
            ax.plot(censored, np.interp(censored, points, shown), "+", color=colour, markeredgewidth=0.6)
    return _finish(ax, ylabel="Survival" if curve == "survival" else "Distribution function", ylim=(0, 1.02))


def _data_colour(arms: Shown, arm: _Arm) -> str:
    return _INK if len(arms) == 1 else str(arm.style["color"])


def _band(ax: Axes, grid: Floats, summary: Band, level: float | None, **style: Any) -> None:
    if level:
        ax.fill_between(grid, summary.lower, summary.upper, color=style["color"], alpha=0.18, lw=0)
    ax.plot(grid, summary.mean, lw=1.5, **style)


def _draws(ax: Axes, draws: Floats, tail: float = 0.002, fill: bool = True, logged: bool = False, **style: Any) -> None:
    lost = np.mean(~np.isfinite(draws))
    points, heights = smoothed(np.log(draws) if logged else draws, tail) if can_draw(draws) else np.empty((2, 0))
    points = np.exp(points) if logged else points
    ax.plot(points, heights, **style)
    if fill:
        ax.fill_between(points, heights, color=style["color"], alpha=0.12, lw=0)
    if lost > 0.005:
        ax.lines[-1].set_label(f"{style.get('label', 'Posterior')} ({lost:.0%} not reached)")


def _effect(ax: Axes, draws: Floats, name: str) -> Axes:
    _draws(ax, draws, color=_JOINT)
    ax.axvline(0, color=GREY, lw=0.5)
    return _finish(ax, xlabel=name, ylabel="Density", ylim=(0, None))


def _finish(ax: Axes, **settings: Any) -> Axes:
    handles, labels = ax.get_legend_handles_labels()
    legend_above(ax, list(dict(zip(labels, handles, strict=True)).values()))
    ax.set(**settings)
    return ax
