"""Which of a cell's numbers is its effect: the one that its matched null changes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from efbench.data.law import Law, spread
from efbench.estimands.hazard_ratio import HazardRatio
from efbench.estimands.hypothesis import Hypothesis
from efbench.generate.design import TwoLaws
from efbench.generate.effects import NO_EFFECT, ByStratum, Effect, second_law
from efbench.generate.family import Family
from efbench.generate.plugin import Generated
from efbench.study.spec.nulls import Boundary, Dial

_FACTORS = ("hazard_ratio", "scale", "rate", "median")
_LOGARITHMS = ("meanlog",)

Levels = Callable[[str], Sequence[Any]]
"""The values that a scenario's grid gives a key."""


def dials_of_laws(
    design: TwoLaws, y: Effect | ByStratum | Family, hypothesis: Hypothesis, levels: Levels
) -> Iterator[Dial]:
    """In the order to try them."""
    if hypothesis.margin is None and hypothesis.is_hidden_by(design.kinds):
        return  # Arms that differ could have a precedence of ½ in all, and a large effect where they are seen.
    x, usual = design.x, _usual_effect(design.x, hypothesis)

    def dial(key: str, start: float, change: Callable[[dict[str, float]], Effect | Law]) -> Dial:
        def design_at(value: float) -> TwoLaws:
            return replace(design, y=second_law(x, change({key: value})))

        step = None if key in _FACTORS else 1 if key in _LOGARITHMS else spread(x)
        return Dial(key, start, step, design_at, levels(key), (design.without_effect(), change({key: start})))

    if isinstance(y, Effect):
        order = ("hazard_ratio", "scale", "shift") if x.is_time or usual == "hazard_ratio" else tuple(NO_EFFECT)
        for key in dict.fromkeys([*(key for key in order if key in y.model_fields_set), usual]):
            yield dial(key, NO_EFFECT[key], y.changed)
    elif hypothesis.margin is None and (isinstance(y, ByStratum) or _is_all_effect(x, y)):
        return
    elif isinstance(y, ByStratum):
        yield dial(usual, NO_EFFECT[usual], lambda given: second_law(design.y, Effect().changed(given)))
    elif y.moved_by:
        alike = type(x) is type(y) and x.moved_by == y.moved_by
        yield dial(y.moved_by, getattr(x if alike else y, y.moved_by), y.changed)
    else:
        yield dial(usual, NO_EFFECT[usual], lambda given: Effect().changed(given).applied_to(y))


def back_on_boundary(null: TwoLaws, boundary: Boundary) -> TwoLaws:
    """A null whose size or follow-up has changed, which moves its hazard ratio if that is an average."""

    def design_at(ratio: float) -> TwoLaws:
        return replace(null, y=second_law(null.y, Effect(hazard_ratio=ratio)))

    reached = boundary.reach([Dial("hazard_ratio", 1, None, design_at, (), null)])
    return design_at(reached[1]) if reached else null


def _usual_effect(x: Family, hypothesis: Hypothesis) -> str:
    """For a cell that names none. Times are never shifted, which could make them negative."""
    estimand = hypothesis.estimand
    if isinstance(estimand, HazardRatio) or (x.is_time and estimand.needs_horizon):
        return "hazard_ratio"
    return "scale" if x.is_time else "shift"


def _is_all_effect(x: Family, y: Family) -> bool:
    """Whether Y's own law has nothing to keep: it differs from X's in one number, or in the course of a hazard."""
    if type(x) is type(y) and sum(getattr(x, key) != getattr(y, key) for key in type(x).model_fields) <= 1:
        return True
    return x.is_time and y.location is None


def dials_of_generator(design: Generated, levels: Levels) -> Iterator[Dial]:
    """The numbers that its `null` names."""
    for key, start in (design.plugin.settings["null"] or {}).items():
        if isinstance(start, int | float) and not isinstance(start, bool):
            design_at = partial(_with_parameter, design, key)
            yield Dial(key, start, abs(start) or 1, design_at, levels(key), design_at(start))


def _with_parameter(design: Generated, key: str, value: float) -> Generated:
    return design.changed({key: value})
