"""Regular grids of panels, in which neighbours differ in one factor."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import TypeVar

from efbench.report.study.grid import Grid, of_y, spread
from efbench.study.factors import SCENARIO, SIZE, Place

Item = TypeVar("Item")
Dimension = list[str]
"""Factors that only ever change together, as when listed cells pair n with events."""


@dataclass(frozen=True)
class Page:
    """A full rectangle of panels."""

    panels: list[list[int]]
    """By row and column, a number among the places that were arranged."""
    shared: Place
    across: list[Place]
    down: list[Place]


def pages(grid: Grid, places: Sequence[Place], most_rows: int, most_columns: int) -> list[Page]:
    """Every place, once. One factor makes the columns, one the rows, and the others a page for each setting."""
    alike = grouped(range(len(places)), lambda at: frozenset(places[at]))
    return [page for members in alike for page in _pages(grid, places, members, most_rows, most_columns)]


def _pages(grid: Grid, places: Sequence[Place], members: list[int], most_rows: int, most_columns: int) -> list[Page]:
    layout, free = grid.plan.layout, dimensions(grid, [places[at] for at in members])
    across, down = (next((own for own in free if path in own), []) for path in (layout.columns, layout.rows))
    down = [] if down == across else down
    free = [own for own in free if own not in (across, down)]
    across = across or (free.pop(0) if free else [])
    down = down or (free.pop(0) if free else [])
    outer = [path for own in reversed(free) for path in own]

    def rank(paths: list[str]) -> Callable[[int], tuple[int, ...]]:
        return lambda at: tuple(grid.factors[path].ranks[places[at][path]] for path in paths)

    found = []
    for sheet in grouped(sorted(members, key=rank([*outer, *down, *across])), rank(outer)):
        # Rows that lack some column go into a figure of their own, so that no panel is empty.
        for rows in grouped(grouped(sheet, rank(down)), lambda row: tuple(map(rank(across), row))):
            for some_rows in even_parts(rows, most_rows):
                for columns in even_parts(range(len(rows[0])), most_columns):
                    found.append(_page([[row[at] for at in columns] for row in some_rows], places))
    return found


def _page(panels: list[list[int]], places: Sequence[Place]) -> Page:
    shared = in_common([places[at] for row in panels for at in row])

    def own(line: Iterable[int]) -> Place:
        return without(in_common([places[at] for at in line]), shared)

    across = [own(column) for column in zip(*panels, strict=True)] if len(panels[0]) > 1 else [{}]
    return Page(panels, shared, across, [own(row) for row in panels])


def dimensions(grid: Grid, places: Sequence[Place]) -> list[Dimension]:
    """What varies among the places, from the most telling: the study's choice, n, the effect, and last the scenario."""
    patterns: dict[tuple[int, ...], Dimension] = defaultdict(list)
    for path in dict.fromkeys(path for place in places for path in place):
        seen: dict[object, int] = {}
        pattern = tuple(seen.setdefault(place.get(path), len(seen)) for place in places)
        if len(seen) > 1:
            patterns[pattern].append(path)
    layout = grid.plan.layout

    def order(pattern: tuple[int, ...]) -> tuple[int, ...]:
        paths = patterns[pattern]
        chosen = bool({layout.axis, layout.rows, layout.columns} & {*paths})
        return not chosen, SCENARIO in paths, SIZE not in paths, not any(map(of_y, paths)), -max(pattern)

    return [patterns[pattern] for pattern in sorted(patterns, key=order)]


def narrowed(grid: Grid, places: Sequence[Place], most: int) -> list[int]:
    """Up to `most` of the places, by number. The least telling factors are held at their first level in turn."""
    kept = list(range(len(places)))
    free = [own[0] for own in dimensions(grid, places) if SCENARIO not in own]
    while len(kept) > most and len(free) > 1 - any(SCENARIO in place for place in places):
        ranks = grid.factors[path := free.pop()].ranks
        level = {at: ranks.get(places[at].get(path, ""), -1) for at in kept}
        scenarios = grouped(kept, lambda at: places[at].get(SCENARIO))
        if len(scenarios) == 1 and not free:
            break
        kept = [at for own in scenarios for first in [min(level[at] for at in own)] for at in own if level[at] == first]
    one_scenario = len({places[at].get(SCENARIO) for at in kept}) == 1
    return spread(kept, most) if one_scenario else kept[:most]


def in_common(places: Sequence[Place]) -> Place:
    return {path: level for path, level in places[0].items() if all(place.get(path) == level for place in places)}


def without(place: Place, paths: Iterable[str]) -> Place:
    dropped = set(paths)
    return {path: level for path, level in place.items() if path not in dropped}


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """In the order in which each key first comes."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def even_parts(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """The fewest runs of at most so many items."""
    size = ceil(len(items) / ceil(len(items) / most)) if len(items) else 1
    return [items[start : start + size] for start in range(0, len(items), size)]
