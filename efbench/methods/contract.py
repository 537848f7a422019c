"""What every test is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, auto
from typing import Any, ClassVar, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from efbench.arrays import Bools, Floats, Ints, Seeds
from efbench.data.arms import TwoArms
from efbench.data.resolution import Resolutions
from efbench.data.sample import Censoring
from efbench.errors import InputError, unknown
from efbench.estimands.contract import TENDS_TO_BE_LARGER, Estimand
from efbench.estimands.hypothesis import one_distribution, stated_value
from efbench.options import Options

Alternative = Literal["two-sided", "less", "greater"]


class Status(IntEnum):
    OK = 0
    UNINFORMATIVE = 1
    """The data cannot tell the arms apart (no events, or one value throughout): statistic 0, p-value 1."""
    FAILED = 2
    UNRESOLVED = 3
    """The chain did not mix, however long it was run: statistic 0, p-value 1 and no estimate."""


class Rule(IntEnum):
    """Where a p-value came from."""

    ASYMPTOTIC = 0
    EXACT = 1
    POSTERIOR = 2
    PERMUTATION = 3
    POOLED = 4
    """Still to be derived, from a permutation null that many data sets share."""
    RANKS = 5
    """The method's own p-value was smaller than the ranks alone can support, so theirs stands."""


class Sharing(Enum):
    """Whose permutations make up a data set's null."""

    NONE = auto()
    """Its own."""
    ONE_EACH = auto()
    """The data sets are replicates of one continuous scenario, and each adds one permutation to the cell's pool."""
    LATER = auto()
    """The caller makes the null, once it has seen every statistic."""


class Precise(Enum):
    """What must have little Monte Carlo error."""

    LEVEL = auto()
    """The p-values near `alpha`, as in a study."""
    STATISTIC = auto()
    """The statistic, however large it is."""
    EVERYTHING = auto()
    """Someone waits for this one result, and will read every figure of it."""


@dataclass(frozen=True)
class Request:
    alternative: Alternative
    seeds: Seeds
    """One per data set. A method draws on no other randomness."""
    alpha: float = 0.05
    """The smallest level at which the p-value will be judged; it sets the default number of draws and permutations."""
    sharing: Sharing = Sharing.NONE
    margin: float | None = None
    """The value of the method's estimand under the null; None for no difference."""
    censoring: Censoring | None = None
    """What these data sets may hold, where all are to be treated alike. Without it, each is taken as it comes."""
    effect: Estimand | None = None
    """The one of `Method.effects` to estimate. Without it, a method gives all that the data allow."""
    precise: Precise = field(default=Precise.LEVEL, kw_only=True)

    def __getitem__(self, rows: Any) -> "Request":
        return replace(self, seeds=self.seeds[rows])


class Effect(NamedTuple):
    """One of several estimates that a method gives for a data set."""

    estimand: str
    """Its label."""
    estimate: float
    lower: float
    upper: float


class Relabellings(ABC):
    """One data set's statistic under other labels. What does not depend on the labels is done once."""

    quick: ClassVar[bool] = False
    """A random one costs so little that a test can afford many."""

    @abstractmethod
    def at(self, orders: Ints) -> Floats: ...

    @abstractmethod
    def random(self, rng: np.random.Generator, count: int) -> Floats: ...


@dataclass
class Results:
    """One entry per data set; NaN where a method has no such quantity."""

    statistic: Floats
    """Positive when Y tends to be larger, or larger than a margin says."""
    pvalue: Floats
    estimate: Floats
    lower: Floats
    upper: Floats
    floor: Floats
    """Values at or below it were taken as tied."""
    horizon: Floats
    """Values above it were taken as tied."""
    permuted: Floats
    """Under `Rule.POOLED`, the statistic after one permutation."""
    winner: Floats
    """Which of `Method.contenders` gave the statistic, from 1."""
    status: NDArray[np.int8]
    rule: NDArray[np.int8]
    edges: dict[int, Floats] = field(default_factory=dict)
    """By row, where visits limit the resolution: the precedence is over the bins between these, open at both ends."""
    errors: dict[int, str] = field(default_factory=dict)
    """By row, the traceback or reason of a failure."""
    premature: dict[int, bool] = field(default_factory=dict)
    """The rows that failed only because follow-up is too short as yet. A trial goes on past such an interim look."""
    effects: dict[int, tuple[Effect, ...]] = field(default_factory=dict)
    """By row, from a method with `effects`. The first fits the data best, and is the row's `estimate`."""
    relabellings: dict[int, Relabellings] = field(default_factory=dict)
    """By row, those that `evaluate` had to prepare anyway. Calibration uses them up."""

    @classmethod
    def of(cls, size: int, **columns: Any) -> "Results":
        """Results for `size` data sets from the given arrays or scalars."""
        results = cls(*np.full((9, size), np.nan), *np.zeros((2, size), np.int8))
        for name, values in columns.items():
            getattr(results, name)[:] = values
        return results

    @classmethod
    def failure(cls, reason: str, premature: bool = False) -> "Results":
        """Of one data set."""
        results = cls.of(1, status=Status.FAILED)
        results.errors[0] = reason
        if premature:
            results.premature[0] = True
        return results

    @property
    def resolutions(self) -> Resolutions:
        return Resolutions(self.floor, self.horizon, self.edges)

    def put(self, row: int, single: "Results") -> None:
        """Copy the results of one data set into `row`."""
        for name, source in vars(single).items():
            if len(source):
                getattr(self, name)[row] = source[0]

    def put_rows(self, rows: Ints, some: "Results") -> None:
        """The same for several."""
        for name, source in vars(some).items():
            if isinstance(source, dict):
                getattr(self, name).update({int(rows[row]): entry for row, entry in source.items()})
            else:
                getattr(self, name)[rows] = source


class Method(Options):
    """A two-sample test. Its fields are its options, and the first line of its docstring describes it to users."""

    name: ClassVar[str]
    takes: ClassVar[Censoring] = Censoring.NONE
    estimand: ClassVar[Estimand | None] = None
    revision: ClassVar[str] = "1"
    """Changes whenever the results do, so that a store never mixes old and new ones."""
    permutation_only: ClassVar[bool] = False
    """The statistic has no reference distribution of its own, and no natural zero."""
    assumes_direction: ClassVar[bool] = False
    """One-sided, its estimate cannot fall on the other side of the null value."""
    takes_margin: ClassVar[bool] = False
    """It can test any value of its estimand, and reads that from `Request.margin`."""
    takes_strata: ClassVar[bool] = False
    """It combines the strata of `TwoArms.strata`."""
    turns: ClassVar[bool] = False
    """It also takes data that are left-censored and no more, by turning the axis round."""
    turned_estimand: ClassVar[Estimand | None] = None
    """What it then estimates, where that is not `estimand`."""
    ranks_past_limits: ClassVar[bool] = False
    """Its bound may also draw on the ranks that an automatic floor or horizon ties."""
    tests_distribution: ClassVar[bool] = False
    """Its null is that the arms have one distribution, as is that of any method without an estimand."""

    horizon_option: ClassVar[str] = "horizon"
    """The option that holds the time up to which, or at which, its estimand is taken."""
    options_on_axis: ClassVar[tuple[str, ...]] = ("horizon",)
    """The options whose numbers would lose their meaning on the turned axis."""

    level: float = Field(default=0.95, gt=0, lt=1, description="The interval's coverage.")
    calibration: Literal["auto", "none", "permutation"] = Field(
        default="auto", description="`auto` holds a test of the precedence to what the ranks support."
    )
    permutations: int | None = Field(default=None, ge=1, le=10_000_000, description="The most permutations to try.")
    pooling: bool = Field(default=True, description="Let a study's replicates share one permutation null.")

    @classmethod
    def null_in_words(
        cls, alternative: Alternative, horizon: float | None, margin: float | None = None, x: str = "X", y: str = "Y"
    ) -> str | None:
        """The null hypothesis that it tests; None if that is not known."""
        if cls.estimand is None or cls.tests_distribution:
            return one_distribution(x, y) + ("" if horizon is None else f" up to {horizon:g}")
        value = cls.estimand.under_null(margin)
        return stated_value(cls.estimand.up_to(horizon), value, alternative, x, y)

    @classmethod
    def claim(cls) -> str | None:
        """What a rejection shows about a `{larger}` and a `{smaller}` arm, and no more; None if that is not known."""
        return cls.estimand.claim if cls.estimand else TENDS_TO_BE_LARGER

    @classmethod
    def can_take(cls, censoring: Censoring) -> bool:
        return censoring in cls.takes or (cls.turns and censoring == Censoring.LEFT)

    @classmethod
    def estimand_on(cls, censoring: Censoring | None) -> Estimand | None:
        return (cls.turns and censoring == Censoring.LEFT and cls.turned_estimand) or cls.estimand

    @classmethod
    def estimand_names(cls) -> list[str]:
        """Of what it estimates on any data."""
        return [estimand.name for estimand in (cls.estimand, cls.turned_estimand) if estimand]

    def check_design(self, n_x: int, n_y: int, continuous: bool, alternative: Alternative) -> None:
        """Refuse, before a study begins, a cell in which every replicate would fail."""

    @property
    def contenders(self) -> list[str]:
        """The names of the tests of which it takes the strongest, if it does."""
        return []

    @property
    def stated_horizon(self) -> float | None:
        return self.number(self.horizon_option)

    @property
    def stated_limits(self) -> list[float]:
        """The floor and the horizon, where the user gave them as numbers."""
        return [limit for limit in (self.number("floor"), self.stated_horizon) if limit is not None]

    @property
    def permutes(self) -> bool:
        return self.permutation_only or self.calibration == "permutation"

    @property
    def is_canonical(self) -> bool:
        """Over a trial's looks its score has independent increments, and its information grows as the events do."""
        return False

    @property
    def ignores_unfollowed(self) -> bool:
        """A subject who is censored at 0 changes nothing in its results."""
        return False

    @property
    def effects(self) -> tuple[Estimand, ...]:
        """Where `estimand` stands for several, as a shift or a ratio does: those that its options leave."""
        return ()

    @abstractmethod
    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        """Test each data set of a batch. One's result must not depend on the others."""

    def statistics(self, arms: TwoArms, orders: Ints, request: Request) -> Floats:
        """What a permutation test compares: one data set's studentised statistic under each order of its subjects."""
        # One seed throughout makes a Monte Carlo statistic a function of the data alone, so equal data sets tie.
        same_seed = replace(request, seeds=np.repeat(request.seeds, len(orders)))
        return self.batch_statistics(arms.relabelled(orders), same_seed)

    def relabellings(self, arms: TwoArms, request: Request) -> Relabellings:
        """Of one data set. By default each goes through `statistics`."""
        return ByStatistics(self, arms, request)

    def batch_statistics(self, arms: TwoArms, request: Request) -> Floats:
        """`evaluate`'s statistics alone, for a method that has a shorter way to them."""
        return self.evaluate(arms, request).statistic

    def is_costly(self, arms: TwoArms) -> bool:
        """Whether a statistic on this data set takes milliseconds, so that permutations are to be spared."""
        return False

    def rank_shares(self, arms: TwoArms) -> Floats:
        """For each data set, the share of the ranks' p-value below which its own may not go; see `rank_bound`."""
        return np.zeros(arms.batch_size)

    def shrinks(self, arms: TwoArms) -> Bools:
        """The data sets in which a prior draws its estimate towards no difference."""
        return np.zeros(arms.batch_size, dtype=bool)


@dataclass(frozen=True)
class ByStatistics(Relabellings):
    method: Method
    arms: TwoArms
    request: Request

    def at(self, orders: Ints) -> Floats:
        return self.method.statistics(self.arms, orders, self.request)

    def random(self, rng: np.random.Generator, count: int) -> Floats:
        return self.at(self.arms.random_orders(rng, count))


def check_alternative(alternative: str) -> None:
    if alternative not in get_args(Alternative):
        raise InputError(unknown("alternative", alternative, get_args(Alternative)))


def directed(statistic: Floats, alternative: Alternative) -> Floats:
    """The statistic, turned so that more is more evidence for the alternative."""
    if alternative == "two-sided":
        return np.asarray(np.abs(statistic))
    return statistic if alternative == "less" else -statistic


def pvalue_from_tails(less: Floats, greater: Floats, alternative: Alternative) -> Floats:
    """The p-value for `alternative`, given both one-sided ones. Rounding may have left one a little above 1."""
    tail = 2 * np.minimum(less, greater) if alternative == "two-sided" else less if alternative == "less" else greater
    return np.asarray(np.minimum(tail, 1))
