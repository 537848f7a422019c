"""Find the table in a file or a DataFrame: its header, and the columns in use."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from efbench.errors import InputError
from efbench.io.frames import PACKAGE_FILES, Frame, from_dataframe, from_package
from efbench.io.reading import Reading
from efbench.io.rows import TextLines, locate, sheets
from efbench.io.table import LeftOut, Table, position_of
from efbench.io.vocabulary import TOTALS, fold, is_telling, tidy
from efbench.spelling import option
from efbench.words import counted, listing

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "str | Path | DataFrame"

MAX_ROWS = 5_000_000
MAX_CELLS = 50_000_000
_HEADER_WITHIN = 100
_MOST_TELLING = 24


def read_table(
    source: Source, names: Sequence[str], reading: Reading, *, every_column: bool = False, ragged: bool = False
) -> Table:
    """Read the table whose header holds `names`, and keep those columns or all. `ragged` ones may end early."""
    if frame := _as_frame(source, reading):
        table = _frame_table(frame, _kept(frame.header, names, frame.place, every_column), reading)
    else:
        place, rows = _choose_sheet(str(source), sheets(locate(source), reading), names)
        table = _table_in(place, rows, names, reading, every_column, ragged)
    if every_column:
        return table
    return replace(table, reread=lambda: read_table(source, names, reading, every_column=True, ragged=True))


@dataclass(frozen=True)
class Grid:
    """All the rows, before it is known which is the header or whether the subjects go down or across."""

    place: str
    rows: list[Sequence[str]]
    reading: Reading
    typed: Table | None = None
    """The table of a source that has no doubt of its header."""

    def table(self, names: Sequence[str]) -> Table:
        return self.typed or _table_in(self.place, iter(self.rows), names, self.reading, True, False)


def read_grid(source: Source, names: Sequence[str], reading: Reading) -> Grid:
    """The sheet is the one that holds most of `names`."""
    if frame := _as_frame(source, reading):
        table = _frame_table(frame, list(range(len(frame.header))), reading)
        return Grid(frame.place, [table.header, *table.texts.tolist()], reading, table)
    place, lines = _choose_sheet(str(source), sheets(locate(source), reading), names)
    rows, cells = [], 0
    for row in lines:
        rows.append(row)
        _check_size(place, len(rows), cells := cells + len(row))
    body = [row for row in rows[1:] if row]
    if body and {len(row) for row in body} == {len(rows[0]) + 1} and any(row[-1] for row in body):
        rows[0] = ["", *rows[0]]  # R writes no name above its row names.
    return Grid(place, rows, reading)


def _table_in(
    place: str, rows: TextLines, names: Sequence[str], reading: Reading, every_column: bool, ragged: bool
) -> Table:
    top = _top(rows)
    if not any(map(_filled, top)):
        raise InputError(f"{place} is empty")
    start = _header_index(top, names)
    header = [tidy(text) for text in top[start]]
    kept = _kept(header, names, place, every_column)
    used = [at for at in kept if header[at]] if every_column else [position_of(header, name, place) for name in names]
    body = enumerate(chain(top[start + 1 :], rows), start + 2)
    table = _collect(place, header, kept, 0 if ragged else max(used) + 1, body, reading)
    if above := [number for number, row in enumerate(top[:start], 1) if _filled(row)]:
        table.left_out.insert(0, LeftOut("above the header", above))
    return table


def _as_frame(source: Source, reading: Reading) -> Frame | None:
    is_path = isinstance(source, str | os.PathLike)
    if is_path and Path(source).suffix.lower() not in PACKAGE_FILES:
        return None
    frame = from_package(locate(source), reading.encoding) if is_path else from_dataframe(source)
    if reading.sheet is not None:
        raise InputError(f"{frame.place} is not a workbook, so it has no sheet {reading.sheet!r}")
    return frame


def _frame_table(frame: Frame, kept: list[int], reading: Reading) -> Table:
    if not frame.rows.size:
        raise InputError(f"{frame.place} has no rows")
    _check_size(frame.place, frame.rows.size, frame.rows.size * len(kept))
    texts = np.empty((frame.rows.size, len(kept)), dtype=object)
    for column, position in enumerate(kept):
        texts[:, column] = frame.texts(position)
    return Table(frame.place, [frame.header[at] for at in kept], texts, frame.rows, reading, frame.labels)


def _kept(header: list[str], names: Sequence[str], place: str, every_column: bool) -> list[int]:
    named = {position_of(header, name, place) for name in names}
    if every_column:
        return list(range(len(header)))
    telling = (position for position, name in enumerate(header) if is_telling(name))
    return sorted(named | set(islice(telling, _MOST_TELLING)))


def _check_size(place: str, rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise InputError(f"{place} is past the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells in use")


def _top(rows: TextLines) -> list[Sequence[str]]:
    """The rows among which the header is sought; fewer where they are very wide."""
    top, size = [], 0
    for row in islice(rows, _HEADER_WITHIN):
        top.append(row)
        size += len(row)
        if size > 50_000 and len(top) >= 10:
            break
    return top


def _choose_sheet(file: str, found: dict[str, TextLines], names: Sequence[str]) -> tuple[str, TextLines]:
    tops = {sheet: _top(rows) for sheet, rows in found.items()}
    matches = {sheet: max((_matches(row, names) for row in top), default=-1) for sheet, top in tops.items()}
    complete = [sheet for sheet, count in matches.items() if count == len(names)]
    if len(complete) > 1:
        raise InputError(f"{file}: the sheets {listing(list(map(repr, complete)))} all fit; choose a {option('sheet')}")
    sheet = max(matches, key=matches.__getitem__)
    return f"{file}, sheet {sheet!r}" if sheet else file, chain(tops[sheet], found[sheet])


def _header_index(top: list[Sequence[str]], names: Sequence[str]) -> int:
    """The first of the fullest rows among those that hold the most `names`; a title may hold one too."""
    matches = [_matches(row, names) for row in top]
    most = max(matches)
    return max((index for index, count in enumerate(matches) if count == most), key=lambda index: _filled(top[index]))


def _matches(row: Sequence[str], names: Sequence[str]) -> int:
    texts = {fold(text) for text in row}
    return sum(fold(name) in texts for name in names)


def _filled(row: Sequence[str]) -> int:
    return sum(1 for text in row if text.strip())


def _collect(
    place: str,
    header: list[str],
    kept: list[int],
    needed: int,
    body: Iterable[tuple[int, Sequence[str]]],
    reading: Reading,
) -> Table:
    """A row must have the `needed` first cells."""
    width, pick = len(header), itemgetter(*kept)
    limit = min(MAX_ROWS, MAX_CELLS // len(kept))
    picked, numbers, lone, short = [], [], [], []
    before = last = ""
    for number, row in body:
        if number > limit:
            _check_size(place, number, number * len(kept))
        if not "".join(row).strip():
            continue
        if len(row) != width:
            if len(row) == 1 and (needed or len(row[0].split()) > 2):  # a footnote
                lone.append(number)
                continue
            if len(row) < needed or _filled(row[width:]):
                cause = "look for a missing, stray or unquoted separator"
                raise InputError(f"{place}, row {number} has {len(row)} cells and the header {width}; {cause}")
            if needed and any(header[len(row) :]):
                short.append(number)
            row = [*row, *[""] * (width - len(row))]
        picked.append(pick(row))
        numbers.append(number)
        before, last = last, row[0]
    if not picked:
        raise InputError(f"{place} has no rows below its header")
    texts = np.array(picked, dtype=object).reshape(len(picked), len(kept))
    table = Table(place, [header[position] for position in kept], texts, np.array(numbers), reading)
    if lone:
        table.left_out.append(LeftOut("with a single cell", lone))
    if short:
        rows = counted(len(short), "row")
        table.notes.append(f"{rows} shorter than the header: the last cells were taken as empty ({listing(short)})")
    is_total = fold(last).rstrip(":") in TOTALS and fold(last) != fold(before)
    return table.without((table.rows == numbers[-1]) & is_total, f"headed {tidy(last)!r}")
