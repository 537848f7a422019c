"""A study's p-value near 0.05: its spread over seeds, and its mean's distance from a very long run."""

import numpy as np

from benchmarks.samplers import normal_arms
from efbench.data.arms import TwoArms
from efbench.methods.contract import Request
from efbench.methods.dispatch import run_method
from efbench.methods.registry import make_method

SEEDS, LONG_RUNS, DRAWS = 400, 8, 100_000


def pvalues(method, arms, count, **options):
    request = Request("two-sided", np.arange(count, dtype=np.uint64))
    return run_method(make_method(method, calibration="none", **options), arms[np.zeros(count, int)], request).pvalue


def near_the_level(method, n, censored):
    for seed in range(10_000):
        arms = TwoArms(*normal_arms(n, censored, seed))[None]
        if abs(pvalues(method, arms, 1)[0] - 0.05) < 0.02 and abs(pvalues(method, arms, 30).mean() - 0.05) < 0.005:
            return arms
    raise LookupError("no data set lies near the level")


def main():
    print(f"{'Posterior p-values near 0.05':<40} {'long run':>9} {'bias':>8} {'sd':>7}   targets: 0.003 and 0.008")
    for method in ("ef-dp", "ef-dpm"):
        for censored in (False, True):
            for n in (25, 100, 500):
                arms = near_the_level(method, n, censored)
                long, own = pvalues(method, arms, LONG_RUNS, draws=DRAWS).mean(), pvalues(method, arms, SEEDS)
                label = f"{method}, n = {n}, {'half censored' if censored else 'complete'}"
                print(f"{label:<40} {long:>9.4f} {own.mean() - long:>+8.4f} {own.std():>7.4f}", flush=True)
