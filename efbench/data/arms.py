"""The two arms of one data set, or of a batch of data sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from efbench.arrays import Bools, Floats, Ints
from efbench.data.sample import Censoring, Sample


@dataclass(frozen=True, eq=False)
class TwoArms:
    """Subjects are numbered through X and then through Y. In a batch, every array has a row per data set."""

    x: Sample
    y: Sample
    strata: Ints | None = None
    """Each subject's stratum."""
    entry: Floats | None = None
    """The date at which each subject entered a trial."""

    @classmethod
    def stacked(cls, data_sets: "Sequence[TwoArms]") -> "TwoArms":
        """A batch of data sets whose arms have the same sizes."""
        x, y = (
            Sample(np.array([arm.lower for arm in arms]), np.array([arm.upper for arm in arms]))
            for arms in zip(*((own.x, own.y) for own in data_sets), strict=True)
        )
        return cls(x, y, None if data_sets[0].strata is None else np.array([own.strata for own in data_sets]))

    @property
    def n(self) -> int:
        """The subjects in both arms together."""
        return self.x.n + self.y.n

    @property
    def batch_size(self) -> int:
        return len(self.x.lower)

    @property
    def censoring(self) -> Censoring:
        return self.x.censoring | self.y.censoring

    @property
    def known_complete(self) -> bool:
        """Both arms were built as complete data, which takes no pass over them to tell."""
        return self.x.lower is self.x.upper and self.y.lower is self.y.upper

    @property
    def has_detection_limits(self) -> bool:
        """Whether these are measurements with non-detects, and not times to an event that visits have bracketed."""
        censoring = self.censoring
        both_sides = censoring == Censoring.LEFT | Censoring.RIGHT
        return censoring == Censoring.LEFT or (both_sides and bool(self.pooled.exact.any()))

    @property
    def left_censored(self) -> Bools:
        """The data sets of a batch that have a left-censored value."""
        return np.asarray((self.x.lower.min(axis=-1) == -np.inf) | (self.y.lower.min(axis=-1) == -np.inf))

    @cached_property
    def pooled(self) -> Sample:
        lower = np.concatenate([self.x.lower, self.y.lower], axis=-1)
        return Sample(lower, lower if self.known_complete else np.concatenate([self.x.upper, self.y.upper], axis=-1))

    @cached_property
    def packed(self) -> Floats:
        """A batch is sorted once, for all the methods that rank it. None may write to it."""
        from efbench.kernels.tally import pack  # numba is slow to load

        keys = np.empty((self.batch_size, self.n))
        for index, (arm, start) in enumerate([(self.x, 0), (self.y, self.x.n)]):
            pack(np.ascontiguousarray(arm.lower), np.ascontiguousarray(arm.upper), index, start, keys)
        keys.sort(axis=1)
        return keys

    def __getitem__(self, rows: Any) -> "TwoArms":
        """`batch[3]` is one data set, and `arms[None]` a batch of one."""
        return TwoArms(self.x[rows], self.y[rows], *self._subjects(rows))

    def relabelled(self, orders: Ints) -> "TwoArms":
        """From one data set, a batch with a row for each order of its subjects. The first of an order form X."""
        pooled, n_x = self.pooled, self.x.n
        return TwoArms(pooled[orders[:, :n_x]], pooled[orders[:, n_x:]], *self._subjects(orders))

    def random_orders(self, rng: np.random.Generator, count: int) -> Ints:
        """Subjects change places only within their stratum, so each arm keeps its share of each."""
        if self.strata is None:
            return rng.permuted(np.broadcast_to(np.arange(self.n), (count, self.n)), axis=1)
        orders = np.empty((count, self.n), np.int64)
        # Sorted by stratum, the subjects come in one order as they are and in another under random ranks.
        ranks = rng.permuted(np.broadcast_to(np.arange(self.n), (count, self.n)), axis=1)
        orders[:, np.argsort(self.strata, kind="stable")] = np.argsort(self.strata * self.n + ranks, axis=1)
        return orders

    def all_orders(self, most: int) -> Ints | None:
        """One order for each way to choose X; None if there are more than `most` ways, or strata."""
        n, n_x = self.n, self.x.n
        # The first two bounds spare computing a count with thousands of digits.
        if self.strata is not None or n > most or min(n_x, n - n_x) > 30 or comb(n, n_x) > most:
            return None
        in_y = np.ones((comb(n, n_x), n), dtype=bool)
        np.put_along_axis(in_y, np.array(list(combinations(range(n), n_x))), False, axis=1)
        return np.argsort(in_y, axis=1, kind="stable")

    def _subjects(self, index: Any) -> list[Any]:
        return [None if column is None else column[index] for column in (self.strata, self.entry)]
