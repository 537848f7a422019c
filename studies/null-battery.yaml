name: null-battery
description: >-
  Whether the four Bayesian tests and adaptive-dpm hold their size under default settings where tests go wrong, and keep their power
  there. The rival is the Wilcoxon score test, which takes any censoring and is Peto's test under right censoring.
seed: 1
reps: 1000
scenarios:
  - name: normal
    n: [25, 100, {x: 20, y: 80}]
    x: &normal {family: normal, mean: 0, sd: 1}
    y: {shift: 0.5}
  - {name: normal-tiny, n: 5, x: *normal, y: {shift: 1.5}}
  - name: separated
    description: Precedences of 0.92 and 0.98, to try the intervals.
    n: [25, 100]
    x: *normal
    y: {shift: [1.987, 2.904]}
  - {name: cauchy, n: [5, 25, 100, {x: 20, y: 80}], x: {family: t, df: 1}, y: {shift: 0.75}}
  - {name: lognormal, n: [5, 25, 100, {x: 20, y: 80}], x: {family: lognormal, meanlog: 0, sdlog: 1}, y: {shift: 0.35}}
  - name: bernoulli-rare
    n: 100
    x: {family: binomial, trials: 1, p: 0.03}
    y: {family: binomial, trials: 1, p: 0.14}
  - name: bernoulli
    n: [5, 25, {x: 20, y: 80}]
    x: {family: binomial, trials: 1, p: 0.3}
    y: {family: binomial, trials: 1, p: 0.6}
  - {name: binomial, n: [5, 25, 100], x: {family: binomial, trials: 16, p: 0.5}, y: {shift: 0.75}}
  - name: censored
    n: [5, 25, 100, {x: 20, y: 80}]
    x: &times {family: exponential, rate: 1}
    y: &benefit {hazard_ratio: 0.5}
    censoring: {type: right, fraction: [0.5, 0.8]}
  - name: unequal-censoring
    n: [25, 100, {x: 20, y: 80}]
    x: *times
    y: *benefit
    censoring: {x: {type: right, fraction: 0.7}, y: {type: right, fraction: 0.2}}
  - name: unequal-censoring-discrete
    description: Times are whole numbers, and only X is censored.
    n: 100
    x: &counts {family: binomial, trials: 6, p: 0.4}
    y: {shift: 0.5}
    censoring: {x: {type: right, at: *counts}, y: none}
  - name: cured
    description: Two in five are cured; X is followed to 1 and Y to 6.
    n: [25, 100]
    x: {family: exponential, rate: 1, cure: 0.4}
    y: *benefit
    censoring: {x: {type: right, at: 1}, y: {type: right, at: 6}}
  - name: detection-limit
    n: [25, 100]
    x: &level {family: lognormal, meanlog: 0, sdlog: 1}
    y: &raised {scale: 1.6}
    censoring: {type: left, at: 1}
  - name: unequal-limits
    n: [25, 100]
    x: *level
    y: *raised
    censoring: {x: {type: left, at: 0.4}, y: {type: left, at: 1.2}}
  - name: unequal-visits
    description: X is seen twice as often as Y.
    n: [25, 100]
    x: *times
    y: &slight {hazard_ratio: 0.6}
    censoring:
      x: {type: interval, visits: [0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2]}
      y: {type: interval, visits: [0.5, 1, 1.5, 2]}
  - name: unequal-irregular-visits
    description: The schedules differ, visits fall early or late, and some are missed.
    n: [25, 100]
    x: *times
    y: *slight
    censoring:
      x: {type: interval, visits: [0.3, 0.6, 0.9, 1.2, 1.5, 1.8], jitter: 0.15, miss: 0.1}
      y: {type: interval, visits: [0.5, 1, 1.5, 2], jitter: 0.2, miss: 0.3}
  - name: current-status
    n: [25, 100]
    x: *times
    y: *benefit
    censoring: {type: current-status, at: {family: uniform, low: 0, high: 3}}
  - name: visits-never-meet
    description: One inspection of each arm, at different times. Such data can seldom order the arms.
    n: [30, 100, 400]
    x: &slow {family: exponential, rate: 0.1}
    censoring: {x: {type: current-status, at: 6}, y: {type: current-status, at: 12}}
  - name: visits-alternate
    n: 400
    x: *slow
    censoring: {x: {type: interval, visits: [4, 16]}, y: &late {type: interval, visits: [12, 24]}}
  - name: visits-early-and-late
    n: 400
    x: *slow
    censoring: {x: {type: interval, visits: [3, 6]}, y: *late}
  - name: small-censored-arm
    n: [{x: 20, y: 80}, {x: 15, y: 150}]
    x: *times
    y: {hazard_ratio: 0.3}
    censoring: {x: {type: right, fraction: 0.85}, y: {type: right, fraction: 0.1}}
  - name: short-follow-up
    n: {x: 25, y: 200}
    x: {family: exponential, rate: 0.05}
    y: {hazard_ratio: 0.3}
    censoring: {x: {type: right, at: {family: uniform, low: 0, high: 6}}, y: {type: right, at: 60}}
  - name: unequal-spread
    description: The precedence is ½, but the arms differ, so so-dpm and the rival test a null that is false.
    n: [10, {x: 25, y: 100}, {x: 100, y: 25}, {x: 50, y: 10}]
    x: *normal
    y: {scale: [2, 4]}
methods: [ef-dp, ef-dpm, sp-dpm, so-dpm, adaptive-dpm, wilcoxon-interval]
baseline: wilcoxon-interval
