"""Tests within strata, and tests for right-censored data on left-censored data."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

import efbench
from efbench.analysis.comparison import seed_from
from efbench.data.arms import TwoArms
from efbench.data.limits import just_below
from efbench.data.resolution import Resolutions, default_floors
from efbench.data.sample import Sample
from efbench.errors import InputError
from efbench.estimands.hazard_ratio import ReverseHazardRatio
from efbench.generate.families.continuous import Normal
from efbench.io.rows import locate
from efbench.methods.contract import Request
from efbench.methods.dispatch import run_method
from efbench.methods.registry import make_method, method_class, method_names
from tests.cli.test_files_as_held import FILES
from tests.methods.arms import PARAMETRIC

STRATIFIED = [name for name in method_names() if method_class(name).takes_strata and name not in PARAMETRIC]
TURNING = [name for name in method_names() if method_class(name).turns]


def marrow(**outcome):
    table = pd.read_csv(locate("bmt")).assign(s=lambda rows: rows.index % 3, v=lambda rows: rows.t1 // 100)
    return efbench.read_arms(table, group="group", x="AML-high", y="ALL", strata="s", **outcome)


def test_against_r_within_strata():
    arms = marrow(value="t1", event="d1")
    # survdiff(Surv(t1, d1) ~ group + strata(s), rho = 0 and 1), and coxph of the same
    for method, pvalue in {"logrank": 0.1535574414, "peto": 0.07232011444, "cox": 0.1562615825}.items():
        result = efbench.compare(arms.x, arms.y, method, strata=arms.strata)
        assert result.pvalue == pytest.approx(pvalue, rel=1e-7)
    assert (result.estimate, *result.interval) == pytest.approx((0.6837443229, 0.4042446711, 1.156493412))
    assert result.null.endswith("within each stratum")
    # coin's independence_test(r ~ group | s), where r is the rank in the stratum over its size plus one
    arms = marrow(value="v")
    assert efbench.compare(arms.x, arms.y, "wilcoxon", strata=arms.strata).pvalue == pytest.approx(0.1762710836)


@pytest.mark.parametrize("method", STRATIFIED)
def test_one_stratum_is_no_strata_and_a_stratum_of_one_arm_adds_nothing(method):
    x, y = np.random.default_rng(1).exponential(size=(2, 60)).round(1)
    plain = efbench.compare(x[:50], y, method, rng=1)
    result = efbench.compare(x, y, method, strata=(["both"] * 50 + ["alone"] * 10, ["both"] * 60), rng=1)
    assert (result.statistic, result.estimate) == pytest.approx((plain.statistic, plain.estimate))


@pytest.mark.parametrize("method", STRATIFIED)
def test_a_batch_of_orders_is_tested_as_each_alone(method):
    rng = np.random.default_rng(2)
    strata = np.r_[0, 0, 1, 1, 2, 3, 3, 3, 3, 2, 1, 1, 0, 0]
    values = rng.exponential(size=14)
    arms, test = TwoArms(Sample(values[:8], values[:8]), Sample(values[8:], values[8:]), strata), make_method(method)
    orders, request = arms.random_orders(rng, 5), Request("two-sided", seed_from(1))
    assert (strata[orders] == strata).all()
    alone = [
        efbench.compare(values[order[:8]], values[order[8:]], method, strata=strata, rng=1).statistic
        for order in orders
    ]
    assert test.statistics(arms, orders, request) == pytest.approx(alone)


def test_permutations_stay_within_strata():
    x, y = [[1.0, 2, 4], [11.0]], [[3.0, 5], [12.0, 13, 14]]
    scores = [
        rankdata([*own_x, *own_y]) / (len(own_x) + len(own_y) + 1) - 0.5 for own_x, own_y in zip(x, y, strict=True)
    ]
    sums = [map(sum, combinations(own, len(own_x))) for own, own_x in zip(scores, x, strict=True)]
    null = np.abs([sum(parts) for parts in product(*sums)])
    strata, options = [0, 0, 0, 1, 0, 0, 1, 1, 1], {"calibration": "permutation", "permutations": 99_999, "rng": 1}
    result = efbench.compare(np.concatenate(x), np.concatenate(y), "wilcoxon", strata=strata, **options)
    # It stops at 5,000 exceedances, for a relative error of 1.4%.
    assert result.pvalue == pytest.approx(np.mean(null >= null[0] - 1e-12), rel=0.06)


def test_a_method_without_strata_of_its_own_is_permuted_within_them_or_refused():
    # Y is the smaller in each stratum, but the larger over both.
    rng, in_high = np.random.default_rng(3), (np.arange(40) < 8, np.arange(40) >= 8)
    x, y = (10 * high + rng.normal(mean, 0.5, 40) for high, mean in zip(in_high, (1, 0), strict=True))
    assert efbench.compare(x, y, "welch").statistic > 0
    result = efbench.compare(x, y, "welch", strata=in_high, calibration="permutation", rng=1)
    assert (result.statistic < 0, result.pvalue < 0.01, result.estimate) == (True, True, None)
    for method, options in [("welch", {}), ("ef-dp", {"calibration": "permutation"})]:
        with pytest.raises(InputError, match="cannot compare within strata"):
            efbench.compare(x, y, method, strata=in_high, **options)
    with pytest.raises(InputError, match="a label for each subject"):
        efbench.compare(x, y, "wilcoxon", strata=in_high[0])


def test_against_r_on_the_axis_turned_round():
    arms = efbench.read_arms(FILES / "nondetect-flag.csv", group="site", value="lead", nondetect="LeadCen")
    # survdiff, coxph and survfit with rmean = 9, of Surv(10 - lead, detected) ~ site
    assert efbench.compare(arms.x, arms.y, "logrank").pvalue == pytest.approx(0.00433803492)
    cox = efbench.compare(arms.x, arms.y, "cox")
    assert (cox.estimand, cox.statistic) == ("reverse hazard ratio", pytest.approx(-2.465301419))
    assert (cox.estimate, *cox.interval) == pytest.approx((0.144143433, 0.03090437283, 0.6723103358))
    at_end = efbench.compare(arms.x, arms.y, "cox", margin=cox.interval[1], alternative="greater")
    assert at_end.pvalue == pytest.approx(0.025)
    rmst = efbench.compare(arms.x, arms.y, "rmst")
    assert (rmst.estimate, rmst.floor, rmst.horizon) == (pytest.approx(7.430 - 8.768), pytest.approx(1), None)
    assert rmst.statistic == pytest.approx(rmst.estimate / np.hypot(0.4123226892, 0.1579265652))


@pytest.mark.parametrize("method", TURNING)
@pytest.mark.parametrize("calibration", ["none", "permutation"])
def test_left_censored_data_give_what_their_mirror_image_gives(method, calibration):
    rng = np.random.default_rng(4)
    times, events = rng.integers(1, 12, 50) + 3.0 * (np.arange(50) >= 20), rng.random(50) < 0.7
    right = Sample.right_censored(times, events)
    left = Sample(np.where(events, -times, -np.inf), np.where(events, -times, just_below(-times)))
    strata = np.arange(50) % 2 if method_class(method).takes_strata else None
    options = {"strata": strata, "calibration": calibration, "rng": 1}
    mirror = efbench.compare(right[:20], right[20:], method, alternative="less", **options)
    result = efbench.compare(left[:20], left[20:], method, alternative="greater", **options)
    assert (result.statistic, result.pvalue) == pytest.approx((-mirror.statistic, mirror.pvalue), rel=1e-5)


def test_only_the_left_censored_rows_of_a_batch_are_turned():
    values = np.random.default_rng(5).normal(size=(3, 20))
    pooled = Sample(np.where((values < -0.5) & [[True], [False], [True]], -np.inf, values), values)
    batch, request = TwoArms(pooled[:, :8], pooled[:, 8:]), Request("less", np.zeros(3, np.uint64))
    alone = [efbench.compare(batch[row].x, batch[row].y, "logrank", alternative="less").pvalue for row in range(3)]
    assert run_method(make_method("logrank"), batch, request).pvalue == pytest.approx(alone)


def test_the_floor_does_not_tie_a_repeated_detected_value_with_those_below():
    arm = Sample(np.array([-np.inf, *[5.0] * 7]), np.array([1, *[5.0] * 7]))
    assert 4.9999 < default_floors(TwoArms(arm, arm)[None])[0] < 5
    at_most = replace(arm, upper=np.full(8, 5.0))
    assert default_floors(TwoArms(arm, at_most)[None])[0] == 5


def test_a_study_takes_left_censoring(tmp_path):
    scenario = {"n": 30, "x": {"family": "lognormal"}, "y": {"scale": 2}, "censoring": {"type": "left", "at": 1}}
    study = {"reps": 400, "scenarios": [scenario], "methods": ["peto", "km-precedence"]}
    summary = efbench.run_study(study, out=tmp_path / "a", jobs=1, report=False).summary.query("not is_null")
    assert (summary.rejection_rate > 0.5).all()
    assert abs(summary.set_index("method").bias["km-precedence"]) < 0.015


LOGNORMAL = {
    "n": {"x": 300, "y": 500},
    "x": {"family": "lognormal"},
    "y": {"family": "lognormal", "meanlog": 0.3, "sdlog": 1.4},
}
LIMITS = [
    {"type": "left", "at": 0.6},
    {"type": "left", "fraction": 0.4},
    {"x": {"type": "left", "at": {"family": "exponential"}}},
]


def simulated(folder, scenario, methods, **keys):
    study = {"reps": 1000, "scenarios": [scenario], "methods": methods} | keys
    return efbench.run_study(study, out=folder, jobs=1, report=False, progress=False)


@pytest.mark.parametrize("censoring", LIMITS)
def test_turned_estimates_have_their_truth_in_a_study(tmp_path, censoring):
    methods = ["cox", "rmst"]
    results = simulated(tmp_path, LOGNORMAL | {"censoring": censoring}, methods)
    assert [method.estimand for method in results.plan.methods] == [
        "reverse hazard ratio",
        "restricted mean difference",
    ]
    rows = results.summary.query("not is_null")
    assert (rows.bias.abs() < 4 * rows.bias_mcse).all()


def test_a_turned_ratio_within_strata_has_its_truth(tmp_path):
    x = {"strata": [{"family": "lognormal"}, {"family": "lognormal", "meanlog": 2}], "shares": [0.5, 0.5]}
    scenario = {"n": 400, "x": x, "y": {"strata": [{"scale": 3}, {"scale": 1}]}, "censoring": {"type": "left", "at": 2}}
    row = simulated(tmp_path, scenario, ["cox"]).summary.iloc[-1]
    assert abs(row.bias) < 4 * row.bias_mcse


def test_turned_intervals_cover_their_truth(tmp_path):
    scenario = {"n": 150, "x": {"family": "normal"}, "y": {"shift": 0.5}, "censoring": LIMITS[1]}
    coverage = simulated(tmp_path, scenario, ["cox", "rmst"], reps=4000).summary.coverage
    assert coverage.to_numpy() == pytest.approx(0.95, abs=4 * np.sqrt(0.05 * 0.95 / 4000))


def test_the_larger_of_two_values_has_twice_the_reverse_hazard():
    class LargerOfTwo(Normal):
        def _cdf(self, t):
            return super()._cdf(t) ** 2

    x, y = Normal(family="normal"), LargerOfTwo(family="normal")
    resolutions = Resolutions(np.array([np.nan, 0.5]), np.full(2, np.nan), {})
    assert ReverseHazardRatio().truth(x, y, resolutions) == pytest.approx([2, 2])


def test_a_replicate_with_nothing_below_its_limit_is_turned_too(tmp_path):
    scenario = {"n": 20, "x": {"family": "lognormal"}, "y": {"scale": 5}, "censoring": {"type": "left", "at": 0.1}}
    rows = simulated(tmp_path, scenario, ["cox"], reps=100).replicates.query("not is_null")
    assert 0 < (rows.censored_x + rows.censored_y == 0).mean() < 1
    assert (rows.estimate.dropna() > 1).all()


def test_a_margin_under_left_censoring_is_for_the_reverse_hazard_ratio(tmp_path):
    scenario = {"n": 150, "x": {"family": "lognormal"}, "y": {"scale": 2}, "censoring": LIMITS[0]}
    question = {"margin": 1.3, "alternative": "less", "reps": 4000}
    summary = simulated(tmp_path, scenario, ["cox"], estimand="reverse-hazard-ratio", **question).summary
    assert summary.rejection_rate[summary.is_null].item() == pytest.approx(0.05, abs=4 * np.sqrt(0.05 * 0.95 / 4000))
    with pytest.raises(InputError, match="give `estimand: reverse-hazard-ratio`"):
        simulated(tmp_path, scenario, ["cox"], estimand="hazard-ratio", **question)
    with pytest.raises(InputError, match="run them as two studies"):
        simulated(tmp_path, scenario | {"censoring": ["none", LIMITS[0]]}, ["cox"])


def test_a_screen_with_non_detects_has_one_estimand():
    x, y = np.random.default_rng(7).lognormal([[0], [1]], 1, (2, 40))
    below = [Sample(np.where(arm < 0.5, -np.inf, arm), np.maximum(arm, 0.5)) for arm in (x, y)]
    features, options = {"complete": (x, y), "limited": below}, {"jobs": 1, "calibration": "none"}
    assert (efbench.screen(features, "cox", **options).estimate > 1).all()
    with pytest.raises(InputError, match="screen them apart"):
        efbench.screen(features | {"times": (Sample.right_censored(x, x < 2), y)}, "cox", **options)


@pytest.mark.parametrize(
    ("method", "options"), [("wilcoxon", {}), ("logrank", {}), ("brunner-munzel", {"calibration": "permutation"})]
)
def test_a_screen_within_strata_finds_the_effect_and_not_the_batch(method, options):
    rng, in_y = np.random.default_rng(6), np.arange(80) >= 40
    batch = (np.arange(80) % 4 == 0) ^ in_y
    table = pd.DataFrame(rng.normal(size=(80, 6)) + 5 * batch[:, None]).add_prefix("m").assign(arm=in_y, batch=batch)
    table["m0"] += 3 * in_y
    features = efbench.read_features(table, group="arm", strata="batch")
    found = efbench.screen(features, method, fdr=0.01, jobs=1, rng=1, permutations=2000, **options)
    assert found.feature[found.discovery].tolist() == ["m0"]
