name: shang-reilly-table2
description: >-
  Size and power of the extended Ferguson tests on normal data, half of them right-censored, as in Table 2 of
  Shang and Reilly. The paper does not state its design; this one reproduces its Log-rank column.
  ef-dpm-paper uses the paper's rule, and ef-dpm the defaults of efbench. The paper's EF column is not reproduced:
  it lies above ef-dpm-paper, under the null too.
seed: 1
reps: 1000
scenarios: [normal-shift-censored]
methods:
  - {method: ef-dpm, label: ef-dpm-paper, transform: none, horizon: none, calibration: none}
  - ef-dpm
  - ef-dp
  - logrank
baseline: logrank
published:
  source: Shang and Reilly, Table 2
  reps: 1000  # assumed
  methods: {EF: ef-dpm-paper}
  columns: [n, y.shift, EF, Log-rank]
  rows:
    - [25, 0.00, 0.079, 0.044]
    - [25, 0.25, 0.094, 0.066]
    - [25, 0.50, 0.161, 0.109]
    - [25, 0.75, 0.244, 0.167]
    - [25, 1.00, 0.332, 0.266]
    - [100, 0.00, 0.086, 0.060]
    - [100, 0.25, 0.201, 0.116]
    - [100, 0.50, 0.395, 0.276]
    - [100, 0.75, 0.637, 0.532]
    - [100, 1.00, 0.814, 0.755]
    - [500, 0.00, 0.067, 0.052]
    - [500, 0.25, 0.475, 0.363]
    - [500, 0.50, 0.904, 0.861]
    - [500, 0.75, 0.995, 0.993]
    - [500, 1.00, 1.000, 1.000]
