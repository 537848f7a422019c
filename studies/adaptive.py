"""Two more rank tests that stress the tails, as plug-ins. They load with the bundled study of the same name."""

import numpy as np

import efbench


def _below(ordered, points):
    """How many values lie below each point, with ties counted half."""
    return (ordered.searchsorted(points, "left") + ordered.searchsorted(points, "right")) / 2


def _signed(size, x, y):
    """Positive when Y's ranks are the higher."""
    return {"statistic": size if _below(x, y).sum() >= x.size * y.size / 2 else -size}


@efbench.method
def bws(x, y):
    """Baumgartner, Weiss and Schindler's test."""
    x, y, pooled = np.sort(x), np.sort(y), np.sort(np.append(x, y))
    total = 0.0
    for own, other in ((x, y), (y, x)):
        places = np.arange(1, own.size + 1)
        gaps, shares = _below(pooled, own) + 0.5 - pooled.size / own.size * places, places / (own.size + 1)
        total += np.mean(gaps**2 / (shares * (1 - shares))) * own.size / (other.size * pooled.size)
    return _signed(total / 2, x, y)


@efbench.method
def zhang(x, y):
    """Zhang's likelihood-ratio test Z_A. It is small when the arms differ, so the statistic is its inverse."""
    x, y, pooled = np.sort(x), np.sort(y), np.sort(np.append(x, y))
    below, entropy = _below(pooled, pooled), np.zeros(pooled.size)
    for own in (x, y):
        shares = _below(own, pooled) / own.size
        for share in (shares, 1 - shares):
            entropy -= own.size * share * np.log(np.maximum(share, 1e-300))
    return _signed(1 / np.sum(entropy / (below * (pooled.size - below))), x, y)
