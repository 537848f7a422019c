"""All that `adaptive-dpm` asks of the mixture sampler."""

import numpy as np

from efbench.arrays import Seeds
from efbench.data.sample import Sample
from efbench.kernels.mixtures import Draws
from efbench.kernels.simd import WIDTH
from efbench.models import dpm
from efbench.models.contract import Length
from efbench.models.laws import NormalMixtures

_WARMUP, _THIN = 34, 4
_LIGHT, _ONE_IN = 0.005, 7


def predictive_mixtures(standardised: Sample, seeds: Seeds, draws: int) -> NormalMixtures:
    """Each row's posterior mean density under `ef-dpm`'s model and prior: one mixture, of the atoms of all draws."""
    return _lightened(dpm.predictive_mixtures(standardised, seeds, Length(draws, _WARMUP, _THIN)), _LIGHT / draws)


def _lightened(mixtures: NormalMixtures, least_heavy: float) -> NormalMixtures:
    """Most atoms hold no observation and only shape the tails, so one in several can stand for the others."""
    starts, weight, mean, sd = mixtures.draws
    places = np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))
    light = weight[: starts[-1]] < least_heavy
    kept = np.flatnonzero(~light | (places % _ONE_IN == 0))
    columns = np.where(light[kept], _ONE_IN * weight[kept], weight[kept]), mean[kept], sd[kept]
    padded = (np.append(column, np.zeros(WIDTH, np.float32)) for column in columns)
    return NormalMixtures(Draws(np.searchsorted(kept, starts), *padded), mixtures.scale)
