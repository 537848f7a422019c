"""The report of a fit: findings in words, tables and figures, in one offline page."""

import json

import numpy as np

from efbench.analysis.fit import Analysis
from efbench.analysis.fit_summary import Estimate, estimates, extrapolated, hyperparameters
from efbench.estimands.precedence import PRECEDENCE
from efbench.models.mixture_posterior import MixturePosterior
from efbench.owned import Files
from efbench.report.common.page import render_page
from efbench.report.fit.figures import fit_pictures
from efbench.report.fit.files import DRAWS, REPORT, SUMMARY, draws_netcdf, summary_json
from efbench.report.fit.summary import estimate_table, estimate_texts, quantity_names, rests_on_data

TextRows = list[list[str]]

_SCALES = {"log": "the log scale", "none": "the data's own scale", "auto": "an inverse hyperbolic sine scale"}


def fit_files(analysis: Analysis, *, outcome: str, data: list[str], command: str) -> Files:
    """`outcome` names the values, `data` describes the arms, and `command` repeats the fit."""
    post, (x, y), level = analysis.post, analysis.arms.labels, analysis.settings.level
    pictures = fit_pictures(analysis, outcome)
    page = render_page(
        "fit.html",
        title=f"{x} and {y}: {outcome}",
        analysis=analysis,
        description=description(analysis),
        findings=findings(analysis),
        pictures=pictures,
        constraint_shown=any(other.fitted.constraint for other in analysis.mixtures.values()),
        censored=bool(post.arms.censoring),
        discrete=isinstance(post, MixturePosterior) and post.fitted.tied,
        data=data,
        main=_main_table(analysis),
        effects=estimate_table(estimates(post.coefficients, level), level),
        hyperparameters=estimate_table(estimates(hyperparameters(post), level), level),
        losses=_loss_table(analysis),
        mixing=_mixing_table(analysis),
        prior="\n".join(f"{name}: {json.dumps(value)}" for name, value in post.prior.items()),
        command=command,
    )
    figures = {path: file for picture in pictures.values() for path, file in picture.files.items()}
    return {REPORT: page, SUMMARY: summary_json(analysis), DRAWS: draws_netcdf(analysis), **figures}


def description(analysis: Analysis) -> str:
    post, phrase = analysis.post, analysis.post.fitted.description
    scale = "" if post.fitted.discrete else f", on {_SCALES[post.transform]}"
    return f"{phrase[0].upper()}{phrase[1:]} ({post.model}){scale}; {post.chains} × {post.draws:,} draws."


def _main_table(analysis: Analysis) -> TextRows:
    names = quantity_names(analysis.post, analysis.arms.labels, analysis.limits)
    return estimate_table(analysis.estimates, analysis.settings.level, names)


def findings(analysis: Analysis) -> list[str]:
    x, y = analysis.arms.labels
    found = [_precedence_finding(analysis), _direction_finding(analysis)]
    difference = analysis.estimates["median_difference"]
    if beyond := extrapolated(analysis.post):
        places = [f"of {label} {beyond[key]}" for key, label in (("median_x", x), ("median_y", y)) if key in beyond]
        found.append(
            f"The data put the median {' and that '.join(places)}. The table's values for such a median, and for the "
            "difference of medians, are extrapolated by the model."
        )
    elif np.isfinite(difference.median):
        _, median, interval = estimate_texts(difference)
        found.append(f"The median of {y} less that of {x} is {median} ({_interval_name(analysis)} {interval}).")
    else:
        found.append("Follow-up ends too early to compare the medians.")
    if len(analysis.losses) > 1:
        (best, least), (second, more) = sorted(
            ((name, loss.d) for name, loss in analysis.losses.items()), key=lambda pair: pair[1]
        )[:2]
        found.append(f"The predictive loss is least under {best}: {least:#.4g}, against {more:#.4g} under {second}.")
    if analysis.post.coefficients:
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
    mean, _, interval = estimate_texts(analysis.estimates["precedence"], 3)
    lead = f"The chance that a value from {y} exceeds one from {x}, with ties counted half, is"
    if "restricted_precedence" not in analysis.estimates:
        return f"{lead} {mean} ({_interval_name(analysis)} {interval})."
    restricted, _, its_interval = estimate_texts(analysis.estimates["restricted_precedence"], 3)
    whole = "Over all that was observed" if rests_on_data(analysis.post) else "Extrapolated by the model"
    return (
        f"{lead} {restricted} ({_interval_name(analysis)} {its_interval}) when the arms are compared "
        f"{analysis.limits}, with ties outside that range. {whole}, it is {mean} ({interval})."
    )


def _direction_finding(analysis: Analysis) -> str:
    x, y = analysis.arms.labels
    if analysis.post.fitted.constraint:
        return (
            f"{analysis.post.model} assumes that {y} tends to be at least as large as {x}, so its interval is no test "
            "of that; efbench compare gives one."
        )
    draws = analysis.draws.get("restricted_precedence", analysis.draws["precedence"])
    share, label = max((np.mean(draws > PRECEDENCE.null), y), (np.mean(draws < PRECEDENCE.null), x))
    if not share:
        return "These data cannot tell the arms apart."
    chance = "above 0.999" if share > 0.999 else f"{share:.3f}"
    return f"The posterior probability that {label} tends to be larger is {chance}."


def _loss_table(analysis: Analysis) -> TextRows:
    rows = [["Model", "Precedence", _interval_name(analysis), "G of X", "G of Y", "G", "P of X", "P of Y", "P", "D"]]
    for name, loss in analysis.losses.items():
        mean, _, interval = estimate_texts(
            Estimate.of(analysis.mixtures[name].precedence(), analysis.settings.level), 3
        )
        terms = (loss.g_x, loss.g_y, loss.g_x + loss.g_y, loss.p_x, loss.p_y, loss.p_x + loss.p_y, loss.d)
        style = ",.1f" if 10 <= loss.d < 1e9 else "#.3g"
        rows.append([name, mean, interval, *(format(term, style) for term in terms)])
    return rows


def _mixing_table(analysis: Analysis) -> TextRows:
    names = quantity_names(analysis.post, analysis.arms.labels, analysis.limits)
    rows = [["", "R-hat", "Effective draws", "In the tails"]]
    for name, mixing in analysis.post.diagnostics.quantities.items():
        texts = [
            "–" if np.isnan(value) else format(value, style)
            for value, style in zip(mixing, (".3f", ",.0f", ",.0f"), strict=True)
        ]
        rows.append([names.get(name, name), *texts])
    return rows
