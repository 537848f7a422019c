"""The Wilcoxon-Mann-Whitney test."""

from functools import lru_cache
from math import gcd
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.risk import empty_table, risk_table, sorted_keys
from efbench.data.strata import by_stratum
from efbench.errors import InputError
from efbench.estimands.precedence import PRECEDENCE
from efbench.kernels.ranks import PlacementSums, placement_sums
from efbench.kernels.tally import EVENTS_X, EVENTS_Y
from efbench.methods.asymptotic import mark_uninformative, precedence_interval, standardised, wald_interval, z_test
from efbench.methods.contract import Alternative, Method, Request, Results, Rule, directed

_EXACT_BELOW = 50
_MOST_EXACT_STEPS = 4e9


class Placements(NamedTuple):
    pairs: Floats
    """Mann and Whitney's U: the pairs with X < Y, and half of the tied ones."""
    variance_x: Floats
    """X's share of DeLong's variance of the precedence."""
    variance_y: Floats
    ties: Floats
    """The sum of t³ − t over groups of t tied values."""


def placements(keys: Floats, n_x: int) -> Placements:
    n_y = keys.shape[1] - n_x
    sums = PlacementSums(*np.empty((4, len(keys))))
    placement_sums(keys, n_x, empty_table(keys), sums)
    variance_x = sums.squares_x / float(n_y**2 * n_x * max(n_x - 1, 1))
    variance_y = sums.squares_y / float(n_x**2 * n_y * max(n_y - 1, 1))
    return Placements(sums.pairs, variance_x, variance_y, sums.ties)


class Wilcoxon(Method):
    """The Wilcoxon-Mann-Whitney rank-sum test; within strata, van Elteren's."""

    name = "wilcoxon"
    estimand = PRECEDENCE
    tests_distribution = takes_strata = True

    exact: bool | Literal["auto"] = Field(
        default="auto", description="`auto` is exact when both arms are below 50 and nothing is tied."
    )
    continuity: bool = Field(default=True, description="Correct the normal approximation for continuity.")
    interval: Literal["logit", "wald"] = Field(default="logit", description="The scale of DeLong's interval.")

    def check_design(self, n_x: int, n_y: int, continuous: bool, alternative: Alternative) -> None:
        if self.exact is True and continuous:  # Ties make the sum shorter, so only the data can tell.
            n, drawn = n_x + n_y, min(n_x, n_y)
            _check_steps(n, drawn, top=drawn * (2 * n - drawn - 1) // 2)

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        if arms.strata is not None:
            return self._van_elteren(arms, request)
        keys = sorted_keys(arms)
        found = placements(keys, arms.x.n)
        excess, variance = _null_moments(found, arms.x.n, arms.y.n)
        estimate = found.pairs / (arms.x.n * arms.y.n)
        lower, upper = self._interval(estimate, found.variance_x + found.variance_y, min(arms.x.n, arms.y.n))
        results = Results.of(
            len(keys), statistic=standardised(excess, variance), estimate=estimate, lower=lower, upper=upper
        )
        evidence = directed(excess, request.alternative)
        untied = found.ties == 0
        exact = (
            untied & (max(arms.x.n, arms.y.n) < _EXACT_BELOW)
            if self.exact == "auto"
            else np.full(len(keys), self.exact)
        )
        results.rule[exact] = Rule.EXACT
        tail = ndtr(-standardised(evidence[~exact] - self.continuity / 2, variance[~exact]))
        results.pvalue[~exact] = np.minimum(1, 2 * tail) if request.alternative == "two-sided" else tail
        if (shared := exact & untied).any():
            results.pvalue[shared] = _exact_pvalues(np.ones(arms.n), arms.x.n, evidence[shared], request.alternative)
        for row in np.flatnonzero(exact & ~untied & (variance > 0)):
            groups = risk_table(keys[row], arms.x.n)[[EVENTS_X, EVENTS_Y]].sum(axis=0)
            results.pvalue[row] = _exact_pvalues(groups, arms.x.n, evidence[row], request.alternative)
        mark_uninformative(results, variance <= 0)
        return results

    def _van_elteren(self, arms: TwoArms, request: Request) -> Results:
        """Each stratum's U counts for 1 / (n + 1). The estimate is the strata's precedences, weighted to match."""
        if self.exact is True:
            raise InputError("wilcoxon has no `exact` test within strata; use `calibration: permutation`")
        sums, weight, fewest = np.zeros((3, arms.batch_size)), 0.0, 0
        for strata in by_stratum(arms):
            n_x, n_y = strata.arms.x.n, strata.arms.y.n
            found, share = placements(sorted_keys(strata.arms), n_x), 1 / (n_x + n_y + 1)
            excess, null_variance = _null_moments(found, n_x, n_y)
            # One subject shows no variance, so there that of the null stands in for DeLong's.
            variance = (found.variance_x + found.variance_y) * (n_x * n_y) ** 2 if min(n_x, n_y) > 1 else null_variance
            sums += [strata.total(part) for part in (excess * share, null_variance * share**2, variance * share**2)]
            weight, fewest = weight + strata.count * n_x * n_y * share, fewest + strata.count * min(n_x, n_y)
        if not fewest:
            return z_test(sums[0], sums[1], request.alternative)
        estimate = np.clip(PRECEDENCE.null + sums[0] / weight, 0, 1)
        lower, upper = self._interval(estimate, sums[2] / weight**2, fewest)
        return z_test(sums[0], sums[1], request.alternative, estimate=estimate, lower=lower, upper=upper)

    def batch_statistics(self, arms: TwoArms, request: Request) -> Floats:
        if arms.strata is not None:
            return super().batch_statistics(arms, request)
        return standardised(*_null_moments(placements(sorted_keys(arms), arms.x.n), arms.x.n, arms.y.n))

    def _interval(self, estimate: Floats, variance: Floats, n: int) -> tuple[Floats, Floats]:
        if self.interval == "logit":
            return precedence_interval(estimate, variance * (n > 1), self.level, n)
        lower, upper = wald_interval(estimate, variance, self.level)
        return np.maximum(lower, 0), np.minimum(upper, 1)


def _null_moments(found: Placements, n_x: int, n_y: int) -> tuple[Floats, Floats]:
    """U less its null mean, and its null variance given the ties."""
    n = float(n_x + n_y)
    all_tied = n * n * n - n
    return found.pairs - n_x * n_y / 2, n_x * n_y * (n + 1) / 12 * (1 - found.ties / all_tied)


def _exact_pvalues(groups: Floats, n_x: int, evidence: Floats, alternative: Alternative) -> Floats:
    """P-values over all relabellings, given the sizes of the groups of tied values in order."""
    values, tail = _exact_tail(tuple(groups.astype(int).tolist()), n_x, alternative)
    return tail[np.searchsorted(values, evidence)]


@lru_cache(maxsize=64)
def _exact_tail(groups: tuple[int, ...], n_x: int, alternative: Alternative) -> tuple[Floats, Floats]:
    """The values that the directed excess of U can take, in order, and the chance of each or more."""
    n = sum(groups)
    drawn = min(n_x, n - n_x)
    doubled_ranks = np.repeat(2 * np.cumsum(groups) - groups + 1, groups)
    smallest = int(doubled_ranks[0])
    step = gcd(*(doubled_ranks - smallest).tolist())
    ways = _subset_sums(((doubled_ranks - smallest) // step).tolist(), drawn)
    excess = (drawn * smallest + step * np.arange(ways.size) - drawn * (n + 1)) / 2
    evidence = directed(-excess if drawn == n_x else excess, alternative)
    order = np.argsort(evidence)
    tail = np.cumsum(ways[order][::-1])[::-1]
    return evidence[order], tail / tail[0]


def _check_steps(n: int, drawn: int, top: int) -> None:
    if n * drawn * top > _MOST_EXACT_STEPS:
        raise InputError("wilcoxon: the arms are too large for `exact`; use `calibration: permutation`")


def _subset_sums(scores: list[int], drawn: int) -> Floats:
    """How many subsets of `drawn` of the increasing scores have each sum."""
    top = sum(scores[-drawn:])
    _check_steps(len(scores), drawn, top)
    ways = np.zeros((drawn + 1, top + 1))
    ways[0, 0] = 1
    for seen, score in enumerate(scores):
        # Only subsets that can still be completed, and only the sums that they can have reached.
        for size in range(min(seen, drawn - 1), max(drawn - len(scores) + seen, 0) - 1, -1):
            reach = min(size * score, top - score) + 1
            ways[size + 1, score : score + reach] += ways[size, :reach]
    return np.array(ways[drawn])
