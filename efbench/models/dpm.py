"""`ef-dpm`: an independent Dirichlet process mixture of normals on each arm."""

from collections.abc import Mapping

import numpy as np

from efbench.arrays import Floats, Ints, Seeds
from efbench.data.resolution import Resolutions
from efbench.data.sample import Sample
from efbench.kernels import dpm, dpm_cumulants
from efbench.kernels.allocation import Keys, room_for, row_keys
from efbench.kernels.dpm_cumulants import EDGES, Batch, Chain, Room
from efbench.kernels.linearised import FEWEST_STEPS, Aim, new_arm
from efbench.kernels.mixtures import Draws
from efbench.kernels.random import Stream, new_stream
from efbench.kernels.records import Trace
from efbench.models.chains import doubled, new_draws, observations_of, run_chain, too_many_atoms_refused
from efbench.models.contract import Length
from efbench.models.laws import NormalMixtures
from efbench.models.mixture import MixtureChain, MixtureModel
from efbench.models.mixture_data import MixtureData
from efbench.models.priors import MixturePrior
from efbench.models.scale import Scale, Transform

_LONGER = 64, 8 * FEWEST_STEPS
"""A warm-up and the fewest steps, under a user's prior: its hyperparameters may have far to go, and move slowly."""


class IndependentMixtures(MixtureModel):
    name = "ef-dpm"
    revision = "4"
    description = "a Dirichlet process mixture of normals on each arm"
    prior_class = MixturePrior
    warmup = 60

    def __init__(
        self, pooled: Sample, prior: MixturePrior, transform: Transform, covariates: Mapping[str, Floats]
    ) -> None:
        super().__init__(pooled, prior, transform, covariates)
        self.prior = prior.completed(self.scale.centre, self.scale.spread)
        self._standardised = _standardised(prior, self.scale)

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
        rng, rows, state = new_stream(seed, stream), observations_of(_sorted_keys(arm)), dpm.DpmState.new()
        with too_many_atoms_refused():
            dpm.start(rng, rows, self._standardised, state)

        def advance(draws: tuple[Draws, ...], trace: Trace, first: int, stop: int, thin: int) -> int:
            return dpm.sample(rng, rows, self._standardised, state, draws[0], trace, first, stop, thin)

        (draws,), trace = run_chain(advance, 1, dpm.TRACE, arm.n, length)
        return draws, trace


def precedence_cumulants(
    data: MixtureData, n_x: int, limits: Resolutions, prior: MixturePrior, seeds: Seeds, aim: Aim
) -> Floats:
    """A row of four for each data set; NaN where the chains did not settle them."""
    edges = data.balanced(n_x, EDGES).bin_edges(limits.floor, limits.horizon, limits.edges, EDGES)
    continuous = ~data.tied
    continuous[list(limits.edges)] = False
    arms, own = (data.observations[:, :n_x], data.observations[:, n_x:]), _standardised(prior, data.scale)
    centres, rates = (np.zeros((seeds.size, 1)) + part for part in (own.centre, own.scale[1]))
    keys = _sorted_keys(arms[0]), _sorted_keys(arms[1])
    length = (0, FEWEST_STEPS) if prior == MixturePrior() else _LONGER
    batch = Batch(
        keys, edges.astype(np.float32), continuous, centres.ravel(), rates.ravel(), np.ascontiguousarray(seeds), *length
    )
    x, y = (Room(room_for(arm.n), Chain.new(), new_arm(EDGES)) for arm in arms)
    cumulants = np.full((seeds.size, 4), np.nan)
    with too_many_atoms_refused():
        dpm_cumulants.fill_cumulants(batch, _standardised(prior, Scale("none")), aim, x, y, cumulants)
    return cumulants


def predictive_mixtures(standardised: Sample, seeds: Seeds, length: Length) -> NormalMixtures:
    """Each row's posterior mean under the default prior: one mixture, of the atoms of all its draws."""
    keys, room, prior = (
        _sorted_keys(standardised),
        room_for(standardised.n),
        _standardised(MixturePrior(), Scale("none")),
    )
    rng, state, draws, row = Stream.new(), dpm.DpmState.new(), new_draws(seeds.size * length.draws), 0
    seeds, sweeps = np.ascontiguousarray(seeds), (length.draws, length.warmup, length.thin)
    while (row := dpm.sample_rows(rng, keys, room, seeds, prior, state, draws, row, sweeps)) < seeds.size:
        draws = doubled(draws)
    pooled = draws._replace(starts=draws.starts[:: length.draws].copy(), weight=draws.weight / np.float32(length.draws))
    return NormalMixtures(pooled, Scale("none"))


def _sorted_keys(arm: Sample) -> Keys:
    return np.sort(row_keys(arm.lower, arm.upper))


def _standardised(prior: MixturePrior, scale: Scale) -> dpm.DpmPrior:
    """For a batch's `scale`, what the user gave in the data's units becomes a column."""
    default = prior.completed(0.0, 1.0)
    assert default.scale
    centre = 0.0 if prior.centre is None else (prior.centre - scale.centre) / scale.spread
    shape, rate = default.scale[0], default.scale[1] * (scale.spread**2 if prior.scale else 1.0)
    return dpm.DpmPrior(centre, prior.shape, prior.alpha, prior.kappa, (shape, rate))
