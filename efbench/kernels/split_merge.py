"""A Metropolis–Hastings move that splits one atom of a Dirichlet process mixture of normals in two, or merges two.

Gibbs sweeps pass rows between overlapping clusters a few at a time, so a large one takes about n sweeps to come or go.
This move picks two atoms by weight. It splits if they are one and the same, and else merges them. Under that choice
the weights' prior gives a split the odds α. The mean and the variance are kept (Richardson and Green), and the labels
are summed out between the two.
"""

import math
from typing import NamedTuple

import numpy as np

from efbench.arrays import Singles
from efbench.kernels.allocation import NARROWEST, WIDEST, Atoms, Observations
from efbench.kernels.jit import kernel
from efbench.kernels.random import Stream, exponential, normal, uniform, uniforms
from efbench.kernels.simd import WIDTH, Lanes, lanes, load, maximum, minimum, store, total, where
from efbench.kernels.special import HALF_LOG2E, LN2, exp2, log2

_UNEVENNESS = 0.3
"""The proposal's sd for how unevenly the halves share the variance."""


class Atom(NamedTuple):
    weight: float
    mean: float
    variance: float


class Base(NamedTuple):
    """The process: α, and G₀ with s² ~ InverseGamma(shape, scale) and m ~ N(centre, s² / κ)."""

    alpha: float
    centre: float
    kappa: float
    shape: float
    scale: float


@kernel()
def split_or_merge(rng: Stream, rows: Observations, mixture: Atoms, labels: Singles, unused: int, base: Base) -> None:
    """Each atom's rows bear its entry of `labels`, before and after. A new atom takes the `unused` label."""
    i, j = _picked(rng, mixture), _picked(rng, mixture)
    if i == j:
        whole = _atom(mixture, i)
        first, second = _halves(rng, whole)
    else:
        first, second = _atom(mixture, i), _atom(mixture, j)
        whole = _merged(first, second)
    if not (_fits(whole) and _fits(first) and _fits(second)):
        return
    for_split = _log_odds(base, whole, first, second) + _log_likelihood_ratio(
        rows, labels[i], labels[j], whole, first, second
    )
    if i == j and for_split > -exponential(rng):
        _share_rows(rng, rows, labels[i], unused, whole, first, second)
        _put(mixture, i, first)
        _put(mixture, mixture.size, second)
        labels[mixture.size] = unused
        mixture.size += 1
    elif i != j and for_split < exponential(rng):
        for start in range(0, rows.n, WIDTH):
            store(rows.label, start, where(load(rows.label, start) == labels[j], labels[i], load(rows.label, start)))
        _put(mixture, i, whole)
        mixture.size -= 1
        _put(mixture, j, _atom(mixture, mixture.size))
        labels[j] = labels[mixture.size]


@kernel(inline=True)
def _fits(atom: Atom) -> bool:
    return NARROWEST**2 < atom.variance < WIDEST**2


@kernel(inline=True)
def _picked(rng: Stream, mixture: Atoms) -> int:
    left, k = uniform(rng), 0
    for weight in mixture.weight[: mixture.size - 1]:
        left -= weight
        k += left > 0
    return k


@kernel(inline=True)
def _atom(mixture: Atoms, k: int) -> Atom:
    return Atom(np.float64(mixture.weight[k]), np.float64(mixture.mean[k]), np.float64(mixture.sd[k]) ** 2)


@kernel(inline=True)
def _put(mixture: Atoms, k: int, atom: Atom) -> None:
    mixture.weight[k], mixture.mean[k], mixture.sd[k] = atom.weight, atom.mean, math.sqrt(atom.variance)


@kernel(inline=True)
def _halves(rng: Stream, whole: Atom) -> tuple[Atom, Atom]:
    """The first takes a uniform share u. Their distance is uniform too, up to where it would leave them no variance."""
    u, apart, uneven = uniform(rng), 2 * uniform(rng) - 1, _UNEVENNESS * normal(rng)
    odds, offset, within = math.sqrt((1 - u) / u), apart * math.sqrt(whole.variance), (1 - apart**2) * whole.variance
    return (
        Atom(whole.weight * u, whole.mean - offset * odds, within * (1 + uneven * odds)),
        Atom(whole.weight * (1 - u), whole.mean + offset / odds, within * (1 - uneven / odds)),
    )


@kernel(inline=True)
def _merged(first: Atom, second: Atom) -> Atom:
    weight, gap = first.weight + second.weight, second.mean - first.mean
    u = first.weight / weight
    return Atom(weight, second.mean - u * gap, u * first.variance + (1 - u) * (second.variance + u * gap**2))


@kernel(inline=True)
def _log_odds(base: Base, whole: Atom, first: Atom, second: Atom) -> float:
    """Of the split, before the data: α, times G₀'s ratio, times the Jacobian, over the proposal's density."""
    u = first.weight / whole.weight
    within, uv = u * first.variance + (1 - u) * second.variance, first.weight * second.weight / whole.weight**2
    proposed = uv * ((first.variance - second.variance) / (within * _UNEVENNESS)) ** 2 / 2
    # The √2π of G₀'s normal density cancels that of the proposal's.
    factors = base.alpha * math.sqrt(base.kappa * whole.variance) * within / uv * 2 * _UNEVENNESS
    powers = base.shape * math.log(base.scale) - math.lgamma(base.shape)
    powers -= (base.shape + 1.5) * math.log(first.variance * second.variance / whole.variance)
    return math.log(factors) + powers + proposed - _cost(base, first) - _cost(base, second) + _cost(base, whole)


@kernel(inline=True)
def _cost(base: Base, atom: Atom) -> float:
    """The exponent in G₀'s density."""
    return (base.scale + base.kappa * (atom.mean - base.centre) ** 2 / 2) / atom.variance


@kernel(inline=True)
def _log_likelihood_ratio(
    rows: Observations, label: float, other: float, whole: Atom, first: Atom, second: Atom
) -> float:
    """Of the two halves to the whole, over the rows that have either label."""
    summed = lanes(0.0)
    for start in range(0, rows.n, WIDTH):
        values, labels = load(rows.value, start), load(rows.label, start)
        one, two = _log_density(first, whole, values), _log_density(second, whole, values)
        top = maximum(one, two)
        ratio = top + log2(exp2(minimum(one, two) - top) + 1.0) - _log_density(whole, whole, values)
        summed += where((labels == label) | (labels == other), ratio, 0.0)
    return float(LN2 * total(summed))


@kernel(inline=True)
def _share_rows(
    rng: Stream, rows: Observations, label: float, other: float, whole: Atom, first: Atom, second: Atom
) -> None:
    """Give some of the rows that have the `label` to the second half."""
    for start in range(0, rows.n, WIDTH):
        values, labels = load(rows.value, start), load(rows.label, start)
        odds = exp2(minimum(_log_density(first, whole, values) - _log_density(second, whole, values), 100.0))
        store(rows.label, start, where((labels == label) & (uniforms(rng) * (odds + 1.0) < 1.0), other, labels))


@kernel(inline=True)
def _log_density(atom: Atom, whole: Atom, values: Lanes) -> Lanes:
    """In base 2, weighted, and relative to the peak of the `whole`."""
    peak = math.log2(atom.weight / whole.weight * math.sqrt(whole.variance / atom.variance))
    distance = (values - atom.mean) * math.sqrt(HALF_LOG2E / atom.variance)
    return peak - distance * distance
