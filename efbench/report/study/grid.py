"""A study's measures as arrays of cells by methods, and names for its cells."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.report.common.escape import figure_text, shortened_apart
from efbench.study.factors import SCENARIO, SIZE, Factor, Factors, Place, size_level
from efbench.study.measures.results import StudyResults
from efbench.study.plan import Cell, Naming

if TYPE_CHECKING:
    from efbench.report.common.style import Pen

Item = TypeVar("Item")
ALLOCATION = "allocation"
"""A factor of curves along n."""


class Rate(NamedTuple):
    """Two columns of the summary, and what an axis calls them."""

    value: str
    error: str
    label: str


POWER = Rate("rejection_rate", "rejection_mcse", "rejection rate")
ADJUSTED = Rate("adjusted_power", "adjusted_mcse", "size-adjusted power")
DIFFERENCE = Rate("adjusted_difference", "adjusted_difference_mcse", "difference in size-adjusted power")


class Grid:
    def __init__(self, results: StudyResults) -> None:
        self.results, self.plan, self.alpha = results, results.plan, results.alpha
        self.cells = self.plan.cells
        self.labels = [method.label for method in self.plan.methods]
        self.baseline = self.labels.index(self.plan.baseline)
        self.rivals = [method for method in range(len(self.labels)) if method != self.baseline]
        self.short_labels = [figure_text(label) for label in shortened_apart(self.labels, 36)]
        self.factors = Factors(self.plan)
        self.factors[ALLOCATION] = Factor(ALLOCATION, Naming("n in Y / n in X"), map(allocation, self.cells))
        self.axes = {scenario.name: scenario.axes for scenario in self.plan.scenarios}
        self.level = f"at α = {self.alpha:g} ({'two' if self.plan.alternative == 'two-sided' else 'one'}-sided)"
        self.scenario_rows: dict[str, list[int]] = {name: [] for name in self.axes}
        for row, cell in enumerate(self.cells):
            self.scenario_rows[cell.scenario].append(row)
        first = {cell.key: row for row, cell in reversed(list(enumerate(self.cells)))}
        self.distinct = np.sort(list(first.values()))
        """Scenarios may share a cell, which must count once."""
        is_null = np.array([self.cells[row].is_null for row in self.distinct])
        self.nulls, self.effects = self.distinct[is_null], self.distinct[~is_null]
        self.boundary: Ints = self.distinct[[self.cells[row].on_boundary for row in self.distinct]]
        """The nulls at which a test can have its full size. Inside a one-sided null it rejects less."""
        self._sizes_vary = len({(cell.n_x, cell.n_y) for cell in self.cells}) > 1

    def __getitem__(self, measure: str) -> "np.ndarray":
        """A column of the summary or of the timings."""
        table = self.results.summary if measure in self.results.summary else self.results.timings
        return np.asarray(table[measure]).reshape(len(self.cells), len(self.labels))

    @cached_property
    def pens(self) -> "list[Pen]":
        from efbench.report.common.style import method_pens  # Printed tables need no matplotlib.

        return list(method_pens(self.labels).values())

    @cached_property
    def ranked(self) -> tuple[Ints, Ints]:
        """The alternatives and the methods over which power is averaged, so that every average has the same cells."""
        known = ~np.isnan(self["adjusted_power"][self.effects])
        methods = np.flatnonzero(known.any(axis=0))
        return self.effects[known[:, methods].all(axis=1) & known.any(axis=1)], methods

    def average(self, values: Floats, errors: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The mean over `rows`, with a bound on its error: cells that share a null share its critical value's error."""
        _, family = np.unique([str(self.cells[row].null) for row in rows], return_inverse=True)
        shared = np.zeros((family.max() + 1, *errors.shape[1:]))
        np.add.at(shared, family, errors[rows])
        return values[rows].mean(axis=0), np.sqrt((shared**2).sum(axis=0)) / len(rows)

    def levels(self, row: int, effect: bool = True) -> Place:
        """Where a cell lies on the axes of its own scenario, with or without those that change Y."""
        cell = self.cells[row]
        paths = (path for path in self.axes[cell.scenario] if effect or not of_y(path))
        return {path: cell.parameters[path] for path in paths if path in cell.parameters}

    def place(self, row: int, effect: bool = True) -> Place:
        """The same, after its scenario if there are several, and its sample size."""
        cell = self.cells[row]
        scenario: Place = {SCENARIO: cell.scenario} if len(self.axes) > 1 else {}
        return scenario | {SIZE: size_level(cell)} | self.levels(row, effect)

    def at(self, rows: Ints | Sequence[int], levels: Place) -> list[int]:
        """The rows that have these levels, of those factors that their scenarios vary."""
        return [int(row) for row in rows if not levels or _agree(self.place(row), levels)]

    def usual_reps(self, rows: Ints) -> int:
        return int(np.median(self["reps"][rows].max(axis=1))) or 1

    def parts(self, row: int, say_null: bool = False, omit: Sequence[str] = ()) -> list[str]:
        """What tells a cell from the others. A null in which Y is X is named without its absent effect."""
        cell = self.cells[row]
        place = {path: level for path, level in self.place(row, not cell.is_plain_null).items() if path not in omit}
        if not self._sizes_vary and (len(place) > 1 or (say_null and cell.is_null)):
            place.pop(SIZE, None)
        parts = self.factors.settings(place)
        return [*parts, "null"] if say_null and cell.is_null else parts

    def name(self, row: int, say_null: bool = False) -> str:
        return ", ".join(self.parts(row, say_null))


def of_y(path: str) -> bool:
    return path.partition(".")[0] == "y"


def allocation(cell: Cell) -> float:
    return float(f"{cell.n_y / cell.n_x:.3g}")


def _agree(place: Place, levels: Place) -> bool:
    return all(place.get(path, level) == level for path, level in levels.items())


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """Up to `most` of the items, evenly spaced from the first to the last."""
    return [items[at] for at in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


def signed(value: float, digits: int = 3) -> str:
    text = f"{value:+.{digits}f}"
    return text.replace("-", "−") if float(text) else text[1:]
