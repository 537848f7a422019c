"""Only what a method does with its data is stored as its failure."""

import os

import pytest

import efbench
from efbench import InputError
from efbench.api import run_shard
from efbench.methods import dispatch
from efbench.methods.classical.wilcoxon import Wilcoxon
from efbench.study.execution.runner import Resources
from efbench.study.spec.load import load_study
from tests.study.studies import SHIFT, command, one_rare_replicate, run, stored_tests, summary, write

PLUGIN = """
import os, re, signal, subprocess, sys, time
import efbench

def fault():
    exec(os.environ.get("FAULT", ""))

@efbench.method
def frail(x, y, above=-9.0):
    if x[0] > above:
        fault()
    return 0.5

@efbench.generator
def brittle(rng, n_x, n_y):
    x = rng.random(n_x)
    if x[0] > 0.9:
        fault()
    return x, rng.random(n_y)

@efbench.method
def bare(x, y):
    return {"statistic": y.mean() - x.mean()}
"""
GENERATED = "reps: 20\nscenarios: [{n: 5, generator: brittle}]\nmethods: [welch, wilcoxon]"
KILLED_FROM_OUTSIDE = "subprocess.run(['sh', '-c', f'kill -9 {os.getpid()}'])"
posix = pytest.mark.skipif(os.name != "posix", reason="sends signals")


@pytest.fixture
def plugin(tmp_path):
    return write(tmp_path, PLUGIN, "p.py")


def failed(results):
    return results.replicates.query("status == 'failed'")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("import not_installed", "p.py, line 6: ModuleNotFoundError"),
        pytest.param("bytearray(2**60)", "out of memory", marks=pytest.mark.validation),
        pytest.param(KILLED_FROM_OUTSIDE, "SIGKILL", marks=posix),
    ],
)
def test_a_machines_fault_stops_the_run_and_the_same_command_finishes_it(tmp_path, plugin, fault, cause):
    study, replicate = one_rare_replicate(tmp_path, "welch, {method: frail, above: ABOVE}")
    write(tmp_path, study)
    stopped = command(tmp_path, "run study.yaml --out out --jobs 1 --no-report --plugin p.py", FAULT=fault)
    assert (stopped.returncode, stopped.stdout) == (2, "")
    assert cause in stopped.stderr
    assert f"frail on replicate {replicate} of cell 1" in stopped.stderr
    assert "Traceback" not in stopped.stderr
    results = run(tmp_path, study, plugins=plugin)
    assert (stored_tests(results), len(failed(results))) == (24, 0)


def test_so_does_one_in_a_generator(tmp_path, plugin, monkeypatch):
    monkeypatch.setenv("FAULT", "raise MemoryError")
    with pytest.raises(OSError, match="out of memory, during the drawing of replicate"):
        run(tmp_path, GENERATED, plugins=plugin)
    assert not efbench.load_results(tmp_path / "out").summary.failed.any()


def fail_with(monkeypatch, error):
    evaluate = Wilcoxon.evaluate

    def failing(self, arms, request):
        if (arms.x.lower[:, 0] > 1).any():
            raise error
        return evaluate(self, arms, request)

    monkeypatch.setattr(Wilcoxon, "evaluate", failing)


def test_so_does_one_in_a_built_in_method(tmp_path, monkeypatch):
    run(tmp_path, out="whole")
    with monkeypatch.context() as short:
        fail_with(short, MemoryError())
        with pytest.raises(OSError, match="out of memory, during wilcoxon on"):
            run(tmp_path)
    run(tmp_path)
    assert summary(tmp_path) == summary(tmp_path, "whole")


@pytest.mark.parametrize(("error", "on_request"), [(MemoryError(), False), (ArithmeticError(), True)])
def test_stored_failures_are_retried(tmp_path, monkeypatch, error, on_request):
    run(tmp_path, out="whole")
    with monkeypatch.context() as earlier:
        earlier.setattr(dispatch, "is_machine_fault", lambda _: False)  # as in release 0.1.0
        fail_with(earlier, error)
        failures = len(failed(run(tmp_path)))
    assert failures > 100
    if on_request:
        assert stored_tests(run(tmp_path)) == 2400
    for _ in range(2):
        results = run(tmp_path, retry_failed=on_request)
        assert stored_tests(results) == 2400 + failures
    assert results.replicates.error.isna().all()
    assert summary(tmp_path) == summary(tmp_path, "whole")


@pytest.mark.parametrize(
    "hang", ["time.sleep(600)", pytest.param("re.match('(a+)+$', 'a' * 99 + 'b')", marks=pytest.mark.validation)]
)
def test_a_time_limit_fails_one_replicate_until_it_is_raised(tmp_path, plugin, monkeypatch, hang):
    study, replicate = one_rare_replicate(tmp_path, "welch, {method: frail, above: ABOVE}")
    monkeypatch.setenv("FAULT", hang)
    for _ in range(2):
        results = run(tmp_path, f"{study}\ntime_limit: 1", plugins=plugin)
        (row,) = failed(results).itertuples()
        assert (stored_tests(results), row.method, row.replicate) == (24, "frail", replicate)
        assert "time_limit" in row.error
        monkeypatch.setenv("FAULT", "")
    assert failed(run(tmp_path, f"{study}\ntime_limit: 100", plugins=plugin)).empty


def test_a_shard_is_too_small_to_judge_a_cell_by(tmp_path):
    write(tmp_path, "reps: 40\nscenarios: [{n: 5, x: {family: normal}}]\nmethods: [{method: ef-dpm, transform: log}]")
    study = load_study(tmp_path / "study.yaml")
    run_shard(study, tmp_path / "out", "1/4", Resources(jobs=1), report=False)
    assert len(failed(efbench.load_results(tmp_path / "out"))) == 10


def test_importing_does_not_count_towards_a_time_limit(tmp_path, plugin, monkeypatch):
    write(tmp_path, "import time; time.sleep(2)", "large_library.py")
    monkeypatch.setenv("FAULT", "import large_library")
    study, _ = one_rare_replicate(tmp_path, "frail")
    assert failed(run(tmp_path, f"{study}\ntime_limit: 1", plugins=plugin)).empty


@pytest.mark.validation
@pytest.mark.parametrize("fault", ["time.sleep(600)", "os.abort()", "os.kill(os.getpid(), 9)"])
def test_a_generator_that_hangs_or_crashes_fails_its_replicate_for_every_method(tmp_path, plugin, monkeypatch, fault):
    monkeypatch.setenv("FAULT", "1 / 0")
    expected = failed(run(tmp_path, GENERATED, "raising", plugins=plugin))[["method", "replicate"]]
    monkeypatch.setenv("FAULT", fault)
    found = failed(run(tmp_path, f"{GENERATED}\ntime_limit: 1", plugins=plugin, jobs=2))
    assert len(found) > 0
    assert found[["method", "replicate"]].equals(expected)


@pytest.mark.parametrize(
    ("sizes", "method", "more", "cause"),
    [
        ("[20, 400]", "{method: wilcoxon, exact: true}", "", "too large for `exact`"),
        ("[1, 20]", "welch", "", "at least 2 observations"),
        ("20", "frail", "alternative: less", "cannot be one-sided"),
    ],
)
def test_what_is_sure_to_fail_is_refused_first(tmp_path, plugin, sizes, method, more, cause):
    study = f"scenarios: [{{n: {sizes}, x: {{family: normal}}}}]\nmethods: [{method}]\n{more}"
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        run(tmp_path, study, plugins=plugin)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("method", "fault", "cause"),
    [
        ("bare", "", "gives no p-value"),
        ("{method: ef-dpm, transform: log}", "", "needs positive values"),
        pytest.param("frail", "sys.exit()", "exited", marks=pytest.mark.validation),
        pytest.param("frail", "os._exit(1)", "died each time", marks=pytest.mark.validation),
    ],
)
def test_what_only_a_call_can_show_is_refused_with_no_failure_stored(
    tmp_path, plugin, monkeypatch, method, fault, cause
):
    monkeypatch.setenv("FAULT", fault)
    with pytest.raises(InputError, match=f"cannot work in cell 1 .*{cause}"):
        run(tmp_path, SHIFT.replace("logrank", method).replace("[10, 20]", "20"), plugins=plugin, reps=8)
    assert not efbench.load_results(tmp_path / "out").summary.failed.any()
