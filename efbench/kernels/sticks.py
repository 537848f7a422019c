"""The weights of a Dirichlet process, given how many observations each occupied atom holds.

With k atoms holding n_1..n_k, (w_1..w_k, w_0) ~ Dirichlet(n_1..n_k, α), and w_0 is spread over fresh atoms by stick
breaking. Breaking stops when at most `TOLERANCE` / n is left, and one last atom takes that. So a draw is within that
distance of an untruncated one in total variation, and its mean is exact, whatever the concentration.
"""

import math

import numpy as np

from efbench.arrays import Floats, Singles
from efbench.kernels.jit import kernel
from efbench.kernels.random import Stream, gamma, uniform, uniforms
from efbench.kernels.simd import WIDTH, lane
from efbench.kernels.special import exp2, log2

TOLERANCE = 0.01
MAX_ATOMS = 16_000
ROOM = 2 * MAX_ATOMS + 5 * WIDTH
"""Entries in a per-atom array: two processes' atoms, and slack for the last vector."""


@kernel(inline=True)
def draw_concentration(rng: Stream, alpha: float, prior: tuple[float, float], occupied: int, n: float) -> float:
    """α given the number of atoms that n draws occupy, by Escobar and West's auxiliary η ~ Beta(α + 1, n)."""
    shape, rate = prior
    if occupied:
        rate += math.log(1 + gamma(rng, n) / gamma(rng, alpha + 1))
        shape += occupied - (uniform(rng) * (shape + occupied - 1 + n * rate) < n * rate)
    return gamma(rng, shape) / rate


@kernel(inline=True)
def draw_weights(rng: Stream, weight: Singles, count: Floats, occupied: int, alpha: float, n: int) -> int:
    """Those of the occupied atoms, and then of fresh ones; returns the number of atoms in all."""
    whole = rest = gamma(rng, alpha) if occupied else 1.0
    for k in range(occupied):
        weight[k] = gamma(rng, count[k])
        whole += weight[k]
    for k in range(occupied):
        weight[k] /= whole
    return break_sticks(rng, weight, occupied, rest / whole, alpha, n)


@kernel()
def break_sticks(rng: Stream, weight: Singles, occupied: int, rest: float, alpha: float, n: int) -> int:
    """Spread the mass `rest` over fresh atoms after the occupied ones; returns the number of atoms in all."""
    negligible = TOLERANCE / max(n, 25)
    size = occupied
    while rest > negligible:
        kept = exp2(log2(uniforms(rng)) * (1 / alpha))
        for number in range(WIDTH):
            if rest <= negligible:
                break
            weight[np.uint64(size)] = max(rest * (1 - lane(kept, number)), 1e-20)
            rest, size = rest * lane(kept, number), size + 1
        if size >= MAX_ATOMS - WIDTH:
            raise OverflowError("the concentration needs more than 16,000 atoms; give `alpha` a smaller prior")
    weight[size] = max(rest, 1e-20)
    return size + 1
