"""Gelfand and Ghosh's posterior predictive loss, as Kottas uses it.

An observation's replicate shares its atom. A censored observation counts as the point of its interval that is nearest
to its replicate's mean, so it adds to G only when that mean falls outside the interval.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, softmax

from efbench.arrays import Floats
from efbench.data.sample import Sample
from efbench.kernels.mixtures import Draws
from efbench.models.chains import Chain
from efbench.models.mixture import Mixture

_ROW_DRAWS = 500_000


class PredictiveLoss(NamedTuple):
    """G is the squared distance of the data from their replicates' means, and P the replicates' variance."""

    g_x: float
    g_y: float
    p_x: float
    p_y: float

    @property
    def d(self) -> float:
        """G + P: smaller is better."""
        return sum(self)


def predictive_loss(mixture: Mixture, chains: list[Chain], n_x: int) -> PredictiveLoss:
    n, draws = mixture.original.n, len(chains[0].x)
    chosen = np.unique(np.linspace(0, draws - 1, np.clip(_ROW_DRAWS // n, 40, 2000) // len(chains) + 1).astype(int))
    first, second = np.zeros((2, n))
    for chain in chains:
        for draw in chosen:
            fitted = np.zeros(n)
            for name, column in mixture.covariates.items():
                fitted += chain.parameters[f"beta[{name}]"][draw] * (column - column.mean()) / mixture.scale.spread
            residuals = Sample(mixture.observations.lower - fitted, mixture.observations.upper - fitted)
            mean, variance = np.hstack(
                [_replicates(chain.x.draws, draw, residuals[:n_x]), _replicates(chain.y.draws, draw, residuals[n_x:])]
            )
            first += mean + fitted
            second += variance + (mean + fitted) ** 2
    first, second = (moment / (len(chains) * chosen.size) for moment in (first, second))
    lower, upper = map(mixture.scale.standardised, (mixture.original.lower, mixture.original.upper))
    terms = np.array([(np.clip(first, lower, upper) - first) ** 2, second - first**2]) * mixture.scale.spread**2
    return PredictiveLoss(*np.add.reduceat(terms, [0, n_x], axis=1).ravel().tolist())


def _replicates(draws: Draws, draw: int, rows: Sample) -> Floats:
    """The mean and variance of each row's replicate under one drawn mixture, with its atom summed out."""
    weight, mean, sd = (column[draws.starts[draw] : draws.starts[draw + 1]].astype(np.float64) for column in draws[1:])
    low, high = (rows.lower[:, None] - mean) / sd, (rows.upper[:, None] - mean) / sd
    log_likelihood = -(low**2) / 2 - np.log(sd)
    log_likelihood[~rows.exact] = _log_normal_mass(low[~rows.exact], high[~rows.exact])
    shares = softmax(np.log(weight) + log_likelihood, axis=1)
    centre = shares @ mean
    return np.array([centre, shares @ (mean**2 + sd**2) - centre**2])


def _log_normal_mass(low: Floats, high: Floats) -> Floats:
    mirrored = low > 0
    outer, inner = log_ndtr(np.where(mirrored, -high, low)), log_ndtr(np.where(mirrored, -low, high))
    return np.asarray(inner + np.log(np.maximum(-np.expm1(outer - inner), 1e-300)))
