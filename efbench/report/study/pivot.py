"""A table's rows and columns: which factors name the rows, and which the columns."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from efbench.report.study.facets import without
from efbench.report.study.formats import AT_A_GLANCE, Entry, nulls_to_mark
from efbench.report.study.grid import Grid, of_y
from efbench.study.factors import METHOD, SCENARIO, SIZE, Place, outermost
from efbench.study.plan import Layout

_PARAMETER_COLUMNS = 3
_NULL = "null"


class Series(NamedTuple):
    """One method's entries, or one published column's, for each cell."""

    name: str
    entries: list[Entry]
    follows: bool = False
    """It belongs beside the one before."""


class Pivot(NamedTuple):
    header: list[str]
    stub: int
    rows: list[list[Entry]]
    groups: list[str]
    attached: frozenset[int]
    note: str


class Stub(NamedTuple):
    """The columns that name cells."""

    paths: list[str]
    header: list[str]
    names: list[tuple[str, ...]]
    note: str
    """The sample size, if all share it."""


def stub_of(grid: Grid, rows: Sequence[int], omit: Sequence[str] = (), say_added: bool = False) -> Stub:
    cells, factors = [grid.cells[row] for row in rows], grid.factors
    only_nulls = all(cell.is_null for cell in cells)
    places = [without(place, omit) for place in _places(grid, rows)]
    paths, note = list(dict.fromkeys(path for place in places for path in place)), ""
    if len({place.get(SIZE) for place in places}) == 1 and SIZE in paths and (len(paths) > 1 or omit):
        paths.remove(SIZE)
        size = factors[SIZE].setting(places[0][SIZE])
        note = f"Throughout, {size}{' per arm' if size == f'n = {cells[0].n_x:,}' else ''}."
    varied = [path for path in paths if path not in (SCENARIO, SIZE)]
    # An added null may lack a factor of the effect, which is no reason to give up the columns.
    stated = [place for place, cell in zip(places, cells, strict=True) if not cell.added]
    apart = len(varied) <= _PARAMETER_COLUMNS or all(path in place for place in stated for path in varied)
    paths = paths if apart else [path for path in paths if path not in varied]
    header = [factors[path].heading for path in paths]
    columns = [[factors[path].texts[place[path]] if path in place else "–" for place in places] for path in paths]
    if not apart:
        paths, header = [*paths, ""], [*header, "setting"]
        columns.append([", ".join(factors.settings(without(place, (SCENARIO, SIZE)))) for place in places])
    alike = nulls_to_mark(cells)
    if alike or any(cell.interior if only_nulls else cell.is_null for cell in cells):
        paths, header = [*paths, _NULL], [*header, _NULL]
        words = ["yes" if cell.added and not say_added else cell.null_word for cell in cells]
        columns.append(["Y = X" if cell.key in alike else word for cell, word in zip(cells, words, strict=True)])
    return Stub(paths, header, [tuple(column[at] for column in columns) for at in range(len(rows))], note)


def _places(grid: Grid, rows: Sequence[int]) -> list[Place]:
    all_plain = all(grid.cells[row].is_plain_null for row in rows)
    return [outermost(grid.place(row, effect=not all_plain)) for row in rows]


def stub_entries(names: Sequence[tuple[str, ...]], paths: list[str], to_the_end: bool = False) -> list[list[Entry]]:
    """In a table seen at a glance, a name that repeats the one above is left empty.

    The last name stays, unless the table has several lines to a cell and so asks for this `to_the_end`.
    """
    body, ends = [], range(1, len(paths) + 1 if to_the_end else len(paths) - (paths[-1:] == [_NULL]))
    for above, name in pairwise([(), *names]):
        repeats = sum(name[:end] == above[:end] for end in ends) if len(names) <= AT_A_GLANCE else 0
        body.append([Entry("")] * repeats + [Entry(part) for part in name[repeats:]])
    return body


def pivot(grid: Grid, rows: Sequence[int], series: list[Series], layout: Layout) -> Pivot:
    """A factor that the layout leaves out names rows, and the methods name columns."""
    places = _places(grid, rows)
    across = [path for path in layout.table_columns if path == METHOD or any(path in place for place in places)]
    if not across or METHOD not in (*across, *layout.table_rows):
        across.append(METHOD)
    stub = stub_of(grid, rows, [path for path in across if path != METHOD])
    own = [path for path in stub.paths if path != _NULL or not any(map(of_y, across))]
    chosen = [path for path in layout.table_rows if path in (*own, METHOD) and path not in across]
    down = [*chosen, *(path for path in own if path not in chosen)]
    if METHOD in down and chosen[-1] == METHOD:  # Methods are to be compared, so they stay next to each other.
        down = [*(path for path in down if path != METHOD), METHOD]

    def rank(path: str, at: int, one: int) -> int:
        return one if path == METHOD else grid.factors[path].ranks.get(places[at].get(path, ""), -1)

    lines: dict[tuple[tuple[str, ...], int], dict[tuple[int, ...], Entry]] = {}
    order, uses, firsts = {}, Counter[object](), dict[tuple[str, ...], int]()
    for at, name in enumerate(stub.names):
        for one, own_series in enumerate(series):
            texts = dict(zip(stub.paths, name, strict=True)) | {METHOD: own_series.name}
            names, column = tuple(texts[path] for path in down), tuple(rank(path, at, one) for path in across)
            uses[names, column] += 1  # Cells that no factor tells apart get a line each.
            line = names, uses[names, column]
            lines.setdefault(line, {})[column] = own_series.entries[at]
            # A line's cell sets it apart where no factor does, so that its methods stay together.
            first = firsts.setdefault(tuple(texts[path] for path in down if path != METHOD), at)
            order[line] = [rank(path, at, one) if path in (*grid.factors, METHOD) else first for path in down]
    keys = sorted(order, key=order.__getitem__) if chosen or len(across) > 1 else list(order)
    columns = sorted({column for line in lines.values() for column in line})
    body = stub_entries([names for names, _ in keys], down)
    for entries, key in zip(body, keys, strict=True):
        entries += (lines[key].get(column, Entry("–")) for column in columns)
    headings = dict(zip(stub.paths, stub.header, strict=True)) | {METHOD: METHOD}
    groups, tops = zip(*(_heading(grid, series, across, column) for column in columns), strict=True)
    attached = frozenset(
        at
        for at, (before, column) in enumerate(pairwise(columns), len(down) + 1)
        if (series[column[0]].follows if across == [METHOD] else before[:-1] == column[:-1])
    )
    header = [*(headings[path] for path in down), *tops]
    return Pivot(header, len(down), body, [*[""] * len(down), *groups], attached, stub.note)


def _heading(grid: Grid, series: list[Series], across: list[str], column: tuple[int, ...]) -> tuple[str, str]:
    """What stands over a run of columns, and over this one alone."""
    over, name = [], ""
    for path, rank in zip(across, column, strict=True):
        is_innermost = path == across[-1]
        if path == METHOD:
            name = series[rank].name
            over += [] if is_innermost else [name]
        else:
            factor = grid.factors[path]
            level = factor.levels[rank]
            name, setting = (factor.texts[level], factor.setting(level)) if rank >= 0 else ("–", f"no {factor.name}")
            over.append(factor.heading if is_innermost else setting)
    return ", ".join(over), name
