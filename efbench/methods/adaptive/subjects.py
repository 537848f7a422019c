"""The pooled subjects of a batch, and their places in the pooled distribution of their own stratum."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from efbench.arrays import Bools, Floats, Ints
from efbench.data.arms import TwoArms
from efbench.data.resolution import discrete_bins
from efbench.data.sample import Sample
from efbench.models.npmle import npmle_rows
from efbench.models.scale import inner_points


@dataclass(frozen=True, eq=False)
class Subjects:
    """A row per data set, with the subjects stratum by stratum. Much-repeated values stand for their bins."""

    values: Sample
    numbers: Ints
    """Each column's number in the two arms."""
    in_y: Bools
    sizes: Ints
    """Of the strata. One that holds a single arm says nothing, and is left out."""

    @classmethod
    def of(cls, arms: TwoArms) -> Self:
        """The data sets must have the same strata."""
        strata = np.zeros(arms.n, np.int64) if arms.strata is None else arms.strata[0]
        kept = np.flatnonzero(np.isin(strata, np.intersect1d(strata[: arms.x.n], strata[arms.x.n :])))
        numbers = kept[np.argsort(strata[kept], kind="stable")]
        sizes = np.unique(strata[kept], return_counts=True)[1]
        return cls(_binned(arms.pooled[:, numbers]), numbers, numbers >= arms.x.n, sizes)

    def __getitem__(self, rows: Ints | Bools) -> Self:
        return replace(self, values=self.values[rows])

    @property
    def starts(self) -> Ints:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @cached_property
    def share_y(self) -> Floats:
        """For each subject, Y's share of its stratum."""
        return self.stratum_means(self.in_y.astype(np.float64))

    @cached_property
    def correction(self) -> Floats:
        """For each subject, what a variance about its stratum's mean is too small by."""
        return np.repeat(self.sizes / (self.sizes - 1), self.sizes)

    @cached_property
    def variance_weights(self) -> Floats:
        """With the squares of centred scores, these give the variance of an arm's sum over all relabellings."""
        return self.share_y * (1 - self.share_y) * self.correction

    @cached_property
    def welch_weights(self) -> tuple[Floats, Floats]:
        """The same for a variance that lets the arms differ: a subject's weight if it is in X, and if it is in Y."""
        return self.share_y**2 * self.correction, (1 - self.share_y) ** 2 * self.correction

    def stratum_means(self, scores: Floats) -> Floats:
        return np.repeat(np.add.reduceat(scores, self.starts, axis=-1) / self.sizes, self.sizes, axis=-1)

    def centred(self, scores: Floats) -> Floats:
        return scores - self.stratum_means(scores)

    def deviate_parts(self, scores: Floats) -> Floats:
        """Each subject's part of Y's sum, standardised by the larger of its permutation variance and Welch's."""
        centred, (of_x, of_y) = self.centred(scores), self.welch_weights
        weights = self.variance_weights, np.where(self.in_y, of_y, of_x)
        variance = np.maximum(*((centred**2 * own).sum(axis=-1, keepdims=True) for own in weights))
        return np.asarray(centred * (self.in_y - self.share_y) / np.sqrt(np.where(variance > 1e-14, variance, np.inf)))

    def logged(self) -> Self:
        with np.errstate(divide="ignore"):
            ends = (np.log(np.maximum(end, 0)) for end in (self.values.lower, self.values.upper))
            return replace(self, values=Sample(*ends))

    def moved(self, amounts: Floats) -> Self:
        return replace(self, values=Sample(self.values.lower + amounts, self.values.upper + amounts))

    def without_shift(self, shifts: Floats) -> Self:
        """With Y moved back by each row's shift."""
        return self.moved(-shifts[:, None] * self.in_y)

    def levelled(self) -> Self:
        """Each stratum moved so that the middle half of its values has the mean 0, and all show one shape."""
        if self.sizes.size == 1:
            return self
        points = inner_points(self.values)
        centres = np.empty_like(points)
        for members in self._equal_strata:
            ordered, cut = np.sort(points[:, members], axis=-1), members.shape[1] // 4
            middle = np.nan_to_num(ordered[..., cut : members.shape[1] - cut])
            centres[:, members] = middle.mean(axis=-1, keepdims=True)
        return self.moved(-centres)

    def unstratified(self) -> Self:
        return replace(self.levelled(), sizes=self.sizes.sum(keepdims=True))

    def bins(self) -> "Bins":
        rows, n = self.values.lower.shape
        cdf, (left, right) = np.empty((rows, n + self.sizes.size)), np.zeros((2, rows, n + self.sizes.size))
        first, stop = np.empty((2, rows, n), np.int64)
        used = 0
        for members in self._equal_strata:
            count, size = members.shape
            own = self.values[:, members]
            fits = npmle_rows(Sample(own.lower.reshape(-1, size), own.upper.reshape(-1, size)))
            columns = used + np.arange(count * (size + 1)).reshape(count, size + 1)
            cdf[:, used : used + columns.size] = fits.cdf.reshape(rows, -1)
            real = np.arange(size) < fits.bins[:, None]
            for whole, part in ((left, fits.left), (right, fits.right)):
                whole[:, columns[:, :-1]] = np.where(real, part, 0).reshape(rows, count, size)
            for places, own_places in ((first, fits.first), (stop, fits.stop)):
                places[:, members] = own_places.reshape(rows, count, size) + columns[:, :1]
            used += columns.size
        offsets = cdf.shape[1] * np.arange(rows)[:, None]
        return Bins(Sample(left[:, :-1], right[:, :-1]), cdf, first + offsets, stop + offsets)

    @property
    def _equal_strata(self) -> list[Ints]:
        """For each size, a row with the columns of each stratum of that size."""
        return [self.starts[self.sizes == size, None] + np.arange(size) for size in np.unique(self.sizes)]


@dataclass(frozen=True, eq=False)
class Bins:
    """The pooled NPMLE of each stratum, side by side.

    A censored subject scores the mean over its interval under this estimate, and not under a fitted model. So both
    arms have one expected score however each is censored, and however poor the model is.
    """

    spans: Sample
    cdf: Floats
    """At the edges of the bins. It starts again from 0 in each stratum."""
    first: Ints
    stop: Ints
    """The edges at which each subject's interval starts and stops, as places in the flattened `cdf`."""

    @cached_property
    def mass(self) -> Floats:
        return np.maximum(np.diff(self.cdf), 0)

    def integral(self, scores: Floats) -> Floats:
        """At each edge, of a score for each bin."""
        integral = np.zeros_like(self.cdf)
        np.cumsum(self.mass * scores, axis=1, out=integral[:, 1:])
        return integral

    def averages(self, integral: Floats) -> Floats:
        """Each subject's mean score, from the score's integral at each edge."""
        return (integral.take(self.stop) - integral.take(self.first)) / self._chances

    @cached_property
    def _chances(self) -> Floats:
        return self.cdf.take(self.stop) - self.cdf.take(self.first)


def _binned(values: Sample) -> Sample:
    exact = np.sort(np.where(values.exact, values.lower, np.nan), axis=1)
    lower, upper = values.lower.copy(), values.upper.copy()
    for row in np.flatnonzero((exact[:, 1:] == exact[:, :-1]).any(axis=1)):
        binned = discrete_bins(values[row])[0]
        lower[row], upper[row] = binned.lower, binned.upper
    return Sample(lower, upper)
