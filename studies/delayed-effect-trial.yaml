name: delayed-effect-trial
description: >-
  A phase III trial of a treatment that lowers the hazard by 40%, perhaps only after a delay. How much power does each
  test keep with two interim looks, and how long does the trial take? Times are in months.
seed: 1
reps: 4000
alpha: 0.025
alternative: less
estimand: distribution
scenarios:
  - name: trial
    n: 250
    x: {family: exponential, median: 12}
    y: {hazard_ratio: 0.6, delay: [0, 3, 6]}
    censoring:
      type: trial
      accrual: {rates: [10, 20, 30], breaks: [3, 6]}
      dropout: {family: exponential, rate: 0.004274}  # 5% a year
      events: 0.7
      looks: [0.5, 0.75, 1]
      spending: obrien-fleming
      futility: [-0.5, 0.5]
methods: [logrank, fleming-harrington, maxcombo, rmst]
report:
  factors: {y.delay: {unit: months}}
  outcome: {unit: months}
