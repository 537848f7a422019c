"""Priors, on the transformed scale. What is left out is set from the data."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveFloat

from efbench.options import Options

NormalPair = tuple[float, PositiveFloat]
"""Mean and variance."""
GammaPair = tuple[Annotated[float, Field(ge=0.01)], PositiveFloat]
"""Shape and rate; for an inverse gamma, shape and scale."""


def _for_both(given: Any) -> Any:
    one_pair = isinstance(given, list | tuple) and not any(isinstance(part, list | tuple) for part in given)
    return (given, given) if one_pair else given


NormalPairs = Annotated[tuple[NormalPair, NormalPair], BeforeValidator(_for_both)]
GammaPairs = Annotated[tuple[GammaPair, GammaPair], BeforeValidator(_for_both)]


class Prior(Options):
    @property
    def has_units(self) -> bool:
        """Whether something was given that is otherwise set from the data's scale."""
        fields = type(self).model_fields
        return any(field.default is None and getattr(self, name) is not None for name, field in fields.items())

    def _or_else(self, **defaults: Any) -> Self:
        return self.model_copy(update={name: value for name, value in defaults.items() if getattr(self, name) is None})


class DirichletPrior(Prior):
    """`ef-dp`: the base measure is the pooled estimate."""

    mass: float | None = Field(default=None, ge=0, description="Its weight, in observations.")


class MixturePrior(Prior):
    """`ef-dpm`: s² ~ InverseGamma(shape, scale) and m ~ N(centre, s² / kappa), with hyperparameters learned per arm."""

    alpha: GammaPair = Field(default=(2.0, 2.0), description="The concentration's gamma prior.")
    centre: float | None = Field(default=None, description="By default the pooled mean.")
    kappa: GammaPair = Field(default=(1.0, 2.0), description="A gamma prior.")
    shape: float = Field(default=2.0, ge=0.01)
    scale: GammaPair | None = Field(default=None, description="A gamma prior; by default (1, 2 / pooled variance).")

    def completed(self, mean: float, sd: float) -> Self:
        return self._or_else(centre=mean, scale=(1.0, 2 / sd**2))


class KottasPrior(Prior):
    """`sp-dpm` and `so-dpm`. Each entry is one pair, or a pair for the first process or arm and one for the second."""

    alpha: GammaPairs = Field(default=((2.0, 2.0), (2.0, 2.0)), description="Gamma.")
    mu: NormalPairs | None = Field(default=None, description="Normal; by default (centre, (range / 4)²).")
    tau2: GammaPairs | None = Field(default=None, description="Inverse gamma; by default (2, (range / 4)²).")
    sigma2: GammaPairs | None = Field(default=None, description="Inverse gamma; by default (2, (range / 6)²).")
    beta: NormalPair | dict[str, NormalPair] | None = Field(
        default=None, description="Normal, for all coefficients or by name; by default (0, (range / covariate's SD)²)."
    )

    def completed(self, centre: float, reach: float) -> Self:
        """Kottas's section 2.3, from the data's centre and range."""
        return self._or_else(
            mu=((centre, (reach / 4) ** 2),) * 2,
            tau2=((2.0, (reach / 4) ** 2),) * 2,
            sigma2=((2.0, (reach / 6) ** 2),) * 2,
        )
