"""Whole studies against figures that others computed."""

import numpy as np
import pytest
from scipy.stats import chi2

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


def test_logrank_power_under_a_delayed_effect(tmp_path):
    # The example study of the R package SimNPH, at 1,500 replicates, to two decimals.
    published = [0.76, 0.63, 0.48, 0.37, 0.29, 0.22]
    study = "reps: 4000\nalpha: 0.025\nalternative: less\nscenarios: [delayed-effect]\nmethods: [logrank]"
    assert agrees(run(tmp_path, study).summary.query("not is_null").rejection_rate, 4000, published, 1500)
