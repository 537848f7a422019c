"""The keys of a study file."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from efbench.data.sample import MAX_OBSERVATIONS
from efbench.generate.spec import NUMERIC, Count, Number, Positive, Spec
from efbench.methods.contract import Alternative

MAX_CELLS = 100_000
MAX_METHODS = 200
MAX_REPS = 10**9

Size = Annotated[int, Field(ge=1, le=MAX_OBSERVATIONS), NUMERIC]
SmallShare = Annotated[float, Field(gt=0, lt=1), NUMERIC]


class ArmSizes(Spec):
    x: Size
    y: Size


Sizes = Annotated[
    Annotated[Size, Tag("<each>")] | Annotated[ArmSizes, Tag("<by arm>")],
    Discriminator(lambda given: "<by arm>" if isinstance(given, dict) else "<each>"),
]


class Rows(Spec):
    """A table, written in place or kept in a file."""

    columns: list[str] | dict[str, str] | None = Field(
        default=None, description="Their names. Of a file, those to use, or each name with its heading there."
    )
    rows: list[list[Any]] | None = None
    file: str | None = Field(default=None, description="In place of `rows`; relative to the file that names it.")
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    delimiter: str | None = None
    encoding: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.rows is None):
            raise ValueError("give either a file, or columns and rows")
        if self.file is None and not isinstance(self.columns, list):
            raise ValueError("rows need columns, a list of their names")
        if repeated := [name for name, count in Counter(list(self.columns or ())).items() if count > 1]:
            raise ValueError(f"the column {repeated[0]!r} is named twice")
        return self


def _as_table(given: Any) -> Any:
    return {"file": given} if isinstance(given, str) else given


class ScenarioSpec(Spec):
    """The parts may hold axes, so they are validated once the grid is expanded."""

    name: str | None = Field(default=None, min_length=1)
    description: str = ""
    n: Any = Field(default=None, description="Observations per arm, or {x: 20, y: 40}.")
    x: Any = Field(default=None, description="The first arm's distribution.")
    y: Any = Field(default={}, description="A change to X, or a distribution of its own.")
    censoring: Any = Field(default=None, description="For both arms, or {x: ..., y: ...}.")
    generator: Any = Field(default=None, description="A plug-in generator's name and parameters, in place of x and y.")
    cells: Annotated[Rows, BeforeValidator(_as_table, json_schema_input_type=Rows | str)] | None = Field(
        default=None, description="Values that go together, a row each, under paths such as `censoring.events`."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.n is None and self.cells is None:
            raise ValueError("the key 'n' is missing")
        if self.generator is None and self.x is None:
            raise ValueError("the key 'x' is missing")
        if self.generator is not None and self.model_fields_set & {"x", "y", "censoring"}:
            raise ValueError("a generator takes the place of x, y and censoring")
        return self


class Precision(Spec):
    """Run each cell until a measure's Monte Carlo error is small enough, for every method."""

    mcse: SmallShare
    of: Literal["rejection_rate", "adjusted_power"] = "rejection_rate"
    max_reps: Count = 1_000_000

    @model_validator(mode="before")
    @classmethod
    def _from_a_number(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"mcse": given}


class Published(Rows):
    """Rates from the literature, to compare with the study's own. Columns such as `n` and paths pick cells."""

    source: str
    reps: Count | None = Field(default=None, description="The replicates behind each rate; without it they are exact.")
    methods: dict[str, str] = Field(default={}, description="By column, the label of the method that should agree.")


def _as_name(given: Any) -> Any:
    return {"name": given} if isinstance(given, str) else given


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


class Quantity(Spec):
    name: str = ""
    unit: str = ""
    divide_by: Positive = Field(default=1.0, description="Values are shown divided by this, to bring them to the unit.")


class FactorSpec(Quantity):
    levels: dict[str | float, str | Number] = Field(default={}, description="What to show in place of each level.")


FactorNames = Annotated[list[str], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)]


class FigureLayout(Spec):
    axis: str | None = Field(default=None, description="The factor along the axis of the power curves.")
    rows: str | None = Field(default=None, description="The factor that changes from one row of panels to the next.")
    columns: str | None = Field(default=None, description="The factor that changes along a row of panels.")
    at: dict[str, str | Number] = Field(default={}, description="Draw only the cells with these levels.")


class TableLayout(Spec):
    rows: FactorNames = Field(default=[], description="Factors, or `method`, from the outermost in.")
    columns: FactorNames = Field(default=[], description="Likewise. By default the methods alone make the columns.")
    errors: bool = Field(default=True, description="If false, a note gives the largest error in place of each one.")


class ReportSpec(Spec):
    """Names, units and arrangement. They change no result."""

    factors: dict[str, Annotated[FactorSpec, BeforeValidator(_as_name, json_schema_input_type=FactorSpec | str)]] = (
        Field(default={}, description="By path, such as `y.delay`; also `n` and `scenario`.")
    )
    outcome: Annotated[Quantity, BeforeValidator(_as_name, json_schema_input_type=Quantity | str)] = Quantity()
    figures: FigureLayout = FigureLayout()
    tables: TableLayout = TableLayout()


class StudySpec(Spec):
    name: str | None = Field(default=None, min_length=1, description="By default, the file's name.")
    description: str = Field(default="", description="The study's aims, for its report.")
    seed: Annotated[int, Field(ge=0, lt=2**128), NUMERIC] = 1
    reps: Count = Field(default=1000, description="Replicates per cell.")
    precision: Precision | None = Field(default=None, description="A target Monte Carlo error, in place of reps.")
    alpha: SmallShare = 0.05
    alternative: Alternative = Field(default="two-sided", description="`less` means that X tends to be smaller.")
    estimand: str = Field(default="precedence", description="What the null hypothesis is about.")
    margin: Number | None = Field(default=None, description="Its value under the null; by default, no difference.")
    horizon: Number | None = Field(default=None, description="The time up to which, or at which, it is taken.")
    scenarios: list[Any] = Field(min_length=1)
    methods: list[Any] = Field(min_length=1)
    baseline: str | None = Field(default=None, description="The label to compare with; by default, the first method.")
    published: Published | None = None
    report: ReportSpec | None = None
    time_limit: Annotated[float, Field(gt=0, allow_inf_nan=False), NUMERIC] | None = Field(
        default=None, description="Seconds that a method may take on one replicate before that counts as its failure."
    )

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.precision and "reps" in self.model_fields_set:
            raise ValueError("give either reps or precision")
        return self
