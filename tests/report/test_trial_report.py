import pandas as pd
import pytest

from efbench.report.study.grid import Grid
from efbench.report.study.stopping import boundary_plot, duration_plot, stopping_plot, trial_tables
from tests.study.trials import SMALL, run, trial_study


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Trials with looks, beside a trial without and data that are no trial's."""
    study = trial_study(SMALL | {"futility": 0}, methods=["logrank", "peto"])
    others = {"type": "trial", "accrual": 5, "events": 40}, {"type": "right", "at": 9}
    study["scenarios"] += [study["scenarios"][0] | {"censoring": censoring} for censoring in others]
    return run(tmp_path_factory.mktemp("trial"), study, 200, report=True)


def test_the_figures_draw_the_results(results):
    grid, looks = Grid(results), results.looks.query("scenario == 'scenario-1' and method == 'peto'")
    (boundaries,), (stopping,), (duration,) = boundary_plot(grid), stopping_plot(grid), duration_plot(grid)
    _, peto, futility = boundaries.figure.axes[0].lines
    assert peto.get_ydata().tolist() == looks.critical_z[:3].tolist()
    assert futility.get_ydata()[:2].tolist() == [0, 0]
    widths = [bar.get_width() for bar in stopping.figure.axes[1].patches if bar.get_y() > 0]
    assert widths[:3] == pytest.approx(looks.efficacy[3:].tolist())
    assert sum(widths) == pytest.approx(1)
    assert len(duration.figure.axes) == 4
    assert duration.figure.axes[1].lines[1].get_xdata().mean() == pytest.approx(results.summary.duration[3], rel=0.01)


def test_keeping_to_one_effect_leaves_the_boundaries(tmp_path):
    study = trial_study(SMALL, methods=["logrank"]) | {"report": {"figures": {"at": {"hazard ratio": 0.5}}}}
    study["scenarios"][0]["y"] = {"hazard_ratio": [0.5, 0.7, 1]}
    grid = Grid(run(tmp_path, study, 20))
    (stopping,) = stopping_plot(grid)
    assert stopping.figure.texts[0].get_text().endswith("hazard ratio = 0.5")
    assert [drawing.name for drawing in boundary_plot(grid)] == ["boundaries"]


def test_the_tables_hold_the_trials_alone(results):
    tables = {table.name: table for table in trial_tables(Grid(results))}
    assert {name: len(table.rows) for name, table in tables.items()} == {"duration": 6, "boundaries": 6, "stopping": 12}
    folder = results.store.folders[0]
    assert pd.read_csv(folder / "tables/duration.csv").events.tolist()[-2:] == [40, 40]
    assert results.summary.duration.isna().tolist() == [False] * 8 + [True] * 4
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert all(f"figures/{name}.pdf" in page and f"tables/{name}.tex" in page for name in tables)
    assert "The boundaries of peto allow for the correlation" in page
