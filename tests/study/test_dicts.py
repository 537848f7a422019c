"""Studies given as dicts."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import efbench
from efbench import InputError, plugins
from efbench.study.spec.load import load_study, resolve
from efbench.study.spec.stored import stored_study

SHIFT = {"n": 12, "x": {"family": "normal"}, "y": {"shift": 1}}


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {})


def study(*scenarios, methods=("welch",), **keys):
    return {"reps": 20, "scenarios": list(scenarios or [SHIFT]), "methods": list(methods), **keys}


def run(given, folder):
    return efbench.run_study(given, folder, jobs=1, report=False, progress=False)


def trimmed(x, y, trim=0.2):
    return stats.ttest_ind(x, y, trim=trim)


def shifted(rng, n_x, n_y, shift=0.0):
    return rng.normal(size=n_x), rng.normal(shift, size=n_y)


@pytest.mark.parametrize(
    ("given", "start"),
    [
        (study(SHIFT, SHIFT | {"y": {"p": 1}}), "study, scenarios[1].y.p: unknown key 'p'"),
        (study(SHIFT | {"x": [{"family": "normal"}, {"family": "t", "df": -1}]}), "study, scenarios[0].x[1].df: "),
        (study(SHIFT | {"x": {"mean": 0}}), "study, scenarios[0].x: the key 'family' is missing"),
        (study({"n": 5, "x": {"family": "exponential", "cure": 0.2}}), "study, scenarios[0]: censoring: "),
        (study(methods=["welch", "logrnak"]), "study, methods[1]: unknown method"),
        (study(methods=[{"method": "welch", "level": 2}]), "study, methods[0].level: "),
        (study(alpha=5), "study, alpha: should be less than 1"),
        (study(SHIFT | {"cells": {"columns": ["x.sd"], "rows": [[1], [1, 2]]}}), "study, scenarios[0].cells.rows[1]: "),
        ({"scenarios": [SHIFT]}, "study: the key 'methods' is missing"),
        (study(SHIFT | {"y": {1: 0, "1": 0}}), "study: the key '1' is given twice"),
        (study(methods=["welch", trimmed]), "study, methods[1]: the function trimmed is not a method: it lacks @"),
        (study({"n": 5, "generator": shifted}), "study, scenarios[0].generator: the function shifted is not a gen"),
        (study(SHIFT | {"y": {"shift": np.mean}}), "study, scenarios[0].y.shift: a function can stand only for"),
    ],
)
def test_an_error_names_its_key(given, start):
    with pytest.raises(InputError) as refusal:
        load_study(given)
    assert str(refusal.value).startswith(start)


def test_a_dict_that_holds_itself_is_refused():
    given = study()
    given["scenarios"].append(given)
    with pytest.raises(InputError, match="study, scenarios: nested deeper"):
        load_study(given)


def test_an_error_in_a_stored_dict_names_its_key():
    plan = load_study(study(methods=[efbench.method(trimmed)])).plan
    plugins._registered.clear()
    with pytest.raises(InputError, match=r"^study, methods\[0\]: unknown method 'trimmed'"):
        resolve(stored_study(plan))


def test_a_decorated_function_stands_for_its_name(tmp_path):
    efbench.method(trimmed, name="mine")
    efbench.generator(shifted, null={"shift": 0})

    def using(test, source):
        scenarios = {"n": 12, "generator": {"name": source, "shift": 1}}, {"n": 9, "generator": source}
        return study(*scenarios, methods=["welch", test, {"method": test, "label": "less", "trim": 0.1}], baseline=test)

    by_name = run(using("mine", "shifted"), tmp_path / "names").summary
    by_function = run(using(trimmed, shifted), tmp_path / "functions").summary
    assert list(by_function.method[:3]) == ["welch", "mine", "less"]
    pd.testing.assert_frame_equal(by_function, by_name)


def test_compare_and_screen_take_a_decorated_function():
    x, y = [1.0, 2, 4, 6, 7], [3.0, 5, 7, 8, 9]
    result = efbench.compare(x, y, efbench.method(trimmed), trim=0)
    assert (result.method, result.pvalue) == ("trimmed", pytest.approx(stats.ttest_ind(x, y).pvalue))
    table = efbench.screen({"a": (x, y)}, trimmed, jobs=1, trim=0, calibration="none")
    assert table.pvalue[0] == result.pvalue


def test_a_function_never_stands_for_another():
    efbench.method(trimmed, name="mine")
    efbench.method(lambda x, y: 0.5, name="mine")
    with pytest.raises(InputError, match="a later function has taken its name"):
        load_study(study(methods=[trimmed]))
    efbench.method(trimmed, name="first")
    efbench.method(trimmed, name="second")
    with pytest.raises(InputError, match="has the names first and second"):
        load_study(study(methods=[trimmed]))


def test_grouping_the_replicates_gives_the_summary(tmp_path):
    times = {"n": [8, 12], "x": {"family": "exponential"}, "y": {"hazard_ratio": [0.3, 0.6]}}
    results = run(study(SHIFT | {"y": {"shift": [0.5, 1]}}, times, methods=["welch", "logrank"]), tmp_path)
    keys = ["scenario", "n_x", "n_y", "y.shift", "y.hazard_ratio", "is_null", "method"]
    rows = results.replicates.assign(rejects=lambda rows: rows.pvalue <= results.alpha)
    rates = rows.groupby(keys, dropna=False, sort=False).rejects.mean().reset_index(name="rejection_rate")
    pd.testing.assert_frame_equal(rates, results.summary[[*keys, "rejection_rate"]])
