name: non-proportional-hazards
description: >-
  Which test keeps its power in a trial whose hazards are not proportional? The effect is delayed, wears off,
  reverses, or cures some patients. Times are in days, and each test is one-sided at 0.025 for longer survival on Y.
seed: 1
reps: 1000
alpha: 0.025
alternative: less
estimand: distribution
scenarios:
  - delayed-effect
  - name: early-effect
    description: The hazard is halved for the first six months only.
    n: 150
    x: &control {family: exponential, rate: 0.0019}
    y: {family: piecewise-exponential, rates: [0.00095, 0.0019], breaks: [180]}
    censoring: &trial {type: trial, accrual: 180, dropout: {family: exponential, rate: 0.00019}, events: 225}
  - name: crossing-hazards
    description: The hazard is raised by half for three months, and halved afterwards.
    n: 150
    x: *control
    y: {family: piecewise-exponential, rates: [0.00285, 0.00095], breaks: [90]}
    censoring: *trial
  - name: cure
    description: Treatment cures more patients and leaves the others unchanged. Analysis is at four years.
    n: 150
    x: {family: exponential, rate: 0.003, cure: 0.2}
    y: {family: exponential, rate: 0.003, cure: [0.3, 0.4]}
    censoring: {type: trial, accrual: 180, dropout: {family: exponential, rate: 0.00019}, end: 1460}
methods: [logrank, peto, fleming-harrington, maxcombo, rmst, km-precedence, ef-dp, ef-dpm]
report:
  factors:
    y.delay: {unit: months, divide_by: 30.4375}
    y.cure: share cured on Y
  outcome: {unit: months, divide_by: 30.4375}
