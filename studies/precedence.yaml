name: precedence
description: >-
  Whether Kottas's constraint that X precedes Y buys power, smaller errors or narrower intervals, and what it costs when
  it is false. Every test is one-sided. The Wilcoxon score test is the rank-sum test on complete data, and
  Peto's test under censoring.
seed: 1
reps: 1000
alternative: less
scenarios:
  - name: shift
    n: [25, 100]
    x: &normal {family: normal, mean: 0, sd: 2}
    y: {shift: [0, 0.5, 1]}
    censoring: &both {type: right, fraction: [0, 0.4]}
  - name: unequal-variances
    description: X precedes Y, but their distribution functions cross. With no shift the precedence is one half.
    n: 50
    x: *normal
    y: {family: normal, mean: [0, 1.25], sd: 4}
    censoring: *both
  - name: crossing-curves
    description: Y has more early deaths and more long survivors.
    n: 50
    x: {family: weibull, shape: 2, scale: 1}
    y: {family: weibull, shape: 0.9, scale: 1.8}
    censoring: *both
  - name: bimodal
    description: Three in ten of Y respond strongly, and the rest not at all.
    n: 50
    x: *normal
    y:
      family: mixture
      components: [*normal, {family: normal, mean: 6, sd: 1}]
      weights: [0.7, 0.3]
    censoring: *both
  - name: constraint-false
    description: Y precedes X, so no test should reject.
    n: 50
    x: *normal
    y: {shift: -0.5}
    censoring: *both
methods: [sp-dpm, so-dpm, ef-dpm, ef-dp, wilcoxon-interval, logrank]
baseline: wilcoxon-interval
