name: adaptive-censored
description: >-
  The censored shapes of the study adaptive, most of whose rivals need complete data. Each effect gives the Wilcoxon
  score test a power of 0.5 at 50 per arm. Those named new were written down before adaptive-dpm ran on them.
seed: 1
reps: 1000
scenarios:
  - name: two-modes-right
    n: &n [25, 50, 200]
    x: &modes
      family: mixture
      components: [{family: lognormal, meanlog: -1, sdlog: 0.5}, {family: lognormal, meanlog: 1, sdlog: 0.5}]
    y: {scale: 1.602}
    censoring: {type: right, fraction: 0.3}
  - {name: two-modes-left, n: *n, x: *modes, y: {scale: 1.578}, censoring: {type: left, fraction: 0.2}}

  - name: new-weibull-ratio
    n: *n
    x: {family: weibull, shape: 3}
    y: {scale: 1.197}
    censoring: {type: right, fraction: 0.3}
  - name: new-bathtub-hazard
    n: *n
    x: {family: piecewise-exponential, rates: [2, 0.3, 1.5], breaks: [0.2, 2]}
    y: {hazard_ratio: 0.626}
    censoring: {type: right, at: 3}
  - name: new-two-modes-visits
    n: *n
    x: {family: mixture, components: [{family: normal, mean: 10}, {family: normal, mean: 15}]}
    y: {shift: 0.966}
    censoring: {type: interval, visits: [7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19], jitter: 0.4}
methods: [adaptive-dpm, wilcoxon-interval, logrank-sun]
baseline: wilcoxon-interval
