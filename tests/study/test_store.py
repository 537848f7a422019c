import errno
from pathlib import Path

import pandas as pd
import pytest

import efbench
from efbench.errors import InputError
from efbench.study.execution.activity import Activity
from efbench.study.execution.worker import run_task
from efbench.study.store import folder, parquet
from efbench.study.store.replicates import Span, Store
from tests.study.studies import SHIFT, run, stored_tests, summary, write


def files(tmp_path):
    return sorted((tmp_path / "out/replicates").glob("*.parquet"))


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:999] + bytes([b[999] ^ 1]) + b[1000:]]
)
def test_a_damaged_file_is_named_kept_and_recomputed(tmp_path, capsys, damage):
    run(tmp_path)
    before, victim = summary(tmp_path), files(tmp_path)[0]
    victim.write_bytes(damage(victim.read_bytes()))
    assert efbench.load_results(tmp_path / "out").missing
    assert victim.exists()
    assert stored_tests(run(tmp_path)) == 2400
    assert summary(tmp_path) == before
    assert capsys.readouterr().err.count(f"{victim} is damaged") == 2
    assert len(list(victim.parent.glob("*.damaged"))) == 1


def test_a_damaged_plan_is_restored(tmp_path):
    run(tmp_path)
    write(tmp_path / "out", '{"format": 1, "pl', "efbench.json")
    with pytest.raises(InputError, match="damaged"):
        efbench.load_results(tmp_path / "out")
    assert stored_tests(run(tmp_path)) == 2400


@pytest.mark.parametrize("name", ["summary.csv", "efbench.json"])
def test_a_folder_of_other_things_is_left_alone(tmp_path, name):
    (tmp_path / "out").mkdir()
    mine = write(tmp_path / "out", "mine", name)
    with pytest.raises(InputError, match="holds other files"):
        run(tmp_path)
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(folder, "FORMAT", 99)
        future.setattr(parquet, "FORMAT", 99)
        run(tmp_path)
    for attempt in (
        lambda: run(tmp_path),
        lambda: efbench.load_results(tmp_path / "out"),
        lambda: Store([tmp_path / "out"]),
    ):
        with pytest.raises(InputError, match="newer format 99"):
            attempt()


def test_a_full_disk_stops_the_run_and_loses_nothing_stored(tmp_path, monkeypatch):
    run(tmp_path, out="whole")
    run(tmp_path, reps=100)
    write_bytes = Path.write_bytes

    def full(path, content):
        if path.parent.name != "replicates":
            return write_bytes(path, content)
        write_bytes(path, content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as disk:
        disk.setattr(Path, "write_bytes", full)
        with pytest.raises(OSError, match=r"cannot write .* No space left"):
            run(tmp_path)
    assert not list((tmp_path / "out").rglob("*.tmp"))
    assert stored_tests(run(tmp_path)) == 2400
    assert summary(tmp_path) == summary(tmp_path, "whole")


def test_an_open_file_stays_one_file_and_can_be_read_as_it_grows(tmp_path):
    from efbench.study.execution.schedule import Schedule
    from efbench.study.spec.load import load_study

    study = load_study(write(tmp_path, SHIFT))
    folder.claim(tmp_path / "out", study.plan)
    writer, span = (
        parquet.ReplicateWriter(tmp_path / "out/replicates"),
        Span(study.plan.cells[0].key, (study.plan.methods[0].key,), 0, 5),
    )
    rows = run_task(Schedule(study.workload).task_of(list(span.cut(1))), Activity()).computed
    writer.add(rows[0])
    writer.flush()
    reader = Store([tmp_path / "out"])
    for later in rows[1:]:
        writer.add(later)
        writer.flush()
    assert len(files(tmp_path)) == 1
    assert next(reader.read([span], ["pvalue"]))["pvalue"][0, 0] == rows[0].columns["pvalue"][0]
    assert reader.missing([span]) == [span._replace(start=1)]
    reader.refresh()
    assert not reader.missing([span])


def test_many_reads_and_files_give_the_plain_answer(tmp_path):
    study = "reps: 70000\nscenarios: [{n: 8, x: {family: normal}, y: {shift: 1}}]\nmethods: [welch, logrank]"
    results = run(tmp_path, study)
    plain = pd.read_parquet(tmp_path / "out/replicates").assign(rejected=lambda rows: rows.pvalue <= 0.05)
    rates = plain.groupby(["cell", "method"], observed=True).rejected.mean()
    assert sorted(results.summary.rejection_rate) == pytest.approx(sorted(rates))
    assert len(results.replicates) == len(plain) == 280_000
    assert 1 < len(files(tmp_path)) <= 5
