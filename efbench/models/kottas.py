"""`sp-dpm` and `so-dpm`: Kottas's mixtures, under which X precedes Y, with optional shared covariates."""

from collections.abc import Mapping

import numpy as np

from efbench.arrays import Floats
from efbench.data.sample import Sample
from efbench.errors import InputError, unknown
from efbench.kernels import kottas
from efbench.kernels.maxima import ProcessPrior
from efbench.kernels.mixtures import Draws
from efbench.kernels.random import new_generator
from efbench.kernels.regression import Regression
from efbench.models.chains import Chain, Length, rows_of, run_chain, sampler_order
from efbench.models.laws import NormalMixtures
from efbench.models.mixture import Mixture
from efbench.models.priors import KottasPrior
from efbench.models.scale import Transform


class OrderedMixtures(Mixture):
    """Covariates are centred, so the mixtures describe a subject at their pooled means."""

    warmup = 100
    prior: KottasPrior

    def __init__(
        self,
        pooled: Sample,
        transform: Transform,
        prior: KottasPrior,
        *,
        one_variance: bool,
        covariates: Mapping[str, Floats] | None = None,
    ) -> None:
        super().__init__(pooled, transform)
        low, high = self.scale.centre + self.scale.spread * self.typical[[0, -1]]
        reach = float(high - low) or self.scale.spread
        self.prior = prior.completed(float(low + high) / 2, reach)
        self.covariates = dict(covariates or {})
        if self.covariates or prior.beta:
            self.prior = self.prior.model_copy(update={"beta": self._coefficient_priors(prior, reach)})
        self._standardised = self._standardise_prior(one_variance)

    def chain(self, seed: int, rows_x: np.ndarray, rows_y: np.ndarray, length: Length) -> Chain:
        order = [rows[sampler_order(self.observations[rows])] for rows in (rows_x, rows_y)]
        x, y = (self.observations[rows] for rows in order)
        data = kottas.Data((rows_of(x), rows_of(y)), self._regression(order), np.empty(x.n + y.n, np.int32))
        rng, state = new_generator(seed), np.empty(1, kottas.STATE)[0]
        kottas.start(rng, data, self._standardised, state)

        def advance(draws: tuple[Draws, ...], trace: Floats, first: int, stop: int, thin: int) -> int:
            return kottas.sample(rng, data, self._standardised, state, (draws[0], draws[1]), trace, first, stop, thin)

        names = [*kottas.PARAMETERS, *(f"beta[{name}]" for name in self.covariates)]
        draws, trace = run_chain(advance, 2, len(names), 4 * (x.n + y.n), length)
        spread = self.scale.spread
        trace *= [1, spread, spread**2, spread**2] * 2 + [spread] * len(self.covariates)
        trace[:, [1, 5]] += self.scale.centre
        parameters = dict(zip(names, trace.T, strict=True))
        return Chain(NormalMixtures(draws[0], self.scale), NormalMixtures(draws[1], self.scale), parameters)

    def _coefficient_priors(self, prior: KottasPrior, reach: float) -> dict[str, tuple[float, float]]:
        if isinstance(prior.beta, tuple):
            return dict.fromkeys(self.covariates, prior.beta)
        for name in prior.beta or {}:
            if name not in self.covariates:
                raise InputError(f"prior: beta: {unknown('covariate', name, self.covariates)}")
        vague = {name: (0.0, (reach / float(column.std())) ** 2) for name, column in self.covariates.items()}
        return vague | (prior.beta or {})

    def _standardise_prior(self, one_variance: bool) -> kottas.Prior:
        prior, centre, spread = self.prior, self.scale.centre, self.scale.spread
        assert prior.mu
        assert prior.tau2
        assert prior.sigma2
        if one_variance and prior.sigma2[0] != prior.sigma2[1]:
            raise InputError("prior: sigma2: so-dpm has one variance, so it takes one pair")
        theta, phi = (
            ProcessPrior(((mu[0] - centre) / spread, mu[1] / spread**2), (tau2[0], tau2[1] / spread**2), alpha)
            for mu, tau2, alpha in zip(prior.mu, prior.tau2, prior.alpha, strict=True)
        )
        sigma2_x, sigma2_y = ((shape, scale / spread**2) for shape, scale in prior.sigma2)
        return kottas.Prior(theta, phi, (sigma2_x, sigma2_y), one_variance)

    def _regression(self, order: list[np.ndarray]) -> Regression:
        p, spread = len(self.covariates), self.scale.spread
        table = np.array([column - column.mean() for column in self.covariates.values()]).reshape(p, self.original.n).T
        z_x, z_y = (np.ascontiguousarray(table[rows]) for rows in order)
        ends_x, ends_y = (np.array([self.observations.lower[rows], self.observations.upper[rows]]) for rows in order)
        pairs = list(self.prior.beta.values()) if isinstance(self.prior.beta, dict) else []
        prior = np.ascontiguousarray(np.reshape(pairs, (p, 2)).T / [[spread], [spread**2]])
        gram = np.array([z_x.T @ z_x, z_y.T @ z_y])
        return Regression((z_x, z_y), (ends_x, ends_y), gram, prior, np.zeros(p), np.empty((p + 1, p)))
