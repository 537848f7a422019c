"""Cox regression on the arm."""

from math import log

import numpy as np

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.risk import empty_table, sorted_keys
from efbench.data.strata import by_stratum
from efbench.estimands.hazard_ratio import HazardRatio, ReverseHazardRatio
from efbench.kernels.cox import CoxFits, append_tables, fit_cox, fit_tables
from efbench.kernels.tally import TABLE_ROWS
from efbench.methods.asymptotic import normal_pvalue, standardised, wald_interval
from efbench.methods.classical.logrank import LogRank
from efbench.methods.contract import Request, Results, Status
from efbench.methods.horizons import horizons_of


class Cox(LogRank):
    """Wald's test of the hazard ratio of Y to X in a Cox model, with Efron's rule for ties."""

    name = "cox"
    estimand = HazardRatio()
    turned_estimand = ReverseHazardRatio()
    revision = "2"
    takes_margin = True

    def evaluate_right(self, arms: TwoArms, request: Request) -> Results:
        null = log(request.margin or 1)
        fits = _fit(arms, horizons_of(self.horizon, arms), null)
        # Where the estimate is infinite Wald's test has no power, so those rows keep the score test: the log-rank.
        results = super().evaluate_right(arms, request)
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


def _fit(arms: TwoArms, horizons: Floats, null: float) -> CoxFits:
    fits = CoxFits(*np.empty((4, arms.batch_size)))
    if arms.strata is None:
        keys = sorted_keys(arms, horizons)
        fit_cox(keys, arms.x.n, null, empty_table(keys), fits)
        return fits
    # Each stratum has its own risk sets, so the likelihood is that of their tables laid end to end.
    tables, sizes = np.empty((arms.batch_size, TABLE_ROWS, arms.n)), np.zeros(arms.batch_size, np.int64)
    for strata in by_stratum(arms):
        keys = sorted_keys(strata.arms, strata.spread(horizons))
        append_tables(keys, strata.arms.x.n, empty_table(keys), tables, sizes)
    fit_tables(tables, sizes, null, fits)
    return fits
