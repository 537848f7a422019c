# yaml-language-server: $schema=study.schema.json
name: NAME
description: What this study asks. The report opens its design with this.

seed: 1
reps: 1000               # per cell; or replace this line by a target error, as in `precision: 0.005`
alpha: 0.05
alternative: two-sided   # or less (X tends to be smaller), or greater
estimand: precedence     # or mean-difference, median-difference, hazard-ratio, rmst-difference, survival-difference,
                         # distribution. A cell is null where the estimand shows no difference, or equals the margin.
# margin: 1.3            # for non-inferiority, with `estimand: hazard-ratio`, `alternative: less` and the method cox
# horizon: 24            # the time for rmst-difference and survival-difference

scenarios:
  # A list in place of a number is an axis of the grid. Each effect gets a matched null, added if the grid lacks it.
  - name: survival
    n: [50, 100]         # per arm; or {x: 40, y: 80}
    x: {family: weibull, shape: 1.5, scale: 12}
    # Other families: normal, t, binomial, exponential, lognormal, gamma, uniform, piecewise-exponential, mixture,
    # and {family: empirical, file: pilot.csv, column: value}. A distribution of times takes `cure: 0.4`.
    y: {hazard_ratio: [1, 0.8, 0.6]}
    # Or {shift: 2}, {scale: 1.5}, {hazard_ratio: 0.6, delay: 3}, or a distribution of its own.
    censoring: {type: right, fraction: 0.3}
    # Or {type: right, at: 24}, {type: left, at: 2}, {type: interval, visits: [6, 12, 18], miss: 0.2, jitter: 0.5},
    # {type: current-status, at: {family: uniform, low: 0, high: 24}}, {type: trial, accrual: 12, events: 70}.
    # A trial also takes `accrual: {rates: [5, 15], breaks: [4]}`, `events: 0.7` and `looks: [0.5, 0.75, 1]`.

  # - normal-shift       # a scenario file, by name or by path

methods:                 # `efbench list` names them all
  - logrank
  - {method: fleming-harrington, label: late-weights, rho: 0, gamma: 1}
  - ef-dp

baseline: logrank        # the method that the others are compared with
