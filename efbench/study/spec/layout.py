"""The `report` of a study file: names, units and arrangement, none of which enters a key."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from efbench.io.document import Document, Place, read_text
from efbench.study.factors import METHOD, SCENARIO, Factor, Factors
from efbench.study.plan import Layout, Naming, Plan
from efbench.study.spec.fields import FactorSpec, ReportSpec

LayoutSource = str | Path | Mapping[str, Any]


def with_layout_from(plan: Plan, source: LayoutSource) -> Plan:
    """`source` holds the key `report`, as a study does, or only what stands under that key."""
    if isinstance(source, Mapping):
        document = Document.of(Path("layout"), source)
    else:
        document = Document.parse(Path(source), read_text(Path(source)))
    place: Place = ("report",) if "report" in document.value else ()
    spec = document.validate(TypeAdapter(ReportSpec), document.value["report"] if place else document.value, place)
    plan = with_layout(plan, spec, document, place)
    return replace(plan, layout=replace(plan.layout, text=document.text))


def with_layout(plan: Plan, spec: ReportSpec, document: Document, place: Place = ("report",)) -> Plan:
    unnamed, namings = Factors(replace(plan, layout=Layout())), {}
    for given, own in spec.factors.items():
        with document.blame((*place, "factors", given)):
            factor = unnamed.called(given)
            namings[factor.path] = _naming(factor, own)
    outcome = Naming(spec.outcome.name, spec.outcome.unit, spec.outcome.divide_by)
    layout = Layout(namings, outcome, table_errors=spec.tables.errors)
    factors = Factors(replace(plan, layout=layout))
    with document.blame((*place, "factors")):
        _refuse_repeats([factor.name for factor in factors.values()], "names two factors")
        for factor in factors.values():
            _refuse_repeats(list(factor.texts.values()), f"names two levels of {factor.path}")

    def path_of(name: str | None, *keys: str) -> str:
        if not name or (keys[0], name) == ("tables", METHOD):
            return name or ""
        with document.blame((*place, *keys)):
            return factors.called(name).path

    axis, rows, columns = (path_of(getattr(spec.figures, key), "figures", key) for key in ("axis", "rows", "columns"))
    down, across = ([path_of(name, "tables", key) for name in getattr(spec.tables, key)] for key in ("rows", "columns"))
    with document.blame((*place, "figures", "at")):
        at = factors.place_called(spec.figures.at)
    for key, paths in (("figures", [axis, rows, columns, *at]), ("tables", [*down, *across])):
        with document.blame((*place, key)):
            _refuse_repeats(list(filter(None, paths)), "is used twice")
    layout = replace(layout, axis=axis, rows=rows, columns=columns, at=at, table_rows=down, table_columns=across)
    return replace(plan, layout=layout)


def _naming(factor: Factor, spec: FactorSpec) -> Naming:
    labels = {factor.level_called(level): label for level, label in spec.levels.items()}
    renumbered = any(level in factor.positions and not isinstance(label, str) for level, label in labels.items())
    if renumbered and (lacking := [level for level in factor.positions if level not in labels]):
        raise ValueError(f"levels puts numbers in place of some levels, so it needs one for {lacking[0]} too")
    if factor.path == SCENARIO:
        labels = {level: str(label) for level, label in labels.items()}
    return Naming(spec.name, spec.unit, spec.divide_by, list(labels.items()))


def _refuse_repeats(items: list[str], fault: str) -> None:
    if repeated := [item for item, count in Counter(items).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} {fault}")
