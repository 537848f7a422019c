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
_SIGNS = 5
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
    def of_each(cls, arms: TwoArms, floors: Floats, horizons: Floats) -> list[Self]:
        ranks, spreads, least = Ranks.of(arms, pooled_fits(arms), floors, horizons), [], one_relabelling(arms)
        shares = ranks.variances / np.maximum(ranks.pooled_variance, 1e-30)
        for statistic, variances in zip(ranks.statistic.tolist(), shares.T.tolist(), strict=True):
            small, large = sorted(zip([arms.x.n, arms.y.n], variances, strict=True), key=lambda arm: (arm[0], -arm[1]))
            spreads.append(cls(statistic, least, small[0], small[1], large[1], large[0]))
        return spreads

    def null_statistics(self, count: int, rng: np.random.Generator) -> Floats:
        """At a precedence of ½, for placements from the symmetric beta distribution that has this spread."""
        wilcoxons = _UNIFORM * (1 / self.subjects + 1 / self.others)
        drawn = min(max(self.subjects, 2), _MOST_SUBJECTS)
        spread = min(max(self.their_variance * wilcoxons * self.subjects, _WIDEST / 1000), _WIDEST * 0.999)
        shape, others = (_WIDEST / spread - 1) / 2, self.others_variance * wilcoxons
        # The placements are symmetric, so each draw of them serves under several choices of their signs.
        placements = rng.beta(shape, shape, (count // _SIGNS, drawn)) - 0.5
        means = placements @ np.copysign(1 / drawn, rng.random((drawn, _SIGNS)) - 0.5)
        variances = ((placements**2).sum(axis=1, keepdims=True) - drawn * means**2) / (drawn - 1)
        excess = means * np.sqrt(drawn / self.subjects) + rng.normal(0, np.sqrt(others), means.shape)
        return np.asarray(excess / np.sqrt(np.maximum(variances / self.subjects + others, wilcoxons))).ravel()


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
