"""A study with everything resolved, as plain data: what a folder keeps, and all that a report needs to know."""

from dataclasses import dataclass, field
from typing import Any

from efbench.estimands.hypothesis import Hypothesis
from efbench.methods.contract import Alternative
from efbench.words import joined

Value = int | float | str


@dataclass(frozen=True)
class Outline:
    """A picture of one distribution."""

    description: str
    discrete: bool
    is_time: bool
    points: list[float]
    cdf: list[float]
    density: list[float]
    """At each point; of a discrete distribution, the probability there."""


@dataclass(frozen=True)
class TrialPlan:
    """A trial's looks, and when it stops."""

    shares: tuple[float, ...]
    """Of the final look's events, at each look. Alpha is spent by these."""
    spending: str
    gamma: float
    futility: tuple[float | None, ...]
    """For each interim look, the z below which the trial stops."""


@dataclass(frozen=True)
class Cell:
    """One point of a scenario's grid. Cells with the same definition have the same key, and share their replicates."""

    key: str
    scenario: str
    n_x: int
    n_y: int
    parameters: dict[str, Value]
    """By path, such as `y.shift`: its value of each parameter that some scenario varies."""
    null: str | None
    """The key of its matched null, which lies on the boundary of the null hypothesis; None if it has none."""
    added: bool
    """It is a matched null that the grid lacked."""
    true_precedence: float | None
    reps: int
    x: str | None
    y: str | None
    """Keys of `Plan.curves`; None for a plug-in generator."""
    mechanism: str
    """The censoring in words, or the plug-in generator with its parameters."""
    published: dict[str, float]
    """Published rejection rates, by the heading of their column."""
    interior: bool = False
    """It lies inside a one-sided null: the effect goes the other way."""
    true_value: float | None = None
    """That of the study's estimand."""
    breaks_ties: bool = False
    """Its effect breaks the ties of a resampled pilot."""
    trial: TrialPlan | None = None
    strata: int = 1

    @property
    def looks(self) -> int:
        return len(self.trial.shares) if self.trial else 1

    @property
    def on_boundary(self) -> bool:
        return self.key == self.null

    @property
    def is_null(self) -> bool:
        return self.on_boundary or self.interior

    @property
    def is_plain_null(self) -> bool:
        """A null in which Y is not known to differ from X, so that it has no effect to be named by."""
        return self.is_null and self.x == self.y

    @property
    def null_word(self) -> str:
        """For a table's column of nulls."""
        return "added" if self.added else "inside" if self.interior else "yes" if self.is_null else ""

    def describe(self) -> str:
        sizes = f"n = {self.n_x}" if self.n_x == self.n_y else f"n = {self.n_x} and {self.n_y}"
        values = [f"{path} = {value}" for path, value in self.parameters.items()]
        name = ", ".join([self.scenario, sizes, *values])
        return f"{name}, null" if self.is_null else name


@dataclass(frozen=True)
class MethodPlan:
    key: str
    label: str
    name: str
    description: str
    options: dict[str, Any]
    """Those that the study gave."""
    settings: dict[str, Any]
    """Every option, defaults included."""
    estimand: str | None
    level: float
    """The nominal coverage of its intervals, whatever alpha."""
    permutation_only: bool
    revision: str = "1"
    own_null: str | None = None
    """The null that it is built to test when the study has no margin, in words; None if that is not known."""
    takes_margin: bool = False
    judged_as_estimator: bool = False
    """Set for any method with an estimand. Format 1 lacks it, and stored the truth of the precedence alone."""
    contenders: list[str] = field(default_factory=list)
    """The names of the tests of which it takes the strongest."""
    canonical: bool = False
    """Its z at a trial's looks has the canonical correlation."""
    takes_strata: bool = False


@dataclass(frozen=True)
class ScenarioPlan:
    name: str
    description: str
    axes: list[str]
    """The paths of the parameters that it varies, besides the sample size."""
    text: str | None
    source: str | None = None
    """Its file's text and path, if it has a file of its own."""


@dataclass(frozen=True)
class Naming:
    """How a factor, or the outcome, reads in a report."""

    name: str = ""
    unit: str = ""
    divide_by: float = 1.0
    levels: list[tuple[Value, Value]] = field(default_factory=list)
    """Levels, each with what is shown in its place."""


@dataclass(frozen=True)
class Layout:
    """The names and the arrangement that a study asks of its report. Factors are given by path."""

    factors: dict[str, Naming] = field(default_factory=dict)
    outcome: Naming = field(default_factory=Naming)
    axis: str = ""
    rows: str = ""
    columns: str = ""
    at: dict[str, Value] = field(default_factory=dict)
    """The levels that figures keep to."""
    table_rows: list[str] = field(default_factory=list)
    table_columns: list[str] = field(default_factory=list)
    table_errors: bool = True
    text: str = ""
    """That of its file, if it is not the study's own."""


@dataclass(frozen=True)
class Plan:
    name: str
    description: str
    seed: int
    alpha: float
    """The study's own level. A report may be at another."""
    alternative: Alternative
    baseline: str
    """The label of the method that the others are compared with."""
    scenarios: list[ScenarioPlan]
    cells: list[Cell]
    methods: list[MethodPlan]
    curves: dict[str, Outline]
    published_source: str | None
    source: str
    """The path of the study file."""
    text: str
    versions: dict[str, str]
    shards: int = 1
    """The number of shards that it was last run in."""
    hypothesis: Hypothesis = field(default_factory=Hypothesis)
    published_reps: int | None = None
    published_methods: dict[str, str] = field(default_factory=dict)
    """By the heading of a published column, the label of the method that should agree with it."""
    events_caution: str | None = None
    layout: Layout = field(default_factory=Layout)

    @property
    def null_in_words(self) -> str:
        return self.hypothesis.in_words(self.alternative)

    @property
    def sides(self) -> int:
        return 2 if self.alternative == "two-sided" else 1

    @property
    def has_trials(self) -> bool:
        return any(cell.trial for cell in self.cells)

    @property
    def has_futility(self) -> bool:
        return any(bound is not None for cell in self.cells if cell.trial for bound in cell.trial.futility)

    @property
    def most_looks(self) -> int:
        return max(cell.looks for cell in self.cells)

    @property
    def unstratified(self) -> list[str]:
        """In a study with strata, the labels of the methods that take no account of them."""
        has_strata = any(cell.strata > 1 for cell in self.cells)
        return [method.label for method in self.methods if has_strata and not method.takes_strata]

    @property
    def ties_caution(self) -> str | None:
        if not (names := dict.fromkeys(cell.scenario for cell in self.cells if cell.breaks_ties)):
            return None
        return (
            f"In {joined(names)}, resampling the pilot makes ties that the effect breaks all one way, so even a tiny "
            "effect has power. Give the pilot `smooth: true`, as `samplesize` does, or `smooth: false` if the ties are "
            "real."
        )

    @property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(path for scenario in self.scenarios for path in scenario.axes))

    @property
    def reps(self) -> dict[str, int]:
        """The replicates of each distinct cell, by key."""
        return {cell.key: cell.reps for cell in self.cells}

    @property
    def method_keys(self) -> list[str]:
        return list(dict.fromkeys(method.key for method in self.methods))


def paired_with_size(cells: list[Cell], axes: list[str]) -> list[str]:
    """The axes that have one level at each sample size, as when listed cells pair n with events."""
    sizes = {(cell.n_x, cell.n_y) for cell in cells}
    levels = {path: {(cell.n_x, cell.n_y, cell.parameters.get(path)) for cell in cells} for path in axes}
    return [path for path, own in levels.items() if len(own) == len(sizes) and len({at[2] for at in own}) > 1]


def shard_range(reps: int, number: int, count: int) -> tuple[int, int]:
    """The replicates that are the `number`-th of `count` shards' part of a cell."""
    return reps * (number - 1) // count, reps * number // count


def resolved_level(alpha: float) -> float:
    """The level that a study's Monte Carlo p-values are made to resolve. A larger alpha needs no new results."""
    return min(alpha, 0.05)
