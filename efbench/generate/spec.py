"""The base of everything that a study file defines."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator
from pydantic_core import PydanticCustomError

from efbench.errors import unknown
from efbench.options import Options
from efbench.words import in_words


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    return value


NUMERIC = BeforeValidator(_not_a_flag)
Number = Annotated[float, NUMERIC]
Positive = Annotated[float, Field(gt=0), NUMERIC]
NonNegative = Annotated[float, Field(ge=0), NUMERIC]
Share = Annotated[float, Field(ge=0, lt=1), NUMERIC]
Probability = Annotated[float, Field(ge=0, le=1), NUMERIC]
Count = Annotated[int, Field(ge=1, le=10**9), NUMERIC]


class Spec(Options):
    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        """Name the nearest valid key, which pydantic's own refusal would not."""
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                context = {"cause": unknown("key", key, cls.model_fields), "key": key}
                raise PydanticCustomError("unknown_key", "{cause}", context)
        return given

    def describe(self) -> str:
        return in_words(self.model_dump(context="written", exclude_unset=True))
