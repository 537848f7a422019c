"""The base of everything that a study file defines."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator
from pydantic_core import PydanticCustomError

from efbench.errors import unknown
from efbench.options import Options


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


def in_words(value: Any) -> str:
    """A number, a list or a mapping from a study file as short text, such as `normal(mean 0, sd 2)`."""
    if isinstance(value, dict):
        head = value.get("family") or value.get("type")
        parts = [f"{key} {in_words(part)}" for key, part in value.items() if key not in ("family", "type")]
        return f"{head}({', '.join(parts)})" if head else ", ".join(parts)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(in_words, value))}]"
    return f"{value:.8g}" if isinstance(value, float) else str(value)
