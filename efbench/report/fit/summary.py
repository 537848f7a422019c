"""The estimates of a fit as the rows of a table."""

from math import isfinite

import numpy as np

from efbench.analysis.fit_summary import Estimate, Limits, extrapolated
from efbench.models.posterior import Posterior


def estimate_texts(estimate: Estimate, decimals: int | None = None) -> list[str]:
    """The mean, the median and the interval, by default to as many decimals as the interval's width warrants."""
    if decimals is None:
        scales = (estimate.upper - estimate.lower, abs(estimate.lower), 1)
        decimals = 2 - int(np.floor(np.log10(next(scale for scale in scales if isfinite(scale) and scale > 0))))
    mean, median, lower, upper = (_number(value, decimals) for value in vars(estimate).values())
    bounded = isfinite(estimate.lower) or isfinite(estimate.upper)
    return [mean if isfinite(estimate.mean) else "–", median, f"{lower} to {upper}" if bounded else "–"]


def estimate_table(found: dict[str, Estimate], level: float, names: dict[str, str] | None = None) -> list[list[str]]:
    """A header and a row for each estimate. `names` are those of `quantity_names`."""
    rows = [["", "Mean", "Median", f"{100 * level:g}% interval"]]
    for key, estimate in found.items():
        rows.append(
            [names[key] if names else key, *estimate_texts(estimate, 3 if names and "precedence" in key else None)]
        )
    return rows


def rests_on_data(post: Posterior) -> bool:
    """A discrete model stops where follow-up ends, but below a detection limit its prior orders the values."""
    return post.fitted.discrete and not post.arms.has_detection_limits


def quantity_names(post: Posterior, labels: tuple[str, str], limits: Limits) -> dict[str, str]:
    whole = "over all that was observed" if rests_on_data(post) else "extrapolated"
    names = {
        "precedence": f"Precedence (AUC), {whole}" if str(limits) else "Precedence (AUC)",
        "restricted_precedence": f"Precedence, restricted: {limits}",
        "median_x": f"Median of {labels[0]}",
        "median_y": f"Median of {labels[1]}",
        "median_difference": f"Difference of medians, {labels[1]} less {labels[0]}",
    }
    return names | {key: f"{names[key]}, extrapolated" for key in extrapolated(post)}


def _number(value: float, decimals: int) -> str:
    if not isfinite(value):
        return "not reached"
    if abs(value) >= 1e9 or decimals > 7:
        return f"{value:.4g}".replace("-", "−")
    return f"{value:z,.{max(decimals, 0)}f}".replace("-", "−")
