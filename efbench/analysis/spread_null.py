"""The null of the ranks in a screen, which learns from all the features how unequal the arms' spreads are.

One feature cannot tell a shifted arm from a small, wide arm that fell on one side by chance, so its own bound must
allow for both. Many features can: for each wide arm that falls on one side, hundreds straddle the other arm.
"""

from typing import NamedTuple, Self

import numpy as np

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.methods.contract import Alternative
from efbench.methods.null import FEWEST_BEYOND, PermutationNull
from efbench.methods.rank_bound import Ranks, one_relabelling
from efbench.models.npmle import pooled_fits

_DRAWS_EACH, _FEWEST_DRAWS = 100, 100_000
_MOST_SUBJECTS = 50
"""The mean of more is as good as normal."""
_UNIFORM, _WIDEST = 1 / 12, 1 / 4
"""The variance of a placement between equal arms, and of one that is always 0 or 1."""


class Spread(NamedTuple):
    """A feature's rank statistic, with its variances as shares of Wilcoxon's."""

    statistic: float
    least_tail: float
    subjects: int
    """In the smaller arm, or in the wider of two arms of one size."""
    their_variance: float
    others_variance: float
    others: int

    @classmethod
    def of(cls, arms: TwoArms, floor: Floats, horizon: Floats) -> Self:
        ranks = Ranks.of(arms, pooled_fits(arms), floor, horizon)
        variances = (ranks.variances[:, 0] / max(ranks.pooled_variance[0], 1e-30)).tolist()
        small, large = sorted(zip([arms.x.n, arms.y.n], variances, strict=True), key=lambda arm: (arm[0], -arm[1]))
        return cls(float(ranks.statistic[0]), one_relabelling(arms), small[0], small[1], large[1], large[0])

    def null_statistics(self, count: int, rng: np.random.Generator) -> Floats:
        """At a precedence of ½, for placements from the symmetric beta distribution that has this spread."""
        wilcoxons, drawn = _UNIFORM * (1 / self.subjects + 1 / self.others), np.clip(self.subjects, 2, _MOST_SUBJECTS)
        spread = np.clip(self.their_variance * wilcoxons * self.subjects, _WIDEST / 1000, _WIDEST * 0.999)
        shape, others = (_WIDEST / spread - 1) / 2, self.others_variance * wilcoxons
        placements = rng.beta(shape, shape, (count, drawn)) - 0.5
        excess = placements.mean(axis=1) * np.sqrt(drawn / self.subjects) + rng.normal(0, np.sqrt(others), count)
        own = placements.var(axis=1, ddof=1) / self.subjects + others
        return np.asarray(excess / np.sqrt(np.maximum(own, wilcoxons)))


def pooled_pvalues(spreads: list[Spread], own_bounds: Floats, alternative: Alternative) -> Floats:
    """They hold on average over the features, which is what the false discovery rate needs."""
    rng = np.random.default_rng(0)  # It only integrates, so the user's seed has no part in it.
    count = max(_DRAWS_EACH, _FEWEST_DRAWS // len(spreads))
    null = PermutationNull(np.concatenate([spread.null_statistics(count, rng) for spread in spreads]), alternative)
    observed, least = np.array([(spread.statistic, spread.least_tail) for spread in spreads]).T
    pvalues = null.pvalues(observed)
    pvalues = np.where(null.exceedances(observed) < FEWEST_BEYOND, np.minimum(pvalues, own_bounds), pvalues)
    # A feature's own part of the null cannot vouch for it, since an extreme feature looks narrow.
    pvalues = np.maximum(pvalues, own_bounds / len(spreads))
    return np.asarray(np.maximum(pvalues, np.minimum(least * (2 if alternative == "two-sided" else 1), 1)))
