"""The distributions of a study file: any family, or a mixture of them."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from efbench.arrays import Floats
from efbench.data.law import ROUNDING, Shape, landmarks
from efbench.generate.family import Family
from efbench.generate.spec import NonNegative
from efbench.registry import Registry

_BISECTIONS = 26


class Mixture(Family):
    family: Literal["mixture"]
    components: tuple["Distribution", ...] = Field(min_length=1, max_length=100)
    weights: tuple[NonNegative, ...] | None = Field(default=None, description="Equal by default. They sum to 1.")

    @model_validator(mode="after")
    def _weights_fit(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.components):
            raise ValueError(f"{len(self.components)} components need as many weights, not {len(self.weights)}")
        if self.weights is not None and abs(sum(self.weights) - 1) > 0.011:
            raise ValueError(f"weights must sum to 1, not {sum(self.weights):g}")
        if any(component.cure for component in self.components):
            raise ValueError("give cure to the mixture, not to a component")
        return self

    @property
    def _shares(self) -> Floats:
        weights = np.array(self.weights or [1.0] * len(self.components))
        return np.asarray(weights / weights.sum())

    def smoothed(self) -> Self:
        return self.changed({"components": tuple(component.smoothed() for component in self.components)})

    @property
    def is_time(self) -> bool:
        return all(component.is_time for component in self.components)

    @property
    def has_atoms(self) -> bool:
        return any(component.has_atoms for component in self.components)

    def _cdf(self, t: Floats) -> Floats:
        parts = zip(self._shares, self.components, strict=True)
        return np.asarray(np.minimum(1, sum(share * component.cdf(t) for share, component in parts)))

    def _log_survival(self, t: Floats) -> Floats:
        parts = zip(np.log(self._shares), self.components, strict=True)
        return np.asarray(np.minimum(0, np.logaddexp.reduce([log + part.log_survival(t) for log, part in parts])))

    def _quantile(self, p: Floats) -> Floats:
        """By bisection between two landmarks. An atom is a landmark, and so comes out exactly."""
        points = landmarks(self)
        above = np.clip(np.searchsorted(self._cdf(points), p), 1, points.size - 1)
        low, high = points[above - 1], points[above]
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            reached = self._cdf(middle) >= p
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        on_atom = self.has_atoms & (points[above] - high <= 4 * ROUNDING * np.abs(high))
        return np.where(on_atom, points[above], high)

    def landmarks(self) -> Floats:
        return np.unique(np.concatenate([component.landmarks() for component in self.components]))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        chosen, values = rng.choice(len(self.components), shape, p=self._shares), np.empty(shape)
        for index, component in enumerate(self.components):
            mine = chosen == index
            values[mine] = component.draw(rng, (int(mine.sum()),))
        return values


def _family_name(family: Any) -> str | None:
    return next(iter(get_args(family.model_fields["family"].annotation)), None)


if TYPE_CHECKING:
    Distribution = Family
else:
    _FAMILIES = Registry("family", Family, "efbench.generate.families", _family_name).all()
    Distribution = Annotated[reduce(or_, _FAMILIES.values()) | Mixture, Field(discriminator="family")]
