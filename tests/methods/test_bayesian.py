import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from efbench import InputError, Sample, compare
from efbench.data.arms import TwoArms
from efbench.methods.contract import Request, Rule
from efbench.methods.dispatch import run_method
from efbench.methods.registry import make_method
from tests.reference.monte_carlo import ERRORS

METHODS = ["ef-dp", "ef-dpm", "sp-dpm", "so-dpm"]
QUICK = {"draws": 2000, "permutations": 39}


def observe(kind, values, rng):
    limits = rng.exponential(2, values.shape)
    if kind == "right":
        return Sample.right_censored(np.minimum(values, limits), values <= limits)
    if kind == "left":
        return Sample(np.where(values <= 0.4, -np.inf, values), np.maximum(values, 0.4))
    if kind == "interval":
        return Sample(np.minimum(np.floor(values), 3), np.where(values > 3, np.inf, np.floor(values) + 1))
    if kind == "mixed":
        parts = [observe(other, values[i::4], rng) for i, other in enumerate(["right", "left", "interval", "exact"])]
        return Sample(np.concatenate([part.lower for part in parts]), np.concatenate([part.upper for part in parts]))
    return Sample(values.round(), values.round()) if kind == "discrete" else Sample(values, values)


KINDS = ["exact", "discrete", "right", "left", "interval", "mixed"]


def evaluated(method, x, y, repeats=12):
    """Independent runs on one data set, whose spread is the Monte Carlo error."""
    copies = [Sample(np.tile(arm.lower, (repeats, 1)), np.tile(arm.upper, (repeats, 1))) for arm in (x, y)]
    return make_method(method).evaluate(TwoArms(*copies), Request("two-sided", np.arange(repeats, dtype=np.uint64)))


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=8)
@given(kind=st.sampled_from(KINDS), seed=st.integers(0, 99), unit=st.sampled_from([1e-9, 7.0, 1e12]))
def test_swapping_arms_mirrors_and_order_and_units_change_nothing(method, kind, seed, unit):
    rng = np.random.default_rng(seed)
    x, y = observe(kind, rng.exponential(1, 24), rng), observe(kind, rng.exponential(4, 32), rng)
    own = evaluated(method, x, y)
    shuffled_x, shuffled_y = (Sample(arm.lower * unit, arm.upper * unit)[rng.permutation(arm.n)] for arm in (x, y))
    swapped = evaluated(method, shuffled_y, shuffled_x)
    np.testing.assert_allclose(swapped.horizon, own.horizon * unit)
    # A sampler's precedence is good to 2e-6, in float32, and here a statistic is that over an sd of 0.04 or more.
    for first, second, rounding in [
        (own.estimate, 1 - swapped.estimate, 2e-6),
        (own.statistic, -swapped.statistic, 5e-5),
    ]:
        # Student's t on 11 or more degrees of freedom passes 6.5 as rarely as a normal passes 4.
        error = np.hypot(first.std(ddof=1), second.std(ddof=1)) / 12**0.5
        assert abs(first.mean() - second.mean()) <= 6.5 * error + rounding


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_clear_shift_is_found_in_its_direction(method, kind):
    rng = np.random.default_rng(1)
    x, y = observe(kind, rng.exponential(0.6, 60), rng), observe(kind, rng.exponential(3, 60), rng)
    less, greater = (compare(x, y, method, alternative=side, rng=1, **QUICK) for side in ("less", "greater"))
    assert less.pvalue <= 0.025 < 0.3 < greater.pvalue
    assert less.statistic > 0 < greater.statistic
    assert 0.5 < less.interval[0] < less.estimate < less.interval[1]


@pytest.mark.parametrize("method", METHODS)
def test_a_row_does_not_depend_on_its_batch(method):
    rng = np.random.default_rng(2)
    rows = [[observe(kind, rng.exponential(1, 40), rng) for kind in KINDS] for _ in "xy"]
    x, y = (Sample(np.array([row.lower for row in arm]), np.array([row.upper for row in arm])) for arm in rows)
    test, request = make_method(method, permutations=9), Request("less", np.arange(6, dtype=np.uint64))
    together = run_method(test, TwoArms(x, y), request)
    for row in range(6):
        alone = run_method(test, TwoArms(x, y)[[row]], request[[row]])
        assert (alone.statistic[0], alone.pvalue[0]) == (together.statistic[row], together.pvalue[row])


@pytest.mark.parametrize("n", [15, 60])
@pytest.mark.parametrize("method", ["ef-dp", "ef-dpm"])
def test_the_pvalue_and_the_interval_agree(method, n):
    x, y = np.random.default_rng(3).normal([[[0]], [[2.71 / n**0.5]]], size=(2, 100, n))
    results = run_method(
        make_method(method), TwoArms(Sample(x, x), Sample(y, y)), Request("two-sided", np.arange(100, dtype="u8"))
    )
    assert Rule.RANKS in results.rule
    rejected = results.pvalue <= 0.05
    np.testing.assert_array_equal(rejected, (results.lower > 0.5) | (results.upper < 0.5))
    assert abs(rejected.mean() - 0.47) < ERRORS * 0.05  # the t test's power


@pytest.mark.parametrize("method", METHODS)
def test_data_that_say_nothing(method):
    no_events = [Sample.right_censored(np.array(times), np.zeros(2, bool)) for times in ([2.0, 5], [3.0, 7])]
    for x, y in (no_events, ([4, 4, 4], [4, 4])):
        result = compare(x, y, method)
        assert (result.status, result.pvalue, result.statistic) == ("uninformative", 1, 0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
def test_observed_and_permuted_statistics_are_one_function(method, kind):
    """A pooled null is valid only if they are."""
    rng = np.random.default_rng(5)
    arms = TwoArms(*(observe(kind, rng.exponential(1, 24), rng) for _ in "xy"))
    test, request = make_method(method, calibration="permutation"), Request("less", np.ones(1, np.uint64))
    orders = arms.random_orders(rng, 1)
    observed = test.evaluate(arms.relabelled(orders), request).statistic
    assert observed == pytest.approx(test.statistics(arms, orders, request))


def test_the_ranks_hold_small_samples_and_the_result_says_so():
    result = compare([10, 11, 12, 13], [20, 21, 22, 23], "ef-dp")
    assert (result.rule, result.estimate, result.pvalue) == ("ranks", 1, pytest.approx(2 / 70))
    assert result.interval[0] < 0.7 < result.interval[1] == 1
    assert compare([10, 11, 12, 13], [20, 21, 22, 23], "ef-dp", calibration="none").rule == "posterior"


def test_the_horizon_is_stated_and_can_be_set_or_removed():
    rng = np.random.default_rng(4)
    x, y = (observe("right", rng.exponential(1, 80), rng) for _ in "xy")
    assert compare(x, y, draws=100).horizon == min(np.sort(x.lower)[-10], np.sort(y.lower)[-10])
    assert compare(x, y, draws=100, horizon=0.7).horizon == 0.7
    assert compare(x, y, draws=100, horizon="none").horizon is None


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("observed", ["in full", "one arm short"])
def test_what_lies_past_the_horizon_is_no_evidence(method, observed):
    x = np.random.default_rng(6).exponential(1, 60)
    late = np.where(x > 0.8, 4 * x, x)
    if observed == "in full":
        result = compare(x, late, method, horizon=0.8, rng=1, **QUICK)
    else:
        result = compare(Sample.right_censored(np.minimum(x, 0.8), x <= 0.8), late, method, rng=1, **QUICK)
    assert result.pvalue > 0.5


def test_a_constrained_model_cannot_go_uncalibrated():
    with pytest.raises(InputError, match="calibration"):
        compare([1, 2], [3, 4], "sp-dpm", calibration="none")


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=25)
@given(data=st.data())
def test_any_small_mix_of_rows_gives_a_pvalue(method, data):
    ends = st.lists(st.sampled_from([-np.inf, -1e9, -1, 0, 1e-9, 1, 2, 3, 1e9, np.inf]), min_size=2, max_size=2)
    row = ends.map(sorted).filter(lambda pair: pair[0] < np.inf and pair[1] > -np.inf) | st.integers(0, 3).map(
        lambda v: [v, v]
    )
    x, y = (Sample(*np.array(data.draw(st.lists(row, min_size=1, max_size=7)), float).T) for _ in "xy")
    result = compare(x, y, method, draws=50, permutations=5, permutation_draws=20, rng=1)
    assert 0 < result.pvalue <= 1
    assert result.status == "uninformative" or 0 <= result.interval[0] <= result.interval[1] <= 1


def test_a_long_permutation_test_shows_its_progress_on_a_terminal_only(capsys, monkeypatch):
    clock = itertools.count()
    monkeypatch.setattr("efbench.progress.monotonic", lambda: next(clock) / 5)
    x, y = np.random.default_rng(1).normal([[0], [2]], size=(2, 15))
    compare(x, y, "sp-dpm", draws=300, permutations=59, rng=1)
    assert not capsys.readouterr().err
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    compare(x, y, "sp-dpm", draws=300, permutations=59, rng=1)
    assert "59 of 59 permutations of sp-dpm" in capsys.readouterr().err
