"""The nonparametric maximum likelihood estimate (NPMLE) of a distribution from interval-censored data.

It maximises Σ wᵢ log Pᵢ, where Pᵢ = F[stopᵢ] − F[firstᵢ] and F is the CDF at the edges of the bins. With
d_j = Σ wᵢ / (n Pᵢ) over the spans that cover bin j, F is optimal exactly when every d_j ≤ 1, with equality wherever
there is mass. Steps of the iterative convex minorant algorithm, which finds the support, alternate with EM steps,
which suit exact values (Wellner and Zhan's hybrid). Each takes linear time.
"""

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.kernels.jit import kernel
from efbench.kernels.tally import ROUNDING, tied, unpack
from efbench.kernels.turnbull import find_bins, merge_spans

_MOST_STEPS = 100_000
_TOLERANCE = 1e-10
NO_MASS = 1e-9
"""Less than this is what remains of a mass on its way to 0."""


@kernel(allocates=True)
def fit_rows(
    ends: Floats, orders: Ints, first: Ints, stop: Ints, left: Floats, right: Floats, cdf: Floats, bins: Ints
) -> None:
    """Fit each row, laid out as for `find_bins`. Its number of `bins` is 0 if it did not converge."""
    spans, counts = np.empty((first.shape[1], 2), np.int64), np.empty(first.shape[1])
    for row in range(len(ends)):
        size = find_bins(ends[row], orders[row], first[row], stop[row], left[row], right[row])
        distinct = merge_spans(first[row], stop[row], size, spans, counts)
        bins[row] = size * _maximise(spans[:distinct], counts[:distinct], first.shape[1], cdf[row, : size + 1])


@kernel()
def fit_sorted_rows(keys: Floats, n_x: int, first: Ints, stop: Ints, right: Floats, cdf: Floats, bins: Ints) -> None:
    """The same fit for the sorted keys of exact and right-censored values: Kaplan and Meier's.

    Each arm's observations come out in their sorted order.
    """
    n = keys.shape[1]
    for row in range(len(keys)):
        size, survival, begin, place_x, place_y = 0, 1.0, 0, 0, n_x
        while begin < n:
            time, events, _ = unpack(keys[row, begin])
            end = begin + 1
            while end < n and tied(unpack(keys[row, end - 1])[0], unpack(keys[row, end])[0]):
                events, end = events + unpack(keys[row, end])[1], end + 1
            survival *= 1 - events / (n - begin)
            right[row, np.uint64(size)], cdf[row, np.uint64(size + 1)] = time - ROUNDING * abs(time), 1 - survival
            size += events > 0
            for i in range(begin, end):
                _, event, in_y = unpack(keys[row, i])
                place = np.uint64(place_x + in_y * (place_y - place_x))
                first[row, place], stop[row, place] = size - event, size * event
                place_x, place_y = place_x + 1 - in_y, place_y + in_y
            begin = end
        if survival > 0:
            right[row, size] = np.inf
            size += 1
        bins[row], cdf[row, 0], cdf[row, size] = size, 0.0, 1.0
        for i in range(n):
            stop[row, i] = stop[row, i] or size


@kernel(allocates=True)
def _maximise(spans: Ints, counts: Floats, n: int, cdf: Floats) -> int:
    edges = cdf.size
    slope, curvature, step = np.empty(edges), np.empty(edges), np.empty(edges)
    inverse, block_ends = np.empty(counts.size), np.empty(edges, np.int64)
    # A mass of 1/n is a difference of CDF values, and so is known only to n units in the last place.
    tolerance = max(_TOLERANCE, 1e-14 * n)
    _product_limit(spans, counts, n, slope, curvature, cdf)
    for _ in range(_MOST_STEPS):
        _derivatives(spans, counts, cdf, inverse, slope, curvature)
        if _violation(cdf, slope, n) <= tolerance:
            return 1
        _em_step(cdf, slope, n)
        _derivatives(spans, counts, cdf, inverse, slope, curvature)
        _minorant_step(cdf, slope, curvature, block_ends, step)
        length = _step_length(spans, counts, inverse, step)
        for j in range(1, edges - 1):
            cdf[j] = max(cdf[j - 1], cdf[j] + length * step[j])
    return 0


@kernel(inline=True)
def _product_limit(spans: Ints, counts: Floats, n: int, events: Floats, censored: Floats, cdf: Floats) -> None:
    """Start from Kaplan-Meier with each event in its last bin. For right-censored data that is the answer."""
    bins = cdf.size - 1
    for j in range(bins):
        events[j] = censored[j] = 0.0
    for i in range(counts.size):
        if spans[i, 1] == bins:
            censored[spans[i, 0]] += counts[i]
        else:
            events[spans[i, 1] - 1] += counts[i]
    risk, survival = float(n), 1.0
    for j in range(bins - 1):
        risk -= censored[j]
        survival *= 1 - events[j] / risk
        risk -= events[j]
        cdf[j + 1] = 1 - survival
    cdf[0], cdf[bins] = 0.0, 1.0


@kernel(inline=True)
def _derivatives(spans: Ints, counts: Floats, cdf: Floats, inverse: Floats, slope: Floats, curvature: Floats) -> None:
    """Each span's 1 / P, and the log-likelihood's gradient and negated Hessian diagonal in F."""
    for j in range(cdf.size):
        slope[j] = curvature[j] = 0.0
    for i in range(counts.size):
        low, high = np.uint64(spans[i, 0]), np.uint64(spans[i, 1])
        inverse[i] = 1 / (cdf[high] - cdf[low])
        pull = counts[i] * inverse[i]
        slope[low] -= pull
        slope[high] += pull
        curvature[low] += pull * inverse[i]
        curvature[high] += pull * inverse[i]


@kernel(inline=True)
def _violation(cdf: Floats, slope: Floats, n: int) -> float:
    """How far the optimality conditions are from holding; `cover` is n d_j."""
    worst = cover = 0.0
    for j in range(cdf.size - 1):
        cover -= slope[j]
        worst = max(worst, abs(cover - n) if cdf[j + 1] - cdf[j] > NO_MASS else cover - n)
    return worst / n


@kernel(inline=True)
def _em_step(cdf: Floats, slope: Floats, n: int) -> None:
    cover = below = 0.0
    for j in range(cdf.size - 1):
        cover -= slope[j]
        mass, below = cdf[j + 1] - below, cdf[j + 1]
        cdf[j + 1] = cdf[j] + mass * cover
    total = cdf[cdf.size - 1]
    for j in range(cdf.size):
        cdf[j] /= total


@kernel(inline=True)
def _minorant_step(cdf: Floats, slope: Floats, curvature: Floats, block_ends: Ints, step: Floats) -> None:
    """The step to the increasing F nearest a diagonal Newton step, by pooling adjacent violators in place."""
    blocks = 0
    for j in range(1, cdf.size - 1):
        weight, total = curvature[j], curvature[j] * cdf[j] + slope[j]
        while blocks > 0 and slope[blocks - 1] * weight >= total * curvature[blocks - 1]:
            blocks -= 1
            weight, total = weight + curvature[blocks], total + slope[blocks]
        curvature[blocks], slope[blocks], block_ends[blocks] = weight, total, j + 1
        blocks += 1
    step[0] = step[cdf.size - 1] = 0.0
    start = 1
    for block in range(blocks):
        target = min(max(slope[block] / curvature[block], 0.0), 1.0)
        for j in range(start, block_ends[block]):
            step[j] = target - cdf[j]
        start = block_ends[block]


@kernel(inline=True)
def _step_length(spans: Ints, counts: Floats, inverse: Floats, step: Floats) -> float:
    """Newton's length along the step, kept short enough that no P halves. The likelihood then surely rises."""
    rise = bend = fall = 0.0
    for i in range(counts.size):
        change = (step[np.uint64(spans[i, 1])] - step[np.uint64(spans[i, 0])]) * inverse[i]
        rise += counts[i] * change
        bend += counts[i] * change * change
        fall = max(fall, -change)
    return min(1.0, rise / bend, 0.5 / fall) if rise > 0 else 0.0
