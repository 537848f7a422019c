"""Shang and Reilly's extended Ferguson tests: reject when the credible interval for the precedence excludes ½."""

import numpy as np

from efbench.arrays import Bools, Floats, Ints
from efbench.data.arms import TwoArms
from efbench.data.risk import empty_table, known_until, sorted_keys
from efbench.estimands.precedence import PRECEDENCE
from efbench.kernels.dirichlet import Moments, moments
from efbench.methods.bayesian.posterior_test import BayesianTest, smallest_sd
from efbench.methods.contract import Request, Results, Status
from efbench.models.dirichlet import has_closed_form
from efbench.models.priors import DirichletPrior

_SMALL_SAMPLE_MASS = 2.0


class FergusonTest(BayesianTest):
    """The extended Ferguson test with {model}."""

    def too_sparse(self, arms: TwoArms) -> Bools:
        """The prior keeps small samples in check, but not rare events: an arm with none seems sure to have none."""
        # Event times tell more than a rare value does.
        share = np.where(_right_censored(arms), 0.1, 0.2)
        return self.has_fewer(arms, events=np.minimum(8, share * min(arms.x.n, arms.y.n)), observations=5)


class DirichletTest(FergusonTest):
    """The extended Ferguson test with {model}."""

    prior: DirichletPrior

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        results = super().evaluate(arms, request)
        rows = np.flatnonzero(self._closed_form(arms) & (results.status == Status.OK))
        if rows.size:
            results.estimate[rows], results.statistic[rows] = self._exact_moments(arms[rows])
            if self.prior.mass is None:
                self._allow_for_prior_mass(arms, request, results, rows)
        return results

    def _allow_for_prior_mass(self, arms: TwoArms, request: Request, results: Results, rows: Ints) -> None:
        """With no mass the posterior is too narrow in small samples, and has no width if the arms do not overlap.

        There the interval and the p-value must hold for a little mass as well as for none.
        """
        narrow = self.has_fewer(arms, events=25, observations=50) | (results.upper - results.lower < 1e-6)
        if (rows := rows[narrow[rows]]).size:
            weighted = self.model_copy(update={"prior": DirichletPrior(mass=_SMALL_SAMPLE_MASS)})
            other = weighted.evaluate(arms[rows], request[rows])
            results.pvalue[rows] = np.maximum(results.pvalue[rows], other.pvalue)
            results.lower[rows] = np.fmin(results.lower[rows], other.lower)
            results.upper[rows] = np.fmax(results.upper[rows], other.upper)

    def statistics(self, arms: TwoArms, orders: Ints, request: Request) -> Floats:
        if self._closed_form(arms):
            return self._exact_moments(arms.relabelled(orders))[1]
        return super().statistics(arms, orders, request)

    def limits(self, arms: TwoArms) -> tuple[Floats, Floats]:
        floors, horizons = super().limits(arms)
        # A discrete posterior says nothing of the order of values past the end of an arm's follow-up.
        return floors, np.where(self._closed_form(arms), np.minimum(horizons, known_until(arms)), horizons)

    def too_sparse(self, arms: TwoArms) -> Bools:
        return np.where(self._closed_form(arms), super().too_sparse(arms), self.has_fewer(arms, events=8))

    def is_costly(self, arms: TwoArms) -> bool:
        return not self._closed_form(arms)

    def _closed_form(self, arms: TwoArms) -> Bools:
        mass = self.prior.mass
        return has_closed_form(arms.x, mass) & has_closed_form(arms.y, mass) & isinstance(self.floor, str)

    def _exact_moments(self, arms: TwoArms) -> tuple[Floats, Floats]:
        """The posterior mean of the precedence, and its distance from ½ in standard deviations."""
        keys = sorted_keys(arms, self.limits(arms)[1])
        found = Moments(*np.empty((3, len(keys))))
        moments(keys, arms.x.n, empty_table(keys), found)
        # A censored arm with few events has almost no posterior variance, which would skew a permutation null.
        sd = np.sqrt(np.where(_right_censored(arms), found.null_variance, found.variance))
        return PRECEDENCE.null + found.mean, found.mean / np.maximum(sd, smallest_sd(arms.x.n, arms.y.n))


def _right_censored(arms: TwoArms) -> Bools:
    return np.asarray((arms.x.upper == np.inf).any(axis=1) | (arms.y.upper == np.inf).any(axis=1))
