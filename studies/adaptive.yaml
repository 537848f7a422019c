name: adaptive
description: >-
  Whether adaptive-dpm, which learns the shape of the data, beats the rank tests and the t tests. Each effect gives
  Wilcoxon's test a power of 0.5 at 50 per arm, and 0.8 at 100. The method was tuned on the first thirteen shapes. Those
  named new were written down before it ran on them.
seed: 1
reps: 1000
scenarios:
  - name: two-modes
    n: &n [25, 50, 200]
    x: {family: mixture, components: [{family: normal, mean: -2}, {family: normal, mean: 2}]}
    y: {shift: 0.83}
  - name: unequal-modes
    n: *n
    x: {family: mixture, components: [{family: normal}, {family: normal, mean: 6}], weights: [0.7, 0.3]}
    y: {shift: 0.72}
  - name: peak-and-shoulder
    n: *n
    x: {family: mixture, components: [{family: normal, sd: 0.5}, {family: normal, mean: 3, sd: 2}], weights: [0.6, 0.4]}
    y: {shift: 0.464}
  - {name: lognormal-shift, n: *n, x: {family: lognormal}, y: {shift: 0.34}}
  - {name: exponential-shift, n: *n, x: {family: exponential}, y: {shift: 0.256}}
  - name: two-modes-ratio
    n: *n
    x:
      family: mixture
      components: [{family: lognormal, meanlog: -1, sdlog: 0.5}, {family: lognormal, meanlog: 1, sdlog: 0.5}]
    y: {scale: 1.51}
  - {name: cauchy, n: *n, x: {family: t, df: 1}, y: {shift: 0.754}}
  - {name: uniform, n: *n, x: {family: uniform}, y: {shift: 0.121}}
  - {name: gamma3, n: *n, x: {family: gamma, shape: 3}, y: {shift: 0.616}}
  - {name: normal, n: *n, x: {family: normal}, y: {shift: 0.408}}
  - {name: t3, n: *n, x: {family: t, df: 3}, y: {shift: 0.506}}
  - {name: lognormal-ratio, n: *n, x: {family: lognormal}, y: {scale: 1.502}}
  - {name: exponential-ratio, n: *n, x: {family: exponential}, y: {scale: 1.595}}

  - {name: new-weibull, n: *n, x: {family: weibull, shape: 0.7}, y: {shift: 0.264}}
  - {name: new-gamma2, n: *n, x: {family: gamma, shape: 2}, y: {shift: 0.468}}
  - {name: new-mild-lognormal, n: *n, x: {family: lognormal, sdlog: 0.5}, y: {shift: 0.194}}
  - {name: new-t2, n: *n, x: {family: t, df: 2}, y: {shift: 0.563}}
  - name: new-three-modes
    n: *n
    x: {family: mixture, components: [{family: normal, mean: -5}, {family: normal}, {family: normal, mean: 5}]}
    y: {shift: 1.364}
  - name: new-outliers
    n: *n
    x: {family: mixture, components: [{family: normal}, {family: normal, sd: 5}], weights: [0.9, 0.1]}
    y: {shift: 0.474}
  - name: new-left-skewed
    n: *n
    x: {family: mixture, components: [{family: normal}, {family: normal, mean: -2.5, sd: 2}], weights: [0.75, 0.25]}
    y: {shift: 0.567}
  - {name: new-uniform-ratio, n: *n, x: {family: uniform, low: 1, high: 3}, y: {scale: 1.128}}
  - name: new-early-and-late
    n: *n
    x: {family: mixture, components: [{family: exponential}, {family: weibull, shape: 6, scale: 8}], weights: [0.6, 0.4]}
    y: {scale: 1.581}
methods:
  - adaptive-dpm
  - wilcoxon
  - student
  - yuen
  - anderson-darling
  - {method: bws, calibration: permutation}
  - {method: zhang, calibration: permutation}
baseline: wilcoxon
