"""How alike a method's evidence is at a trial's looks, measured on the simulated trials of a null."""

from math import sqrt

import numpy as np
from scipy.special import ndtri

from efbench.arrays import Floats
from efbench.study.measures.boundaries import Correlations
from efbench.study.measures.critical import Ranks

_CANDIDATES = np.linspace(0, 1, 1001)
_ALLOWANCE = 2.0
"""Over the root of the number of trials, it is taken off each correlation on Fisher's scale, for its own error."""


def measured_correlations(evidence: Ranks, two_sided: bool) -> Correlations:
    """From the order of the trials at each look, which has a row of `evidence`.

    Only the order counts, so a method that is too liberal at a single look stays so, and shows it in its size. And only
    the stronger half counts, or the absolute values if two-sided: boundaries are crossed there.
    """
    looks, trials = evidence.shape
    if trials < 4:
        return tuple(map(tuple, np.eye(looks).tolist()))
    tails = np.array([_tail_shares(row) for row in evidence])
    scores = -ndtri(tails / 2) if two_sided else np.maximum(-ndtri(tails), 0)
    scores -= scores.mean(axis=1, keepdims=True)
    scores /= np.sqrt(np.maximum((scores**2).sum(axis=1, keepdims=True), 1e-12))
    normal = np.interp(np.einsum("ar,br->ab", scores, scores), _folded(_CANDIDATES, two_sided), _CANDIDATES)
    allowed = np.tanh(np.arctanh(np.minimum(normal, 1 - 1e-9)) - _ALLOWANCE / sqrt(trials - 3))
    return tuple(map(tuple, np.maximum(allowed, 0).round(4).tolist()))


def _tail_shares(evidence: Ranks) -> Floats:
    """The share of trials with stronger evidence than each, and half of those with as strong."""
    _, place, counts = np.unique(evidence, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[place] / evidence.size)


def _folded(rho: Floats, two_sided: bool) -> Floats:
    """The correlation of the absolute values, or of the positive parts, of two normals whose own is `rho`."""
    shared = np.sqrt(1 - rho**2) + rho * np.arcsin(rho) - 1
    return np.asarray(shared / (np.pi / 2 - 1) if two_sided else (shared + rho * np.pi / 2) / (np.pi - 1))
