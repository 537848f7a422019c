"""Cox regression on the arm."""

from math import log

import numpy as np

from efbench.data.arms import TwoArms
from efbench.data.risk import empty_table, sorted_keys
from efbench.estimands.hazard_ratio import HazardRatio
from efbench.kernels.cox import CoxFits, fit_cox
from efbench.methods.asymptotic import normal_pvalue, standardised, wald_interval
from efbench.methods.classical.logrank import LogRank
from efbench.methods.contract import Request, Results, Status
from efbench.methods.horizons import horizons_of


class Cox(LogRank):
    """Wald's test of the hazard ratio of Y to X in a Cox model, with Efron's rule for ties."""

    name = "cox"
    estimand = HazardRatio()
    revision = "2"
    takes_margin = True

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        keys, null = sorted_keys(arms, horizons_of(self.horizon, arms)), log(request.margin or 1)
        fits = CoxFits(*np.empty((4, len(keys))))
        fit_cox(keys, arms.x.n, null, empty_table(keys), fits)
        # Where the estimate is infinite Wald's test has no power, so those rows keep the score test: the log-rank.
        results = super().evaluate(arms, request)
        informative = results.status == Status.OK
        if request.margin is not None:
            results.statistic[informative] = -standardised(fits.null_score, fits.null_information)[informative]
        fitted = informative & ~np.isnan(fits.coefficient)
        coefficient, variance = fits.coefficient[fitted], 1 / fits.information[fitted]
        results.statistic[fitted] = standardised(null - coefficient, variance)
        results.pvalue[informative] = normal_pvalue(results.statistic[informative], request.alternative)
        results.estimate[fitted] = np.exp(coefficient)
        results.lower[fitted], results.upper[fitted] = np.exp(wald_interval(coefficient, variance, self.level))
        return results
