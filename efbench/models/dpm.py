"""`ef-dpm`: an independent Dirichlet process mixture of normals on each arm."""

from collections.abc import Mapping

from efbench.arrays import Floats, Ints
from efbench.data.sample import Sample
from efbench.kernels import dpm
from efbench.kernels.mixtures import Draws
from efbench.kernels.random import new_stream
from efbench.kernels.records import Trace
from efbench.models.chains import observations_of, run_chain, sampler_order
from efbench.models.contract import Length
from efbench.models.laws import NormalMixtures
from efbench.models.mixture import MixtureChain, MixtureModel
from efbench.models.priors import MixturePrior
from efbench.models.scale import Transform


class IndependentMixtures(MixtureModel):
    name = "ef-dpm"
    revision = "2"
    description = "a Dirichlet process mixture of normals on each arm"
    prior_class = MixturePrior
    warmup = 60

    def __init__(
        self, pooled: Sample, prior: MixturePrior, transform: Transform, covariates: Mapping[str, Floats]
    ) -> None:
        super().__init__(pooled, prior, transform, covariates)
        centre, spread = self.scale.centre, self.scale.spread
        self.prior = prior = prior.completed(centre, spread)
        assert prior.centre is not None
        assert prior.scale
        scale = (prior.scale[0], prior.scale[1] * spread**2)
        self._standardised = dpm.DpmPrior(
            (prior.centre - centre) / spread, prior.shape, prior.alpha, prior.kappa, scale
        )

    def chain(self, seed: int, rows_x: Ints, rows_y: Ints, length: Length) -> MixtureChain:
        mixtures = []
        parameters: dict[str, Floats] = {}
        for stream, (arm, rows) in enumerate({"x": rows_x, "y": rows_y}.items()):
            draws, trace = self._sample_arm(seed, stream, self.observations[rows], length)
            trace["scale"] *= self.scale.spread**2
            mixtures.append(NormalMixtures(draws, self.scale))
            parameters |= {f"{name}_{arm}": trace[name] for name in dpm.TRACE.names or ()}
        return MixtureChain(self, mixtures[0], mixtures[1], parameters)

    def _sample_arm(self, seed: int, stream: int, arm: Sample, length: Length) -> tuple[Draws, Trace]:
        rng, rows = new_stream(seed, stream), observations_of(arm[sampler_order(arm)])
        state = dpm.DpmState.new()
        dpm.start(rng, rows, self._standardised, state)

        def advance(draws: tuple[Draws, ...], trace: Trace, first: int, stop: int, thin: int) -> int:
            return dpm.sample(rng, rows, self._standardised, state, draws[0], trace, first, stop, thin)

        (draws,), trace = run_chain(advance, 1, dpm.TRACE, arm.n, length)
        return draws, trace
