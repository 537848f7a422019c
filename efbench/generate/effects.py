"""Y as a change to X."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from efbench.data.blend import InStrata
from efbench.data.law import Affine, Law, ScaledHazard
from efbench.estimands.precedence import overlap_of
from efbench.generate.distributions import Distribution
from efbench.generate.families.discrete import Binomial
from efbench.generate.family import Family
from efbench.generate.pilot import breaks_ties
from efbench.generate.spec import Number, Positive, Spec

NO_EFFECT = {"shift": 0, "hazard_ratio": 1, "scale": 1}


class Effect(Spec):
    """Applied in this order: hazard ratio, scale, shift."""

    shift: Number = Field(default=0.0, description="Y = X + shift. Of a binomial, it moves the mean through p.")
    scale: Positive = Field(default=1.0, description="Y = scale × X.")
    hazard_ratio: Positive = Field(default=1.0, description="Y's hazard over X's; below 1, Y lives longer.")
    delay: Number | None = Field(default=None, description="The time from which the hazard ratio holds.")

    @model_validator(mode="after")
    def _delay_has_a_ratio(self) -> Self:
        if self.delay is not None and "hazard_ratio" not in self.model_fields_set:
            raise ValueError("delay needs a hazard_ratio")
        return self

    def breaks_ties_of(self, x: Family) -> bool:
        """Resampling makes ties. An effect that breaks them all one way has power however small it is."""
        return x.has_atoms and x.smoothed() != x and breaks_ties(x, self.scale, self.shift)

    def applied_to(self, x: Law) -> Law:
        """Y's law; `x` itself if the effect is nil."""
        law: Law = x
        shift = self.shift
        if isinstance(x, Binomial) and shift:
            p = round(x.p + shift / x.trials, 14)
            if not 0 <= p <= 1:
                raise ValueError(f"a shift of {shift:g} would move the binomial's p to {p:g}")
            law, shift = x.model_copy(update={"p": p}), 0.0
        if self.hazard_ratio != 1:
            law = ScaledHazard(law, self.hazard_ratio, -np.inf if self.delay is None else self.delay)
        return law if (self.scale, shift) == (1, 0) else Affine(law, self.scale, shift)


def _form(given: Any) -> str:
    keys = given if isinstance(given, dict) else ()
    return "<by stratum>" if "strata" in keys else "<own>" if "family" in keys else "<effect>"


_Effect = Annotated[Effect, Tag("<effect>")]
_Own = Annotated[Distribution, Tag("<own>")]


class ByStratum(Spec):
    strata: tuple[Annotated[_Effect | _Own, Discriminator(_form)], ...] = Field(
        description="For each of X's strata, a change to it or a distribution of Y's own."
    )


SecondArm = Annotated[_Effect | _Own | Annotated[ByStratum, Tag("<by stratum>")], Discriminator(_form)]


@lru_cache(maxsize=2**14)
def second_law(x: Law, y: Effect | ByStratum | Law) -> Law:
    """`x` itself, if Y has the same law however it is written. An effect holds within each stratum."""
    if len(strata := x.by_stratum()) == 1:
        if isinstance(y, ByStratum):
            raise ValueError("y has strata, and x has none")
        law = y.applied_to(x) if isinstance(y, Effect) else y
        return x if overlap_of(x, law).same_law else law
    shares, of_x = zip(*strata, strict=True)
    parts = tuple(map(second_law, of_x, _for_each_stratum(y, len(strata))))
    return x if parts == of_x else InStrata(shares, parts)


def _for_each_stratum(y: Effect | ByStratum | Law, count: int) -> Sequence[Effect | Law]:
    if isinstance(y, Effect):
        return [y] * count
    parts = y.strata if isinstance(y, ByStratum) else [law for _, law in y.by_stratum()]
    if len(parts) != count:
        raise ValueError(f"x has {count} strata, so y must be one change to them all, or have {count} `strata` too")
    return parts
