"""A pilot data set, and the law that it stands for."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtr

from efbench.arrays import Floats
from efbench.data.law import Law, landmarks
from efbench.data.rounding import snapped
from efbench.data.sample import Sample
from efbench.io.document import GivenFrame
from efbench.spelling import called_from
from efbench.words import notify

_SPREAD_OVER = 1000
"""The number of atoms that would stand for the whole law, if only an interval held it."""
_CENTRES = 256
_REACH = np.linspace(-6, 6, 49)


@dataclass(frozen=True)
class Pilot:
    content: bytes
    """The sorted values, as bytes so that they can be hashed. If any is censored: all lower ends, then all upper."""
    censored: bool = False

    @cached_property
    def values(self) -> Floats:
        return np.frombuffer(self.content)

    @cached_property
    def atoms(self) -> tuple[Floats, Floats]:
        """The increasing values, and the CDF at each."""
        if not self.censored:
            last = np.flatnonzero(np.diff(self.values, append=np.inf))
            return self.values[last], (last + 1) / self.values.size
        values, weights = _uncensored(self.sample)
        distinct, which = np.unique(values, return_inverse=True)
        total = np.cumsum(np.bincount(which, weights))
        return distinct, total / total[-1]

    @property
    def sample(self) -> Sample:
        return Sample(*self.values.reshape(2, -1)) if self.censored else Sample(self.values, self.values)

    @cached_property
    def smooth(self) -> tuple[Floats, Floats]:
        """Knots of a continuous CDF. With no negative values it is smoothed on the log scale, and zeros stay zeros."""
        values, cdf = self.atoms
        mass, observed = np.diff(cdf, prepend=0), int((self.sample.upper < np.inf).sum())
        if values[0] < 0:
            return _smoothed(values, mass, observed)
        zeros = mass[values == 0].sum()
        logs, above = _smoothed(np.log(values[values > 0]), mass[values > 0] / (1 - zeros), observed)
        knots, cdf = np.exp(logs), 1 - (1 - zeros) * (1 - above)
        return (np.append(0, knots), np.append(zeros, cdf)) if zeros else (knots, cdf)


def _uncensored(sample: Sample) -> tuple[Floats, Floats]:
    """The values and weights of the NPMLE, which under right censoring is Kaplan and Meier's estimate.

    It says only that some mass lies in an interval. That is spread evenly, from 0 if the interval is open below. Past
    the end of follow-up it falls off at the pilot's average hazard.
    """
    from efbench.models.npmle import npmle

    if (sample.upper == np.inf).all():
        raise ValueError("every value is right-censored, so the pilot shows nothing of their distribution")
    fit, values, weights = npmle(sample), [], []
    if np.isinf([fit.left[0], fit.right[-1]]).any() and (sample.upper <= 0).any():
        raise ValueError(
            "censored values hide an end of the distribution, which can be filled in only for positive data"
        )
    starts = np.maximum(sample.lower, 0)
    exposure = np.where(sample.upper < np.inf, (starts + sample.upper) / 2, starts).sum()
    mean_wait = exposure / np.count_nonzero(sample.upper < np.inf)
    for left, right, mass in zip(np.where(fit.left == -np.inf, 0, fit.left), fit.right, fit.mass, strict=True):
        count = 1 if left == right else int(np.ceil(_SPREAD_OVER * mass))
        levels = (np.arange(count) + 0.5) / count
        values.append(left + (right - left) * levels if right < np.inf else left - mean_wait * np.log1p(-levels))
        weights.append(np.full(count, mass / count))
    return np.concatenate(values), np.concatenate(weights)


def _smoothed(values: Floats, mass: Floats, observed: int) -> tuple[Floats, Floats]:
    """A normal kernel estimate, shrunk to have the pilot's mean and its unbiased variance.

    The bandwidth is Terrell's, the widest that the spread allows, since chance clusters act like ties and would
    make a rank test look stronger than it is. Only far outliers are kept from widening it.
    """
    if values.size < 2:
        raise ValueError("a pilot needs two different values, besides 0, to be smoothed; give it `smooth: false`")
    mean, reached = mass @ values, np.cumsum(mass)
    sd = np.sqrt(mass @ (values - mean) ** 2)
    first, third = values[np.searchsorted(reached, [0.25, 0.75])]
    width = 1.144 * min(sd, 1.5 * (third - first) or sd) * observed**-0.2
    shrink = sd / np.hypot(sd, width) * np.sqrt(observed / max(observed - 1, 1))
    # Close values are merged, so that a large pilot costs no more than a small one.
    _, group = np.unique(np.floor((values - values[0]) / (width / 4)), return_inverse=True)
    group = group * _CENTRES // max(group[-1] + 1, _CENTRES)
    weights = np.bincount(group, mass)
    centres = mean + shrink * (np.bincount(group, mass * values) / weights - mean)
    knots = np.unique(centres[:, None] + shrink * width * _REACH)
    cdf = (ndtr((knots[:, None] - centres) / (shrink * width)) * weights).sum(axis=1)
    return knots, np.maximum.accumulate((cdf - cdf[0]) / (cdf.max() - cdf[0]))


def breaks_ties(x: Law, scale: float, shift: float) -> bool:
    """Whether a change moves most of X's atoms to between the others, where a pair that would have tied cannot."""

    def jump(at: Floats) -> Floats:
        return x.cdf(at + 1e-13 * np.abs(at)) - x.cdf(at - 1e-13 * np.abs(at) - 1e-300)

    atoms = landmarks(x)[jump(landmarks(x)) > 1e-9]
    moved = atoms * scale + shift
    among = (moved != atoms) & (moved >= atoms.min(initial=np.inf)) & (moved <= atoms.max(initial=-np.inf))
    return bool(jump(atoms) @ (among & (jump(moved) <= 1e-9)) > jump(atoms) @ among / 2)


def read_pilot(source: Path | GivenFrame, **columns: Any) -> Pilot:
    """`columns` are the keywords of `read_sample`."""
    return _read(source.read_bytes() if isinstance(source, Path) else b"", source, json.dumps(columns))


@lru_cache(maxsize=8)
def _read(content: bytes, source: Path | GivenFrame, columns: str) -> Pilot:
    """`content` is here for the cache: a grid may name one file many times, and the file may change.

    `columns` are JSON, since a list cannot be hashed.
    """
    from efbench.io.arms import read_sample

    place, table = (source, source) if isinstance(source, Path) else ("the pilot", source.data)
    with called_from("study"):
        sample, remarks = read_sample(table, **json.loads(columns))
    lower, upper = snapped(np.stack([sample.lower, sample.upper])) + 0.0
    order = np.lexsort((upper, lower))
    if sample.censoring:
        pilot = Pilot(np.concatenate([lower[order], upper[order]]).tobytes(), censored=True)
        values, cdf = pilot.atoms
        if beyond := np.diff(cdf, prepend=0)[values > (last := max(lower.max(), upper[upper < np.inf].max()))].sum():
            remarks.append(f"{beyond:.0%} outlast the pilot's follow-up at {last:g}, and go on at its average hazard")
    else:
        pilot = Pilot(lower[order].tobytes())
    for remark in remarks:
        notify(f"{place}: {remark}")
    return pilot
