"""Names, units and arrangement."""

import json
import re
import shutil
import subprocess
from itertools import pairwise, product

import jsonschema
import pytest

import efbench
from efbench import InputError
from efbench.api import report_results
from efbench.report.common.escape import shortened_apart
from efbench.report.study.curves import power_figures
from efbench.report.study.facets import narrowed, pages
from efbench.report.study.formats import table_files
from efbench.report.study.grid import Grid
from efbench.report.study.loops import Loop
from efbench.report.study.pivot import stub_of
from efbench.report.study.settings import method_settings
from efbench.report.study.tables import rate_tables
from efbench.report.study.terminal import format_results
from efbench.study.factors import Factor
from efbench.study.plan import Naming
from efbench.study.spec.schema import study_schema

STUDY = {
    "reps": 40,
    "scenarios": [
        {
            "n": [10, 20],
            "x": {"family": "exponential", "rate": [0.001897734, 0.0009488668]},
            "y": {"hazard_ratio": [0.3, 0.5], "delay": [0, 60.875, 121.75]},
        }
    ],
    "methods": ["logrank", "gehan"],
}
NAMES = {
    "x.rate": {"name": "median", "unit": "months", "levels": {0.00189773: 12, 0.000948867: 24}},
    "y.delay": {"unit": "months", "divide_by": 30.4375},
}


def run(folder, **keys):
    return efbench.run_study(STUDY | keys, folder, jobs=1, report=False, progress=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    run(folder := tmp_path_factory.mktemp("layout"))
    return folder


def grid_of(folder, **layout):
    return Grid(efbench.load_results(folder, layout={"factors": NAMES} | layout))


def rate(grid, method, **levels):
    rows = grid.results.summary.rename(columns=lambda name: name.rpartition(".")[2])
    (found,) = rows[(rows[list(levels)] == list(levels.values())).all(axis=1) & (rows.method == method)].rejection_rate
    return found


def test_names_change_no_result_and_need_no_run(folder, tmp_path):
    shutil.copytree(folder, out := tmp_path / "out")
    report = {"factors": NAMES, "figures": {"axis": "median"}, "tables": {"columns": "n"}}
    jsonschema.validate(json.loads(json.dumps(STUDY | {"report": report})), study_schema())
    efbench.run_study(STUDY | {"report": report}, out, jobs=1, report=False)
    assert (out / "summary.csv").read_bytes() == (folder / "summary.csv").read_bytes()
    assert {path.name for path in (out / "replicates").iterdir()} == {p.name for p in (folder / "replicates").iterdir()}
    assert efbench.load_results(out).plan.layout.axis == "x.rate"


def test_a_stored_study_takes_a_layout_whose_names_stay_text(folder, tmp_path):
    name = r"<b>$\frac$ & 5%"
    layout = {
        "factors": NAMES | {"n": {"name": name, "unit": "_#"}},
        "outcome": name,
        "figures": {"at": {"median": 24, "hazard ratio": 0.3}},
        "tables": {"columns": ["n", "delay", "method"]},
    }
    (tmp_path / "layout.yaml").write_text(json.dumps({"report": layout}))
    report_results([folder], None, out := tmp_path / "out", tmp_path / "layout.yaml")
    assert "<b>" not in (page := (out / "report.html").read_text(encoding="utf-8"))
    assert "--layout layout.yaml" in page
    drawn = "".join(path.read_text(encoding="utf-8") for path in (out / "figures").glob("*.svg"))
    assert r"&lt;b&gt;$\frac$ &amp; 5% = 10 _#" in drawn
    assert "delay (months)" in drawn
    assert not re.search(r"x\.rate|y\.delay|0\.00189|60\.875", drawn)
    assert (out / "tables/power.csv").read_text().startswith("scenario,n_x,n_y,x.rate,y.hazard_ratio,y.delay,")
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
        done = subprocess.run(command, cwd=out / "tables", capture_output=True, text=True, errors="replace")
        assert (done.returncode, "Overfull" in done.stdout) == (0, False)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"factors": {"y.dely": "a"}}, "factors.y.dely: unknown factor 'y.dely'; did you mean 'y.delay'"),
        ({"factors": {"y.delay": {"units": "a"}}}, "did you mean 'unit'"),
        ({"factors": {"y.delay": {"divide_by": 0}}}, "divide_by: .*greater than 0"),
        ({"factors": {"y.delay": {"levels": {7: "a"}}}}, "y.delay has no level .?7.?; it has 0, 60.875, 121.75"),
        ({"factors": {"y.delay": {"levels": {0: 1}}}}, "needs one for 60.875 too"),
        ({"factors": {"n": {"levels": {10: "few", 20: "few"}}}}, "'few' names two levels of n"),
        ({"factors": {"n": "a", "y.delay": "a"}}, "'a' names two factors"),
        ({"figures": {"axis": "method"}}, "figures.axis: unknown factor 'method'"),
        ({"figures": {"axis": "delay", "rows": "y.delay"}}, "figures: 'y.delay' is used twice"),
        ({"figures": {"at": {"n": 11}}}, "figures.at: n has no level 11"),
        ({"tables": {"rows": "method", "columns": "method"}}, "tables: 'method' is used twice"),
    ],
)
def test_refusals(folder, layout, message):
    with pytest.raises(InputError, match=message):
        efbench.load_results(folder, layout=layout)


@pytest.mark.parametrize(
    ("levels", "texts"),
    [
        ([0.0009488668, 0.001897734], ["0.000949", "0.0019"]),
        ([0.12341, 0.12349], ["0.1234", "0.1235"]),
        ([-0.5, 0, 1.125, 25000], ["−0.5", "0", "1.125", "25,000"]),
        ([121.75, 243.5], ["121.8", "243.5"]),
        ([1000.2, 1000.4], ["1000.2", "1000.4"]),
    ],
)
def test_levels_are_rounded_only_so_far_that_they_differ(levels, texts):
    assert list(Factor("x.sd", Naming(), levels).texts.values()) == texts


def test_shortened_names_differ():
    names = [f"{'a' * length}{digit}{'z' * length}" for length in (8, 80) for digit in "12"]
    shown = shortened_apart([*names, "a b", "a  b"], 12)
    assert len(set(shown)) == 6
    assert "1" in shown[0]
    assert max(map(len, shown)) < 30


def test_each_panel_holds_the_cells_that_its_labels_name(folder):
    grid = grid_of(folder, figures={"axis": "delay", "rows": "median", "columns": "hazard ratio", "at": {"n": 20}})
    power, adjusted = power_figures(grid)
    assert (power.name, adjusted.name) == ("power-1", "adjusted-power-1")
    axes = power.figure.axes
    assert [ax.get_title() for ax in axes] == ["hazard ratio = 0.3", "hazard ratio = 0.5", "", ""]
    assert [ax.texts[0].get_text() for ax in axes[1::2]] == ["median = 12 months", "median = 24 months"]
    assert [text.get_text() for text in power.figure.texts] == ["n = 20"]
    for ax, (hazard, ratio) in zip(axes, product((0.001897734, 0.0009488668), (0.3, 0.5)), strict=True):
        x, y = next(line for line in ax.lines if line.get_label() == "gehan").get_data()
        assert x.tolist() == [0, 2, 4]
        levels = {"n_x": 20, "rate": hazard, "hazard_ratio": ratio}
        assert y.tolist() == [rate(grid, "gehan", **levels, delay=delay) for delay in (0, 60.875, 121.75)]


@pytest.mark.parametrize("lacking", [(), (0,), (1, 7, 8, 20)])
def test_pages_are_full_rectangles_whose_neighbours_differ_in_one_factor(folder, lacking):
    grid = grid_of(folder)
    places = [grid.place(row) for at, row in enumerate(grid.effects) if at not in lacking]
    found = pages(grid, places, 5, 4)
    assert sorted(at for page in found for row in page.panels for at in row) == list(range(len(places)))
    assert lacking or [len(page.panels) * len(page.across) for page in found] == [6] * 4
    for page in found:
        for line in (*page.panels, *zip(*page.panels, strict=True)):
            assert all(len(places[a].items() - places[b].items()) == 1 for a, b in pairwise(line))


def test_too_many_cells_are_narrowed_by_holding_whole_factors(folder):
    grid = grid_of(folder)
    places = [grid.place(row) for row in grid.effects]
    kept = [places[at] for at in narrowed(grid, places, 9)]
    assert {path: len({place[path] for place in kept}) for path in places[0]} == {
        "n": 2, "y.delay": 3, "y.hazard_ratio": 1, "x.rate": 1,
    }  # fmt: skip


def test_a_report_with_too_many_grids_says_what_it_draws(folder, monkeypatch):
    monkeypatch.setattr("efbench.report.study.curves.MOST_GRIDS", 1)
    power, _ = power_figures(grid_of(folder))
    assert "for median = 12 months." in power.caption
    assert "show 4 of 8 curves" in power.caption


@pytest.mark.parametrize(("most", "lengths"), [(24, [24]), (20, [12, 12]), (9, [8, 4, 8, 4])])
def test_a_nested_loop_ends_only_where_a_loop_does(folder, monkeypatch, most, lengths):
    monkeypatch.setattr("efbench.report.study.loops._MOST_CELLS", most)
    grid = grid_of(folder)
    assert [len(rows) for rows in Loop.of(grid, grid.effects.tolist()).parts()] == lengths


def test_a_table_takes_its_rows_and_columns(folder):
    grid = grid_of(folder, tables={"rows": ["hazard ratio", "method"], "columns": ["n", "delay"], "errors": False})
    size, power, _ = rate_tables(grid)
    assert power.header == ["hazard ratio", "median (months)", "method", *"024024"]
    assert power.spans == [("", 3), ("n = 10, delay (months)", 3), ("n = 20, delay (months)", 3)]
    assert list(map(str, power.rows[2][:3])) == ["", "24", "logrank"]
    levels = {"rate": 0.0009488668, "hazard_ratio": 0.3}
    expected = [rate(grid, "logrank", **levels, n_x=n, delay=d) for n in (10, 20) for d in (0, 60.875, 121.75)]
    assert list(map(str, power.rows[2][3:])) == [f"{value:.3f}" for value in expected]
    assert "errors are at most 0.0" in power.note
    assert size.header == ["median (months)", "method", "10", "20"]


def test_a_wide_table_is_split_between_its_groups(folder):
    power = rate_tables(grid_of(folder, tables={"columns": ["n", "delay"]}))[1]
    parts = table_files([power], 0.05)["tables/power.tex"].split(r"\begin{tabular}")[1:]
    assert len(parts) > 1
    assert all(part.count("logrank") == part.count("gehan") == part.count(r"\cmidrule") for part in parts)


def test_a_published_column_stands_beside_its_method(tmp_path):
    published = {"source": "A", "columns": ["n", "LR"], "rows": [[10, 0.5]], "methods": {"LR": "logrank"}}
    scenario = {"n": 10, "x": {"family": "normal"}, "y": {"shift": 1}}
    power = rate_tables(Grid(run(tmp_path, scenarios=[scenario], published=published)))[1]
    assert power.header == ["n", "logrank", "logrank (published)", "gehan"]
    assert (str(power.rows[0][2]), power.attached) == ("0.500", {2})


def test_a_method_lists_the_settings_that_matter(tmp_path):
    methods = ["logrank", "fleming-harrington", "modestly-weighted", "rmst"]
    methods += [{"method": "peto", "calibration": "permutation", "permutations": 39}]
    scenario = {"n": 10, "x": {"family": "exponential"}, "censoring": {"type": "right", "at": 1}}
    grid = Grid(run(tmp_path, scenarios=[scenario], methods=methods, reps=5))
    assert [[text for text, _ in method_settings(grid, method)] for method in grid.plan.methods] == [
        [],
        ["rho = 0", "gamma = 1"],
        ["s_star = 0.5"],
        ["level = 0.95", "horizon = set from each data set"],
        ["calibration = permutation", "permutations = 39", "pooling = true"],
    ]


def test_results_show_as_tables_in_a_notebook(folder):
    grid = grid_of(folder)
    page = grid.results._repr_html_()
    assert page.count("<table>") == 3
    assert "delay (months)" in page
    assert f"<td>{grid['adjusted_power'][grid.effects[-1], 0]:.3f} <small>" in page


def test_two_nulls_at_one_level_are_both_shown_and_told_apart(tmp_path):
    scenario = {"n": 9, "x": {"family": "normal"}, "y": {"shift": [0, 1], "scale": 3}}
    study = {"reps": 20, "scenarios": [scenario | {"censoring": {"type": "right", "at": 1}}], "methods": ["logrank"]}
    results = efbench.run_study(study, tmp_path, jobs=1, report=False, progress=False)
    assert len(re.findall(r"^ +0 +null", printed := format_results(results), re.MULTILINE)) == 2
    assert printed.count("null, Y = X") == 1
    assert [name[-1] for name in stub_of(Grid(results), range(3)).names] == ["yes", "Y = X", ""]
