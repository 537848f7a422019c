"""What `compare` says that it tested, and what it says that it found."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import efbench
from efbench.analysis.conclusion import conclusion
from efbench.analysis.panel import Verdict
from efbench.cli import app
from efbench.errors import InputError
from efbench.report.comparison import verdict_lines

RNG = np.random.default_rng(1)
X, Y = RNG.exponential(1, 60), RNG.exponential(3, 50)
BMT = "compare bmt --group group --x AML-high --y ALL --value t1 --event d1"


def says(method, x=X, y=Y, **options):
    return conclusion(efbench.compare(x, y, method, **options), ("placebo", "drug"))


@pytest.mark.parametrize(
    ("method", "options", "sentence"),
    [
        ("brunner-munzel", {}, "drug tends to be larger than placebo."),
        ("welch", {}, "drug has a larger mean than placebo."),
        ("welch", {"alternative": "greater"}, "No clear evidence that placebo has a larger mean than drug."),
        ("rmst", {"horizon": 2}, "drug has a larger restricted mean than placebo, up to 2."),
        ("cox", {}, "drug has a lower average hazard than placebo."),
        ("cox", {"margin": 1.3, "alternative": "less"}, "The hazard of drug over that of placebo is below 1.3."),
        ("cox", {"margin": 0.1}, "The hazard of drug over that of placebo is above 0.1."),
        (
            "welch",
            {"margin": 9, "alternative": "less"},
            "No clear evidence that the mean of drug less that of placebo is above 9.",
        ),
    ],
)
def test_a_sentence_is_about_what_was_tested(method, options, sentence):
    assert says(method, **options) == sentence


@pytest.mark.parametrize("method", ["logrank", "fleming-harrington", "maxcombo", "logrank-sun"])
def test_hazard_tests_speak_of_hazards(method):
    assert says(method).startswith("drug has a lower hazard than placebo, on balance")


def test_no_lean_at_a_p_value_of_one():
    x, y = [1, 4, 5], [2, 3, 6]
    result = efbench.compare(x, y, "wilcoxon")
    assert (result.pvalue, result.statistic > 0) == (1, True)
    assert says("wilcoxon", x, y) == "No clear difference."


def test_a_plug_in_of_unknown_purpose_claims_no_direction():
    @efbench.method
    def spreads_differ(x, y):
        return stats.levene(x, y)

    assert says("spreads-differ").startswith("The test rejects its null")
    assert efbench.compare(X, Y, "spreads-differ").null is None
    with pytest.raises(InputError, match="cannot test a margin"):
        efbench.compare(X, Y, "spreads-differ", margin=1)


def test_a_plug_in_is_given_the_margin_or_no_difference():
    @efbench.method(estimand="mean-difference")
    def shifted_t(x, y, alternative, margin):
        return stats.ttest_ind(x, y - margin, equal_var=False, alternative=alternative)

    for margin in (None, 1.5):
        own, welch = (efbench.compare(X, Y, name, margin=margin, alternative="less") for name in ("shifted-t", "welch"))
        assert (own.pvalue, own.margin, own.null) == (pytest.approx(welch.pvalue), margin, welch.null)


def test_unresolved_and_ranks_are_explained():
    result = efbench.compare(X, Y, "welch")
    assert conclusion(replace(result, status="unresolved"), ("a", "b")).startswith("Cannot tell: the chain")
    keys = [
        "".join(verdict_lines([Verdict(each, "", None)], ("a", "b")))
        for each in (result, replace(result, rule="ranks"))
    ]
    assert ["smaller than the ranks support" in key for key in keys] == [False, True]


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_welchs_margin_against_scipy(alternative):
    expected = stats.ttest_ind(X, Y - 1.5, equal_var=False, alternative=alternative).pvalue
    assert efbench.compare(X, Y, "welch", margin=1.5, alternative=alternative).pvalue == pytest.approx(expected)


@pytest.mark.parametrize("method", ["welch", "brunner-munzel", "cox", "rmst"])
def test_the_ends_of_an_interval_are_the_margins_just_rejected(method):
    plain = efbench.compare(X, Y, method)
    lower, upper = (efbench.compare(X, Y, method, margin=end) for end in plain.interval)
    assert (lower.pvalue, upper.pvalue) == pytest.approx((0.05, 0.05))
    assert (lower.estimate, lower.interval) == (plain.estimate, plain.interval)


def test_separated_arms_are_weak_evidence_against_a_high_precedence():
    # If nine in ten of Y lie above all of X and the rest below, five of Y are all above with this chance.
    result = efbench.compare(range(8), range(10, 15), "brunner-munzel", margin=0.9, alternative="less")
    assert result.pvalue == pytest.approx(0.9**5)


def test_the_command_names_the_null_and_the_numerator():
    def command(options):
        return CliRunner().invoke(app, f"{BMT} {options}".split())

    text = command("--method cox --margin 1.3 --alternative less").stdout
    assert "The null of cox is that the hazard of ALL over that of AML-high is at least 1.3." in text
    both = json.loads(command("--method cox --method rmst --set cox.margin=1.3 --set rmst.margin=-90 --json").stdout)
    assert [result["margin"] for result in both] == [1.3, -90]
    assert "one margin cannot serve" in str(command("--method cox --method rmst --margin 1.3").exception)
    assert "logrank cannot test a margin" in str(command("--method cox --method logrank --margin 1.3").exception)
