"""Print the arms of a data set and the results of testing them."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from math import isfinite
from typing import Any

import numpy as np

from efbench.analysis.comparison import Comparison
from efbench.analysis.description import Description
from efbench.analysis.panel import Verdict
from efbench.data.limits import limit_in_words
from efbench.data.sample import Censoring, Sample
from efbench.estimands.precedence import PRECEDENCE
from efbench.io.arms import LabelledArms
from efbench.io.table import LeftOut
from efbench.methods.contract import Effect
from efbench.report.common.columns import aligned
from efbench.report.common.escape import one_line
from efbench.report.description import description_record
from efbench.words import joined


def reading_lines(left_out: Sequence[LeftOut], notes: Sequence[str]) -> list[str]:
    """What reading a file left out or took other than literally."""
    return [one_line(f"Left out: {rows}") for rows in left_out] + [one_line(f"Note: {note}") for note in notes]


def arms_lines(arms: LabelledArms) -> list[str]:
    x, y = _counts(arms.x), _counts(arms.y)
    kinds = [kind for kind in x if x[kind] or y[kind]] if x["events"] + y["events"] < x["n"] + y["n"] else ["n"]
    titles = ["detected" if kind == "events" and arms.censoring == Censoring.LEFT else kind for kind in kinds]
    rows = [
        [name, label, *(f"{counts[kind]:,}" for kind in kinds)]
        for name, label, counts in zip("XY", arms.labels, (x, y), strict=True)
    ]
    return aligned([["", "arm", *titles], *rows], left=2) + reading_lines(arms.left_out, arms.notes)


def verdict_lines(verdicts: Sequence[Verdict], labels: tuple[str, str]) -> list[str]:
    results = [verdict.result for verdict in verdicts]
    levels = {result.level for result in results}
    interval = f"{100 * min(levels):g}% interval" if len(levels) == 1 else "interval"
    header = ["method", "estimand", "estimate", interval, "floor", "horizon", "p-value", "p from"]
    rows = [row for result in results for row in (_row(result), *_further_rows(result))]
    shown = [at for at, name in enumerate(header) if name != "floor" or any(row[at] != "-" for row in rows)]
    lines = aligned([[row[at] for at in shown] for row in (header, *rows)], left=2)
    lines += ["", *aligned([[f"{verdict.result.method}:", verdict.conclusion] for verdict in verdicts], left=2)]
    lines += ["", *_key(results, labels)]
    for verdict in verdicts:
        lines += ["", one_line(f"Warning: {verdict.warning}")] if verdict.warning else []
    return lines


def as_json(verdicts: Sequence[Verdict], labels: tuple[str, str], both: tuple[Description, Description]) -> str:
    records = []
    for verdict in verdicts:
        record = {name: _finite(value) for name, value in (asdict(verdict.result) | description_record(both)).items()}
        records.append(
            record | dict(zip("xy", labels, strict=True), conclusion=verdict.conclusion, warning=verdict.warning)
        )
    return json.dumps(records, indent=2)


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, Effect):
        return {"estimand": value.estimand, "estimate": _finite(value.estimate), "interval": _finite(value[2:])}
    if isinstance(value, tuple):
        return [_finite(end) for end in value]
    return None if isinstance(value, float) and not isfinite(value) else value


def _counts(arm: Sample) -> dict[str, int]:
    right, exact = arm.upper == np.inf, arm.exact
    left = (arm.lower == -np.inf) & ~right
    kinds = {"events": exact, "right-censored": right, "left-censored": left, "in an interval": ~(exact | right | left)}
    return {"n": arm.n} | {kind: int(rows.sum()) for kind, rows in kinds.items()}


def _row(result: Comparison) -> list[str]:
    style = result.aim.style if result.aim else ""
    interval = "-" if result.interval is None else "{:{style}} to {:{style}}".format(*result.interval, style=style)
    return [
        result.method,
        result.estimand or "-",
        "-" if result.estimate is None else format(result.estimate, style),
        interval,
        "-" if result.floor is None or not isfinite(result.floor) else limit_in_words(result.floor),
        "-" if result.finite_horizon is None else f"{result.finite_horizon:.6g}",
        f"{result.pvalue:.3g}" if result.pvalue else "<1e-300",
        result.rule,
    ]


def _further_rows(result: Comparison) -> list[list[str]]:
    """The effects that fit less well."""
    rows = []
    for label, estimate, lower, upper in result.effects[1:]:
        shown = replace(result, estimate=_finite(estimate), interval=(lower, upper))
        rows.append(["", f"or {label}", *_row(shown)[2:4], *"----"])
    return rows


def _key(results: Sequence[Comparison], labels: tuple[str, str]) -> list[str]:
    x, y = labels
    sides = {"less": f"one-sided, for {y} being larger", "greater": f"one-sided, for {x} being larger"}
    lines = [f"P-values are {sides.get(results[0].alternative, 'two-sided')}."]
    if any(result.margin is not None for result in results) and results[0].alternative in sides:
        level = min(result.level for result in results)
        lines = [f"P-values are one-sided, and judged at {1 - level:.3g}. The intervals are two-sided."]
    tested = defaultdict(list)
    for result in results:
        null = result.null_in_words(x, y)
        tested[null].append(result.method)
    lines += [f"The null of {joined(methods)} is that {null}." for null, methods in tested.items() if null]
    for estimand in {aim.label: aim for result in results for aim in result.aims}.values():
        if estimand == PRECEDENCE:
            lines.append(f"The precedence is P({x} < {y}), with ties counted half; {estimand.null} is no difference.")
        elif not np.isnan(estimand.null):
            lines.append(f"The {estimand.label} is {estimand.in_words(x, y)}; {estimand.null:g} is no difference.")
    lines += [
        f"The strongest test in {own.method} is {own.winner}; the p-value allows for the choice."
        for own in results
        if own.winner
    ]
    for result in (result for result in results if result.effects):
        order = "The effect that fits better stands first. " if len(result.effects) > 1 else ""
        lines.append(f"{order}An interval of {result.method} does not come from its test, so the two can disagree.")
    if any(result.rule == "ranks" for result in results):
        lines.append(
            "A p-value from ranks is that of a check without the model: the method's own was smaller than the ranks "
            "support. Its interval is stretched to agree."
        )
    if any(_finite(result.horizon) is not None for result in results):
        lines.append("Where a method has a horizon, it counts all later values as tied.")
    if binned := [result.method for result in results if result.by_visits]:
        lines.append(f"For {joined(binned)}, values between two visits that both arms resolve count as tied.")
    if any(_finite(result.floor) is not None for result in results):
        lines.append("Where a method has a floor, it counts all values at or below it as tied.")
    return [one_line(line) for line in lines]
