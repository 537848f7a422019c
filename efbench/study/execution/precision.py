"""Run to a target Monte Carlo error. The stages depend on stored results alone, so a resumed run repeats them."""

from dataclasses import replace
from math import ceil

import numpy as np

from efbench.study.measures.results import StudyResults
from efbench.study.plan import Plan
from efbench.study.spec.fields import Precision

_FIRST_REPS = 200
_MARGIN = 1.05
_MOST_GROWTH = 8


def with_reps(plan: Plan, reps: dict[str, int]) -> Plan:
    return replace(plan, cells=[replace(cell, reps=reps[cell.key]) for cell in plan.cells])


def first_stage(plan: Plan, target: Precision) -> Plan:
    return with_reps(plan, dict.fromkeys(plan.reps, min(_FIRST_REPS, target.max_reps)))


def worst_case(plan: Plan, target: Precision) -> Plan:
    """Enough for a rate of one half: about the most that the target can need."""
    return with_reps(plan, dict.fromkeys(plan.reps, min(ceil(0.25 / target.mcse**2), target.max_reps)))


def shortfalls(results: StudyResults, target: Precision) -> dict[str, float]:
    """By cell, the factor by which its replicates must grow, where that is above 1."""
    rows = results.summary
    count = rows.reps - rows.failed
    # A rate of 0 or 1 has an estimated error of 0, so judge it as if two more had gone each way.
    shrunk = (rows.rejection_rate * count + 2) / (count + 4)
    variances = [shrunk * (1 - shrunk) / count, rows.rejection_mcse**2]
    nulls = {cell.key: cell.null or cell.key for cell in results.plan.cells}
    factors: dict[str, float] = {}
    for key, raw, adjusted in zip(rows.cell, np.maximum(*variances), rows.adjusted_mcse**2, strict=True):
        needs = [(key, raw)]
        if target.of == "adjusted_power":
            needs += [(key, adjusted), (nulls[key], adjusted)]
        for cell, variance in needs:
            if variance / target.mcse**2 > factors.get(cell, 1):
                factors[cell] = variance / target.mcse**2
    return factors


def next_stage(results: StudyResults, target: Precision) -> Plan | None:
    reps = results.plan.reps
    grown = {
        cell: min(ceil(reps[cell] * min(factor * _MARGIN, _MOST_GROWTH)), target.max_reps)
        for cell, factor in shortfalls(results, target).items()
    }
    return None if reps | grown == reps else with_reps(results.plan, reps | grown)
