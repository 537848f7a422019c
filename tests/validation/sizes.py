"""A check of sizes that can fail. The bound is 0.075, with no allowance for Monte Carlo error."""

import zlib

import numpy as np
import pandas as pd
from scipy import stats

from efbench.methods.contract import Request, Results
from efbench.methods.dispatch import run_method
from efbench.methods.registry import make_method, method_class
from efbench.study.spec.hypothesis import effect_in
from efbench.study.spec.load import load_study
from tests.validation.kept import run

METHODS = ["ef-dp", "ef-dpm", "sp-dpm", "so-dpm", "km-precedence"]
STAGES = {400: 0.06, 1200: 0.07, 4000: 0.075}
"""By replicates, the rate up to which a null passes. One that is above it runs on to the next stage."""


def chance_of_passing(size, pooled):
    """At most. A pooled permutation null doubles the variance of a size, as half the replicates would."""
    counts = {reps // 2 if pooled else reps: rate for reps, rate in STAGES.items()}
    return sum(stats.binom.cdf(int(rate * count), count, size) for count, rate in counts.items())


def design_of(scenario):
    study = load_study({"scenarios": [scenario], "methods": ["wilcoxon-interval"]})
    return study.workload.designs[study.plan.cells[-1].key]


def replicates(name, scenario, reps, **options):
    """The results in a scenario's own cell, with no matched null and no store. Every method sees the same data."""
    design, test, results = design_of(scenario), make_method(name, **options), Results.of(reps)
    for start in range(0, reps, design.block):
        rows = np.arange(start, min(start + design.block, reps))
        arms = design.draw(zlib.crc32(repr(scenario).encode()), start, start + rows.size)[0]
        request = Request("two-sided", rows.astype(np.uint64), effect=effect_in(design, test))
        results.put_rows(rows, run_method(test, arms, request))
    return results


def applies(name, scenario):
    """The method takes the scenario's data, and its own null is true there."""
    method = method_class(name)
    return method.can_take(design_of(scenario).kinds) and not (method.tests_distribution and "y" in scenario)


def sizes(name, scenarios, folder, alternative="two-sided", symmetric=False, stated=None, **options):
    """A row for each cell of these null scenarios, at the stage where it `passed`, or the last.

    With `symmetric`, arms that differ are symmetric about one centre, and the method must hold its size there too.
    `stated` holds the study's margin and horizon.
    """
    rows, waiting = [], [scenario for scenario in scenarios if symmetric or applies(name, scenario)]
    for reps, most in STAGES.items():
        if waiting:
            methods = [{"method": name, **options}]
            study = {"reps": reps, "alternative": alternative, "scenarios": waiting, "methods": methods}
            summary = run(study | (stated or {}), folder)
            assert summary.is_null.all(), summary[~summary.is_null]
            # A data set whose follow-up ends before a margin's horizon is refused. The rate is that of the others.
            may_refuse = "horizon" in (stated or {})
            summary["passed"] = (summary.rejection_rate <= most) & ((summary.failed == 0) | may_refuse)
            rows.append(summary)
            doubtful = set(summary.scenario[~summary.passed])
            waiting = [scenario for scenario in waiting if scenario["name"] in doubtful]
    return pd.concat(rows).drop_duplicates("cell", keep="last") if rows else pd.DataFrame({"passed": []})


def assert_all_pass(found):
    if len(found):
        shown = ["scenario", "method", "reps", "failed", "rejection_rate", "rejection_mcse"]
        print(f"{len(found)} nulls, of mean size {found.rejection_rate.mean():.3f}; the largest:")
        print(found.nlargest(4, "rejection_rate")[shown].to_string(index=False))
        assert found.passed.all(), found[~found.passed][shown]
