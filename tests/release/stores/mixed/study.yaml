name: kept
reps: 40
scenarios:
  - {name: shift, n: 12, x: {family: normal}, y: {shift: 1}}
methods: [wilcoxon, {method: welch, calibration: permutation}]
