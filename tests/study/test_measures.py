"""The streamed measures against plain pandas on all the replicates, and their errors against repeated studies."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import efbench
from efbench.study.measures.critical import Tail, critical_values, ranks
from tests.study.studies import SHIFT, run, write

PLUGINS = """
import numpy as np
from scipy.special import ndtr
import efbench

def z(x, y):
    u = np.searchsorted(np.sort(x), y).sum()
    return (u - x.size * y.size / 2) / np.sqrt(x.size * y.size * (x.size + y.size + 1) / 12)

@efbench.method
def fair(x, y):
    return 2 * ndtr(-abs(z(x, y)))

@efbench.method
def halved(x, y):
    return fair(x, y) / 2

@efbench.method
def flaky(x, y):
    return fair(x, y) if x[0] < 1 else 1 / 0

@efbench.method
def broken(x, y):
    return np.nan
"""
STUDY = """
reps: 1500
scenarios:
  - {name: s, n: 15, x: {family: normal}, y: {shift: 0.7}}
methods: [fair, halved, flaky, broken, wilcoxon]
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measures")
    return run(folder, STUDY, plugins=write(folder, PLUGINS, "plugins.py"))


def row(results, method, null=False):
    return results.summary.query("method == @method and is_null == @null").iloc[0]


def replicates(results, method, null=False):
    rows = results.replicates
    return rows[(rows.method == method) & (rows.cell == row(results, method, null).cell) & (rows.status != "failed")]


def plain_adjusted(null, alternative, alpha):
    """Each alternative replicate's chance of rejection, from how many null ones are stronger or equal."""
    weights = []
    for key in alternative:
        stronger, equal = sum(other < key for other in null), sum(other == key for other in null)
        room = alpha * len(null) - stronger
        weights.append(np.clip(room / equal, 0, 1) if equal else float(room > 0))
    return np.array(weights)


def test_a_liberal_test_is_marked_and_gains_nothing_at_equal_size(results):
    fair, halved = row(results, "fair"), row(results, "halved")
    assert halved.rejection_rate > fair.rejection_rate + 0.05
    assert (halved.size_inflated, fair.size_inflated) == (True, False)
    assert halved["size"] == row(results, "halved", null=True).rejection_rate
    assert halved.adjusted_power == fair.adjusted_power == pytest.approx(row(results, "wilcoxon").adjusted_power)
    assert (halved.adjusted_difference, halved.adjusted_difference_mcse) == pytest.approx((0, 0), abs=1e-9)
    assert f"{halved.rejection_rate:.3f}*" in repr(results)


def test_a_method_that_always_fails_has_no_power(results):
    broken = row(results, "broken")
    assert (broken.reps, broken.failed, broken.size_inflated) == (1500, 1500, False)
    assert broken[["rejection_rate", "rejection_mcse", "adjusted_power", "adjusted_mcse", "difference"]].isna().all()
    assert "1500 failed" in repr(results)


@pytest.mark.parametrize("method", ["flaky", "wilcoxon"])
def test_rates_against_plain_versions(results, method):
    found, rows, null = row(results, method), replicates(results, method), replicates(results, method, null=True)
    rejected = rows.pvalue <= 0.05
    assert found.failed == 1500 - len(rows)
    assert (found.rejection_rate, found.rejection_mcse) == pytest.approx((rejected.mean(), rejected.sem(ddof=0)))
    keys = [list(zip(part.pvalue, -part.statistic.abs(), strict=True)) for part in (null, rows)]
    assert found.adjusted_power == pytest.approx(plain_adjusted(*keys, 0.05).mean())
    assert found.adjusted_mcse > found.rejection_mcse


def test_a_difference_is_paired_where_neither_failed(results):
    flaky, halved = (replicates(results, name).set_index("replicate").pvalue <= 0.05 for name in ("flaky", "halved"))
    paired = (halved.astype(float) - flaky.astype(float)).dropna()
    found = results.differences.query("method == 'halved' and other == 'flaky' and not is_null").iloc[0]
    assert (found.difference, found.difference_mcse) == pytest.approx((paired.mean(), paired.sem(ddof=0)))


def test_estimation_against_plain_versions(results):
    found, rows = row(results, "wilcoxon"), replicates(results, "wilcoxon")
    truth = stats.norm.cdf(0.7 / np.sqrt(2))
    error, width = rows.estimate - truth, rows.upper - rows.lower
    expected = {
        "true_precedence": truth,
        "bias": error.mean(),
        "bias_mcse": error.sem(),
        "empirical_se": rows.estimate.std(),
        "rmse": np.sqrt((error**2).mean()),
        "coverage": ((rows.lower <= truth) & (truth <= rows.upper)).mean(),
        "width": width.mean(),
        "width_mcse": width.sem(),
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected, abs=1e-6)


def test_another_alpha_needs_no_plugin_and_no_run(results):
    other = efbench.load_results(results.store.folders[0], alpha=0.01)
    assert row(other, "fair").rejection_rate == pytest.approx((replicates(results, "fair").pvalue <= 0.01).mean())


def test_head_is_the_start_of_replicates(results):
    head = results.head(row(results, "wilcoxon").cell, "wilcoxon", 7)
    assert head.equals(replicates(results, "wilcoxon").head(7).reset_index(drop=True))


@given(st.integers(0, 10**6), st.integers(1, 400), st.sampled_from([2, 20, 10**9]), st.floats(0.005, 0.6))
def test_streamed_critical_values_against_the_plain_version(seed, reps, levels, alpha):
    rng = np.random.default_rng(seed)
    pvalue, statistic = rng.integers(levels, size=(2, reps)) / levels, rng.integers(3, size=(2, reps)).astype(float)
    null, alternative = ranks(pvalue, statistic, "less")
    tail = Tail(alpha, reps)
    for part in np.array_split(null, 9):
        tail.add(part)
    critical = critical_values([tail])
    assert critical.weights(null[None], 1).mean() == pytest.approx(alpha)
    pairs = [[(key.real, key.imag) for key in keys] for keys in (null, alternative[:30])]
    assert critical.weights(alternative[None, :30], 1)[0] == pytest.approx(plain_adjusted(*pairs, alpha))


def test_bias_is_judged_at_the_horizon_used(tmp_path):
    study = """
    reps: 2000
    scenarios:
      - {n: 100, x: {family: exponential}, y: {hazard_ratio: 0.4}, censoring: {type: right, at: 0.6}}
    methods: [{method: km-precedence, horizon: 0.5}]
    """
    results = run(tmp_path, study)
    found = row(results, "km-precedence")
    assert replicates(results, "km-precedence").truth.to_numpy() == pytest.approx(
        (1 - np.exp(-0.7)) / 1.4 + np.exp(-0.7) / 2, abs=1e-6
    )
    assert abs(found.bias) < 4 * found.bias_mcse < abs(found.true_precedence - 0.61)
    assert (found.censored_x, found.censored_y) == pytest.approx((np.exp(-0.6), np.exp(-0.24)), abs=0.005)


def test_pooled_pvalues_come_from_the_whole_cell(tmp_path):
    results = run(tmp_path, SHIFT.replace("[wilcoxon, logrank]", "[{method: welch, calibration: permutation}]"))
    for _, rows in results.replicates.groupby("cell"):
        exceeding = (rows.permuted.abs().to_numpy() >= rows.statistic.abs().to_numpy()[:, None]).sum(axis=1)
        assert rows.pvalue.to_numpy() == pytest.approx((1 + exceeding) / 301)
    effect = results.summary.iloc[1]
    assert effect.rejection_mcse > np.sqrt(effect.rejection_rate * (1 - effect.rejection_rate) / 300)


def test_an_alpha_that_permutations_cannot_resolve_is_said_and_not_shown_as_no_power(tmp_path):
    methods = "[wilcoxon, {method: welch, calibration: permutation, pooling: false}]"
    run(tmp_path, SHIFT.replace("[wilcoxon, logrank]", methods), reps=5)
    results = efbench.load_results(tmp_path / "out", alpha=0.001)
    assert results.summary.rejection_rate.isna().tolist() == [False, True] * 4
    assert "welch cannot give a p-value as small as 0.001" in results.notes[0]


def test_censoring_that_makes_data_discrete_stops_the_pooling(tmp_path):
    study = """
    reps: 300
    scenarios:
      - {n: 15, x: {family: exponential}, y: {hazard_ratio: 0.3}, censoring: {type: current-status, at: 0.7}}
    methods:
      - {method: wilcoxon-interval, label: each, calibration: permutation, pooling: false}
      - {method: wilcoxon-interval, label: default, calibration: permutation}
    """
    results = run(tmp_path, study)
    assert "pooled" not in set(results.replicates.rule)
    default = results.summary.query("method == 'default' and not is_null").iloc[0]
    assert abs(default.difference) <= 4 * default.difference_mcse


def test_valid_tests_are_not_marked_among_many_null_cells(tmp_path):
    study = f"reps: 400\nscenarios: [{{n: 20, x: {{family: normal, mean: {list(range(200))}}}}}]\nmethods: [welch]"
    rows = run(tmp_path, study).summary
    assert (rows.rejection_rate > 0.05 + 1.645 * np.sqrt(0.05 * 0.95 / 400)).any()
    assert not rows.size_inflated.any()


REPEATED = {
    "continuous": ("{family: normal}", "[wilcoxon, logrank, welch, {method: welch, calibration: permutation}]", 0.6),
    "discrete": ("{family: binomial, trials: 2, p: 0.3}", "[wilcoxon, logrank, welch]", 0.4),
}
MEASURES = {"rejection_rate": "rejection_mcse", "adjusted_power": "adjusted_mcse"} | {
    name: f"{name}_mcse"
    for name in ("difference", "adjusted_difference", "bias", "empirical_se", "rmse", "coverage", "width")
}


@pytest.mark.validation
@pytest.mark.parametrize("data", REPEATED)
def test_stated_errors_match_the_spread_of_repeated_studies(tmp_path, data):
    import pandas as pd

    x, methods, shift = REPEATED[data]
    study, repeats = f"scenarios: [{{n: 25, x: {x}, y: {{shift: {shift}}}}}]\nmethods: {methods}\nseed: ", 200
    rows = pd.concat(run(tmp_path, f"{study}{seed}", out=str(seed)).summary for seed in range(repeats))
    for method, part in rows[~rows.is_null].groupby("method"):
        for measure, error in MEASURES.items():
            if part[measure].std() > 0:
                ratio = np.sqrt((part[error] ** 2).mean()) / part[measure].std()
                print(f"{data} {method} {measure}: stated over real {ratio:.2f}")
                assert abs(np.log(ratio)) < 4 / np.sqrt(2 * repeats), (method, measure)
