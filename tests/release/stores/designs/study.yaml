# Every family, effect and kind of censoring, with its defaults and without.
seed: 20
reps: 2
scenarios:
  - name: families
    n: {x: 6, y: 9}
    x:
      - {family: normal}
      - {family: normal, mean: 1, sd: 2}
      - {family: t, df: 3}
      - {family: t, df: 1, loc: 2, scale: 3}
      - {family: binomial, trials: 8, p: 0.3}
      - {family: uniform}
      - {family: uniform, low: -1, high: 4}
      - {family: exponential}
      - {family: weibull, shape: 1.5}
      - {family: gamma, shape: 0.7}
      - {family: gamma, shape: 2, scale: 3}
      - {family: lognormal}
      - {family: lognormal, meanlog: 1, sdlog: 0.5}
      - {family: piecewise-exponential, rates: [1, 0.2], breaks: [0.5]}
      - {family: mixture, components: [{family: normal}, {family: exponential}]}
      - {family: mixture, components: [{family: normal}, {family: t, df: 2}], weights: [0.8, 0.2]}
      - {family: empirical, file: pilot.csv, column: v}
    y: {shift: 0.5}
  - name: effects
    n: 8
    x: {family: weibull, shape: 2, scale: 3, cure: 0.2}
    y:
      - {scale: 1.5}
      - {hazard_ratio: 0.5}
      - {hazard_ratio: 0.5, delay: 1, scale: 2, shift: 1}
      - {family: exponential, rate: 0.3}
    censoring: {type: right, at: 9}
  - name: censoring
    n: 8
    x: {family: exponential, rate: 0.5}
    y: {hazard_ratio: 0.6}
    censoring:
      - {type: right, at: {family: uniform, high: 5}}
      - {type: right, fraction: 0.4}
      - {type: left, at: 1}
      - {type: left, fraction: 0.3}
      - {type: interval, visits: [1, 2, 4]}
      - {type: interval, visits: [1, 2, 4], miss: 0.2, jitter: 0.3}
      - {type: current-status, at: {family: uniform, high: 4}}
      - {type: trial, end: 3}
      - {type: trial, accrual: 2, events: 9, dropout: {family: exponential, rate: 0.1}}
      - {x: {type: trial, accrual: 1, end: 4}, y: {type: trial, accrual: 3, end: 5, dropout: 2}}
      - {x: {type: right, at: 1}, y: none}
methods: [checksum]
