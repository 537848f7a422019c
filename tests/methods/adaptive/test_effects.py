"""The shift and the ratio of `adaptive-dpm`, and the ways by which they reach a user."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import efbench
from efbench import Sample, compare
from efbench.data.arms import TwoArms
from efbench.methods.adaptive.effects import RankScores
from efbench.methods.adaptive.estimands import RATIO, SHIFT
from efbench.methods.adaptive.search import Search
from efbench.methods.adaptive.subjects import Subjects
from tests.methods.arms import run, times
from tests.validation.sizes import design_of

NAME = "adaptive-dpm"


def bimodal(rng, shape):
    return rng.normal(rng.choice([-2, 2], shape))


def test_with_wilcoxons_scores_the_interval_is_moses_s():
    x, y = np.random.default_rng(1).standard_cauchy((2, 30))
    subjects, shares = Subjects.of(TwoArms(Sample(x, x), Sample(y, y))[None]), np.linspace(0, 1, 61)
    search = Search(subjects, np.array([40.0]), np.array([0.1]))
    ranks = RankScores((shares * (shares - 1))[None])
    differences = np.sort((y[:, None] - x).ravel())
    outside = int(450 - 1.96 * np.sqrt(900 * 61 / 12))
    assert np.ravel(search.interval(ranks, ranks, 1.96, precision=1e-9)) == pytest.approx(
        differences[[outside, -1 - outside]]
    )


@pytest.mark.parametrize("shift", [0.83, 3000])
def test_a_bimodal_shift_is_covered_and_closer_than_hodges_and_lehmanns(shift):
    rng, reps = np.random.default_rng(1), 400
    x, y = bimodal(rng, (reps, 50)), bimodal(rng, (reps, 50)) + shift
    found = run(NAME, Sample(x, x), Sample(y, y), effect="shift", permutations=1)
    covered = np.count_nonzero((found.lower <= shift) & (shift <= found.upper))
    assert stats.binomtest(covered, reps, 0.95).pvalue > 1e-3
    medians = np.median((y[:, :, None] - x[:, None]).reshape(reps, -1), axis=1)
    assert np.mean((found.estimate - shift) ** 2) < 0.75**2 * np.mean((medians - shift) ** 2)


def test_rounded_values_leave_a_shift_between_two_steps_open():
    x, y = np.random.default_rng(1).normal([[0], [0.4]], 1, (2, 2000)).round()
    lower, upper = compare(x, y, NAME, rng=1, permutations=99).interval
    assert -0.1 < lower < 0.4 < upper < 1.1


def test_data_that_cannot_bound_an_effect_give_no_estimate():
    result = compare(times("1 2 3 4 5 6 7 8 9"), times("10+ 11+ 12+ 13+ 14+ 15+ 16+ 17+"), NAME, effect="shift", rng=1)
    assert result.estimate is None
    assert 0 < result.interval[0] < result.interval[1] == np.inf
    assert compare([1, 2], [3, 4], NAME, effect="shift").interval == (-np.inf, np.inf)


def test_the_effect_that_fits_stands_first_and_follows_the_unit():
    x, y = np.random.default_rng(1).lognormal(size=(2, 150))
    for changed, first, truth in ((y + 0.5, "shift", 0.5), (2 * y, "ratio", 2)):
        result = compare(x, changed, NAME, rng=1, permutations=99)
        assert (result.estimand, result.estimate, *result.interval) == result.effects[0]
        assert result.estimand == result.aim.label == first
        assert result.interval[0] < truth < result.interval[1]
        converted = compare(7 * x, 7 * changed, NAME, rng=1, permutations=99)
        assert converted.estimate == pytest.approx(result.estimate * (7 if first == "shift" else 1), rel=1e-6)
    assert [effect.estimand for effect in compare(x - 1, y, NAME, permutations=9).effects] == ["shift"]


@pytest.mark.parametrize(
    ("x", "y", "truths"),
    [
        ({"family": "t", "df": 1}, {"shift": 2}, [2, np.nan]),
        ({"family": "normal"}, {"scale": 2}, [np.nan, np.nan]),
        ({"family": "weibull", "shape": 2}, {"hazard_ratio": 0.25}, [np.nan, 2]),
        ({"family": "lognormal"}, {"hazard_ratio": 0.9}, [np.nan, np.nan]),
        ({"family": "binomial", "trials": 16, "p": 0.5}, {"shift": 1}, [np.nan, np.nan]),
    ],
)
def test_true_values(x, y, truths):
    design = design_of({"n": 5, "x": x, "y": y})
    assert [design.value(SHIFT), design.value(RATIO)] == pytest.approx(truths, nan_ok=True)


def test_a_study_judges_the_effect_that_is_true_in_each_cell(tmp_path):
    scenarios = [{"n": 40, "x": {"family": "gamma", "shape": 3}, "y": y} for y in ({"shift": 1}, {"scale": 1.6})]
    study = {"reps": 60, "scenarios": scenarios, "methods": [NAME]}
    summary = efbench.run_study(study, tmp_path, jobs=1).summary.query("not is_null")
    assert summary.truth.tolist() == pytest.approx([1, 1.6])
    assert (summary.bias.abs() < 4 * summary.bias_mcse).all()
    assert (summary.coverage > 0.82).all()
    assert "the shift or ratio of Y against X" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_screen_names_each_effect_and_finds_the_edges():
    rng = np.random.default_rng(1)
    features = {f"f{k}": (rng.exponential(size=60), rng.exponential(size=60) + 0.6 * (k < 4)) for k in range(30)}
    table = efbench.screen(features | {"flat": ([1, 1], [1, 1])}, NAME, jobs=1, rng=1, permutations=20_000)
    assert set(table.feature[:4]) == {"f0", "f1", "f2", "f3"}
    assert table.discovery[:4].all()
    assert table.estimand[:4].tolist() == ["shift"] * 4
    assert table.discovery.sum() <= 5


def test_the_plot_shows_the_deviates_that_the_scores_reach():
    x, y = np.random.default_rng(1).standard_cauchy((2, 40))
    figure = efbench.plot.scores(efbench.learn_scores(x, y + 1, rng=1), Figure(layout="constrained"))
    ends = {line.get_label(): line.get_ydata()[-1] for line in figure.axes[-1].lines}
    assert len(figure.axes) == 3
    assert ends["Wilcoxon"] == pytest.approx(compare(x, y + 1, "wilcoxon").statistic)
