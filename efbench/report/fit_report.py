"""The report of a fit: findings in words, tables and figures, in one offline page."""

import json
from pathlib import Path

import numpy as np

from efbench.models.fits import MixturePosterior
from efbench.report.fit_analysis import Analysis
from efbench.report.fit_figures import fit_pictures
from efbench.report.fit_files import DRAWS, FIGURES, REPORT, SUMMARY, summary_json, write_draws
from efbench.report.fit_summary import (
    Estimate,
    coefficients,
    estimate_table,
    estimates,
    hyperparameters,
    quantity_names,
)
from efbench.report.page import render_page
from efbench.report.panel import CONSTRAINED

Rows = list[list[str]]

_MODELS = {
    "ef-dp": "A Dirichlet process on each arm",
    "ef-dpm": "A Dirichlet process mixture of normals on each arm",
    "sp-dpm": "Dirichlet process mixtures under stochastic precedence",
    "so-dpm": "Dirichlet process mixtures under stochastic order",
}
_SCALES = {"log": "the log scale", "none": "the data's own scale", "auto": "an inverse hyperbolic sine scale"}


def write_fit(analysis: Analysis, folder: Path, *, outcome: str, data: list[str], command: str) -> None:
    """`outcome` names the values, `data` describes the arms, and `command` repeats the fit."""
    post, (x, y), level = analysis.post, analysis.arms.labels, analysis.settings.level
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SUMMARY).write_text(summary_json(analysis), encoding="utf-8")
    write_draws(analysis, folder / DRAWS)
    page = render_page(
        "fit.html",
        title=f"{x} and {y}: {outcome}",
        analysis=analysis,
        description=description(analysis),
        findings=findings(analysis),
        pictures=fit_pictures(analysis, outcome, folder / FIGURES),
        censored=bool(post.x.censoring | post.y.censoring),
        discrete=isinstance(post, MixturePosterior) and post.mixture.discrete,
        data=data,
        main=_main_table(analysis),
        effects=estimate_table(estimates(coefficients(post), level), level),
        hyperparameters=estimate_table(estimates(hyperparameters(post), level), level),
        losses=_loss_table(analysis),
        mixing=_mixing_table(analysis),
        prior="\n".join(f"{name}: {json.dumps(value)}" for name, value in post.prior.items()),
        command=command,
    )
    (folder / REPORT).write_text(page, encoding="utf-8")


def description(analysis: Analysis) -> str:
    post = analysis.post
    scale = "" if post.model == "ef-dp" else f", on {_SCALES[post.transform]}"
    return f"{_MODELS[post.model]} ({post.model}){scale}; {post.chains} × {post.draws:,} draws."


def _main_table(analysis: Analysis) -> Rows:
    names = quantity_names(analysis.post, analysis.arms.labels, analysis.limits)
    return estimate_table(analysis.estimates, analysis.settings.level, names)


def findings(analysis: Analysis) -> list[str]:
    x, y = analysis.arms.labels
    found = [_precedence_finding(analysis), _direction_finding(analysis)]
    difference = analysis.estimates["median_difference"]
    if np.isfinite(difference.median):
        _, median, interval = difference.cells()
        found.append(f"The median of {y} less that of {x} is {median} ({_interval_name(analysis)} {interval}).")
    else:
        found.append("Follow-up ends too early to compare the medians.")
    if len(analysis.losses) > 1:
        (best, least), (second, more) = sorted(
            ((name, loss.d) for name, loss in analysis.losses.items()), key=lambda pair: pair[1]
        )[:2]
        found.append(f"The predictive loss is least under {best}: {least:.4g}, against {more:.4g} under {second}.")
    if coefficients(analysis.post):
        given = "".join(f"{name} = {value:g}, " for name, value in analysis.settings.at.items())
        rest = f"{given}and any other covariates" if given else "covariates"
        found.append(
            f"Estimates and curves are for a subject with {rest} at their means; the data are drawn unadjusted."
        )
    return found


def _interval_name(analysis: Analysis) -> str:
    return f"{100 * analysis.settings.level:g}% credible interval"


def _precedence_finding(analysis: Analysis) -> str:
    x, y = analysis.arms.labels
    mean, _, interval = analysis.estimates["precedence"].cells(3)
    lead = f"The chance that a value from {y} exceeds one from {x}, with ties counted half, is"
    if "restricted_precedence" not in analysis.estimates:
        return f"{lead} {mean} ({_interval_name(analysis)} {interval})."
    restricted, _, its_interval = analysis.estimates["restricted_precedence"].cells(3)
    whole = "Over all that was observed" if analysis.post.model == "ef-dp" else "Extrapolated by the model"
    return (
        f"{lead} {restricted} ({_interval_name(analysis)} {its_interval}) when the arms are compared "
        f"{analysis.limits} and values beyond are tied. {whole}, it is {mean} ({interval})."
    )


def _direction_finding(analysis: Analysis) -> str:
    x, y = analysis.arms.labels
    if analysis.post.model in CONSTRAINED:
        return (
            f"{analysis.post.model} assumes that {y} tends to be at least as large as {x}, so its interval is no test "
            "of that; efbench compare gives one."
        )
    draws = analysis.draws.get("restricted_precedence", analysis.draws["precedence"])
    share, label = max((np.mean(draws > 0.5), y), (np.mean(draws < 0.5), x))
    if not share:
        return "These data cannot tell the arms apart."
    chance = "above 0.999" if share > 0.999 else f"{share:.3f}"
    return f"The posterior probability that {label} tends to be larger is {chance}."


def _loss_table(analysis: Analysis) -> Rows:
    rows = [["Model", "Precedence", _interval_name(analysis), "G of X", "G of Y", "G", "P of X", "P of Y", "P", "D"]]
    for name, loss in analysis.losses.items():
        mean, _, interval = Estimate.of(analysis.mixtures[name].precedence(), analysis.settings.level).cells(3)
        terms = (loss.g_x, loss.g_y, loss.g_x + loss.g_y, loss.p_x, loss.p_y, loss.p_x + loss.p_y, loss.d)
        style = ",.1f" if 10 <= loss.d < 1e9 else ".3g"
        rows.append([name, mean, interval, *(format(term, style) for term in terms)])
    return rows


def _mixing_table(analysis: Analysis) -> Rows:
    names = quantity_names(analysis.post, analysis.arms.labels, analysis.limits)
    rows = [["", "R-hat", "Effective draws", "In the tails"]]
    for name, mixing in analysis.post.diagnostics.quantities.items():
        cells = [
            "–" if np.isnan(value) else format(value, style)
            for value, style in zip(mixing, (".3f", ",.0f", ",.0f"), strict=True)
        ]
        rows.append([names.get(name, name), *cells])
    return rows
