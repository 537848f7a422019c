"""All that `adaptive-dpm` asks of the mixture sampler."""

import numpy as np

from efbench.arrays import Seeds
from efbench.data.sample import Sample
from efbench.kernels.mixtures import Draws
from efbench.kernels.simd import WIDTH
from efbench.models.contract import Length
from efbench.models.dpm import IndependentMixtures
from efbench.models.laws import NormalMixtures
from efbench.models.priors import MixturePrior
from efbench.models.scale import Scale

LENGTH = Length(draws=32, warmup=40, thin=4)
"""Chains seven times as long gave no more power. A poor fit can cost nothing else."""
_LIGHT, _ONE_IN = 0.005 / LENGTH.draws, 7


def predictive_mixtures(standardised: Sample, seeds: Seeds) -> NormalMixtures:
    """Each row's posterior mean density under `ef-dpm`'s model and prior: one mixture, of the atoms of all draws."""
    unit = np.array([-1.0, 1.0])
    model = IndependentMixtures(Sample(unit, unit), MixturePrior(), "none", {})
    chains = [model._sample_arm(seed, 0, standardised[row], LENGTH)[0] for row, seed in enumerate(seeds.tolist())]
    weight, mean, sd = (
        np.concatenate([*(getattr(chain, column)[: chain.starts[-1]] for chain in chains), np.zeros(WIDTH, np.float32)])
        for column in ("weight", "mean", "sd")
    )
    starts = np.cumsum([0, *(chain.starts[-1] for chain in chains)])
    return NormalMixtures(Draws(starts, weight / np.float32(LENGTH.draws), mean, sd), Scale("none"))


def lightened(mixtures: NormalMixtures) -> NormalMixtures:
    """Most atoms hold no observation and only shape the tails, so one in several can stand for the others."""
    starts, weight, mean, sd = mixtures.draws
    places = np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))
    light = weight[: starts[-1]] < _LIGHT
    kept = np.flatnonzero(~light | (places % _ONE_IN == 0))
    columns = np.where(light[kept], _ONE_IN * weight[kept], weight[kept]), mean[kept], sd[kept]
    padded = (np.append(column, np.zeros(WIDTH, np.float32)) for column in columns)
    return NormalMixtures(Draws(np.searchsorted(kept, starts), *padded), mixtures.scale)
