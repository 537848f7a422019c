"""Critical values from a matched null, for size-adjusted power."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from efbench.arrays import Floats
from efbench.methods.contract import Alternative, directed

Ranks = NDArray[np.complex128]


def ranks(pvalue: Floats, statistic: Floats, alternative: Alternative) -> Ranks:
    """The order of evidence, strongest first: by p-value, then by statistic. That is how complex numbers compare."""
    keys = pvalue.astype(np.complex128)
    keys.imag = np.where(np.isnan(statistic), 0, -directed(statistic, alternative))
    return keys


def levels_around(alpha: float, count: Floats | int) -> Floats:
    """Alpha between the ends of the 95% range of a size that is estimated from `count` replicates."""
    reach = 1.96 * np.sqrt(alpha * (1 - alpha) / np.maximum(count, 1))
    return np.clip(np.stack([alpha - reach, np.full_like(reach, alpha), alpha + reach]), 0, 1)


@dataclass(frozen=True)
class Critical:
    """Arrays of shape (3, methods), for the three levels around alpha. NaN where the null has no results."""

    levels: Floats
    rank: Ranks
    share: Floats
    """The chance of rejecting at exactly `rank`."""

    def weights(self, keys: Ranks, level: int) -> Floats:
        """Each replicate's chance of being rejected."""
        rank = self.rank[level, :, None]
        return np.asarray((keys < rank) + self.share[level, :, None] * (keys == rank))


class Tail:
    """The strongest evidence of one method under the null: as much as the critical values need, ties counted."""

    def __init__(self, alpha: float, reps: int) -> None:
        self.alpha, self.count = alpha, 0
        self._needed = ceil(levels_around(alpha, reps)[2] * reps) + 1
        self._keys: Ranks = np.empty(0, np.complex128)
        self._counts: NDArray[Any] = np.empty(0)
        self._new: list[Ranks] = []
        self._bound = np.inf

    def add(self, keys: Ranks) -> None:
        self.count += keys.size
        self._new.append(keys[keys.real <= self._bound])
        if sum(map(len, self._new)) > 2 * self._needed:
            self._prune()

    def _prune(self) -> None:
        new = np.concatenate([self._keys[:0], *self._new])
        if new.size > self._needed:
            new = new[new.real <= np.partition(new.real, self._needed)[self._needed]]
        keys, position = np.unique(np.concatenate([self._keys, new]), return_inverse=True)
        counts = np.bincount(position, np.concatenate([self._counts, np.ones(new.size)]))
        kept = int(np.searchsorted(np.cumsum(counts), self._needed)) + 1
        self._keys, self._counts, self._new = keys[:kept], counts[:kept], []
        if kept <= keys.size:
            self._bound = keys[kept - 1].real

    def critical(self) -> tuple[Floats, Ranks, Floats]:
        levels = levels_around(self.alpha, self.count)
        if not self.count:
            return levels, np.zeros(3, np.complex128), np.full(3, np.nan)
        self._prune()
        reached = np.cumsum(self._counts)
        at = np.searchsorted(reached, levels * self.count)
        return levels, self._keys[at], 1 - (reached[at] - levels * self.count) / self._counts[at]


def critical_values(tails: list[Tail]) -> Critical:
    return Critical(*(np.stack(parts, axis=1) for parts in zip(*(tail.critical() for tail in tails), strict=True)))
