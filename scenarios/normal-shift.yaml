description: Normal arms with SD 2 that differ by a shift. This design is inferred from Shang and Reilly's Table 1.
n: [25, 100, 500]
x: {family: normal, mean: 0, sd: 2}
y: {shift: [0, 0.25, 0.5, 0.75, 1]}
