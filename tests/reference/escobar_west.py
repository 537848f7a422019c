"""Escobar and West's Pólya urn sampler for one arm, with the acceleration step."""

import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from tests.reference.mixtures import NormalMixture, base_measure_draws, escobar_west_alpha, gamma, posterior_process


def escobar_west(rng, lower, upper, prior, sweeps):
    """Yield a draw of the arm's distribution after each sweep."""
    n, centre, shape = lower.size, prior["centre"], prior["shape"]
    value = np.where(np.isfinite(lower), lower, upper)
    mean, sd = np.full(n, value.mean()), np.full(n, value.std())
    alpha = kappa = scale = 1.0

    def atom_given(values):
        m = len(values)
        scatter = values.var() * m + kappa * m / (kappa + m) * (values.mean() - centre) ** 2
        variance = 1 / gamma(rng, (shape + m / 2, scale + scatter / 2))
        return rng.normal((kappa * centre + values.sum()) / (kappa + m), np.sqrt(variance / (kappa + m))), variance**0.5

    for _ in range(sweeps):
        spread = 2 * scale * (1 + 1 / kappa)
        student = np.exp(gammaln(shape + 0.5) - gammaln(shape)) / np.sqrt(np.pi * spread)
        for i in range(n):
            odds = np.exp(-(((value[i] - mean) / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi))
            odds[i] = alpha * student * (1 + (value[i] - centre) ** 2 / spread) ** -(shape + 0.5)
            j = np.searchsorted(odds.cumsum(), rng.random() * odds.sum())
            mean[i], sd[i] = atom_given(value[i : i + 1]) if j == i else (mean[j], sd[j])
        _, first, cluster, counts = np.unique(mean, return_index=True, return_inverse=True, return_counts=True)
        for k in range(counts.size):
            mean[cluster == k], sd[cluster == k] = atom_given(value[cluster == k])
        for i in np.flatnonzero(lower < upper):
            above = rng.uniform(ndtr((mean[i] - upper[i]) / sd[i]), ndtr((mean[i] - lower[i]) / sd[i]))
            value[i] = mean[i] - sd[i] * ndtri(above)
        k, precision = counts.size, sd[first] ** -2
        kappa = gamma(rng, (prior["kappa"][0] + k / 2, prior["kappa"][1] + precision @ (mean[first] - centre) ** 2 / 2))
        scale = gamma(rng, (prior["scale"][0] + k * shape, prior["scale"][1] + precision.sum()))
        alpha = escobar_west_alpha(rng, alpha, k, n, prior["alpha"])
        occupied, fresh = posterior_process(rng, alpha, counts)
        fresh_mean, fresh_sd = base_measure_draws(rng, fresh.size, prior, kappa, scale)
        yield NormalMixture(np.r_[occupied, fresh], np.r_[mean[first], fresh_mean], np.r_[sd[first], fresh_sd])
