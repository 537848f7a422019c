"""A run computes only what is missing, and ends with the same bytes however it got there."""

import pandas as pd
import pytest

import efbench
from efbench.api import run_shard
from efbench.errors import InputError
from efbench.study.execution import worker
from efbench.study.execution.runner import Resources
from efbench.study.spec.load import load_study
from tests.study.studies import SHIFT, run, stored_tests, summary, write

CELL = 300
SEEDED = SHIFT.replace("logrank]", "{method: welch, calibration: permutation}]")
"""Its second method draws on its seeds, and has p-values that depend on the whole cell."""


def test_workers_and_chunks_change_nothing(tmp_path, monkeypatch):
    whole = run(tmp_path, SEEDED, "one")
    run(tmp_path, SEEDED, "two", jobs=2)
    monkeypatch.setattr(worker, "DEADLINE_SECONDS", 0)
    monkeypatch.setattr(worker, "CALL_SECONDS", 0.01)
    assert stored_tests(run(tmp_path, SEEDED, "cut")) == 8 * CELL
    assert summary(tmp_path, "one") == summary(tmp_path, "two") == summary(tmp_path, "cut")
    assert whole.replicates.query("method != 'wilcoxon'").statistic.is_unique


def test_the_order_in_the_file_changes_nothing(tmp_path):
    first = run(tmp_path, SHIFT + "baseline: logrank", "a").summary
    swapped = (
        SHIFT.replace("10, 20", "20, 10").replace("0, 0.8", "0.8, 0").replace("wilcoxon, logrank", "logrank, wilcoxon")
    )
    second = run(tmp_path, swapped, "b").summary
    pd.testing.assert_frame_equal(*(t.sort_values(["cell", "method"], ignore_index=True) for t in (first, second)))


def test_500_grown_to_1000_and_back(tmp_path):
    run(tmp_path, SEEDED, "whole", reps=1000)
    run(tmp_path, SEEDED, reps=500)
    half = summary(tmp_path)
    assert stored_tests(run(tmp_path, SEEDED, reps=1000)) == 8000
    assert summary(tmp_path) == summary(tmp_path, "whole")
    assert stored_tests(run(tmp_path, SEEDED, reps=500)) == 8000
    assert summary(tmp_path) == half


@pytest.mark.parametrize(
    ("old", "new", "added"),
    [
        ("name: shift", "name: renamed", 0),
        ("logrank]", "{method: logrank, label: LR}]", 0),
        ("seed: 1", "seed: 1\nalpha: 0.1", 0),
        ("logrank]", "logrank, welch]", 4),
        ("logrank]", "{method: logrank, horizon: 1}]", 4),
        ("0, 0.8", "0, 0.8, 1", 4),
        ("0, 0.8", "0, 0.9", 4),
        ("seed: 1", "seed: 2", 8),
        ("seed: 1", "seed: 1\nalternative: less", 8),
    ],
)
def test_a_change_computes_only_what_it_affects(tmp_path, old, new, added):
    run(tmp_path)
    assert stored_tests(run(tmp_path, SHIFT.replace(old, new))) == (8 + added) * CELL
    run(tmp_path, SHIFT.replace(old, new), "fresh")
    assert summary(tmp_path) == summary(tmp_path, "fresh")


def test_a_changed_pilot_recomputes_its_cells(tmp_path):
    study = SHIFT.replace("methods", "  - {n: 9, x: {family: empirical, file: p.csv, column: v}}\nmethods")
    for values, cells in (("1\n2\n4", 5), ("4\n1\n2", 5), ("1\n2\n5", 6)):
        write(tmp_path, f"v\n{values}\n", "p.csv")
        assert stored_tests(run(tmp_path, study)) == 2 * cells * CELL


def shard(tmp_path, out, part, text=SEEDED):
    return run_shard(
        load_study(write(tmp_path, text)), tmp_path / out, part, Resources(1, progress=False), report=False
    )


def test_three_shards_merge_and_what_is_missing_is_named(tmp_path):
    whole = run(tmp_path, SEEDED, "whole")
    for number in "123":
        assert shard(tmp_path, number, f"{number}/3") is None
    assert efbench.load_results(*(tmp_path / name for name in "3121")).summary.equals(whole.summary)
    partial = efbench.load_results(tmp_path / "1", tmp_path / "3")
    assert set(partial.summary.reps) == {200}
    assert "800 of 2,400 tests are missing: replicates 100 to 199 of shift, n = 10" in partial.notes[0]
    assert partial.notes[0].endswith("Of the 3 shards, these are unfinished: 2.")


def test_the_last_shard_of_a_shared_folder_summarises(tmp_path):
    run(tmp_path, SEEDED, "whole")
    assert [shard(tmp_path, "out", f"{number}/3") is None for number in (3, 1, 2)] == [True, True, False]
    assert summary(tmp_path) == summary(tmp_path, "whole")


def test_different_studies_are_not_merged(tmp_path):
    shard(tmp_path, "a", "1/2", SHIFT)
    shard(tmp_path, "b", "2/2", SHIFT.replace("seed: 1", "seed: 2"))
    with pytest.raises(InputError, match="different studies"):
        efbench.load_results(tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize("part", ["0/3", "4/3", "1", "a/b"])
def test_a_bad_shard(tmp_path, part):
    with pytest.raises(InputError, match="I/N"):
        shard(tmp_path, "out", part)


def test_a_precision_is_met_without_waste_and_a_tighter_one_goes_on(tmp_path):
    run(tmp_path, SHIFT.replace("reps: 300", "precision: 0.02"))
    study = SHIFT.replace("reps: 300", "precision: 0.01")
    rows = run(tmp_path, study).summary
    assert rows.groupby("cell").rejection_mcse.max().between(0.007, 0.01).all()
    assert rows[rows.is_null].reps.max() < rows[~rows.is_null].reps.min() / 2
    run(tmp_path, study, "fresh")
    assert summary(tmp_path) == summary(tmp_path, "fresh")


def test_a_precision_of_adjusted_power_and_its_cap(tmp_path, capsys):
    rows = run(tmp_path, SHIFT.replace("reps: 300", "precision: {mcse: 0.01, of: adjusted_power}")).summary
    assert rows.adjusted_mcse.max() <= 0.01
    rows = run(tmp_path, SHIFT.replace("reps: 300", "precision: {mcse: 0.001, max_reps: 500}")).summary
    assert set(rows.reps) == {500}
    assert "stopped at max_reps" in capsys.readouterr().err


def test_a_report_is_written_again_only_when_it_would_change(tmp_path, monkeypatch):
    written = []

    def report_files(results):
        written.append(results.plan.cells[0].reps)
        return {"report.html": ""}

    monkeypatch.setattr("efbench.report.study.page.report_files", report_files)
    for reps in (20, 20, 30, 20):
        run(tmp_path, reps=reps, report=True)
    assert written == [20, 30, 20]


def test_labels_do_not_become_formulas_and_names_do_not_become_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = write(tmp_path, SHIFT.replace("logrank]", "{method: logrank, label: '=1+1'}]") + "name: ../../up")
    results = efbench.run_study(study, jobs=1, report=False)
    assert results.summary.method[1] == "=1+1"
    assert pd.read_csv(tmp_path / "results/up/summary.csv").method[1] == "'=1+1"
