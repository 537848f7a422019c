"""Trials for the tests, in months."""

from math import log

import efbench

CONTROL = {"family": "exponential", "median": 12}
RPACT = {
    "accrual": {"rates": [10, 20, 30], "breaks": [3, 6]},
    "dropout": {"family": "exponential", "rate": -log(0.95) / 12},
    "events": 300,
    "looks": [0.5, 0.75, 1],
}
"""With 240 patients an arm, it is the trial that rpact's figures are for."""
SMALL = {"accrual": {"rates": [2, 4], "breaks": [4]}, "events": 60, "looks": [0.3, 0.6, 1], "spending": "pocock"}
"""With 50 an arm, many have yet to enter at its first looks."""


def trial_study(trial=SMALL, n=50, y=None, methods=("logrank",), x=CONTROL, **keys):
    y = {"hazard_ratio": 0.6} if y is None else y
    scenario = {"n": n, "x": x, "y": y, "censoring": {"type": "trial", **trial}}
    return {"alpha": 0.025, "alternative": "less", "scenarios": [scenario], "methods": list(methods)} | keys


def run(folder, study, reps, **settings):
    return efbench.run_study(study, folder, reps=reps, **{"jobs": 1, "report": False, "progress": False} | settings)
