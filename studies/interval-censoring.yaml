name: interval-censoring
description: >-
  Size and power when an event is known only to fall between two visits, for the extended Ferguson tests and the three
  score tests on the pooled NPMLE. Times are in months.
seed: 1
reps: 1000
scenarios:
  - name: fixed-visits
    description: Everyone attends the same four visits.
    n: [25, 100]
    x: &times {family: weibull, shape: 1.5, scale: 12}
    y: &effect {hazard_ratio: [1, 0.65, 0.5]}
    censoring: {type: interval, visits: [4, 8, 12, 16]}
  - name: irregular-visits
    description: Visits every three months fall up to a month early or late, and one in five is missed.
    n: [25, 100]
    x: *times
    y: *effect
    censoring: {type: interval, visits: [3, 6, 9, 12, 15, 18, 21, 24], jitter: 1, miss: 0.2}
  - name: unequal-visits
    description: X is seen every three months and Y every six, which tries each test's size.
    n: [25, 100]
    x: *times
    y: *effect
    censoring:
      x: {type: interval, visits: [3, 6, 9, 12, 15, 18, 21, 24]}
      y: {type: interval, visits: [6, 12, 18, 24]}
  - name: current-status
    description: Each subject is inspected once, at a random time.
    n: [25, 100]
    x: *times
    y: *effect
    censoring: {type: current-status, at: {family: uniform, low: 0, high: 24}}
methods: [wilcoxon-interval, logrank-sun, logrank-finkelstein, ef-dp, ef-dpm]
