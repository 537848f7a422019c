name: shang-reilly-table1
description: >-
  Size and power of the extended Ferguson tests on complete normal data, as in Table 1 of
  Shang and Reilly. The paper does not state its design; this one reproduces its Wilcoxon column.
  ef-dpm-paper uses the paper's rule, and ef-dpm the defaults of efbench.
seed: 1
reps: 1000
scenarios: [normal-shift]
methods:
  - {method: ef-dpm, label: ef-dpm-paper, transform: none, horizon: none, calibration: none}
  - ef-dpm
  - ef-dp
  - wilcoxon
baseline: wilcoxon
published:
  source: Shang and Reilly, Table 1
  reps: 1000  # assumed
  methods: {EF: ef-dpm-paper}
  columns: [n, y.shift, EF, Wilcoxon]
  rows:
    - [25, 0.00, 0.070, 0.050]
    - [25, 0.25, 0.081, 0.059]
    - [25, 0.50, 0.168, 0.123]
    - [25, 0.75, 0.306, 0.252]
    - [25, 1.00, 0.462, 0.415]
    - [100, 0.00, 0.057, 0.049]
    - [100, 0.25, 0.142, 0.129]
    - [100, 0.50, 0.437, 0.413]
    - [100, 0.75, 0.765, 0.742]
    - [100, 1.00, 0.944, 0.930]
    - [500, 0.00, 0.052, 0.050]
    - [500, 0.25, 0.534, 0.519]
    - [500, 0.50, 0.978, 0.977]
    - [500, 0.75, 1.000, 1.000]
    - [500, 1.00, 1.000, 1.000]
