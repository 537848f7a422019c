"""The claims that rest on bundled studies. Their replicates are kept in results/, so a stopped run goes on."""

import json
from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML
from scipy import stats

from tests.validation.kept import run
from tests.validation.sizes import METHODS, assert_all_pass, sizes

pytestmark = pytest.mark.validation
ROOT = Path(__file__).parents[2]
RARE = 1e-3
NORMAL = {"n": 25, "x": {"family": "normal", "sd": 2}}
FIRST_RELEASE = {
    1: {"ef-dp": 0.5299, "ef-dpm": 0.5308, "ef-dpm-paper": 0.5305},
    2: {"ef-dp": 0.4538, "ef-dpm": 0.4652, "ef-dpm-paper": 0.4547},
}
"""Each table's mean power on the same data sets, from tests that nothing held to their size."""


def bundled(name):
    return json.loads(json.dumps(YAML(typ="safe").load(ROOT / "studies" / f"{name}.yaml")))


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


@pytest.mark.parametrize("table", FIRST_RELEASE)
def test_holding_the_size_costs_little_power_on_the_published_tables(table):
    name = f"shang-reilly-table{table}"
    power = run(name, name).query("not is_null").groupby("method").rejection_rate.mean()
    print(power.round(4).to_dict())
    assert all(power[method] >= unheld - 0.01 for method, unheld in FIRST_RELEASE[table].items())


def battery_nulls():
    """One scenario for each size, so that only the doubtful ones run on."""
    for scenario in bundled("null-battery")["scenarios"]:
        null = {key: part for key, part in scenario.items() if key != "y" or scenario["name"] == "unequal-spread"}
        for number, n in enumerate(null["n"] if isinstance(null["n"], list) else [null["n"]]):
            yield null | {"name": f"{null['name']}-{number}", "n": n}


@pytest.mark.parametrize("name", METHODS)
def test_every_null_of_the_battery(name):
    assert_all_pass(sizes(name, battery_nulls(), f"null-battery-{name}"))


def test_the_adaptive_test_on_every_null_of_the_battery():
    assert_all_pass(sizes("adaptive-dpm", battery_nulls(), "null-battery-adaptive-dpm", symmetric=True, effect="none"))


@pytest.mark.parametrize("name", METHODS)
def test_a_difference_past_a_stated_horizon_is_no_evidence(name):
    x, y = ({"family": "piecewise-exponential", "rates": [0.7, late], "breaks": [1]} for late in (3, 0.1))
    study = {"reps": 2000, "estimand": "distribution", "scenarios": [{"n": 30, "x": x, "y": y}]}
    summary = run(study | {"methods": [{"method": name, "horizon": 1}]}, f"late-difference-{name}")
    print(summary.rejection_rate.tolist())
    assert (summary.rejection_rate <= 0.075).all()


def battery_alternatives(name, **changes):
    study = bundled("null-battery") | {"methods": [name, "wilcoxon-interval"]} | changes
    study["scenarios"] = [scenario for scenario in study["scenarios"] if scenario["name"] != "unequal-spread"]
    own = run(study, f"null-battery-{name}").query("method == @name and not is_null")
    print(
        own.nsmallest(5, "difference")[["scenario", "n_x", "reps", "rejection_rate", "difference", "difference_mcse"]]
    )
    print("mean difference", own.difference.mean())
    assert not own.failed.any()
    return own


@pytest.mark.parametrize("name", ["ef-dp", "ef-dpm"])
def test_the_ferguson_tests_keep_their_power_on_the_battery(name):
    own = battery_alternatives(name)
    # With one inspection each, a score test weighs the times better than any estimate of the precedence can.
    shifted = own[own.scenario != "current-status"]
    assert (shifted.difference > -0.10 - 2 * shifted.difference_mcse).all()
    separated = own[own.scenario == "separated"]
    assert separated[separated.true_precedence < 0.95].coverage.min() >= 0.90
    assert separated[separated.n_x == 100].coverage.min() >= 0.85


@pytest.mark.parametrize("name", ["sp-dpm", "so-dpm"])
def test_kottass_tests_do_not_buy_their_size_by_never_rejecting(name):
    """Over fifty cells, 100 replicates each give the mean difference an error below 0.01."""
    own = battery_alternatives(name, reps=100)
    assert own.difference.mean() > -0.10
    rival = own.rejection_rate - own.difference
    assert (own.rejection_rate > rival / 2 - 3 * own.difference_mcse - 1e-9).all()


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
