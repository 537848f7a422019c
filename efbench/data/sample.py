"""One arm's observations, each known to lie in an interval (lower, upper]."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from efbench.arrays import Bools, Floats
from efbench.errors import InputError, unknown

MAX_OBSERVATIONS = 1_000_000


class Censoring(Flag):
    """The kinds of censoring that data hold, or that a method takes."""

    NONE = 0
    RIGHT = auto()
    LEFT = auto()
    INTERVAL = auto()
    ANY = RIGHT | LEFT | INTERVAL

    def describe(self) -> str:
        kinds = " and ".join(f"{str(kind.name).lower()}-" for kind in self)
        return f"{kinds}censored" if kinds else "complete"


CensoringWord = Literal["none", "complete", "right", "left", "any"]


def censoring_called(word: str) -> Censoring:
    """As a plug-in declares it."""
    if word not in get_args(CensoringWord):
        raise InputError(unknown("kind of censoring", word, get_args(CensoringWord)))
    return Censoring.NONE if word == "complete" else Censoring[word.upper()]


@dataclass(frozen=True, eq=False)
class Sample:
    """One arm's observations, each known to lie in an interval (lower, upper].

    An exact value has equal ends. A right-censored one has `upper = inf`, and a left-censored one `lower = -inf`.
    The ends are NumPy arrays, with a row for each data set if there are several. They are checked when the sample
    is used, not when it is made.

    Attributes
    ----------
    lower, upper : ndarray
        The ends of each observation's interval.
    exact : ndarray of bool
        Whether each observation's ends are equal. For right-censored data this is the event flag.
    n : int
        The number of observations.

    Methods
    -------
    right_censored

    Examples
    --------
    >>> import efbench
    >>> import numpy as np
    >>> sample = efbench.Sample(np.array([3, 6, 12]), np.array([3, 9, np.inf]))  # at 3, from 6 to 9, and past 12
    >>> sample.exact.tolist()
    [True, False, False]
    """

    lower: Floats
    upper: Floats

    @classmethod
    def right_censored(cls, time: Floats, event: Bools) -> "Sample":
        """Make a sample from times and event flags.

        Parameters
        ----------
        time : ndarray
            The time of each subject's event, or of the end of follow-up.
        event : ndarray of bool
            True where the event was seen.

        Returns
        -------
        Sample

        Examples
        --------
        >>> import efbench
        >>> import numpy as np
        >>> efbench.Sample.right_censored(np.array([3.0, 12.0]), np.array([True, False])).upper.tolist()
        [3.0, inf]
        """
        return cls(time, np.where(event, time, np.inf))

    @property
    def n(self) -> int:
        return int(self.lower.shape[-1])

    @property
    def exact(self) -> Bools:
        return np.asarray(self.lower == self.upper)

    @property
    def positive(self) -> Bools:
        """For each data set, whether every value is known to be positive, or may be; an interval can start at 0."""
        return np.asarray(((self.upper > 0) & ((self.lower >= 0) | (self.lower == -np.inf))).all(axis=-1))

    @property
    def exact_or_right_censored(self) -> Bools:
        """Whether all observations are, for a data set or for each row of a batch."""
        return np.asarray((self.exact | (self.upper == np.inf)).all(axis=-1))

    @property
    def censoring(self) -> Censoring:
        found = Censoring.NONE
        if self.lower is self.upper:
            return found
        open_above, open_below = self.upper == np.inf, self.lower == -np.inf
        if open_above.any():
            found |= Censoring.RIGHT
        if open_below.any():
            found |= Censoring.LEFT
        if not (self.exact | open_above | open_below).all():
            found |= Censoring.INTERVAL
        return found

    def mapped(self, increasing: Callable[[Floats], Floats]) -> "Sample":
        lower = increasing(self.lower)
        return Sample(lower, lower if self.upper is self.lower else increasing(self.upper))

    def __getitem__(self, index: Any) -> "Sample":
        """Index both ends alike: `batch[3]` is one data set, and `sample[None]` a batch of one."""
        lower = self.lower[index]
        return Sample(lower, lower if self.upper is self.lower else self.upper[index])


def as_sample(data: Any, name: str) -> Sample:
    """Check a user's array-like, `scipy.stats.CensoredData` or `Sample`; `name` is the arm's in a refusal."""
    # scipy.stats is slow to import, and nobody holds a CensoredData without having imported it.
    if "scipy.stats" in sys.modules and isinstance(data, sys.modules["scipy.stats"].CensoredData):
        data = _from_censored_data(data)
    if isinstance(data, Sample):
        lower, upper = _as_vector(data.lower, name), _as_vector(data.upper, name)
    else:
        lower = upper = _as_vector(data, name)
    if lower.size != upper.size:
        raise InputError(f"{name} has {lower.size} lower ends and {upper.size} upper ends")
    for faulty, cause in (
        (lower > upper, "has its lower end above its upper end"),
        ((lower == np.inf) | (upper == -np.inf), "is infinite; give it as a censored value"),
    ):
        if faulty.any():
            raise InputError(f"{name}[{faulty.argmax()}] {cause}")
    return Sample(lower, upper)


def _as_vector(data: ArrayLike, name: str) -> Floats:
    try:
        values = np.ma.filled(np.ma.asarray(data, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if values.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, but has shape {values.shape}")
    if values.size == 0:
        raise InputError(f"{name} is empty")
    if values.size > MAX_OBSERVATIONS:
        raise InputError(f"{name} has {values.size:,} observations; the limit is {MAX_OBSERVATIONS:,} per arm")
    if (missing := np.isnan(values)).any():
        raise InputError(f"{name}[{missing.argmax()}] is missing (NaN); remove it or give it as a censored value")
    return np.array(values, dtype=np.float64)


def _from_censored_data(data: Any) -> Sample:
    # CensoredData has no public accessors.
    exact, left, right, interval = data._uncensored, data._left, data._right, data._interval
    lower = np.concatenate([exact, np.full(left.size, -np.inf), right, interval[:, 0]])
    upper = np.concatenate([exact, left, np.full(right.size, np.inf), interval[:, 1]])
    return Sample(lower, upper)
