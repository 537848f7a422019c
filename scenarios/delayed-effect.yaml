description: >-
  A trial in days with median survival of one year, six months of accrual and analysis at 225 events. The hazard ratio
  of 0.7 starts after 0 to 10 months. The design is that of the example study in the R package SimNPH.
n: 150
x: {family: exponential, rate: 0.00189773}
y: {hazard_ratio: 0.7, delay: [0, 60.875, 121.75, 182.625, 243.5, 304.375]}
censoring: {type: trial, accrual: 182.625, dropout: {family: exponential, rate: 0.000189773}, events: 225}
