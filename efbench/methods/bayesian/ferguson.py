"""Shang and Reilly's extended Ferguson tests: reject when the credible interval for the precedence excludes ½."""

import numpy as np
from scipy.special import ndtri

from efbench.arrays import Bools, Floats, Ints
from efbench.data.arms import TwoArms
from efbench.data.resolution import Resolutions
from efbench.data.risk import empty_table, followed_until, known_until, sorted_keys
from efbench.estimands.precedence import PRECEDENCE
from efbench.kernels.dirichlet import Moments, moments
from efbench.kernels.linearised import Aim
from efbench.methods.bayesian.curves import Curves
from efbench.methods.bayesian.fit import smallest_sd
from efbench.methods.bayesian.posterior_test import BayesianTest, is_near
from efbench.methods.contract import Precise, Request, Results, Sharing, Status, pvalue_from_tails
from efbench.methods.horizons import refuse_extrapolation
from efbench.methods.rank_bound import MODEL_SHARE
from efbench.models.contract import Length
from efbench.models.dirichlet import GibbsChain, has_closed_form
from efbench.models.dpm import precedence_cumulants
from efbench.models.mixture_data import MixtureData
from efbench.models.priors import DirichletPrior, MixturePrior
from efbench.models.scale import Transform

NEAR = 2.5
"""Within this factor of the level, a p-value needs a curve that is close, or else a count of draws."""
SMALLEST_SHARE = 1e-3
"""A curve gives no p-value below this share of the level, for its far tail is a guess."""


class FergusonTest(BayesianTest):
    """The extended Ferguson test with {model}."""

    takes_margin = True
    ranks_past_limits = True

    def rank_shares(self, arms: TwoArms) -> Floats:
        """A discrete posterior is too narrow in small samples, where a smooth one has its prior to steady it."""
        return np.full(arms.batch_size, 1 if self.model.discrete else MODEL_SHARE)

    def shrinks(self, arms: TwoArms) -> Bools:
        return np.ones(arms.batch_size, dtype=bool)

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        results = super().evaluate(arms, request)
        # What the data cannot order draws the precedence towards ½, which would refute a margin with no evidence.
        if request.margin is not None and self.stated_horizon is not None:
            refuse_extrapolation(self, results, np.full(arms.batch_size, self.stated_horizon), known_until(arms))
        return results

    def wants_cumulants(self, request: Request) -> bool:
        return not (self.draws or self.permutes or request.precise is Precise.EVERYTHING)

    def test_by_cumulants(
        self, cumulants: Floats, rows: Bools, arms: TwoArms, request: Request, results: Results
    ) -> Bools:
        """Fill in the results of those `rows` for which a curve will do, and return the others."""
        curves, null = Curves.of(cumulants), PRECEDENCE.under_null(request.margin)
        below, above, lower, upper = curves.tails(null, self.level)
        pvalue = np.maximum(pvalue_from_tails(below, above, request.alternative), SMALLEST_SHARE * request.alpha)
        close = curves.close(min(arms.x.n, arms.y.n), _critical(request))
        # A caller that makes its own null reads only the statistic.
        done = rows & curves.fair & (close | ~is_near(pvalue, request.alpha, NEAR) | (request.sharing is Sharing.LATER))
        results.estimate[done], results.statistic[done] = curves.mean[done], ((curves.mean - null) / curves.sd)[done]
        results.pvalue[done] = pvalue[done]
        results.lower[done], results.upper[done] = np.clip([lower[done], upper[done]], 0, 1)
        return rows & ~done


class MixtureTest(FergusonTest):
    """The extended Ferguson test with {model}."""

    prior: MixturePrior
    transform: Transform

    def test_rows(self, rows: Bools, arms: TwoArms, limits: Resolutions, request: Request, results: Results) -> None:
        if self.wants_cumulants(request) and rows.any():
            data, cumulants = MixtureData.of(arms.pooled[rows], self.transform), np.full((rows.size, 4), np.nan)
            cumulants[rows] = precedence_cumulants(
                data, arms.x.n, limits.of_rows(rows), self.prior, request.seeds[rows], _aim(request)
            )
            rows = self.test_by_cumulants(cumulants, rows, arms, request, results)
        super().test_rows(rows, arms, limits, request, results)


class DirichletTest(FergusonTest):
    """The extended Ferguson test with {model}."""

    prior: DirichletPrior

    def test_rows(self, rows: Bools, arms: TwoArms, limits: Resolutions, request: Request, results: Results) -> None:
        exact, found = rows & self._closed_form(arms), _exact_moments(arms, limits.horizon)
        if self.wants_cumulants(request):
            cumulants = np.where(exact[:, None], found.cumulants, np.nan)
            for row, fit in self.fits(rows & ~exact, arms, limits, request):
                chain = fit.model.chain(fit.seed, fit.rows_x, fit.rows_y, Length(0, 0))
                if isinstance(chain, GibbsChain):
                    cumulants[row] = chain.cumulants(fit.resolution, _aim(request))
            rows = self.test_by_cumulants(cumulants, rows, arms, request, results)
        super().test_rows(rows, arms, limits, request, results)
        exact &= results.status == Status.OK
        results.estimate[exact], results.statistic[exact] = (
            found.cumulants[exact, 0],
            _statistics(arms, found, request)[exact],
        )

    def statistics(self, arms: TwoArms, orders: Ints, request: Request) -> Floats:
        if self._closed_form(arms):
            relabelled = arms.relabelled(orders)
            return _statistics(relabelled, _exact_moments(relabelled, self.limits(relabelled)[1]), request)
        return super().statistics(arms, orders, request)

    def limits(self, arms: TwoArms) -> tuple[Floats, Floats]:
        floors, horizons = super().limits(arms)
        # A discrete posterior says nothing of the order of values past the end of an arm's follow-up.
        ends = known_until(arms)
        if (sampled := ~self._closed_form(arms)).any():
            ends[sampled] = np.minimum(followed_until(arms.x[sampled]), followed_until(arms.y[sampled]))
        return floors, np.minimum(horizons, ends)

    def is_costly(self, arms: TwoArms) -> bool:
        return not self._closed_form(arms)

    def shrinks(self, arms: TwoArms) -> Bools:
        return ~self._closed_form(arms)

    def _closed_form(self, arms: TwoArms) -> Bools:
        mass = self.prior.mass
        return has_closed_form(arms.x, mass) & has_closed_form(arms.y, mass) & isinstance(self.floor, str)


def _critical(request: Request) -> float:
    return float(-ndtri(request.alpha / 2 if request.alternative == "two-sided" else request.alpha))


def _aim(request: Request) -> Aim:
    return Aim(PRECEDENCE.under_null(request.margin), _critical(request), request.precise is Precise.STATISTIC)


def _exact_moments(arms: TwoArms, horizons: Floats) -> Moments:
    """Of the precedence."""
    keys = sorted_keys(arms, horizons)
    found = Moments(np.empty((len(keys), 4)), np.empty(len(keys)))
    moments(keys, arms.x.n, empty_table(keys), found)
    found.cumulants[:, 0] += PRECEDENCE.null
    return found


def _statistics(arms: TwoArms, found: Moments, request: Request) -> Floats:
    """The posterior mean's distance from the null, in standard deviations."""
    # A censored arm with few events has almost no posterior variance, which would skew a permutation null.
    censored = (arms.x.upper == np.inf).any(axis=1) | (arms.y.upper == np.inf).any(axis=1)
    variance = np.maximum(np.where(censored, found.null_variance, found.cumulants[:, 1]), 0)
    distance = found.cumulants[:, 0] - PRECEDENCE.under_null(request.margin)
    return np.asarray(distance / np.maximum(np.sqrt(variance), smallest_sd(arms.x.n, arms.y.n)))
