"""Tables of other shapes, brought to a row per subject: a column per arm, features in rows, groups in a second file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.errors import InputError
from efbench.io.fields import NumberReader, as_number
from efbench.io.reading import Reading
from efbench.io.selection import empty_missing
from efbench.io.source import Grid, Source, read_grid, read_table
from efbench.io.table import Column, LeftOut, Table
from efbench.io.vocabulary import TOTALS, fold, is_blank, label_key, tidy
from efbench.words import counted, listing

_NAMES_WITHIN = 30
"""The first rows and columns, among which the subjects' names are sought."""


def stacked(x: Column, y: Column) -> tuple[Table, str, Bools]:
    """Two columns one under the other, the name of the column that they make, and which of its rows are Y's."""
    table, name = x.table, f"{x.name} or {y.name}"
    # One arm is often shorter, and the cells below its end are no subjects.
    ends = [np.flatnonzero(~column.where(lambda text: not text.strip())).max(initial=-1) + 1 for column in (x, y)]
    both = table.taking(np.concatenate([np.arange(end) for end in ends]))
    in_y = np.arange(sum(ends)) >= ends[0]
    both.texts[in_y, x.position] = both.texts[in_y, y.position]
    header = [name if column == x else "" if column == y else column.name for column in table.columns()]
    return replace(both, header=header, reread=None), name, in_y


def wide_table(source: Source, group: str, names: Sequence[str], reading: Reading) -> Table:
    """Every column of a table whose `group` is a column, or else a row. `names` are all the columns in use."""
    grid, wanted = read_grid(source, [group], reading), fold(group)
    for index, row in enumerate(grid.rows):
        if (at := next((at for at, text in enumerate(row[:_NAMES_WITHIN]) if fold(text) == wanted), None)) is not None:
            if _is_row_of_labels(grid, index, at):
                return _turned(grid, index, at)
            if sum(map(bool, row)) > 2:  # It is the header, and not a title.
                break
    return grid.table(list(dict.fromkeys(names)))


def _is_row_of_labels(grid: Grid, index: int, at: int) -> bool:
    """In a header the names differ and the labels below one repeat. Here it is the other way round."""
    across = [text for column, text in enumerate(grid.rows[index]) if column != at and text.strip()]
    down = [row[at] for row in grid.rows if len(row) > at and row[at].strip()]
    return len(across) > 2 and len(set(across)) / len(across) < min(0.7, len(set(down)) / len(down))


def _turned(grid: Grid, key_row: int, name_column: int, *, from_key_row: bool = False) -> Table:
    """All columns but that of the features' names, as rows. `key_row` holds the subjects' groups or their names."""
    key, width = key_row + 1, len(grid.rows[key_row])
    filled = {
        number: row
        for number, row in enumerate(grid.rows, 1)
        if "".join([*row[:name_column], *row[name_column + 1 :]]).strip()
    }
    # Above the groups, the first full row names the subjects. It would pass for a feature if the names are numbers.
    top = key if from_key_row else next(n for n, row in filled.items() if n == key or 2 * sum(map(bool, row)) > width)
    kept = {number: row for number, row in filled.items() if number > top or number == key}
    if (
        (last := max(kept)) != key
        and len(kept[last]) > name_column
        and fold(kept[last][name_column]).rstrip(":") in TOTALS
    ):
        del kept[last]
    for number, row in kept.items():
        if len(row) < width or "".join(row[width:]).strip():
            cause = "look for a missing, stray or unquoted separator"
            raise InputError(f"{grid.place}, row {number} has {len(row)} cells and row {key} has {width}; {cause}")
    cells = np.array([row[:width] for row in kept.values()], dtype=object)
    header, others = [tidy(text) for text in cells[:, name_column]], np.delete(np.arange(width), name_column)
    table = Table(grid.place, header, cells[:, others].T, others + 1, grid.reading, turned=True)
    if unused := [number for number, row in enumerate(grid.rows, 1) if number not in kept and "".join(row).strip()]:
        table.left_out.append(LeftOut("of titles, names or totals, or with no values", unused))
    tops = [tidy(text) for text in filled[top][:width]]
    if (limit := grid.reading.limit) is not None and fold(limit) in map(fold, tops):
        upright = Table(grid.place, tops, cells, np.array(list(kept)), grid.reading)
        table.limits = _limits_by_row(upright, limit, key)
    table.notes.append("the features are in rows, and the subjects in columns")
    return table


def _limits_by_row(table: Table, name: str, key: int) -> Floats:
    """The row `key`, of groups or names, has none."""
    limits, features = np.full(table.rows.size, np.nan), table.rows != key
    column = table.taking(features).column(name)
    empty_missing(column)
    limits[features] = NumberReader(column.table).read(column, censored=True).values
    return limits


def joined_table(source: Source, groups: Source, names: Sequence[str], reading: Reading) -> Table:
    """A table of features, with the columns `names` of a second one. They are joined on the subjects' names."""
    # In one workbook, the sheet that the user names is that of the features.
    about = read_table(groups, names, replace(reading, sheet=None, delimiter=None), every_column=True)
    wanted = [about.column(name) for name in dict.fromkeys(names)]
    keys = [column for column in about.columns() if column not in wanted and _mostly_distinct(column)]
    grid = read_grid(source, [column.texts[0] for column in keys], reading)
    key, in_row, at = _names_in(grid, keys, about)
    known = {label_key(text): row for row, text in enumerate(key.texts) if not is_blank(text)}
    if in_row:
        own = Column(_turned(grid, at, _name_column(grid, at, set(known)), from_key_row=True), 0)
    else:
        own = _upright(grid, at, set(known))
    for column in (key, own):
        _refuse_repeats(column, set(known))
    table, rows = own.table, np.array([known.get(label_key(text), -1) for text in own.texts])
    table.notes.append(f"the subjects were matched by their names in {key.place}")
    if absent := [key.texts[row] for row in sorted(set(known.values()) - set(rows.tolist()))]:
        table.notes.append(f"{counted(len(absent), 'subject')} of {about.place} had no data ({listing(absent)})")
    added, taken = [column.name for column in wanted], {fold(column.name) for column in wanted}
    others = [column.position for column in table.columns() if column != own and fold(column.name) not in taken]
    table = table.without(rows < 0, f"not named in {about.place}")
    texts = np.hstack([about.texts[rows[rows >= 0]][:, [column.position for column in wanted]], table.texts[:, others]])
    header = added + [table.header[position] for position in others]
    return replace(
        table,
        header=header,
        texts=texts,
        labels=table.labels | about.labels,
        limits=None if table.limits is None else np.r_[np.full(len(added), np.nan), table.limits[others]],
        borrowed={column.name: column.place for column in wanted},
    )


def _mostly_distinct(column: Column) -> bool:
    texts = [text for text in column.texts if text.strip()]
    return 2 * len(set(texts)) > len(texts)


def _names_in(grid: Grid, keys: list[Column], about: Table) -> tuple[Column, bool, int]:
    """The column of `keys` that names the subjects, whether the grid has those in a row, and in which row or column."""
    lines = [(True, at, set(map(label_key, row))) for at, row in enumerate(grid.rows[:_NAMES_WITHIN])]
    for at in range(min(_NAMES_WITHIN, max(map(len, grid.rows), default=0))):
        lines.append((False, at, {label_key(row[at]) for row in grid.rows if len(row) > at}))
    best, found = 0.0, None
    for key in keys:
        names = set(map(label_key, key.texts)) - {""}
        for in_row, at, line in lines:
            shared = len(names & line)
            # By their share, since a long column of whole numbers holds any short list of them.
            if shared > max(2, min(len(names), len(line)) / 2) and (share := shared / len(names | line)) > best:
                best, found = share, (key, in_row, at)
    if found is None:
        raise InputError(f"no column of {about.place} has the names that {grid.place} gives its subjects")
    return found


def _name_column(grid: Grid, header: int, known: set[str]) -> int:
    """Of the columns that are no subject's, the first that holds words, or else the first."""
    others = [at for at, text in enumerate(grid.rows[header]) if label_key(text) not in known]
    if not others:
        raise InputError(f"{grid.place}: no column holds the features' names")
    below = grid.rows[header + 1 : header + _NAMES_WITHIN]
    wordy = (
        at
        for at in others
        if any(len(row) > at and as_number(row[at]) is None and not is_blank(row[at]) for row in below)
    )
    return next(wordy, others[0])


def _upright(grid: Grid, at: int, known: set[str]) -> Column:
    """The column `at`, which names the subjects. Its table's header is the fullest row above the first of them."""
    first = next(index for index, row in enumerate(grid.rows) if len(row) > at and label_key(row[at]) in known)
    header = max(grid.rows[: max(first, 1)], key=lambda row: sum(map(bool, row)))
    unique = [text for text, count in Counter(header).items() if count == 1 and text.strip()]
    return Column(grid.table(unique[:3]), at)


def _refuse_repeats(column: Column, names: set[str]) -> None:
    counts = Counter(map(label_key, column.texts))
    column.refuse(column.where(lambda text: counts[key := label_key(text)] > 1 and key in names), "names two subjects")
