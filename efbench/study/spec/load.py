"""From a study file to its plan, and to the objects that carry it out."""

import inspect
import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from efbench.arrays import Floats
from efbench.data.law import Law
from efbench.errors import InputError, unknown
from efbench.estimands.contract import Estimand
from efbench.estimands.hypothesis import Hypothesis, stated_value
from efbench.estimands.precedence import PRECEDENCE
from efbench.generate.design import Design, TwoLaws
from efbench.generate.family import Family
from efbench.generate.outline import outline
from efbench.generate.plugin import Generated
from efbench.io.document import Document, read_text
from efbench.methods.contract import Alternative, Method
from efbench.methods.plugin import PluginMethod
from efbench.methods.registry import check_takes
from efbench.plugins import load_plugins
from efbench.study.plan import Cell, MethodPlan, Outline, Plan, ScenarioPlan, resolved_level
from efbench.study.spec import grid
from efbench.study.spec.bundled import find_study, own_plugins
from efbench.study.spec.events import events_caution
from efbench.study.spec.fields import MAX_CELLS, MAX_REPS, Precision, StudySpec
from efbench.study.spec.from_dict import document_of
from efbench.study.spec.hypothesis import (
    check_margin_is_seen,
    check_tests,
    estimand_among,
    read_hypothesis,
    with_horizon_of,
)
from efbench.study.spec.keys import cell_key, method_key
from efbench.study.spec.layout import with_layout
from efbench.study.spec.method_list import ListedMethod, read_methods
from efbench.study.spec.nulls import Boundary
from efbench.study.spec.published import with_published
from efbench.study.spec.scenarios import Point, Scenario
from efbench.study.spec.trials import check_looks, trial_plan
from efbench.version import __version__
from efbench.words import readable

StudySource = str | Path | Mapping[str, Any]
Paths = Iterable[str | Path] | str | Path


@dataclass(frozen=True)
class Workload:
    """All that a worker needs, by key."""

    designs: dict[str, Design]
    methods: dict[str, Method]
    alternative: Alternative
    alpha: float
    hypothesis: Hypothesis
    time_limit: float | None = None
    names: dict[str, str] = field(default_factory=dict)
    """Of the study's own cells, for messages."""

    def cell_name(self, cell: str) -> str:
        return self.names.get(cell) or f"a trial of {self.designs[cell].n_x} and {self.designs[cell].n_y} observations"

    def runs_plugin(self, cell: str, method: str | None) -> bool:
        """Whether the method is a plug-in; or, given none, whether the cell's data come from one."""
        return isinstance(self.methods[method] if method else self.designs[cell], PluginMethod | Generated)


@dataclass(frozen=True)
class Study:
    plan: Plan
    workload: Workload
    precision: Precision | None


def load_study(study: StudySource, reps: int | None = None, plugins: Paths = (), smooth: bool = False) -> Study:
    """Read a study, refusing any mistake in it. `reps` overrides the file's; `smooth` is for pilots that need it."""
    if reps is not None and not (isinstance(reps, int | np.integer) and 1 <= reps <= MAX_REPS):
        raise InputError(f"reps must be a whole number from 1 to {MAX_REPS:,}, not {reps!r}")
    load_plugins(plugins)
    return resolve(_document(study), None if reps is None else int(reps), smooth)


def _document(study: StudySource) -> Document:
    if isinstance(study, Mapping):
        return document_of(study)
    path = find_study(study)
    load_plugins(own_plugins(path))
    return Document.parse(path, read_text(path))


def resolve(document: Document, reps: int | None = None, smooth: bool = False) -> Study:
    spec = document.validate(_study_adapter(), document.value)
    scenarios = _read_scenarios(document, spec)
    (hypothesis, entries), alpha = _hypothesis_and_methods(document, spec), resolved_level(spec.alpha)
    labels = [entry.label for entry in entries]
    if spec.baseline is not None and spec.baseline not in labels:
        raise document.error(("baseline",), unknown("method", spec.baseline, labels))
    described = [_describe(s, document) for s in scenarios]
    builder = _Cells(
        spec.seed, reps or spec.reps, hypothesis, [path for scenario in described for path in scenario.axes]
    )
    for scenario in scenarios:
        points = list(scenario.points(Boundary(hypothesis, spec.alternative), smooth))
        _check_methods(entries, scenario, points, document, spec.alternative, hypothesis)
        with scenario.document.blame((*scenario.place, "censoring")):
            for point in points:
                check_looks(point.design, spec.alternative)
        builder.add(scenario.name, points)
    methods, kinds = [], {design.kinds for design in builder.designs.values()}
    for entry in entries:
        with document.blame(entry.place):
            estimand = estimand_among(entry.method, kinds, hypothesis)
        methods.append(_method_plan(entry, method_key(entry.method, spec.alternative, alpha, hypothesis), estimand))
    plan = Plan(
        name=spec.name or readable(document.path.stem),
        description=spec.description,
        seed=spec.seed,
        alpha=spec.alpha,
        alternative=spec.alternative,
        baseline=spec.baseline or labels[0],
        scenarios=described,
        cells=builder.cells,
        methods=methods,
        curves={key: _curve(law, x) for (law, x), key in builder.curves.items()},
        published_source=None,
        source=readable(str(document.path.resolve())),
        text=document.text,
        versions=_versions(),
        hypothesis=hypothesis,
        events_caution=events_caution(builder.cells, builder.designs),
    )
    plan = with_published(plan, spec.published, document) if spec.published else plan
    plan = with_layout(plan, spec.report, document) if spec.report else plan
    by_key = {planned.key: entry.method for planned, entry in zip(methods, entries, strict=True)}
    names = {cell.key: f"cell {number} ({cell.describe()})" for number, cell in reversed([*enumerate(plan.cells, 1)])}
    workload = Workload(builder.designs, by_key, spec.alternative, alpha, hypothesis, spec.time_limit, names)
    return Study(plan, workload, None if reps else spec.precision)


def _hypothesis_and_methods(document: Document, spec: StudySpec) -> tuple[Hypothesis, list[ListedMethod]]:
    stated = read_hypothesis(document, spec)
    entries = read_methods(document, stated)
    with document.blame(("estimand",)):
        hypothesis = with_horizon_of([entry.method for entry in entries], stated)
    for entry in entries:
        with document.blame(entry.place):
            check_tests(entry.method, hypothesis)
    return hypothesis, entries


@cache
def _study_adapter() -> TypeAdapter[StudySpec]:
    return TypeAdapter(StudySpec)


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba")}
    return {"efbench": __version__, "python": platform.python_version(), **libraries}


def _read_scenarios(document: Document, spec: StudySpec) -> list[Scenario]:
    scenarios: dict[str, Scenario] = {}
    cells = 0
    for index in range(len(spec.scenarios)):
        scenario = Scenario.read(document, index)
        cells += scenario.count()
        if cells > MAX_CELLS:
            raise document.error(("scenarios", index), f"the grid has {cells:,} cells; the limit is {MAX_CELLS:,}")
        if scenarios.setdefault(scenario.name, scenario) is not scenario:
            raise document.error(("scenarios", index), f"the scenario name {scenario.name!r} is used twice")
    return list(scenarios.values())


def _describe(scenario: Scenario, study: Document) -> ScenarioPlan:
    own = scenario.document
    file = (None, None) if own is study else (own.text, readable(str(own.path.resolve())))
    return ScenarioPlan(scenario.name, scenario.spec.description, scenario.axes(), *file)


def _check_methods(
    entries: list[ListedMethod],
    scenario: Scenario,
    points: list[Point],
    study: Document,
    side: Alternative,
    hypothesis: Hypothesis,
) -> None:
    designs = [point.design for point in points]
    for kinds, n_x, n_y, continuous in dict.fromkeys((d.kinds, d.n_x, d.n_y, d.continuous) for d in designs):
        for entry in entries:
            try:
                check_takes(entry.method, kinds)
                check_margin_is_seen(entry.method, kinds, hypothesis)
                entry.method.check_design(n_x, n_y, continuous, side)
            except InputError as error:
                raise study.error(entry.place, f"in the scenario {scenario.name!r}, {error}") from None


def first_line(documented: object) -> str:
    return (inspect.getdoc(documented) or "").partition("\n")[0]


def _method_plan(entry: ListedMethod, key: str, estimand: Estimand | None) -> MethodPlan:
    method = entry.method
    own_null = method.null_in_words("two-sided", method.stated_horizon, method.number("margin"))
    if estimand and estimand != method.estimand:
        own_null = stated_value(estimand, estimand.null, "two-sided")
    return MethodPlan(
        key=key,
        label=entry.label,
        name=method.name,
        description=first_line(method),
        options=entry.options,
        settings=method.model_dump(mode="json"),
        estimand=estimand.label if estimand else None,
        level=method.level,
        permutation_only=method.permutation_only,
        revision=method.revision,
        own_null=own_null,
        takes_margin=method.takes_margin,
        contenders=method.contenders,
        canonical=method.is_canonical,
        takes_strata=method.takes_strata,
        judged_as_estimator=method.estimand is not None,
    )


class _Cells:
    """Collects the cells, their distinct designs and their distinct laws."""

    def __init__(self, seed: int, reps: int, hypothesis: Hypothesis, paths: list[str]) -> None:
        self.hypothesis = hypothesis
        self.reps, self.paths = reps, list(dict.fromkeys(paths))
        self.key = cache(lambda design: cell_key(design, seed))
        self.cells: list[Cell] = []
        self.designs: dict[str, Design] = {}
        self.nulls: dict[Design, Design | None] = {}
        self.curves: dict[tuple[Law, Family], str] = {}

    def add(self, scenario: str, points: list[Point]) -> None:
        for point in points:
            # However it is written, a design is one cell, and so has one null.
            design, null = point.design, self.nulls.setdefault(point.design, point.null)
            self.designs.setdefault(self.key(design), design)
            levels = {path: grid.level_at(point.written, path) for path in self.paths}
            x, y = self._curve_keys(design) if isinstance(design, TwoLaws) else (None, None)
            cell = Cell(
                key=self.key(design),
                scenario=scenario,
                n_x=design.n_x,
                n_y=design.n_y,
                parameters={path: level for path, level in levels.items() if level is not None},
                null=None if null is None else self.key(null),
                added=point.added,
                true_precedence=_known(design.value(PRECEDENCE)),
                reps=self.reps,
                x=x,
                y=y,
                mechanism=design.mechanism(),
                published={},
                interior=point.interior,
                breaks_ties=point.breaks_ties,
                trial=trial_plan(design),
                strata=design.strata_count,
                true_value=None if self.hypothesis.of_distributions else _known(design.value(self.hypothesis.estimand)),
            )
            self.cells.append(cell)

    def _curve_keys(self, design: TwoLaws) -> list[str]:
        return [self.curves.setdefault((law, design.x), str(len(self.curves))) for law in (design.x, design.y)]


def _known(value: float) -> float | None:
    return None if np.isnan(value) else value


def _curve(law: Law, x: Family) -> Outline:
    discrete, points, cdf, density = outline(law)
    is_time = x.is_time and bool(points[0] >= 0)
    return Outline(law.describe(), discrete, is_time, points.tolist(), *(_few_digits(v) for v in (cdf, density)))


def _few_digits(values: Floats) -> list[float]:
    largest = values.max()
    rounded: list[float] = np.round(values, 4 - int(np.log10(largest)) if largest > 0 else 0).tolist()
    return rounded
