"""The weights of a Dirichlet process, given how many observations each occupied atom holds.

With k atoms holding n_1..n_k, (w_1..w_k, w_0) ~ Dirichlet(n_1..n_k, α), and w_0 is spread over fresh atoms by stick
breaking. Breaking stops when at most `TOLERANCE` / n is left, and one last atom takes that. So a draw is within that
distance of an untruncated one in total variation, and its mean is exact, whatever the concentration.
"""

import math

from efbench.arrays import Singles
from efbench.kernels.jit import kernel
from efbench.kernels.random import Stream, uniform, uniforms
from efbench.kernels.simd import WIDTH, lane
from efbench.kernels.special import exp2, log2

TOLERANCE = 0.01
MAX_ATOMS = 16_000
ROOM = 2 * MAX_ATOMS + 40
"""Entries in a per-atom array: two processes' atoms, and slack for the last vector."""


@kernel(inline=True)
def dirichlet(rng: Stream, weight: Singles, variates: Singles, occupied: int, alpha: float) -> float:
    """Set w_1..w_k and return log w_0, from gamma variates of shapes n_1..n_k, α + 1.

    α given w_0 is Gamma(shape + k, rate − log w_0): w_0 is Escobar and West's auxiliary variable.
    """
    # In logs, since a small α underflows its variate.
    log_rest = math.log(variates[occupied]) + math.log(uniform(rng)) / alpha
    if occupied == 0:
        return 0.0
    whole = math.exp(log_rest)
    for k in range(occupied):
        whole += variates[k]
    for k in range(occupied):
        weight[k] = variates[k] / whole
    return log_rest - math.log(whole)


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
            weight[size] = max(rest * (1 - lane(kept, number)), 1e-20)
            rest *= lane(kept, number)
            size += 1
        if size >= MAX_ATOMS - WIDTH:
            raise OverflowError("the concentration needs more than 16,000 atoms; give `alpha` a smaller prior")
    weight[size] = max(rest, 1e-20)
    return size + 1
