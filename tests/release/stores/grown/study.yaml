reps: 30
scenarios:
  - {n: 20, x: {family: t, df: 3}, y: {shift: [0.5, 1]}}
methods: [wilcoxon, brunner-munzel, logrank]
