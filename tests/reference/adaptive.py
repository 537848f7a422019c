"""The statistic of `adaptive-dpm`, written out plainly for one data set without strata."""

import numpy as np
from scipy import optimize

from efbench.kernels.evidence import CONTRADICTION, RANKS_SHARE
from efbench.methods.adaptive.scores import SMALL_SAMPLE, SPREAD_ODDS, WEIGHTS


def log_mean_exponential(scores, n_y):
    share = n_y / scores.size
    return optimize.minimize_scalar(
        lambda tilt: np.log(1 - share + share * np.exp(scores + tilt)).sum() - tilt * n_y
    ).fun


def statistic(scores, in_y):
    """`scores` has a centred row for each alternative, and then two for a change of spread."""
    n, n_y = in_y.size, in_y.sum()
    n_x = n - n_y
    sd = np.sqrt(n_x * n_y / n * scores.var(axis=1, ddof=1))
    welch = ((scores[:, in_y] ** 2).sum(axis=1) * n_x**2 + (scores[:, ~in_y] ** 2).sum(axis=1) * n_y**2) / (n * (n - 1))
    for k, name in enumerate(WEIGHTS):
        welch[k] = welch[0] * (sd[k] / sd[0]) ** 2 if "edges" in name else welch[k]
    applies = np.flatnonzero(sd[:-2] > 0)
    z = scores[:, in_y].sum(axis=1) / np.maximum(np.maximum(sd, np.sqrt(welch)), 1e-300)
    weights = np.array(list(WEIGHTS.values())) + np.eye(len(WEIGHTS))[0] * (SMALL_SAMPLE * (n - 1) / (n_x * n_y)) ** 4
    weights /= weights[applies].sum()
    for k in applies[1:]:
        correlations = np.corrcoef(scores[[k, -2, -1]])[0, 1:]
        residual = np.abs((z[-2:] - correlations * z[k]) / np.sqrt(1 - correlations**2)).max()
        lost = weights[k] * (1 - 1 / (1 + SPREAD_ODDS[k] * np.exp(residual**2 / 2)))
        weights[k] -= lost
        weights[0] += RANKS_SHARE * lost
    ratios = {1: 0.0, -1: 0.0}
    for sign in ratios:
        for k in applies if sign * z[0] > -CONTRADICTION else ():
            log_ratio = sign * z[k] * sd[k] - log_mean_exponential(sign * scores[k], n_y)
            ratios[sign] += weights[k] * np.exp(log_ratio + max(sign * z[k] - sd[k], 0) ** 2 / 2)
    return max(ratios, key=ratios.get) * np.sqrt(2 * np.log1p(sum(ratios.values())))
