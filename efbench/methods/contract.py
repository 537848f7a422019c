"""What every test is given, and what it gives back."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, ClassVar, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from efbench.arrays import Bools, Floats, Seeds
from efbench.data.sample import Censoring, Sample
from efbench.errors import InputError, unknown
from efbench.options import Options

Alternative = Literal["two-sided", "less", "greater"]
PRECEDENCE = "precedence"


class Status(IntEnum):
    OK = 0
    UNINFORMATIVE = 1
    """The data cannot tell the arms apart (no events, or one value throughout): statistic 0, p-value 1."""
    FAILED = 2


class Rule(IntEnum):
    """Where a p-value came from."""

    ASYMPTOTIC = 0
    EXACT = 1
    POSTERIOR = 2
    PERMUTATION = 3
    POOLED = 4
    """Still to be derived, from the `permuted` statistics of the whole cell."""


@dataclass(frozen=True)
class Request:
    alternative: Alternative
    seeds: Seeds
    """One per data set. A method draws on no other randomness."""
    alpha: float = 0.05
    """The smallest level at which the p-value will be judged; it sets the default number of draws and permutations."""
    poolable: bool = False
    """The data sets are replicates of one continuous scenario, so they may share a permutation null."""

    def __getitem__(self, rows: Any) -> "Request":
        return replace(self, seeds=self.seeds[rows])


@dataclass
class Results:
    """One entry per data set; NaN where a method has no such quantity."""

    statistic: Floats
    """Positive when Y tends to be larger."""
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
    status: NDArray[np.int8]
    rule: NDArray[np.int8]
    edges: dict[int, Floats] = field(default_factory=dict)
    """By row, where visits limit the resolution: the precedence is over the cells between these, open at both ends."""
    errors: dict[int, str] = field(default_factory=dict)
    """By row, the traceback or reason of a failure."""

    @classmethod
    def of(cls, size: int, **columns: Any) -> "Results":
        """Results for `size` data sets from the given arrays or scalars."""
        results = cls(*np.full((8, size), np.nan), *np.zeros((2, size), np.int8))
        for name, values in columns.items():
            getattr(results, name)[:] = values
        return results

    def put(self, row: int, single: "Results") -> None:
        """Copy the results of one data set into `row`."""
        for name, source in vars(single).items():
            if len(source):
                getattr(self, name)[row] = source[0]


class Method(Options):
    """A two-sample test. Its fields are its options, and the first line of its docstring describes it to users."""

    name: ClassVar[str]
    takes: ClassVar[Censoring] = Censoring.NONE
    estimand: ClassVar[str | None] = None
    revision: ClassVar[str] = "1"
    """Changes whenever the results do, so that a store never mixes old and new ones."""
    permutation_only: ClassVar[bool] = False
    """The statistic has no reference distribution of its own, and no natural zero."""

    level: float = Field(default=0.95, gt=0, lt=1, description="The interval's coverage.")
    calibration: Literal["auto", "none", "permutation"] = Field(
        default="auto", description="`auto` permutes only where the test's own rule would not hold its size."
    )
    permutations: int | None = Field(default=None, ge=1, le=10_000_000, description="The most permutations to try.")
    pooling: bool = Field(default=True, description="Let a study's replicates share one permutation null.")

    def prepare(self, x: Sample, y: Sample) -> tuple[Sample, Sample]:
        """The batches as the test is to see them, before they are evaluated or permuted."""
        return x, y

    @abstractmethod
    def evaluate(self, x: Sample, y: Sample, request: Request) -> Results:
        """Test each row of two batches. A row's result must not depend on the other rows."""

    def statistics(self, x: Sample, y: Sample, request: Request) -> Floats:
        """The studentised statistics that a permutation test compares, for permutations of one data set."""
        return self.evaluate(x, y, request).statistic

    def is_costly(self, x: Sample, y: Sample) -> bool:
        """Whether a statistic on this data set takes milliseconds, so that permutations are to be spared."""
        return False

    def too_sparse(self, x: Sample, y: Sample) -> Bools:
        """The rows on which the test's own rule would not hold its size."""
        return np.zeros(len(x.lower), dtype=bool)


def check_alternative(alternative: str) -> None:
    if alternative not in get_args(Alternative):
        raise InputError(unknown("alternative", alternative, get_args(Alternative)))


def directed(statistic: Floats, alternative: Alternative) -> Floats:
    """The statistic, turned so that more is more evidence for the alternative."""
    if alternative == "two-sided":
        return np.asarray(np.abs(statistic))
    return statistic if alternative == "less" else -statistic


def pvalue_from_tails(less: Floats, greater: Floats, alternative: Alternative) -> Floats:
    """The p-value for `alternative`, given both one-sided ones."""
    if alternative == "two-sided":
        return np.asarray(np.minimum(1, 2 * np.minimum(less, greater)))
    return less if alternative == "less" else greater
