"""Which of a cell's numbers is its effect: the one that its matched null changes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from efbench.data.law import Law, spread
from efbench.estimands.hazard_ratio import HazardRatio
from efbench.estimands.hypothesis import Hypothesis
from efbench.estimands.precedence import overlap_of
from efbench.generate.design import TwoLaws
from efbench.generate.effects import NO_EFFECT, Effect
from efbench.generate.family import Family
from efbench.generate.plugin import Generated
from efbench.study.spec.nulls import Dial

_FACTORS = ("hazard_ratio", "scale", "rate")
_LOGARITHMS = ("meanlog",)

Levels = Callable[[str], Sequence[Any]]
"""The values that a scenario's grid gives a key."""


@lru_cache(maxsize=2**14)
def second_law(x: Family, y: Effect | Law) -> Law:
    """`x` itself, if Y has the same law however it is written."""
    law = y.applied_to(x) if isinstance(y, Effect) else y
    return x if overlap_of(x, law).same_law else law


def dials_of_laws(design: TwoLaws, y: Effect | Family, hypothesis: Hypothesis, levels: Levels) -> Iterator[Dial]:
    """In the order to try them."""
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
    elif hypothesis.margin is None and _is_all_effect(x, y):
        return
    elif y.location:
        yield dial(y.location, getattr(x if type(x) is type(y) else y, y.location), y.changed)
    else:
        yield dial(usual, NO_EFFECT[usual], lambda given: Effect().changed(given).applied_to(y))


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
