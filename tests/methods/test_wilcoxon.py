import numpy as np
import pytest
from scipy import special, stats

from efbench import InputError, Sample, compare
from tests.methods.arms import run

ALTERNATIVES = ["two-sided", "less", "greater"]
TIED = [0] * 7 + [1], [0] * 3 + [1] * 5


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize(
    ("sizes", "digits", "rule"),
    [((1, 6), 9, "exact"), ((49, 12), 9, "exact"), ((50, 12), 9, "asymptotic"), ((20, 30), 0, "asymptotic")],
)
def test_against_scipy(sizes, digits, rule, alternative):
    rng = np.random.default_rng(1)
    x, y = rng.normal(0, 2, sizes[0]).round(digits), rng.normal(1, 2, sizes[1]).round(digits)
    result = compare(x, y, "wilcoxon", alternative=alternative)
    expected = stats.mannwhitneyu(x, y, alternative=alternative, method=rule)
    assert result.rule == rule
    assert (result.pvalue, result.estimate) == pytest.approx((expected.pvalue, 1 - expected.statistic / np.prod(sizes)))


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize("sizes", [(4, 8), (9, 3)])
def test_exact_with_ties_against_enumeration(sizes, alternative):
    values = np.random.default_rng(2).integers(5, size=12)
    ranks = stats.rankdata(values) - 6.5
    evidence = {"two-sided": abs, "less": np.negative, "greater": np.positive}[alternative]
    expected = stats.permutation_test(np.split(ranks, sizes[:1]), lambda x, y: evidence(x.sum()), alternative="greater")
    result = compare(*np.split(values, sizes[:1]), "wilcoxon", exact=True, alternative=alternative)
    assert result.pvalue == pytest.approx(expected.pvalue)


def test_a_tied_neighbour_does_not_change_a_row():
    x, y = np.array([[1.0, 2, 3, 7], [1, 1, 2, 2]]), np.array([[4.0, 5, 6, 8, 9, 10, 11, 12], [2] * 8])
    assert run("wilcoxon", Sample(x, x), Sample(y, y)).pvalue[0] == pytest.approx(14 / 495)


def test_heavy_ties():
    assert compare(*TIED, "wilcoxon").pvalue == pytest.approx(0.052684, abs=1e-6)
    assert compare(*TIED, "wilcoxon", exact=True).pvalue == pytest.approx(0.118881, abs=1e-6)
    plain = stats.mannwhitneyu(*TIED, use_continuity=False).pvalue
    assert compare(*TIED, "wilcoxon", continuity=False).pvalue == pytest.approx(plain)


def test_direction():
    found = [compare([1, 2, 4, 6], [3, 5, 7, 8, 9], "wilcoxon", alternative=side).pvalue for side in ALTERNATIVES]
    assert found == pytest.approx([1 / 9, 1 / 18, 61 / 63])


def test_a_missing_value_is_named():
    with pytest.raises(InputError, match=r"x\[1\] is missing"):
        compare([1, np.nan, 3], [1, 2], "wilcoxon")


def test_exact_refuses_arms_that_would_take_too_long():
    with pytest.raises(InputError, match="too large"):
        compare(np.arange(5000), np.arange(5000) + 0.5, "wilcoxon", exact=True)


def test_interval_against_delongs_formula():
    rng = np.random.default_rng(3)
    x, y = rng.poisson(3, 30), rng.poisson(4, 20)
    wins = (np.sign(y - x[:, None]) + 1) / 2
    p = wins.mean()
    margin = stats.norm.ppf([0.05, 0.95]) * np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    assert compare(x, y, "wilcoxon", level=0.9, interval="wald").interval == pytest.approx(p + margin)
    logit = special.expit(special.logit(p) + margin / (p * (1 - p)))
    assert compare(x, y, "wilcoxon", level=0.9).interval == pytest.approx(logit)


def test_separated_arms_get_an_interval_with_width():
    wilson = stats.binomtest(4, 4).proportion_ci(method="wilson")
    assert compare([1, 2, 3, 4], [5, 6, 7, 8, 9], "wilcoxon").interval == pytest.approx(tuple(wilson))


def test_signed_zeros_and_extreme_values_keep_their_order():
    assert compare([-0.0, -1.7e308, 1e-300], [0.0, 1.7e308, 2e-300], "wilcoxon").estimate == pytest.approx(7.5 / 9)
