import pytest

import efbench
from efbench.errors import InputError
from efbench.study.execution.replay import Replay
from efbench.study.spec.load import load_study
from tests.study.studies import run, stored_tests, write

PLUGIN = """
import efbench
from scipy.special import ndtr

@efbench.generator(null={"shift": 0}, precedence=lambda shift, fails: ndtr(shift / 2**0.5))
def shifted(rng, n_x, n_y, shift=0.0, fails=0.0):
    if rng.random() < fails:
        raise RuntimeError("unlucky")
    return rng.normal(size=n_x), rng.normal(shift, size=n_y)

@efbench.generator
def short(rng, n_x, n_y, share=0.5):
    return [1, 2] if rng.random() < share else range(n_x), range(n_y)

@efbench.generator(censoring="right")
def followed(rng, n_x, n_y):
    times = rng.exponential(size=n_x), rng.exponential(size=n_y)
    return [efbench.Sample.right_censored(t.clip(max=1), t < 1) for t in times]
"""
STUDY = """
reps: 200
scenarios:
  - {name: a, n: 12, generator: {name: shifted, shift: [0.5, 1], fails: 0.1}}
  - {name: b, n: 12, generator: short}
methods: [wilcoxon, welch]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generators")
    run(folder, STUDY, plugins=write(folder, PLUGIN, "plugin.py"), jobs=2)
    return folder


def test_a_generator_gets_a_null_and_a_truth(folder):
    rows = efbench.load_results(folder / "out").summary.query("scenario == 'a' and method == 'wilcoxon'")
    assert rows["generator.shift"].tolist() == [0, 0.5, 1]
    assert rows.is_null.tolist() == [True, False, False]
    assert (rows.bias.abs() < 4 * rows.bias_mcse).all()
    assert rows.adjusted_power.is_monotonic_increasing
    assert rows.failed.between(4, 40).all()


def test_wrong_data_fail_with_a_reason(folder):
    results = efbench.load_results(folder / "out")
    assert results.summary.query("scenario == 'b'").failed.between(60, 140).all()
    assert "arms of 2 and 12, not 12 and 12" in results.replicates.error.dropna().iloc[-1]


def test_data_that_are_always_wrong_are_refused(tmp_path):
    study = "scenarios: [{n: 12, generator: {name: short, share: 1}}]\nmethods: [welch]"
    with pytest.raises(InputError, match=r"cell 1 .* arms of 2 and 12"):
        run(tmp_path, study, plugins=write(tmp_path, PLUGIN, "plugin.py"))


def test_a_failure_is_found_again(folder):
    efbench.load_plugins(folder / "plugin.py")
    replay = Replay(folder / "out", [])
    first = replay.failures(limit=3).iloc[0]
    assert first.error == "RuntimeError: unlucky"
    assert "unlucky" in replay.draw(replay.cell(str(first.cell)), first.replicate)[1][first.replicate]


def test_only_a_changed_generator_is_run_again(folder, tmp_path):
    import shutil

    shutil.copytree(folder / "out", tmp_path / "out")
    plugin = write(tmp_path, PLUGIN.replace("[1, 2]", "[1, 3]"), "plugin.py")
    assert stored_tests(run(tmp_path, STUDY, plugins=plugin, jobs=2)) == 5 * 400


def test_censored_data_and_no_null(tmp_path):
    study = "reps: 200\nscenarios: [{n: 50, generator: followed}]\nmethods: [logrank]"
    row = run(tmp_path, study, plugins=write(tmp_path, PLUGIN, "plugin.py"), jobs=2).summary.iloc[0]
    assert row.censored_x == pytest.approx(0.368, abs=0.02)
    assert row[["adjusted_power", "true_precedence", "size"]].isna().all()


def test_an_unknown_parameter(tmp_path):
    with pytest.raises(InputError, match=r"line 4: .* did you mean 'shift'"):
        load_study(write(tmp_path, STUDY.replace("shift:", "shfit:")), plugins=write(tmp_path, PLUGIN, "plugin.py"))
