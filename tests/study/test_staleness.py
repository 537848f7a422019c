"""A result is stale when the code behind it changed, and the store knows what computed each part."""

import json
import platform
import shutil
import sys
from pathlib import Path

import pytest

import efbench
from efbench.study.execution import origin
from tests.study.studies import SHIFT, command, run, stored_tests, write

PLUGIN = """
import efbench
from lab.sizes import SPREAD

@efbench.method
def helped(x, y):
    import helper
    return helper.pvalue()

@efbench.generator
def spread(rng, n_x, n_y):
    return rng.normal(0, SPREAD, n_x), rng.normal(0, SPREAD, n_y)
"""
MODULES = {
    "helper.py": "from lab import levels\ndef pvalue():\n    return levels.LEVEL",
    "lab/__init__.py": "",
    "lab/sizes.py": "SPREAD = 1",
    "lab/levels.py": "from .base import BASE\nLEVEL = BASE",
    "lab/base.py": "BASE = 0.5",
}
STUDY = "reps: 10\nscenarios: [{n: 5, generator: spread}]\nmethods: [helped, welch]"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "lab").mkdir()
    for name, text in MODULES.items():
        write(tmp_path, text, name)
    write(tmp_path, PLUGIN, "p.py")
    return tmp_path


def column(results, method, name):
    return results.replicates.query("method == @method")[name].to_numpy()


def test_editing_a_module_recomputes_what_imports_it_on_the_same_random_numbers(folder):
    first = run(folder, STUDY, plugins=folder / "p.py")
    write(folder, "BASE = 0.5  # a comment", "lab/base.py")
    assert stored_tests(run(folder, STUDY, plugins=folder / "p.py")) == 20
    write(folder, "BASE = 0.2", "lab/base.py")
    second = run(folder, STUDY, plugins=folder / "p.py")
    assert (stored_tests(second), set(column(second, "helped", "pvalue"))) == (30, {0.2})
    write(folder, "SPREAD = 2", "lab/sizes.py")
    third = run(folder, STUDY, plugins=folder / "p.py")
    assert column(third, "welch", "estimate") == pytest.approx(2 * column(first, "welch", "estimate"))


def test_the_modules_travel_as_they_were_when_loaded(folder):
    efbench.load_plugins(folder / "p.py")
    shutil.rmtree(folder / "lab")
    write(folder, "raise RuntimeError", "helper.py")
    assert set(column(run(folder, STUDY), "helped", "pvalue")) == {0.5}


def test_loading_again_takes_up_an_edited_module(folder):
    for level in (0.5, 0.25):
        write(folder, f"BASE = {level}", "lab/base.py")
        efbench.load_plugins(folder / "p.py")
        assert efbench.compare([1, 2], [3, 4], "helped").pvalue == level


def test_a_function_in_a_script_follows_its_modules_too(folder):
    script = """
import efbench
from helper import pvalue
efbench.method(lambda x, y: pvalue(), name="helped")
study = {"reps": 3, "scenarios": [{"n": 5, "x": {"family": "normal"}}], "methods": ["helped"]}
print(efbench.run_study(study, "out", jobs=1, report=False).replicates.pvalue.max())
raise SystemExit
"""
    for level in (0.5, 0.25):
        write(folder, f"BASE = {level}", "lab/base.py")
        assert command(folder, "", script).stdout == f"{level}\n"


def test_each_part_keeps_the_versions_that_computed_it(tmp_path, monkeypatch):
    now = run(tmp_path, reps=10, out="fresh")
    assert not now.notes
    with monkeypatch.context() as earlier:
        earlier.setattr(
            origin, "_origin", lambda names, real=origin._origin: real(names).replace('"scipy": "', '"scipy": "0.')
        )
        run(tmp_path, reps=10)
    (scipy,) = now.versions["scipy"]
    assert run(tmp_path, reps=10).versions["scipy"] == [f"0.{scipy}"]
    grown = run(tmp_path, reps=20, report=True)
    assert f"processors: scipy 0.{scipy} and {scipy}. " in str(grown)
    assert f"scipy 0.{scipy} and {scipy}," in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    parts = grown.store.segments(grown.plan.cells[0].key, grown.plan.methods[0].key)
    assert {json.loads(part.origin)["scipy"] for part in parts if part.start < 10} == {f"0.{scipy}"}


def test_a_released_folder_keeps_its_versions(tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "release/stores/plugin", tmp_path / "out")
    stored = json.loads((out / "efbench.json").read_bytes())
    stored["plan"]["versions"]["scipy"] = "0.1"
    write(out, json.dumps(stored), "efbench.json")
    results = efbench.run_study(out / "study.yaml", out, jobs=1, reps=22, plugins=out / "plugins.py", report=False)
    assert (
        results.versions["scipy"]
        == efbench.load_results(out).versions["scipy"]
        == ["0.1", sys.modules["scipy"].__version__]
    )


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 processor")
def test_a_processor_without_fused_multiply_add_is_noticed(tmp_path):
    study = SHIFT.replace("wilcoxon, logrank", "welch")
    run(tmp_path, study, reps=10)
    done = command(
        tmp_path,
        "run study.yaml --out out --jobs 1 --reps 20 --no-report",
        NUMBA_CPU_NAME="x86-64",
        NUMBA_CPU_FEATURES="",
    )
    assert "mix different versions or processors: processor " in done.stdout
    assert " x86-64 (" in done.stdout
