"""The factors of a study's grid: what each is called, and how its levels read."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import isclose

from efbench.errors import InputError, unknown
from efbench.study.plan import Cell, Naming, Plan, Value
from efbench.words import listing

SCENARIO, SIZE, METHOD = "scenario", "n", "method"
Place = dict[str, Value]
"""Levels, by the path of their factor."""

_SELF_EXPLAINING = {
    "y": {"shift", "hazard_ratio", "delay"},
    "censoring": {"accrual", "events", "dropout", "looks", "spending", "futility", "visits"},
}
_SAME = 1e-5
"""A level may be given to six figures."""


class Factor:
    def __init__(self, path: str, naming: Naming, levels: Iterable[Value]) -> None:
        self.path, self.name, self.unit = path, naming.name, naming.unit
        labels = dict(naming.levels)
        shown = {
            level: labels.get(level, level.replace("()", "") if isinstance(level, str) else level / naming.divide_by)
            for level in levels
        }
        numbers = {level: value for level, value in shown.items() if not isinstance(value, str)}
        self.positions: dict[Value, float] = {
            level: level / naming.divide_by for level in shown if not isinstance(level, str)
        } | numbers
        """Where each level that is a number lies along an axis."""
        self.levels = sorted(shown, key=lambda level: self.positions.get(level, float("inf")))
        self.ranks = {level: rank for rank, level in enumerate(self.levels)}
        self.worded = shown.keys() - numbers.keys()
        rounded = _rounded(set(numbers.values()))
        self.texts = {level: value if isinstance(value, str) else rounded[value] for level, value in shown.items()}

    @property
    def heading(self) -> str:
        return heading(self.name, self.unit)

    def setting(self, level: Value) -> str:
        """Such as `delay = 2 months`."""
        if self.path == SCENARIO:
            return self.texts[level]
        unit = "" if level in self.worded else self.unit
        return f"{self.name} = {self.texts[level]} {unit}".rstrip()

    def level_called(self, given: Value) -> Value:
        """The level that a user means, by its value in the study or else by how it reads in a report."""
        for meanings in ({level: level for level in self.levels}, self.texts, self.positions):
            found = [level for level, meaning in meanings.items() if _matches(meaning, given)]
            if found:
                return given if given in found else found[0]
        raise InputError(f"{self.path} has no level {given!r}; it has {listing(self.levels, 12)}")


class Factors(dict[str, Factor]):
    """By path, with the scenario and the sample size first."""

    def __init__(self, plan: Plan) -> None:
        given, paths = plan.layout.factors, [SCENARIO, SIZE, *plan.parameters]
        names = {path: given.get(path, Naming()).name or _plain_name(path) for path in paths}
        uses = Counter(names.values())
        levels = {path: [cell.parameters[path] for cell in plan.cells if path in cell.parameters] for path in paths}
        levels |= {SCENARIO: [cell.scenario for cell in plan.cells], SIZE: list(map(size_level, plan.cells))}
        for path in paths:
            own = given.get(path, Naming())
            name = own.name or (names[path] if uses[names[path]] == 1 else path)
            self[path] = Factor(path, Naming(name, own.unit, own.divide_by, own.levels), levels[path])

    def called(self, given: str) -> Factor:
        """By its path or its name."""
        known = {factor.name: factor for factor in self.values()} | self
        if given not in known:
            raise InputError(unknown("factor", given, known))
        return known[given]

    def place_called(self, given: Mapping[str, Value]) -> Place:
        return {self.called(name).path: self.called(name).level_called(level) for name, level in given.items()}

    def settings(self, place: Place) -> list[str]:
        return [self[path].setting(level) for path, level in outermost(place).items()]


def outermost(place: Place) -> Place:
    """A level such as `y = t(df 3)` already tells those within it."""
    outer = tuple(f"{path}." for path in place)
    return {path: level for path, level in place.items() if not path.startswith(outer)}


def size_level(cell: Cell) -> Value:
    return cell.n_x if cell.n_x == cell.n_y else f"{cell.n_x:,} + {cell.n_y:,}"


def heading(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def _plain_name(path: str) -> str:
    part, *keys = path.split(".")
    words = " ".join(keys).replace("_", " ")
    if keys and (part == "generator" or keys[0] in _SELF_EXPLAINING.get(part, ())):
        return words
    if part in ("x", "y"):
        return f"{words} of {part.upper()}" if keys else part.upper()
    return f"{part} {words}".rstrip()


def _matches(meaning: Value, given: Value) -> bool:
    if isinstance(meaning, str):
        return meaning == str(given)
    try:
        return isclose(meaning, float(given), rel_tol=_SAME)
    except (TypeError, ValueError):
        return False


def _rounded(values: set[float]) -> dict[float, str]:
    """To three figures, or four if that is all that some value has, or as many as tell them apart."""

    def text(value: float, figures: int) -> str:
        whole = 1000 <= abs(value) < 1e12 and (figures <= 4 or value == round(value))
        return format(value + 0, ",.0f" if whole else f".{figures}g").replace("-", "−")

    has_four = any(abs(value) < 1000 and float(f"{value:.4g}") == value != float(f"{value:.3g}") for value in values)
    for figures in range(3 + has_four, 18):
        texts = {value: text(value, figures) for value in values}
        if len(set(texts.values())) == len(texts):
            break
    return texts
