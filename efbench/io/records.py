"""A small table of settings or figures, as plain values by heading."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from efbench.errors import InputError
from efbench.io.fields import Mark, NumberReader, as_number
from efbench.io.reading import Reading
from efbench.io.source import Source, read_grid, read_table
from efbench.io.table import Column, Table
from efbench.io.vocabulary import fold, tidy
from efbench.words import notify

_WORDS = {"none": None, "true": True, "false": False}


class Record(NamedTuple):
    place: str
    """For messages."""
    values: dict[str, Any]
    """Numbers, flags, words or None. A missing cell is the empty word."""


def read_records(source: Source, names: Sequence[str], reading: Reading) -> list[Record]:
    """The columns with these names, or with none given, all."""
    table = read_table(source, names, reading) if names else _whole_table(source, reading)
    numbers = NumberReader(table)
    columns = {name: _values(table.column(name), numbers) for name in names or filter(None, table.header)}
    for remark in (*(f"left out {rows}" for rows in table.left_out), *table.notes):
        notify(f"{table.place}: {remark}")
    return [
        Record(f"{table.place}, row {row}", {name: values[at] for name, values in columns.items()})
        for at, row in enumerate(table.rows)
    ]


def _whole_table(source: Source, reading: Reading) -> Table:
    """With no name to look for, the header is the first of the rows with the most words."""
    grid = read_grid(source, [], reading)
    words = ([text for text in row if text.strip() and as_number(text) is None] for row in grid.rows)
    table = grid.table(max(words, key=len, default=[]))
    for column in table.columns():
        if not column.name and "".join(column.texts).strip():
            raise InputError(f"{table.place}: column {column.position + 1} has no name")
    return table


def _values(column: Column, reader: NumberReader) -> list[Any]:
    numbers = reader.scan(column)
    values: list[Any] = []
    for text, number, mark in zip(column.texts, numbers.values.tolist(), numbers.marks, strict=True):
        if fold(text) in _WORDS or mark != Mark.EXACT:
            values.append(_WORDS.get(fold(text), tidy(text)))
        else:
            values.append("" if np.isnan(number) else int(number) if number.is_integer() else number)
    return values
