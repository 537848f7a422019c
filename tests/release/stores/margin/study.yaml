reps: 20
alpha: 0.025
alternative: less
estimand: hazard-ratio
margin: 1.3
scenarios:
  - n: {x: 40, y: 60}
    x: {family: weibull, shape: 1.3, scale: 14}
    y: [{hazard_ratio: [0.7, 1.6]}, {hazard_ratio: 0.6, delay: 2}]
    censoring: {type: trial, accrual: 12, events: 70}
methods: [cox]
