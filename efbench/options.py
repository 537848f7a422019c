"""Validated, immutable settings: the base of methods and priors."""

from collections.abc import Mapping
from math import isfinite
from numbers import Real
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from efbench.errors import InputError, unknown


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def changed(self, values: Mapping[str, Any]) -> Self:
        """A copy with other values for some options. They are trusted."""
        return self.model_copy(update=values)

    def number(self, option: str) -> float | None:
        """An option's value, if there is such an option and it holds a finite number."""
        value = vars(self).get(option)
        return float(value) if isinstance(value, Real) and isfinite(value) else None

    @classmethod
    def parse(cls, settings: Mapping[str, Any], owner: str) -> Self:
        """Validate a user's `settings`; `owner` says in a refusal whose they are."""
        try:
            return cls.model_validate(settings)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            if error["type"] == "extra_forbidden" and len(error["loc"]) == 1:
                raise InputError(f"{owner}: {unknown('option', error['loc'][0], cls.model_fields)}") from None
            place = "".join(f"{part}: " for part in error["loc"][:1])
            raise InputError(f"{owner}: {place}{error['msg'].removeprefix('Value error, ')}") from None
