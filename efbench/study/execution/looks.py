"""Apply a method at each look of a batch of trials."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from efbench.data.arms import TwoArms
from efbench.generate.cohort import Look
from efbench.methods.asymptotic import mark_uninformative
from efbench.methods.contract import Method, Request, Results
from efbench.methods.dispatch import run_method_safely
from efbench.study.measures.boundaries import boundaries, canonical
from efbench.study.plan import TrialPlan

_SMALLEST_LEVEL = 1e-5
"""Draws and permutations are not multiplied further, for a look that spends less than this."""


def run_at_looks(method: Method, looks: Sequence[Look], trial: TrialPlan, request: Request) -> list[Results]:
    """A trial that fails at any look fails at all, since which looks it reaches depends on the level."""
    levels = _likely_levels(trial, request) if len(looks) > 1 else [request.alpha]
    found = [_run_on_entered(method, look, replace(request, alpha=a)) for look, a in zip(looks, levels, strict=True)]
    for results in found[:-1]:
        for row in results.premature:
            results.put(row, _nothing_to_test())
            del results.errors[row]
    errors: dict[int, str] = {}
    for number, results in reversed([*enumerate(found, 1)] if len(found) > 1 else []):
        errors |= {row: f"At look {number}:\n{error}" for row, error in results.errors.items()}
    for row, error in errors.items():
        for results in found:
            results.put(row, Results.failure(error))
    return found


def _likely_levels(trial: TrialPlan, request: Request) -> list[float]:
    """Near which each look's p-value will be judged: between the levels for unrelated looks and for canonical ones."""
    rule = boundaries(trial, canonical(trial), request.alpha, 2 if request.alternative == "two-sided" else 1)
    levels: list[float] = np.maximum(np.sqrt(np.diff(rule.spent, prepend=0) * rule.nominal), _SMALLEST_LEVEL).tolist()
    return levels


def _run_on_entered(method: Method, look: Look, request: Request) -> Results:
    """Data sets that lack patients differ in size, so they go one by one, unless the method would not notice them."""
    arms = look.arms
    if look.absent is None:
        return run_method_safely(method, arms, request)
    empty = (look.absent == [arms.x.n, arms.y.n]).any(axis=1)
    apart = empty if method.ignores_unfollowed else look.absent.any(axis=1)
    if not apart.any():
        return run_method_safely(method, arms, request)
    results = Results.of(arms.batch_size)
    if (together := np.flatnonzero(~apart)).size:
        results.put_rows(together, run_method_safely(method, arms[together], request[together]))
    for row in np.flatnonzero(apart).tolist():
        entered = look.data_set(row)
        single = run_method_safely(method, entered, request[[row]]) if _arms_meet(entered) else _nothing_to_test()
        results.put(row, single)
    return results


def _arms_meet(single: TwoArms) -> bool:
    """Some stratum, or else the trial, has patients of both arms."""
    strata = np.zeros(single.n) if single.strata is None else single.strata[0]
    return bool(np.isin(strata[: single.x.n], strata[single.x.n :]).any())


def _nothing_to_test() -> Results:
    results = Results.of(1)
    mark_uninformative(results, 0)
    return results
