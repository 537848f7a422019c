description: >-
  Normal arms with SD 2 that differ by a shift, with half of X right-censored. This design is inferred from Shang and
  Reilly's Table 2.
n: [25, 100, 500]
x: {family: normal, mean: 0, sd: 2}
y: {shift: [0, 0.25, 0.5, 0.75, 1]}
censoring: {type: right, at: {family: normal, mean: 0, sd: 2}}
