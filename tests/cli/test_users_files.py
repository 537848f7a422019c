"""No command replaces or deletes a user's file, and no folder shows two studies."""

import os
import shutil
import time
from pathlib import Path

import pandas as pd
import pytest

from efbench.api import load_results
from efbench.report.study.outputs import StudyOutputs
from tests.study.studies import SHIFT, contents, put, write

RUN = "run study.yaml --out out --jobs 1 --reps 20"
FIT = "fit bmt --group group --x AML-high --y ALL --value t1 --event d1 --model ef-dp --no-side-by-side --out fit"
RELEASED = Path(__file__).parents[1] / "release/stores/pooled"


def outputs(folder):
    return {name for name in contents(folder) if not name.startswith(("replicates/", "efbench.json", "study.yaml"))}


def test_a_report_among_the_users_files(efbench, tmp_path):
    efbench(f"{RUN} --no-report")
    paper = tmp_path / "paper"
    mine = put(paper, "summary.csv", "tables/power.tex", "tables/power-2.tex", "figures/power-2.pdf", "report.html")
    assert "summary.csv is not efbench's own" in efbench("report out --out paper", status=2)
    assert contents(paper) == mine
    (paper / "summary.csv").unlink()
    del mine["summary.csv"]
    efbench("report out --out paper --alpha 0.01")
    assert f"the report is {Path('paper/report.efbench.html')}" in efbench.stderr
    now = contents(paper)
    assert mine.items() < now.items()
    assert set(pd.read_csv(paper / "summary.csv").alpha) == set(pd.read_csv(paper / "tables/power.csv").alpha) == {0.01}
    assert "α = 0.01" in now["tables/power.md"].decode()
    assert rb"$\alpha$ = 0.01" in now["tables/power.efbench.tex"]
    assert all(b"at alpha 0.01" in now[f"figures/size.{suffix}"] for suffix in ("svg", "pdf"))


def test_outputs_that_a_run_does_not_refresh_go(efbench, tmp_path):
    efbench(RUN)
    whole = outputs(tmp_path / "out")
    efbench(f"{RUN} --no-report")
    assert outputs(tmp_path / "out") == whole
    put(tmp_path / "out", "tables/power.tex")
    write(tmp_path, SHIFT + "alpha: 0.1")
    efbench(f"{RUN} --no-report")
    assert outputs(tmp_path / "out") == {"summary.csv", "timings.csv", "tables/power.tex"}
    assert "power.tex" in efbench.stderr
    write(tmp_path, SHIFT.replace("seed: 1", "seed: 2"))
    efbench(f"{RUN} --shard 1/2")
    assert outputs(tmp_path / "out") == {"tables/power.tex"}


def test_an_edited_summary_stops_a_run_before_it_changes_anything(efbench, tmp_path):
    efbench(f"{RUN} --no-report")
    put(tmp_path / "out", "summary.csv")
    before = contents(tmp_path / "out")
    assert "was edited" in efbench(f"{RUN} --reps 30", status=2)
    assert contents(tmp_path / "out") == before


def test_a_report_does_not_go_into_another_studys_folder(efbench, tmp_path):
    efbench(f"{RUN} --no-report")
    write(tmp_path, SHIFT.replace("seed: 1", "seed: 2"))
    efbench(f"{RUN} --no-report --out other")
    assert "different studies" in efbench("report other --out out", status=2)


def test_files_among_the_replicates_and_an_edited_plan(efbench, tmp_path):
    efbench(f"{RUN} --no-report")
    mine = put(tmp_path / "out", "replicates/mine.parquet", "replicates/efbench-copy.parquet", "efbench.json")
    efbench(f"{RUN} --no-report")
    mine["_efbench.json.damaged"] = mine.pop("efbench.json")
    assert mine.items() < contents(tmp_path / "out").items()


def test_replay_screen_and_new(efbench, tmp_path):
    efbench(f"{RUN} --no-report")
    mine = put(tmp_path, "mine.csv", "x.svg", "study.schema.json")
    screen = "screen bmt --group group --x AML-high --y ALL --feature t1 --method wilcoxon --jobs 1 --out"
    for command in ("replay out --cell 1 --replicate 0 --data", screen):
        assert "mine.csv is not efbench's own" in efbench(f"{command} mine.csv", status=2)
    for number in (1, 2):
        efbench(f"replay out --cell 1 --replicate {number} --data data.csv")
        assert "Wrote x.csv and x.efbench.svg" in efbench(f"{screen} x.csv --seed {number}")
        efbench(f"new study{number}")
    assert "study.schema.efbench.json" in (tmp_path / "study2.yaml").read_text(encoding="utf-8")
    assert mine.items() < contents(tmp_path).items()


def forget(folder, last):
    """Leave the folder as release 0.1.0 would have an hour ago: without a record, and with `last` written last."""
    shutil.rmtree(folder / ".efbench")
    for path in folder.rglob("*"):
        os.utime(path, (time.time(), 1e9 + (path.name in last)))


def edit(path):
    path.write_bytes(path.read_bytes().replace(b"0", b"1", 1))
    return path.read_bytes()


def test_a_fit_without_a_record(efbench, tmp_path):
    efbench(f"{FIT} --draws 100")
    forget(tmp_path / "fit", ["report.html"])
    mine = put(tmp_path / "fit", "figures/mine.pdf") | {"figures/roc.svg": edit(tmp_path / "fit/figures/roc.svg")}
    before = outputs(tmp_path / "fit")
    efbench(f"{FIT} --draws 120")
    assert outputs(tmp_path / "fit") == before | {"figures/roc.efbench.svg"}
    assert mine.items() < contents(tmp_path / "fit").items()


def test_a_report_without_a_record(efbench, tmp_path):
    efbench(RUN)
    (out := tmp_path / "out").joinpath(".report-0123456789abcdef").touch()
    forget(out, ["report.html", ".report-0123456789abcdef"])
    page = (out / "report.html").read_bytes()
    mine = put(out, "tables/power-2.tex") | {"tables/size.md": edit(out / "tables/size.md")}
    efbench(f"{RUN} --reps 30 --no-report")
    assert outputs(out) == {"summary.csv", "timings.csv", *mine}
    assert mine.items() < contents(out).items()
    assert (out / ".efbench/earlier/report.html").read_bytes() == page


def test_a_summary_at_another_alpha_without_a_record(efbench, tmp_path):
    efbench(f"{RUN} --no-report")
    StudyOutputs(out := tmp_path / "out").write(load_results(out, alpha=0.2), report=False)
    forget(out, ["summary.csv"])
    efbench(f"{RUN} --no-report")
    assert set(pd.read_csv(out / "summary.csv").alpha) == {0.05}


@pytest.mark.parametrize(
    "change", [None, lambda text: text + "# checked\n", lambda text: text.replace(",0.5,", ",0.6,", 1), str.upper]
)
def test_the_summary_of_a_released_folder(efbench, tmp_path, change):
    out = shutil.copytree(RELEASED, tmp_path / "out", copy_function=shutil.copyfile)
    command = "run out/study.yaml --out out --jobs 1 --no-report --reps 2"
    if change:
        (out / "summary.csv").write_text(mine := change((out / "summary.csv").read_text()))
        assert "summary.csv" in efbench(command, status=2)
        assert (out / "summary.csv").read_text() == mine
    else:
        efbench(command)
        assert set(pd.read_csv(out / "summary.csv").reps) == {2}
