"""Turnbull's intervals: the only places where the NPMLE of interval-censored data can put mass."""

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.kernels.jit import kernel
from efbench.kernels.tally import tied


@kernel(allocates=True)
def find_bins(ends: Floats, order: Ints, first: Ints, stop: Ints, left: Floats, right: Floats) -> int:
    """Find the bins (left, right] in which a lower end is next followed by an upper end; return their number.

    `ends` holds n lower ends and then their upper ends, and `order` sorts it. Observation i covers the bins from
    `first[i]` up to, but not including, `stop[i]`.
    """
    n = first.size
    run_of = np.empty(2 * n, np.int64)
    run_of[order[0]] = 0
    for k in range(1, 2 * n):
        run_of[order[k]] = run_of[order[k - 1]] + (not tied(ends[order[k - 1]], ends[order[k]]))
    bins, begin, opened, is_open = 0, 0, 0.0, False
    while begin < 2 * n:
        value, end, closes = ends[order[begin]], begin, False
        # Within a run of equal ends, exact values open a bin, upper ends close it, and other lower ends open the next.
        while end < 2 * n and run_of[order[end]] == run_of[order[begin]]:
            i = order[end]
            if i >= n:
                closes = True
            elif run_of[i] == run_of[i + n]:
                first[i], opened, is_open = bins, value, True
            end += 1
        if closes and is_open:
            left[bins], right[bins], is_open = opened, value, False
            bins += 1
        for k in range(begin, end):
            i = order[k]
            if i >= n:
                stop[i - n] = bins
            elif run_of[i] != run_of[i + n]:
                first[i], opened, is_open = bins, value, True
        begin = end
    return bins


@kernel(allocates=True)
def merge_spans(first: Ints, stop: Ints, bins: int, spans: Ints, counts: Floats) -> int:
    """Write each distinct pair (first, stop) to a row of `spans`, with its count; return their number."""
    head, slot, following = np.empty(bins + 1, np.int64), np.empty(bins + 1, np.int64), np.empty(first.size, np.int64)
    for j in range(bins + 1):
        head[j] = slot[j] = -1
    for i in range(first.size):
        following[i], head[first[i]] = head[first[i]], i
    size = 0
    for j in range(bins):
        i, own_start = head[j], size
        while i >= 0:
            if slot[stop[i]] < own_start:
                slot[stop[i]], spans[size, 0], spans[size, 1], counts[size] = size, j, stop[i], 0.0
                size += 1
            counts[slot[stop[i]]] += 1
            i = following[i]
    return size
