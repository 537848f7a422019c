import numpy as np
import pandas as pd
import pytest
from scipy import stats

import efbench
from efbench.errors import InputError
from efbench.methods.built_in import built_in_names
from efbench.methods.contract import Request
from efbench.methods.dispatch import run_method_safely
from efbench.methods.registry import method_class
from efbench.report.study.findings import findings
from efbench.report.study.grid import Grid
from efbench.report.study.planning import format_timelines
from efbench.report.study.terminal import format_results
from efbench.study.execution.replay import Replay, data_table
from efbench.study.planning.timeline import timeline_of
from efbench.study.spec.load import load_study
from tests.study.studies import write
from tests.study.trials import RPACT, SMALL, run, trial_study

PLUGINS = """
import efbench

@efbench.method(takes="right")
def noise(x, y, alternative, rng):
    return (1e6 * (x.lower.sum() + y.lower.sum())) % 1

@efbench.method(takes="right")
def head_count(x, y, alternative):
    return {"pvalue": 0.5, "statistic": x.n + y.n, "estimate": min(x.lower.min(), y.lower.min())}

@efbench.method(takes="right")
def fussy(x, y, alternative):
    if x.n + y.n < 100 and x.n % 2:
        raise ValueError("odd")
    return 0.001
"""
CURED = {"family": "exponential", "median": 12, "cure": 0.5}
WITH_DEFAULTS = [
    kind()
    for kind in map(method_class, built_in_names())
    if not any(field.is_required() for field in kind.model_fields.values())
]


def agree(ours, errors, theirs, their_reps, our_reps, rounding=0.0):
    """Within four errors of the difference."""
    allowed = 4 * np.asarray(errors) * np.sqrt(1 + our_reps / their_reps) + rounding
    return (np.abs(np.asarray(ours) - theirs) <= allowed).all()


def test_against_rpact(tmp_path):
    # rpact 3.3.4, 40,000 trials: getSimulationSurvival(design, median2 = 12, hazardRatio = 0.7, accrualTime =
    # c(0, 3, 6), accrualIntensity = c(10, 20, 30), maxNumberOfSubjects = 480, plannedEvents = c(150, 225, 300), ...)
    results = run(tmp_path, trial_study(RPACT, 240, {"hazard_ratio": 0.7}), 20_000)
    (null, effect), looks = results.summary.itertuples(), results.looks.query("not is_null")
    assert agree(effect.rejection_rate, effect.rejection_mcse, 0.863, 2, 1, 5e-4)
    assert agree(looks.efficacy, looks.efficacy_mcse, [0.217, 0.404, 0.241], 2, 1, 5e-4)
    assert agree(looks.date, looks.date_mcse, [19.3, 24.9, 33.0], 2, 1, 0.05)
    errors = effect.duration_mcse, effect.events_mcse, effect.enrolled_mcse
    assert agree([effect.duration, effect.events, effect.enrolled], errors, [26.8, 237.1, 479.1], 2, 1, 0.05)
    assert null.rejection_rate == pytest.approx(0.025, abs=4 * null.rejection_mcse)
    assert pd.read_csv(tmp_path / "looks.csv").efficacy.tolist() == pytest.approx(results.looks.efficacy.tolist())


def test_futility_against_rpact(tmp_path):
    # The same with hazardRatio = 0.75, typeOfDesign = "asP" and futilityBounds = c(0.5, 1).
    trial = RPACT | {"spending": "pocock", "futility": [0.5, 1]}
    study = trial_study(trial, 240, {"hazard_ratio": 0.75})
    results = run(tmp_path, study, 10_000)
    effect, looks = results.summary.iloc[1], results.looks.query("not is_null")
    assert agree(looks.efficacy, looks.efficacy_mcse, [0.3442, 0.1459, 0.1267], 4, 1)
    assert agree(looks.futility, looks.futility_mcse, [0.1028, 0.0551, 0], 4, 1)
    assert agree(effect.duration, effect.duration_mcse, 24.82, 4, 1)
    loaded = load_study(study)
    expected = [timeline_of(design).logrank_duration(loaded.plan) for design in loaded.workload.designs.values()]
    assert expected == pytest.approx(results.summary.duration.tolist(), rel=0.01)


def walk_through(replay, cell, replicate, rule, alternative):
    """One trial, look by look with scipy's test, from the data that `replay` prints."""
    looks, _ = replay.draw(cell, replicate)
    for bounds, look in zip(rule.itertuples(), looks, strict=True):
        last = bounds.look == len(looks)
        if look.date == looks[-1].date and not last:
            continue
        data = data_table(looks, bounds.look)
        x, y = (stats.CensoredData.right_censored(arm.lower, np.isinf(arm.upper)) for _, arm in data.groupby("arm"))
        pvalue = stats.logrank(y, x, alternative).pvalue
        rejects, futile = pvalue <= bounds.nominal_level, stats.norm.isf(pvalue) < bounds.futility_z
        if rejects or futile or last:
            return bounds.look, rejects, futile, look.date[0], np.isfinite(data.upper).sum(), len(data)
    raise AssertionError


@pytest.mark.parametrize(
    ("trial", "alternative"),
    [
        (SMALL | {"futility": [None, 0.8]}, "less"),
        (SMALL | {"end": 25}, "two-sided"),
        ({"accrual": 20, "events": 0.5, "dates": [12, 20], "spending": "hwang-shih-decani", "gamma": 1}, "less"),
    ],
)
def test_each_trial_stops_where_a_plain_walk_through_does(tmp_path, trial, alternative):
    results = run(tmp_path, trial_study(trial, alternative=alternative, alpha=0.1), 60)
    replay, cell = Replay(tmp_path, []), results.plan.cells[1]
    rule, ours = results.looks.query("not is_null"), results.replicates.query("not is_null")
    plain = pd.DataFrame(
        [walk_through(replay, cell, replicate, rule, alternative) for replicate in range(60)],
        columns=["look", "rejects", "futile", "duration", "events", "enrolled"],
    )
    assert set(plain.look) == {1, 2, 3}
    assert ours.assign(rejects=ours.pvalue <= 0.1)[plain.columns].to_numpy(float) == pytest.approx(
        plain.to_numpy(float)
    )
    row = results.summary.iloc[1]
    for name in ("duration", "events", "enrolled"):
        assert (row[name], row[f"{name}_sd"]) == pytest.approx((plain[name].mean(), plain[name].std()))
    assert rule.efficacy.tolist() == pytest.approx([(plain.rejects & (plain.look == k)).mean() for k in (1, 2, 3)])


def test_looks_at_dates_spend_by_the_events_expected_without_an_effect(tmp_path):
    results = run(tmp_path, trial_study({"accrual": 12, "dates": [10, 20, 30], "end": 30}, 100), 4000)
    null = results.looks.query("is_null")
    assert null.share.tolist() == pytest.approx((null.events / null.events.iloc[-1]).tolist(), abs=0.003)
    assert (results.looks.date.tolist(), results.looks.date_sd.max()) == ([10, 20, 30] * 2, 0)
    assert results.looks.critical_z[:3].tolist() == results.looks.critical_z[3:].tolist()
    assert null.efficacy.sum() == pytest.approx(0.025, abs=4 * np.sqrt(0.025 / 4000))


def test_the_size_holds_for_a_plug_in_whose_looks_are_unrelated(tmp_path):
    study = trial_study(SMALL | {"accrual": 1}, y={}, methods=["noise", "logrank"], alpha=0.2)
    results = run(tmp_path / "out", study, 4000, plugins=write(tmp_path, PLUGINS, "plugins.py"))
    noise = results.summary.iloc[0]
    assert noise.rejection_rate == pytest.approx(0.2, abs=4 * noise.rejection_mcse)
    at_canonical = 1 - (1 - results.looks.query("method == 'logrank'").nominal_level).prod()
    assert at_canonical > 0.2 + 8 * noise.rejection_mcse


def test_a_plug_in_sees_only_the_patients_who_have_entered(tmp_path):
    run(tmp_path / "out", trial_study(y={}, methods=["head-count"]), 20, plugins=write(tmp_path, PLUGINS, "plugins.py"))
    rows = pd.read_parquet(tmp_path / "out" / "replicates")
    assert (rows.statistic == rows.enrolled).all()
    assert rows.query("look == 1").enrolled.max() < 100
    assert rows.estimate.min() > 0
    assert rows.right_censored.tolist() == pytest.approx((1 - rows.events / rows.enrolled).tolist())


@pytest.mark.parametrize(
    "censoring",
    [
        {"type": "trial", "accrual": 60, "events": 25},
        {"type": "trial", "accrual": 60, "end": 30},
        {"x": {"type": "trial", "accrual": 60, "end": 20}, "y": {"type": "trial", "accrual": 60, "end": 40}},
    ],
)
def test_a_trial_that_ends_during_accrual_has_only_those_who_entered(tmp_path, censoring):
    study = trial_study(y={}, methods=["head-count"])
    study["scenarios"][0]["censoring"] = censoring
    run(tmp_path / "out", study, 20, plugins=write(tmp_path, PLUGINS, "plugins.py"))
    rows = pd.read_parquet(tmp_path / "out" / "replicates")
    assert (rows.statistic == rows.enrolled).all()
    assert rows.enrolled.max() < 100
    assert rows.estimate.min() > 0
    assert rows.right_censored.tolist() == pytest.approx((1 - rows.events / rows.enrolled).tolist())


def test_a_failure_at_any_look_fails_the_trial(tmp_path):
    plugins = write(tmp_path, PLUGINS, "plugins.py")
    results = run(tmp_path / "out", trial_study(y={}, methods=["fussy"]), 30, plugins=plugins)
    failed = results.replicates.query("status == 'failed'")
    assert 0 < len(failed) == results.summary.failed[0] < 30
    assert set(failed.error.str.partition(":")[0]) >= {"At look 1", "At look 2"}
    assert results.looks.efficacy.tolist() == [1, 0, 0]


def test_a_trial_goes_on_past_a_look_that_is_too_early_for_its_horizon(tmp_path):
    trial = {"accrual": 6, "dates": [8, 20], "end": 30, "futility": 0}
    results = run(tmp_path, trial_study(trial, methods=[{"method": "rmst", "horizon": 12}]), 100)
    assert not results.summary.failed.any()
    assert results.looks.untested.tolist() == [1, 0, 0] * 2
    assert results.looks.query("look == 2").reached.tolist() == [1, 1]
    assert "At look 1, rmst had nothing to test in up to 100.0% of trials" in results.notes[0]


def test_a_trial_goes_on_past_a_look_with_too_few_events_for_a_model(tmp_path):
    pytest.importorskip("lifelines")
    results = run(tmp_path, trial_study(SMALL | {"accrual": 0, "looks": [0.02]}, y={}, methods=["weibull-aft"]), 3)
    assert (results.summary.failed[0], results.looks.untested.tolist()) == (0, [1, 0])


@pytest.mark.parametrize("method", [m for m in WITH_DEFAULTS if m.ignores_unfollowed], ids=lambda method: method.name)
def test_a_method_that_is_said_to_ignore_the_unfollowed_does(method):
    *_, design = load_study(trial_study()).workload.designs.values()
    look, request = design.looks(1, 0, 12)[0][0], Request("less", np.arange(12, dtype=np.uint64))
    padded = run_method_safely(method, look.arms, request)
    for row in range(12):
        alone = run_method_safely(method, look.data_set(row), request[[row]])
        for name in ("statistic", "pvalue", "estimate", "lower", "horizon"):
            assert getattr(alone, name)[0] == pytest.approx(getattr(padded, name)[row], rel=1e-9, nan_ok=True)


def test_only_the_plain_log_rank_score_is_canonical():
    assert {method.name for method in WITH_DEFAULTS if method.is_canonical} == {"cox", "logrank"}
    assert not method_class("logrank")(horizon=12).is_canonical


def test_each_look_has_its_own_pool_of_permutations(tmp_path):
    methods = ["logrank", {"method": "logrank", "calibration": "permutation", "label": "permuted"}]
    results = run(tmp_path, trial_study(methods=methods, alpha=0.1), 600)
    plain, permuted = (results.looks.query("not is_null and method == @label") for label in ("logrank", "permuted"))
    assert permuted.efficacy.tolist() == pytest.approx(plain.efficacy.tolist(), abs=0.1)
    assert permuted.efficacy.min() > 0.1
    small = run(tmp_path / "small", trial_study(SMALL | {"spending": "obrien-fleming"}, methods=methods), 300)
    assert "permuted cannot give a p-value as small as the boundary at look 1," in small.notes[0]


def test_a_grown_study_at_another_level_is_as_a_new_one(tmp_path):
    study = trial_study(SMALL | {"futility": 0}, methods=["logrank", "maxcombo"])
    run(tmp_path / "grown", study, 70)
    run(tmp_path / "grown", study, 300)
    grown, new = efbench.load_results(tmp_path / "grown", alpha=0.1), run(tmp_path / "new", study | {"alpha": 0.1}, 300)
    pd.testing.assert_frame_equal(grown.summary, new.summary)
    pd.testing.assert_frame_equal(grown.looks, new.looks)


def test_a_replay_repeats_every_look(tmp_path):
    run(tmp_path, trial_study(methods=["cox", "rmst"]), 5)
    replay = Replay(tmp_path, [])
    cell = replay.cell("2")
    stored = replay.stored(cell, 3)
    assert stored.look.tolist() == [1, 1, 2, 2, 3, 3]
    pd.testing.assert_frame_equal(replay.rerun(cell, 3, *replay.draw(cell, 3)), stored)


def test_an_estimate_is_judged_against_the_hazard_ratio_of_its_look(tmp_path):
    run(tmp_path, trial_study(RPACT, 240, {"hazard_ratio": 0.5, "delay": 6}, ["cox"]), 1500)
    rows = pd.read_parquet(tmp_path / "replicates").query("truth < 1")
    errors = np.log(rows.estimate / rows.truth).groupby(rows.look)
    assert (errors.mean().abs() < 4 * errors.sem()).all()
    assert np.ptp(rows.truth) > 0.1


@pytest.mark.parametrize(
    ("events", "words"), [(70, "not 70"), (48, "about 31% of trials fall short of 48"), (30, None)]
)
def test_the_results_warn_of_events_that_do_not_come(tmp_path, events, words):
    # Half are cured, so the events of 100 patients are binomial, and 31% of the time they are under 48.
    run(tmp_path, trial_study({"accrual": 6, "events": events}, x=CURED, y={}), 10)
    results = efbench.load_results(tmp_path)
    warnings = [found.text for found in findings(Grid(results)) if found.lead == "Too few events."]
    assert [words in text and text in format_results(results) for text in warnings] == ([True] if words else [])


def test_check_and_samplesize_say_when_a_trial_ends_during_accrual():
    study = trial_study({"accrual": 60, "end": 30}, 100, {"hazard_ratio": 0.3})
    assert "only about 100 of 200 patients enter" in format_timelines(load_study(study))
    (found,) = efbench.sample_size(study, 0.8, precision=0.2, jobs=1, progress=False)
    assert f"only about {found['n_x']} of {found['patients']} patients enter" in found["note"]
    assert "during accrual" not in format_timelines(load_study(trial_study(RPACT, 240)))


def test_check_gives_the_expected_course():
    study = load_study(trial_study(RPACT, 240, {"hazard_ratio": 0.7}))
    row = format_timelines(study).splitlines()[4].replace(",", "").split()
    expected = [2, 19, 19.3, 24.9, 33.0, 150, 225, 300, 480, 480, 480, 33.0, 26.8]
    assert list(map(float, row)) == pytest.approx(expected, abs=0.11)
    assert "never" in format_timelines(load_study(trial_study(RPACT | {"events": 470}, 240)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"looks": [30, 60]}, "looks are shares of the events"),
        ({"looks": [0.6, 0.3]}, "looks must increase"),
        ({"looks": [0.5, 0.501]}, "both fall at event 30"),
        ({"looks": [step / 30 for step in range(1, 30)]}, "up to 20 looks"),
        ({"events": None, "end": 30}, "`events`, which is missing"),
        ({"dates": [5]}, "either looks"),
        ({"looks": [], "dates": [40], "end": 30}, "after the trial's end"),
        ({"looks": [], "dates": [400]}, "all of its events by the look at 400"),
        ({"looks": []}, "need interim looks"),
        ({"gamma": 1}, "gamma needs"),
        ({"spending": "obf"}, "spending: should be 'obrien-fleming'"),
        ({"futility": [0]}, "one entry for each interim look: 2, not 1"),
        ({"events": 1.0}, "one event or all"),
        ({"events": 2.5}, "events: should be a valid integer"),
        ({"events": 101}, "100 patients cannot have 101 events"),
        ({"accrual": {"rates": [1, 2]}}, "one break fewer than rates"),
        ({"accrual": {"rates": [1, 0], "breaks": [3]}}, "last rate"),
        ({"accrual": {"rate": 3}}, "rates"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(InputError, match=f"censoring.*{message}"):
        load_study(trial_study(SMALL | changes))


def test_futility_needs_a_side_and_arms_share_their_looks():
    with pytest.raises(InputError, match="futility needs a one-sided test"):
        load_study(trial_study(SMALL | {"futility": 0}, alternative="two-sided"))
    study = trial_study()
    trial = study["scenarios"][0]["censoring"]
    study["scenarios"][0]["censoring"] = {"x": trial, "y": trial | {"looks": [0.5, 1]}}
    with pytest.raises(InputError, match="both must be trials with the same"):
        load_study(study)
