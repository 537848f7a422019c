"""The figures of a fit's report: Kottas's four, then covariate effects and traces."""

from collections.abc import Callable
from math import ceil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from efbench.analysis.fit import Analysis
from efbench.analysis.fit_summary import extrapolated
from efbench.report.common.escape import figure_text, shortened, shortened_apart
from efbench.report.common.style import WIDTH, Picture, publish, styled
from efbench.report.fit import plot
from efbench.report.fit.curves import empirical_name
from efbench.words import joined

_PANEL_HEIGHT = 2.45
_BEYOND = " A median lies beyond the data, so the model extrapolates it."
_HATCHING = " Hatching marks where nothing was detected, so that a curve is the model's alone."
Drawn = tuple[Figure, str]


class _Figures:
    """Each public method gives a figure and its caption."""

    def __init__(self, analysis: Analysis, outcome: str) -> None:
        self.analysis, self.post, self.outcome = analysis, analysis.post, figure_text(shortened(outcome, 32))
        x, y = shortened_apart(analysis.arms.labels, 32)
        self.labels = x, y
        self.has_medians = any(plot.can_draw(analysis.draws[name]) for name in ("median_x", "median_y"))
        self.has_difference = plot.can_draw(analysis.draws["median_difference"])
        self.level = analysis.settings.level
        self.bands = f"posterior means with pointwise {100 * self.level:g}% credible bands"
        self.data = {
            "Empirical": "the empirical curves",
            "NPMLE": "the NPMLE, drawn straight within its intervals",
        }.get(empirical_name(self.post.arms.x, self.post.arms.y), "Kaplan–Meier")
        self.beyond = _BEYOND if extrapolated(self.post) else ""
        self.hatching = _HATCHING if self.post.arms.has_detection_limits else ""

    def survival(self) -> Drawn:
        censored = bool(self.post.arms.censoring)  # Complete data may be no times at all, and have nobody at risk.
        figure, axes = _panels(2, 2, height=_PANEL_HEIGHT + 0.4 * censored)
        self._each_arm(plot.survival, axes[:2], at_risk=censored)
        plot.survival(self.post, axes[2], labels=self.labels, level=None, data=False, at_risk=censored)
        axes[2].set_xlabel(self.outcome)
        if self.has_medians:
            plot.medians(self.post, axes[3], labels=self.labels).set_xlabel(f"Median {self.outcome}")
        else:
            axes[3].remove()
        medians = ", and the posterior density of each arm's median" if self.has_medians else ""
        marks = " A + is a right-censored value." if censored else ""
        at_risk = " Those at risk are the subjects known to be free of the event until then." if censored else ""
        return figure, (
            f"Above, survival in each arm: {self.bands}, over {self.data}.{marks} "
            f"Below, the two means together{medians}.{at_risk}{self.beyond}"
        )

    def medians(self) -> Drawn:
        figure, axes = _panels(1, 1 + self.has_difference)
        plot.medians(self.post, axes[0], labels=self.labels).set_xlabel(f"Median {self.outcome}")
        return figure, f"The posterior of each arm's median.{self._difference(axes[-1])}{self.beyond}{self.hatching}"

    def hazards(self) -> Drawn:
        figure, axes = _panels(1, 1 + self.has_difference)
        plot.hazard(self.post, axes[0], labels=self.labels, level=self.level).set_xlabel(self.outcome)
        return figure, f"The hazards: {self.bands}.{self._difference(axes[-1])}{self.beyond}"

    def _difference(self, ax: Axes) -> str:
        """Draws the difference of medians, if the fit has one, and returns its part of a caption."""
        if not self.has_difference:
            return ""
        plot.median_difference(self.post, ax).set_xlabel(f"Difference in median {self.outcome}")
        return f" On the right, the posterior of the median of {self.labels[1]} less that of {self.labels[0]}."

    def densities(self) -> Drawn:
        figure, axes = _panels(1, 2)
        self._each_arm(plot.density, axes, prior=self.analysis.prior)
        top = max(ax.get_ylim()[1] for ax in axes)
        for ax in axes:
            ax.set_ylim(0, top)
        censored = " Censored values enter the histograms through the NPMLE." if self.post.arms.censoring else ""
        return figure, f"Densities: {self.bands}, over histograms of the data.{censored}{self.hatching}"

    def roc(self) -> Drawn:
        figure, axes = _panels(2, 2)
        self._each_arm(plot.cdf, axes[:2])
        plot.roc(self.post, axes[2], level=self.level)
        horizon, floor = self.analysis.limits
        plot.precedence(self.post, axes[3], prior=self.analysis.prior, horizon=horizon, floor=floor)
        spike = " The constraint's spike at ½ may run off the top." if self.post.fitted.constraint else ""
        return figure, (
            f"Above, the distribution functions: {self.bands}, over {self.data}. Below, the ROC curve for telling "
            f"{self.labels[1]} from {self.labels[0]} by a large value, and the density of the area under it.{spike}"
            f"{self.hatching}"
        )

    def models(self) -> Drawn:
        figure, axes = _panels(1, len(self.analysis.mixtures))
        for ax, (name, post) in zip(axes, self.analysis.mixtures.items(), strict=True):
            plot.cdf(post, ax, labels=self.labels, level=None, data=False).set(title=name, xlabel=self.outcome)
            ax.label_outer()
        asks = (f"{name} {post.fitted.constraint or 'asks nothing'}" for name, post in self.analysis.mixtures.items())
        return figure, f"Posterior mean distribution functions under each model: {joined(asks)}."

    def covariates(self) -> Drawn:
        names = list(self.post.coefficients)
        figure, axes = _panels(ceil(len(names) / 3), min(3, len(names)), height=1.8)
        for ax, name in zip(axes, names, strict=False):
            plot.coefficient(self.post, name, ax).set_xlabel(figure_text(shortened(name, 32)))
        for ax in axes[len(names) :]:
            ax.remove()
        return figure, "Posterior densities of the covariates' effects per unit, on the transformed scale."

    def traces(self) -> Drawn:
        x, y = (figure_text(label) for label in shortened_apart(self.labels, 20))
        titles = {"precedence": "Precedence", "median_x": f"Median of {x}", "median_y": f"Median of {y}"}
        titles = {name: title for name, title in titles.items() if plot.can_draw(self.analysis.draws[name])}
        figure, axes = _panels(1, len(titles), height=1.9)
        for ax, (name, title) in zip(axes, titles.items(), strict=True):
            plot.trace(self.analysis.draws[name], ax).set_title(title)
        return figure, "The chains, one colour each. They should overlap and show no drift."

    def _each_arm(self, draw: Callable[..., Axes], axes: list[Axes], **options: Any) -> None:
        for arm, ax in zip("xy", axes, strict=True):
            draw(self.post, ax, arms=arm, labels=self.labels, level=self.level, **options).set_xlabel(self.outcome)


def fit_pictures(analysis: Analysis, outcome: str) -> dict[str, Picture]:
    """Each figure that applies. `outcome` names the horizontal axes."""
    figures = _Figures(analysis, outcome)
    first = [figures.survival, figures.hazards]
    if analysis.arms.has_detection_limits:
        first = [figures.medians] if figures.has_medians else []
    wanted = [*first, figures.densities, figures.roc, figures.traces]
    if len(analysis.mixtures) > 1:
        wanted.append(figures.models)
    if analysis.post.coefficients:
        wanted.append(figures.covariates)
    pictures = {}
    with styled():
        for draw in wanted:
            figure, caption = draw()
            pictures[draw.__name__] = publish(figure, draw.__name__, caption)
    return pictures


def _panels(rows: int, columns: int, height: float = _PANEL_HEIGHT) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, rows * height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)
