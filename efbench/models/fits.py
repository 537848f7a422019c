"""The two kinds of fitted model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self, get_args

import numpy as np

from efbench.arrays import Floats, Seeds
from efbench.data.resolution import Resolution
from efbench.errors import InputError, unknown
from efbench.models.chains import Chain, Length
from efbench.models.dirichlet import DirichletProcesses
from efbench.models.kottas import OrderedMixtures
from efbench.models.laws import Laws
from efbench.models.loss import Pairing, PredictiveLoss, predictive_loss
from efbench.models.mixture import Mixture
from efbench.models.posterior import Posterior

_FINE_CELLS = 256
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DirichletPosterior(Posterior):
    """`ef-dp`. Past the end of an arm's follow-up its curves stay flat, and values count as tied."""

    processes: DirichletProcesses
    seeds: Seeds

    def _blocks(self) -> Iterator[tuple[Laws, Laws]]:
        for seed in self.seeds:
            yield from self.processes.blocks(seed, self.draws)

    def _precedence(self, resolution: Resolution) -> Floats:
        return np.concatenate([self.processes.precedence(seed, self.draws, resolution) for seed in self.seeds])

    @property
    def _cells(self) -> Floats:
        return self.processes.cell_edges(Resolution())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MixturePosterior(Posterior):
    """`ef-dpm`, `sp-dpm` or `so-dpm`. With covariates, curves are those of a subject at their means; see `at`."""

    mixture: Mixture
    sampled: list[Chain]
    length: Length
    shifts: Floats | None = None
    """z′β of the subject whom the curves describe, on the standardised scale."""

    @classmethod
    def of(cls, mixture: Mixture, sampled: list[Chain], length: Length, **described: object) -> Self:
        return cls(
            **described,  # type: ignore[arg-type]
            transform=mixture.scale.transform,
            prior=mixture.prior.model_dump(exclude_none=True, warnings=False),
            chains=len(sampled),
            draws=length.draws,
            parameters={name: np.array([c.parameters[name] for c in sampled]) for name in sampled[0].parameters},
            mixture=mixture,
            sampled=sampled,
            length=length,
        )

    @property
    def coefficients(self) -> dict[str, Floats]:
        """Each covariate's effect per unit, on the transformed scale."""
        return {name: self.parameters[f"beta[{name}]"] for name in self.mixture.covariates}

    def at(self, covariates: Mapping[str, float]) -> Self:
        """The same fit, describing a subject with these covariate values; those left out stay at their means."""
        shifts = np.zeros((self.chains, self.draws))
        for name, value in covariates.items():
            if name not in self.coefficients:
                raise InputError(unknown("covariate", name, self.coefficients))
            shifts += self.coefficients[name] * (value - self.mixture.covariates[name].mean())
        return replace(self, shifts=shifts / self.mixture.scale.spread)

    def sample_prior(self, draws: int = 4000, rng: int | np.random.Generator | None = None) -> Self:
        """Independent draws from this fit's prior, with the same functionals."""
        nobody, length = np.empty(0, np.int64), Length(draws, warmup=2)
        chain = self.mixture.chain(int(np.random.default_rng(rng).integers(2**63)), nobody, nobody, length)
        return self.of(self.mixture, [chain], length, model=self.model, x=self.x, y=self.y)

    def gelfand_ghosh(self, pairing: Pairing = "rank") -> PredictiveLoss:
        """The posterior predictive loss, on the transformed scale. Compare it among fits with one transform.

        Observations meet their replicates by `rank`; by `atom` is Kottas's version, which favours narrow kernels.
        """
        if pairing not in get_args(Pairing):
            raise InputError(unknown("pairing", pairing, get_args(Pairing)))
        return predictive_loss(self.mixture, self.sampled, self.x.n, pairing)

    def _blocks(self) -> Iterator[tuple[Laws, Laws]]:
        for number, (x, y, _) in enumerate(self.sampled):
            yield (x, y) if self.shifts is None else (x.shifted(self.shifts[number]), y.shifted(self.shifts[number]))

    def _precedence(self, resolution: Resolution) -> Floats:
        blocks = self._blocks()
        draws = np.concatenate([self.mixture.precedence(x, y, resolution, _FINE_CELLS) for x, y in blocks])  # type: ignore[arg-type]
        if isinstance(self.mixture, OrderedMixtures):
            # Where the arms coincide, rounding alone would put half of the draws below ½.
            draws[np.abs(draws - 0.5) < _ROUNDING] = 0.5
        return draws

    @property
    def _cells(self) -> Floats | None:
        return self.mixture.cell_edges(Resolution(), _FINE_CELLS) if self.mixture.discrete else None
