"""What must hold for every frequentist method in the registry. The parametric ones have their own, in test_aft.py."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from efbench import Sample, compare
from efbench.data.sample import Censoring
from efbench.methods.built_in import built_in_names
from efbench.methods.registry import method_class
from efbench.models.contract import MODELS
from tests.methods.arms import PARAMETRIC, mixed_rows, run, tied_times, times

TESTED_APART = (*PARAMETRIC, "adaptive-dpm", "anderson-darling")
NAMES = [name for name in built_in_names() if not MODELS.find(name) and name not in TESTED_APART]
pytestmark = pytest.mark.parametrize("name", NAMES)
SEEDS, SIZES = st.integers(0, 2**32), st.tuples(st.integers(2, 30), st.integers(2, 30))


def draw(name, rng, size):
    takes = method_class(name).takes
    if takes:
        return mixed_rows(rng, size) if takes == Censoring.ANY else tied_times(rng, size)
    values = rng.normal(size=size).round(rng.choice([0, 9]))
    return Sample(values, values)


def outcome(name, x, y, alternative="two-sided"):
    results = run(name, x[None], y[None], alternative, calibration="none")
    return results.statistic[0], results.pvalue[0]


def close_to(expected):
    return pytest.approx(expected, rel=1e-6, abs=1e-7)


@settings(max_examples=12)
@given(seed=SEEDS, sizes=SIZES)
def test_swaps_order_and_units(name, seed, sizes):
    rng = np.random.default_rng(seed)
    x, y = (draw(name, rng, n) for n in sizes)
    statistic, pvalue = outcome(name, x, y, "less")
    assert outcome(name, y, x, "greater") == close_to((-statistic, pvalue))
    shuffled = [arm[rng.permutation(arm.n)] for arm in (x, y)]
    assert outcome(name, *shuffled, "less") == close_to((statistic, pvalue))
    converted = [Sample((arm.lower - 7) / 365.25, (arm.upper - 7) / 365.25) for arm in (x, y)]
    assert outcome(name, *converted, "less") == close_to((statistic, pvalue))


@settings(max_examples=4)
@given(seed=SEEDS, sizes=SIZES)
def test_a_row_does_not_depend_on_its_batch(name, seed, sizes):
    rng = np.random.default_rng(seed)
    x, y = (draw(name, rng, (3, n)) for n in sizes)
    together = run(name, x, y)
    for row in range(3):
        alone = run(name, x[[row]], y[[row]])
        for column in ("statistic", "pvalue", "estimate", "lower", "upper", "horizon", "status", "rule"):
            np.testing.assert_array_equal(getattr(together, column)[row], getattr(alone, column)[0])


def test_the_sign_and_the_sides(name):
    x, y = np.random.default_rng(1).normal([[0], [1.5]], 1, (2, 60))
    less, greater = (compare(x, y, name, alternative=side, rng=1) for side in ("less", "greater"))
    assert less.statistic > 0
    assert less.pvalue < 0.001
    assert greater.pvalue > 0.999
    if less.estimate is not None:
        assert less.interval[0] < less.estimate < less.interval[1]


def test_data_without_information(name):
    cases = [([0.1] * 3, [0.1] * 7)]
    if method_class(name).takes:
        cases.append((times("2+ 5+"), times("3+ 7+")))
    for x, y in cases:
        result = compare(x, y, name)
        assert (result.status, result.statistic, result.pvalue) == ("uninformative", 0, 1)


@pytest.mark.validation
def test_null_pvalues_are_uniform(name):
    """Those of the textbook test. A default that takes the larger of two p-values must still be right at 0.05."""
    rng, reps = np.random.default_rng(1), 20_000
    x, y = draw(name, rng, (reps, 200)), draw(name, rng, (reps, 200))
    textbook, default = run(name, x, y, calibration="none").pvalue, run(name, x, y).pvalue
    assert (default >= textbook).all()
    for pvalues, level in ((textbook, 0.05), (textbook, 0.5), (default, 0.05)):
        assert (pvalues <= level).mean() == pytest.approx(level, abs=4 * np.sqrt(level * (1 - level) / reps))
