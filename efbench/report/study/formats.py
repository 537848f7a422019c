"""A table, and its CSV, Markdown and LaTeX forms."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from math import floor, isfinite, isnan, log10, nan
from typing import NamedTuple

import pandas as pd

from efbench.owned import Files
from efbench.report.common.escape import latex_text, markdown_text, results_csv
from efbench.report.study.grid import signed
from efbench.study.plan import Cell

AT_A_GLANCE = 20
"""Rows. A longer table scrolls."""
ERRORS = "Monte Carlo errors are in parentheses."
_FLOAT_ROWS = 40
"""A longer table breaks across pages."""
_LINE_CHARACTERS = 116
_WRAP_AT = 30
_DOCUMENT = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,longtable}
\begin{document}
%s
\end{document}
"""


class Entry(NamedTuple):
    text: str
    error: str = ""
    marks: str = ""

    def __str__(self) -> str:
        return f"{self.text}{self.marks} ({self.error})" if self.error else f"{self.text}{self.marks}"


BLANK = Entry("–")


def number(value: float, error: float = nan, digits: int = 3, marks: str = "", sign: bool = False) -> Entry:
    if isnan(value):
        return BLANK
    text = signed(value, digits) if sign else f"{value:.{digits}f}".replace("-", "−")
    return Entry(text, "" if isnan(error) else f"{error:.{digits}f}", marks)


def figures_for(value: float) -> int:
    """The decimals that show a value to three figures."""
    return min(6, max(0, 2 - floor(log10(abs(value))))) if isfinite(value) and value else 0


def duration(seconds: float, error: float) -> Entry:
    """In milliseconds, to three figures."""
    digits = min(5, max(0, -1 - floor(log10(seconds)))) if seconds > 0 else 0
    return number(1000 * seconds, 1000 * error, digits)


@dataclass(frozen=True)
class ReportTable:
    name: str
    caption: str
    header: list[str]
    stub: int
    """How many columns name a row. A name that repeats the one above is left empty."""
    rows: list[list[Entry]]
    note: str
    data: pd.DataFrame
    """Every row, unrounded, with errors and marks in columns of their own."""
    groups: list[str] = field(default_factory=list)
    """For each column, the heading that it shares with its neighbours."""
    attached: frozenset[int] = frozenset()
    """The columns that belong beside the one before."""

    @property
    def spans(self) -> list[tuple[str, int]]:
        return _spans(self.groups)


def _spans(groups: list[str]) -> list[tuple[str, int]]:
    """Each shared heading with its number of columns; nothing if there is none."""
    return [(text, len(list(run))) for text, run in groupby(groups)] if any(groups) else []


def table_files(tables: list[ReportTable], alpha: float) -> Files:
    """Each states its alpha, since it will be read away from the page."""
    files: Files = {}
    for table in tables:
        level = f"at α = {alpha:g}"
        noted = table if level in table.caption else replace(table, note=f"{table.note} Tests are {level}.".lstrip())
        data = pd.concat([table.data, pd.Series(alpha, table.data.index, name="alpha")], axis=1)
        files[f"tables/{table.name}.csv"] = results_csv(data, digits=6)
        files[f"tables/{table.name}.md"], files[f"tables/{table.name}.tex"] = _markdown(noted), _latex(noted)
    inputs = "\n".join(rf"\input{{{table.name}}}\clearpage" for table in tables)
    return files | {"tables/all.tex": _DOCUMENT % inputs}


def _markdown(table: ReportTable) -> str:
    rule = [":--"] * table.stub + ["--:"] * (len(table.header) - table.stub)
    over = table.groups or [""] * len(table.header)
    names = (f"{group}: {name}" if group else name for group, name in zip(over, table.header, strict=True))
    header, rows = map(markdown_text, names), (map(markdown_text, row) for row in table.rows)
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return f"{markdown_text(table.caption)}\n\n{lines}\n\n{markdown_text(table.note)}\n"


def _latex(table: ReportTable) -> str:
    """One booktabs table, or several where the columns would run off the page."""
    widths = [max((_printed(str(row[at])) for row in table.rows), default=0) for at in range(len(table.header))]
    # Long names wrap, and a heading does so between its words.
    least = [max(_printed(name) // 3 + 1, *map(_printed, name.split(" "))) for name in table.header]
    widths = [min(max(width, min(own, 18)), _WRAP_AT) for width, own in zip(widths, least, strict=True)]
    stub, bundles = list(range(table.stub)), list[list[int]]()
    for column in range(table.stub, len(widths)):
        if column not in table.attached:
            bundles.append([])
        bundles[-1].append(column)

    def fit(columns: list[int]) -> bool:
        return sum(widths[at] + 2 for at in (*stub, *columns)) <= _LINE_CHARACTERS

    blocks: list[list[int]] = [[]]
    for bundle in bundles:
        for column in bundle:
            # A bundle that needs several tables shares none of them with another.
            last, is_first = blocks[-1], column == bundle[0]
            if last and (
                not fit(last + (bundle if is_first else [column])) or (is_first and last[0] in table.attached)
            ):
                blocks.append([])
            blocks[-1].append(column)
    return "\n".join(_latex_block(table, stub + block, widths, part) for part, block in enumerate(blocks))


@lru_cache(maxsize=2**14)
def _printed(text: str) -> int:
    """How many characters pdfLaTeX prints, which spells out those it lacks."""
    return len(text) if text.isascii() else len(text) + 9 * latex_text(text).count("[U+")


def _latex_block(table: ReportTable, columns: list[int], widths: list[int], part: int) -> str:
    def line(row: list[str] | list[Entry], anchor: str) -> str:
        return " & ".join(_latex_cell(str(row[at]), widths[at], at < table.stub, anchor) for at in columns) + r" \\"

    layout = "".join("l" if at < table.stub else "r" for at in columns)
    caption = latex_text(f"{table.caption} (Further columns.)" if part else table.caption)
    label = f"{table.name}-{part + 1}" if part else table.name
    caption = rf"\caption{{{caption}}}\label{{tab:{label}}}"
    head = [r"\toprule", *_latex_spans(table, columns, widths), line(table.header, "b"), r"\midrule"]
    body = [line(row, "t") for row in table.rows]
    note = rf"\par\smallskip\noindent\parbox{{\linewidth}}{{{latex_text(table.note)}}}"
    size = r"\footnotesize\setlength{\tabcolsep}{4pt}"
    if len(body) > _FLOAT_ROWS:
        start = [rf"\begingroup{size}", rf"\begin{{longtable}}{{{layout}}}", rf"{caption} \\", *head, r"\endfirsthead"]
        lines = [*start, *head, r"\endhead", *body, r"\bottomrule", r"\end{longtable}", note, r"\endgroup"]
    else:
        start = [r"\begin{table}[htbp]", rf"\centering{caption}\smallskip{size}", rf"\begin{{tabular}}{{{layout}}}"]
        lines = [*start, *head, *body, r"\bottomrule", r"\end{tabular}", note, r"\end{table}"]
    return "\n".join(lines) + "\n"


def _latex_spans(table: ReportTable, columns: list[int], widths: list[int]) -> list[str]:
    cells, rules, start = [], [], 0
    for text, count in _spans([table.groups[at] for at in columns] if table.groups else []):
        room = sum(widths[at] + 2 for at in columns[start : start + count]) - 2
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{_latex_cell(text, room, True, 'b')}}}")
        rules += [rf"\cmidrule(lr){{{start + 1}-{start + count}}}"] if text else []
        start += count
    return [" & ".join(cells) + r" \\", "".join(rules)] if cells else []


@lru_cache(maxsize=2**14)
def _latex_cell(text: str, width: int, left: bool, anchor: str) -> str:
    escaped = latex_text(text).replace(r"\dag{}", r"$^\dagger$").replace(r"\ddag{}", r"$^\ddagger$")
    if _printed(text) <= width:
        return escaped
    return rf"\parbox[{anchor}]{{{width * 0.52:.1f}em}}{{\ragged{'right' if left else 'left'}\strut {escaped}\strut}}"


def nulls_to_mark(cells: Sequence[Cell]) -> set[str]:
    """The keys of nulls in which Y is X, where a null whose arms differ has the same levels and so the same name."""

    def levels(cell: Cell) -> object:
        return cell.scenario, cell.n_x, cell.n_y, repr(cell.parameters)

    differing = {levels(cell) for cell in cells if cell.is_null and not cell.is_plain_null}
    return {cell.key for cell in cells if cell.is_plain_null and levels(cell) in differing}
