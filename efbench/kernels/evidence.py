"""The statistic of `adaptive-dpm`: a mean of likelihood ratios for the labels, given the pooled data.

Scores a_i are log odds of being in Y, so with S their sum over Y, the labels' likelihood ratio is exp(S) / E exp(S).
Three things are added to that:

- S is shrunk where Welch's variance exceeds the permutation variance, as when a small arm is the wide one.
- Past its own expected deviate μ, a score's ratio is that of the effect which fits best: it gains (Z − μ)² / 2.
- A score counts only so far as it leaves no change of spread unexplained. The ranks take its place.
"""

import math
from typing import NamedTuple

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.kernels.jit import kernel

RANKS, ALTERNATIVES, SCORES = 0, 6, 8
"""The ranks are the first alternative, and the scores after the last are those of a change of spread."""
COLUMNS = 2 * SCORES
"""A subject's row holds its scores, and then what each adds to Welch's variance."""
RANKS_SHARE = 0.75
"""Of the weight that a score loses so, the share that goes to the ranks. With all of it they would reject too often."""
CONTRADICTION = 1.0
"""No score counts for a direction that the ranks oppose by more than so many standard deviations."""


class Constants(NamedTuple):
    """For each score. None depends on the labels."""

    variance: Floats
    welch_base: Floats
    """Welch's variance, less the members' part of it."""
    correlation: Floats
    """With each other score."""
    weight: Floats
    spread_odds: Floats
    log_mean_up: Floats
    log_mean_down: Floats
    """log E exp(S), and log E exp(−S)."""


class Parts(NamedTuple):
    """What the last labelling's statistic was made of."""

    sums: Floats
    z: Floats
    up: Floats
    down: Floats
    """Each alternative's log likelihood ratio, for Y larger and for Y smaller."""
    trust: Floats
    """The weight that it kept."""

    @classmethod
    def empty(cls) -> "Parts":
        return cls(np.empty(COLUMNS), np.empty(SCORES), *np.empty((3, ALTERNATIVES)))


@kernel()
def choose_members(subjects: Ints, sizes: Ints, counts: Ints, members: Ints) -> None:
    """Turn each row's random bits into `counts` subjects from each stratum, by a partial shuffle of `subjects`."""
    for row in range(len(members)):
        start = filled = 0
        for stratum in range(sizes.size):
            for drawn in range(counts[stratum]):
                bits, left = np.uint64(members[row, filled]) >> np.uint64(24), np.uint64(sizes[stratum] - drawn)
                here = np.uint64(start + drawn)
                there = here + (bits * left >> np.uint64(40))
                subjects[here], subjects[there] = subjects[there], subjects[here]
                members[row, filled] = subjects[here]
                filled += 1
            start += sizes[stratum]


@kernel()
def weigh(table: Floats, constants: Constants, members: Ints, parts: Parts, statistics: Floats) -> None:
    """±√(2 log(1 + the mean ratio)) for each row of `members`, with the sign of the likelier direction."""
    sums, z = parts.sums, parts.z
    for row in range(len(members)):
        for column in range(COLUMNS):
            sums[column] = 0.0
        for member in members[row]:
            for column in range(COLUMNS):
                sums[column] += table[np.uint64(member), column]
        for k in range(SCORES):
            z[k] = sums[k] / math.sqrt(max(constants.variance[k], constants.welch_base[k] + sums[SCORES + k]))
        _log_ratios(constants, parts)
        _trust(constants, parts)
        rising = _log_mean(parts.up, parts.trust) if z[RANKS] > -CONTRADICTION else -np.inf
        falling = _log_mean(parts.down, parts.trust) if z[RANKS] < CONTRADICTION else -np.inf
        top = max(rising, falling, 0.0)
        size = math.sqrt(2 * (top + math.log(math.exp(-top) + math.exp(rising - top) + math.exp(falling - top))))
        statistics[row] = size if rising > falling else -size


@kernel(inline=True)
def _log_ratios(constants: Constants, parts: Parts) -> None:
    for k in range(ALTERNATIVES):
        z, expected = parts.z[k], math.sqrt(constants.variance[k])
        parts.up[k] = expected * z - constants.log_mean_up[k] + max(z - expected, 0.0) ** 2 / 2
        parts.down[k] = -expected * z - constants.log_mean_down[k] + max(-z - expected, 0.0) ** 2 / 2


@kernel(inline=True)
def _trust(constants: Constants, parts: Parts) -> None:
    """Given an alternative's deviate, what is left of a spread's is standard normal if that alternative is true."""
    parts.trust[RANKS] = constants.weight[RANKS]
    for k in range(RANKS + 1, ALTERNATIVES):
        unexplained = 0.0
        for spread in range(ALTERNATIVES, SCORES):
            correlation = constants.correlation[k, spread]
            residual = parts.z[spread] - correlation * parts.z[k]
            unexplained = max(unexplained, residual**2 / max(1 - correlation**2, 1e-6))
        parts.trust[k] = constants.weight[k] / (1 + constants.spread_odds[k] * math.exp(unexplained / 2))
        parts.trust[RANKS] += RANKS_SHARE * (constants.weight[k] - parts.trust[k])


@kernel(inline=True)
def _log_mean(logs: Floats, weights: Floats) -> float:
    top, total = -np.inf, 0.0
    for k in range(ALTERNATIVES):
        if weights[k] > 0:
            top = max(top, logs[k])
    for k in range(ALTERNATIVES):
        if weights[k] > 0:
            total += weights[k] * math.exp(logs[k] - top)
    return top + math.log(total) if total > 0 else -np.inf
