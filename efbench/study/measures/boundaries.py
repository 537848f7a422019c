"""A trial's efficacy boundaries, by Lan and DeMets's alpha spending, and the overall p-value that goes with them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import e, prod, sqrt

import numpy as np
from scipy.special import ndtr, ndtri

from efbench.arrays import Floats
from efbench.study.measures.crossing import critical_values
from efbench.study.plan import TrialPlan

_LEVELS = ndtr(np.linspace(-7, 3, 41))
"""The overall levels whose boundaries are worked out, for p-values to be interpolated between."""

Correlations = tuple[tuple[float, ...], ...]
"""Of z between every two looks."""


def spent(trial: TrialPlan, level: Floats | float) -> Floats:
    """How much of a one-sided `level` is spent by each look."""
    shares = np.array(trial.shares)
    if trial.spending == "obrien-fleming":
        with np.errstate(divide="ignore"):
            return np.asarray(2 * ndtr(ndtri(level / 2) / np.sqrt(shares)))
    if trial.spending == "pocock":
        return np.asarray(level * np.log1p((e - 1) * shares))
    return np.asarray(level * (np.expm1(-trial.gamma * shares) / np.expm1(-trial.gamma) if trial.gamma else shares))


def canonical(trial: TrialPlan) -> Correlations:
    """Those of a statistic whose information grows as the events do."""
    return tuple(tuple(sqrt(min(a, b) / max(a, b)) if a and b else 0 for b in trial.shares) for a in trial.shares)


def z_of(pvalues: Floats, sides: int) -> Floats:
    """The normal deviate that is as strong as each p-value."""
    return np.asarray(-ndtri(pvalues / sides))


@dataclass(frozen=True)
class Boundaries:
    """A two-sided test spends half of alpha on either side."""

    trial: TrialPlan
    correlations: Correlations
    alpha: float
    sides: int

    @cached_property
    def z(self) -> Floats:
        """A look rejects at this z or above; infinite at a look that spends nothing."""
        return np.asarray(self._at(np.array([self.alpha]))[0])

    @property
    def nominal(self) -> Floats:
        """The same as levels for each look's own p-value."""
        return np.asarray(self.sides * ndtr(-self.z))

    @property
    def spent(self) -> Floats:
        return self.sides * spent(self.trial, self.alpha / self.sides)

    @property
    def futility(self) -> Floats:
        """A look below this z stops the trial; NaN where there is no such bound."""
        return np.array([np.nan if bound is None else bound for bound in (*self.trial.futility, None)])

    def columns(self) -> dict[str, Floats]:
        """For a table with a row for each look."""
        return {
            "share": np.array(self.trial.shares),
            "alpha_spent": self.spent,
            "critical_z": self.z,
            "nominal_level": self.nominal,
            "futility_z": self.futility,
        }

    def pvalues(self, look: int, z: Floats) -> Floats:
        """The smallest overall alpha at which this look would reject: Jennison and Turnbull's repeated p-value."""
        if self.z[look] == np.inf:
            return np.ones(z.size)
        pvalues = ndtr(np.interp(-z, np.maximum.accumulate(-self._table[:, look]), ndtri(_LEVELS)))
        pvalues[z < self._table[-1, look]] = 1
        # Interpolation must not move a trial across the boundary itself.
        below, above = np.minimum(pvalues, self.alpha), np.maximum(pvalues, np.nextafter(self.alpha, 1))
        return np.asarray(np.where(z >= self.z[look], below, above))

    @cached_property
    def _table(self) -> Floats:
        return self._at(_LEVELS)

    def _at(self, levels: Floats) -> Floats:
        looks = np.flatnonzero(np.diff(self.trial.shares, prepend=0) > 0)
        links = chain_below(np.array(self.correlations)[np.ix_(looks, looks)])
        bounds = np.full((levels.size, len(self.trial.shares)), np.inf)
        by_side = spent(self.trial, levels[:, None] / self.sides)
        bounds[:, looks] = critical_values(by_side[:, looks], links, self.sides == 2)
        return bounds


boundaries = lru_cache(maxsize=256)(Boundaries)


def chain_below(correlations: Floats) -> list[float]:
    """Between neighbouring looks, the correlations of a Markov chain in which no two looks are more alike than these.

    By Slepian's inequality, boundaries for that chain hold their size under these correlations too.
    """
    links: list[float] = []
    for look in range(1, len(correlations)):
        so_far = ((correlations[earlier, look], prod(links[earlier:])) for earlier in range(look))
        links.append(min(float(limit / carried) for limit, carried in so_far if carried))
    return links
