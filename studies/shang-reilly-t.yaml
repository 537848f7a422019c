name: shang-reilly-t
description: >-
  Size and power of the extended Ferguson tests on heavy-tailed data. Shang and Reilly mention such a
  study but give neither its settings nor its figures, so the settings are our own.
seed: 1
reps: 1000
scenarios: [t-shift]
methods:
  - {method: ef-dpm, label: ef-dpm-paper, transform: none, horizon: none, calibration: none}
  - ef-dpm
  - ef-dp
  - wilcoxon
baseline: wilcoxon
