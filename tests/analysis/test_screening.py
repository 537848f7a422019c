import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from typer.testing import CliRunner

import efbench
from efbench import plugins
from efbench.cli import app
from efbench.data.arms import TwoArms
from efbench.methods.contract import Request
from efbench.methods.null import PermutationNull
from efbench.methods.permutation import permuted_statistics
from efbench.methods.registry import make_method
from tests.reference.monte_carlo import ERRORS


def metabolites(rng, features, raised, n):
    """Skewed levels, some under a detection limit and a few missing. The first `raised` features differ."""
    found = {}
    for number in range(features):
        limit = np.exp(rng.normal(-1, 0.7)) * (rng.random() < 0.3)
        arms = [rng.lognormal(shift, 1, n - rng.binomial(3, 0.1)) for shift in (0, 1.2 * (number < raised))]
        found[f"m{number}"] = [
            efbench.Sample(np.where(arm < limit, -np.inf, arm), np.maximum(arm, limit)) for arm in arms
        ]
    return found


@pytest.mark.parametrize(
    ("method", "screens", "features"),
    [
        ("wilcoxon-interval", 12, 100),
        pytest.param("ef-dp", 6, 200, marks=pytest.mark.validation),
        pytest.param("ef-dpm", 6, 200, marks=pytest.mark.validation),
    ],
)
def test_the_false_discovery_rate_holds(method, screens, features):
    rng, false, true = np.random.default_rng(1), [], []
    for _ in range(screens):
        table = efbench.screen(
            metabolites(rng, features, features // 5, 25), method, fdr=0.1, jobs=1, rng=rng, permutations=500
        )
        real = table.feature.str[1:].astype(int) < features // 5
        false.append((table.discovery & ~real).sum() / max(table.discovery.sum(), 1))
        true.append(table.discovery[real].mean())
        np.testing.assert_allclose(table.qvalue, multipletests(table.pvalue, method="fdr_bh")[1])
    print(method, "false discovery rate", np.mean(false), "+-", stats.sem(false), "power", np.mean(true))
    assert np.mean(false) <= 0.1 * 0.8 + ERRORS * stats.sem(false)
    assert np.mean(true) > 0.8


@pytest.mark.parametrize("n", [12, 50])
@pytest.mark.parametrize("permutations", [300_000, pytest.param(5_000_000, marks=pytest.mark.validation)])
def test_the_fitted_tail_is_not_liberal_against_many_permutations(n, permutations):
    x, y = (efbench.Sample(arm, arm) for arm in np.random.default_rng(2).normal(size=(2, n)))
    request = Request("two-sided", np.ones(1, np.uint64))
    null = np.concatenate(list(permuted_statistics(make_method("ef-dp"), TwoArms(x, y), request, permutations)))
    critical, true = np.sort(np.abs(null))[-50:][:1], 50 / permutations
    pools = [PermutationNull(pool, "two-sided", tail_for=(n, n)) for pool in null[:100_000].reshape(100, 1000)]
    fitted = [pool.pvalues(critical)[0] for pool in pools]
    assert true < np.median(fitted) < 1 / 1000


def test_the_command_ranks_features_and_ignores_the_worker_count(tmp_path):
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.lognormal(size=(40, 4)).round(3), columns=["a", "=cmd()", "c", "d"]).astype(object)
    table.loc[20:, "=cmd()"] *= 30
    table.loc[:4, "c"], table.loc[7, "d"] = "<0.05", ""
    table.assign(flat=1, name="text", arm=["ill"] * 20 + ["well"] * 20).to_csv(tmp_path / "wide.csv", index=False)
    for jobs in "12":
        words = ["screen", tmp_path / "wide.csv", "--group", "arm", "--out", tmp_path / f"{jobs}.csv", "--jobs", jobs]
        assert CliRunner().invoke(app, [*map(str, words), "--set", "permutations=180"]).exit_code == 0
    assert (tmp_path / "1.csv").read_bytes() == (tmp_path / "2.csv").read_bytes()
    ranked = pd.read_csv(tmp_path / "1.csv", index_col="feature")
    assert ranked.index[ranked.discovery].tolist() == ["'=cmd()"]
    assert (ranked.censored_x["c"], ranked.missing["d"], ranked.status["flat"]) == (5, 1, "uninformative")
    assert "=cmd()" in (tmp_path / "1.svg").read_text(encoding="utf-8")


def test_a_feature_that_the_method_cannot_take_is_named():
    with pytest.raises(efbench.InputError, match="m1: wilcoxon cannot take left-censored"):
        efbench.screen({"m0": ([1], [2]), "m1": ([1], efbench.Sample(np.array([-np.inf]), np.ones(1)))}, "wilcoxon")


def normal_features(rng, count, raised=0, sd=1, shift=1.5):
    return {str(i): (rng.normal(0, sd, 10), rng.normal(shift * (i < raised), 1, 50)) for i in range(count)}


@pytest.mark.parametrize("sd", [2, 4])
@pytest.mark.parametrize(
    ("method", "screens"), [("km-precedence", 25), pytest.param("ef-dpm", 200, marks=pytest.mark.validation)]
)
def test_the_false_discovery_rate_holds_for_a_small_wide_arm(method, screens, sd):
    """With no true effect, the rate is the chance of any discovery. A permutation null gives 0.23 or more."""
    rng = np.random.default_rng(4)
    tables = (
        efbench.screen(normal_features(rng, 200, sd=sd), method, fdr=0.1, jobs=1, rng=rng) for _ in range(screens)
    )
    wrong = sum(table.discovery.any() for table in tables)
    print(method, sd, "false discovery rate", wrong / screens)
    assert wrong <= (0.1 * screens if screens >= 200 else stats.binom.isf(0.01, screens, 0.1))


def test_equal_spread_keeps_most_of_the_t_tests_discoveries():
    rng, own, rival = np.random.default_rng(5), 0, 0
    for _ in range(5):
        features = normal_features(rng, 200, raised=20)
        own += efbench.screen(features, fdr=0.1, jobs=1, rng=rng).discovery.sum()
        rival += np.sum(
            stats.false_discovery_control([stats.ttest_ind(*arms).pvalue for arms in features.values()]) <= 0.1
        )
    assert own >= 0.8 * rival


def test_the_seed_moves_only_features_at_the_threshold():
    features = normal_features(np.random.default_rng(6), 100, raised=25, shift=1.1)
    tables = [efbench.screen(features, jobs=1, rng=seed).set_index("feature") for seed in range(1, 9)]
    found = pd.DataFrame([table.discovery for table in tables])
    moved = found.columns[found.any() & ~found.all()]
    assert found.all().sum() >= 5
    assert all(table.qvalue[moved].between(0.04, 0.0625).all() for table in tables)


def test_one_feature_has_no_others_to_vouch_for_it():
    features = normal_features(np.random.default_rng(7), 1, raised=1)
    alone = efbench.compare(*features["0"], "km-precedence").pvalue
    assert efbench.screen(features, "km-precedence", jobs=1).pvalue[0] >= alone * (1 - 1e-9)


def test_a_plugin_with_only_a_statistic_is_permuted(monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {})

    @efbench.method(name="gap")
    def gap(x, y):
        return {"statistic": y.mean() - x.mean()}

    features = normal_features(np.random.default_rng(8), 1, raised=1, shift=0.6)
    screened = efbench.screen(features, "gap", calibration="permutation", jobs=1, rng=1).pvalue[0]
    compared = efbench.compare(*features["0"], "gap", calibration="permutation", permutations=20_000, rng=1).pvalue
    # The screen's null reaches about ten statistics past this one.
    assert abs(np.log(screened / compared)) < ERRORS / np.sqrt(10)


@pytest.mark.parametrize("seed", range(4))
def test_a_feature_with_one_value_in_each_arm(seed):
    assert efbench.screen({"lone": ([1.0], [2.0])}, "adaptive-dpm", jobs=1, rng=seed).pvalue[0] == pytest.approx(1)


@pytest.mark.parametrize("features", [pd.DataFrame({"a": [1, 2]}), {"a": [1, 2, 3]}, {"a": 1}])
def test_features_that_are_not_pairs_of_arms(features):
    with pytest.raises(efbench.InputError, match=r"pairs? of arms"):
        efbench.screen(features, jobs=1)
