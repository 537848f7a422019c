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


_RARE = ("not_missing", "independent", "date_order", "sheet", "decimal", "delimiter", "encoding")
Text = str | None
Texts = list[str] | None


def _option(metavar: str, description: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=description, show_default=False)


@dataclass(frozen=True, kw_only=True)
class GroupOptions:
    """A file and its two arms."""

    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="A CSV, Excel, SAS, SPSS or Stata file, or the example bmt or bcdeter."),
    ]
    group: Annotated[Text, _option("COL", "The column that names each row's arm.")] = None
    x: Annotated[Text, _option("LABEL", "The first arm. By default the two labels are taken in sorted order.")] = None
    y: Annotated[Text, _option("LABEL", "The second arm.")] = None
    where: Annotated[Texts, _option("COL=VALUE", "Keep only these rows. Repeatable.")] = None
    missing: Annotated[Texts, _option("[COL=]CODE", "One more code for a missing cell. Repeatable.")] = None
    nondetect: Annotated[Text, _option("COL", "1, TRUE, yes or < where the truth lies below the value.")] = None
    nondetect_codes: Annotated[
        Texts, _option("CODE", "The code of a non-detect, for any other coding. Repeatable.", "--nondetect-code")
    ] = None
    limit: Annotated[Text, _option("COL|NUMBER", "The detection limit of cells such as ND and BLQ.")] = None
    count: Annotated[Text, _option("COL", "The number of subjects that each row stands for.")] = None
    strata: Annotated[Texts, _option("COL", "Compare within these strata. Repeatable.")] = None
    not_missing: Annotated[Texts, _option("CODE", "A number such as -999 that is a true value. Repeatable.")] = None
    independent: Annotated[
        bool, typer.Option("--independent", help="Each row is a subject, though an identifier repeats.")
    ] = False
    sheet: Annotated[Text, _option("NAME", "A workbook's sheet, where several hold the columns.")] = None
    decimal: Annotated[Text, _option("MARK", "The decimal mark, . or , where the cells leave it open.")] = None
    delimiter: Annotated[Text, _option("CHAR", "The column separator, or tab, if it is not found.")] = None
    encoding: Annotated[Text, _option("NAME", "The text encoding, such as cp1252, if it is not found.")] = None

    def check_alternative(self, alternative: str) -> None:
        if alternative in ("less", "greater") and self.x is None and self.y is None:
            raise InputError("a one-sided test needs --x and --y, so that its direction does not rest on sorted order")

    def read_features(self, groups: Text, include: Sequence[str], exclude: Sequence[str]) -> "Features":
        from efbench.io.features import read_features

        if self.group is None:
            raise InputError("name the column or row of arm labels with --group")
        return read_features(**asdict(self), groups=groups, include=include, exclude=exclude)


@dataclass(frozen=True, kw_only=True)
class DataOptions(GroupOptions):
    """A file, its two arms and its outcome."""

    group: Annotated[Text, _option("COL", "The column of arm labels. Without it, --x and --y name a column each.")] = (
        None
    )
    value: Annotated[Text, _option("COL", "The values or times; 12+, >12, <0.05 and ND are censored.")] = None
    event: Annotated[Text, _option("COL", "1, TRUE or yes for an event; 0, FALSE or no if censored.")] = None
    event_codes: Annotated[
        Texts, _option("CODE", "The code of an event, for any other coding. Repeatable.", "--event-code")
    ] = None
    lower: Annotated[Text, _option("COL", "Lower ends of intervals (lower, upper].")] = None
    upper: Annotated[Text, _option("COL", "Upper ends; empty or Inf if right-censored.")] = None
    start: Annotated[Text, _option("COL", "Start dates, in place of --value.")] = None
    end: Annotated[Text, _option("COL", "End dates; the time is the days between.")] = None
    date_order: Annotated[
        Text, _option("dmy|mdy|ymd", "The order of a date's parts, where the cells leave it open.")
    ] = None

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
    parameters.sort(key=lambda parameter: parameter.name in _RARE)
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    spread.__dict__["__signature__"] = inspect.Signature(parameters)
    return spread
