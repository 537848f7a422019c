"""As plain text, what `check` expects of a study's trials and what `samplesize` found."""

from collections.abc import Iterable
from math import isfinite
from typing import Any

import pandas as pd

from efbench.report.study.formats import figures_for, number
from efbench.report.study.terminal import format_frame
from efbench.study.planning.timeline import timeline_of
from efbench.study.spec.load import Study

_MOST_TIMELINES = 100
_HEADINGS = {
    "n_x_interval": "95% interval of n_x",
    "events_interval": "95% interval of events",
    "follow_up_interval": "95% interval of follow_up",
}
_COURSE = ("patients", "accrual", "follow_up", "end", "duration", "events_at_stop", "enrolled")
_SOLVED = {"patients": "smallest sample sizes", "events": "fewest events", "follow-up": "shortest follow-up"}


def format_timelines(study: Study) -> str:
    plan, rows, cautions = study.plan, [], []
    trials = [(place, cell) for place, cell in enumerate(plan.cells, 1) if cell.trial]
    for place, cell in trials[:_MOST_TIMELINES]:
        timeline = timeline_of(study.workload.designs[cell.key])
        assert timeline
        if timeline.caution:
            cautions.append(f"In cell {place}, {timeline.caution}.")
        rows.append({
            "cell": place,
            "accrual ends": _time(timeline.accrual_end),
            "look dates": _listed(map(_time, timeline.dates)) if plan.most_looks > 1 else None,
            "events": _listed(f"{events:.0f}" for events in timeline.events),
            "enrolled": _listed(f"{patients:.0f}" for patients in timeline.enrolled),
            "duration": _time(timeline.dates[-1]),
            "with stopping": _time(timeline.logrank_duration(plan), "-") if cell.looks > 1 else None,
        })  # fmt: skip
    lines = ["The expected course of each trial, with both arms counted together:"]
    lines += ["", format_frame(pd.DataFrame(rows, dtype=object).dropna(axis=1, how="all"))]
    if plan.most_looks > 1:
        lines.append("The duration is to the final look. With stopping, it is approximate and for the log-rank test.")
    if len(trials) > len(rows):
        lines.append(f"These are the first {len(rows)} of {len(trials):,} trials.")
    return "\n".join([*lines, *cautions[:1]])


def _time(value: float, otherwise: str = "never") -> str:
    return f"{value:.{figures_for(value)}f}" if isfinite(value) else otherwise


def _listed(entries: Iterable[str]) -> str:
    return ", ".join(entries)


def format_sizes(records: list[dict[str, Any]], power: float, solve: str) -> str:
    table = pd.DataFrame([_readable(record) for record in records], dtype=object).dropna(axis=1, how="all")
    parameters = [column for column in table if "." in column or column in ("x", "y", "censoring", "generator")]
    names = ["scenario", *parameters, "method"]
    course = [name for name in _COURSE if name in table and (name, solve) != ("follow_up", "follow-up")]
    answers = table[list(dict.fromkeys([*names, *(column for column in table if column not in course)]))]
    lines = [f"The {_SOLVED[solve]} for power {power:g}", "", format_frame(answers), ""]
    lines.append("n_x is the size of arm X, and n_y that of arm Y. Monte Carlo errors are in parentheses.")
    if course:
        lines += ["", "The trials at those answers", "", format_frame(table[[*names, *course]]), ""]
        lines.append("Patients and events are for both arms together. From duration on, these are means at stopping.")
    return "\n".join(lines)


def _readable(record: dict[str, Any]) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    for key, value in record.items():
        if key in _HEADINGS:
            shown[_HEADINGS[key]] = value and " to ".join("any" if end is None else _figure(end) for end in value)
        elif (error := record.get(f"{key}_mcse")) is not None:
            shown[key] = str(number(value, error, 3 if key in ("power", "size") else figures_for(value) + 1))
        elif key != "size_inflated" and not key.endswith("_mcse"):
            shown[key] = _figure(value) if key in _COURSE and value is not None else value
    return shown | {"n_x": record["n_x"] or "-"}


def _figure(value: float) -> str:
    return str(value) if isinstance(value, int) else _time(value)
