import json
import sys

import numpy as np
import pytest
from scipy import stats

from efbench.cli import main

BMT = ["bmt", "--group", "group", "--value", "t1", "--event", "d1", "--x", "AML-high", "--y", "ALL"]


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    """Run the command, on `content` if given; return its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def compare(*arguments, content=None):
        if content is not None:
            (tmp_path / "data.csv").write_text(content, encoding="utf-8")
            arguments = ("data.csv", "--group", "g", *arguments)
        monkeypatch.setattr(sys, "argv", ["efbench", "compare", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return compare


def two_arms(x, y, labels="ab"):
    return "g,v\n" + "".join(f"{label},{value}\n" for label, arm in zip(labels, (x, y), strict=True) for value in arm)


def test_json_holds_the_fixed_keys_and_stdout_nothing_else(compare):
    x, y = [1, 2, 4, 6], [3, 5, 7, 8, 9]
    status, out, err = compare("--value", "v", "--method", "wilcoxon", "--json", content=two_arms(x, y) + "a,\n")
    (result,) = json.loads(out)
    assert status == 0
    assert {"method", "statistic", "estimand", "estimate", "interval", "horizon"} <= set(result)
    assert (result["n_x"], result["n_y"], result["horizon"]) == (4, 5, None)
    assert result["pvalue"] == pytest.approx(stats.mannwhitneyu(x, y).pvalue)
    assert "1 row with no 'v' (row 11)" in err


@pytest.mark.parametrize(
    ("arguments", "classical"),
    [
        (["bmt", "--group", "group", "--value", "t1", "--x", "ALL", "--y", "AML-low"], "wilcoxon"),
        (BMT, "logrank"),
        (["bcdeter", "--group", "group", "--lower", "left", "--upper", "right"], "logrank-sun"),
    ],
)
def test_the_default_panel_suits_the_censoring_and_repeats_exactly(compare, arguments, classical):
    out = compare(*arguments, "--json")[1]
    assert [result["method"] for result in json.loads(out)][:3] == ["ef-dp", "ef-dpm", classical]
    assert compare(*arguments, "--json")[1] == out


def test_the_arms_are_printed_with_what_was_left_out(compare):
    lines = compare(*BMT, "--method", "logrank")[1].splitlines()
    assert [line.split() for line in lines[1:3]] == [
        ["X", "AML-high", "45", "34", "11"],
        ["Y", "ALL", "38", "24", "14"],
    ]
    assert lines[3].startswith("Left out: 54 rows of 'AML-low'")


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        ([], "low tends to be larger than [red]high."),
        (["--x", "low"], "low tends to be larger than [red]high."),
        (["--x", "low", "--alternative", "greater"], "low tends to be larger than [red]high."),
        (["--x", "low", "--alternative", "less"], "No clear evidence that [red]high tends to be larger than low."),
    ],
)
def test_the_sentence_names_the_larger_arm(compare, arguments, sentence):
    content = two_arms(range(8), range(10, 18), labels=["[red]high", "low"])
    assert sentence in compare("--value", "v", "--method", "wilcoxon", *arguments, content=content)[1]


def test_options_go_to_the_methods_that_have_them(compare):
    methods = ["--method", "logrank", "--method", "rmst"]
    out = compare(*BMT, *methods, "--set", "rmst.horizon=500", "--set", "horizon=365", "--json")[1]
    assert [result["horizon"] for result in json.loads(out)] == [365, 500]


@pytest.mark.parametrize(("alternative", "contradicted"), [("less", True), ("greater", False)])
def test_a_contradicted_constraint_is_pointed_out(compare, alternative, contradicted):
    x, y = np.random.default_rng(1).normal([[1.5], [0]], size=(2, 15))
    arguments = ["--value", "v", "--x", "a", "--method", "sp-dpm", "--set", "permutations=19"]
    out = compare(*arguments, "--alternative", alternative, content=two_arms(x, y))[1]
    assert ("The data contradict the assumption that b tends to be larger" in out) == contradicted
    assert ("Warning" in out) == contradicted


def test_a_constant_column_is_no_difference(compare):
    status, out, _ = compare("--value", "v", "--json", content=two_arms([3] * 12, [3] * 12))
    assert status == 0
    assert [result["pvalue"] for result in json.loads(out)] == [1] * 4


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("g,v\na,1\nb,2\nb,3\nc,3\n", "--value v", "3 arms: 'a' (row 2), 'b' (2 rows), 'c' (row 5); choose two"),
        ("g,v\na,1\nb,\n", "--value v", "the arm 'b' is empty after leaving out 1 row with no 'v'"),
        ("g,v\na,1\na,2\n", "--value v", "two arms are needed"),
        ("g,v\na,1\nb,2\n", "--value v --x a --y c", "no row is in the arm 'c'"),
        ("g,l,r\na,1,2\nb,5,3\n", "--lower l --upper r", "row 3, column 'l': '5' is above the upper end"),
        ("g,v\na,1\nb,two\n", "--value v", "row 3, column 'v': 'two' is not a number"),
        (two_arms([-1, 2, 3], [4, 5, 6]), "--value v --method ef-dpm --set transform=log", "positive"),
        ("g,v\na,1\nb,2\n", "--value v --alternative less", "a one-sided test needs --x and --y"),
        ("g,v\na,1+\nb,2\n", "--value v --method wilcoxon", "cannot take right-censored data"),
        ("g,v\na,1\nb,2\n", "--value v --method wilcoxn", "did you mean 'wilcoxon'"),
        ("g,v\na,1\nb,2\n", "--value v --method logrank --set horzion=1", "did you mean 'horizon'"),
        ("g,v\na,1\nb,2\n", "--value v --method logrank --set horizon", "OPTION=VALUE"),
        ("g,v\na,1\nb,2\n", "--value v --method logrank --set rmst.horizon=1", "not among the methods in use"),
    ],
)
def test_bad_input_gets_a_short_message(compare, content, arguments, message):
    status, out, err = compare(*arguments.split(), content=content)
    assert (status, out) == (2, "")
    assert message in err
