"""`efbench.plot` on a study, and what every figure must keep to."""

import doctest

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend

import efbench
from efbench import InputError, plot
from efbench.analysis.fit import Settings, analyse
from efbench.report.fit.figures import _Figures
from efbench.report.study import plot as study_plot
from tests.report.studies import run, shifts

LONG = "a long label, whose middle is {} and whose end is the same as the other's"


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    methods = [{"method": name, "label": LONG.format(at)} for at, name in enumerate(("exact-z", "cocksure"))]
    return run(tmp_path_factory.mktemp("plot"), [*methods, "broken"], [shifts(0, 0.5, 1, n=[8, 16])], reps=60)


def assert_fit_to_print(figure):
    FigureCanvasAgg(figure).draw()
    for legend in figure.findobj(Legend):
        texts = [text.get_text() for text in legend.get_texts()]
        assert len(set(texts)) == len(texts)
        box = legend.get_window_extent()
        assert not any(box.overlaps(ax.bbox) for ax in figure.axes)
        assert not any(box.overlaps(ax.title.get_window_extent()) for ax in figure.axes if ax.get_title())
        assert figure.bbox.padded(1).count_contains(box.corners()) == 4
    for ax in figure.axes:
        curves = [line for line in ax.lines if line.get_transform() is ax.transData]
        assert any(np.isfinite(line.get_xydata()).all(axis=1).any() for line in curves)


def test_power_draws_the_summary(results, ax):
    assert plot.power(results, ax, axis="n", at={"shift": 1}, adjusted=True) is ax
    expected = results.summary[(results.summary["y.shift"] == 1) & (results.summary.method == LONG.format(0))]
    assert ax.lines[0].get_xydata().tolist() == expected[["n_x", "adjusted_power"]].to_numpy().tolist()
    assert (ax.get_title(), ax.get_xlabel(), ax.get_ylabel()) == ("shift = 1", "n per arm", "size-adjusted power")


def test_settings_that_remain_are_told_apart_by_dashes(results, ax):
    *_, small, large = plot.power(results, ax).get_legend().legend_handles
    assert [(line.get_label(), line.get_linestyle()) for line in (small, large)] == [("n = 8", "-"), ("n = 16", "--")]
    (dashed,) = (line for line in ax.lines if line.get_linestyle() == "--" and line.get_label() == "broken")
    assert dashed.get_xdata().tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    "name", ["power", "size", "difference", "nested_loop", "uniformity", "zip_plot", "distributions"]
)
def test_each_plot_is_fit_to_print(results, ax, name):
    assert_fit_to_print(getattr(plot, name)(results, ax).figure)


def test_the_reports_figures_are_fit_to_print(results):
    figures = plot.report_figures(results)
    assert set(figures) == {"distributions", "size", "uniformity", "power-1", "difference", "zip"}
    for figure in figures.values():
        assert_fit_to_print(figure)


def test_without_a_null_there_is_no_panel_of_adjusted_power(tmp_path):
    results = run(tmp_path, ["exact-z", "part-z"], [{"n": [5, 10], "generator": "without-null"}], reps=20)
    (figure,) = plot.report_figures(results).values()
    assert [ax.get_ylabel() for ax in figure.axes] == ["rejection rate"]
    with pytest.raises(InputError, match="no alternative with a known adjusted_power"):
        plot.power(results, adjusted=True)


def test_a_fit_has_no_panel_for_medians_that_are_not_reached():
    data = pd.DataFrame(
        {"time": [1, 2, 3, *[9] * 60] * 2, "event": ([1] * 3 + [0] * 60) * 2, "arm": [*"a" * 63, *"b" * 63]}
    )
    arms = efbench.read_arms(data, group="arm", value="time", event="event")
    plain = {"transform": None, "prior": {}, "at": {}, "horizon": None, "level": 0.95, "thin": 1, "seed": 1}
    settings = Settings(model="ef-dp", chains=1, draws=100, side_by_side=False, arms_named=True, **plain)
    figures = _Figures(analyse(arms, settings), "days")
    for draw, panels in ((figures.survival, 3), (figures.hazards, 1), (figures.traces, 1)):
        figure, _ = draw()
        assert len(figure.axes) == panels
        assert_fit_to_print(figure)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("power", {"axis": "shfit"}, "unknown factor 'shfit'; did you mean 'shift'"),
        ("power", {"axis": "scenario"}, "no power curve runs along scenario"),
        ("power", {"at": {"n": 9}}, "n has no level 9; it has 8, 16"),
        ("power", {"at": 8}, "at takes factors with their levels"),
        ("size", {"at": {"shift": 1}}, "no null at shift = 1"),
        ("uniformity", {"method": "broken"}, "broken has no rejection_rate"),
        ("zip_plot", {"method": "brokn"}, "did you mean 'broken'"),
        ("stopping", {}, "no trial with interim looks"),
        ("duration", {}, "no trial whose duration varies"),
    ],
)
def test_refusals(results, ax, name, options, message):
    with pytest.raises(InputError, match=message):
        getattr(plot, name)(results, ax, **options)


def test_the_examples_in_the_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testmod(study_plot)
    plt.close("all")
    assert (failed, tried > 30) == (0, True)
