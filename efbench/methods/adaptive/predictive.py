"""All that `adaptive-dpm` asks of the mixture sampler."""

import numpy as np

from efbench.arrays import Seeds
from efbench.data.sample import Sample
from efbench.kernels.mixtures import Draws
from efbench.kernels.simd import WIDTH
from efbench.models import dpm
from efbench.models.contract import Length
from efbench.models.laws import NormalMixtures

LENGTH = Length(draws=32, warmup=40, thin=4)
"""Chains seven times as long gave no more power. A poor fit can cost nothing else."""
_LIGHT, _ONE_IN = 0.005 / LENGTH.draws, 7


def predictive_mixtures(standardised: Sample, seeds: Seeds) -> NormalMixtures:
    """Each row's posterior mean density under `ef-dpm`'s model and prior: one mixture, of the atoms of all draws."""
    return _lightened(dpm.predictive_mixtures(standardised, seeds, LENGTH))


def _lightened(mixtures: NormalMixtures) -> NormalMixtures:
    """Most atoms hold no observation and only shape the tails, so one in several can stand for the others."""
    starts, weight, mean, sd = mixtures.draws
    places = np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))
    light = weight[: starts[-1]] < _LIGHT
    kept = np.flatnonzero(~light | (places % _ONE_IN == 0))
    columns = np.where(light[kept], _ONE_IN * weight[kept], weight[kept]), mean[kept], sd[kept]
    padded = (np.append(column, np.zeros(WIDTH, np.float32)) for column in columns)
    return NormalMixtures(Draws(np.searchsorted(kept, starts), *padded), mixtures.scale)
