"""Strata: a user's labels as numbers, and the strata of a batch as data sets of their own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.data.arms import TwoArms
from efbench.data.sample import Sample
from efbench.errors import InputError


def as_strata(labels: Any, n_x: int, n_y: int) -> Ints:
    """From a label for each subject of X and then of Y, or from a pair with the labels of each arm."""
    is_pair = isinstance(labels, tuple | list) and len(labels) == 2 and all(np.ndim(part) == 1 for part in labels)
    parts, sizes = (labels, [n_x, n_y]) if is_pair else ([labels], [n_x + n_y])
    if [np.shape(part) for part in parts] != [(size,) for size in sizes]:
        raise InputError(f"strata must hold a label for each subject: {n_x:,} for x, and then {n_y:,} for y")
    codes: dict[Any, int] = {}
    strata = np.array([codes.setdefault(label, len(codes)) for part in parts for label in np.asarray(part).tolist()])
    if any(str(label) in ("None", "nan", "<NA>", "NaT") and not isinstance(label, str) for label in codes):
        raise InputError("strata has a missing label; leave that subject out")
    if not np.intersect1d(strata[:n_x], strata[n_x:]).size:
        raise InputError("no stratum holds both arms, so there is nothing to compare")
    return strata


@dataclass(frozen=True)
class EqualStrata:
    """The strata of a batch whose arms have the same sizes, so that they can be tested in one call."""

    arms: TwoArms
    """A row for each stratum of the first data set, then for each of the second, and so on."""
    count: int

    def spread(self, per_data_set: Floats) -> Floats:
        return np.repeat(per_data_set, self.count)

    def total(self, per_row: Floats) -> Floats:
        """Each data set's sum over these strata."""
        return per_row if self.count == 1 else per_row.reshape(-1, self.count, *per_row.shape[1:]).sum(axis=1)


def by_stratum(batch: TwoArms) -> Iterator[EqualStrata]:
    """The strata that hold both arms; without strata, the batch itself. Its data sets must have the same strata."""
    if batch.strata is None:
        yield EqualStrata(batch, 1)
        return
    codes = np.split(batch.strata[0], [batch.x.n])
    sizes = np.array([np.bincount(own, minlength=batch.strata[0].max() + 1) for own in codes])
    orders, starts = [np.argsort(own, kind="stable") for own in codes], sizes.cumsum(axis=1) - sizes
    for shape in np.unique(sizes[:, sizes.all(axis=0)], axis=1).T:
        chosen = (shape == sizes.T).all(axis=1)
        x, y = (
            _gathered(arm, order[start[chosen, None] + np.arange(size)])
            for arm, order, start, size in zip((batch.x, batch.y), orders, starts, shape, strict=True)
        )
        yield EqualStrata(TwoArms(x, y), int(chosen.sum()))


def _gathered(arm: Sample, members: Ints) -> Sample:
    return Sample(*(ends[:, members].reshape(-1, members.shape[1]) for ends in (arm.lower, arm.upper)))
