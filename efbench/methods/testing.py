"""Apply a method to a batch of data sets: the one path that studies and analyses share."""

import traceback

import numpy as np

from efbench.data.sample import Sample
from efbench.methods.calibration import calibrate
from efbench.methods.contract import Method, Request, Results, Rule, Status


def run_method(method: Method, x: Sample, y: Sample, request: Request, *, calibrated: bool = True) -> Results:
    """Evaluate and calibrate. A row without a p-value is marked as failed; exceptions pass through."""
    x, y = method.prepare(x, y)
    results = method.evaluate(x, y, request)
    if calibrated:
        calibrate(method, x, y, request, results)
    pooled = results.rule == Rule.POOLED
    usable = np.where(pooled, ~np.isnan(results.statistic), (results.pvalue >= 0) & (results.pvalue <= 1))
    for row in np.flatnonzero(~usable):
        results.errors.setdefault(int(row), f"{method.name} gave the p-value {results.pvalue[row]}")
        results.status[row], results.pvalue[row] = Status.FAILED, np.nan
    return results


def run_method_safely(method: Method, x: Sample, y: Sample, request: Request, *, calibrated: bool = True) -> Results:
    """The same, but an exception fails only the rows that raise it."""
    size = len(request.seeds)
    try:
        return run_method(method, x, y, request, calibrated=calibrated)
    except Exception:
        if size == 1:
            failure = Results.of(1, status=Status.FAILED)
            failure.errors[0] = traceback.format_exc()
            return failure
    results = Results.of(size)
    for row in range(size):
        results.put(row, run_method_safely(method, x[[row]], y[[row]], request[[row]], calibrated=calibrated))
    return results
