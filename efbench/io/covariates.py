"""A covariate's column as the columns of a design matrix."""

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.errors import InputError
from efbench.io.fields import Mark, NumberReader, check_numbers
from efbench.io.groups import read_levels
from efbench.io.table import Column
from efbench.io.vocabulary import is_blank

MAX_LEVELS = 30


def is_absent(column: Column) -> Bools:
    return column.where(is_blank) if _is_categorical(column) else NumberReader(column.table).scan(column).missing


def design_columns(column: Column) -> dict[str, Floats]:
    """A column of numbers as it is, and one of categories as indicators."""
    if _is_categorical(column):
        levels = read_levels(column)
        if len(levels.labels) > MAX_LEVELS:
            raise InputError(f"{column.place} has {len(levels.labels):,} levels; a covariate may have {MAX_LEVELS}")
        indicators = enumerate(levels.labels[1:], 1)
        design = {f"{column.name}={label}": (levels.codes == code).astype(np.float64) for code, label in indicators}
        column.table.notes.append(f"{column.name!r} is categorical, with {levels.labels[0]!r} as its reference")
    else:
        values = check_numbers(column, NumberReader(column.table).scan(column)).values
        design = {column.name: values} if np.ptp(values) else {}
    if not design:
        raise InputError(f"{column.place} is constant, so it cannot be a covariate")
    return design


def _is_categorical(column: Column) -> bool:
    """Whether it is mostly words, or codes that have labels."""
    numbers = NumberReader(column.table).scan(column)
    words = numbers.marked(Mark.TEXT) | (column.where(column.labels.__contains__) & ~numbers.missing)
    return bool(2 * words.sum() > (~numbers.missing).sum())
