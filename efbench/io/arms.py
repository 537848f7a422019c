"""Read two arms, or one column of pilot values, from a user's file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.data.arms import TwoArms
from efbench.data.sample import Sample, as_sample
from efbench.errors import InputError
from efbench.io.fields import NumberReader, check_numbers, is_missing, read_events
from efbench.io.groups import read_levels, rows_of_arm, split_arms
from efbench.io.rows import Format
from efbench.io.table import Column, LeftOut, Table, read_table

MAX_LEVELS = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelledArms(TwoArms):
    labels: tuple[str, str]
    covariates: tuple[Floats, Floats] | None
    """For X and for Y, of shape (n, covariates). A categorical column has an indicator per level but its first."""
    covariate_names: list[str]
    left_out: list[LeftOut]
    notes: list[str]
    """Each way in which cells were taken other than literally."""


def read_arms(
    file: str | Path,
    *,
    group: str,
    x: str | None = None,
    y: str | None = None,
    value: str | None = None,
    event: str | None = None,
    event_codes: Sequence[str] = (),
    lower: str | None = None,
    upper: str | None = None,
    covariates: Sequence[str] = (),
    **form: str | None,
) -> LabelledArms:
    """Read two arms from a CSV, TSV or xlsx file, or from the bundled example `bmt` or `bcdeter`.

    Name a `value` column, with an `event` column if there is one, or `lower` and `upper`. `event_codes` are the codes
    that mean an event, where that is not 1, TRUE or yes. Further keywords are `sheet`, `decimal`, `delimiter` and
    `encoding`.
    """
    outcome = _outcome_columns(value, event, lower, upper, event_codes)
    table = _table_of(file, [group, *outcome, *covariates], Format(**form))
    table, labels, in_y = split_arms(table, group, x, y)
    columns = [table.column(name) for name in outcome]
    sample, gaps = _intervals(*columns) if value is None else _values(columns, event_codes)
    for column in map(table.column, covariates):
        gaps[f"with no {column.name!r}"] = np.array([is_missing(text) for text in column.texts])
    table, kept = _without_gaps(table, gaps, sample.n)
    sample, in_y = sample[kept], in_y[kept]
    for label, rows in zip(labels, (~in_y, in_y), strict=True):
        if not rows.any():
            reasons = "; ".join(map(str, table.left_out))
            raise InputError(f"{table.place}: the arm {label!r} is empty after leaving out {reasons}")
    design = {name: values for column in covariates for name, values in _covariate(table.column(column)).items()}
    matrix = np.column_stack(list(design.values())) if design else None
    return LabelledArms(
        as_sample(sample[~in_y], f"the arm {labels[0]!r}"),
        as_sample(sample[in_y], f"the arm {labels[1]!r}"),
        labels=labels,
        covariates=None if matrix is None else (matrix[~in_y], matrix[in_y]),
        covariate_names=list(design),
        left_out=table.left_out,
        notes=table.notes,
    )


def read_sample(
    file: str | Path,
    column: str,
    event: str | None = None,
    event_code: str | None = None,
    group: str | None = None,
    arm: str | None = None,
) -> tuple[Sample, list[str]]:
    """One column's observations, in the rows of one `arm` if one is named, and remarks on how they were read."""
    outcome = [column] if event is None else [column, event]
    names = outcome if group is None else [group, *outcome]
    table = _table_of(file, names, Format())
    if group is not None and arm is not None:
        table = rows_of_arm(table, group, arm)
    sample, gaps = _values([table.column(name) for name in outcome], [] if event_code is None else [event_code])
    table, kept = _without_gaps(table, gaps, sample.n)
    if not kept.any():
        raise InputError(f"{table.place}, column {column!r} holds no number")
    return sample[kept], [*(f"left out {rows}" for rows in table.left_out), *table.notes]


def _table_of(file: str | Path, names: list[str], form: Format) -> Table:
    table = read_table(file, names, form)
    if len(table.header) < len(names):
        raise InputError(f"one column is named for two purposes among {', '.join(map(repr, names))}")
    return table


def _without_gaps(table: Table, gaps: dict[str, Bools], rows: int) -> tuple[Table, Bools]:
    """Each row is left out for its first reason. Also returns which rows are kept."""
    kept = np.ones(rows, dtype=bool)
    for reason, gap in gaps.items():
        table, kept = table.without(gap[kept], reason), kept & ~gap
    return table, kept


def _outcome_columns(
    value: str | None, event: str | None, lower: str | None, upper: str | None, event_codes: Sequence[str]
) -> list[str]:
    if event_codes and event is None:
        raise InputError("--event-code needs --event")
    if value is not None and lower is None and upper is None:
        return [value] if event is None else [value, event]
    if lower is not None and upper is not None and value is None and event is None:
        return [lower, upper]
    raise InputError("name the outcome with --value COL [--event COL], or with --lower COL --upper COL")


def _values(columns: list[Column], event_codes: Sequence[str]) -> tuple[Sample, dict[str, Bools]]:
    """The observations, and by reason the rows that have none."""
    value, *flags = columns
    numbers = NumberReader(value.table).read(value, censored=True)
    sample, gaps = numbers.sample(), {f"with no {value.name!r}": numbers.missing}
    for event in flags:
        events = read_events(event, event_codes)
        value.refuse(numbers.above & (events == 1), f"is right-censored, but {event.name!r} marks an event")
        value.refuse(numbers.below & (events == 0), f"is left-censored, but {event.name!r} marks no event")
        sample = Sample(sample.lower, np.where(events == 0, np.inf, sample.upper))
        gaps[f"with no {event.name!r}"] = np.isnan(events) & ~numbers.above & ~numbers.below
    return sample, gaps


def _intervals(*columns: Column) -> tuple[Sample, dict[str, Bools]]:
    left, right = columns
    reader = NumberReader(left.table)
    lower, upper = (reader.read(column, infinite=True) for column in columns)
    left.refuse(lower.values == np.inf, "cannot be a lower end")
    right.refuse(upper.values == -np.inf, "cannot be an upper end")
    left.refuse(lower.values > upper.values, f"is above the upper end in {right.name!r}")
    neither = lower.missing & upper.missing
    for column, ends, side in ((left, lower, "left"), (right, upper, "right")):
        if count := int((ends.missing & ~neither).sum()):
            left.table.notes.append(f"an empty {column.name!r} was taken as {side}-censored ({count:,} of the rows)")
    sample = Sample(np.where(lower.missing, -np.inf, lower.values), np.where(upper.missing, np.inf, upper.values))
    return sample, {"with neither end": neither}


def _covariate(column: Column) -> dict[str, Floats]:
    """A column of numbers as it is, and one that is mostly words as indicators."""
    where = f"{column.table.place}, column {column.name!r}"
    numbers = NumberReader(column.table).scan(column)
    if numbers.text.mean() <= 0.5:
        values = check_numbers(column, numbers).values
        design = {column.name: values} if np.ptp(values) else {}
    else:
        levels = read_levels(column)
        if len(levels.labels) > MAX_LEVELS:
            raise InputError(f"{where} has {len(levels.labels):,} levels; a covariate may have {MAX_LEVELS}")
        indicators = enumerate(levels.labels[1:], 1)
        design = {f"{column.name}={label}": (levels.codes == code).astype(np.float64) for code, label in indicators}
        column.table.notes.append(f"{column.name!r} is categorical, with {levels.labels[0]!r} as its reference")
    if not design:
        raise InputError(f"{where} is constant, so it cannot be a covariate")
    return design
