"""Read a wide table: a row per subject and a column per feature."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from efbench.data.sample import Sample
from efbench.errors import InputError
from efbench.io.fields import NumberReader, check_numbers
from efbench.io.groups import split_arms
from efbench.io.rows import Format
from efbench.io.table import Column, LeftOut, Table, fold, read_table


@dataclass(frozen=True)
class Feature:
    name: str
    x: Sample
    y: Sample
    missing: int
    """The cells left out, over both arms."""


@dataclass(frozen=True)
class Features:
    features: list[Feature]
    labels: tuple[str, str]
    skipped: dict[str, str]
    """Why a column is not a feature, by its name. Those that the user left out are not listed."""
    left_out: list[LeftOut]
    notes: list[str]


def read_features(
    file: str | Path,
    *,
    group: str,
    x: str | None = None,
    y: str | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    **form: str | None,
) -> Features:
    """Read each numeric column as a feature. `include` and `exclude` hold column names, or patterns with * and ?."""
    table, labels, in_y = split_arms(read_table(file, [group], Format(**form), every_column=True), group, x, y)
    wanted = _matching(table, include) if include else set(range(len(table.header)))
    wanted -= _matching(table, exclude) | {table.column(group).position}
    reader, repeats = NumberReader(table), Counter(table.header)
    features, skipped = [], {}
    for position in sorted(wanted):
        column = Column(table, position)
        name = (
            column.name
            if column.name and repeats[column.name] == 1
            else f"{column.name} (column {position + 1})".strip()
        )
        if not column.name:
            if "".join(column.texts).strip():
                skipped[name] = "it has no header"
            continue
        numbers = reader.scan(column)
        if np.isnan(numbers.values).all():
            skipped[name] = "it holds no number"
            continue
        sample, present = check_numbers(column, numbers, censored=True).sample(), ~numbers.missing
        first, second = sample[present & ~in_y], sample[present & in_y]
        if first.n and second.n:
            features.append(Feature(name, first, second, int(numbers.missing.sum())))
        else:
            skipped[name] = f"it has no value in the arm {labels[bool(first.n)]!r}"
    if not features:
        raise InputError(f"{table.place}: no chosen column has numbers in both arms")
    return Features(features, labels, skipped, table.left_out, table.notes)


def _matching(table: Table, patterns: Sequence[str]) -> set[int]:
    names, found = [fold(name) for name in table.header], set()
    for pattern in patterns:
        wildcard = fold(pattern).replace("[", "[[]")  # brackets are common in names, as in [M+H]+
        hits = {position for position, name in enumerate(table.header) if name == pattern}
        hits = hits or {position for position, name in enumerate(names) if fnmatchcase(name, wildcard)}
        found |= hits or {table.column(pattern).position}
    return found
