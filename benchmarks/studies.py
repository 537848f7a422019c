"""Whole studies (generate, test, store, summarise) against hand-written NumPy loops that only generate and test."""

import tempfile
import time
from pathlib import Path

import numpy as np

import efbench

TARGETS = {25: 2, 100: 3, 500: 3}
SHIFTS = (0, 0.5)
VALUES = 10_000_000
"""Observations per cell and arm."""
ROUNDS = 3
CENSORING = {"wilcoxon": "none", "logrank": "{type: right, at: {family: normal, mean: 0, sd: 2}}"}
STUDY = """
scenarios:
  - {{n: {n}, x: {{family: normal, mean: 0, sd: 2}}, y: {{shift: {shifts}}}, censoring: {censoring}}}
methods: [{method}]
"""


def with_efbench(method, n, reps):
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.yaml")
        study.write_text(STUDY.format(n=n, shifts=list(SHIFTS), censoring=CENSORING[method], method=method))
        results = efbench.run_study(study, Path(folder, "out"), jobs=1, reps=reps, report=False, progress=False)
        return results.summary.rejection_rate.iloc[-1]


def scipy_wilcoxon(rng, values, n):
    from scipy.stats import mannwhitneyu

    return mannwhitneyu(values[:, :n], values[:, n:], axis=1, method="asymptotic").pvalue


def survival_logrank(rng, values, n):
    from survival.validation import logrank_test

    limits = rng.normal(0, 2, values.shape)
    times, events = np.minimum(values, limits) + 100, (values <= limits).astype(np.int32)
    arm = np.repeat(np.int32([0, 1]), n)
    rows = zip(times, events, strict=True)
    return np.array([logrank_test(time, event, arm, timefix=False).p_value for time, event in rows])


def by_hand(method, n, reps):
    """In batches that fit the processor's cache, which is when NumPy is fastest."""
    test = {"wilcoxon": scipy_wilcoxon, "logrank": survival_logrank}[method]
    rng = np.random.Generator(np.random.SFC64(1))
    batch = 2**16 // n
    for shift in SHIFTS:
        rejections = 0
        for start in range(0, reps, batch):
            values = rng.normal(0, 2, (min(batch, reps - start), 2 * n))
            values[:, n:] += shift
            rejections += np.count_nonzero(test(rng, values, n) <= 0.05)
    return rejections / reps


def replicates_per_second(study, method, n, reps):
    start = time.process_time()
    power = study(method, n, reps)
    return len(SHIFTS) * reps / (time.process_time() - start), power


def main():
    print(f"Whole studies against scipy's mannwhitneyu and survival's logrank_test, best of {ROUNDS}")
    print(f"{'method':<9} {'n':>4} {'efbench /s':>11} {'peer /s':>9} {'ratio':>6} {'target':>7} {'power, both':>13}")
    for method in CENSORING:
        for n, target in TARGETS.items():
            runs = ((with_efbench, VALUES // n), (by_hand, VALUES // n // 5))
            for study, _ in runs:
                study(method, n, 10)
            rounds = [[replicates_per_second(study, method, n, reps) for study, reps in runs] for _ in range(ROUNDS)]
            (ours, our_power), (theirs, their_power) = map(max, zip(*rounds, strict=True))
            rates = f"{ours:>11,.0f} {theirs:>9,.0f} {ours / theirs:>6.1f} {target:>7}"
            print(f"{method:<9} {n:>4} {rates} {our_power:>7.3f} {their_power:.3f}")


if __name__ == "__main__":
    main()
