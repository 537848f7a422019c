description: Heavy-tailed arms, t with 3 degrees of freedom and scale 2, that differ by a shift.
n: [25, 100, 500]
x: {family: t, df: 3, loc: 0, scale: 2}
y: {shift: [0, 0.25, 0.5, 0.75, 1]}
