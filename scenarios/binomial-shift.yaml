description: Heavily tied counts, Binomial(16, 1/2) with SD 2. The shift moves the mean through p.
n: [25, 100, 500]
x: {family: binomial, trials: 16, p: 0.5}
y: {shift: [0, 0.25, 0.5, 0.75, 1]}
