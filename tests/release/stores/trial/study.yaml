reps: 12
alpha: 0.025
alternative: less
scenarios:
  - n: {x: 40, y: 60}
    x: {family: weibull, shape: 1.3, scale: 14, cure: 0.1}
    y: {hazard_ratio: 0.6, delay: 2}
    censoring: {type: trial, accrual: 12, events: 60, dropout: {family: exponential, rate: 0.01}}
methods: [logrank, maxcombo, rmst, km-precedence, ef-dp]
