"""Results folders that a release wrote open whole and resume, and their studies give the same data sets again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import efbench
from efbench.methods.built_in import built_in_names
from efbench.methods.registry import method_class
from efbench.study.execution.replay import Replay
from efbench.study.spec.keys import ENTERED
from efbench.study.store.folder import FORMAT
from tests.study.studies import stored_tests

STORES = Path(__file__).with_name("stores")
KEY = ["cell", "method", "replicate"]
each_store = pytest.mark.parametrize("name", sorted(path.name for path in STORES.iterdir()))


def raw_rows(folder):
    rows = pd.read_parquet(folder / "replicates").astype({"cell": str, "method": str})
    return rows.set_index(KEY).sort_index()


def run(folder, out, **settings):
    plugins = list(folder.glob("plugins.py"))
    return efbench.run_study(folder / "study.yaml", out, jobs=1, report=False, plugins=plugins, **settings)


def test_there_is_a_store_of_each_format():
    formats = {pd.read_json(path, typ="series")["format"] for path in STORES.glob("*/efbench.json")}
    assert formats == set(range(1, FORMAT + 1))


@each_store
def test_it_opens_whole(name):
    results, expected = efbench.load_results(STORES / name), pd.read_csv(STORES / name / "summary.csv")
    assert not results.missing
    assert [column for column in results.summary if column in expected] == list(expected)
    pd.testing.assert_frame_equal(results.summary[expected.columns], expected, check_dtype=False, rtol=1e-9)
    keys = {method.label: method.key for method in results.plan.methods}
    read = results.replicates.assign(method=lambda rows: rows.method.map(keys)).set_index(KEY)
    stored = raw_rows(STORES / name).loc[read.index]
    assert len(read) == expected.reps.sum()
    for column in ("estimate", "lower", "upper", "floor", "horizon", "truth", "permuted", "censored_x"):
        pd.testing.assert_series_equal(read[column], stored[column])
    assert read.error.isna().tolist() == stored.error.isna().tolist()


@each_store
def test_it_resumes_and_ends_as_a_new_run_would(name, tmp_path):
    kept = shutil.copytree(STORES / name, tmp_path / "kept")
    before, old_rows = efbench.load_results(kept), raw_rows(kept)
    reps = before.plan.cells[0].reps
    resumed, fresh = run(kept, kept, reps=reps + 2), run(kept, tmp_path / "fresh", reps=reps + 2)
    assert set(before.plan.reps) <= {key.removesuffix(ENTERED) for key in resumed.plan.reps}
    pd.testing.assert_frame_equal(raw_rows(kept).loc[old_rows.index, old_rows.columns], old_rows)
    pd.testing.assert_frame_equal(resumed.summary, fresh.summary, rtol=1e-6)

    current = [
        m for m in before.plan.methods if m.name not in built_in_names() or method_class(m.name).revision == m.revision
    ]
    reused = len(current) * len(before.plan.reps.keys() & resumed.plan.reps.keys()) * reps
    assert stored_tests(resumed) == len(old_rows) + stored_tests(fresh) - reused


def test_the_same_study_and_seed_give_the_same_data_sets(tmp_path):
    before, now = efbench.load_results(STORES / "designs"), run(STORES / "designs", tmp_path)
    old, new = (
        rows.groupby([rows.cell.astype(str).str.removesuffix(ENTERED), "replicate"]).statistic.first()
        for rows in (before.replicates, now.replicates)
    )
    pd.testing.assert_series_equal(new.loc[old.index], old, rtol=1e-12)


def test_only_trials_that_can_end_during_accrual_are_stale_and_they_still_replay(tmp_path, monkeypatch):
    monkeypatch.chdir(STORES / "designs")  # The stored study names its pilot file from there.
    before, now = efbench.load_results(STORES / "designs"), run(STORES / "designs", tmp_path)
    stale = [cell for cell in before.plan.cells if cell.key not in now.plan.reps]
    assert stale
    assert all("events 9" in cell.mechanism for cell in stale)
    replay = Replay(STORES / "designs", [])
    again = replay.rerun(stale[0], 0, *replay.draw(stale[0], 0))
    assert again.statistic.tolist() == pytest.approx(replay.stored(stale[0], 0).statistic.tolist())
