"""The picture of what `adaptive-dpm` learned, and of where its evidence lies."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from efbench.report.common.escape import figure_text
from efbench.report.common.style import ARM_COLOURS, GREY, PALETTE, WIDTH, publish, styled

if TYPE_CHECKING:
    from efbench.analysis.learned import LearnedScores

_COLOURS = {"body": PALETTE[2], "edges": PALETTE[7], "wilcoxon": GREY}
_DASHES = {"body": "-", "edges": "--", "wilcoxon": ":"}
_NAMES = {"body": "Fit to the body", "edges": "Fit to the edges", "wilcoxon": "Wilcoxon"}
_MOST_SHOWN = 1000
_HEIGHT = 5.6


def scores(
    learned: Mapping[str, "LearnedScores"], figure: Figure | None = None, *, labels: tuple[str, str] = ("X", "Y")
) -> Figure:
    """Draw what `adaptive-dpm` learns: the pooled density, the scores beside Wilcoxon's, and their running deviates.

    There is a column for each effect. The evidence lies where a running deviate climbs or falls steeply.

    Parameters
    ----------
    learned : dict of LearnedScores
        From `efbench.learn_scores`.
    figure : matplotlib.figure.Figure, optional
        An empty figure to draw on. By default, a new one.
    labels : (str, str)
        The names of X and Y.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> figure = efbench.plot.scores(efbench.learn_scores(arms.x, arms.y, rng=1), labels=arms.labels)
    >>> figure.axes[0].get_title()
    'If the effect is a shift'
    """
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(WIDTH, _HEIGHT), layout="constrained")
    columns = figure.subplots(3, len(learned), sharex="col", squeeze=False).T
    for (effect, own), (top, middle, bottom) in zip(learned.items(), columns, strict=True):
        shown = slice(None, None, -(-own.values.size // _MOST_SHOWN) or 1)
        _density(top, own, shown, labels)
        _scores(middle, own, shown)
        _evidence(bottom, own, shown)
        top.set_title(f"If the effect is a {effect}")
        quantity = "Log of the value" if effect == "ratio" else "Value"
        bottom.set(xlabel=quantity + (", less its stratum's centre" if own.stratified else ""), xlim=own.grid[[0, -1]])
    for ax, name in zip(columns[0], ("Pooled density", "Score", "Running normal deviate"), strict=True):
        ax.set_ylabel(name)
    entries = {name: line for ax in columns[0] for line, name in zip(*ax.get_legend_handles_labels(), strict=True)}
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=len(entries), columnspacing=1.2)
    return figure


def scores_svg(learned: Mapping[str, "LearnedScores"], labels: tuple[str, str]) -> bytes | str:
    with styled():
        figure = scores(learned, Figure(figsize=(WIDTH, _HEIGHT), layout="constrained"), labels=labels)
    return publish(figure, "scores", "", "The scores of adaptive-dpm").files["figures/scores.svg"]


def _density(ax: Axes, learned: "LearnedScores", shown: slice, labels: tuple[str, str]) -> None:
    """Each arm's values stand below the curves."""
    top = min(max(own.max() for own in learned.density.values()), 2 * learned.density["body"].max()) or 1
    for name, density in learned.density.items():
        ax.plot(learned.grid, density, _DASHES[name], color=_COLOURS[name])
    for position, label in enumerate(labels):
        values = learned.values[learned.in_y == position][shown]
        heights = np.full(values.size, -0.07 * top * (position + 1))
        ax.plot(values, heights, "|", color=ARM_COLOURS[position], markeredgewidth=0.7, label=figure_text(label))
    ax.set_ylim(-0.2 * top, 1.05 * top)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= 1.05 * top])


def _scores(ax: Axes, learned: "LearnedScores", shown: slice) -> None:
    values, exact = learned.values[shown], learned.exact[shown]
    ax.axhline(0, color=GREY, lw=0.4)
    for name, own in learned.scores.items():
        ax.plot(values[exact], own[shown][exact], _DASHES[name] if exact.sum() >= 10 else ".", color=_COLOURS[name])
        ax.plot(values[~exact], own[shown][~exact], "+", color=_COLOURS[name], markeredgewidth=0.6, markersize=3)
    if not exact.all():
        ax.plot([], [], "+", color=GREY, label="Censored")


def _evidence(ax: Axes, learned: "LearnedScores", shown: slice) -> None:
    """Tied subjects make one step. Those beyond the axis are counted at its ends, so a curve ends at its deviate."""
    ax.axhline(0, color=GREY, lw=0.4)
    points = np.unique(np.concatenate([learned.grid[[0, -1]], np.clip(learned.values[shown], *learned.grid[[0, -1]])]))
    passed = np.append(np.searchsorted(learned.values, points[:-1], side="right"), learned.values.size)
    for name, parts in learned.evidence.items():
        running = np.append(0, parts.cumsum())[passed]
        ax.plot(points, running, _DASHES[name], color=_COLOURS[name], drawstyle="steps-post", label=_NAMES[name])
        ax.plot(points[-1], running[-1], "o", color=_COLOURS[name], clip_on=False)
