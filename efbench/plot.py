"""Figures on matplotlib axes: a study's, a fit's, and the scores of `adaptive-dpm`."""

from efbench.report.fit.plot import (
    cdf,
    coefficient,
    density,
    hazard,
    median_difference,
    medians,
    precedence,
    roc,
    survival,
    trace,
)
from efbench.report.learned import scores
from efbench.report.study.plot import (
    boundaries,
    difference,
    distributions,
    duration,
    nested_loop,
    power,
    report_figures,
    size,
    stopping,
    uniformity,
    zip_plot,
)

__all__ = [
    "boundaries", "cdf", "coefficient", "density", "difference", "distributions", "duration", "hazard",
    "median_difference", "medians", "nested_loop", "power", "precedence", "report_figures", "roc", "scores", "size",
    "stopping", "survival", "trace", "uniformity", "zip_plot",
]  # fmt: skip
