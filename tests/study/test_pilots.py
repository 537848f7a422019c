"""Pilot data as a distribution, and sample sizes from it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import efbench
from efbench.data.means import mean_of
from efbench.errors import InputError
from efbench.io.rows import locate
from efbench.report.study.terminal import format_results
from efbench.study.execution.replay import Replay
from efbench.study.spec.load import load_study
from tests.study.studies import run, write

VOLUMES = "volume\n913\n145\n477\n321\n337\n370\n"
BMT = f"file: '{locate('bmt')}', column: t1, event: d1, group: group, arm: ALL"


def study(tmp_path, x="", y="{}", pilot=VOLUMES, source="file: pilot.csv, column: volume"):
    write(tmp_path, pilot, "pilot.csv")
    return write(
        tmp_path, f"scenarios: [{{n: 8, x: {{family: empirical, {source}, {x}}}, y: {y}}}]\nmethods: [wilcoxon]"
    )


def law(path, smooth=False):
    loaded = load_study(path, smooth=smooth)
    return loaded.workload.designs[loaded.plan.cells[-1].key].x


def test_broken_ties_are_not_power(tmp_path):
    path = study(tmp_path, y="{scale: [0.9, 0.999999]}")
    real, nil = efbench.sample_size(path, 0.8, precision=0.05, max_n=3000, jobs=1, progress=False)
    assert nil["n_x"] is None
    assert "cannot be reached" in nil["note"]
    # Wilcoxon's test on normal logarithms with the pilot's variance
    normal = (
        2 * (1.96 + 0.8416) ** 2 * np.log([913, 145, 477, 321, 337, 370]).var(ddof=1) / np.log(0.9) ** 2 * np.pi / 3
    )
    assert real["n_x"] == pytest.approx(normal, rel=0.15)


def test_a_run_says_when_it_breaks_ties(tmp_path):
    def printed(x):
        results = run(tmp_path, study(tmp_path, x, "{scale: 0.999999}").read_text().replace("n: 8", "n: 200"))
        return results.summary.iloc[-1], format_results(results)

    assert "breaks all one way" in printed("")[1]
    row, text = printed("smooth: true")
    assert "breaks all one way" not in text
    assert abs(row.rejection_rate - 0.05) < 3.5 * row.rejection_mcse


def test_scores_that_move_by_whole_points_stay_discrete(tmp_path):
    scores = "volume\n" + "\n".join("1223334445")
    assert not law(study(tmp_path, y="{shift: 1}", pilot=scores), smooth=True).smooth
    assert not law(study(tmp_path, y="{hazard_ratio: 2}", pilot=scores), smooth=True).smooth
    assert not law(study(tmp_path, "smooth: false", "{shift: 0.1}", scores), smooth=True).smooth
    assert law(study(tmp_path, y="{shift: 0.1}", pilot=scores), smooth=True).smooth


@pytest.mark.parametrize("values", [[-3, 0.5, 1, 1, 8], np.random.default_rng(1).standard_t(3, 5000).round(2)])
def test_smoothing_keeps_the_mean_and_the_variance(tmp_path, values):
    smooth = law(study(tmp_path, "smooth: true", pilot="\n".join(["volume", *map(str, values)])))
    assert not smooth.has_atoms
    assert mean_of(smooth) == pytest.approx(np.mean(values), abs=1e-3)
    assert smooth.quantile((np.arange(10**6) + 0.5) / 10**6).var() == pytest.approx(np.var(values, ddof=1), rel=5e-3)
    assert stats.kstest(smooth.draw(np.random.default_rng(1), (5000,)), smooth.cdf).pvalue > 0.001


def test_smoothing_keeps_zeros(tmp_path):
    smooth = law(study(tmp_path, "smooth: true", pilot="volume\n0\n0\n1\n3\n9\n"))
    assert smooth.cdf(np.array([-1e-9, 0, 1e-9])).tolist() == pytest.approx([0, 0.4, 0.4], abs=1e-6)


def test_one_censored_arm_of_a_file_is_its_kaplan_meier_curve(tmp_path):
    arm = efbench.read_arms("bmt", group="group", x="ALL", y="AML-low", value="t1", event="d1").x
    curve = stats.ecdf(stats.CensoredData.right_censored(arm.lower, ~arm.exact)).sf
    pilot, last = law(study(tmp_path, source=BMT)), arm.lower.max()
    np.testing.assert_allclose(1 - pilot.cdf(curve.quantiles), curve.probabilities, atol=1e-6)
    later = last + arm.lower.sum() / arm.exact.sum()
    assert 1 - pilot.cdf(np.array(later)) == pytest.approx(curve.evaluate(last) / np.e, abs=1e-3)
    assert (pilot.draw(np.random.default_rng(1), (40_000,)) > last).mean() == pytest.approx(
        curve.evaluate(last), abs=0.01
    )


def test_censored_values_in_the_column(tmp_path):
    right = law(study(tmp_path, pilot="volume\n1\n2+\n3\n4\n"))
    assert right.cdf(np.array([1, 2, 3, 4])).tolist() == pytest.approx([0.25, 0.25, 0.625, 1])
    left = law(study(tmp_path, pilot="volume\n<2\n<2\n3\n4\n"))
    assert left.cdf(np.array([0, 1, 2, 3])).tolist() == pytest.approx([0, 0.25, 0.5, 0.75])


def test_a_dataframe_is_the_same_pilot_as_its_file(tmp_path):
    def given(file):
        x = {"family": "empirical", "file": file, "column": "t1", "event": "d1", "group": "group", "arm": "ALL"}
        return {"reps": 50, "scenarios": [{"n": 8, "x": x, "y": {"hazard_ratio": 2}}], "methods": ["wilcoxon"]}

    frame, options = pd.read_csv(locate("bmt")), {"jobs": 1, "report": False, "progress": False}
    results = efbench.run_study(given(frame), tmp_path / "frame", **options)
    assert results.summary.equals(efbench.run_study(given(locate("bmt")), tmp_path / "file", **options).summary)
    assert "2081" not in results.plan.text
    frame["t1"] += 1
    assert load_study(given(frame)).plan.cells[0].key != results.plan.cells[0].key
    with pytest.raises(InputError, match="the DataFrame: unknown column 'd1'"):
        load_study(given(frame.drop(columns="d1")))
    with pytest.raises(InputError, match="the pilot file was a DataFrame"):
        Replay(tmp_path / "frame", []).draw(results.plan.cells[0], 0)


def test_an_arm_may_be_a_number(tmp_path):
    pilot = law(study(tmp_path, "group: g, arm: 1", pilot="g,volume\n1,5\n2,6\n1,7\n"))
    assert pilot.atoms()[0].tolist() == [5, 7]


@pytest.mark.parametrize(
    ("x", "pilot", "message"),
    [
        ("arm: a", VOLUMES, "give both group"),
        ("event_code: dead", VOLUMES, "event_code needs event"),
        ("group: g, arm: c", "g,volume\na,1\nb,2\n", "no row is in the arm 'c'"),
        ("", "volume\n1+\n2+\n", "every value is right-censored"),
        ("", "volume\n-1\n2+\n", "only for positive data"),
        ("smooth: true", "volume\n3\n3\n", "two different values"),
        ("smooth: true", "volume\n0\n0\n", "two different values"),
    ],
)
def test_refusals(tmp_path, x, pilot, message):
    with pytest.raises(InputError, match=f"line 1: x: .*{message}"):
        load_study(study(tmp_path, x, pilot=pilot))
