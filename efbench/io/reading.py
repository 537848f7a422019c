"""How a user wants a table read: the options that every command and pilot file share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from efbench.errors import InputError, unknown
from efbench.spelling import option

_LISTS = ("missing", "not_missing", "nondetect_codes", "strata")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Of the first five, what is None is found from the file."""

    sheet: str | None = None
    decimal: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    where: dict[str, list[str]] = field(default_factory=dict)
    """By column, the values whose rows are kept."""
    missing: list[str] = field(default_factory=list)
    not_missing: list[str] = field(default_factory=list)
    nondetect: str | None = None
    nondetect_codes: list[str] = field(default_factory=list)
    limit: str | None = None
    """A number, or the column of each row's detection limit."""
    count: str | None = None
    strata: list[str] = field(default_factory=list)
    independent: bool = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From a user's keywords, where one value may stand for a list of them."""
        known = [each.name for each in fields(cls)]
        given: dict[str, Any] = {}
        for name, setting in options.items():
            if name not in known:
                raise InputError(unknown("option", name, known))
            if setting is not None:
                convert = _conditions if name == "where" else as_texts if name in _LISTS else str
                given[name] = bool(setting) if name == "independent" else convert(setting)
        return cls(**given)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{option('decimal')} must be '.' or ',', not {self.decimal!r}")
        if self.delimiter not in (None, "tab") and len(str(self.delimiter)) != 1:
            raise InputError(f"{option('delimiter')} must be one character or 'tab', not {self.delimiter!r}")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"{option('date_order')} must be dmy, mdy or ymd, not {self.date_order!r}")
        if self.nondetect_codes and self.nondetect is None:
            raise InputError(f"{option('nondetect_codes')} needs {option('nondetect')}")

    @property
    def subject_columns(self) -> list[str]:
        """Those that say how many subjects a row stands for, and in which stratum."""
        return self.strata if self.count is None else [*self.strata, self.count]


def as_texts(setting: Any) -> list[str]:
    if setting is None:
        return []
    several = isinstance(setting, Iterable) and not isinstance(setting, str)
    return [str(each) for each in setting] if several else [str(setting)]


def _conditions(where: Any) -> dict[str, list[str]]:
    if isinstance(where, Mapping):
        return {str(column): as_texts(values) or [""] for column, values in where.items()}
    found: dict[str, list[str]] = {}
    for condition in as_texts(where):
        column, equals, value = condition.partition("=")
        if not equals or not column.strip() or column[-1] in "!<>":
            raise InputError(f"{condition!r} is not a condition; write it as {option('where', {'COL': 'VALUE'})}")
        found.setdefault(column.strip(), []).append(value.removeprefix("="))
    return found
