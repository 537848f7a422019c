"""`ef-dpm`: an independent Dirichlet process mixture of normals on each arm."""

import numpy as np

from efbench.arrays import Floats
from efbench.data.sample import Sample
from efbench.kernels import dpm
from efbench.kernels.mixtures import Draws
from efbench.kernels.random import new_generator
from efbench.models.chains import Chain, Length, rows_of, run_chain, sampler_order
from efbench.models.laws import NormalMixtures
from efbench.models.mixture import Mixture
from efbench.models.priors import MixturePrior
from efbench.models.scale import Transform


class IndependentMixtures(Mixture):
    warmup = 60
    prior: MixturePrior

    def __init__(self, pooled: Sample, transform: Transform, prior: MixturePrior) -> None:
        super().__init__(pooled, transform)
        centre, spread = self.scale.centre, self.scale.spread
        self.prior = prior = prior.completed(centre, spread)
        assert prior.centre is not None
        assert prior.scale
        scale = (prior.scale[0], prior.scale[1] * spread**2)
        self._standardised = dpm.Prior((prior.centre - centre) / spread, prior.shape, prior.alpha, prior.kappa, scale)

    def chain(self, seed: int, rows_x: np.ndarray, rows_y: np.ndarray, length: Length) -> Chain:
        mixtures = []
        parameters: dict[str, Floats] = {}
        for stream, (arm, rows) in enumerate({"x": rows_x, "y": rows_y}.items()):
            draws, trace = self._sample_arm(seed, stream, self.observations[rows], length)
            trace[:, dpm.PARAMETERS.index("scale")] *= self.scale.spread**2
            mixtures.append(NormalMixtures(draws, self.scale))
            parameters |= {f"{name}_{arm}": column for name, column in zip(dpm.PARAMETERS, trace.T, strict=True)}
        return Chain(mixtures[0], mixtures[1], parameters)

    def _sample_arm(self, seed: int, stream: int, arm: Sample, length: Length) -> tuple[Draws, Floats]:
        rng, rows = new_generator(seed, stream), rows_of(arm[sampler_order(arm)])
        state = np.empty(1, dpm.STATE)[0]
        dpm.start(rng, rows, self._standardised, state)

        def advance(draws: tuple[Draws, ...], trace: Floats, first: int, stop: int, thin: int) -> int:
            return dpm.sample(rng, rows, self._standardised, state, draws[0], trace, first, stop, thin)

        (draws,), trace = run_chain(advance, 1, len(dpm.PARAMETERS), arm.n, length)
        return draws, trace
