"""Match a study's `published` rates with its cells and its methods."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from efbench.errors import InputError, unknown
from efbench.io.document import Document
from efbench.io.records import Record
from efbench.study.plan import Cell, Plan
from efbench.study.spec import grid
from efbench.study.spec.fields import Published
from efbench.study.spec.rows import read_rows
from efbench.words import in_words

_FIXED = ("scenario", "n", "n_x", "n_y")


def with_published(plan: Plan, table: Published, study: Document) -> Plan:
    records = read_rows(table, study, ("published",))
    paths = {*_FIXED, *(path for cell in plan.cells for path in cell.parameters)}
    columns = {column: grid.as_path(column) for record in records[:1] for column in record.values}
    for column, path in columns.items():
        if path not in paths and path.startswith(("x.", "y.", "censoring.", "generator.")):
            raise study.error(("published", "columns"), unknown("varied parameter", column, paths))
    selectors = {column: path for column, path in columns.items() if path in paths}
    headings = [column for column in columns if column not in selectors]
    return replace(
        plan,
        cells=_with_rates(plan.cells, records, selectors, headings),
        published_source=table.source,
        published_reps=table.reps,
        published_methods=_methods(headings, table.methods, [method.label for method in plan.methods], study),
    )


def _with_rates(cells: list[Cell], records: list[Record], selectors: dict[str, str], headings: list[str]) -> list[Cell]:
    chosen = defaultdict(list)
    for number, cell in enumerate(cells):
        chosen[_levels(cell, list(selectors.values()))].append(number)
    rates: list[dict[str, float]] = [{} for _ in cells]
    for place, given in records:
        if empty := [column for column in selectors if given[column] == ""]:
            raise InputError(f"{place} has no {empty[0]!r}; write none where there is none")
        levels = tuple(in_words(grid.as_value(given[column])) for column in selectors)
        if levels not in chosen:
            raise InputError(f"{place}: no cell has {in_words(dict(zip(selectors, levels, strict=True)))}")
        # A row that does not name the effect is not about a null that was added to match it.
        for number in [number for number in chosen[levels] if not cells[number].added] or chosen[levels]:
            for heading in headings:
                if (rate := _rate(given[heading], place, heading)) is None:
                    continue
                if rates[number].setdefault(heading, rate) != rate:
                    raise InputError(f"{place}: an earlier row has another {heading!r} for the same cell")
    return [replace(cell, published=own) for cell, own in zip(cells, rates, strict=True)]


def _levels(cell: Cell, selectors: list[str]) -> tuple[str, ...]:
    fixed = cell.scenario, cell.n_x if cell.n_x == cell.n_y else None, cell.n_x, cell.n_y
    known = dict(zip(_FIXED, fixed, strict=True)) | cell.parameters
    return tuple(in_words(known.get(column, "none")) for column in selectors)


def _rate(value: Any, place: str, heading: str) -> float | None:
    if value is None or value == "":
        return None
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InputError(f"{place}, column {heading!r}: {value!r} is not a rate between 0 and 1")
    return float(value)


def _methods(headings: list[str], stated: dict[str, str], labels: list[str], study: Document) -> dict[str, str]:
    """By heading, the label that the study gives for it, or else the one that is spelt like it."""
    for heading, label in stated.items():
        for kind, name, known in (("column of rates", heading, headings), ("method", label, labels)):
            if name not in known:
                raise study.error(("published", "methods", heading), unknown(kind, name, known))
    alike = {heading: [label for label in labels if _plain(label) == _plain(heading)] for heading in headings}
    return {heading: found[0] for heading, found in alike.items() if len(found) == 1} | stated


def _plain(name: str) -> str:
    return re.sub(r"[\s_–-]", "", name).casefold()
