"""Kottas's Appendix B, step for step, for exact and right-censored values.

It crosses between the posterior's two regimes so slowly that it needs compiling to be of any use.
"""

import math

import numba
import numpy as np

from tests.reference.mixtures import escobar_west_alpha, kottas_mixtures, posterior_process


@numba.njit
def _likelihood(value, event, mean, variance):
    if event:
        return math.exp(-((value - mean) ** 2) / (2 * variance)) / math.sqrt(2 * math.pi * variance)
    return math.erfc((value - mean) / math.sqrt(2 * variance)) / 2


@numba.njit
def _from_urn(rng, latent, i, alpha, mu, tau2):
    """The prior full conditional of latent[i]."""
    ball = rng.random() * (alpha + latent.size - 1)
    return rng.normal(mu, math.sqrt(tau2)) if ball >= latent.size - 1 else latent[int(ball) + (int(ball) >= i)]


@numba.njit
def _update_latents(rng, value, event, n1, theta, phi, alpha, mu, tau2, sigma2):
    odds = np.empty(theta.size)
    for i in range(n1):
        if event[i]:
            running = 0.0
            for r in range(theta.size):
                if r == i:
                    running += alpha[0] * _likelihood(value[i], True, mu[0], sigma2[0] + tau2[0])
                else:
                    running += _likelihood(value[i], True, theta[r], sigma2[0])
                odds[r] = running
            r = np.searchsorted(odds, rng.random() * running)
            centre = (value[i] * tau2[0] + mu[0] * sigma2[0]) / (sigma2[0] + tau2[0])
            theta[i] = (
                rng.normal(centre, math.sqrt(tau2[0] * sigma2[0] / (sigma2[0] + tau2[0]))) if r == i else theta[r]
            )
        else:
            new = _from_urn(rng, theta, i, alpha[0], mu[0], tau2[0])
            current = _likelihood(value[i], False, theta[i], sigma2[0])
            if rng.random() * current < _likelihood(value[i], False, new, sigma2[0]):
                theta[i] = new
    for j in range(phi.size):
        i = n1 + j
        new_theta = _from_urn(rng, theta, i, alpha[0], mu[0], tau2[0])
        new_phi = _from_urn(rng, phi, j, alpha[1], mu[1], tau2[1])
        current = _likelihood(value[i], event[i], max(theta[i], phi[j]), sigma2[1])
        if rng.random() * current < _likelihood(value[i], event[i], max(new_theta, new_phi), sigma2[1]):
            theta[i], phi[j] = new_theta, new_phi


@numba.njit
def _update_variance(rng, value, event, mean, variance, shape, scale):
    for i in range(value.size):
        shape, scale = shape + event[i] / 2, scale + event[i] * (value[i] - mean[i]) ** 2 / 2
    proposed, ratio = scale / rng.standard_gamma(shape), 1.0
    for i in range(value.size):
        if not event[i]:
            ratio *= _likelihood(value[i], False, mean[i], proposed) / _likelihood(value[i], False, mean[i], variance)
    return proposed if rng.random() < ratio else variance


def appendix_b(rng, value, event, n1, prior, draws, thin):
    """Yield both arms' distributions every `thin` sweeps. The first `n1` rows are the first arm's."""
    theta, phi = value.copy(), value[n1:].copy()
    alpha, mu, tau2, sigma2 = np.ones(2), np.full(2, value.mean()), np.ones(2), np.ones(2)
    (c, d), (w, e) = prior["mu"], prior["tau2"]
    for _ in range(draws):
        for _ in range(thin):
            _update_latents(rng, value, event, n1, theta, phi, alpha, mu, tau2, sigma2)
            for arm, latent in enumerate((theta, phi)):
                distinct = set(latent.tolist())
                k, denominator = len(distinct), d * len(distinct) + tau2[arm]
                centre = (c * tau2[arm] + d * sum(distinct)) / denominator
                mu[arm] = location = rng.normal(centre, math.sqrt(d * tau2[arm] / denominator))
                tau2[arm] = (e + sum((atom - location) ** 2 for atom in distinct) / 2) / rng.standard_gamma(w + k / 2)
                alpha[arm] = escobar_west_alpha(rng, alpha[arm], k, latent.size, prior["alpha"])
            means = np.maximum(theta[n1:], phi)
            sigma2[0] = _update_variance(rng, value[:n1], event[:n1], theta[:n1], sigma2[0], *prior["sigma2"])
            sigma2[1] = _update_variance(rng, value[n1:], event[n1:], means, sigma2[1], *prior["sigma2"])
        processes = []
        for arm, latent in enumerate((theta, phi)):
            atoms, counts = np.unique(latent, return_counts=True)
            occupied, fresh = posterior_process(rng, alpha[arm], counts)
            processes.append((np.r_[occupied, fresh], np.r_[atoms, rng.normal(mu[arm], tau2[arm] ** 0.5, fresh.size)]))
        yield kottas_mixtures(*processes, sigma2)
