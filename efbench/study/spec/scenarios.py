"""From one scenario of a study file to the designs of its cells."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import product
from math import prod
from typing import Any

from pydantic import TypeAdapter

from efbench.data.law import landmarks
from efbench.generate.design import Design, TwoLaws
from efbench.generate.effects import NO_EFFECT, Effect, SecondArm, second_law
from efbench.generate.observation import Observation, SharedOrByArm
from efbench.generate.plugin import Generated
from efbench.generate.strata import FirstArm
from efbench.io.document import Document, Place, read_text
from efbench.study.spec import grid
from efbench.study.spec.bundled import find_scenario
from efbench.study.spec.dials import Levels, dials_of_generator, dials_of_laws
from efbench.study.spec.fields import ArmSizes, ScenarioSpec, Sizes
from efbench.study.spec.nulls import Boundary

PARTS: dict[str, Any] = {"n": Sizes, "x": FirstArm, "y": SecondArm, "censoring": SharedOrByArm}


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
        return prod(counts.values())

    def axes(self) -> list[str]:
        variants = (v for part in self._parts[1:] for v in grid.expand(getattr(self.spec, part), part))
        return list(dict.fromkeys(path for _, levels in variants for path in levels))

    def points(self, boundary: Boundary, smooth: bool = False) -> Iterator[Point]:
        """The grid, with each matched null that it lacks put before the first cell that needs it.

        With `smooth`, a pilot is smoothed wherever the effect would break its ties.
        """
        variants = [self._validated(part) for part in self._parts]
        grid_points = {}
        for choice in product(*variants):
            written = {part: given for part, (given, _) in zip(self._parts, choice, strict=True)}
            parts = {part: valid for part, (_, valid) in zip(self._parts, choice, strict=True)}
            breaks = isinstance(parts.get("y"), Effect) and parts["y"].breaks_ties_of(parts["x"])
            if breaks and smooth:
                parts["x"], breaks = parts["x"].smoothed(), False
            point = Point(self._design(*parts.values()), written, breaks_ties=breaks)
            grid_points[point.design, repr(written | {"n": None})] = point, parts[self._parts[-1]]
        present = {point.design for point, _ in grid_points.values()}
        effects = [given for given, _ in variants[-1] if isinstance(given, dict)]
        levels = cache(lambda key: [given[key] for given in effects if key in given])
        for point, effect in grid_points.values():
            with self.document.blame((*self.place, self._parts[-1])):
                side = boundary.side(point.design)
                null = self._matched_null(point, effect, boundary, levels) if side else point
            if null and null.design not in present:
                present.add(null.design)
                yield replace(null, null=null.design, added=True)
            yield replace(point, null=null.design if null else None, interior=side < 0)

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

    def _validated(self, part: str) -> list[tuple[Any, Any]]:
        given = [value for value, _ in grid.expand(getattr(self.spec, part), part)]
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


@lru_cache(maxsize=1024)
def _for_both_arms(scheme: Any) -> Observation:
    return Observation.model_construct(x=scheme, y=scheme)


def _without_effect(written: dict[str, Any], null: Design) -> dict[str, Any]:
    if isinstance(null, Generated):
        return written | {"generator": null.parameters}
    y = written["y"]
    return written | {"y": written["x"] if "family" in y else {key: NO_EFFECT[key] for key in y if key in NO_EFFECT}}
