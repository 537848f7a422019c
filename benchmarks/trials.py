"""A three-look log-rank trial of 600 patients, as a whole study, against rpact's getSimulationSurvival."""

import shutil
import subprocess
import tempfile
import time
from math import log
from pathlib import Path

import efbench

TARGET = 5
ROUNDS = 3
OUR_TRIALS, THEIR_TRIALS = 50_000, 10_000
TRIAL = {
    "type": "trial",
    "accrual": {"rates": [10, 20, 30], "breaks": [3, 6]},
    "dropout": {"family": "exponential", "rate": -log(0.95) / 12},
    "events": 400,
    "looks": [0.5, 0.75, 1],
}
CONTROL = {"family": "exponential", "median": 12}
STUDY = {
    "alpha": 0.025,
    "alternative": "less",
    "scenarios": [{"n": 300, "x": CONTROL, "y": {"hazard_ratio": 0.75}, "censoring": TRIAL}],
    "methods": ["logrank"],
}


def with_efbench(reps):
    """The study also runs the matched null, whose trials count."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        summary = efbench.run_study(STUDY, folder, jobs=1, reps=reps, report=False, progress=False).summary
        seconds = time.process_time() - start
    return summary.reps.sum() / seconds, summary.rejection_rate.iloc[-1], summary.duration.iloc[-1]


def with_rpact(trials):
    command = ["Rscript", Path(__file__).with_name("rpact.R"), str(trials)]
    return tuple(map(float, subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()))


def has_rpact():
    command = ["Rscript", "-e", "library(rpact)"]
    return shutil.which("Rscript") and subprocess.run(command, capture_output=True).returncode == 0


def main():
    print(f"A three-look log-rank trial of 600 patients, in CPU time, best of {ROUNDS}")
    with_efbench(10)
    runs = {"efbench": (with_efbench, OUR_TRIALS)} | ({"rpact": (with_rpact, THEIR_TRIALS)} if has_rpact() else {})
    rounds = [[simulate(trials) for simulate, trials in runs.values()] for _ in range(ROUNDS)]
    best = dict(zip(runs, map(max, zip(*rounds, strict=True)), strict=True))
    print(f"{'':<8} {'trials /s':>10} {'power':>6} {'duration':>9}")
    for name, (rate, power, duration) in best.items():
        print(f"{name:<8} {rate:>10,.0f} {power:>6.3f} {duration:>9.1f}")
    if "rpact" in best:
        print(f"ratio {best['efbench'][0] / best['rpact'][0]:.1f}, target {TARGET}")
    else:
        print("rpact is not installed (Debian: r-cran-rpact), so there is no ratio")


if __name__ == "__main__":
    main()
