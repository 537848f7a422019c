"""Which cells are null, what their matched nulls are, and margins from the study file to the report."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr, ndtri

import efbench
from efbench.errors import InputError
from efbench.methods.classical.studentised import Welch
from efbench.methods.contract import Status
from efbench.report.study.findings import findings
from efbench.report.study.grid import Grid
from efbench.report.study.terminal import format_results
from efbench.study.execution.replay import Replay
from efbench.study.spec.load import load_study
from tests.study.studies import run, write

NORMAL, EXPONENTIAL = {"family": "normal"}, {"family": "exponential"}
NON_INFERIORITY = """
alpha: 0.025
alternative: less
estimand: hazard-ratio
margin: 1.3
"""
TRIAL = """
scenarios:
  - n: 300
    x: {family: exponential, rate: 0.1}
    y: {hazard_ratio: [1, 1.3]}
    censoring: {type: trial, accrual: 6, events: 480}
"""
PLUGINS = """
import numpy as np
from scipy.special import ndtr

import efbench

def exponential_test(x, y, margin):
    events = np.array([x.exact.sum(), y.exact.sum()])
    ratio, error = events[1] / y.lower.sum() / (events[0] / x.lower.sum()), np.sqrt((1 / events).sum())
    interval = ratio * np.exp(np.array([-1.96, 1.96]) * error)
    return {"pvalue": ndtr(np.log(ratio / margin) / error), "estimate": ratio, "interval": interval}

@efbench.method(takes="right")
def built_in(x, y, alternative):
    return exponential_test(x, y, 1.3)["pvalue"]

@efbench.method(takes="right", estimand="hazard-ratio")
def told(x, y, alternative, margin):
    return exponential_test(x, y, margin)

@efbench.method(estimand="survival-difference")
def alive(x, y, horizon):
    return {"pvalue": 1.0, "estimate": (y > horizon).mean() - (x > horizon).mean()}

@efbench.generator(null={"ratio": 1}, truth={"hazard-ratio": lambda ratio: ratio})
def rates(rng, n_x, n_y, ratio=1.0):
    return rng.exponential(size=n_x), rng.exponential(1 / ratio, n_y)

@efbench.generator(null={"ratio": 1})
def untold(rng, n_x, n_y, ratio=1.0):
    return rng.exponential(size=n_x), rng.exponential(1 / ratio, n_y)

@efbench.generator(null={"shift": 0, "sd": 1}, precedence=lambda shift, sd: ndtr(shift / np.hypot(1, sd)))
def spreads(rng, n_x, n_y, shift=0.0, sd=1.0):
    return rng.normal(size=n_x), rng.normal(shift, sd, n_y)
"""


@pytest.fixture
def plugins(tmp_path):
    return write(tmp_path, PLUGINS, "plugins.py")


def load(x, y, methods=("welch",), censoring=None, **keys):
    scenario = {"n": 10, "x": x, "y": y, "censoring": censoring}
    return load_study({"scenarios": [scenario], "methods": list(methods)} | keys)


def null_of(x, y, *rest, **keys):
    """Y in the last cell's matched null."""
    study = load(x, y, *rest, **keys)
    return study.workload.designs[study.plan.cells[-1].null].y


def said(results):
    return " ".join(f"{finding.lead} {finding.text}" for finding in findings(Grid(results)))


def test_unequal_spread_is_a_null_in_which_wilcoxon_is_marked(tmp_path):
    study = """
    reps: 4000
    scenarios: [{n: [{x: 25, y: 100}, {x: 100, y: 25}], x: {family: normal}, y: {scale: [1, 4]}}]
    methods: [welch, wilcoxon, brunner-munzel]
    """
    results = run(tmp_path, study)
    rows = results.summary
    assert rows.is_null.all()
    assert rows[rows.size_inflated][["n_x", "y.scale", "method"]].to_numpy().tolist() == [[100, 4, "wilcoxon"]]
    assert "wilcoxon does not hold its size" in said(results)
    assert "scale of Y = 4. The study's null holds there" in said(results)
    assert run(tmp_path, study + "estimand: distribution").summary.is_null.tolist() == ([True] * 3 + [False] * 3) * 2


def test_a_null_that_censoring_hides_is_explained(tmp_path):
    study = "scenarios: [{n: 200, x: {family: normal}, y: {scale: 4}, censoring: {type: right, at: -0.5}}]"
    study += "\nmethods: [km-precedence]\nreps: 200"
    assert "under right censoring a `horizon`" in said(results := run(tmp_path, study))
    assert "A marked null has arms that differ" in format_results(results)
    rows = run(tmp_path, study + "\nhorizon: -0.5").summary
    assert not rows.is_null.iloc[-1]
    assert rows.truth.tolist() == pytest.approx(rows.true_value.tolist())


def test_a_matched_null_keeps_the_unequal_spread():
    cells = load(NORMAL, {"shift": [0, 1], "scale": 3}).plan.cells
    assert [(cell.is_null, cell.null) for cell in cells] == [(True, cells[0].key), (False, cells[0].key)]
    own = null_of(NORMAL | {"mean": 2}, {"family": "normal", "mean": 5, "sd": 4})
    assert (own.mean, own.sd) == (2, 4)
    assert null_of(NORMAL | {"mean": 2}, {"shift": 1, "scale": 3}).shift == -4


@pytest.mark.parametrize(
    "censoring", [{"type": "right", "at": 1}, {"type": "left", "at": 1}, {"type": "interval", "visits": [0.5, 1]}]
)
def test_a_matched_null_has_no_effect_within_what_censoring_shows(censoring):
    x, y = {"family": "lognormal"}, {"family": "lognormal", "meanlog": 0.5, "sdlog": 2}
    assert null_of(x, y, ["ef-dp"], censoring).sdlog == 1
    assert null_of(x, y, ["ef-dp"], censoring, horizon=1).sdlog == (2 if censoring["type"] == "right" else 1)


def test_a_method_that_would_choose_its_own_horizon_takes_the_studys():
    rmst, milestone, cox = load(EXPONENTIAL, {"scale": 2}, ["rmst", "milestone", "cox"], horizon=2).plan.methods
    assert (rmst.settings["horizon"], milestone.settings["at"], cox.settings["horizon"]) == (2, 2, "none")


def test_a_matched_null_solves_for_the_studys_estimand():
    x, y = {"family": "lognormal"}, {"family": "lognormal", "meanlog": 1, "sdlog": 2}
    assert null_of(x, y).meanlog == null_of(x, y, estimand="median-difference").meanlog == 0
    assert null_of(x, y, estimand="mean-difference").meanlog == -1.5
    assert null_of(x, y, estimand="distribution").sdlog == 1


def test_a_matched_null_lies_at_the_margin():
    assert null_of(EXPONENTIAL, {}, ["cox"], estimand="hazard-ratio", margin=1.3).ratio == 1.3
    shift = null_of(NORMAL, {"shift": 1}, ["brunner-munzel"], margin=0.4).shift
    assert shift == pytest.approx(2**0.5 * ndtri(0.4), abs=5e-5)
    ratio = null_of(EXPONENTIAL, {}, ["rmst"], estimand="rmst-difference", margin=-0.1, horizon=2).ratio
    assert -np.expm1(-2 * ratio) / ratio + np.expm1(-2) == pytest.approx(-0.1, abs=1e-5)
    binary = {"family": "binomial", "trials": 1, "p": 0.12}
    assert null_of(binary, {}, estimand="mean-difference", margin=-0.1).p == pytest.approx(0.02)


def test_each_delay_has_a_null_of_its_own():
    y = [{"hazard_ratio": 0.7}, {"hazard_ratio": 0.7, "delay": [0.5, 1]}]
    cells = load(EXPONENTIAL, y, ["cox"], estimand="hazard-ratio", margin=1.3).plan.cells
    assert [cell.true_value for cell in cells if cell.is_null] == pytest.approx([1.3] * 3, abs=1e-4)


def test_a_boundary_written_to_four_digits_is_the_null():
    cells = load(NORMAL, {"shift": [-0.3583, 0]}, ["brunner-munzel"], margin=0.4).plan.cells
    assert [(cell.is_null, cell.null) for cell in cells] == [(True, cells[0].key), (False, cells[0].key)]


def test_a_tiny_effect_is_not_null():
    assert not load(NORMAL, {"shift": 1e-6}).plan.cells[-1].is_null


def test_a_single_difference_is_the_effect():
    x, ended = EXPONENTIAL | {"cure": 0.2}, {"type": "right", "at": 3}
    assert null_of(x, x | {"cure": 0.4}, ["logrank"], ended).cure == 0.2


def test_a_margin_that_no_design_reaches_leaves_the_size_unknown():
    (cell,) = load(
        {"family": "binomial", "trials": 1, "p": 0.05}, {}, estimand="mean-difference", margin=-0.1
    ).plan.cells
    assert (cell.null, cell.is_null) == (None, False)


def test_inside_a_one_sided_null(tmp_path):
    study = "scenarios: [{n: 20, x: {family: normal}, y: {shift: [-1, 1]}}]\nmethods: [welch]"
    results = run(tmp_path, f"{study}\nreps: 2000\nalternative: less")
    boundary, inside, effect = results.summary.itertuples()
    assert (boundary.is_null, inside.is_null, effect.is_null) == (True, True, False)
    assert inside.size == inside.rejection_rate < 0.001
    assert effect.size == boundary.rejection_rate
    assert f"Size is {boundary.rejection_rate:.3f} in 1 null cell" in said(results)
    assert "inside null" in format_results(results)


def test_the_horizon_comes_from_the_study_or_from_its_methods():
    study = load(EXPONENTIAL, {"scale": 2}, ["rmst", "logrank"], estimand="rmst-difference", horizon=2)
    assert [method.settings["horizon"] for method in study.plan.methods] == [2, "none"]
    other = load(EXPONENTIAL, {"scale": 2}, [{"method": "rmst", "horizon": 2}], estimand="rmst-difference")
    assert other.plan.cells == study.plan.cells
    assert study.plan.cells[-1].true_value == pytest.approx(2 * -np.expm1(-1) + np.expm1(-2))
    assert load(EXPONENTIAL, {"scale": 2}, ["rmst"], estimand="rmst-difference").plan.hypothesis.of_distributions


@pytest.mark.parametrize(
    ("keys", "method", "message"),
    [
        ("estimand: hazard_ratio", "cox", "line 3: estimand: .* did you mean 'hazard-ratio'"),
        ("margin: 1.3", "cox", "line 3: margin: .* precedence under the null, so it must be between 0 and 1"),
        ("estimand: distribution\nmargin: 1", "cox", "line 4: margin: a margin needs an estimand that is a number"),
        ("estimand: mean-difference\nhorizon: 1", "welch", "line 4: horizon: .* has no horizon"),
        (NON_INFERIORITY, "logrank", "line 2: logrank cannot test a margin for the hazard ratio.* these can: cox"),
        (NON_INFERIORITY, "rmst", "since it estimates the restricted mean difference"),
        (NON_INFERIORITY, "{method: cox, calibration: permutation}", "cannot test a margin by permutation"),
        (NON_INFERIORITY, "{method: cox, horizon: 2}", "cox would test it up to 2"),
        (NON_INFERIORITY, "{method: told, margin: 1.5}", "a margin of its own"),
        ("margin: 0.4", "wilcoxon", "tests only for no difference"),
        ("estimand: rmst-difference\nmargin: -1", "rmst", "depends on a time"),
    ],
)
def test_refusals(tmp_path, plugins, keys, method, message):
    study = write(tmp_path, f"scenarios: [{{n: 9, x: {{family: exponential}}}}]\nmethods: [{method}]\n{keys}")
    with pytest.raises(InputError, match=message):
        load_study(study, plugins=plugins)


@pytest.mark.parametrize(
    ("censoring", "keys", "message"),
    [
        ({"type": "right", "fraction": 0.5}, {}, "give the study a `horizon`"),
        ({"type": "left", "at": 0.5}, {}, "needs complete or right-censored data"),
        ({"type": "interval", "visits": [0.5, 1]}, {"horizon": 1}, "needs complete or right-censored data"),
    ],
)
def test_a_margin_for_a_precedence_that_censoring_hides_is_refused(censoring, keys, message):
    study = {"scenarios": [{"n": 50, "x": EXPONENTIAL, "censoring": censoring}], "methods": ["ef-dp"], "margin": 0.35}
    with pytest.raises(InputError, match=message):
        load_study(study | keys)


def test_an_estimand_that_does_not_exist_is_refused():
    with pytest.raises(InputError, match=r"mean difference of t.* is not a finite number"):
        load({"family": "t", "df": 1}, {"shift": 1}, estimand="mean-difference")


def test_non_inferiority_plug_ins(tmp_path, plugins):
    study = f"reps: 1000{NON_INFERIORITY}{TRIAL}methods: [built-in, told, cox]"
    results = run(tmp_path, study, plugins=plugins)
    rows, power = results.summary, ndtr(np.log(1.3) * np.sqrt(480) / 2 - ndtri(0.975))
    assert rows.is_null.tolist() == (rows["y.hazard_ratio"] == 1.3).tolist()
    assert (abs(rows.rejection_rate - np.where(rows.is_null, 0.025, power)) < 3.5 * rows.rejection_mcse).all()
    assert "No excess size shows for any method" in said(results)
    estimators = rows[rows.method != "built-in"]
    assert estimators.truth.tolist() == pytest.approx([1, 1, 1.3, 1.3])
    assert (abs(estimators.coverage - 0.95) < 3.5 * estimators.coverage_mcse).all()
    sizes = efbench.sample_size(tmp_path / "study.yaml", 0.8, precision=0.05, jobs=1, plugins=plugins, progress=False)
    needed = 4 * (ndtri(0.975) + ndtri(0.8)) ** 2 / np.log(1.3) ** 2
    assert [(size["y.hazard_ratio"], size["size_inflated"]) for size in sizes] == [(1, False)] * 3
    assert [size["events"] for size in sizes] == pytest.approx([needed] * 3, rel=0.08)


def test_another_margin_is_computed_anew_on_the_same_data(tmp_path):
    study = "estimand: mean-difference\nreps: 20\nscenarios: [{n: 9, x: {family: normal}}]\nmethods: [welch]\nmargin: "
    first, second = (run(tmp_path, study + margin).replicates.query("not is_null") for margin in ("-1", "-2"))
    assert first.estimate.tolist() == second.estimate.tolist()
    assert (second.statistic > first.statistic).all()
    replay = Replay(tmp_path / "out", [])
    added = replay.cell("1")
    arms = replay.draw(added, 0)[0][0].arms[0]
    assert added.added
    assert replay.stored(added, 0).pvalue[0] == pytest.approx(
        stats.ttest_ind(arms.x.lower, arms.y.lower + 2, equal_var=False).pvalue
    )


def test_generators_have_hypotheses_too(tmp_path, plugins):
    def cells(generator, keys=""):
        text = f"scenarios: [{{n: 9, generator: {generator}}}]\nmethods: [cox]\n{keys}"
        plan = load_study(write(tmp_path, text), plugins=plugins).plan
        return [(*cell.parameters.values(), cell.null_word) for cell in plan.cells]

    assert cells("{name: rates, ratio: [1, 2]}", NON_INFERIORITY) == [(1.3, "added"), (1, ""), (2, "inside")]
    assert cells("{name: spreads, shift: [1], sd: [3]}") == [(0, 3, "added"), (1, 3, "")]
    with pytest.raises(InputError, match="a margin needs the true hazard ratio of untold"):
        cells("untold", NON_INFERIORITY)


def test_a_plug_in_is_given_the_horizon_and_judged_at_it(tmp_path, plugins):
    study = "estimand: survival-difference\nhorizon: 1\nscenarios: [{n: 30, x: {family: exponential}, y: {scale: 2}}]"
    row = run(tmp_path, f"{study}\nmethods: [alive]", plugins=plugins).summary.iloc[-1]
    assert row.truth == pytest.approx(np.exp(-0.5) - np.exp(-1)) == row.true_value
    assert abs(row.bias) < 3.5 * row.bias_mcse


def test_means_far_from_zero_keep_their_errors(tmp_path):
    study = "reps: 2000\nscenarios: [{n: 8, x: {family: normal}, y: {shift: 1e7}}]\nmethods: [welch]"
    row = run(tmp_path, study).summary.iloc[-1]
    assert row.empirical_se_mcse == pytest.approx(0.5 / np.sqrt(2 * 2000), rel=0.15)
    assert abs(row.empirical_se - 0.5) < 3.5 * row.empirical_se_mcse
    assert abs(row.bias) < 3.5 * row.bias_mcse


def test_unresolved_replicates_count_as_not_rejecting(tmp_path, monkeypatch):
    evaluate = Welch.evaluate

    def unsure(self, arms, request):
        results, stuck = evaluate(self, arms, request), arms.x.lower[:, 0] > 0
        results.status[stuck], results.pvalue[stuck], results.statistic[stuck] = Status.UNRESOLVED, 1, 0
        results.estimate[stuck] = results.lower[stuck] = results.upper[stuck] = np.nan
        return results

    monkeypatch.setattr(Welch, "evaluate", unsure)
    results = run(tmp_path, "reps: 200\nscenarios: [{n: 9, x: {family: normal}, y: {shift: 9}}]\nmethods: [welch]")
    row, total = results.summary.iloc[-1], results.summary.unresolved.sum()
    assert 70 < row.unresolved < 130
    assert (row.failed, row.rejection_rate, row.adjusted_power) == (0, *[pytest.approx(1 - row.unresolved / 200)] * 2)
    assert f"welch: {total} unresolved of 400" in format_results(results)
    assert f"Some chains did not mix: welch, {total} of 400" in said(results)


@pytest.mark.validation
def test_non_inferiority_by_cox_has_the_analytic_power(tmp_path):
    """Schoenfeld's formula. It is an approximation, which is allowed 0.005 beside the Monte Carlo error."""
    rows = run(
        tmp_path, f"reps: 100000{NON_INFERIORITY}{TRIAL.replace('[1, 1.3]', '[0.9, 1, 1.1, 1.3]')}methods: [cox]"
    ).summary
    analytic = ndtr(np.log(1.3 / rows["y.hazard_ratio"]) * np.sqrt(480) / 2 - ndtri(0.975))
    assert (abs(rows.rejection_rate - analytic) < 3 * rows.rejection_mcse + np.where(rows.is_null, 0, 0.005)).all()


@pytest.mark.validation
def test_cox_and_rmst_cover(tmp_path):
    study = """
    reps: 40000
    scenarios:
      - n: [200, {x: 150, y: 300}]
        x: {family: weibull, shape: 1.3, scale: 14}
        y: [{hazard_ratio: 0.7}, {hazard_ratio: 0.6, delay: 4}]
        censoring: [{type: right, fraction: 0.3}, {type: trial, accrual: 12, events: 280}]
    methods: [cox, rmst, {method: rmst, horizon: 12}]
    """
    rows = run(tmp_path, study).summary
    assert not rows.failed.any()
    assert rows.coverage.between(0.94, 0.96).all()
