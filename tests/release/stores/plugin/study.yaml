reps: 20
scenarios:
  - {n: 12, generator: {name: shifted, shift: 0.8}}
methods: [{method: pair-share, fails_above: 1.0}, wilcoxon]
