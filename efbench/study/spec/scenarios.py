"""From one scenario of a study file to the designs of its cells."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import product
from math import prod
from typing import Any

from pydantic import TypeAdapter

from efbench.data.law import landmarks
from efbench.errors import InputError, unknown
from efbench.generate.design import Design, TwoLaws
from efbench.generate.effects import NO_EFFECT, Effect, SecondArm, second_law
from efbench.generate.observation import Observation, SharedOrByArm
from efbench.generate.plugin import Generated
from efbench.generate.strata import FirstArm
from efbench.io.document import Document, Place, read_text
from efbench.io.records import Record
from efbench.study.spec import grid
from efbench.study.spec.bundled import find_scenario
from efbench.study.spec.dials import Levels, dials_of_generator, dials_of_laws
from efbench.study.spec.fields import ArmSizes, ScenarioSpec, Sizes
from efbench.study.spec.nulls import Boundary
from efbench.study.spec.rows import read_rows

PARTS: dict[str, Any] = {"n": Sizes, "x": FirstArm, "y": SecondArm, "censoring": SharedOrByArm}
_SIZES = {"n_x": "n.x", "n_y": "n.y"}


@cache
def _adapter(part: str) -> TypeAdapter[Any]:
    return TypeAdapter(PARTS.get(part, ScenarioSpec))


@dataclass(frozen=True)
class Point:
    design: Design
    written: dict[str, Any]
    """Its parts as the file gives them, with each axis at this point's level."""
    null: Design | None = None
    """Its matched null, which lies on the boundary; None if there is none."""
    interior: bool = False
    """It lies inside a one-sided null."""
    added: bool = False
    breaks_ties: bool = False
    """Its effect breaks the ties of a resampled pilot."""


@dataclass(frozen=True)
class Scenario:
    name: str
    spec: ScenarioSpec
    document: Document
    place: Place

    @classmethod
    def read(cls, study: Document, index: int) -> "Scenario":
        place: Place = ("scenarios", index)
        entry = study.value["scenarios"][index]
        if isinstance(entry, str):
            with study.blame(place):
                path = find_scenario(entry, study.path.parent)
            return cls.from_file(Document.parse(path, read_text(path)))
        spec = study.validate(_adapter("scenario"), entry, place)
        return cls(spec.name or f"scenario-{index + 1}", spec, study, place)

    @classmethod
    def from_file(cls, document: Document) -> "Scenario":
        spec = document.validate(_adapter("scenario"), document.value)
        return cls(spec.name or document.path.stem, spec, document, ())

    @property
    def _parts(self) -> tuple[str, ...]:
        return ("n", "x", "censoring", "y") if self.spec.generator is None else ("n", "generator")

    def count(self) -> int:
        counts = {part: grid.count(getattr(self.spec, part), part) for part in self._parts}
        for part, count in counts.items():
            if not count:
                raise self.document.error((*self.place, part), "an empty list leaves the grid without cells")
        return prod(counts.values()) * len(self._rows)

    def axes(self) -> list[str]:
        paths = dict.fromkeys([*self._rows[0].values, *self._crossed])
        return [path for path in paths if path.partition(".")[0] != "n"]

    @cached_property
    def _crossed(self) -> list[str]:
        variants = (v for part in self._parts for v in grid.expand(getattr(self.spec, part), part))
        return list(dict.fromkeys(path for _, levels in variants for path in levels))

    @cached_property
    def _rows(self) -> list[Record]:
        """Of `cells`, by path. A scenario without any has one row, which sets nothing."""
        if self.spec.cells is None:
            return [Record("", {})]
        records = read_rows(self.spec.cells, self.document, (*self.place, "cells"))
        with self.document.blame((*self.place, "cells")):
            if not records:
                raise ValueError("without rows the grid has no cells")
            paths = self._paths(list(records[0].values))
            for place, values in records:
                if empty := [column for column, value in values.items() if value == ""]:
                    raise ValueError(f"{place} has no {empty[0]!r}; write none where there is none")
        return [Record(place, dict(zip(paths, values.values(), strict=True))) for place, values in records]

    def _paths(self, columns: list[str]) -> list[str]:
        paths = [_SIZES.get(path, path) for path in map(grid.as_path, columns)]
        for column, path in zip(columns, paths, strict=True):
            if path.partition(".")[0] not in self._parts:
                hint = "a column is a path such as x.sd, and `columns` chooses among those of a file"
                raise ValueError(f"{unknown('column', column, [*self._parts, *_SIZES])}; {hint}")
            others = [*self._crossed, *paths]
            others.remove(path)
            if path in others or any(other.startswith(f"{path}.") for other in others):
                raise ValueError(f"the column {column!r} sets what another column or a list varies")
        if self.spec.n is None and "n" not in paths and not {*_SIZES.values()} <= {*paths}:
            raise ValueError("neither the scenario nor its cells give n")
        return paths

    def points(self, boundary: Boundary, smooth: bool = False) -> Iterator[Point]:
        """The grid, with each matched null that it lacks put before the first cell that needs it.

        With `smooth`, a pilot is smoothed wherever the effect would break its ties.
        """
        grid_points, effects = {}, []
        for row in self._rows:
            with _naming(row):
                variants = [self._validated(part, row) for part in self._parts]
                for choice in product(*variants):
                    point, effect = self._point(choice, smooth)
                    grid_points[point.design, repr(point.written | {"n": None})] = point, effect
            effects += [given for given, _ in variants[-1] if isinstance(given, dict)]
        present = {point.design for point, _ in grid_points.values()}
        levels = cache(lambda key: [given[key] for given in effects if key in given])
        for point, effect in grid_points.values():
            with self.document.blame((*self.place, self._parts[-1])):
                side = boundary.side(point.design)
                null = self._matched_null(point, effect, boundary, levels) if side else point
            if null and null.design not in present:
                present.add(null.design)
                yield replace(null, null=null.design, added=True)
            yield replace(point, null=null.design if null else None, interior=side < 0)

    def _point(self, choice: tuple[tuple[Any, Any], ...], smooth: bool) -> tuple[Point, Any]:
        """From each part as it is written and as it is validated. Also returns the part that holds the effect."""
        written = {part: given for part, (given, _) in zip(self._parts, choice, strict=True)}
        parts = {part: valid for part, (_, valid) in zip(self._parts, choice, strict=True)}
        breaks = isinstance(parts.get("y"), Effect) and parts["y"].breaks_ties_of(parts["x"])
        if breaks and smooth:
            parts["x"], breaks = parts["x"].smoothed(), False
        return Point(self._design(*parts.values()), written, breaks_ties=breaks), parts[self._parts[-1]]

    def _matched_null(self, point: Point, effect: Any, boundary: Boundary, levels: Levels) -> Point | None:
        design, part, hypothesis = point.design, self._parts[-1], boundary.hypothesis
        if isinstance(design, TwoLaws):
            dials, written = dials_of_laws(design, effect, hypothesis, levels), point.written[part]
        else:
            assert isinstance(design, Generated)
            dials, written = dials_of_generator(design, levels), design.parameters
        plain = design.without_effect()
        if reached := boundary.reach(dials):
            dial, value = reached
            if (null := dial.design_at(value)) != plain:
                return Point(null, point.written | {part: written | {dial.key: value}})
        elif plain is None or boundary.side(plain):
            return None
        assert plain is not None
        return Point(plain, _without_effect(point.written, plain))

    def _validated(self, part: str, row: Record) -> list[tuple[Any, Any]]:
        given = [value for value, _ in grid.expand(getattr(self.spec, part), part)]
        for path, level in row.values.items():
            owner, *keys = path.split(".")
            if owner == part:
                with self.document.blame((*self.place, part)):
                    given = [grid.with_level(_by_arm(value) if part == "n" else value, keys, level) for value in given]
        if part == "generator":
            return [(value, value) for value in given]
        return [(value, self.document.validate(_adapter(part), value, (*self.place, part))) for value in given]

    def _design(self, n: int | ArmSizes, *parts: Any) -> Design:
        sizes = (n.x, n.y) if isinstance(n, ArmSizes) else (n, n)
        if self.spec.generator is not None:
            with self.document.blame((*self.place, "generator")):
                return Generated.of(*sizes, *parts)
        x, censoring, y = parts
        observation = censoring if isinstance(censoring, Observation) else _for_both_arms(censoring)
        with self.document.blame((*self.place, "x")):
            landmarks(x)
        with self.document.blame((*self.place, "y")):
            design = TwoLaws(*sizes, x, second_law(x, y), observation)
        with self.document.blame((*self.place, "censoring")):
            design.check()
        with self.document.blame((*self.place, "n")):
            design.check_strata()
        return design


@contextmanager
def _naming(row: Record) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} (with the row at {row.place})") if row.values else error from None


def _by_arm(n: Any) -> Any:
    return n if n is None or isinstance(n, dict) else {"x": n, "y": n}


@lru_cache(maxsize=1024)
def _for_both_arms(scheme: Any) -> Observation:
    return Observation.model_construct(x=scheme, y=scheme)


def _without_effect(written: dict[str, Any], null: Design) -> dict[str, Any]:
    if isinstance(null, Generated):
        return written | {"generator": null.parameters}
    y = written["y"]
    return written | {"y": written["x"] if "family" in y else {key: NO_EFFECT[key] for key in y if key in NO_EFFECT}}
