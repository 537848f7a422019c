"""Read two arms, or one sample for a pilot, from a user's table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.data.arms import TwoArms
from efbench.data.sample import Sample, as_sample
from efbench.errors import InputError
from efbench.io.covariates import design_columns, is_absent
from efbench.io.groups import rows_of_arm, split_arms
from efbench.io.layouts import stacked
from efbench.io.outcomes import Outcome
from efbench.io.reading import Reading, as_texts
from efbench.io.selection import select
from efbench.io.source import Source, read_table
from efbench.io.subjects import (
    check_one_measure,
    check_subjects,
    note_unused,
    read_strata,
    rows_of_subjects,
    subject_gaps,
)
from efbench.io.table import LeftOut, Table, without_gaps
from efbench.spelling import option


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelledArms(TwoArms):
    """The result of `read_arms`.

    Attributes
    ----------
    x, y : Sample
        The two arms.
    labels : (str, str)
        Their labels.
    strata : ndarray or None
        The stratum of each subject of X and then of Y.
    covariates : (ndarray, ndarray) or None
        For X and for Y, of shape (n, covariates). A categorical column has an indicator per level but its first.
    covariate_names : list of str
        The names of those columns.
    left_out : list
        The rows that were left out. Each entry has a `reason` and its `rows`.
    notes : list of str
        Each way in which cells were taken other than literally.

    Examples
    --------
    >>> import efbench
    >>> import pandas as pd
    >>> table = pd.DataFrame({"arm": ["a", "a", "b", "b"], "days": [3, None, 5, 8]})
    >>> print(*efbench.read_arms(table, group="arm", value="days").left_out)
    1 row with no 'days' (row 1)
    """

    labels: tuple[str, str]
    covariates: tuple[Floats, Floats] | None
    covariate_names: list[str]
    left_out: list[LeftOut]
    notes: list[str]


def read_arms(
    file: Source,
    *,
    group: str | None = None,
    x: str | None = None,
    y: str | None = None,
    value: str | None = None,
    event: str | None = None,
    event_codes: Sequence[str] = (),
    lower: str | None = None,
    upper: str | None = None,
    start: str | None = None,
    end: str | None = None,
    covariates: Sequence[str] = (),
    **options: Any,
) -> LabelledArms:
    """Read two arms from a table.

    Name the outcome in one of three ways: by `value`, by `start` and `end`, or by `lower` and `upper`.

    Parameters
    ----------
    file : str, path or pandas.DataFrame
        A CSV, Excel, SAS, SPSS or Stata file, a DataFrame, or the example `bmt` or `bcdeter`.
    group : str, optional
        The column of arm labels.
    x, y : str, optional
        The labels of the two arms. Without `group`, they name a column of values for each arm.
    value : str, optional
        The column of values or times. A cell such as `12+` or `<0.05` is censored.
    event : str, optional
        The column that tells events from censored times.
    event_codes : list
        The codes that mean an event, where that is not 1, TRUE or yes.
    lower, upper : str, optional
        The columns of the ends of intervals.
    start, end : str, optional
        The columns of dates. The time is the days between them.
    covariates : list of str
        The columns of covariates, for `fit`.
    **options
        As for the command `efbench compare`: `where={"PARAMCD": "OS"}`, `missing`, `not_missing`, `nondetect`,
        `nondetect_codes`, `limit`, `count`, `strata`, `independent`, `sheet`, `decimal`, `delimiter`, `encoding` and
        `date_order`.

    Returns
    -------
    LabelledArms

    Raises
    ------
    InputError
        If a cell cannot be read, or the table has two readings. The message names the option that settles it.

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> arms.labels, arms.x.n, arms.y.n
    (('AML-high', 'ALL'), 45, 38)
    """
    reading, covariates = Reading.of(options), as_texts(covariates)
    outcome = Outcome(
        value=value, event=event, event_codes=as_texts(event_codes), lower=lower, upper=upper, start=start, end=end
    )
    if group is None:
        table, outcome, labels, in_y = _column_per_arm(file, x, y, outcome, covariates, reading)
        used = [*outcome.columns(reading), *covariates]
    else:
        used = [group, *outcome.columns(reading), *covariates]
        table, labels, in_y = split_arms(_table_of(file, used, reading), group, x, y)
    table, sample, in_y = _observations(table, outcome, in_y, used, covariates)
    rows = rows_of_subjects(table)
    for label, own in zip(labels, (~in_y, in_y), strict=True):
        if not own[rows].any():
            reasons = f" after leaving out {'; '.join(map(str, table.left_out))}" if table.left_out else ""
            raise InputError(f"{table.place}: the arm {label!r} is empty{reasons}")
    of_x, of_y, strata = rows[~in_y[rows]], rows[in_y[rows]], read_strata(table, in_y)
    design = {name: values for column in covariates for name, values in design_columns(table.column(column)).items()}
    matrix = np.column_stack(list(design.values())) if design else None
    return LabelledArms(
        as_sample(sample[of_x], f"the arm {labels[0]!r}"),
        as_sample(sample[of_y], f"the arm {labels[1]!r}"),
        strata=None if strata is None else strata[np.concatenate([of_x, of_y])],
        labels=labels,
        covariates=None if matrix is None else (matrix[of_x], matrix[of_y]),
        covariate_names=list(design),
        left_out=table.left_out,
        notes=table.notes,
    )


def read_sample(
    file: Source,
    column: str | None,
    *,
    event: str | None = None,
    event_code: str | None = None,
    start: str | None = None,
    end: str | None = None,
    group: str | None = None,
    arm: str | None = None,
    nondetect_code: str | None = None,
    **options: Any,
) -> tuple[Sample, list[str]]:
    """One outcome's observations, in the rows of one `arm` if one is named, and remarks on how they were read."""
    reading = Reading.of(options | {"nondetect_codes": nondetect_code})
    outcome = Outcome(value=column, event=event, event_codes=as_texts(event_code), start=start, end=end)
    used = [*as_texts(group), *outcome.columns(reading)]
    table = _table_of(file, used, reading)
    if group is not None and arm is not None:
        table = rows_of_arm(table, group, arm)
    table, sample, _ = _observations(table, outcome, np.zeros(len(table.rows), dtype=bool), used, [])
    if not (rows := rows_of_subjects(table)).size:
        raise InputError(f"{table.column(str(column or end)).place} holds no number")
    return sample[rows], [*(f"left out {rows}" for rows in table.left_out), *table.notes]


def _table_of(file: Source, used: list[str], reading: Reading, ragged: bool = False) -> Table:
    names = [*used, *reading.subject_columns]
    table = read_table(file, list(dict.fromkeys([*names, *reading.where])), reading, ragged=ragged)
    if len({table.column(name).position for name in names}) < len(names):
        raise InputError(f"one column is named for two purposes among {', '.join(map(repr, names))}")
    return select(table)


def _column_per_arm(
    file: Source, x: str | None, y: str | None, outcome: Outcome, covariates: list[str], reading: Reading
) -> tuple[Table, Outcome, tuple[str, str], Bools]:
    if x is None or y is None or outcome != Outcome(event_codes=[]) or reading.nondetect is not None:
        raise InputError(
            f"name the column of arm labels with {option('group')}; or, if each arm has a column of its own, name "
            f"those with {option('x')} and {option('y')} and no other outcome"
        )
    x, y = str(x), str(y)
    table = _table_of(file, [y, *Outcome(value=x).columns(reading), *covariates], reading, ragged=True)
    labels = table.column(x).name, table.column(y).name
    check_one_measure(table, [x, y, *covariates, *reading.subject_columns])
    table, name, in_y = stacked(table.column(x), table.column(y))
    # Here a row is no subject: it holds one of each arm.
    return replace(table, reading=replace(reading, independent=True)), Outcome(value=name), labels, in_y


def _observations(
    table: Table, outcome: Outcome, in_y: Bools, used: list[str], covariates: list[str]
) -> tuple[Table, Sample, Bools]:
    """The rows that have all that is asked of them, their observations, and which of them are Y's."""
    used = [*used, *table.reading.subject_columns]
    check_subjects(table, in_y, used)
    sample, gaps = outcome.read(table)
    gaps |= {f"with no {column.name!r}": is_absent(column) for column in map(table.column, covariates)}
    table, kept = without_gaps(table, gaps | subject_gaps(table))
    check_one_measure(table, used)
    note_unused(table, used, censored=bool(sample[kept].censoring) or table.reading.nondetect is not None)
    return table, sample[kept], in_y[kept]
