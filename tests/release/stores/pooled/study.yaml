reps: 24
alternative: less
scenarios:
  - {n: 15, x: {family: lognormal}, y: {shift: 0.8}}
methods: [{method: welch, calibration: permutation}, sp-dpm, wilcoxon]
