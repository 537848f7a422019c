import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from efbench.errors import InputError
from efbench.generate.strata import Strata, stratum_sizes
from efbench.study.execution.replay import Replay, data_table
from efbench.study.spec.load import load_study
from tests.study.trials import SMALL, run, trial_study

RATES = 0.4, 0.03
STRATA = {"strata": [{"family": "exponential", "rate": rate} for rate in RATES], "shares": [0.3, 0.7]}
PLAIN = {"accrual": 6, "end": 30}


@given(st.lists(st.integers(1, 50), min_size=2, max_size=6), st.integers(1, 500))
def test_each_stratum_has_its_share_but_for_rounding(weights, n):
    shares = np.divide(weights, sum(weights))
    sizes = stratum_sizes(Strata(strata=[{"family": "normal"}] * len(shares), shares=shares.tolist()), n)
    assert sizes.sum() == n
    assert np.abs(sizes - n * shares).max() < 1


@pytest.mark.parametrize(
    ("y", "rates"),
    [
        ({"hazard_ratio": 0.5}, (0.2, 0.015)),
        ({"strata": [{"hazard_ratio": 0.5}, {"family": "exponential", "rate": 1}]}, (0.2, 1)),
    ],
)
def test_each_stratum_has_its_own_distributions(y, rates):
    study = load_study({"scenarios": [{"n": {"x": 10, "y": 20}, "x": STRATA, "y": y}], "methods": ["logrank"]})
    arms, _ = study.workload.designs[study.plan.cells[-1].key].draw(1, 0, 500)
    assert arms.strata[7].tolist() == [0] * 3 + [1] * 7 + [0] * 6 + [1] * 14
    scaled = arms.pooled.lower * np.repeat([*RATES, *rates], [3, 7, 6, 14])
    assert min(stats.kstest(part.ravel(), "expon").pvalue for part in np.split(scaled, [3, 10, 16], axis=1)) > 0.001


def test_arms_that_agree_only_when_pooled_are_drawn_as_written():
    x = {"strata": STRATA["strata"]}
    study = load_study({"scenarios": [{"n": 10, "x": x, "y": {"strata": x["strata"][::-1]}}], "methods": ["logrank"]})
    arms, _ = study.workload.designs[study.plan.cells[-1].key].draw(1, 0, 500)
    assert arms.y.lower[:, :5].mean() > 10 * arms.x.lower[:, :5].mean()


def test_each_look_is_tested_within_strata_as_by_statsmodels(tmp_path):
    from statsmodels.duration.survfunc import survdiff

    results = run(tmp_path, trial_study(x=STRATA, methods=["logrank", "ef-dp"]), 3)
    assert "The strata are pooled by ef-dp." in repr(results)
    replay = Replay(tmp_path, ["logrank"])
    cell = replay.cell("2")
    for row in replay.stored(cell, 2).itertuples():
        data = data_table(replay.draw(cell, 2)[0], row.look)
        chi_square, _ = survdiff(data.lower, np.isfinite(data.upper), data.arm, strata=data.stratum)
        assert row.statistic**2 == pytest.approx(chi_square)


@pytest.mark.parametrize(
    "y", [{"hazard_ratio": 0.6}, {"strata": [{"hazard_ratio": 0.4}, {"hazard_ratio": 0.9, "delay": 3}]}]
)
def test_a_margin_for_the_hazard_ratio_holds_within_strata(tmp_path, y):
    study = trial_study(PLAIN, 300, y, ["cox"], STRATA, estimand="hazard-ratio", margin=1.3)
    results = run(tmp_path, study, 3000)
    assert results.summary.true_value[0] == pytest.approx(1.3, abs=1e-3)
    assert results.summary.rejection_rate[0] == pytest.approx(0.025, abs=4 * np.sqrt(0.025 / 3000))
    errors = np.log(results.replicates.estimate / results.replicates.truth).groupby(results.replicates.cell)
    assert (errors.mean().abs() < 4 * errors.sem()).all()


def test_a_method_that_pools_the_strata_is_judged_on_the_whole_arms(tmp_path):
    x = {"strata": [{"family": "normal"}, {"family": "normal", "mean": 30}]}
    study = {"scenarios": [{"n": 40, "x": x, "y": {"shift": 1}}], "methods": ["wilcoxon", "brunner-munzel"]}
    effect = run(tmp_path, study, 500).summary.query("not is_null")
    within = stats.norm.cdf(0.5**0.5)
    assert effect.truth.tolist() == pytest.approx([within, within / 2 + 0.25], abs=1e-5)
    assert (effect.bias.abs() < 4 * effect.bias_mcse).all()


def test_strata_may_be_cured_and_varied(tmp_path):
    x = {"strata": [{"family": "exponential", "cure": [0.2, 0.6]}, {"family": "exponential"}]}
    scenario = {"n": 50, "x": x, "censoring": {"type": "right", "fraction": 0.4}}
    summary = run(tmp_path, {"scenarios": [scenario], "methods": ["logrank"]}, 400).summary
    assert summary["x.strata.1.cure"].tolist() == [0.2, 0.6]
    assert summary.censored_x.tolist() == pytest.approx([0.4, 0.4], abs=4 * np.sqrt(0.24 / 20_000))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": STRATA | {"shares": [0.3, 0.3]}}, "x: shares must sum to 1"),
        ({"x": STRATA | {"shares": [1]}}, "2 strata need as many shares"),
        ({"x": STRATA | {"cure": 0.1}}, "give cure to each stratum"),
        ({"x": STRATA | {"shares": [0.001, 0.999]}}, "n: an arm of 50 is too small .* stratum 1"),
        ({"x": STRATA, "y": {"strata": [{}]}}, "y: x has 2 strata"),
        ({"x": STRATA, "y": {"family": "exponential"}}, "y: x has 2 strata"),
        ({"y": {"strata": [{}, {}]}}, "y has strata, and x has none"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(InputError, match=message):
        load_study(trial_study(SMALL, **changes))


def test_a_look_at_which_no_stratum_has_both_arms_is_untested(tmp_path):
    trial = {"accrual": 20, "dates": [0.5], "end": 40}
    results = run(tmp_path, trial_study(trial, x=STRATA, y={}, methods=["milestone"]), 60)
    assert results.summary.failed[0] == 0
    assert results.looks.untested[0] > 0.5
