"""A study's report: report.html, with its tables and figures as files beside it."""

from collections import defaultdict
from typing import Any

from efbench.estimands.contract import estimand_called
from efbench.methods.built_in import built_in_class
from efbench.owned import Files
from efbench.report.common.page import render_page
from efbench.report.common.style import publish, styled
from efbench.report.study.curves import power_figures
from efbench.report.study.diagnostics import uniformity_plot, zip_plot
from efbench.report.study.dots import difference_plot, size_plot
from efbench.report.study.findings import findings
from efbench.report.study.formats import AT_A_GLANCE, table_files
from efbench.report.study.grid import Grid
from efbench.report.study.laws import law_plot, mechanisms
from efbench.report.study.loops import nested_loops
from efbench.report.study.stopping import boundary_plot, duration_plot, stopping_plot, trial_tables
from efbench.report.study.tables import study_tables
from efbench.study.measures.results import StudyResults
from efbench.words import counted, in_words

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
    level = f"at alpha {grid.alpha:g}"
    with styled():
        pictures = {
            kind: [publish(figure, name, caption, f"{name}, {level}") for name, figure, caption in draw(grid)]
            for kind, draw in _FIGURES.items()
        }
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
        in_words=_setting_in_words,
    )
    figures = {path: file for group in pictures.values() for picture in group for path, file in picture.files.items()}
    return {"report.html": page, **table_files(list(tables.values()), grid.alpha), **figures}


def _estimators(grid: Grid) -> dict[str, list[str]]:
    """The methods' labels, by what they estimate."""
    labels = defaultdict(list)
    for method in grid.plan.methods:
        if method.estimand:
            labels[estimand_called(method.estimand).in_words()].append(method.label)
    return labels


def _setting_in_words(value: Any) -> str:
    if isinstance(value, dict):
        return f"({', '.join(f'{name} {_setting_in_words(part)}' for name, part in value.items())})"
    return "default" if value is None else str(value).lower() if isinstance(value, bool) else in_words(value)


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
    return "\n".join(map(" ".join, [run] if grid.alpha == grid.plan.alpha else [run, report]))
