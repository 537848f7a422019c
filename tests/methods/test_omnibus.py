"""The tests of any difference: Anderson and Darling's, and the plug-ins of the study `adaptive`."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import xlogy

from efbench import InputError, compare
from efbench.plugins import plugins_of
from efbench.study.spec.bundled import bundled, own_plugins
from efbench.study.spec.load import load_study
from tests.methods.arms import complete, run

NAME = "anderson-darling"
X, Y = np.random.default_rng(1).normal(size=6), np.random.default_rng(2).normal(1, 2, size=7)


def scipys(x, y):
    with warnings.catch_warnings(action="ignore"):  # It warns of its table of p-values, which is not used.
        return stats.anderson_ksamp([x, y]).statistic


@given(seed=st.integers(0, 2**32), sizes=st.tuples(st.integers(3, 30), st.integers(3, 30)), digits=st.integers(0, 9))
def test_anderson_darling_against_scipy(seed, sizes, digits):
    """scipy gives (A² − 1) / σ, where σ depends on the sizes alone."""
    rng = np.random.default_rng(seed)
    x, y = (rng.normal(n / 10, 3, (3, n)).round(digits) for n in sizes)
    found = run(NAME, complete(x), complete(y), permutations=1).statistic
    sigmas = (found**2 - 1) / [scipys(*pair) for pair in zip(x, y, strict=True)]
    assert sigmas == pytest.approx(sigmas[0])
    assert 0.5 < sigmas[0] < np.sqrt(2 * (np.pi**2 - 9) / 3)
    assert run(NAME, complete(y), complete(x), permutations=1).statistic ** 2 == pytest.approx(found**2)


def test_its_pvalue_is_that_of_all_relabellings():
    exact = stats.permutation_test((X[:5], Y[:5]), scipys, alternative="greater")
    result = compare(X[:5], Y[:5], NAME)
    assert result.pvalue == pytest.approx(exact.pvalue)
    assert np.sign(result.statistic) == np.sign(compare(X[:5], Y[:5], "wilcoxon").statistic)


def test_it_has_no_sides_and_needs_two_values():
    with pytest.raises(InputError, match="cannot be one-sided"):
        compare(X, Y, NAME, alternative="less")
    assert compare([1, 1], [1, 1, 1], NAME).status == "uninformative"


@pytest.fixture
def rivals():
    load_study("adaptive")
    return {name: plugin.function for name, plugin in plugins_of("method").items()}


def test_bws_against_scipy(rivals):
    for x, y in ((X, Y), (X.round(), Y.round())):
        assert abs(rivals["bws"](x, y)["statistic"]) == pytest.approx(stats.bws_test(x, y).statistic)


def test_zhang_against_a_plain_version(rivals):
    total, n = 0, X.size + Y.size
    for k, value in enumerate(sorted([*X, *Y]), 1):
        for arm in (X, Y):
            share = (np.sum(arm <= value) - 0.5 * (value in arm)) / arm.size
            total -= arm.size * (xlogy(share, share) + xlogy(1 - share, 1 - share)) / ((k - 0.5) * (n - k + 0.5))
    assert abs(rivals["zhang"](X, Y)["statistic"]) == pytest.approx(1 / total)


def test_only_a_bundled_study_brings_its_plugins(tmp_path):
    own = bundled("studies")["adaptive"]
    for path in (own, own.with_suffix(".py")):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    assert own_plugins(own) == [own.with_suffix(".py")]
    assert own_plugins(tmp_path / own.name) == []
