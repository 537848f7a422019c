"""Read a table of many features, each measured on the same subjects."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.data.arms import TwoArms
from efbench.errors import InputError
from efbench.io.fields import AmbiguousError, Mark, NumberReader, check_numbers
from efbench.io.groups import split_arms
from efbench.io.layouts import joined_table, wide_table
from efbench.io.outcomes import limit_columns, measured, read_limits
from efbench.io.reading import Reading, as_texts
from efbench.io.selection import select
from efbench.io.source import Source
from efbench.io.subjects import (
    check_one_measure,
    check_subjects,
    note_unused,
    read_strata,
    rows_of_subjects,
    subject_gaps,
)
from efbench.io.table import Column, LeftOut, Table, without_gaps
from efbench.io.vocabulary import SUBJECT_NAME, fold, is_named
from efbench.spelling import option


@dataclass(frozen=True)
class Feature:
    name: str
    arms: TwoArms | None
    """None if its cells could not be read."""
    missing: int
    """The cells left out, over both arms."""
    problem: str | None = None
    """Why it cannot be tested."""


@dataclass(frozen=True, eq=False)
class Features(Mapping[str, Feature]):
    """The result of `read_features`: a mapping of the features by name, as `screen` takes them.

    Attributes
    ----------
    labels : (str, str)
        The labels of the two arms.
    skipped : dict
        Why a column is not a feature, by its name. Those that you left out are not listed.
    left_out, notes : list
        As in `LabelledArms`.

    Examples
    --------
    >>> import efbench
    >>> import pandas as pd
    >>> table = pd.DataFrame({"id": [1, 2, 3, 4], "arm": ["a", "a", "b", "b"], "zinc": ["<1", "2", "5", "8"]})
    >>> features = efbench.read_features(table, group="arm")
    >>> features.skipped
    {'id': 'it names the subjects'}
    """

    by_name: dict[str, Feature]
    labels: tuple[str, str]
    skipped: dict[str, str]
    left_out: list[LeftOut]
    notes: list[str]

    def __getitem__(self, name: str) -> Feature:
        return self.by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)


def read_features(
    file: Source,
    *,
    group: str,
    groups: "Source | None" = None,
    x: str | None = None,
    y: str | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    **options: Any,
) -> Features:
    """Read each numeric column or row of a table as a feature, for `screen`.

    Parameters
    ----------
    file : str, path or pandas.DataFrame
        The table, as for `read_arms`.
    group : str
        The column or row of arm labels.
    groups : str, path or pandas.DataFrame, optional
        A second table that holds `group`, with a row per subject.
    x, y : str, optional
        The labels of the two arms.
    include, exclude : list of str
        The features to take and to leave out: names, or patterns with `*` and `?`.
    **options
        As for `read_arms`. In `nondetect` and `limit`, a `*` stands for each feature's name.

    Returns
    -------
    Features

    Examples
    --------
    >>> import efbench
    >>> import pandas as pd
    >>> table = pd.DataFrame({"id": [1, 2, 3, 4], "arm": ["a", "a", "b", "b"], "zinc": ["<1", "2", "5", "8"]})
    >>> features = efbench.read_features(table, group="arm")
    >>> list(features)
    ['zinc']
    """
    reading = Reading.of(options)
    used = [group, *reading.subject_columns, *reading.where]
    table = wide_table(file, group, used, reading) if groups is None else joined_table(file, groups, used, reading)
    table, labels, in_y = split_arms(select(table), group, x, y)
    table, kept = without_gaps(table, subject_gaps(table))
    check_subjects(table, in_y[kept], used)
    reader = _FeatureReader(table, labels, in_y[kept])
    named = _matching(table, as_texts(include))
    unwanted = _matching(table, as_texts(exclude)) | {table.column(name).position for name in used}
    unwanted |= reader.helpers(settled=named | unwanted)
    repeats, features = Counter(table.header), {}
    skipped: dict[str, str] = {}
    for position in sorted((named or set(range(len(table.header)))) - unwanted):
        column = Column(table, position)
        unique = column.name and repeats[column.name] == 1
        name = column.name if unique else f"{column.name} ({'feature' if table.turned else 'column'} {position + 1})"
        if not column.name:
            skipped |= {name.strip(): "it has no name"} if "".join(column.texts).strip() else {}
        elif not named and is_named(name, SUBJECT_NAME):
            skipped[name] = "it names the subjects"
        elif feature := reader.feature(name, column):
            features[name] = feature
        else:
            skipped[name] = "it holds words or nothing"
    if not features:
        raise InputError(f"{table.place}: no chosen {table.nouns[1]} holds numbers")
    check_one_measure(table, used)
    note_unused(table, used, censored=True)
    return Features(features, labels, skipped, table.left_out, table.notes + reader.remarks())


class _FeatureReader:
    """A fault in one feature's cells is that feature's alone, unless it is a doubt about the whole file."""

    def __init__(self, table: Table, labels: tuple[str, str], in_y: Bools) -> None:
        self._table, self._labels, self._in_y, self._numbers = table, labels, in_y, NumberReader(table)
        self._subjects, self._strata = rows_of_subjects(table), read_strata(table, in_y)
        self._notes: list[str] = []

    def helpers(self, settled: set[int]) -> set[int]:
        """The columns of flags and limits. The user has said what the `settled` columns are."""
        reading = self._table.reading
        limits = limit_columns(reading) if self._table.limits is None else []
        return {at for pattern in [*as_texts(reading.nondetect), *limits] for at in self._helpers(pattern, settled)}

    def _helpers(self, pattern: str, settled: set[int]) -> set[int]:
        """Refuses a column that fits the pattern and serves no feature, whose non-detects would pass as detected."""
        table = self._table
        if "*" not in pattern:
            return {table.column(pattern).position}
        served = {own.position: helper.position for own in table.columns() if (helper := self._helper(pattern, own))}
        if strays := _matching(table, [pattern]) - set(served) - set(served.values()) - settled:
            stray = Column(table, min(strays))
            raise InputError(
                f"{stray.place} fits {pattern!r}, but belongs to no feature; mend the pattern or the name, or give "
                f"{option('exclude', [stray.name])}"
            )
        return set(served.values())

    def remarks(self) -> list[str]:
        """Thousands of features may each have the same to say."""
        notes = list(dict.fromkeys(self._notes))
        return notes if len(notes) <= 3 else [*notes[:2], f"there are {len(notes) - 2:,} more such notes"]

    def feature(self, name: str, column: Column) -> Feature | None:
        """None for a column that is not one of numbers."""
        numbers = self._numbers.scan(column)
        words, missing = numbers.marked(Mark.TEXT), numbers.missing
        if 2 * words.sum() > (~missing).sum() or missing.all():
            return None
        flag, limits = self._helper(self._table.reading.nondetect, column), self._limits(column)
        noted, before = self._table.notes, len(self._table.notes)
        try:
            sample, gaps = measured(column, check_numbers(column, numbers, censored=True), flag, limits)
        except AmbiguousError:
            raise
        except InputError as error:
            return Feature(name, None, int(missing[self._subjects].sum()), str(error))
        finally:
            self._notes += noted[before:]
            del noted[before:]
        rows = self._subjects[~np.any(list(gaps.values()), axis=0)[self._subjects]]
        of_x, of_y = rows[~self._in_y[rows]], rows[self._in_y[rows]]
        strata = None if self._strata is None else self._strata[np.concatenate([of_x, of_y])]
        problem = None if of_x.size and of_y.size else f"it has no value in the arm {self._labels[bool(of_x.size)]!r}"
        return Feature(name, TwoArms(sample[of_x], sample[of_y], strata), self._subjects.size - rows.size, problem)

    def _limits(self, feature: Column) -> Floats | float:
        table = self._table
        if table.limits is not None:
            return float(table.limits[feature.position])
        if not limit_columns(table.reading):
            return read_limits(self._numbers, table)
        column = self._helper(table.reading.limit, feature)
        return np.nan if column is None else self._numbers.read(column, censored=True).values

    def _helper(self, pattern: str | None, feature: Column) -> Column | None:
        """The column that the user named for this feature's flags or limits, if it has one."""
        if pattern is None:
            return None
        name = pattern.replace("*", feature.name)
        position = self._positions.get(name, self._positions.get(fold(name)))
        return None if position is None else Column(self._table, position)

    @cached_property
    def _positions(self) -> dict[str, int]:
        """By each name as it is and folded. An exact match wins, since Co and CO may both be features."""
        exact = {name: position for position, name in enumerate(self._table.header)}
        return {fold(name): position for name, position in exact.items()} | exact


def _matching(table: Table, patterns: Sequence[str]) -> set[int]:
    names, found = [fold(name) for name in table.header], set()
    for pattern in patterns:
        wildcard = fold(pattern).replace("[", "[[]")  # brackets are common in names, as in [M+H]+
        hits = {position for position, name in enumerate(table.header) if name == pattern}
        hits = hits or {position for position, name in enumerate(names) if fnmatchcase(name, wildcard)}
        found |= hits or {table.column(pattern).position}
    return found
