"""The first four moments of a distribution, and its cumulants."""

from efbench.kernels.jit import kernel

Four = tuple[float, float, float, float]


@kernel(inline=True)
def cumulants_of(moments: Four) -> Four:
    mean, second, third, fourth = moments
    variance = second - mean**2
    skew = third - mean * (3 * variance + mean**2)
    return mean, variance, skew, fourth - 3 * variance**2 - mean * (4 * skew + mean * (6 * variance + mean**2))


@kernel(inline=True)
def moments_of(cumulants: Four) -> Four:
    mean, variance, skew, excess = cumulants
    fourth = excess + 3 * variance**2 + mean * (4 * skew + mean * (6 * variance + mean**2))
    return mean, variance + mean**2, skew + mean * (3 * variance + mean**2), fourth
