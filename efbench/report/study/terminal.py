"""A study's rates as plain text, laid out like a paper's table: effects down, sample sizes and methods across."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from math import isnan
from typing import Any, NamedTuple

import pandas as pd
from rich.cells import cell_len

from efbench.report.common.columns import GAP, aligned
from efbench.report.common.escape import one_line
from efbench.report.study.formats import figures_for, nulls_to_mark, number
from efbench.report.study.published import published_verdicts
from efbench.study.measures.results import StudyResults, cell_columns, true_values
from efbench.study.plan import Cell, Plan, ScenarioPlan, paired_with_size
from efbench.study.store.parquet import PROGRESS
from efbench.words import counted, in_words, joined

_FIELDS = ["rejection_rate", "adjusted_power", "size_inflated", "failed", "reps"]
_COUNTS = ["failed", "unresolved", "reps"]


class TextColumn(NamedTuple):
    group: str
    heading: str
    entries: list[str]

    @property
    def width(self) -> int:
        return max(map(cell_len, [self.heading, *self.entries]))


def format_results(results: StudyResults) -> str:
    plan, summary = results.plan, results.summary
    rows = summary[_FIELDS].itertuples(index=False)
    by_scenario = defaultdict(list)
    for cell in plan.cells:
        by_scenario[cell.scenario].append((cell, {method.label: next(rows) for method in plan.methods}))
    fewest, most = summary.reps.min(), summary.reps.max()
    reps = counted(most, "replicate") if fewest == most else f"{fewest:,} to {most:,} replicates"
    lines = [f"{plan.name}: {reps}, alpha {results.alpha:g}, {plan.alternative}"]
    lines.append(f"The null hypothesis is that {plan.null_in_words}.")
    for scenario in plan.scenarios:
        cells = by_scenario[scenario.name]
        lines += ["", f"{scenario.name}: rejection rate", *_table(scenario, cells, "rejection_rate")]
        if effects := [(cell, rates) for cell, rates in cells if cell.null and not cell.is_null]:
            lines += ["", f"{scenario.name}: size-adjusted power", *_table(scenario, effects, "adjusted_power")]
        lines += _trial_lines(results, scenario)
    return "\n".join(one_line(line).rstrip() for line in [*lines, "", *_footnotes(results)])


def _trial_lines(results: StudyResults, scenario: ScenarioPlan) -> list[str]:
    """Without interim looks, one row serves for all the methods."""
    plan, rows = results.plan, []
    for place, cell in enumerate(plan.cells):
        if cell.scenario != scenario.name or not cell.trial:
            continue
        names = {"n_x": cell.n_x, "n_y": cell.n_y} | {path: cell.parameters.get(path) for path in scenario.axes}
        own = results.summary.iloc[place * len(plan.methods) : (place + 1) * len(plan.methods)]
        looks = results.looks[results.looks.cell == cell.key] if cell.looks > 1 else None
        for row in (own if cell.looks > 1 else own.nsmallest(1, "failed")).to_dict("records"):
            entries = names | {"": "null" if cell.is_null else ""}
            if looks is not None:
                entries |= {"method": row["method"]} | _chances(looks[looks.method == row["method"]].head(cell.looks))
            rows.append(entries | {name: _with_spread(row, name) for name in PROGRESS})
    if not rows:
        return []
    table = pd.DataFrame(rows, dtype=object)
    table = table[[*table.columns.drop(list(PROGRESS)), *PROGRESS]]
    return [
        "",
        f"{scenario.name}: when the trial stops, as mean (standard deviation)",
        *format_frame(table).split("\n"),
    ]


def _chances(looks: pd.DataFrame) -> dict[str, str]:
    columns = {"rejects by look": looks.efficacy}
    if looks.futility_z.notna().any():
        columns["futile by look"] = looks.futility.iloc[:-1]
    return {heading: " ".join(str(number(chance)) for chance in chances) for heading, chances in columns.items()}


def _with_spread(row: dict[str, Any], name: str) -> str:
    return str(number(row[name], row[f"{name}_sd"], figures_for(row[name]) if name == "duration" else 1))


def format_frame(frame: pd.DataFrame) -> str:
    """Any small table, with blanks for missing values."""
    rows = ([_plain(value) for value in row] for row in frame.itertuples(index=False))
    return "\n".join(aligned([list(map(str, frame.columns)), *rows]))


def format_cells(plan: Plan) -> str:
    table = cell_columns(plan.cells, plan.parameters).rename(columns={"cell": "key"})
    table.insert(0, "cell", range(1, len(table) + 1))
    for heading, values in true_values(plan).items():
        table[heading] = [value and float(f"{round(value, 12):.4g}") + 0 for value in values]
    table["null"] = [cell.null_word for cell in plan.cells]
    return format_frame(table)


def format_failures(failures: pd.DataFrame) -> str:
    hint = "Give --cell and --replicate to see one replicate's results and data."
    return (
        f"No replicate failed. {hint}" if failures.empty else f"The first failures:\n{format_frame(failures)}\n\n{hint}"
    )


def format_replicate(cell: Cell, replicate: int, results: pd.DataFrame) -> str:
    table = results.drop(columns="error").dropna(axis=1, how="all")
    lines = [one_line(f"Replicate {replicate} of {cell.describe()}"), ""]
    lines += ["No result is stored." if results.empty else format_frame(table), ""]
    for label, error in results[["method", "error"]].dropna().drop_duplicates().itertuples(index=False):
        lines += [*map(one_line, f"{label} failed:\n{error}".splitlines()), ""]
    return "\n".join(lines)


def _plain(value: Any) -> str:
    if isinstance(value, float):
        return "" if isnan(value) else f"{value:.6g}"
    return "" if value is None else one_line(value)


def _footnotes(results: StudyResults) -> Iterator[str]:
    summary = results.summary
    if summary.size_inflated.any():
        yield f"* The size is above {results.alpha:g} beyond Monte Carlo error: compare size-adjusted power."
        marked = set(summary.cell[summary.size_inflated & summary.is_null])
        if results.plan.hypothesis.margin is None and any(
            cell.key in marked and not cell.is_plain_null for cell in results.plan.cells
        ):
            yield f"  A marked null has arms that differ, though {results.plan.null_in_words}."
            yield "  A test of another null may rightly reject there. `estimand: distribution` keeps the arms alike."
    if pooled := results.plan.unstratified:
        yield f"The strata are pooled by {joined(pooled)}."
    if results.plan.published_source:
        yield f"[ ] As published: {results.plan.published_source}"
        yield from (f"    {lead} {text}" for lead, text, _ in published_verdicts(results))
    errors = {"rejection rates": summary.rejection_mcse.max(), "size-adjusted power": summary.adjusted_mcse.max()}
    if known := [f"{error:.3f} for {name}" for name, error in errors.items() if error > 0]:
        yield f"Monte Carlo errors are at most {' and '.join(known)}."
    totals = summary.drop_duplicates(["cell", "method"]).groupby("method", sort=False)[_COUNTS].sum()
    failures, unresolved = (
        [f"{label}: {row[count]:,} {count} of {row.reps:,}" for label, row in totals.iterrows() if row[count]]
        for count in ("failed", "unresolved")
    )
    if unresolved:
        yield f"{'; '.join(unresolved)}. Their chains did not mix, and they count as not rejecting."
    advice = "Rates leave these out; see `efbench replay`, and `run --retry-failed`."
    yield f"! {'; '.join(failures)}. {advice}" if failures else "0 failed."
    yield from filter(None, [results.plan.ties_caution, results.plan.events_caution, *results.notes])


def _table(scenario: ScenarioPlan, cells: list[tuple[Cell, dict[str, Any]]], measure: str) -> list[str]:
    raw = measure == "rejection_rate"
    entries: dict[tuple[str, str], dict[tuple[str, ...], str]] = defaultdict(dict)
    stubs: dict[tuple[str, ...], None] = {}
    paired = paired_with_size([cell for cell, _ in cells], scenario.axes)
    axes = [path for path in scenario.axes if path not in paired]
    alike = nulls_to_mark([cell for cell, _ in cells])
    for cell, rates in cells:
        levels = (in_words(cell.parameters.get(path, "")) for path in axes)
        kind = "inside null" if cell.interior else "null" if cell.is_null else "" if axes else "effect"
        stub = (*levels, "null, Y = X" if cell.key in alike else kind)
        stubs[stub] = None
        group = f"n = {cell.n_x}" if cell.n_x == cell.n_y else f"n = {cell.n_x}, {cell.n_y}"
        group += "".join(f", {path.rpartition('.')[2]} {in_words(cell.parameters.get(path))}" for path in paired)
        for label, row in rates.items():
            entries[group, label][stub] = _entry(getattr(row, measure), row, raw)
        for heading, rate in cell.published.items() if raw else ():
            entries[group, f"[{heading}]"][stub] = f"{rate:.3f} "
    groups = list(dict.fromkeys(group for group, _ in entries))
    left = [TextColumn("", path, [stub[i] for stub in stubs]) for i, path in enumerate([*axes, ""])]
    body = [TextColumn(*key, [found.get(stub, "") for stub in stubs]) for key, found in entries.items()]
    body.sort(key=lambda column: groups.index(column.group))
    left = [column for column in left if column.width]
    room = shutil.get_terminal_size((120, 0)).columns - _width(left)
    return [line for panel in _panels(body, room) for line in ["", *_lines([*left, *panel])]][1:]


def _entry(value: float, row: Any, raw: bool) -> str:
    if row.failed and row.failed == row.reps:
        return f"{row.failed} failed"
    marks = ("*" if raw and row.size_inflated else "") + ("!" if row.failed else "")
    return "- " if isnan(value) else f"{value:.3f}{marks or ' '}"


def _width(columns: list[TextColumn]) -> int:
    return sum(column.width + len(GAP) for column in columns)


def _panels(columns: list[TextColumn], room: int) -> list[list[TextColumn]]:
    """Runs of columns that fit the terminal, keeping a sample size's columns together where they fit."""
    panels: list[list[TextColumn]] = [[]]
    for _, members in groupby(columns, key=lambda column: column.group):
        group = list(members)
        for position, column in enumerate(group):
            if panels[-1] and _width([*panels[-1], *([column] if position else group)]) > room:
                panels.append([])
            panels[-1].append(column)
    return panels


def _lines(columns: list[TextColumn]) -> list[str]:
    over = []
    for group, members in groupby(columns, key=lambda column: column.group):
        width = _width(list(members)) - len(GAP)
        over.append(f" {group} ".center(width, "-") if group else " " * width)
    return [GAP.join(over), *aligned(zip(*([column.heading, *column.entries] for column in columns), strict=True))]
