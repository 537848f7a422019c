import json

import pandas as pd
import pytest

from efbench.io.document import Document
from efbench.study.spec.bundled import bundled
from tests.study.studies import SHIFT, write


def test_run_prints_the_table_of_its_summary(efbench):
    printed = efbench("run study.yaml --jobs 1 --no-report")
    rows = pd.read_csv("results/study/summary.csv")
    assert list(rows.columns[:13]) == [
        *("scenario", "n_x", "n_y", "y.shift", "method", "is_null", "true_precedence", "reps", "failed"),
        *("rejection_rate", "rejection_mcse", "adjusted_power", "adjusted_mcse"),
    ]
    effect = rows[rows["y.shift"] == 0.8]
    lines = [line.replace("*", "").split() for line in printed.splitlines()]
    for measure in ("rejection_rate", "adjusted_power"):
        assert ["0.8", *(f"{rate:.3f}" for rate in effect[measure])] in lines
    assert "0 failed" in printed


def test_published_figures_stand_beside_ours(efbench, tmp_path):
    write(tmp_path, SHIFT + "published: {source: A paper, columns: [n, y.shift, T], rows: [[20, 0.8, 0.123]]}")
    printed = efbench("run study.yaml --jobs 1 --no-report")
    assert all(text in printed for text in ("[T]", "0.123", "A paper"))


def test_report_merges_shards_at_another_alpha(efbench, tmp_path):
    for number in (1, 2):
        assert efbench(f"run study.yaml --jobs 1 --shard {number}/2 --out part{number}") == ""
    assert "alpha 0.1" in efbench("report part1 part2 --alpha 0.1 --out merged")
    assert set(pd.read_csv("merged/summary.csv").reps) == {300}
    assert "<svg" in (tmp_path / "merged/report.html").read_text(encoding="utf-8")


def test_replayed_data_give_the_stored_result_through_compare(efbench):
    efbench("run study.yaml --jobs 1 --out out --no-report")
    key = pd.read_csv("out/summary.csv").cell[2]
    assert key in efbench("replay out")
    stored = efbench(f"replay out --cell {key[:8]} --replicate 217 --data d.csv")
    assert stored == efbench("replay out --cell 2 --replicate 217 --data d.csv --rerun")
    (again,) = json.loads(efbench("compare d.csv --group arm --lower lower --upper upper --method logrank --json"))
    assert f"{again['pvalue']:.6g}" in stored


def test_check_lists_cells_and_writes_nothing(efbench, tmp_path):
    printed = efbench("check study.yaml")
    assert all(text in printed for text in ("4 cells", "0.7142", "Estimated run time"))
    assert [path.name for path in tmp_path.iterdir()] == ["study.yaml"]


def test_samplesize(efbench):
    records = json.loads(efbench("samplesize study.yaml --power 0.8 --json --jobs 1"))
    assert [record["method"] for record in records] == ["wilcoxon", "logrank"]
    assert records[0]["n_x"] == records[0]["n_y"] == pytest.approx(27, abs=1)
    assert "95% interval" in efbench("samplesize study.yaml --precision 0.2 --jobs 1")


def test_list(efbench):
    printed = efbench("list")
    assert all(name in printed for name in ("quickstart", "normal-shift", "maxcombo", "so-dpm"))


def test_a_new_study_is_valid_and_overwrites_nothing(efbench):
    from efbench.study.spec.load import load_study

    efbench("new mine")
    assert load_study("mine.yaml").plan.name == "mine"
    assert "exists already" in efbench("new mine", status=2)


def test_the_schema_takes_good_studies_and_refuses_bad_ones(efbench, tmp_path):
    from jsonschema import Draft202012Validator

    schema = json.loads(efbench("schema"))
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)

    def parsed(text):
        return Document.parse(tmp_path, text).value

    efbench("new mine")
    for path in [tmp_path / "mine.yaml", *bundled("studies").values()]:
        validator.validate(parsed(path.read_text()))
    for path in bundled("scenarios").values():
        validator.validate({"scenarios": [parsed(path.read_text())], "methods": ["logrank"]})
    validator.validate(
        parsed(SHIFT.replace("reps: 300", "precision: 0.01").replace("    y:", "    censoring: none\n    y:"))
    )
    for old, new in (("normal", "normal, sd: -1"), ("shift: [", "shfit: ["), ("logrank", "{method: logrank, a: 1}")):
        assert not validator.is_valid(parsed(SHIFT.replace(old, new)))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run quikstart", "did you mean 'quickstart'?"),
        ("run absent.yaml", "no study file"),
        ("run study.yaml --jobs 0", "jobs must be"),
        ("run study.yaml --reps 0", "reps must be"),
        ("run study.yaml --out study.yaml", "is a file"),
        ("run study.yaml --out .", "holds other files"),
        ("report .", "not a results folder"),
        ("replay . --cell 1", "not a results folder"),
    ],
)
def test_bad_input_exits_with_2(efbench, line, cause):
    assert cause in efbench(line, status=2)
