"""Apply a method to a batch of data sets: the one path that studies, `compare` and `screen` share."""

import traceback

import numpy as np

from efbench.data.arms import TwoArms
from efbench.faults import is_machine_fault
from efbench.methods.contract import Method, Request, Results, Rule, Status
from efbench.methods.permutation import calibrate
from efbench.methods.rank_bound import hold_to_ranks


def run_method(method: Method, arms: TwoArms, request: Request) -> Results:
    """Evaluate and calibrate. A row without a p-value is marked as failed; exceptions pass through."""
    results = method.evaluate(arms, request)
    calibrate(method, arms, request, results)
    if method.calibration == "auto":
        hold_to_ranks(method, arms, request, results, method.rank_shares(arms))
    pooled = results.rule == Rule.POOLED
    usable = np.where(pooled, ~np.isnan(results.statistic), (results.pvalue >= 0) & (results.pvalue <= 1))
    for row in np.flatnonzero(~usable):
        results.errors.setdefault(int(row), f"{method.name} gave the p-value {results.pvalue[row]}")
        results.status[row], results.pvalue[row] = Status.FAILED, np.nan
    return results


def run_method_safely(method: Method, arms: TwoArms, request: Request) -> Results:
    """The same, but an exception fails only the rows that raise it. A fault of the machine passes through."""
    try:
        return run_method(method, arms, request)
    except Exception as error:
        if is_machine_fault(error):
            raise
        if arms.batch_size == 1:
            return Results.failure(traceback.format_exc())
    results = Results.of(arms.batch_size)
    for row in range(arms.batch_size):
        results.put(row, run_method_safely(method, arms[[row]], request[[row]]))
    return results
