"""Each arm's median and restricted mean, as a table and as JSON."""

from math import isfinite
from typing import Any

from efbench.analysis.description import Description
from efbench.data.sample import Censoring
from efbench.io.arms import LabelledArms
from efbench.report.common.columns import aligned

_SOURCES = {
    Censoring.NONE: "",
    Censoring.RIGHT: "Medians and means are Kaplan–Meier's",
    Censoring.LEFT: "Medians and means are Kaplan–Meier's, on the axis turned round",
}


def description_lines(arms: LabelledArms, both: tuple[Description, Description]) -> list[str]:
    interval, limit = f"{100 * both[0].level:g}% interval", both[0].restricted_to
    rows = [["", "arm", "median", interval]]
    for name, label, arm in zip("XY", arms.labels, both, strict=True):
        rows.append([name, label, _placed(arm.median, arm), _interval(arm.median_interval)])
    if limit is not None and both[1].restricted_to is not None:
        rows[0] += [f"mean {'down' if arms.censoring == Censoring.LEFT else 'up'} to {limit:.6g}", interval]
        for row, arm in zip(rows[1:], both, strict=True):
            row += [f"{arm.restricted_mean:.5g}", "{:.5g} to {:.5g}".format(*arm.restricted_mean_interval or ())]
    source = _SOURCES.get(arms.censoring, "Medians are the NPMLE's, with bootstrap intervals")
    if arms.strata is not None:
        source = f"{source or 'Medians are those of each arm'}, over all strata together"
    return aligned(rows, left=2) + ([f"{source}."] if source else [])


def description_record(both: tuple[Description, Description]) -> dict[str, Any]:
    record: dict[str, Any] = {"restricted_to": both[0].restricted_to}
    for name in ("median", "median_interval", "restricted_mean", "restricted_mean_interval"):
        record |= {f"{name}_{side}": getattr(arm, name) for side, arm in zip("xy", both, strict=True)}
    return record


def _placed(median: float, arm: Description) -> str:
    if isfinite(median):
        return f"{median:.6g}"
    return f">{arm.known[1]:.6g}" if median > 0 else f"<{arm.known[0]:.6g}"


def _interval(ends: tuple[float, float] | None) -> str:
    if ends is None or (ends[0] == ends[1] and not isfinite(ends[0])):
        return "-"
    # An open end says only that the band does not cross ½ where the curve is known.
    return " to ".join(f"{end:.6g}" if isfinite(end) else "not reached" for end in ends)
