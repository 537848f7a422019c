"""From one scenario of a study file to the designs of its cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from math import prod
from typing import Any

from pydantic import TypeAdapter

from efbench.data.law import Law, landmarks
from efbench.estimands.precedence import precedence_of
from efbench.generate.censoring import Observation, SharedOrByArm
from efbench.generate.design import Design, TwoLaws
from efbench.generate.distributions import Distribution
from efbench.generate.effects import Effect, SecondArm
from efbench.generate.family import Family
from efbench.generate.plugin import Generated
from efbench.io.document import Document, Place, read_text
from efbench.study.spec import grid
from efbench.study.spec.bundled import find_scenario
from efbench.study.spec.fields import ArmSizes, ScenarioSpec, Sizes

PARTS: dict[str, Any] = {"n": Sizes, "x": Distribution, "y": SecondArm, "censoring": SharedOrByArm}
_NO_EFFECT = {"shift": 0, "scale": 1, "hazard_ratio": 1}


@cache
def _adapter(part: str) -> TypeAdapter[Any]:
    return TypeAdapter(PARTS.get(part, ScenarioSpec))


@dataclass(frozen=True)
class Point:
    design: Design
    written: dict[str, Any]
    """Its parts as the file gives them, with each axis at this point's level."""
    added: bool = False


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

    def points(self) -> Iterator[Point]:
        """The grid, with each matched null that it lacks put before the first cell that needs it."""
        variants = [self._validated(part) for part in self._parts]
        points = {}
        for choice in product(*variants):
            written = {part: given for part, (given, _) in zip(self._parts, choice, strict=True)}
            design = self._design(*(valid for _, valid in choice))
            points[design, repr(written | {"n": None})] = Point(design, written)
        present = {point.design for point in points.values()}
        for point in points.values():
            if (null := point.design.null()) is not None and null not in present:
                present.add(null)
                yield Point(null, _without_effect(point.written, null), added=True)
            yield point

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
            design = TwoLaws(*sizes, x, _second_law(x, y), observation)
        with self.document.blame((*self.place, "censoring")):
            design.check()
        return design


@lru_cache(maxsize=1024)
def _for_both_arms(scheme: Any) -> Observation:
    return Observation.model_construct(x=scheme, y=scheme)


@lru_cache(maxsize=2**14)
def _second_law(x: Family, y: Effect | Family) -> Law:
    law = y.applied_to(x) if isinstance(y, Effect) else y
    return x if precedence_of(x, law)[1] else law


def _without_effect(written: dict[str, Any], null: Design) -> dict[str, Any]:
    if isinstance(null, Generated):
        return written | {"generator": null.parameters}
    y = written["y"]
    return written | {"y": written["x"] if "family" in y else {key: _NO_EFFECT[key] for key in y if key in _NO_EFFECT}}
