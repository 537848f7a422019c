"""Shang and Reilly's extended Ferguson tests: reject when the credible interval for the precedence excludes ½."""

import numpy as np

from efbench.arrays import Bools, Floats, Ints
from efbench.data.arms import TwoArms
from efbench.data.risk import empty_table, known_until, sorted_keys
from efbench.estimands.precedence import PRECEDENCE
from efbench.kernels.dirichlet import Moments, moments
from efbench.methods.bayesian.fit import smallest_sd
from efbench.methods.bayesian.posterior_test import BayesianTest
from efbench.methods.contract import Request, Results, Status
from efbench.methods.rank_bound import MODEL_SHARE
from efbench.models.dirichlet import has_closed_form
from efbench.models.priors import DirichletPrior


class FergusonTest(BayesianTest):
    """The extended Ferguson test with {model}."""

    takes_margin = True
    ranks_past_limits = True

    def rank_shares(self, arms: TwoArms) -> Floats:
        """A discrete posterior is too narrow in small samples, where a smooth one has its prior to steady it."""
        return np.full(arms.batch_size, 1 if self.model.discrete else MODEL_SHARE)


class DirichletTest(FergusonTest):
    """The extended Ferguson test with {model}."""

    prior: DirichletPrior

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        results = super().evaluate(arms, request)
        rows = np.flatnonzero(self._closed_form(arms) & (results.status == Status.OK))
        if rows.size:
            results.estimate[rows], results.statistic[rows] = self._exact_moments(arms[rows], request)
        return results

    def statistics(self, arms: TwoArms, orders: Ints, request: Request) -> Floats:
        if self._closed_form(arms):
            return self._exact_moments(arms.relabelled(orders), request)[1]
        return super().statistics(arms, orders, request)

    def limits(self, arms: TwoArms) -> tuple[Floats, Floats]:
        floors, horizons = super().limits(arms)
        # A discrete posterior says nothing of the order of values past the end of an arm's follow-up.
        return floors, np.where(self._closed_form(arms), np.minimum(horizons, known_until(arms)), horizons)

    def is_costly(self, arms: TwoArms) -> bool:
        return not self._closed_form(arms)

    def _closed_form(self, arms: TwoArms) -> Bools:
        mass = self.prior.mass
        return has_closed_form(arms.x, mass) & has_closed_form(arms.y, mass) & isinstance(self.floor, str)

    def _exact_moments(self, arms: TwoArms, request: Request) -> tuple[Floats, Floats]:
        """The posterior mean of the precedence, and its distance from the null in standard deviations."""
        keys = sorted_keys(arms, self.limits(arms)[1])
        found = Moments(*np.empty((3, len(keys))))
        moments(keys, arms.x.n, empty_table(keys), found)
        # A censored arm with few events has almost no posterior variance, which would skew a permutation null.
        sd = np.sqrt(np.where(_right_censored(arms), found.null_variance, found.variance))
        distance = found.mean if request.margin is None else found.mean + PRECEDENCE.null - request.margin
        return PRECEDENCE.null + found.mean, distance / np.maximum(sd, smallest_sd(arms.x.n, arms.y.n))


def _right_censored(arms: TwoArms) -> Bools:
    return np.asarray((arms.x.upper == np.inf).any(axis=1) | (arms.y.upper == np.inf).any(axis=1))
