name: quickstart
description: How does the extended Ferguson test compare with Wilcoxon's and the log-rank test on a normal shift?
seed: 1
reps: 1000
scenarios:
  - name: normal-shift
    n: [25, 100]
    x: {family: normal, mean: 0, sd: 2}
    y: {shift: [0, 0.5, 1]}
methods: [wilcoxon, logrank, ef-dp]
