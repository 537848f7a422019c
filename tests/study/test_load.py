import numpy as np
import pytest

from efbench.errors import InputError
from efbench.study.spec.bundled import bundled
from efbench.study.spec.load import load_study
from tests.study.studies import SHIFT, write


def plan_of(tmp_path, text):
    return load_study(write(tmp_path, text)).plan


def scenario(*lines, methods="[logrank]"):
    """Line 3 is the first of `lines`."""
    return "\n    ".join(["scenarios:\n  - name: s", *lines]) + f"\nmethods: {methods}\n"


N, X, TIMES = "n: 10", "x: {family: normal}", "x: {family: exponential}"
MISTAKES = [
    (SHIFT + "repz: 3", 10, "unknown key 'repz'; did you mean 'reps'?"),
    (SHIFT + "alpha: 5", 10, "alpha: should be less than 1, not 5"),
    (SHIFT + "alternative: lower", 10, "'less'"),
    (SHIFT + "baseline: wilcox", 10, "did you mean 'wilcoxon'?"),
    (SHIFT + "precision: 0.01", 2, "either reps or precision"),
    (SHIFT + "name: !!python/object/apply:os.getcwd []", 10, "plain data"),
    (SHIFT + "published: {source: s, columns: [n, EF], rows: [[11, 0.5]]}", 10, "no cell has n 11"),
    (SHIFT.replace("300", "2.5"), 3, "reps: should be a valid integer"),
    (SHIFT.replace("300", "true"), 3, "should be a number"),
    (scenario(N, N, X), 4, "the key 'n' is given twice"),
    (scenario(X), 2, "the key 'n' is missing"),
    (scenario("n: []", X), 3, "an empty list"),
    (scenario("n: 2e6", X), 3, "1000000"),
    (scenario("n: {x: 3}", X), 3, "the key 'y' is missing"),
    (scenario(N, "x:", "  family: normal", "  sd: [1, -2]"), 6, "x.sd: should be greater than 0, not -2"),
    (scenario(N, "x:", "- {family: normal}", "- {family: t, df: -1}"), 6, "x.df"),
    (scenario(N, "x: {family: normal, sd: .nan}"), 4, "finite"),
    (scenario(N, "x: {family: normal, sdd: 2}"), 4, "did you mean 'sd'?"),
    (scenario(N, "x: {family: normal, sd:2}"), 4, "did you mean 'sd'?"),
    (scenario(N, "x: {family: weibul}"), 4, "did you mean 'weibull'?"),
    (scenario(N, "x: {mean: 0}"), 4, "the key 'family' is missing"),
    (scenario(N, "x: normal"), 4, "expected keys with values"),
    (scenario(N, "x: {family: normal"), 5, "not valid YAML"),
    (scenario(N, "x: {family: normal, cure: 0.2}"), 4, "distribution of times"),
    (scenario(N, "x: {family: lognormal, sdlog: 500}"), 4, "too large"),
    (scenario(N, "x: {family: empirical, file: no.csv, column: v}"), 4, "no pilot file"),
    (scenario(N, "x: {family: exponential, cure: 0.2}"), 2, "censoring that ends follow-up"),
    (scenario(N, "x: {family: binomial, trials: 2, p: 0.5}", "y: {shift: 3}"), 5, "binomial's p"),
    (scenario(N, X, "y: {shfit: 1}"), 5, "did you mean 'shift'?"),
    (scenario(N, X, "y: {delay: 1}"), 5, "delay needs a hazard_ratio"),
    (scenario(N, X, "censoring: {type: rigth, at: 1}"), 5, "did you mean 'right'?"),
    (scenario(N, X, "censoring: {type: right}"), 5, "either at or fraction"),
    (scenario(N, X, "censoring: {x: {type: right, at: {family: t}}}"), 5, "censoring.x.at: the key 'df' is missing"),
    (scenario(N, TIMES, "censoring: {type: trial, events: 21}"), 5, "20 patients cannot have 21 events"),
    (scenario(N, TIMES, "censoring: {x: {type: trial, events: 5}}"), 5, "both must be trials"),
    (scenario(N, X, "censoring: {type: interval, visits: [0, 1]}"), 6, "logrank cannot take"),
    (scenario(N, X, methods="[logrnak]"), 5, "did you mean 'logrank'?"),
    (scenario(N, X, methods="[logrank, logrank]"), 5, "used twice"),
    (scenario(N, X, methods="\n- method: fleming-harrington\n  rho: 1\n  gama: 1"), 8, "did you mean 'gamma'?"),
    (scenario(N, "generator: mine"), 4, "generator 'mine'"),
    ("scenarios: [normal-shfit]\nmethods: [logrank]", 1, "did you mean 'normal-shift'?"),
    ("- 1", 1, "expected keys"),
    ("", 1, "expected keys"),
]


@pytest.mark.parametrize(("text", "line", "cause"), MISTAKES, ids=[cause for *_, cause in MISTAKES])
def test_a_mistake_is_named_with_its_line(tmp_path, text, line, cause):
    with pytest.raises(InputError) as refusal:
        plan_of(tmp_path, text)
    assert f"study.yaml, line {line}: " in str(refusal.value)
    assert cause in str(refusal.value)


HUNDRED = str(list(range(1, 101)))
ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12))
TOO_MUCH = {
    "bytes": SHIFT + "#" * 1_000_000,
    "cells": scenario(f"n: {HUNDRED}", f"x: {{family: normal, mean: {HUNDRED}, sd: {HUNDRED}}}"),
    "aliases": ALIASES,
    "nested": "a: " + "[" * 50_000,
    "levels": "a: &a [*a]",
    "methods": scenario(N, X, methods=f"[{{method: fleming-harrington, rho: {HUNDRED}, gamma: {HUNDRED}}}]"),
}


@pytest.mark.parametrize("what", TOO_MUCH)
def test_limits_are_refused(tmp_path, what):
    with pytest.raises(InputError, match=what):
        plan_of(tmp_path, TOO_MUCH[what])


def test_yaml_numbers(tmp_path):
    plan = plan_of(tmp_path, scenario(N, X) + "alpha: 5e-3\nreps: 2e3\nseed: 0123")
    assert (plan.alpha, plan.cells[0].reps, plan.seed) == (0.005, 2000, 123)


@pytest.mark.parametrize("name", ["no", "null-case", "null", "2024", "1.10", "2024-01-02"])
def test_names_are_text(tmp_path, name):
    assert plan_of(tmp_path, f"{SHIFT}name: {name}").name == name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "s.yaml").write_text(f"{SHIFT}name: größe", encoding=encoding, newline="\r\n")
    assert load_study(tmp_path / "s.yaml").plan.name == "größe"


def test_a_matched_null_is_added_once_for_each_design(tmp_path):
    plan = plan_of(tmp_path, scenario("n: [10, {x: 5, y: 20}]", TIMES, "y: {hazard_ratio: [0.5, 0.7], delay: [0, 1]}"))
    nulls = [cell for cell in plan.cells if cell.is_null]
    assert len(plan.cells) == 10
    assert [(cell.n_y, cell.added, cell.parameters) for cell in nulls] == [
        (n, True, {"y.hazard_ratio": 1}) for n in (10, 20)
    ]
    assert {(cell.n_y, cell.null) for cell in plan.cells} == {(cell.n_y, cell.key) for cell in nulls}


@pytest.mark.parametrize("y", ["{shift: 0}", "{hazard_ratio: 1, delay: 3}", "{family: gamma, shape: 1}"])
def test_every_way_to_write_the_null_is_one_cell(tmp_path, y):
    (plain,) = plan_of(tmp_path, scenario(N, "x: {rate: 1.0, family: exponential}", "censoring: none")).cells
    (cell,) = plan_of(tmp_path, scenario(N, TIMES, f"y: {y}")).cells
    assert (cell.key, cell.is_null, cell.true_precedence) == (plain.key, True, 0.5)


def test_axes_in_and_of_lists(tmp_path):
    x = "x: {family: piecewise-exponential, rates: [1, [2, 3]], breaks: [1]}"
    censoring = "censoring: [none, {type: interval, visits: [[1, 2], [1, 2, 3]]}]"
    plan = plan_of(tmp_path, scenario(N, x, censoring, methods="[logrank-sun]"))
    assert plan.parameters == ["x.rates.2", "censoring", "censoring.visits"]
    assert [cell.parameters.get("censoring.visits") for cell in plan.cells] == [None, "[1, 2]", "[1, 2, 3]"] * 2


def test_a_list_of_options_gives_labelled_methods(tmp_path):
    plan = plan_of(tmp_path, scenario(N, X, methods="[{method: fleming-harrington, label: FH, rho: [0, 1]}]"))
    assert [(method.label, method.settings["rho"]) for method in plan.methods] == [("FH (rho 0)", 0), ("FH (rho 1)", 1)]


def test_a_study_may_be_a_dict(tmp_path):
    grid = {"name": "shift", "n": range(10, 30, 10), "x": {"family": "normal"}, "y": {"shift": np.array([0, 0.8])}}
    plan = load_study({"reps": 300, "scenarios": [grid], "methods": ["wilcoxon", "logrank"]}).plan
    assert plan.cells == plan_of(tmp_path, SHIFT).cells


def test_merge_keys(tmp_path):
    text = "scenarios:\n- &a {name: a, n: 5, x: {family: normal}}\n- {<<: *a, name: b, n: 7}\nmethods: [logrank]"
    assert [(cell.scenario, cell.n_x) for cell in plan_of(tmp_path, text).cells] == [("a", 5), ("b", 7)]


def test_a_scenario_file_is_found_and_blamed(tmp_path):
    (tmp_path / "scenarios").mkdir()
    write(tmp_path / "scenarios", "n: 7\nx: {family: normal}", "mine.yaml")
    for name in ("mine", "scenarios/mine.yaml"):
        assert plan_of(tmp_path, f"scenarios: [{name}]\nmethods: [logrank]").cells[0].scenario == "mine"
    write(tmp_path / "scenarios", "n: 7\nx: {family: normal, sd: 0}", "mine.yaml")
    with pytest.raises(InputError, match=r"mine\.yaml, line 2"):
        plan_of(tmp_path, "scenarios: [mine]\nmethods: [logrank]")


@pytest.mark.parametrize("name", bundled("studies"))
def test_bundled_studies_are_valid(name):
    assert load_study(name).plan.name == name


def test_published_rates_reach_their_cells():
    cells = load_study("shang-reilly-table1").plan.cells
    (cell,) = (cell for cell in cells if (cell.n_x, cell.parameters["y.shift"]) == (100, 0.5))
    assert cell.published == {"EF": 0.437, "Wilcoxon": 0.413}
