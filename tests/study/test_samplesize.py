import numpy as np
import pytest
from scipy.special import ndtr, ndtri

import efbench
from efbench.errors import InputError
from efbench.report.study.planning import format_sizes
from efbench.study.planning.search import Search
from tests.study.studies import write
from tests.study.trials import RPACT, SMALL, run, trial_study


def sizes(tmp_path, scenario, method, extra="", **settings):
    study = write(tmp_path, f"scenarios: [{{{scenario}}}]\nmethods: [{method}]\n{extra}")
    return efbench.sample_size(study, jobs=1, progress=False, **settings)


@pytest.mark.parametrize(("n", "ratio"), [("[10, 500]", 1), ("{x: 10, y: 20}", 2)])
def test_welch_against_statsmodels(tmp_path, n, ratio):
    from statsmodels.stats.power import TTestIndPower

    (found,) = sizes(tmp_path, f"n: {n}, x: {{family: normal}}, y: {{shift: 0.3}}", "welch", power=0.9)
    assert found["n_x"] == pytest.approx(TTestIndPower().solve_power(0.3, alpha=0.05, power=0.9, ratio=ratio), rel=0.03)
    assert found["n_y"] == ratio * found["n_x"]
    assert found["n_x_interval"][0] <= found["n_x"] <= found["n_x_interval"][1]
    assert not found["size_inflated"]


def test_logrank_against_schoenfeld(tmp_path):
    trial = (
        "n: 100, x: {family: exponential}, y: {hazard_ratio: 0.7}, censoring: {type: trial, accrual: 1, events: 120}"
    )
    (found,) = sizes(tmp_path, trial, "logrank", power=0.8)
    assert found["events"] == pytest.approx(4 * (ndtri(0.975) + ndtri(0.8)) ** 2 / np.log(0.7) ** 2, rel=0.05)
    assert found["events"] == round(1.2 * found["n_x"])


def test_a_power_that_cannot_be_reached(tmp_path):
    (found,) = sizes(tmp_path, "n: 9, x: {family: normal}, y: {shift: 1}", "welch", "alternative: greater", max_n=500)
    assert (found["n_x"], found["n_y"]) == (None, None)
    assert "here the precedence P(X < Y) is at least 0.5" in found["note"]


def test_a_search_goes_on_past_a_trial_too_short_for_the_horizon(tmp_path):
    trial = (
        "n: 250, x: {family: exponential, median: 12}, y: {hazard_ratio: 0.67}, censoring: {type: trial, accrual: 18"
    )
    extra = "estimand: survival-difference\nhorizon: 18"
    high, low = (
        sizes(tmp_path, f"{trial}, events: {start}}}", "milestone", extra, solve="events", power=0.85)[0]["events"]
        for start in (400, 220)
    )
    assert high == pytest.approx(low, rel=0.05)


@pytest.mark.parametrize(("events", "answers"), [(150, 2), (0.75, 1)])
def test_trials_with_other_shares_of_events_are_other_questions(tmp_path, events, answers):
    trial = "n: [101, 300], x: {family: exponential}, y: {hazard_ratio: 0.5}, censoring: {type: trial, accrual: 1"
    assert len(sizes(tmp_path, f"{trial}, events: {events}}}", "logrank", precision=0.2)) == answers


def test_an_answer_fills_every_stratum(tmp_path):
    x = "{strata: [{family: normal}, {family: normal, mean: 3}], shares: [0.93, 0.07]}"
    assert sizes(tmp_path, f"n: 50, x: {x}, y: {{shift: 4}}", "welch")[0]["n_x"] == 8


def test_an_exact_test_needs_four_per_arm_however_large_the_effect(tmp_path):
    assert sizes(tmp_path, "n: 30, x: {family: normal}, y: {shift: 50}", "wilcoxon")[0]["n_x"] == 4


def test_refusals(tmp_path):
    with pytest.raises(InputError, match="only null cells"):
        sizes(tmp_path, "n: 9, x: {family: normal}", "welch")
    with pytest.raises(InputError, match="power must lie"):
        sizes(tmp_path, "n: 9, x: {family: normal}, y: {shift: 1}", "welch", power=90)


def search(power_at, rng, start=20):
    steps, counts = Search(0.9, 0.02, 2, 20_000).run(start), {}
    try:
        wanted = next(steps)
        while True:
            for n, reps in wanted.items():
                rejections, tests = counts.get(n, (0, 0))
                counts[n] = rejections + rng.binomial(reps - tests, power_at(n)), reps
            wanted = steps.send({n: counts[n] for n in wanted})
    except StopIteration as finished:
        return finished.value, counts


@pytest.mark.parametrize("needed", [2.5, 7.5, 40.5, 3000.5])
def test_the_interval_covers_and_replicates_go_near_the_answer(needed):
    rng, repeats = np.random.default_rng(1), 200
    runs = [search(lambda n: ndtr((1.96 + ndtri(0.9)) * np.sqrt(n / needed) - 1.96), rng) for _ in range(repeats)]
    covered = np.mean([answer.interval[0] <= np.ceil(needed) <= answer.interval[1] for answer, _ in runs])
    assert covered > 0.95 - 3 * np.sqrt(0.95 * 0.05 / repeats)
    if needed > 10:
        spent = [(abs(n / needed - 1) < 0.3, reps) for _, counts in runs for n, (_, reps) in counts.items()]
        assert sum(reps for near, reps in spent if near) / sum(reps for _, reps in spent) > 0.85


def test_a_power_that_levels_off_below_the_target():
    answer, _ = search(lambda n: 0.85 * (1 - np.exp(-n / 20)), np.random.default_rng(1))
    assert answer.n is None


DROPOUTS = """n: {x: 200, y: 400}, x: {family: exponential, rate: 0.05776}, y: {hazard_ratio: 0.65, delay: 4},
  censoring: {type: trial, accrual: 18, dropout: {family: exponential, rate: 0.02}, """


def test_events_that_a_trial_cannot_have_are_refused(tmp_path):
    early, late = 0.05776 / 0.07776, 0.65 * 0.05776 / (0.65 * 0.05776 + 0.02)
    possible = 600 * early - 400 * np.exp(-4 * 0.07776) * (early - late)
    with pytest.raises(InputError, match=f"600 patients can yield about {possible:.0f} events .* not 560"):
        sizes(tmp_path, DROPOUTS + "events: 560}", "logrank")


def test_a_trial_that_ends_first_reports_the_events_that_it_has(tmp_path):
    trial = "n: 100, x: {family: exponential}, y: {hazard_ratio: 0.5}, censoring: {type: trial, events: 190, end: 1}"
    (found,) = sizes(tmp_path, trial, "logrank", precision=0.1)
    assert found["events"] == round(found["n_x"] * (2 - np.exp(-1) - np.exp(-0.5)))
    assert "by the end at 1" in found["note"]


def test_a_trial_that_often_falls_short_says_so(tmp_path):
    (found,) = sizes(tmp_path, DROPOUTS + "events: 415}", "logrank", precision=0.1)
    assert "of trials fall short" in found["note"]


def test_no_answer_rests_on_the_few_replicates_that_did_not_fail(tmp_path):
    scenario = """n: 30, x: {family: exponential}, y: {hazard_ratio: 0.3},
      censoring: {type: right, at: {family: uniform, high: 2.6}}"""
    (found,) = sizes(tmp_path, scenario, "{method: rmst, horizon: 2.5}", precision=0.1)
    assert found["n_x"] is found["events"] is found["size"] is None
    assert "of replicates failed" in found["note"]
    assert "the horizon 2.5 is past the end of an arm's follow-up" in found["note"]


def solved(study, solve, **settings):
    return efbench.sample_size(study, 0.8, solve=solve, jobs=1, progress=False, **settings)


def test_events_and_follow_up_with_looks_against_rpact():
    # rpact 3.3.4, by Schoenfeld's formula: getSampleSizeSurvival(design, median2 = 12, hazardRatio = 0.7, ...) gives
    # 288.7 events, a follow-up of 12.64 and an expected duration of 24.06.
    study = trial_study(RPACT | {"spending": "pocock"}, 240, {"hazard_ratio": 0.7})
    (by_events,), (by_time,) = solved(study, "events"), solved(study, "follow-up")
    assert by_events["events"] == pytest.approx(288.7, rel=0.04)
    assert by_events["events_interval"][0] <= by_events["events"] <= by_events["events_interval"][1]
    assert (by_events["n_x"], by_events["patients"], by_events["accrual"]) == (240, 480, 19)
    assert by_time["follow_up"] == pytest.approx(12.64, abs=1.6)  # what 4% more events take
    assert by_time["follow_up_interval"][0] <= by_time["follow_up"] <= by_time["follow_up_interval"][1]
    for found in (by_events, by_time):
        assert found["duration"] == pytest.approx(24.06, rel=0.04)
        assert found["power"] == pytest.approx(0.8, abs=4 * found["power_mcse"])
        assert found["size"] == pytest.approx(0.025, abs=4 * found["size_mcse"])


def test_the_follow_up_of_a_trial_that_ends_at_a_date_with_a_margin():
    study = trial_study({"accrual": 12, "end": 15}, 300, {}, ["cox"], estimand="hazard-ratio", margin=1.4)
    (found,) = solved(study, "follow-up")
    rate = np.log(2) / 12
    events = 600 * (1 - np.exp(-rate * found["follow_up"]) * -np.expm1(-12 * rate) / (12 * rate))
    assert events == pytest.approx(4 * (ndtri(0.975) + ndtri(0.8)) ** 2 / np.log(1.4) ** 2, rel=0.04)
    assert (found["events"], found["duration"]) == pytest.approx((events, 12 + found["follow_up"]), rel=1e-3)


def test_patients_for_a_method_whose_boundaries_come_from_the_null(tmp_path):
    trial = SMALL | {"events": 0.6}
    (found,) = solved(trial_study(trial, y={"hazard_ratio": 0.5}, methods=["peto"]), "patients", precision=0.03)
    row = run(tmp_path, trial_study(trial, found["n_x"], {"hazard_ratio": 0.5}, ["peto"], seed=2), 8000).summary.iloc[1]
    assert row.rejection_rate == pytest.approx(0.8, abs=0.03)
    assert found["events"] == round(1.2 * found["n_x"])
    assert found["duration"] == pytest.approx(row.duration, abs=5 * found["duration_mcse"])
    text = format_sizes([found], 0.8, "patients")
    assert "95% interval of n_x" in text
    assert f"{found['size']:.3f} ({found['size_mcse']:.3f})" in text


def test_limits_on_events_and_follow_up():
    (few,) = solved(trial_study(y={"hazard_ratio": 0.9}), "events")
    assert few["events"] is None
    assert "at the limit of 98 events" in few["note"]
    (plenty,) = solved(trial_study({"accrual": 24, "end": 40}, 200, {"hazard_ratio": 0.3}), "follow-up")
    assert plenty["follow_up"] == pytest.approx(0, abs=0.2)
    assert "no less is tried" in plenty["note"]
    plain = {"scenarios": [{"n": 9, "x": {"family": "normal"}, "y": {"shift": 1}}], "methods": ["welch"]}
    with pytest.raises(InputError, match="only a trial can be solved for its events"):
        solved(plain, "events")
    with pytest.raises(InputError, match="follow-up"):
        solved(plain, "followup")


def test_a_last_date_moves_with_the_end_and_a_look_that_comes_too_late_is_named():
    trial = {"accrual": 6, "dates": [8, 30, 40], "end": 40, "futility": [-1, 0]}
    (found,) = solved(trial_study(trial, 200), "follow-up", precision=0.05)
    assert 8 < found["end"] < 30
    assert found["power"] == pytest.approx(0.8, abs=4 * found["power_mcse"])
    assert found["note"] == "look 2 is not due before the final one, so it will seldom be held"
