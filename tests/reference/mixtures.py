"""Plain, slow versions of the mixture models, written from the papers and sharing no code with the product."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr


@dataclass
class NormalMixture:
    weight: np.ndarray
    mean: np.ndarray
    sd: np.ndarray

    def cdf(self, t):
        return ndtr((np.asarray(t)[..., None] - self.mean) / self.sd) @ self.weight

    def density(self, t):
        z = (np.asarray(t)[..., None] - self.mean) / self.sd
        return (np.exp(-z * z / 2) / self.sd / np.sqrt(2 * np.pi)) @ self.weight

    def sample(self, rng, n):
        atom = rng.choice(self.weight.size, n, p=self.weight / self.weight.sum())
        return rng.normal(self.mean[atom], np.broadcast_to(self.sd, self.mean.shape)[atom])

    def precedes(self, other):
        spread = np.sqrt(np.add.outer(self.sd**2 + 0 * self.mean, other.sd**2 + 0 * other.mean))
        return self.weight @ ndtr(-np.subtract.outer(self.mean, other.mean) / spread) @ other.weight


def stick_breaking(rng, alpha, left=1e-6):
    """Sethuraman's weights, until less than `left` remains."""
    remaining = np.ones(1)
    while remaining[-1] > left:
        remaining = np.append(remaining, remaining[-1] * np.cumprod(rng.beta(alpha, 1, 16)))
    return -np.diff(np.append(remaining[remaining > left], 0))


def gamma(rng, pair, size=None):
    return rng.gamma(pair[0], 1 / pair[1], size)


def base_measure_draws(rng, size, prior, kappa, scale):
    variance = 1 / gamma(rng, (prior["shape"], scale), size)
    return rng.normal(prior["centre"], np.sqrt(variance / kappa)), np.sqrt(variance)


def dpm_prior_draw(rng, prior):
    parameters = {name: gamma(rng, prior[name]) for name in ("alpha", "kappa", "scale")}
    weight = stick_breaking(rng, parameters["alpha"])
    atoms = base_measure_draws(rng, weight.size, prior, parameters["kappa"], parameters["scale"])
    return NormalMixture(weight, *atoms), parameters


def kottas_mixtures(theta, phi, sigma2):
    """Both arms' laws from the two processes, each (weights, atoms), over every pair of atoms."""
    x = NormalMixture(theta[0], theta[1], np.sqrt(sigma2[0]))
    atoms, which = np.unique(np.maximum.outer(theta[1], phi[1]), return_inverse=True)
    return x, NormalMixture(np.bincount(which.ravel(), np.outer(theta[0], phi[0]).ravel()), atoms, np.sqrt(sigma2[1]))


def kottas_prior_draw(rng, prior, one_variance):
    parameters, processes = {}, []
    for arm in "xy":
        alpha, tau2 = gamma(rng, prior["alpha"]), 1 / gamma(rng, prior["tau2"])
        mu, weight = rng.normal(prior["mu"][0], np.sqrt(prior["mu"][1])), stick_breaking(rng, alpha)
        processes.append((weight, rng.normal(mu, np.sqrt(tau2), weight.size)))
        sigma2 = parameters["sigma2_x"] if one_variance and arm == "y" else 1 / gamma(rng, prior["sigma2"])
        parameters |= {f"alpha_{arm}": alpha, f"mu_{arm}": mu, f"tau2_{arm}": tau2, f"sigma2_{arm}": sigma2}
    return *kottas_mixtures(*processes, (parameters["sigma2_x"], parameters["sigma2_y"])), parameters


def escobar_west_alpha(rng, alpha, clusters, n, prior):
    rate = prior[1] - np.log(rng.beta(alpha + 1, n))
    odds = (prior[0] + clusters - 1) / (n * rate)
    return gamma(rng, (prior[0] + clusters - (rng.random() > odds / (1 + odds)), rate))


def posterior_process(rng, alpha, counts):
    """Antoniak's posterior: the weights of the occupied atoms, and those of fresh ones."""
    weight = rng.dirichlet(np.append(counts, alpha))
    return weight[:-1], weight[-1] * stick_breaking(rng, alpha)
