"""What a fitted mixture has beyond any other posterior: prior draws, a predictive loss, and a subject to describe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, get_args

import numpy as np

from efbench.arrays import Floats
from efbench.errors import InputError, unknown
from efbench.models.contract import Chain, Length
from efbench.models.loss import Pairing, PredictiveLoss, predictive_loss
from efbench.models.mixture import MixtureChain, MixtureModel
from efbench.models.posterior import Posterior


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MixturePosterior(Posterior):
    """With covariates, curves are those of a subject at their means; see `at`."""

    fitted: MixtureModel
    sampled: list[MixtureChain]
    shifts: Floats | None = None
    """z′β of the subject whom the curves describe, on the standardised scale."""

    def at(self, covariates: Mapping[str, float]) -> Self:
        """The same fit, describing a subject with these covariate values; those left out stay at their means."""
        shifts = np.zeros((self.chains, self.draws))
        for name, value in covariates.items():
            if name not in self.coefficients:
                raise InputError(unknown("covariate", name, self.coefficients))
            shifts += self.coefficients[name] * (value - self.fitted.covariates[name].mean())
        return replace(self, shifts=shifts / self.fitted.scale.spread)

    def sample_prior(self, draws: int = 4000, rng: int | np.random.Generator | None = None) -> Self:
        """Independent draws from this fit's prior, with the same functionals."""
        nobody, seed = np.empty(0, np.int64), int(np.random.default_rng(rng).integers(2**63))
        return replace(self, sampled=[self.fitted.chain(seed, nobody, nobody, Length(draws, warmup=2))], shifts=None)

    def gelfand_ghosh(self, pairing: Pairing = "rank") -> PredictiveLoss:
        """The posterior predictive loss, on the transformed scale. Compare it among fits with one transform.

        Observations meet their replicates by `rank`; by `atom` is Kottas's version, which favours narrow kernels.
        """
        if pairing not in get_args(Pairing):
            raise InputError(unknown("pairing", pairing, get_args(Pairing)))
        return predictive_loss(self.fitted, self.sampled, self.arms.x.n, pairing)

    def _described(self) -> Sequence[Chain]:
        if self.shifts is None:
            return self.sampled
        return [chain.shifted(shifts) for chain, shifts in zip(self.sampled, self.shifts, strict=True)]
