"""Match a study's `published` rates with its cells."""

from dataclasses import replace
from typing import Any

from efbench.errors import unknown
from efbench.io.document import Document
from efbench.study.plan import Cell
from efbench.study.spec.fields import Published
from efbench.words import in_words

_FIXED = ("scenario", "n", "n_x", "n_y")


def with_published(cells: list[Cell], table: Published, study: Document) -> list[Cell]:
    paths = {*_FIXED, *(path for cell in cells for path in cell.parameters)}
    for column in table.columns:
        if column not in paths and column.startswith(("x.", "y.", "censoring.", "generator.")):
            raise study.error(("published", "columns"), unknown("varied parameter", column, paths))
    selectors = [column for column in table.columns if column in paths]
    rates: dict[tuple[Any, ...], dict[str, float]] = {_levels(cell, selectors): {} for cell in cells}
    for number, row in enumerate(table.rows):
        with study.blame(("published", "rows", number)):
            if len(row) != len(table.columns):
                raise ValueError(f"{len(table.columns)} columns need as many values, not {len(row)}")
            given = dict(zip(table.columns, row, strict=True))
            levels = tuple(in_words(given.pop(column)) for column in selectors)
            if levels not in rates:
                raise ValueError(f"no cell has {in_words(dict(zip(selectors, levels, strict=True)))}")
            rates[levels].update({heading: _rate(value) for heading, value in given.items() if value is not None})
    return [replace(cell, published=rates[_levels(cell, selectors)]) for cell in cells]


def _levels(cell: Cell, selectors: list[str]) -> tuple[str, ...]:
    fixed = cell.scenario, cell.n_x if cell.n_x == cell.n_y else None, cell.n_x, cell.n_y
    known = dict(zip(_FIXED, fixed, strict=True)) | cell.parameters
    return tuple(in_words(known.get(column)) for column in selectors)


def _rate(value: Any) -> float:
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        raise ValueError(f"{value!r} is not a rate between 0 and 1")
    return float(value)
