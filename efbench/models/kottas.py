"""`sp-dpm` and `so-dpm`: Kottas's mixtures, under which X precedes Y, with optional shared covariates."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.data.resolution import Resolution
from efbench.data.sample import Sample
from efbench.errors import InputError, unknown
from efbench.kernels import kottas
from efbench.kernels.allocation import row_keys
from efbench.kernels.candidates import new_candidates
from efbench.kernels.maxima import ProcessPrior
from efbench.kernels.mixtures import Draws
from efbench.kernels.random import new_stream
from efbench.kernels.records import Trace
from efbench.kernels.regression import NO_REGRESSION, Regression
from efbench.models.chains import observations_of, run_chain
from efbench.models.contract import Length, Model
from efbench.models.laws import NormalMixtures
from efbench.models.mixture import MixtureChain, MixtureModel
from efbench.models.priors import KottasPrior
from efbench.models.scale import Transform, fenced_range

_SWEEPS_PER_PIECE = 4000
"""Their mixtures are held at once."""


class StochasticPrecedence(MixtureModel):
    """Covariates are centred, so the mixtures describe a subject at their pooled means."""

    name = "sp-dpm"
    revision = "4"
    description = "Kottas's Dirichlet process mixtures under stochastic precedence"
    constraint = "asks only that the precedence be at least ½"
    prior_class = KottasPrior
    takes_covariates = True
    warmup = 40
    one_variance: ClassVar[bool] = False
    prior: KottasPrior

    def __init__(
        self, pooled: Sample, prior: KottasPrior, transform: Transform, covariates: Mapping[str, Floats]
    ) -> None:
        super().__init__(pooled, prior, transform, covariates)
        low, high = self.scale.centre + self.scale.spread * fenced_range(self.typical)
        reach = float(high - low) or self.scale.spread
        self.prior = prior.completed(float(low + high) / 2, reach)
        if self.covariates or prior.beta:
            self.prior = self.prior.model_copy(update={"beta": self._coefficient_priors(prior, reach)})
        self._standardised = self._standardise_prior()
        self._keys = row_keys(self.observations.lower, self.observations.upper)

    def chain(self, seed: int, rows_x: Ints, rows_y: Ints, length: Length) -> MixtureChain:
        return self._sampler(seed, rows_x, rows_y)(length)

    def precedences(
        self, seed: int, rows_x: Ints, rows_y: Ints, resolution: Resolution, bins: int
    ) -> Callable[[Length], Floats]:
        """Every sweep's is kept, so a chain of any warm-up and thinning is a slice of one run."""
        run, pieces = self._sampler(seed, rows_x, rows_y), list[Floats]()

        def of_length(length: Length) -> Floats:
            sweeps = length.warmup + length.draws * length.thin
            for done in range(sum(map(len, pieces)), sweeps, _SWEEPS_PER_PIECE):
                piece = run(Length(min(sweeps - done, _SWEEPS_PER_PIECE), warmup=0))
                pieces.append(piece.precedence(resolution, bins))
            return np.concatenate(pieces)[length.warmup : sweeps : length.thin]

        return of_length

    def _sampler(self, seed: int, rows_x: Ints, rows_y: Ints) -> Callable[[Length], MixtureChain]:
        """Each call goes on from where the last one stopped."""
        order = [rows[np.argsort(self._keys[rows], kind="stable")] for rows in (rows_x, rows_y)]
        x, y = (observations_of(self._keys[rows]) for rows in order)
        data = kottas.Data((x, y), self._regression(order), np.empty(x.n + y.n, np.int32), new_candidates(y.n))
        rng, prior, state = new_stream(seed), self._standardised, kottas.OrderedState.new()
        kottas.start(rng, data, prior, state)

        def run(length: Length) -> MixtureChain:
            coefficients = np.empty((length.draws, len(self.covariates)))

            def advance(draws: tuple[Draws, ...], trace: Trace, first: int, stop: int, thin: int) -> int:
                both = draws[0], draws[1]
                return kottas.sample(rng, data, prior, state, both, trace, coefficients, first, stop, thin)

            draws, trace = run_chain(advance, 2, kottas.TRACE, 4 * (x.n + y.n), length)
            laws_x, laws_y = (NormalMixtures(arm, self.scale) for arm in draws)
            return MixtureChain(self, laws_x, laws_y, self._parameters(trace, coefficients))

        return run

    def _parameters(self, trace: Trace, coefficients: Floats) -> dict[str, Floats]:
        """From the standardised scale to the transformed one."""
        centre, spread = self.scale.centre, self.scale.spread
        parameters = {}
        for position, arm in enumerate("xy"):
            parameters[f"alpha_{arm}"] = trace["alpha"][:, position]
            parameters[f"mu_{arm}"] = trace["mu"][:, position] * spread + centre
            parameters[f"tau2_{arm}"] = trace["tau2"][:, position] * spread**2
            parameters[f"sigma2_{arm}"] = trace["sigma2"][:, position] * spread**2
        for position, name in enumerate(self.covariates):
            parameters[f"beta[{name}]"] = coefficients[:, position] * spread
        return parameters

    def _coefficient_priors(self, prior: KottasPrior, reach: float) -> dict[str, tuple[float, float]]:
        if isinstance(prior.beta, tuple):
            return dict.fromkeys(self.covariates, prior.beta)
        for name in prior.beta or {}:
            if name not in self.covariates:
                raise InputError(f"prior: beta: {unknown('covariate', name, self.covariates)}")
        vague = {name: (0.0, (reach / float(column.std())) ** 2) for name, column in self.covariates.items()}
        return vague | (prior.beta or {})

    def _standardise_prior(self) -> kottas.OrderedPrior:
        prior, centre, spread = self.prior, self.scale.centre, self.scale.spread
        assert prior.mu
        assert prior.tau2
        assert prior.sigma2
        if self.one_variance and prior.sigma2[0] != prior.sigma2[1]:
            raise InputError(f"prior: sigma2: {self.name} has one variance, so it takes one pair")
        theta, phi = (
            ProcessPrior(((mu[0] - centre) / spread, mu[1] / spread**2), (tau2[0], tau2[1] / spread**2), alpha)
            for mu, tau2, alpha in zip(prior.mu, prior.tau2, prior.alpha, strict=True)
        )
        sigma2_x, sigma2_y = ((shape, scale / spread**2) for shape, scale in prior.sigma2)
        return kottas.OrderedPrior(theta, phi, (sigma2_x, sigma2_y), self.one_variance)

    def _regression(self, order: list[np.ndarray]) -> Regression:
        if not self.covariates:
            return NO_REGRESSION
        p, spread = len(self.covariates), self.scale.spread
        table = np.array([column - column.mean() for column in self.covariates.values()]).reshape(p, self.pooled.n).T
        z_x, z_y = (np.ascontiguousarray(table[rows]) for rows in order)
        ends_x, ends_y = (np.array([self.observations.lower[rows], self.observations.upper[rows]]) for rows in order)
        pairs = list(self.prior.beta.values()) if isinstance(self.prior.beta, dict) else []
        prior = np.ascontiguousarray(np.reshape(pairs, (p, 2)).T / [[spread], [spread**2]])
        gram = np.array([z_x.T @ z_x, z_y.T @ z_y])
        return Regression((z_x, z_y), (ends_x, ends_y), gram, prior, np.zeros(p), np.empty((p + 1, p)))


class StochasticOrder(StochasticPrecedence):
    name = "so-dpm"
    revision = "4"
    description = "Kottas's Dirichlet process mixtures under stochastic order"
    constraint = "keeps the distribution functions from crossing"
    orders_distributions = True
    one_variance = True

    @classmethod
    def borrowed_prior(cls, lender: type[Model], prior: Mapping[str, Any]) -> Mapping[str, Any]:
        """It has no use for a pair of variances."""
        borrowed = dict(super().borrowed_prior(lender, prior))
        match borrowed.get("sigma2"):
            case [list(of_x), list(of_y)] if of_x != of_y:
                del borrowed["sigma2"]
        return borrowed
