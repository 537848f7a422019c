"""Which rows belong to which arm."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from efbench.arrays import Bools, Ints
from efbench.errors import InputError
from efbench.io.table import Column, Table, encoding_hint
from efbench.io.vocabulary import label_key, tidy
from efbench.spelling import option
from efbench.words import counted, listing


@dataclass(frozen=True)
class Levels:
    """A column of labels."""

    labels: list[str]
    """In sorted order, each in its most frequent spelling."""
    codes: Ints
    """For each row an index into `labels`, or -1 where the cell is empty."""


def read_levels(column: Column, key: Callable[[str], str] = label_key) -> Levels:
    texts = column.texts
    keys = {text: key(column.label(text)) for text, _ in Counter(texts).most_common()}
    spellings: dict[str, dict[str, None]] = {}
    for text, shared in keys.items():
        if shared:
            spellings.setdefault(shared, {})[tidy(column.label(text))] = None
    numeric = all(re.fullmatch(r"-?\d+(\.\d+)?", shared) for shared in spellings)
    order = {shared: code for code, shared in enumerate(sorted(spellings, key=float if numeric else str))}
    for usual, *others in spellings.values():
        if others:
            column.table.notes.append(f"in {column.name!r}, {listing(list(map(repr, others)))} was taken as {usual!r}")
    codes = {text: order.get(shared, -1) for text, shared in keys.items()}
    return Levels([next(iter(spellings[shared])) for shared in order], np.array([codes[text] for text in texts]))


def split_arms(table: Table, group: str, x: str | None, y: str | None) -> tuple[Table, tuple[str, str], Bools]:
    """The rows of the two arms, their labels, and which of those rows are Y's."""
    column = table.column(group)
    x, y = (None if label is None else _label_for(column, str(label)) for label in (x, y))
    key = tidy if _case_matters(column, x, y) else label_key
    levels = read_levels(column, key)
    first, second = _choose(column, levels, key, x, y)
    table, codes = _keep(column, levels, (first, second))
    return table, (levels.labels[first], levels.labels[second]), codes == second


def rows_of_arm(table: Table, group: str, label: str) -> Table:
    column = table.column(group)
    label = _label_for(column, label)
    spellings = {tidy(text) for text in set(column.texts)}
    key = tidy if tidy(label) in spellings and _case_matters(column, label, None) else label_key
    levels = read_levels(column, key)
    return _keep(column, levels, (_code_of(label, column, levels, key),))[0]


def _label_for(column: Column, given: str) -> str:
    """An arm of a file with value labels may be named by its code."""
    return given if label_key(given) in map(label_key, column.labels.values()) else column.label(given)


def _keep(column: Column, levels: Levels, wanted: tuple[int, ...]) -> tuple[Table, Ints]:
    """The rows with the wanted codes, and their codes."""
    chosen, empty = np.isin(levels.codes, wanted), levels.codes < 0
    others = [repr(label) for code, label in enumerate(levels.labels) if code not in wanted]
    table = column.table.without(empty, f"with no {column.name!r}").without(~chosen[~empty], f"of {listing(others)}")
    return table, levels.codes[chosen]


def _code_of(label: str, column: Column, levels: Levels, key: Callable[[str], str]) -> int:
    keys = [key(known) for known in levels.labels]
    if key(label) not in keys:
        where, held = column.place, _census(column, levels)
        raise InputError(f"{where}: no row is in the arm {label!r}; it holds {held}{encoding_hint(label)}")
    return keys.index(key(label))


def _case_matters(column: Column, x: str | None, y: str | None) -> bool:
    """Whether letter case is all that tells the arms apart, as with the genotypes AA, Aa and aa."""
    if x is not None and y is not None and label_key(x) == label_key(y):
        return True
    return len({label_key(text) for text in set(column.texts)} - {""}) == 1


def _choose(column: Column, levels: Levels, key: Callable[[str], str], x: str | None, y: str | None) -> tuple[int, int]:
    where = column.place
    first, second = (None if label is None else _code_of(label, column, levels, key) for label in (x, y))
    if first is not None and second is not None:
        if first == second:
            raise InputError(f"{option('x')} and {option('y')} are both {x!r}; choose two arms")
        return first, second
    if len(levels.labels) < 2:
        raise InputError(f"{where}: two arms are needed, but it holds {_census(column, levels)}")
    if (count := len(levels.labels)) > 2:
        advice = f"choose two with {option('x')} and {option('y')}"
        raise InputError(f"{where} holds {count:,} arms: {_census(column, levels)}; {advice}")
    return (1, 0) if first == 1 or second == 0 else (0, 1)


def _census(column: Column, levels: Levels) -> str:
    """The labels with their counts, and the row of one that occurs once, since it may be a slip."""
    entries, noun = [], column.table.nouns[0]
    for code, label in enumerate(levels.labels[:9]):
        rows = column.table.rows[levels.codes == code]
        entries.append(f"{label[:40]!r} ({f'{noun} {rows[0]}' if len(rows) == 1 else counted(len(rows), noun)})")
    return listing(entries, most=8) or "no label"
