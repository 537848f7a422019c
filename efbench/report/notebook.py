"""How results display in a notebook."""

from base64 import b64encode
from typing import TYPE_CHECKING, Any

from efbench.analysis.comparison import Comparison
from efbench.analysis.conclusion import conclusion
from efbench.report.common.page import render_page
from efbench.study.measures.results import StudyResults

if TYPE_CHECKING:
    from efbench.models.posterior import Posterior

_LEVEL = 0.95


def as_html(result: "Comparison | Posterior | StudyResults") -> str:
    if isinstance(result, StudyResults):
        from efbench.report.study.page import results_html

        return results_html(result)
    return _comparison_html(result) if isinstance(result, Comparison) else _posterior_html(result)


def _comparison_html(result: Comparison) -> str:
    shown = {
        "p-value": f"{result.pvalue:.3g} ({result.rule})",
        "statistic": result.statistic,
        result.estimand or "estimate": result.estimate,
        f"{100 * result.level:g}% interval": result.interval and "{:.4g} to {:.4g}".format(*result.interval),
        "strongest test": result.winner,
        "floor": result.floor,
        "horizon": result.horizon,
    }
    for label, estimate, lower, upper in result.effects[1:]:
        shown[f"or {label}"] = f"{estimate:.4g} ({lower:.4g} to {upper:.4g})"
    rows = [
        [name, f"{value:.4g}" if isinstance(value, float) else value]
        for name, value in shown.items()
        if value is not None
    ]
    notes = [f"The null hypothesis is that {result.null}."] if result.null else []
    notes.append(conclusion(result, ("X", "Y")))
    title = f"{result.method}, {result.alternative}, n = {result.n_x:,} and {result.n_y:,}"
    return render_page("notebook.html", title=title, tables=[rows], notes=notes, image=None)


def _posterior_html(post: "Posterior") -> str:
    from efbench.analysis.fit_summary import Limits, estimates, quantities
    from efbench.report.fit.summary import estimate_table, quantity_names

    limits = Limits.of(post)
    found = estimates(quantities(post, limits), _LEVEL)
    tables = [estimate_table(found, _LEVEL, quantity_names(post, ("X", "Y"), limits))]
    if effects := post.coefficients:
        tables.append(estimate_table(estimates(effects, _LEVEL), _LEVEL))
    problems = "; ".join(post.diagnostics.problems)
    return render_page(
        "notebook.html",
        title=f"{post.model}, transform {post.transform}, {post.chains} × {post.draws:,} draws",
        tables=tables,
        notes=[f"The chains have not mixed well enough: {problems}."] if problems else [],
        image=_overview(post, *limits),
    )


def _overview(post: "Posterior", horizon: float | None, floor: float | None) -> dict[str, Any]:
    """As an image, since notebooks strip inline SVG from outputs that they do not trust."""
    from matplotlib.figure import Figure

    from efbench.report.common.style import WIDTH, inline_svg, styled
    from efbench.report.fit import plot

    times = post.arms.censoring and not post.arms.has_detection_limits
    with styled():
        figure = Figure(figsize=(WIDTH, 2.4), layout="constrained")
        left, right = figure.subplots(1, 2)
        (plot.survival if times else plot.cdf)(post, left).set_xlabel("Time" if times else "Value")
        plot.precedence(post, right, horizon=horizon, floor=floor)
    data = b64encode(inline_svg(figure, "posterior").encode()).decode()
    return {"alt": "Both arms' curves with credible bands, and the density of the precedence", "data": data}
