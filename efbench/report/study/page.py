"""A study's report: report.html, with its tables and figures as files beside it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from efbench.estimands.contract import estimand_called
from efbench.methods.built_in import built_in_class
from efbench.owned import Files
from efbench.report.common.page import render_page
from efbench.report.common.style import Picture, publish, styled
from efbench.report.study.canvas import Drawing
from efbench.report.study.curves import power_figures
from efbench.report.study.diagnostics import uniformity_plot, zip_plot
from efbench.report.study.dots import difference_plot, size_plot
from efbench.report.study.findings import findings
from efbench.report.study.formats import AT_A_GLANCE, table_files
from efbench.report.study.grid import Grid
from efbench.report.study.laws import law_plot, mechanisms
from efbench.report.study.loops import nested_loops
from efbench.report.study.settings import method_settings
from efbench.report.study.stopping import boundary_plot, duration_plot, stopping_plot, trial_tables
from efbench.report.study.tables import rate_tables, study_tables
from efbench.study.factors import SCENARIO, SIZE
from efbench.study.measures.results import StudyResults
from efbench.words import counted, listing

_FIGURES = {
    "distributions": law_plot,
    "size": size_plot,
    "uniformity": uniformity_plot,
    "power": power_figures,
    "difference": difference_plot,
    "nested-loop": nested_loops,
    "boundaries": boundary_plot,
    "stopping": stopping_plot,
    "duration": duration_plot,
    "zip": zip_plot,
}


def report_files(results: StudyResults) -> Files:
    """report.html, and then its tables/ and figures/."""
    grid = Grid(results)
    tables = {table.name: table for table in [*study_tables(grid), *trial_tables(grid)]}
    pictures: dict[str, list[Picture]] = {kind: [] for kind in _FIGURES}
    for kind, (name, figure, caption) in study_drawings(grid):
        pictures[kind].append(publish(figure, name, caption, f"{name}, at alpha {grid.alpha:g}"))
    page = render_page(
        "study.html",
        title=grid.plan.name,
        plan=grid.plan,
        versions=results.versions,
        alpha=f"{grid.alpha:g}",
        extent=_extent(grid),
        findings=findings(grid),
        estimators=_estimators(grid),
        mechanisms=mechanisms(grid),
        tables=tables,
        at_a_glance=AT_A_GLANCE,
        pictures=pictures,
        commands=_commands(grid),
        uses_plugins=any(not built_in_class(method.name) for method in grid.plan.methods)
        or not all(c.x for c in grid.cells),
        settings=partial(method_settings, grid),
        factors=_factors(grid),
    )
    figures = {path: file for group in pictures.values() for picture in group for path, file in picture.files.items()}
    return {"report.html": page, **table_files(list(tables.values()), grid.alpha), **figures}


def study_drawings(grid: Grid) -> Iterator[tuple[str, Drawing]]:
    """Every figure, with its kind."""
    for kind, draw in _FIGURES.items():
        with styled():
            drawings = list(draw(grid))
        yield from ((kind, drawing) for drawing in drawings)


def results_html(results: StudyResults) -> str:
    """For a notebook."""
    grid = Grid(results)
    values = {"extent": _extent(grid), "null": grid.plan.null_in_words, "notes": results.notes}
    return render_page("results.html", title=grid.plan.name, tables=rate_tables(grid), **values)


def _factors(grid: Grid) -> list[list[str]]:
    """A table of what the study varies, which ties each name to its column in the CSV files."""
    varied = [grid.factors[path] for path in (SCENARIO, SIZE, *grid.plan.parameters)]
    rows = [
        [factor.heading, listing([factor.texts[level] for level in factor.levels], 12), factor.path]
        for factor in varied
        if len(factor.levels) > 1
    ]
    return [["factor", "levels", "in the study file"], *rows] if rows else []


def _estimators(grid: Grid) -> dict[str, list[str]]:
    """The methods' labels, by what they estimate."""
    labels = defaultdict(list)
    for method in grid.plan.methods:
        if method.estimand:
            labels[estimand_called(method.estimand).in_words()].append(method.label)
    return labels


def _extent(grid: Grid) -> str:
    fewest, most = grid["reps"].min(), grid["reps"].max()
    reps = counted(most, "replicate") if fewest == most else f"{fewest:,} to {most:,} replicates"
    return f"{counted(len(grid.labels), 'method')} on {counted(len(grid.distinct), 'cell')}, with {reps} each"


def _commands(grid: Grid) -> str:
    reps = set(grid.plan.reps.values())
    run = ["efbench", "run", "study.yaml", "--out", "again"]
    if len(reps) == 1:
        run += ["--reps", str(min(reps))]
    report = ["efbench", "report", "again", "--alpha", f"{grid.alpha:g}"]
    if grid.plan.layout.text:
        report += ["--layout", "layout.yaml"]
    as_run = grid.alpha == grid.plan.alpha and not grid.plan.layout.text
    return "\n".join(map(" ".join, [run] if as_run else [run, report]))
