"""Shang and Reilly's extended Ferguson tests: reject when the credible interval for the precedence excludes ½."""

import numpy as np
from pydantic import Field

from efbench.arrays import Bools, Floats, Ints
from efbench.data.resolution import Resolution
from efbench.data.risk import empty_table, known_until, sorted_keys
from efbench.data.sample import Sample
from efbench.kernels.dirichlet import moments
from efbench.methods.bayesian import BayesianTest, Sampler, smallest_sd
from efbench.methods.contract import Alternative, Request, Results, Status
from efbench.models.chains import Length
from efbench.models.dirichlet import dirichlet_processes, has_closed_form
from efbench.models.dpm import IndependentMixtures
from efbench.models.priors import DirichletPrior, MixturePrior
from efbench.models.scale import Transform

_SMALL_SAMPLE_MASS = 2.0


class FergusonDP(BayesianTest):
    """The extended Ferguson test with a Dirichlet process on each arm."""

    name = "ef-dp"

    prior: DirichletPrior = Field(default_factory=DirichletPrior)

    def sampler(self, pooled: Sample, alternative: Alternative) -> Sampler:
        def sample(rows_x: np.ndarray, rows_y: np.ndarray, resolution: Resolution, seed: int, draws: int) -> Floats:
            return dirichlet_processes(pooled[rows_x], pooled[rows_y], self.prior.mass).precedence(
                seed, draws, resolution
            )

        return sample

    def evaluate(self, x: Sample, y: Sample, request: Request) -> Results:
        results = super().evaluate(x, y, request)
        rows = np.flatnonzero(self._closed_form(x, y) & (results.status == Status.OK))
        if rows.size:
            results.estimate[rows], results.statistic[rows] = self._exact_moments(x[rows], y[rows])
            if self.prior.mass is None:
                self._allow_for_prior_mass(x, y, request, results, rows)
        return results

    def _allow_for_prior_mass(self, x: Sample, y: Sample, request: Request, results: Results, rows: Ints) -> None:
        """With no mass the posterior is too narrow in small samples, and has no width if the arms do not overlap.

        There the interval and the p-value must hold for a little mass as well as for none.
        """
        narrow = self.has_fewer(x, y, events=25, observations=50) | (results.upper - results.lower < 1e-6)
        if (rows := rows[narrow[rows]]).size:
            weighted = self.model_copy(update={"prior": DirichletPrior(mass=_SMALL_SAMPLE_MASS)})
            other = weighted.evaluate(x[rows], y[rows], request[rows])
            results.pvalue[rows] = np.maximum(results.pvalue[rows], other.pvalue)
            results.lower[rows] = np.fmin(results.lower[rows], other.lower)
            results.upper[rows] = np.fmax(results.upper[rows], other.upper)

    def statistics(self, x: Sample, y: Sample, request: Request) -> Floats:
        if self._closed_form(x[0], y[0]):
            return self._exact_moments(x, y)[1]
        return super().statistics(x, y, request)

    def limits(self, x: Sample, y: Sample) -> tuple[Floats, Floats]:
        floors, horizons = super().limits(x, y)
        # A discrete posterior says nothing of the order of values past the end of an arm's follow-up.
        return floors, np.where(self._closed_form(x, y), np.minimum(horizons, known_until(x, y)), horizons)

    def too_sparse(self, x: Sample, y: Sample) -> Bools:
        return np.where(self._closed_form(x, y), _events_are_rare(self, x, y), self.has_fewer(x, y, events=8))

    def is_costly(self, x: Sample, y: Sample) -> bool:
        return not self._closed_form(x, y)

    def _closed_form(self, x: Sample, y: Sample) -> Bools:
        return has_closed_form(x, y, self.prior.mass) & isinstance(self.floor, str)

    def _exact_moments(self, x: Sample, y: Sample) -> tuple[Floats, Floats]:
        """The posterior mean of the precedence, and its distance from ½ in standard deviations."""
        keys = sorted_keys(x, y, self.limits(x, y)[1])
        excess, variance, null = out = np.empty((3, len(keys)))
        moments(keys, x.n, empty_table(keys), out)
        # A censored arm with few events has almost no posterior variance, which would skew a permutation null.
        variance = np.where(_right_censored(x, y), null, variance)
        return 0.5 + excess, excess / np.maximum(np.sqrt(variance), smallest_sd(x.n, y.n))


class FergusonDPM(BayesianTest):
    """The extended Ferguson test with a Dirichlet process mixture of normals on each arm."""

    name = "ef-dpm"

    transform: Transform = Field(default="auto", description="The scale on which the mixtures are fitted.")
    prior: MixturePrior = Field(default_factory=MixturePrior)

    def sampler(self, pooled: Sample, alternative: Alternative) -> Sampler:
        model = IndependentMixtures(pooled, self.transform, self.prior)

        def sample(rows_x: np.ndarray, rows_y: np.ndarray, resolution: Resolution, seed: int, draws: int) -> Floats:
            chain = model.chain(seed, rows_x, rows_y, Length(draws, model.warmup))
            return model.precedence(chain.x, chain.y, resolution)

        return sample

    def too_sparse(self, x: Sample, y: Sample) -> Bools:
        return _events_are_rare(self, x, y)


def _events_are_rare(test: BayesianTest, x: Sample, y: Sample) -> Bools:
    """The prior keeps small samples in check, but not rare events: an arm with none seems sure to have none."""
    # Event times tell more than a rare value does.
    share = np.where(_right_censored(x, y), 0.1, 0.2)
    return test.has_fewer(x, y, events=np.minimum(8, share * min(x.n, y.n)), observations=5)


def _right_censored(x: Sample, y: Sample) -> Bools:
    return np.asarray((x.upper == np.inf).any(axis=1) | (y.upper == np.inf).any(axis=1))
