"""Files that a plain reading gets wrong. The p-values are from R's survdiff, on the axis turned round for limits."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

FILES = Path(__file__).parents[1] / "io" / "files"
LEAD = "nondetect-flag.csv --group site --value lead"
ENDPOINTS = "two-endpoints.csv --group ARM --value AVAL --event CNSR --event-code 0"
TIMES = "--group g --value t --event e"


@pytest.fixture
def compare(efbench, tmp_path):
    shutil.copytree(FILES, tmp_path, dirs_exist_ok=True)
    return lambda line: json.loads(efbench(f"compare {line} --json"))


@pytest.mark.parametrize(
    ("line", "pvalue", "said"),
    [
        ("detect-at-limit.csv --group g --value v --method peto", 0.008631, "left-censored"),
        (f"{LEAD} --nondetect LeadCen --method peto", 0.0049821, "detected"),
        (f"{LEAD} --nondetect nondetect --method peto", 0.0049821, "detected"),
        (f"{LEAD} --nondetect detected --nondetect-code 0 --method peto", 0.0049821, "'1' was taken as detected"),
        (f"{ENDPOINTS} --where PARAMCD=OS --method logrank", 0.06864, "12 rows where 'PARAMCD' is not 'OS'"),
        (
            "unknown-status.tsv --group arm --value months --event status --event-code 1:DECEASED --method logrank",
            0.10053,
            "1 row with no 'status' (row 4)",
        ),
        (f"counts.csv {TIMES} --count count --method logrank", 6.5664e-06, "100"),
        (f"counts.csv {TIMES} --method logrank", 1, "give --count count"),
        (f"missing-code.csv {TIMES} --missing -999 --method logrank", 0.026224, "1 row with no 't' (row 7)"),
    ],
)
def test_the_answer_is_that_of_r(compare, efbench, line, pvalue, said):
    assert compare(line)[0]["pvalue"] == pytest.approx(pvalue, rel=1e-4)
    assert said in efbench.stderr


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (f"{LEAD} --event detected", "--nondetect detected and --nondetect-code 0"),
        (f"{LEAD} --event nondetect", "--nondetect nondetect"),
        (f"{LEAD} --event LeadCen", "--nondetect LeadCen"),
        (f"{LEAD} --nondetect detected", "marks a detection"),
        (
            ENDPOINTS,
            "'USUBJID': 'S0' has several rows, which 'PARAMCD' tells apart (PFS, OS); choose one, as in --where",
        ),
        (f"{ENDPOINTS} --where PARAMCD=DFS", "no row has 'DFS'; it holds 'OS', 'PFS'"),
        (f"missing-code.csv {TIMES}", "give --missing -999, or else --not-missing -999"),
        (f"{LEAD} --nondetect LeadCen --method rmst --set horizon=3", "cannot take a number as their horizon"),
        (f"counts.csv {TIMES} --strata count --method ef-dpm", "ef-dpm cannot compare within strata; these can"),
    ],
)
def test_what_is_in_doubt_is_refused_with_the_way_out(compare, efbench, line, said):
    assert said in efbench(f"compare {line}", status=2)


def test_a_limit_lies_strictly_below_a_detected_value_in_every_method(compare, tmp_path):
    methods = "ef-dp ef-dpm sp-dpm so-dpm km-precedence wilcoxon-interval logrank-sun logrank maxcombo cox"
    line = "detect-at-limit.csv --group g --value v --method " + " --method ".join(methods.split())
    strict = {result["method"]: result for result in compare(line)}
    assert strict["km-precedence"]["estimate"] == pytest.approx(0.815)
    assert all(result["statistic"] > 0 and result["pvalue"] < 0.05 for result in strict.values())
    assert all(4.9999 < strict[name]["floor"] < 5 for name in ("ef-dp", "ef-dpm", "km-precedence"))

    path = tmp_path / "detect-at-limit.csv"
    path.write_text(path.read_text().replace("<", "≤"), encoding="utf-8")
    tied = {result["method"]: result for result in compare(line)}
    assert tied["km-precedence"]["estimate"] == pytest.approx(0.5)
    assert all(result["pvalue"] > 0.4 for result in tied.values())


def test_words_for_a_non_detect(compare, tmp_path):
    words = (tmp_path / "nondetect-words.csv").read_text()
    for option, limit in [("", "<0.4"), ("--limit 1", "<1")]:
        written = words.replace("<LOD", limit).replace("ND", limit).replace("BLQ", limit)
        (tmp_path / "written.csv").write_text(written)
        line = "--group g --value v --method peto --method km-precedence"
        assert compare(f"nondetect-words.csv {line} {option}") == compare(f"written.csv {line}")


def test_compare_describes_each_arm(compare, efbench):
    line = "bmt --group group --x AML-high --y ALL --value t1 --event d1 --method rmst --set horizon=1000"
    [result] = compare(line)
    assert (result["median_x"], result["median_interval_x"], result["median_interval_y"]) == (
        265,
        [162, 547],
        [276, None],
    )
    assert result["restricted_mean_y"] - result["restricted_mean_x"] == pytest.approx(result["estimate"])
    assert "276 to not reached" in efbench.stderr
    assert "mean up to 1000" in efbench.stderr


def test_a_screen_lists_the_features_that_it_cannot_test(efbench, tmp_path):
    rows = [
        f"{'ab'[row > 5]},{row + 1},{row if row > 5 else ''},{row or '-Infinity'},{row if row > 5 else 'ND'}"
        for row in range(12)
    ]
    (tmp_path / "wide.csv").write_text("\n".join(["arm,plain,rare,infinite,undetected", *rows]))
    efbench("screen wide.csv --group arm --method peto --out screen.csv --jobs 1")
    table = pd.read_csv(tmp_path / "screen.csv", index_col="feature")
    assert table.status.to_dict() == {"plain": "ok", "undetected": "ok", "rare": "uninformative", "infinite": "failed"}
    assert table.median_ratio.dropna().to_dict() == {"plain": pytest.approx(9.5 / 3.5, rel=1e-5)}
    assert "row 2, column 'infinite': '-Infinity' is infinite" in table.error["infinite"]
    assert table.discovery.to_list() == [True, True, False, False]


def test_a_fit_of_concentrations_marks_what_is_extrapolated(compare, efbench, tmp_path):
    printed = efbench(f"fit {LEAD} --nondetect LeadCen --model ef-dpm --draws 100 --no-side-by-side --out fit")
    assert "the median of upstream below the detection limit of 1." in printed
    assert "less that of" not in printed
    page = (tmp_path / "fit/report.html").read_text(encoding="utf-8")
    assert "Median of upstream, extrapolated" in page
    assert "Median of downstream, extrapolated" not in page
    assert {path.stem for path in (tmp_path / "fit/figures").iterdir()} == {"roc", "densities", "medians", "traces"}
    summary = json.loads((tmp_path / "fit/summary.json").read_text())
    assert summary["extrapolated"] == ["median_y", "median_difference"]
