"""Elementary and normal functions on float32 lanes, by minimax polynomials.

Relative errors, rounding included: 3e-7 for `exp2` and `log2`, 1e-5 for `normal_quantile`, and for `normal_cdf`
1e-6 within two standard deviations and 2e-5 out to eleven.
"""

import math

from efbench.kernels.jit import kernel
from efbench.kernels.simd import Lanes, lanes, maximum, minimum, polynomial, reinterpret, sqrt, to_floats, where

LN2 = math.log(2)
HALF_LOG2E = 0.5 / LN2
SMALLEST_POWER = -100.0
"""Results stop at 2 to this power, far enough from the subnormal numbers that make a processor crawl."""

_EXP2 = (0.0013276492, 0.00967554913, 0.0555071329, 0.240221196, 0.693146967, 1.00000007)
_LOG2 = (-0.14581324, 0.234045418, -0.248877584, 0.287098392, -0.360239564, 0.48092325, -0.721352789, 1.44269496)
_TAIL = (0.0360884588, -0.00736057007, -0.0899833087, -0.0138214509, 0.225304643, 0.413744231, 0.405137402, 0.258572686)
_QUANTILE = (
    6.57006866e-07, -2.21611999e-06, -1.60268069e-05, 6.117343e-05, 9.38646994e-05, -0.000547466661, 0.000401166317,
    0.000376204723, -0.000515851593, 0.00334414672, -0.0206935946, 1.28488851, 4.65706132,
)  # fmt: skip
_PEAK = 1 / math.sqrt(2 * math.pi)
_ROUNDER = 1.5 * 2**23  # Adding it rounds to an integer, which lands in the low bits.
_ROOT_HALF_BITS = 0x3F3504F3


@kernel(inline=True)
def exp2(power: Lanes) -> Lanes:
    """For powers below 127."""
    power = maximum(power, SMALLEST_POWER)
    rounded = power + _ROUNDER
    fraction = polynomial(_EXP2, power - (rounded - _ROUNDER))
    return reinterpret(reinterpret(fraction) + (reinterpret(rounded) << 23))


@kernel(inline=True)
def log2(value: Lanes) -> Lanes:
    """For positive values."""
    exponent = (reinterpret(value) - _ROOT_HALF_BITS) >> 23
    offset = reinterpret(reinterpret(value) - (exponent << 23)) - 1.0
    return polynomial(_LOG2, offset) * offset + to_floats(exponent)


@kernel(inline=True)
def normal_cdf_and_density(z: Lanes) -> tuple[Lanes, Lanes]:
    """Both keep their relative accuracy in the lower tail, and are 0 past eleven standard deviations."""
    distance = minimum(maximum(z, 0.0 - z), 12.0)
    bell = where(distance > 11.5, 0.0, exp2(distance * distance * -HALF_LOG2E))
    t = lanes(1.0) / (distance * 0.3 + 1.0)
    tail = t * polynomial(_TAIL, t - 0.6) * bell
    return where(z < 0.0, tail, 1.0 - tail), bell * _PEAK


@kernel(inline=True)
def normal_cdf(z: Lanes) -> Lanes:
    return normal_cdf_and_density(z)[0]


@kernel(inline=True)
def normal_quantile(p: Lanes) -> Lanes:
    """For p from 1e-15 up to the last float below 1."""
    radius = sqrt(1.0 - log2(p * (1.0 - p)))
    return (p * 2.0 - 1.0) * polynomial(_QUANTILE, radius - 4.5)
