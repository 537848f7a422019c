"""Cox regression on the arm, through lifelines."""

import warnings
from importlib.util import find_spec
from typing import Self

import numpy as np
from pydantic import model_validator

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.risk import risk_table, sorted_keys
from efbench.estimands.contrasts import HazardRatio
from efbench.methods.asymptotic import normal_pvalue, wald_interval
from efbench.methods.classical.logrank import LogRank
from efbench.methods.contract import Request, Results
from efbench.methods.horizons import horizons_of


class Cox(LogRank):
    """Wald's test of the hazard ratio of Y to X in a Cox model, with Efron's rule for ties."""

    name = "cox"
    estimand = HazardRatio()

    @model_validator(mode="after")
    def _needs_lifelines(self) -> Self:
        if find_spec("lifelines") is None:
            raise ValueError("this method needs lifelines: pip install 'efbench[lifelines]'")
        return self

    def is_costly(self, arms: TwoArms) -> bool:
        return True

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        # Where the estimate is infinite Wald's test has no power, so those rows keep the score test: the log-rank.
        results = super().evaluate(arms, request)
        for row, keys in enumerate(sorted_keys(arms, horizons_of(self.horizon, arms))):
            _, risk_x, risk_y, events_x, events_y = table = risk_table(keys, arms.x.n)
            if results.status[row] or not (events_x @ risk_y and events_y @ risk_x):
                continue
            coefficient, variance = _fit(table)
            results.statistic[row] = -coefficient / np.sqrt(variance)
            results.pvalue[row] = normal_pvalue(results.statistic[row], request.alternative)
            results.estimate[row] = np.exp(coefficient)
            results.lower[row], results.upper[row] = np.exp(wald_interval(coefficient, variance, self.level))
        return results


def _fit(table: Floats) -> tuple[Floats, Floats]:
    """The log hazard ratio and its variance. Times go in as ranks, so ties are the same as in every other test."""
    import pandas as pd
    from lifelines import CoxPHFitter

    risk, events = table[1:3], table[3:5]
    censored = risk - events - np.pad(risk[:, 1:], ((0, 0), (0, 1)))
    counts = np.stack([censored, events]).astype(np.int64)
    event, arm, rank = np.repeat(np.indices(counts.shape).reshape(3, -1), counts.ravel(), axis=1)
    data = pd.DataFrame({"time": rank + 1.0, "event": event, "arm": arm})
    with warnings.catch_warnings(action="ignore"):  # Its guesses at separation, which is ruled out above.
        fitted = CoxPHFitter().fit(data, "time", "event", fit_options={"precision": 1e-11, "r_precision": 1e-14})
    return fitted.params_.iloc[0], fitted.variance_matrix_.iloc[0, 0]
