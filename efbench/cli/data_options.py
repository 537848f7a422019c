"""The options that say where the data are, shared by the commands that analyse a file."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from efbench.errors import InputError

if TYPE_CHECKING:
    from efbench.io.arms import LabelledArms
    from efbench.io.features import Features


def _option(metavar: str, description: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=description, show_default=False)


@dataclass(frozen=True, kw_only=True)
class GroupOptions:
    """A file and its two arms."""

    file: Annotated[str, typer.Argument(metavar="FILE", help="A CSV, TSV or xlsx file, or the example bmt or bcdeter.")]
    group: Annotated[str, _option("COL", "The column that names each row's arm.")]
    x: Annotated[
        str | None, _option("LABEL", "The first arm. By default the two labels are taken in sorted order.")
    ] = None
    y: Annotated[str | None, _option("LABEL", "The second arm.")] = None
    sheet: Annotated[str | None, _option("NAME", "A workbook's sheet, where several hold the columns.")] = None
    decimal: Annotated[str | None, _option("MARK", "The decimal mark, . or , where the cells leave it open.")] = None
    delimiter: Annotated[str | None, _option("CHAR", "The column separator, or tab, if it is not found.")] = None
    encoding: Annotated[str | None, _option("NAME", "The text encoding, such as cp1252, if it is not found.")] = None

    def check_alternative(self, alternative: str) -> None:
        if alternative in ("less", "greater") and self.x is None and self.y is None:
            raise InputError("a one-sided test needs --x and --y, so that its direction does not rest on sorted order")

    def read_features(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> "Features":
        from efbench.io.features import read_features

        return read_features(**asdict(self), include=include, exclude=exclude)


@dataclass(frozen=True, kw_only=True)
class DataOptions(GroupOptions):
    """A file, its two arms and its outcome."""

    value: Annotated[str | None, _option("COL", "The values or times; 12+, >12 and <0.05 are censored.")] = None
    event: Annotated[str | None, _option("COL", "1, TRUE or yes for an event; 0, FALSE or no if censored.")] = None
    event_codes: Annotated[
        list[str] | None, _option("CODE", "The code of an event, for any other coding. Repeatable.", "--event-code")
    ] = None
    lower: Annotated[str | None, _option("COL", "Lower ends of intervals (lower, upper].")] = None
    upper: Annotated[str | None, _option("COL", "Upper ends; empty or Inf if right-censored.")] = None

    def read(self, covariates: Sequence[str] = ()) -> "LabelledArms":
        from efbench.io.arms import read_arms

        given = {name: setting for name, setting in asdict(self).items() if setting is not None}
        return read_arms(**given, covariates=covariates)


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Spread a command's first parameter, a `GroupOptions` or `DataOptions`, into options of the command line."""
    first, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(first.annotation).parameters

    @wraps(command)
    def spread(**given: Any) -> None:
        command(first.annotation(**{name: given.pop(name) for name in shared}), **given)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*shared.values(), *own)]
    parameters.sort(
        key=lambda parameter: parameter.name in ("sheet", "decimal", "delimiter", "encoding")
    )  # rarely used
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    spread.__dict__["__signature__"] = inspect.Signature(parameters)
    return spread
