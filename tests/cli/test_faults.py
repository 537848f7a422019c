"""No ordinary fault ends in a traceback, and a plug-in's output stays out of ours."""

import json
import os

import pytest

from efbench.machine import worker_count
from efbench.study.execution import runner
from tests.study.studies import SHIFT, command, contents, write

DATA = "bmt --group group --x AML-high --y ALL"
FIT = f"fit {DATA} --value t1 --model ef-dp --no-side-by-side --out fit"
COMPARE = f"compare {DATA} --value t1 --plugin p.py --method mine --json"
NOISY = """
import ctypes, os, sys
import efbench

def talk():
    print("chatter")
    print("chatter", file=sys.__stdout__)
    os.write(1, b"chatter")
    ctypes.CDLL(None).printf(b"chatter")

talk()

@efbench.method
def mine(x, y, rng):
    talk()
    return rng.random() ** (1 + 50 * abs(y.mean() - x.mean()))

@efbench.generator(null={"shift": 0}, precedence=lambda shift: talk() or 0.5 + shift / 4)
def made(rng, n_x, n_y, shift=0.0):
    talk()
    return rng.random(n_x), rng.random(n_y) + shift
"""
posix = pytest.mark.skipif(os.name != "posix", reason="uses the C library or limits")


def assert_explained(done, words):
    assert done.returncode == 2, done.stderr
    assert words in done.stderr
    assert "Traceback" not in done.stderr


@posix
@pytest.mark.parametrize(
    "line",
    [
        COMPARE,
        "run study.yaml --plugin p.py --jobs 1 --no-report",
        pytest.param(
            "samplesize study.yaml --plugin p.py --jobs 1 --json --precision 0.5", marks=pytest.mark.validation
        ),
        pytest.param(
            f"screen {DATA} --feature t* --plugin p.py --method mine --set calibration=none --jobs 2 --out x.csv",
            marks=pytest.mark.validation,
        ),
    ],
)
def test_what_a_plugin_prints_goes_to_stderr(tmp_path, line):
    write(tmp_path, NOISY, "p.py")
    write(tmp_path, "reps: 5\nscenarios: [{n: 5, generator: {name: made, shift: 1}}]\nmethods: [mine]")
    done = command(tmp_path, line)
    assert done.returncode == 0, done.stderr
    assert "chatter" in done.stderr
    assert "chatter" not in done.stdout
    assert json.loads(done.stdout) if "--json" in line else done.stdout


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("sys.exit(0)", "exited with the status 0"),
        ("os._exit(0)", "exited with the status 0"),
        ("1 / 0", "ZeroDivision"),
    ],
)
def test_a_plugin_that_exits_or_raises_in_compare(tmp_path, body, cause):
    write(tmp_path, f"import os, sys, efbench\n@efbench.method\ndef mine(x, y):\n    {body}", "p.py")
    done = command(tmp_path, COMPARE)
    assert_explained(done, cause)
    assert "p.py, line 4" in done.stderr


def test_a_slow_plugin_in_compare_is_named(efbench, tmp_path, monkeypatch):
    monkeypatch.setattr("efbench.waiting.PATIENCE", 0.05)
    write(tmp_path, "import time, efbench\n@efbench.method\ndef mine(x, y):\n    return time.sleep(1) or 1", "p.py")
    efbench(COMPARE)
    assert "waiting for the plug-in mine" in efbench.stderr


@posix
def test_a_fit_on_a_full_disk_keeps_the_earlier_one(efbench, tmp_path):
    efbench(f"{FIT} --draws 100")
    before = contents(tmp_path / "fit")
    for room in (10_000, 150_000):  # too little for the draws, and for the page
        full = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
        assert_explained(command(tmp_path, f"{FIT} --draws 100 --seed 2", full), "cannot write")
        assert contents(tmp_path / "fit") == before


def test_a_fit_beyond_the_memory(efbench, monkeypatch):
    assert "GB of memory" in efbench(f"{FIT} --draws 10000000 --chains 1000", status=2)
    monkeypatch.setattr("efbench.analysis.fit.analyse", lambda *_: bytearray(2**60))
    assert "out of memory" in efbench(FIT, status=2)


@posix
def test_names_that_the_locale_cannot_decode(tmp_path):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert command(tmp_path, "new né", **ascii_only).returncode == 0
    assert 'name: "né"' in (tmp_path / "né.yaml").read_text(encoding="utf-8")
    write(tmp_path, SHIFT, "né.yaml")
    done = command(tmp_path, "run né.yaml --jobs 1 --reps 5 --out à", **ascii_only)
    assert done.returncode == 0, done.stderr
    assert_explained(command(tmp_path, "run né.yaml --jobs 1 --reps 5", **ascii_only), "PYTHONUTF8=1")


def test_a_version_of_yaml_that_does_not_exist(efbench, tmp_path):
    write(tmp_path, f"%YAML 1.3\n---{SHIFT}")
    assert "study.yaml" in efbench("check study.yaml", status=2)


@pytest.mark.parametrize("jobs", ["", "--jobs 4"])
def test_slurms_grant_is_kept(efbench, monkeypatch, jobs):
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "8")
    assert (worker_count(), worker_count(4)) == (8, 4)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setattr(runner, "_ALONE_SECONDS", 0)
    monkeypatch.setattr(runner, "Processes", lambda _: pytest.fail("workers were started"))
    efbench(f"run study.yaml --no-report {jobs}")
    assert ("Slurm granted 1 CPU" in efbench.stderr) == bool(jobs)
    assert "with --jobs 1," in efbench("check study.yaml --reps 5")
