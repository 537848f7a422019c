"""Whole studies against figures that others computed."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import efbench
from efbench.study.measures.agreement import agreements
from efbench.study.spec.load import load_study
from tests.study.studies import run


def agrees(ours, reps, theirs, their_reps):
    """A chi-square over the cells, on the arcsine scale, where a rate's variance does not depend on it."""
    gaps = np.arcsin(np.sqrt(ours)) - np.arcsin(np.sqrt(theirs))
    return chi2.sf((gaps**2).sum() / (0.25 / reps + 0.25 / their_reps), len(theirs)) > 0.001


@pytest.mark.parametrize(("table", "method", "column"), [(1, "wilcoxon", "Wilcoxon"), (2, "logrank", "Log-rank")])
def test_shang_and_reillys_classical_columns(tmp_path, table, method, column):
    plan = load_study(f"shang-reilly-table{table}").plan
    rows = run(tmp_path, f"reps: 2000\nscenarios: [{plan.scenarios[0].name}]\nmethods: [{method}]").summary
    assert agrees(rows.rejection_rate, 2000, [cell.published[column] for cell in plan.cells], 1000)


TRIAL = {"alpha": 0.025, "alternative": "less"}
QUIETLY = {"jobs": 1, "report": False, "progress": False}


def test_power_under_a_delayed_effect(tmp_path):
    rates = {
        "y.delay": [0, 60.875, 121.75, 182.625, 243.5, 304.375],
        "logrank": [0.757, 0.631, 0.482, 0.372, 0.290, 0.219],
        "maxcombo": [0.733, 0.612, 0.512, 0.447, 0.357, 0.288],
        "modestly-weighted": [0.703, 0.629, 0.535, 0.475, 0.392, 0.335],
    }
    published = {"source": "the example study of the R package SimNPH", "reps": 1500, "file": pd.DataFrame(rates)}
    methods = [
        "logrank",
        {"method": "maxcombo", "weights": [[0, 0], [0, 1], [1, 0]]},
        {"method": "modestly-weighted", "t_star": 730.5},
    ]
    study = TRIAL | {"reps": 4000, "scenarios": ["delayed-effect"], "methods": methods, "published": published}
    results = efbench.run_study(study, tmp_path, **QUIETLY)
    for label, rows in results.summary.query("not is_null").groupby("method"):
        assert agrees(rows.rejection_rate, 4000, rates[label], 1500)
    assert [(found.cells, found.agrees) for found in agreements(results)] == [(6, True)] * 3


@pytest.mark.parametrize(
    ("method", "ratio", "delay", "patients", "power"),
    [
        ("logrank", 0.6, 4, 463, 0.816),
        ({"method": "fleming-harrington", "rho": 1, "gamma": 1}, 0.6, 4, 352, 0.906),
        ({"method": "maxcombo", "weights": [[0, 0], [0.5, 0]]}, 0.6, 4, 483, 0.797),
        ({"method": "milestone", "at": 18}, 0.7, 0, 606, 0.705),
        ({"method": "rmst", "horizon": 18}, 0.7, 0, 671, 0.661),
    ],
)
def test_the_fixed_designs_of_gsdesign2(tmp_path, method, ratio, delay, patients, power):
    """Its asymptotic power with 360 patients, and its patients for 90%, from its reference page for `fixed_design`.

    At these sizes the asymptotic figures are a little high: a plain NumPy simulation of the first two designs, with
    40,000 trials, lay up to 0.007 below them. So that much is allowed below, besides three errors either way.
    """
    scenario = {
        "n": [180, {"x": patients // 2, "y": patients - patients // 2}],
        "x": {"family": "exponential", "median": 12},
        "y": {"hazard_ratio": ratio, "delay": delay},
        "censoring": {"type": "trial", "accrual": 18, "end": 36, "dropout": {"family": "exponential", "rate": 0.001}},
    }
    study = TRIAL | {"reps": 40_000, "scenarios": [scenario], "methods": [method]}
    rows = efbench.run_study(study, tmp_path, **QUIETLY).summary.query("not is_null")
    gaps, noise = rows.rejection_rate - [power, 0.9], 3 * rows.rejection_mcse
    assert gaps.between(-0.007 - noise, noise).all()
