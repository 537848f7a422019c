"""The claims that rest on bundled studies. Their replicates are kept in results/, so a stopped run goes on."""

import json
from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML
from scipy import stats

from tests.reference.monte_carlo import ERRORS
from tests.validation.kept import run

pytestmark = pytest.mark.validation
ROOT = Path(__file__).parents[2]
RARE = 1e-3
NORMAL = {"n": 25, "x": {"family": "normal", "sd": 2}}
# Under these nulls the arms are not exchangeable, so a permutation test is not exact by construction.
# The discrete one is left with the rest, since it refits some sixty times per replicate.
UNEQUAL = ("unequal-censoring", "cured", "unequal-limits", "unequal-visits", "unequal-irregular-visits")


def bundled(name):
    return json.loads(json.dumps(YAML(typ="safe").load(ROOT / "studies" / f"{name}.yaml")))


def assert_sizes_at_most(summary, bound, pooled=False):
    """No cell is above the bound by more than its Monte Carlo error allows, among so many cells."""
    null = summary[summary.is_null]
    count = null.reps / (1 + pooled)  # A pooled null's own noise doubles the variance of a size.
    chances = stats.binom.sf((null.rejection_rate * count).round() - 1, count, bound)
    assert not null.failed.any()
    assert chances.min() > 0.05 / len(null), null.iloc[chances.argmin()]
    assert null.rejection_rate.mean() < 0.05 + ERRORS * np.sqrt((null.rejection_mcse**2).sum()) / len(null) + 0.005


@pytest.mark.parametrize(("table", "method", "column"), [(1, "wilcoxon", "Wilcoxon"), (2, "logrank", "Log-rank")])
def test_the_classical_columns_match_the_published_ones(table, method, column):
    name = f"shang-reilly-table{table}"
    published = bundled(name)["published"]
    own = run(name, name).query("method == @method").set_index(["n_x", "y.shift"]).rejection_rate
    theirs = np.array([row[published["columns"].index(column)] for row in published["rows"]])
    ours = np.array([own[row[0], row[1]] for row in published["rows"]])
    pooled = (ours + theirs) / 2
    varies = pooled < 1
    chi_square = ((ours - theirs)[varies] ** 2 / (2 * pooled * (1 - pooled) / 1000)[varies]).sum()
    print(name, "chi-square", chi_square, "on", varies.sum())
    assert stats.chi2.sf(chi_square, varies.sum()) > RARE


def test_the_ferguson_tests_hold_the_null_battery():
    summary = run(bundled("null-battery") | {"methods": ["ef-dp", "ef-dpm", "wilcoxon-interval"]}, "null-battery")
    own = summary[summary.method != "wilcoxon-interval"]
    assert_sizes_at_most(own, 0.075)
    # With one inspection each, a score test weighs the times better than any estimate of the precedence can.
    shifted = own[~own.is_null & (own.scenario != "current-status")]
    assert (shifted.difference > -0.10 - 2 * shifted.difference_mcse).all()
    separated = own[(own.scenario == "separated") & ~own.is_null]
    assert separated[separated.true_precedence < 0.95].coverage.min() >= 0.90
    assert separated[separated.n_x == 100].coverage.min() >= 0.85


@pytest.mark.parametrize(("unequal", "reps"), [(True, 400), (False, 40)])
def test_the_kottas_tests_hold_their_size_on_the_null_battery(unequal, reps):
    study = bundled("null-battery") | {"methods": ["sp-dpm", "so-dpm"], "baseline": "sp-dpm", "reps": reps}
    nulls = [{key: part for key, part in scenario.items() if key != "y"} for scenario in study["scenarios"]]
    study["scenarios"] = [scenario for scenario in nulls if (scenario["name"] in UNEQUAL) == unequal]
    assert_sizes_at_most(run(study, "null-battery"), 0.075, pooled=True)


def test_the_one_sided_precedence_test_matches_wilcoxons():
    scenario = NORMAL | {"y": {"shift": [0.5, 1]}}
    study = {"reps": 2000, "alternative": "less", "scenarios": [scenario], "methods": ["wilcoxon", "sp-dpm"]}
    own = run(study, "one-sided").query("method == 'sp-dpm'")
    print(own[["y.shift", "rejection_rate", "rejection_mcse", "difference", "difference_mcse"]])
    null = own[own.is_null].iloc[0]
    assert abs(null.rejection_rate - 0.05) < 3 * null.rejection_mcse
    assert (own.difference > -0.03).all()


def test_pooled_calibration_agrees_with_full_permutation():
    methods = [{"method": "sp-dpm", "label": "full", "pooling": False, "permutations": 99}, "sp-dpm"]
    scenario = NORMAL | {"n": 10, "y": {"shift": 1.5}}
    pooled = run({"reps": 400, "alternative": "less", "scenarios": [scenario], "methods": methods}, "pooling")
    print(pooled[["method", "is_null", "rejection_rate", "difference", "difference_mcse"]])
    assert (pooled.difference.abs() <= 3 * pooled.difference_mcse).all()
