"""The one rule that holds the tests of the precedence to their size: none may claim more than the ranks alone support.

A prior, a chain that has not mixed, or a variance that rests on three events can each make a method sure of an order
that the data do not show. The ranks need no model, so their p-value is a bound on how small a method's own can be.
"""

from dataclasses import dataclass
from math import exp, lgamma
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from efbench.arrays import Bools, Floats
from efbench.data.arms import TwoArms
from efbench.estimands.precedence import PRECEDENCE
from efbench.kernels.placements import PooledFits, RankMoments, rank_moments
from efbench.methods.asymptotic import standardised, wilson_interval
from efbench.methods.contract import Method, Request, Results, Rule, Status, pvalue_from_tails
from efbench.models.npmle import npmle_precedences, pooled_fits
from efbench.models.scale import inner_points

UNSEEN_EVENTS = 4
"""An arm that shows no variance may yet have that of so many events: where fewer are due, none is no surprise."""
MODEL_SHARE = 0.8
"""A test that nearly holds its size alone may go down to this share of the ranks' p-value, and so keeps its power."""
_NPMLE_ERROR = 1e-7
_STEPS_TO_AN_END = 4


def hold_to_ranks(method: Method, arms: TwoArms, request: Request, results: Results, shares: Floats) -> None:
    """Raise each p-value to its row's share of the ranks' p-value, and widen the intervals to agree."""
    rows = np.flatnonzero((shares > 0) & (results.status == Status.OK))
    if not rows.size:
        return
    arms, estimate, share = arms if rows.size == arms.batch_size else arms[rows], results.estimate[rows], shares[rows]
    fits, null = pooled_fits(arms), PRECEDENCE.under_null(request.margin)
    floors, horizons = (limits[rows] for limits in results.resolutions.bounds)
    ranks = Ranks.of(arms, fits, floors, horizons)
    # An estimate that a prior draws towards ½ would refute margins far from ½ by that alone.
    if (shrunk := method.shrinks(arms)).any():
        estimate[shrunk] = npmle_precedences(arms if shrunk.all() else arms[shrunk], floors[shrunk], horizons[shrunk])
    if null != PRECEDENCE.null:
        tails = share * ranks.tails_at(null, estimate)
    else:
        values = _tails_of_values(arms)
        tails = ranks.tails(values)
        # The few subjects past an automatic limit may support the order too. Past a stated one they may be many.
        if results.resolutions.limited[rows].any() and method.ranks_past_limits and not method.stated_limits:
            tails = np.minimum(tails, Ranks.of(arms, fits).tails(values))
        tails = np.maximum(share * tails, one_relabelling(arms))
    less, greater = tails
    bound = pvalue_from_tails(less, greater, request.alternative)
    results.rule[rows[bound > results.pvalue[rows]]] = Rule.RANKS
    results.pvalue[rows] = np.fmax(results.pvalue[rows], bound)
    if not method.assumes_direction:  # Such a method's interval is no test.
        level = method.level
        lower, upper = ranks.interval(estimate, np.maximum(1 - (1 - level) / share, 0))
        # Whether an end passes the null is for the test itself to say.
        lower = np.where(less > (1 - level) / 2, np.minimum(lower, null), np.maximum(lower, np.nextafter(null, 1)))
        upper = np.where(greater > (1 - level) / 2, np.maximum(upper, null), np.minimum(upper, np.nextafter(null, 0)))
        results.lower[rows] = np.minimum(results.lower[rows], lower)
        results.upper[rows] = np.maximum(results.upper[rows], upper)


def cannot_order(arms: TwoArms) -> Bools:
    """The data sets whose arms were seen only at visits that never meet, and that one distribution fits in full."""
    apart = np.zeros(arms.batch_size, dtype=bool)
    for row in np.flatnonzero(~arms.pooled.exact.any(axis=1)):
        ends_x, ends_y = (np.append(arm.lower[row], arm.upper[row]) for arm in (arms.x, arms.y))
        shared = np.intersect1d(ends_x, ends_y)
        # A common start, such as time 0, is no visit.
        apart[row] = not ((shared >= arms.pooled.upper[row].min()) & np.isfinite(shared)).any()
    if apart.any():
        chosen = arms[apart]
        apart[apart] = Ranks.of(chosen, pooled_fits(chosen)).excess == 0
    return apart


@dataclass(frozen=True)
class Ranks:
    """The precedence of a batch's ranks, with two views of its variance. A p-value must pass under both."""

    arms: TwoArms
    excess: Floats
    """Over ½. Censoring shrinks it, by about the factor `shrinkage`."""
    shrinkage: Floats
    variances: Floats
    """Two rows: each arm's share of `own_variance`."""
    freedom: Floats
    third_cumulant: Floats
    pooled_variance: Floats
    """Wilcoxon's. It allows for an arm that happens to show few events."""
    most_variance: Floats
    """The most that the arms' own placements leave plausible. The pooled variance counts only up to this."""
    jump: Floats
    """The ranks' third moment over their variance: where few subjects stand out, how far the rank of one does."""
    sparser_shrinkage: Floats
    """`shrinkage`, or less where the smaller arm is the more censored."""

    @classmethod
    def of(
        cls, arms: TwoArms, fits: PooledFits, floors: Floats | float = -np.inf, horizons: Floats | float = np.inf
    ) -> Self:
        """Values are tied beyond each data set's floor and horizon."""
        n_x, n_y = arms.x.n, arms.y.n
        found = RankMoments(*np.empty((11, arms.batch_size)))
        rank_moments(fits, np.full(arms.batch_size, floors), np.full(arms.batch_size, horizons), n_x, found)

        freedoms = np.maximum([[n_x - 1], [n_y - 1]], 1)
        squares, divisors = np.array([found.squares_x, found.squares_y]), freedoms * [[n_x], [n_y]]
        shares = np.maximum(squares / divisors, _NPMLE_ERROR**4)
        most = (np.sqrt(squares) + UNSEEN_EVENTS**0.5 * found.reach) ** 2 / divisors
        # Where censoring differs, it is mostly the smaller arm's that sets the variance.
        seen_x, seen_y = np.maximum(found.uncensored_variance - [found.hidden_x, found.hidden_y], 0)
        by_arm = seen_x * seen_y * arms.n / np.maximum(n_x * seen_x + n_y * seen_y, 1e-30)
        whole, skew = np.maximum(found.uncensored_variance, 1e-30), found.rank_cubes / arms.n
        return cls(
            arms=arms,
            excess=np.where(np.abs(found.excess) < _NPMLE_ERROR / arms.n, 0, found.excess),
            shrinkage=np.maximum(found.rank_variance / whole, _NPMLE_ERROR),
            variances=shares,
            freedom=shares.sum(axis=0) ** 2 / (shares**2 / freedoms).sum(axis=0),
            third_cumulant=found.cubes_y / n_y**3 - found.cubes_x / n_x**3,
            pooled_variance=np.maximum(found.rank_variance, by_arm) * (1 / n_x + 1 / n_y),
            most_variance=most.sum(axis=0),
            jump=skew / np.maximum(found.rank_variance, 1e-30),
            sparser_shrinkage=np.maximum(np.minimum(found.rank_variance, by_arm) / whole, _NPMLE_ERROR),
        )

    @property
    def own_variance(self) -> Floats:
        """Brunner and Munzel's, from each arm's own placements. It allows for unequal spread and unequal censoring."""
        return np.asarray(self.variances.sum(axis=0))

    @property
    def statistic(self) -> Floats:
        """The excess, standardised by the larger variance."""
        variance = np.maximum(self.own_variance, np.minimum(self.pooled_variance, self.most_variance))
        return standardised(self.excess, variance)

    def tails(self, of_values: Floats) -> Floats:
        """Two rows: the p-values for a precedence above ½, and for one below."""
        excess = np.array([self.excess, -self.excess])
        any_spread = np.minimum(self._at_any_spread(excess, PRECEDENCE.null), of_values)
        return np.maximum(self._by_variance(excess, PRECEDENCE.null), any_spread)

    def tails_at(self, margin: float, estimate: Floats) -> Floats:
        """The same for another null. Censoring shrinks the excess, so it takes an `estimate` without a prior."""
        gaps = np.array([estimate - margin, margin - estimate])
        excess, seen = self.shrinkage * gaps, self.sparser_shrinkage * gaps
        at_margin = ndtr(-standardised(seen, self._variance_at(margin, estimate)))
        tails = [self._by_variance(excess, margin), self._at_any_spread(excess, margin), at_margin]
        return np.asarray(np.max(tails, axis=0))

    def interval(self, estimate: Floats, level: Floats) -> tuple[Floats, Floats]:
        """The margins that one variance or another does not reject."""
        z, t = ndtri((1 + level) / 2), stdtrit(self.freedom, (1 + level) / 2)
        own, most = (t * np.sqrt(self.own_variance), z * np.sqrt(self.most_variance)) / self.shrinkage
        lower, upper = wilson_interval(estimate, z**2 * 4 * self.pooled_variance / self.shrinkage**2)
        lower = np.minimum(estimate - own, np.maximum(lower, estimate - most))
        upper = np.maximum(estimate + own, np.minimum(upper, estimate + most))
        ends = np.clip([lower, upper], 0, 1)
        for _ in range(_STEPS_TO_AN_END):
            reach = z * np.sqrt(self._variance_at(ends, estimate)) / self.sparser_shrinkage
            ends = np.clip([np.minimum(lower, estimate - reach[0]), np.maximum(upper, estimate + reach[1])], 0, 1)
        return ends[0], ends[1]

    def variance_of_counts(self, margin: Floats | float, estimate: Floats) -> Floats:
        """With as many events in each arm as are likeliest at the margin, as in Farrington and Manning's test.

        For Poisson counts that each move the excess by a and by −b, that variance V solves
        V² − V (P + (a − b) Δ) = a b Δ (Δ − D), where P is the pooled variance, D the excess, and Δ its null value.
        """
        due, short = self.sparser_shrinkage * (margin - PRECEDENCE.null), self.sparser_shrinkage * (margin - estimate)
        a, b = -self.jump / self.arms.x.n, -self.jump / self.arms.y.n
        half = (self._pooled_at(margin) + (a - b) * due) / 2
        return np.asarray(half + np.sqrt(np.maximum(half**2 + a * b * due * short, 0)))

    def _variance_at(self, margin: Floats | float, estimate: Floats) -> Floats:
        """Arms of unequal spread are skewed each in its own way, which the pooled counts do not show."""
        own = self.own_variance + 2 / 3 * self.third_cumulant / self.own_variance * self.shrinkage * (margin - estimate)
        own *= (self.sparser_shrinkage / self.shrinkage) ** 2
        return np.asarray(np.maximum(np.maximum(self.variance_of_counts(margin, estimate), own), 0))

    def _unskewed(self, excess: Floats) -> Floats:
        """The own variance, less what the excess itself adds to it, as extra events do (Johnson's correction)."""
        added = 2 / 3 * self.third_cumulant * excess * [[1], [-1]] / self.own_variance
        return np.asarray(self.own_variance - np.clip(added, 0, 2 / 3 * self.own_variance))

    def _pooled_at(self, null: Floats | float) -> Floats:
        return np.asarray(np.minimum(self.pooled_variance * 4 * null * (1 - null), self.most_variance))

    def _by_variance(self, excess: Floats, null: float) -> Floats:
        own_tails = stdtr(self.freedom, -excess / np.sqrt(self._unskewed(excess)))
        return np.asarray(np.maximum(own_tails, ndtr(-standardised(excess, self._pooled_at(null)))))

    def _at_any_spread(self, excess: Floats, null: float) -> Floats:
        """A small arm of wide spread falls on one side of the other as often as so many coins agree."""
        smaller, larger = sorted([self.arms.x.n, self.arms.y.n])
        coins = smaller * (1 + smaller / larger)  # Between arms of one size, either may be the wide one.
        tails = ndtr(-excess / np.sqrt(self._unskewed(excess) + excess**2 / coins))
        return np.asarray(np.maximum(tails, np.array([[null], [1 - null]]) ** smaller))


def one_relabelling(arms: TwoArms) -> float:
    """The chance of the observed split of the subjects, below which no tail can go."""
    return exp(lgamma(arms.x.n + 1) + lgamma(arms.y.n + 1) - lgamma(arms.n + 1))


def _tails_of_values(arms: TwoArms) -> Floats:
    """Ranks cannot see that a small arm is in fact narrow, but values can: Welch's test, of the logs if they exist."""
    values = inner_points(arms.pooled)
    values[np.isnan(values)] = 0
    positive = values.min(axis=1) > 0
    values[positive] = np.log(values[positive])
    values /= np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-300)
    x, y = np.split(values, [arms.x.n], axis=1)
    if (smaller := min(arms.x.n, arms.y.n)) < 2:
        return np.ones((2, arms.batch_size))
    # A few values often lie close together by chance, so the smaller arm is taken as no narrower than the larger.
    variance_x, variance_y = x.var(axis=1, ddof=1), y.var(axis=1, ddof=1)
    if arms.x.n != arms.y.n:
        widest = np.maximum(variance_x, variance_y)
        variance_x, variance_y = (widest, variance_y) if arms.x.n == smaller else (variance_x, widest)
    share_x, share_y = np.maximum([variance_x / arms.x.n, variance_y / arms.y.n], 1e-100)
    freedom = (share_x + share_y) ** 2 / (share_x**2 / (arms.x.n - 1) + share_y**2 / (arms.y.n - 1))
    t = (y.mean(axis=1) - x.mean(axis=1)) / np.sqrt(share_x + share_y)
    return np.asarray(stdtr(freedom, [-t, t]))
