"""The distributions of a study file: any family, or a mixture of them."""

from abc import abstractmethod
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from efbench.arrays import Floats
from efbench.data.blend import Blend
from efbench.data.law import Shape
from efbench.generate.family import Family
from efbench.generate.spec import NonNegative
from efbench.registry import Registry


class Blended(Family):
    """A family that is made of others."""

    @property
    @abstractmethod
    def blend(self) -> Blend: ...

    @property
    def has_atoms(self) -> bool:
        return self.blend.has_atoms

    def _cdf(self, t: Floats) -> Floats:
        return self.blend.cdf(t)

    def _log_survival(self, t: Floats) -> Floats:
        return self.blend.log_survival(t)

    def _quantile(self, p: Floats) -> Floats:
        return self.blend.quantile(p)

    def landmarks(self) -> Floats:
        return self.blend.landmarks()

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return self.blend.draw(rng, shape)


def checked_shares(given: tuple[float, ...] | None, count: int, key: str, parts: str) -> tuple[float, ...]:
    """Those that a study file gives under `key` for so many `parts`, scaled to sum to 1."""
    if given is not None and len(given) != count:
        raise ValueError(f"{count} {parts} need as many {key}, not {len(given)}")
    if given is not None and abs(sum(given) - 1) > 0.011:
        raise ValueError(f"{key} must sum to 1, not {sum(given):g}")
    shares = np.array(given or [1.0] * count)
    return tuple((shares / shares.sum()).tolist())


class Mixture(Blended):
    family: Literal["mixture"]
    components: tuple["Distribution", ...] = Field(min_length=1, max_length=100)
    weights: tuple[NonNegative, ...] | None = Field(default=None, description="Equal by default. They sum to 1.")

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.blend.cured:
            raise ValueError("give cure to the mixture, not to a component")
        return self

    @property
    def blend(self) -> Blend:
        return Blend(checked_shares(self.weights, len(self.components), "weights", "components"), self.components)

    def smoothed(self) -> Self:
        return self.changed({"components": tuple(component.smoothed() for component in self.components)})

    @property
    def is_time(self) -> bool:
        return all(component.is_time for component in self.components)


def _family_name(family: Any) -> str | None:
    return next(iter(get_args(family.model_fields["family"].annotation)), None)


if TYPE_CHECKING:
    Distribution = Family
else:
    _FAMILIES = Registry("family", Family, "efbench.generate.families", _family_name).all()
    Distribution = Annotated[reduce(or_, _FAMILIES.values()) | Mixture, Field(discriminator="family")]
