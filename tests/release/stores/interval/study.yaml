reps: 10
scenarios:
  - n: 30
    x: {family: gamma, shape: 2, scale: 4}
    y: {scale: 1.5}
    censoring: {type: interval, visits: [3, 6, 9, 12, 18], miss: 0.2, jitter: 0.5}
methods: [logrank-sun, wilcoxon-interval, ef-dp, ef-dpm]
