import numpy as np
import pytest
from scipy import stats

from efbench import InputError, compare, run_study

RNG = np.random.default_rng(1)
X, Y = RNG.poisson(3, 14), RNG.poisson(5, 23)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_against_scipy(alternative):
    for name, expected in [
        ("welch", stats.ttest_ind(X, Y, equal_var=False, alternative=alternative)),
        ("student", stats.ttest_ind(X, Y, alternative=alternative)),
        ("yuen", stats.ttest_ind(X, Y, equal_var=False, trim=0.2, alternative=alternative)),
        ("brunner-munzel", stats.brunnermunzel(X, Y, alternative=alternative)),
    ]:
        result = compare(X, Y, name, alternative=alternative)
        assert (result.statistic, result.pvalue) == pytest.approx((abs(expected.statistic), expected.pvalue))


def test_intervals_against_scipy_and_statsmodels():
    from statsmodels.stats.nonparametric import rank_compare_2indep

    welch = stats.ttest_ind(Y, X, equal_var=False).confidence_interval(0.9)
    assert compare(X, Y, "welch", level=0.9).interval == pytest.approx(tuple(welch))
    assert compare(X, Y, "student").interval == pytest.approx(tuple(stats.ttest_ind(Y, X).confidence_interval()))
    yuen = stats.ttest_ind(Y, X, equal_var=False, trim=0.1).confidence_interval()
    assert compare(X, Y, "yuen", trim=0.1).interval == pytest.approx(tuple(yuen))
    assert compare(X, Y, "brunner-munzel", level=0.9).interval == pytest.approx(
        rank_compare_2indep(Y, X).conf_int(alpha=0.1)
    )


@pytest.mark.parametrize("calibration", ["auto", "permutation"])
def test_arms_that_do_not_overlap(calibration):
    result = compare([10, 11, 12, 13], [20, 21, 22, 23], "brunner-munzel", calibration=calibration)
    assert (result.estimate, result.pvalue) == pytest.approx((1, 2 / 70))
    assert 0 < result.statistic < np.inf
    assert result.interval[0] < result.interval[1] == 1


def test_constant_arms():
    assert compare([0.1] * 3, [0.7] * 3, "welch").pvalue == pytest.approx(2 / 20)
    assert compare([0.1] * 3, [0.7] * 3, "welch", alternative="greater").pvalue == 1
    assert compare([0.1 + 0.2] * 3, [0.3] * 7, "welch").status == "uninformative"


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_welch_neither_overflows_nor_underflows(unit):
    assert compare(X * unit, Y * unit, "welch").pvalue == pytest.approx(compare(X, Y, "welch").pvalue)


@pytest.mark.parametrize("name", ["welch", "student", "yuen", "brunner-munzel"])
def test_one_observation_is_refused(name):
    with pytest.raises(InputError, match="at least 2"):
        compare([1], Y, name)


def test_a_trimmed_outlier_does_not_count_however_large():
    assert compare(np.append(X, 1e300), Y, "yuen") == compare(np.append(X, 99), Y, "yuen")


def test_a_study_judges_yuen_at_its_own_trim(tmp_path):
    scenario = {"n": 50, "x": {"family": "exponential"}, "y": {"scale": 2}}
    study = {"reps": 2, "scenarios": [scenario], "methods": [{"method": "yuen", "trim": [0, 0.1, 0.3]}]}
    truths = run_study(study, tmp_path, jobs=1, report=False).summary.query("not is_null").truth
    ends = [stats.expon.ppf([trim, 1 - trim]) for trim in (0, 0.1, 0.3)]
    assert truths.tolist() == pytest.approx([stats.expon.expect(lb=a, ub=b, conditional=True) for a, b in ends])
