"""The figures of a fit's report: Kottas's four, then covariate effects and traces."""

from collections.abc import Callable
from math import ceil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from efbench.analysis.fit import Analysis
from efbench.analysis.fit_summary import extrapolated
from efbench.report.common.escape import figure_text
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
        self.analysis, self.post, self.outcome = analysis, analysis.post, figure_text(_short(outcome))
        self.labels = _short(analysis.arms.labels[0]), _short(analysis.arms.labels[1])
        self.level = analysis.settings.level
        self.bands = f"posterior means with pointwise {100 * self.level:g}% credible bands"
        self.data = {
            "Empirical": "the empirical curves",
            "NPMLE": "the NPMLE, drawn straight within its intervals",
        }.get(empirical_name(self.post.arms.x, self.post.arms.y), "Kaplan–Meier")
        self.beyond = _BEYOND if extrapolated(self.post) else ""
        self.hatching = _HATCHING if self.post.arms.has_detection_limits else ""

    def survival(self) -> Drawn:
        figure, axes = _panels(2, 2, height=_PANEL_HEIGHT + 0.3)
        self._each_arm(plot.survival, axes[:2])
        plot.survival(self.post, axes[2], labels=self.labels, level=None, data=False).set_xlabel(self.outcome)
        plot.medians(self.post, axes[3], labels=self.labels).set_xlabel(f"Median {self.outcome}")
        marks = " A + is a right-censored value." if self.post.arms.censoring else ""
        return figure, (
            f"Above, survival in each arm: {self.bands}, over {self.data}.{marks} "
            "Below, the two means together, and the posterior density of each arm's median. Those at risk are the "
            f"subjects known to be free of the event until then.{self.beyond}"
        )

    def medians(self) -> Drawn:
        figure, axes = _panels(1, 2)
        plot.medians(self.post, axes[0], labels=self.labels).set_xlabel(f"Median {self.outcome}")
        plot.median_difference(self.post, axes[1])
        x, y = self.labels
        caption = f"The posterior of each arm's median, and of that of {y} less that of {x}."
        return figure, caption + self.beyond + self.hatching

    def hazards(self) -> Drawn:
        figure, axes = _panels(1, 2)
        plot.hazard(self.post, axes[0], labels=self.labels, level=self.level).set_xlabel(self.outcome)
        plot.median_difference(self.post, axes[1])
        x, y = self.labels
        caption = f"Left, the hazards: {self.bands}. Right, the posterior of the median of {y} less that of {x}."
        return figure, caption + self.beyond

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
            plot.coefficient(self.post, name, ax).set_xlabel(figure_text(_short(name)))
        for ax in axes[len(names) :]:
            ax.remove()
        return figure, "Posterior densities of the covariates' effects per unit, on the transformed scale."

    def traces(self) -> Drawn:
        figure, axes = _panels(1, 3, height=1.9)
        titles = {"precedence": "Precedence", "median_x": "Median of X", "median_y": "Median of Y"}
        for ax, (name, title) in zip(axes, titles.items(), strict=True):
            plot.trace(self.analysis.draws[name], ax).set_title(title)
        return figure, "The chains, one colour each. They should overlap and show no drift."

    def _each_arm(self, draw: Callable[..., Axes], axes: list[Axes], **options: Any) -> None:
        for arm, ax in zip("xy", axes, strict=True):
            draw(self.post, ax, arms=arm, labels=self.labels, level=self.level, **options).set_xlabel(self.outcome)


def fit_pictures(analysis: Analysis, outcome: str) -> dict[str, Picture]:
    """Each figure that applies. `outcome` names the horizontal axes."""
    figures = _Figures(analysis, outcome)
    first = [figures.medians] if analysis.arms.has_detection_limits else [figures.survival, figures.hazards]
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


def _short(text: str) -> str:
    return text if len(text) <= 32 else f"{text[:20]}…{text[-11:]}"
